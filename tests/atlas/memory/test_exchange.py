import json
import shutil

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from atlas_memory import AtlasError
from atlas_memory.memory.notes import ImportReport
from tests.support.atlases import LOGIN, replace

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
FIELDS += ["author", "edited_at", "moved_at", "twins", "other_shapes", "text_hash", "rivals"]
TEXT = st.text(st.characters(), max_size=12) | st.sampled_from(["login", "auth.py", "::", "user", "\ud800"])
RECORDS = st.builds(
    dict.__or__,
    st.fixed_dictionaries({"entity_id": TEXT, "content": TEXT}),
    st.dictionaries(
        st.sampled_from(FIELDS), TEXT | st.lists(TEXT) | st.integers() | st.booleans() | st.none(), max_size=2
    ),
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


def texts(atlas):
    return sorted(note.content for note in atlas.notes.search())


def test_a_later_pin_does_not_revert_an_edit(atlas, teammate, file, clock):
    note = atlas.observe("login", "first", "agent")
    send(atlas, teammate, file)
    atlas.notes.edit(note.id, "second")
    clock.pass_days(1)
    teammate.notes.pin(note.id)
    assert send(teammate, atlas, file) == ImportReport(updated=1)
    send(atlas, teammate, file)
    for side in (atlas, teammate):
        assert [(each.content, each.pinned) for each in side.observations()] == [("second", True)]


def test_both_texts_are_kept_when_both_sides_edited(atlas, teammate, file, tmp_path):
    note = atlas.observe("login", "first")
    send(atlas, teammate, file)
    atlas.notes.edit(note.id, "mine")
    teammate.notes.edit(note.id, "theirs")
    teammate.notes.export(theirs := tmp_path / "theirs.jsonl")
    assert send(atlas, teammate, file) == ImportReport(added=1, unchanged=1, conflicts=1)
    assert atlas.notes.import_(theirs) == ImportReport(added=1, updated=1, conflicts=1)
    assert texts(atlas) == texts(teammate) == ["mine", "theirs"]
    [second] = (each for each in atlas.notes.search() if each.id != note.id)
    atlas.notes.purge(atlas.notes.archive(second.id).id)
    atlas.notes.import_(file)
    assert texts(atlas) == ["theirs"]


def test_a_line_of_format_1_with_a_later_pin_does_not_revert_an_edit(atlas, file):
    line = {"entity_id": "login", "content": "first", "id": "a", "created_at": 5, "pinned": False}
    file.write_text(json.dumps(line))
    atlas.notes.import_(file)
    atlas.notes.edit("a", "second")
    file.write_text(json.dumps(line | {"pinned": True, "updated_at": 2_000_000_000}))
    atlas.notes.import_(file)
    assert [(each.content, each.pinned) for each in atlas.observations()] == [("second", True)]


def test_a_text_that_was_edited_in_the_export_is_taken(atlas, file):
    atlas.notes.edit(atlas.observe("login", "first").id, "secnod")
    atlas.notes.export(file)
    replace(file, "secnod", "second")
    with pytest.raises(AtlasError, match="Import it first"):
        atlas.notes.export(file)
    assert (atlas.notes.import_(file), texts(atlas)) == (ImportReport(updated=1), ["second"])


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=12)
@given(st.lists(st.tuples(st.booleans(), st.sampled_from(["edit", "edit", "pin", "unpin", "move", "send"]))))
def test_two_sides_agree_in_the_end_and_keep_every_text_that_nobody_replaced(
    atlas, teammate, tmp_path, steps
):
    def send_to(receiver, sender):
        sender.notes.export(tmp_path / "sent", force=True)
        receiver.notes.import_(tmp_path / "sent")

    def state(side):
        return {(each.id, each.entity_id, each.content, each.pinned) for each in side.notes.search(tag)}

    tag = f"case{len(atlas.notes.search())}x"
    id, expected = atlas.observe("login", tag).id, {tag}
    send_to(teammate, atlas)
    for number, (is_ours, step) in enumerate(steps[:10]):
        side, other = (atlas, teammate) if is_ours else (teammate, atlas)
        if step == "send":
            send_to(other, side)
        elif step == "edit":
            expected -= {text for each, _, text, _ in state(side) if each == id}
            expected.add(side.notes.edit(id, f"{tag} {number}").content)
        else:
            getattr(side.notes, step)(id, *["check"] * (step == "move"))
    send_to(teammate, atlas)
    send_to(atlas, teammate)
    assert state(atlas) == state(teammate)
    assert expected <= {text for _, _, text, _ in state(atlas)}


