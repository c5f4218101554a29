"""Saved files hold no secret, and all else as it was."""

import json
from argparse import Namespace

import pytest

from dirt_kernel.chat.conversation.redaction import Redactor
from dirt_kernel.errors import ReplayError

SECRET = "hunter2hunter2"
RANDOM = "a1b2c3d4e5f6a7b8c9d0e1f2a3b4"


def redact(data):
    return Redactor().redact(data, ())


@pytest.fixture
def saved(bench, scripted, tmp_path):
    """Has the model echo a text, and gives the recording and the saved conversations."""

    def ask(text, **options):
        bench.record(tmp_path / "run.json")
        scripted.call("echo", text=text)
        scripted.say(f"It is {text}")
        bench.ask("What is it?", **options)
        for talk in "talk.json", "talk.md":
            bench.save_conversation(tmp_path / talk)
        texts = [(tmp_path / name).read_text() for name in ("run.json", "talk.json", "talk.md")]
        assert all("What is it?" in text for text in texts)
        return texts

    return ask


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("SOME_API_KEY", SECRET),
        ("DB_PW", SECRET),
        ("COSMOS_PRIMARY_KEY", SECRET),
        ("ODBC", f"Server=db;Uid=me;Pwd={SECRET};"),
        ("ALERTS", f"https://hooks.slack.com/services/{SECRET}"),
    ],
)
def test_a_secret_of_the_environment_is_in_no_file(saved, monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    assert not any(SECRET in text for text in saved(SECRET))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("SORT_KEY", "name"),
        ("SORT_KEY", "createdAt"),
        ("LABEL_KEY", "temperature"),
        ("MAX_TOKEN", "1024"),
        ("EOS_TOKEN", "<|endoftext|>"),
        ("POSTGRES_PASSWORD", "postgres"),
        ("PASSWORD", "text"),
        ("PWD", "/home/me/project"),
        ("GIT_COMMIT", RANDOM),
    ],
)
def test_an_ordinary_word_of_the_environment_stays(saved, monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    assert all(f"It is {value}" in text and "***" not in text for text in saved(value))


@pytest.mark.parametrize(
    "variables",
    [
        {"cfg": {"lr": 0.1, "api_key": SECRET}},
        {"cfg": {"db": {"password": SECRET}}},
        {"cfg": {"key": f"{RANDOM}{SECRET}", "wandb_token": SECRET}},
        {"cfg": Namespace(hf_token=SECRET)},
        {"token": SECRET},
    ],
    ids=str,
)
def test_a_secret_in_a_variable_is_in_no_file_and_its_question_replays(saved, bare, tmp_path, variables):
    assert not any(SECRET in text for text in saved(SECRET, variables=variables))
    bare.replay(tmp_path / "run.json")
    assert bare.ask("What is it?", variables=variables).text == "It is ***"


def test_a_token_that_is_a_word_replays_only_its_own_result(bench, bare, tmp_path):
    bench.record(tmp_path / "run.json")
    for word in "cat", "cow":
        bench.call("toy", "echo", {"text": "x", "token": word})
    bare.replay(tmp_path / "run.json")
    with pytest.raises(ReplayError, match=r'"dog".*but was.*"cat"'):
        bare.call("toy", "echo", {"text": "x", "token": "dog"})


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Server=db; Pwd=banana", "Server=db; Pwd=***"),
        ("Pwd={a;b c};Uid=me", "Pwd=***;Uid=me"),
        ("postgres://postgres:postgres@db", "postgres://postgres:***@db"),
        ("HOME=/a\nDB_PW=swordfish\n", "HOME=/a\nDB_PW=***\n"),
        ("password: hunter2, then hunter2", "password: ***, then ***"),
        ("to https://hooks.slack.com/services/T0/B0/xyz.", "to https://hooks.slack.com/services/***."),
        (f"https://a.org/?key={RANDOM}&q=1", "https://a.org/?key=***&q=1"),
        (f"Authorization: Bearer {RANDOM}", "Authorization: Bearer ***"),
        (json.dumps(json.dumps({"password": "banana"})), json.dumps(json.dumps({"password": "***"}))),
        ('SECRET_KEY = "development"  # development only', 'SECRET_KEY = "***"  # development only'),
        (f"use sk-proj-{RANDOM}", "use ***"),
    ],
)
def test_a_secret_in_text_is_masked_where_it_stands(text, expected):
    assert redact(text) == expected


@pytest.mark.parametrize(
    "data",
    [
        "def login(user, password=None, api_key: Optional[str] = None): check(password=self.password)",
        "sorted(rows, key=len); token = tokens[0]; secret = sha256(x)",
        'f"postgres://{user}:{password}@db;Pwd={password}" and API_KEY=$KEY',
        "**Password:** required. Basic usage, Bearer tokens, hf_hub_download_to_cache",
        "PWD=/home/me",
        {"token": "##ing", "eos_token": "</s>", "pwd": "C:\\work", "forward_pass": "done"},
        {"key": RANDOM, "nextPageToken": RANDOM, "citation_key": "smith2020", "password": ""},
        {"type": "image", "mimeType": "image/png", "data": f"abc/AIza{RANDOM}"},
    ],
    ids=str,
)
def test_code_prose_and_ids_stay(data):
    assert redact(data) == data


@pytest.mark.parametrize("unit", ["a=", "key=", "pwd='", "://a:", "sk-", "1a", "Bearer ", "token={"])
def test_long_text_is_searched_in_one_pass(unit):
    # Searching again from each position would take hours, and the suite's timeout would end it.
    text = unit * 30_000
    assert redact({"my_key": f"{text} !"})["my_key"].endswith(" !")
