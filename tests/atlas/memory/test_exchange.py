import json
import shutil

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from atlas_memory import AtlasError
from atlas_memory.memory.notes import ImportReport
from tests.support.atlases import replace

LINE = '{"entity_id": "auth.py::login", "content": "Café 缓存"}'


@pytest.fixture
def file(tmp_path):
    return tmp_path / "notes.jsonl"


@pytest.fixture
def teammate(shop, open_atlas, tmp_path):
    return open_atlas(shutil.copytree(shop, tmp_path / "other", ignore=shutil.ignore_patterns(".atlas")))


def send(sender, receiver, file):
    sender.notes.export(file)
    return receiver.notes.import_(file)


def test_an_export_gives_a_teammate_the_same_notes_once(atlas, teammate, file):
    atlas.observe("login", "Two\nlines\u2028.")
    atlas.observe("auth.py", "On a file.", "agent")
    atlas.notes.archive(atlas.observe("check", "Put away.").id)
    assert send(atlas, teammate, file) == ImportReport(added=3)
    assert teammate.notes.import_(file) == ImportReport(unchanged=3)
    for archived in (False, True):
        assert set(teammate.notes.search(archived=archived)) == set(atlas.notes.search(archived=archived))


def test_reading_and_a_round_trip_leave_the_export_byte_for_byte(atlas, teammate, file):
    for name in ("login", "check", "login"):
        atlas.observe(name, name)
    send(atlas, teammate, file)
    before = file.read_bytes()
    teammate.observations()
    teammate.notes.export(file)
    assert file.read_bytes() == before


def test_an_imported_note_is_stale_where_the_code_differs_and_follows_a_rename(atlas, teammate, file):
    atlas.observe("login", "renamed")
    atlas.observe("check", "edited")
    replace(teammate.settings.project_root / "auth.py", "def login", "def enter")
    replace(teammate.settings.project_root / "auth.py", "hash(password)", "digest(password)")
    send(atlas, teammate, file)
    found = {note.content: (note.entity_id, note.stale) for note in teammate.observations()}
    assert found == {"renamed": ("auth.py::enter", False), "edited": ("auth.py::check", True)}


def test_the_later_edit_wins_in_either_direction(atlas, teammate, file):
    note = atlas.observe("login", "first")
    send(atlas, teammate, file)
    teammate.notes.edit(note.id, "second")
    assert send(atlas, teammate, file) == ImportReport(unchanged=1)
    assert send(teammate, atlas, file) == ImportReport(updated=1)
    assert [each.content for each in atlas.observations() + teammate.observations()] == ["second"] * 2


def test_what_one_teammate_forgot_stays_for_the_other(atlas, teammate, file, clock):
    note = atlas.observe("login", "x", "agent")
    send(atlas, teammate, file)
    clock.pass_days(91)
    assert atlas.forget().expired == (note.id,)
    send(atlas, teammate, file)
    assert len(teammate.observations()) == 1


@pytest.mark.parametrize(
    "saved",
    [
        LINE.encode(),
        f"\n{LINE}\r\n\r\n".encode("utf-8-sig"),
        f"{LINE}\r\n".encode("utf-16"),
        f"{LINE}\n".encode("utf-8-sig") * 2,
        LINE.replace("auth.py::login", "login").encode(),
    ],
    ids=["plain", "Notepad", "PowerShell", "joined", "by name"],
)
def test_a_typed_line_needs_only_an_entity_and_a_text(atlas, file, saved):
    file.write_bytes(saved)
    assert atlas.notes.import_(file) == ImportReport(added=1)
    assert atlas.notes.import_(file) == ImportReport(unchanged=1)
    assert [(note.content, note.stale) for note in atlas.observations("login")] == [("Café 缓存", False)]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("<<<<<<< HEAD", "merge conflict"),
        (LINE[:-5], "whole JSON object"),
        ("[1]", "one JSON object"),
        ('{"content": "x"}', "entity_id is missing"),
        ('{"entity_id": "login", "content": " "}', "content is missing"),
        (LINE[:-1] + ', "created_at": "2024-01-02"}', "whole Unix seconds"),
        (LINE[:-1] + ', "source": "me"}', "source must be one of"),
        (LINE[:-1] + ', "version": 2}', "upgrade Atlas"),
    ],
)
def test_a_bad_line_is_named_and_nothing_is_imported(atlas, file, line, message):
    file.write_text(f"{LINE}\n{line}\n", encoding="utf-8")
    with pytest.raises(AtlasError, match=f"line 2: .*{message}"):
        atlas.notes.import_(file)
    assert atlas.observations() == []


def test_an_export_cannot_replace_the_database(atlas):
    atlas.observe("login", "x")
    with pytest.raises(AtlasError, match="database itself"):
        atlas.notes.export(".atlas/memory.db")


FIELDS = ["id", "source", "type", "shape", "created_at", "updated_at", "pinned", "archived", "version"]
TEXT = st.text(st.characters(), max_size=12) | st.sampled_from(["login", "auth.py", "::", "user", "\ud800"])
RECORDS = st.builds(
    dict.__or__,
    st.fixed_dictionaries({"entity_id": TEXT, "content": TEXT}),
    st.dictionaries(st.sampled_from(FIELDS), TEXT | st.integers() | st.booleans() | st.none(), max_size=2),
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.binary(max_size=40) | RECORDS.map(lambda record: json.dumps(record).encode()))
def test_any_file_is_imported_or_refused_and_what_is_imported_can_be_exported(atlas, file, data):
    file.write_bytes(data)
    try:
        atlas.notes.import_(file)
    except AtlasError:
        return
    count = atlas.notes.export(file)
    assert atlas.notes.import_(file) == ImportReport(unchanged=count)
