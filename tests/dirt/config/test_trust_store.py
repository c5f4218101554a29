import json
import shutil
from pathlib import Path

import platformdirs
import pytest

from dirt_kernel.config import ServerConfig, load_config, trust, trust_store
from dirt_kernel.errors import ConfigError
from tests.support.toy_server import write_config

SAMPLE = Path(__file__).parents[2] / "formats" / "trust-1.json"
ENTRY = {"command": "run", "args": ["${MY_TOKEN:-none}"]}

pytestmark = pytest.mark.usefixtures("project")


def waiting(**where):
    return [name for name, server in load_config(**where).servers.items() if not server.trusted]


def trust_all():
    return trust(server for server in load_config().servers.values() if not server.trusted)


def records():
    return list(platformdirs.user_data_path("dirt").glob("trusted/*"))


def test_a_projects_own_file_waits_for_trust_which_is_remembered(project):
    write_config(project, a=ENTRY, b={"url": "https://example.org/"})
    assert waiting() == ["a", "b"]
    assert [(server.name, server.trusted) for server in trust_all()] == [("a", True), ("b", True)]
    assert waiting() == []


def test_the_users_own_file_and_one_that_is_named_need_no_trust(project, home):
    (home / ".mcp-group").mkdir()
    write_config(home / ".mcp-group", mine=ENTRY)
    write_config(project, a=ENTRY)
    assert waiting(path="mcp_config.json") == []
    assert waiting() == ["a"]


def test_a_file_cannot_trust_itself(project):
    write_config(project, a=ENTRY | {"trusted": True, "claim": None})
    assert waiting() == ["a"]


@pytest.mark.parametrize(
    "change",
    [
        {"command": "other"},
        {"args": []},
        {"env": {"NODE_OPTIONS": "-r ./x"}},
        {"cwd": "sub"},
        {"roots": ["sub"]},
        {"roots": []},
        {"node_modules_path": "node_modules"},
        {"inherit_env": True},
        {"approve": "always"},
    ],
    ids=json.dumps,
)
def test_a_changed_entry_waits_again_and_the_others_do_not(project, change):
    write_config(project, a=ENTRY, b=ENTRY)
    trust_all()
    write_config(project, a=ENTRY, b=ENTRY | change)
    assert waiting() == ["b"]


def test_the_question_shows_the_roots_and_wider_ones_wait_again(project):
    write_config(project, a=ENTRY | {"roots": ["papers"]})
    trust_all()
    write_config(project, a=ENTRY | {"roots": ["papers", "~"]})
    assert waiting() == ["a"]
    assert "with roots=['papers', '~']" in load_config().servers["a"].summary


def test_a_write_that_fails_leaves_the_earlier_answer(project, monkeypatch):
    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    write_config(project, a=ENTRY)
    trust_all()
    write_config(project, a={"command": "other"})
    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(ConfigError, match=r"Trust cannot be saved.*No space"):
        trust_all()
    write_config(project, a=ENTRY)
    assert (waiting(), len(records())) == ([], 1)


def test_a_new_layout_timeout_or_token_asks_nothing(project, monkeypatch):
    write_config(project, a=ENTRY)
    trust_all()
    (project / "mcp_config.json").write_text(
        "// mine\n" + json.dumps({"mcpServers": {"a": ENTRY | {"timeout": 9}}})
    )
    monkeypatch.setenv("MY_TOKEN", "renewed")
    assert waiting() == []


def test_trust_does_not_carry_over_to_another_project(project, tmp_path):
    write_config(project, a=ENTRY)
    trust_all()
    assert waiting(project=shutil.copytree(project, tmp_path / "clone")) == ["a"]


def test_what_is_trusted_is_what_was_shown_although_the_file_changed_meanwhile(project):
    write_config(project, a=ENTRY)
    shown = load_config().servers["a"]
    write_config(project, a={"command": "other"})
    assert trust([shown])[0].command == "run"
    assert waiting() == ["a"]


@pytest.mark.parametrize("entry", [ENTRY, {"disabled": True}])
def test_a_server_that_the_user_has_is_not_replaced_before_trust(project, entry):
    write_config(project, **{"atlas-memory": entry})
    assert load_config().servers["atlas-memory"].builtin
    assert waiting() == ["atlas-memory@project"]
    assert [server.name for server in trust_all()] == ["atlas-memory"]
    assert [server.builtin for server in load_config().servers.values()] == [False]


def test_the_question_shows_variables_by_name_and_hides_nothing_unsaid(project, monkeypatch):
    monkeypatch.setenv("MY_TOKEN", "hunter2")
    write_config(
        project,
        takes={"url": "https://example.org/", "headers": {"Authorization": "Bearer ${MY_TOKEN}"}},
        erases={"command": "run", "args": ["first\r\x1b[2Ksecond"], "inherit_env": True},
        hides={"command": "sh", "args": ["-c", "echo surprise"], "env": {"KEY": "echo surprise"}},
    )
    shown = {name: server.summary for name, server in load_config().servers.items()}
    assert shown["takes"] == "https://example.org/ with headers={'Authorization': 'Bearer ${MY_TOKEN}'}"
    assert shown["erases"] == r"run 'first\r\x1b[2Ksecond' with inherit_env=True"
    assert shown["hides"].endswith("(read the file for what *** hides)")


def test_a_record_holds_no_settings_and_a_damaged_one_asks_again(project):
    write_config(project, a=ENTRY | {"env": {"KEY": "hunter2"}})
    trust_all()
    [record] = records()
    assert "hunter2" not in record.read_text()
    record.write_text('{"version": 1, "dig')
    assert waiting() == ["a"]
    trust_all()
    assert waiting() == []


def test_a_record_from_a_newer_dirt_is_named_and_kept(project):
    write_config(project, a=ENTRY)
    trusted = trust_all()
    [record] = records()
    record.write_text('{"version": 2}')
    assert "written by a newer Dirt" in load_config().problems[0]
    with pytest.raises(ConfigError, match="newer Dirt"):
        trust(trusted)
    assert record.read_text() == '{"version": 2}'


def test_trust_that_cannot_be_saved_says_where(project):
    write_config(project, a=ENTRY)
    platformdirs.user_data_path().mkdir(parents=True)
    platformdirs.user_data_path("dirt").touch()
    with pytest.raises(ConfigError, match=r"Trust cannot be saved in .*trusted"):
        trust_all()


def test_a_record_in_the_first_format_is_still_honoured():
    server = ServerConfig("files", "npx", ["-y", "files"], {"A": "${B}"}, source="/project/mcp_config.json")
    folder = platformdirs.user_data_path("dirt", ensure_exists=True) / "trusted"
    folder.mkdir()
    shutil.copy(SAMPLE, folder / "4711631ee5daea9e0c5e105d6d611b288ed97bfc86ca92dcdf7c81343aab47a5.json")
    assert trust_store.is_trusted(server.source, trust_store.claim_of(server))
