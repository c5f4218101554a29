"""A full disk, a read-only project and damaged files: a clear message, and no note lost."""

import os
import resource
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from atlas_memory import AtlasError
from tests.support import needs
from tests.support.atlases import COMMAND


@pytest.fixture
def database(atlas):
    """The file of a closed Atlas that holds one note."""
    atlas.observe("login", "Precious.")
    atlas.close()
    return atlas.settings.memory_db_path


def contents(atlas):
    return [note.content for note in atlas.notes.search()]


def command(*arguments, prefix=(), **options):
    done = subprocess.run([*prefix, *COMMAND, *arguments], capture_output=True, text=True, **options)
    assert "Traceback" not in done.stderr
    return done


def with_room_for(size):
    """Options under which no file grows past a size, as on a disk that has filled up."""
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))}


def test_a_full_disk_refuses_a_note_and_keeps_the_others(database, open_atlas):
    done = command("notes", "add", "login", "x" * 20_000, **with_room_for(database.stat().st_size))
    assert done.returncode == 1
    assert "full" in done.stderr
    assert contents(open_atlas()) == ["Precious."]


def test_a_note_can_be_saved_again_once_there_is_room(atlas):
    atlas.observe("login", "Before.")
    with atlas._memory.store.reading() as connection:
        connection.execute("PRAGMA max_page_count = 1")
        with pytest.raises(AtlasError, match="the disk is full"):
            atlas.observe("login", "x" * 20_000)
        connection.execute("PRAGMA max_page_count = 1000")
    atlas.observe("login", "After.")
    assert contents(atlas) == ["After.", "Before."]


def test_on_a_full_disk_answers_come_from_the_last_index_and_say_so(database, shop):
    (shop / "many.py").write_text("".join(f"def f{n}(): ...\n" for n in range(500)))
    done = command("notes", **with_room_for(40_000))
    assert "Precious." in done.stdout
    done = command("search", "login", **with_room_for(40_000))
    assert "auth.py::login" in done.stdout
    assert "misses the latest edits" in done.stderr


def test_with_no_room_at_all_the_message_is_one_line_and_nothing_is_lost(database, open_atlas):
    done = command("notes", **with_room_for(0))
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert contents(open_atlas()) == ["Precious."]


def test_a_full_disk_spares_the_last_export(database, atlas, shop):
    for _ in range(3):
        atlas.observe("login", "x" * 20_000)
    (shop / "notes.jsonl").write_text("the last export")
    done = command("notes", "export", "notes.jsonl", "--force", **with_room_for(40_000))
    assert "Cannot write" in done.stderr
    assert [path.read_text() for path in (*shop.glob("*notes*"), *shop.glob(".*draft"))] == [
        "the last export"
    ]


@pytest.mark.parametrize(("sample", "text"), [(None, "Precious."), ("memory-v1.db", "From the paper.")])
def test_a_read_only_project_is_searched_and_its_notes_are_read(database, shop, tmp_path, sample, text):
    if sample:
        shutil.copy(Path(__file__).parents[1] / "formats" / sample, database)
    # Permissions do not bind root until it gives up the power to override them.
    prefix = [needs.program("setpriv"), "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    options = {"prefix": prefix, "env": os.environ | {"XDG_CACHE_HOME": str(tmp_path / "cache")}}
    subprocess.run(["chmod", "-R", "a-w", shop], check=True)
    try:
        assert text in command("notes", **options).stdout
        assert "views.py::sign_in" in command("relations", "login", **options).stdout
        assert "Set MEMORY_DB_PATH" in command("notes", "add", "login", "x", **options).stderr
    finally:
        subprocess.run(["chmod", "-R", "u+w", shop], check=True)


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"junk" + data[4:],
        lambda data: data[:6000],
        lambda data: data[:8192].ljust(len(data), b"\7"),
    ],
    ids=["header", "cut short", "pages"],
)
def test_a_damaged_notes_file_is_left_as_it_is_while_code_is_still_searched(database, open_atlas, damage):
    database.write_bytes(damaged := damage(backup := database.read_bytes()))
    atlas = open_atlas()
    for found in (atlas.search("login"), atlas.relations("login")):
        assert found
        assert "is damaged" in found.notices[0]
    for attempt in (atlas.observations, atlas.forget, lambda: atlas.observe("login", "x")):
        with pytest.raises(AtlasError, match="is damaged, and was left as it is"):
            attempt()
    assert database.read_bytes() == damaged
    database.rename(database.with_suffix(".damaged"))
    database.write_bytes(backup)
    assert (contents(atlas), atlas.search("login").notices) == (["Precious."], [])


def test_a_damaged_index_is_rebuilt_around_the_notes(database, open_atlas, shop):
    index = shop / ".atlas/index.db"
    index.write_bytes(index.read_bytes()[:8192].ljust(index.stat().st_size, b"\7"))
    assert [(note.content, note.stale) for note in open_atlas().observations("login")] == [
        ("Precious.", False)
    ]


def test_notes_are_not_written_into_a_file_that_was_deleted(atlas, shop, open_atlas):
    atlas.observe("login", "Deleted with the folder.")
    shutil.rmtree(shop / ".atlas")
    atlas.observe("login", "Saved afterwards.")
    assert contents(open_atlas()) == ["Saved afterwards.", "Deleted with the folder."]
    assert (shop / ".atlas/.gitignore").exists()


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("PRAGMA user_version = 99", "Upgrade Atlas"),
        ("CREATE TABLE trials (x)", "another program's database"),
        ("CREATE TABLE notes (x); PRAGMA user_version = 1", "another program's database"),
        ("CREATE TABLE entities (x); CREATE TABLE relations (x); CREATE TABLE observations (x)", "another"),
    ],
)
def test_a_database_that_is_not_ours_is_not_touched(shop, open_atlas, sql, message):
    with closing(sqlite3.connect(shop / "other.db")) as connection:
        connection.executescript(sql)
    before = (shop / "other.db").read_bytes()
    with pytest.raises(AtlasError, match=message):
        open_atlas(memory_db_path="other.db").observe("login", "x")
    assert [path.read_bytes() for path in shop.glob("other.db*")] == [before]


@pytest.mark.parametrize("text", ["7", "import torch\n" * 100])
def test_a_text_file_named_as_the_notes_file_is_not_touched(shop, open_atlas, text):
    (shop / "mine.txt").write_text(text)
    with pytest.raises(AtlasError, match="change MEMORY_DB_PATH"):
        open_atlas(memory_db_path="mine.txt").observe("login", "x")
    assert (shop / "mine.txt").read_text() == text


def test_a_folder_in_place_of_the_notes_file_is_named(shop, open_atlas):
    with pytest.raises(AtlasError, match="Set MEMORY_DB_PATH to a file"):
        open_atlas(memory_db_path=shop).observe("login", "x")
