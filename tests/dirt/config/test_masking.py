import json
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dirt_kernel.config import ServerConfig, masking

SECRET = "hunter2"
RANDOM = "a1b2c3d4e5f6a7b8c9d0e1f2a3b4"


def views(server):
    return [json.dumps(server.masked()), server.summary, server.describe(), repr(server)]


@pytest.mark.parametrize(
    "entry",
    [
        {"env": {"GITHUB_TOKEN": SECRET}},
        {"env": {"apiKey": SECRET}},
        {"env": {"PGPASSWORD": SECRET}},
        {"env": {"MYSQL_PWD": SECRET}},
        {"env": {"DATABASE_URL": f"postgres://me:{SECRET}@db/x"}},
        {"env": {"DSN": f"Server=db;Password={SECRET};"}},
        {"env": {"DSN": f"Server=db;Pwd={{a;b}}{SECRET};"}},
        {"env": {"DB_PW": SECRET}},
        {"args": [f"https://hooks.slack.com/services/T0/B0/{SECRET}"]},
        {"env": {"HEADERS": json.dumps({"Authorization": f"Bearer {SECRET}"})}},
        {"env": {"ANYTHING": f"{SECRET}{RANDOM}"}},
        {"env": {"KEY": SECRET}, "args": [f"pasted-{SECRET}-again"]},
        {"args": ["--api-key", SECRET]},
        {"args": [f"--token={SECRET}"]},
        {"args": ["-e", f"API_KEY={SECRET}"]},
        {"args": [f"--env=API_KEY={SECRET}"]},
        {"args": ["--header", f"Authorization: Bearer {SECRET}"]},
        {"args": ["-c", f"run --password '{SECRET}' now"]},
        {"args": [f"sk-{SECRET}abcdefghijklmnop"]},
        {"args": ["${MY_TOKEN}"]},
        {"command": None, "url": f"https://example.org/mcp?a=b&access_token={SECRET}"},
        {"command": None, "url": f"https://{SECRET}@example.org/mcp"},
        {"command": None, "url": f"https://example.org/s/{SECRET}{RANDOM}/mcp"},
        {"command": None, "url": "https://example.org/", "headers": {"X-Anything": SECRET}},
    ],
    ids=json.dumps,
)
def test_a_secret_is_in_no_view_of_the_settings(server, monkeypatch, entry):
    monkeypatch.setenv("MY_TOKEN", SECRET)
    found = server(**{"command": "run"} | entry)
    assert SECRET in str([found.args, found.env, found.url, found.headers])
    assert not any(SECRET in view for view in views(found))
    assert masking.MASK in found.describe()


def test_plain_settings_stay_readable(server):
    env = {"MEMORY_DIR": "/a/b", "KEY_FILE": "/a/id", "MAX_TOKENS": "4096", "USE_AUTH": "true", "PWD": "/a"}
    args = ["-y", "@modelcontextprotocol/server-filesystem@2026.8.31", "--no-auth", "--port", "8080"]
    shown = server(command="npx", args=args, env=env).masked()
    assert (shown["args"], shown["env"]) == (args, env)


def test_a_short_secret_is_hidden_in_the_settings_but_does_not_ruin_other_text(server):
    found = server(command="run", args=["--key=12", "--port=3120"], env={"PASSWORD": "12"})
    assert found.masked()["env"] == {"PASSWORD": "***"}
    assert found.masked()["args"] == ["--key=***", "--port=3120"]
    assert masking.hide("line 12", found.secrets()) == "line 12"


def test_inherited_secrets_are_known_only_to_a_server_that_gets_them(server, monkeypatch):
    monkeypatch.setenv("MY_TOKEN", SECRET)
    assert SECRET in server(command="run", inherit_env=True).secrets()
    assert SECRET not in server(command="run").secrets()


@pytest.mark.parametrize("unit", ["a=", "key=", "://a:", "--key ", "1a", "a"])
def test_a_long_argument_is_searched_in_one_pass(unit):
    # Searching again from each position would take hours, and the suite's timeout would end it.
    text = unit * 100_000
    assert sum(map(len, masking.in_words([text]))) <= len(text)


@given(st.text(min_size=1).map(lambda text: f"Zq{text}qZ".replace("${", "")))
def test_any_secret_is_hidden_as_a_log_a_url_or_json_spells_it(secret):
    server = ServerConfig("it", "run", ["--token", secret], {"API_KEY": secret})
    assert not any("Zq" in view for view in views(server))
    log = " ".join([secret, quote(secret, ""), json.dumps(secret)])
    assert masking.hide(log, server.secrets()) == '*** *** "***"'
