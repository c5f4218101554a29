"""Logging in to a real authorisation server on loopback."""

import json
import os
import shutil
import stat
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import anyio
import pytest

from dirt_kernel import Workbench
from dirt_kernel.config.tokens import TokenFile
from dirt_kernel.errors import ArgumentError, ServerError
from dirt_kernel.servers.oauth import OAuthClient
from tests.support.fronts import write_config
from tests.support.hosted_server import ROBOT, hosted, visit
from tests.support.waiting import free_port

SAMPLE = Path(__file__).parents[2] / "formats" / "login-1.json"


@pytest.fixture
def site():
    with hosted() as site:
        yield site


@pytest.fixture
def bench(project, site):
    with Workbench(write_config(project, team={"url": site.url})) as bench:
        yield bench


def log_in(bench, site):
    assert "close this tab" in visit(site.approve(bench.login("team"))).text
    return bench.finish_login("team")


@pytest.mark.parametrize("transport", ["http", "sse"])
def test_a_login_starts_the_server_lasts_and_ends_with_logout(project, transport):
    with hosted(transport) as site:
        path = write_config(project, team={"url": site.url})
        with Workbench(path) as bench:
            [status] = bench.start("team")
            assert status.state == "unauthorized"
            assert status.error == "Server 'team' needs a login. Run `%mcp login team` or `dirt login team`."
            assert log_in(bench, site).tool_count == 2
        with Workbench(path) as bench:
            assert bench.call("team", "scopes").text == "read"
            assert bench.login("team") is None  # so a notebook's login cell can run again
            assert bench.logout("team") is True
            assert site.access == {}
            assert not TokenFile(site.url).path.exists()
            with pytest.raises(ServerError, match="needs a login"):
                bench.call("team", "scopes")


def test_the_last_address_can_be_pasted_and_a_wrong_one_loses_nothing(bench, site):
    older = site.approve(bench.login("team"))
    url = bench.login("team")
    address = site.approve(url)
    assert parse_qs(urlsplit(url).query)["code_challenge_method"] == ["S256"]
    assert visit(address.replace("state=", "state=x")).status_code == 404
    for wrong in ("", "hello", "http://[", url, older):
        with pytest.raises(ArgumentError, match="not the address that this login ended on"):
            bench.finish_login("team", wrong)
    wrapped = f" '{address[7:40]}\n{address[40:]}'\r\n"  # without its scheme, as Safari shows it
    assert bench.finish_login("team", wrapped).state == "running"


def test_a_refusal_is_reported(bench, site):
    site.denies = True
    with pytest.raises(ServerError, match=r"login to 'team' failed: access was denied\.$"):
        log_in(bench, site)


def test_tokens_are_refreshed_by_whichever_kernel_needs_it_until_that_fails(bench, site, project):
    log_in(bench, site)
    with Workbench(project / "mcp_config.json") as other:
        for user in (bench, other):
            site.access.clear()
            assert user.call("team", "scopes").text == "read"
    assert len(site.issued) == 6
    site.access.clear()
    site.refresh.clear()
    with pytest.raises(ServerError, match="dirt login team"):
        bench.call("team", "scopes")
    assert bench.servers()[-1].state == "unauthorized"
    assert log_in(bench, site).state == "running"


def test_a_login_asks_for_the_scope_that_a_call_of_another_process_lacked(bench, site, project):
    log_in(bench, site)
    site.needed_scope = "write"
    with pytest.raises(ServerError, match="needs a login with more permissions"):
        bench.call("team", "scopes")
    with Workbench(project / "mcp_config.json") as other:
        log_in(other, site)
        assert other.call("team", "scopes").text == "read write"


def test_tokens_stay_private_and_go_to_their_own_server_only(bench, site, project):
    bench.record("run.json")
    log_in(bench, site)
    bench.call("team", "blurt")
    site.access.clear()  # the token that is in the recording gets replaced
    failure = bench.call("team", "blurt", {"fail": True}).text
    bench.go_live()
    assert failure.endswith("Bad: ***")
    shown = [bench.logs("team"), repr(bench.servers()), *map(Path.read_text, project.rglob("*.json"))]
    assert not [token for token in site.issued if token in "".join(shown)]
    file = TokenFile(site.url).path
    assert site.issued[-1] in file.read_text()
    if os.name == "posix":
        assert [stat.S_IMODE(path.stat().st_mode) for path in (file, file.parent)] == [0o600, 0o700]

    with hosted() as impostor:
        impostor.access = site.access  # it would accept the token
        assert bench.add("team", impostor.url)[0].state == "unauthorized"


def test_a_replay_needs_no_login(bench, site):
    bench.record("run.json")
    log_in(bench, site)
    bench.call("team", "scopes")
    bench.logout("team")
    bench.replay("run.json")
    assert bench.login("team") is None
    assert bench.call("team", "scopes").text == "read"


def test_a_client_that_was_registered_beforehand_is_used(project):
    with hosted(registers=False) as site:
        with Workbench(write_config(project, team={"url": site.url})) as bench:
            with pytest.raises(ServerError, match='set "client_id" under "oauth"'):
                bench.login("team")
            port = free_port()
            site.register(
                f"http://localhost:{port}/callback", client_id="lab", client_secret="the-labs-secret"
            )
            oauth = {"clientId": "lab", "clientSecret": "the-labs-secret", "callbackPort": port}
            write_config(project, team={"url": site.url, "oauth": oauth})
            bench.load_config()
            assert log_in(bench, site).state == "running"
            assert "the-labs-secret" not in json.dumps(bench.configs["team"].masked())
        assert "the-labs-secret" not in TokenFile(site.url).path.read_text()


def test_a_script_needs_no_browser_with_client_credentials(project, site):
    oauth = {"grant_type": "client_credentials", "scopes": ["read"], **ROBOT}
    wrong = oauth | {"client_secret": "a-wrong-secret"}
    with Workbench(write_config(project, team={"url": site.url, "oauth": wrong})) as bench:
        assert "invalid_client" in bench.start("team")[0].error
        write_config(project, team={"url": site.url, "oauth": oauth})
        bench.load_config()
        assert bench.call("team", "scopes").text == "read"
        assert bench.login("team") is None


def test_only_a_trusted_server_without_other_credentials_has_a_login(project, site):
    write_config(project, team={"url": site.url})
    with Workbench() as bench:
        with pytest.raises(ServerError, match="not trusted yet"):
            bench.login("team")
        with pytest.raises(ArgumentError, match="has no login: it has no url"):
            bench.login("atlas-memory")
    assert site.clients == {}


def test_a_stored_login_of_version_1_is_read_and_a_newer_one_is_left_alone(project):
    url = "http://127.0.0.1:8123/mcp"
    file = TokenFile(url).path
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    shutil.copy(SAMPLE, file)
    with Workbench(write_config(project, team={"url": url})) as bench:
        tokens = anyio.run(OAuthClient(bench.configs["team"]).auth.get_tokens)
        assert tokens.refresh_token == "an-example-refresh-token"
        file.write_text(newer := '{"version": 2}')
        assert "written by a newer Dirt" in bench.start("team")[0].error
    assert file.read_text() == newer
    file.unlink()
