import json
import os
import re
import sqlite3
import subprocess
import sys

import pytest

from atlas_memory.cli import main
from tests.support.atlases import COMMAND, git, replace


@pytest.fixture
def run(shop, capsys, monkeypatch):
    """Gives what the command printed: its answer, or on failure its message."""
    monkeypatch.setenv("EMBEDDING_PROVIDER", "none")

    def command(*arguments, code=0):
        outcome, printed = main(arguments), capsys.readouterr()
        assert outcome == code, printed.err
        return json.loads(printed.out) if "--json" in arguments else printed.err if code else printed.out

    return command


def test_index_takes_a_path_and_reads_only_what_changed(run, shop, monkeypatch):
    monkeypatch.chdir(shop.parent)
    assert run("index", "project").startswith("2 files (2 changed), ")
    assert run("index", "project", "--json")["changed"] == 0
    assert "'missing', but must be a folder" in run("index", "missing", code=2)


def test_search_and_relations(run):
    assert (
        run("search", "login", "--limit", "1")
        == "auth.py::login  (function, line 15)\n    Start a session.\n"
    )
    assert "raise PermissionError" in run("search", "login", "--source", "--json")[0]["source"]
    assert run("search", "login", "--mode", "hybrid").startswith("auth.py::login")
    assert run("relations", "login", "--direction", "in", "--type", "calls") == (
        "views.py::sign_in  calls  auth.py::login  (resolved, line 4)\n"
    )
    assert "auth.py::login" in run("relations", "logon", code=1)


def test_the_life_of_a_note(run):
    id = run("notes", "add", "login", "Too", "slow.", "--json")["id"]
    assert not run("notes", "unpin", id, "--json")[0]["pinned"]
    assert "pinned" in run("notes", "pin", id)
    run("notes", "edit", id, "Fast now.")
    assert run("notes") == run("notes", "list", "login")
    assert run("notes").endswith("pinned)\n    Fast now.\n")
    run("notes", "archive", id)
    assert run("notes") == ""
    assert id in run("notes", "list", "--archived")
    run("notes", "restore", id)
    assert run("notes", "export", "notes.jsonl") == "Wrote 1 note to notes.jsonl.\n"
    run("notes", "archive", id)
    assert "--all" in run("notes", "purge", code=2)
    assert run("notes", "purge", "--all") == "Purged 1 note.\n"
    assert run("notes", "import", "notes.jsonl") == "1 added, 0 updated, 0 unchanged.\n"


def test_notes_lists_without_the_word_list(run):
    run("notes", "add", "login", "On login.")
    run("notes", "add", "check", "On check.")
    assert [note["content"] for note in run("notes", "login", "--json")] == ["On login."]
    assert [note["content"] for note in run("notes", "--json", "--search", "check")] == ["On check."]
    assert run("notes", "--stale") == ""


def test_a_note_cannot_drive_the_terminal(run):
    assert "\x1b" not in run("notes", "add", "login", "\x1b[2Jgone")


def test_forget_shows_the_notes_and_a_dry_run_keeps_them(run, open_atlas, clock):
    clock.now = 1_000_000_000
    open_atlas().observe("login", "Ancient.", "agent")
    assert "Ancient.\nWould archive 1 note" in run("forget", "--dry-run")
    assert "Ancient." in run("notes")
    assert "Ancient.\nArchived 1 note" in run("forget")
    assert run("notes") == ""


def test_trace_adds_calls_and_exits_as_its_command_did(run):
    script = "import views; views.dispatch('in', {'user': 'a', 'password': 'b'})"
    assert "exited with 1" in run("trace", "--", sys.executable, "-c", script, code=1)
    assert "views.py::dispatch  calls  views.py::sign_in  (observed" in run("relations", "dispatch")
    assert "Name a command" in run("trace", code=2)


def test_export_and_status(run, shop):
    (shop / "broken.py").write_text("def f(:\n")
    run("export", "graph.graphml")
    assert "auth.py::login" in (shop / "graph.graphml").read_text()
    assert "problems:\n  broken.py: " in run("status")
    assert run("status", "--json")["embeddings"]["code_sent_to"] == "nowhere"


def test_a_reader_that_leaves_early_causes_no_traceback(shop):
    with subprocess.Popen([*COMMAND, "search"], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert b"Error" not in process.stderr.read()
    assert process.returncode == 0


def test_output_survives_an_encoding_that_lacks_its_characters(atlas):
    atlas.observe("login", "Café → 缓存")
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    text, as_json = (
        subprocess.run([*COMMAND, "notes", *more], env=environment, capture_output=True, check=True).stdout
        for more in ([], ["--json"])
    )
    assert r"Café \u2192 \u7f13\u5b58" in text.decode("cp1252")
    assert json.loads(as_json)[0]["content"] == "Café → 缓存"


def test_an_export_replaces_another_file_only_by_force(run, shop):
    assert "--force" in run("export", "views.py", "--format", "json", code=2)
    assert "def sign_in" in (shop / "views.py").read_text()
    run("export", "views.py", "--format", "json", "--force")
    assert json.loads((shop / "views.py").read_text())["nodes"]


def test_an_old_sqlite_is_named_with_the_cure(run, shop, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version", "3.26.0")
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 26, 0))
    assert re.search(r"SQLite 3\.26\.0, and Atlas needs 3\.35 or later.*conda", run("status", code=1))
    assert not (shop / ".atlas").exists()


def test_notes_are_repaired(run, shop):
    git(shop, "init")
    git(shop, "config", "user.name", "Tester")
    id = run("notes", "add", "login", "Misplaced.", "--json")["id"]
    assert "auth.py::check  (user, Tester, " in run("notes", "move", id, "check")
    replace(shop / "auth.py", "hash(password)", "digest(password)")
    assert "stale" in run("notes")
    assert "stale" not in run("notes", "confirm", id)
    run("notes", "archive", id)
    assert "--all" in run("notes", "restore", code=2)
    assert run("notes", "restore", "--all") == "Restored 1 note.\n"


def test_a_fresh_clone_hints_at_its_export_and_does_not_empty_it(run, shop, capsys):
    (shop / "notes.jsonl").write_text('{"entity_id": "login", "content": "Committed."}\n')
    main(["index"])
    assert "never imported" in capsys.readouterr().err
    assert "Import it first" in run("notes", "export", "notes.jsonl", code=2)
    assert run("notes", "export", "notes.jsonl", "--force") == "Wrote 0 notes to notes.jsonl.\n"