TWIN = LOGIN.replace("def login", "def old_login")


@pytest.mark.parametrize(
    ("ours", "theirs", "expected"),
    [
        ({"old.py": LOGIN}, {"old.py": LOGIN}, "new.py::login"),
        ({"new.py": LOGIN + "\ndef old_login(): ...\n"}, {"new.py": TWIN}, "new.py::login"),
        ({"old.py": LOGIN}, {"older.py": LOGIN}, "older.py::login"),
    ],
    ids=["in both checkouts", "since rewritten", "moved"],
)
@pytest.mark.parametrize("format_1", [False, True])
def test_an_import_never_calls_an_older_twin_fresh(
    open_atlas, tmp_path, file, ours, theirs, expected, format_1
):
    for name, files in {"ours": {"new.py": LOGIN} | ours, "theirs": theirs}.items():
        (tmp_path / name).mkdir()
        for path, text in files.items():
            (tmp_path / name / path).write_text(text)
    sender, receiver = open_atlas(tmp_path / "ours"), open_atlas(tmp_path / "theirs")
    sender.observe("new.py::login", "x")
    sender.notes.export(file)
    if format_1:
        file.write_text(file.read_text().partition(', "version"')[0] + "}")
    receiver.notes.import_(file)
    [note] = receiver.observations()
    assert note.stale
    assert format_1 or note.entity_id == expected
    (tmp_path / "theirs/new.py").write_text(LOGIN)
    assert [(each.entity_id, each.stale) for each in receiver.observations()] == [("new.py::login", False)]


@pytest.mark.parametrize(
    ("saved", "reason"),
    [
        ("import torch\n", "is not an export"),
        ('{"prompt": "a", "label": 1}\n', "is not an export"),
        (f"{LINE}\n", "holds 1 note or change that is not in memory"),
        (f"<<<<<<< HEAD\n{LINE}\n", "merge conflict"),
    ],
)
def test_an_export_replaces_foreign_or_richer_content_only_by_force(atlas, file, saved, reason):
    file.write_text(saved, encoding="utf-8")
    with pytest.raises(AtlasError, match=f"{reason}.*--force"):
        atlas.notes.export(file)
    assert file.read_text(encoding="utf-8") == saved
    assert (atlas.notes.export(file, force=True), file.read_text()) == (0, "")


def test_an_export_keeps_a_teammates_change_until_it_is_imported(atlas, teammate, file):
    note = atlas.observe("login", "first")
    send(atlas, teammate, file)
    teammate.notes.unpin(note.id)
    teammate.notes.export(file)
    with pytest.raises(AtlasError, match="Import it first"):
        atlas.notes.export(file)
    atlas.notes.import_(file)
    assert atlas.notes.export(file) == 1


def test_an_export_replaces_its_own_earlier_one_after_any_change(atlas, file, clock):
    file.write_text("\n")
    id, notes = atlas.observe("login", "first", "agent").id, atlas.notes
    for change in [
        lambda: notes.edit(id, "second"),
        lambda: notes.edit(id, "first"),
        lambda: notes.move(id, "check"),
        lambda: clock.pass_days(91) or atlas.forget().expired,
        notes.restore_all,
        lambda: notes.purge(notes.archive(id).id),
    ]:
        assert notes.export(file) == 1
        assert change()
    assert notes.export(file) == 0


@pytest.mark.parametrize("name", ["notes.jsonl", "docs/atlas/team.jsonl"])
def test_a_clone_says_that_it_holds_an_export_until_that_is_imported(atlas, teammate, name):
    root = teammate.settings.project_root
    (root / name).parent.mkdir(parents=True, exist_ok=True)
    (root / "train.jsonl").write_text(LINE, encoding="utf-8")
    note = atlas.observe("login", "x")
    atlas.notes.export(root / name)

    def hints():
        return (
            teammate.observations("login").notices
            + teammate.notes.search().notices
            + teammate.status()["notices"]
        )

    assert [hint.partition(". ")[0] for hint in hints()] == [
        f"{root / name} holds 1 note that was never imported"
    ] * 3
    teammate.notes.import_(root / name)
    teammate.notes.purge(teammate.notes.archive(note.id).id)
    assert hints() == []
