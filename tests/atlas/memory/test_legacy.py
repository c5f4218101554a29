import hashlib
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.atlases import replace

SCHEMA = """
CREATE TABLE entities (id TEXT PRIMARY KEY, type, name, path, line_start, line_end, signature, docstring,
    created_at, updated_at, access_count);
CREATE TABLE relations (id TEXT PRIMARY KEY, from_id, to_id, type);
CREATE TABLE observations (id TEXT PRIMARY KEY, entity_id, content, source, created_at, access_count);
"""
LONG_AGO = 1_600_000_000


def old_id(path, name):
    return f"{hashlib.md5(str(path).encode()).hexdigest()[:8]}::{name}"


def stand_alone(database, *notes, journal="delete"):
    """A note is (path, name, type, line, content). Without a type, that server had deleted the entity."""
    database.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(database)) as connection, connection:
        connection.executescript(f"PRAGMA journal_mode = {journal}; {SCHEMA}")
        for number, (path, name, type, line, content) in enumerate(notes):
            if type:
                connection.execute(
                    "INSERT OR IGNORE INTO entities VALUES (?, ?, ?, ?, ?, ?, '', '', 0, 0, 0)",
                    (old_id(path, name), type, name, str(path), line, line),
                )
            note = (f"note-{number}", old_id(path, name), content, LONG_AGO + number)
            connection.execute("INSERT INTO observations VALUES (?, ?, ?, 'agent', ?, 3)", note)
    return database


def places(atlas):
    return {note.content: note.entity_id for note in atlas.notes.search()}


def test_this_projects_notes_are_copied_at_first_start(shop, open_atlas):
    auth = shop / "auth.py"
    database = stand_alone(
        shop / "data/memory.db",
        (auth, "login", "function", 17, "function"),
        (auth, "open", "function", 12, "method"),
        (auth, "auth", "file", 1, "file"),
        (auth, "check", None, None, "deleted there"),
        (auth, "logout", "function", 40, "gone"),
        ("views.py", "sign_in", "function", 3, "relative"),
        (shop.parent / "other/auth.py", "login", "function", 1, "another project's"),
    )
    before, atlas = database.read_bytes(), open_atlas()
    assert places(atlas) == {
        "function": "auth.py::login",
        "method": "auth.py::Session.open",
        "file": "auth.py",
        "deleted there": "auth.py::check",
        "gone": "auth.py::logout",
        "relative": "views.py::sign_in",
    }
    [note] = atlas.observations("login")
    assert (note.id, note.created_at, note.access_count, note.stale) == ("note-0", LONG_AGO, 3, False)
    assert atlas.forget().expired == ()
    assert database.read_bytes() == before


def test_old_ids_keep_resolving_with_or_without_a_note(shop, open_atlas):
    auth = shop / "auth.py"
    stand_alone(shop / "data/memory.db", (auth, "login", "function", 17, "x"))
    atlas = open_atlas()
    assert atlas.entity(old_id(auth, "open")).id == "auth.py::Session.open"
    assert atlas.entity(old_id(auth, "auth")).id == "auth.py"
    replace(auth, "def login", "def enter")
    assert [note.entity_id for note in atlas.observations(old_id(auth, "login"))] == ["auth.py::enter"]


def test_of_methods_with_one_name_the_line_decides(write, open_atlas):
    root = write({"pets.py": "class Cat:\n    def eat(self): ...\n\nclass Dog:\n    def eat(self): ...\n"})
    stand_alone(root / "data/memory.db", (root / "pets.py", "eat", "function", 5, "x"))
    assert places(open_atlas()) == {"x": "pets.py::Dog.eat"}


def test_notes_are_found_under_the_servers_working_directory(shop, open_atlas, tmp_path, monkeypatch):
    stand_alone(tmp_path / "server/data/memory.db", (shop / "auth.py", "login", "function", 17, "x"))
    monkeypatch.chdir(tmp_path / "server")
    assert places(open_atlas()) == {"x": "auth.py::login"}


def test_notes_are_found_after_the_project_has_moved(shop, open_atlas, tmp_path):
    stand_alone(shop / "data/memory.db", (tmp_path / "was/here/auth.py", "login", "function", 17, "x"))
    assert places(open_atlas()) == {"x": "auth.py::login"}


def test_a_note_of_an_unknown_file_comes_along_when_the_database_knew_no_other_project(shop, open_atlas):
    lost = (shop / "removed.py", "helper", None, None, "lost")
    stand_alone(shop / "data/memory.db", (shop / "auth.py", "login", "function", 17, "x"), lost)
    assert [note.content for note in open_atlas().observations(old_id(*lost[:2]))] == ["lost"]


def test_a_purged_note_is_not_copied_again(shop, open_atlas):
    stand_alone(shop / "data/memory.db", (shop / "auth.py", "login", "function", 17, "x"))
    notes = open_atlas().notes
    notes.purge(notes.archive("note-0").id)
    assert places(open_atlas()) == {}


@pytest.mark.parametrize("journal", ["delete", "wal"])
def test_a_file_named_by_the_setting_is_backed_up_and_converted_whole(shop, open_atlas, tmp_path, journal):
    other = tmp_path / "other"
    other.mkdir()
    (other / "b.py").write_text("def beta(): ...\n")
    database = stand_alone(
        tmp_path / "old.db",
        (shop / "auth.py", "login", "function", 17, "ours"),
        (other / "b.py", "beta", "function", 1, "theirs"),
        (Path("/nowhere.py"), "lost", None, None, "nobody's"),
        journal=journal,
    )
    found = places(open_atlas(memory_db_path=database))
    assert (found["ours"], len(found)) == ("auth.py::login", 3)
    assert places(open_atlas(other, memory_db_path=database))["theirs"] == "b.py::beta"
    [backup] = tmp_path.glob("old.db.*.bak")
    with closing(sqlite3.connect(backup)) as connection:
        assert connection.execute("SELECT count(*) FROM observations").fetchone() == (3,)


def test_a_data_file_of_the_same_name_is_left_alone(shop, open_atlas):
    (shop / "data").mkdir()
    (shop / "data/memory.db").write_text("measurements")
    assert places(open_atlas()) == {}
    assert (shop / "data/memory.db").read_text() == "measurements"
