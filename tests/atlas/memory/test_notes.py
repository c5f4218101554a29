import subprocess
import sys

import pytest

from atlas_memory import AtlasError
from atlas_memory.model.arguments import MAX_NOTE_CHARACTERS
from tests.support.atlases import AUTH, LOGIN, git, replace


def test_notes_come_newest_first_and_in_pages(atlas, clock):
    for number in range(5):
        atlas.observe("login", f"note {number}")
        clock.now += number % 2  # some share a second
    page = atlas.observations("login", limit=2, offset=1)
    assert ([note.content for note in page], page.more) == (["note 3", "note 2"], 2)


def test_only_a_users_note_starts_pinned(atlas):
    pinned = [atlas.observe("login", "x", source).pinned for source in ("user", "agent", "analysis")]
    assert pinned == [True, False, False]


def test_reads_are_counted_and_kept(atlas, open_atlas):
    atlas.observe("login", "x")
    assert [atlas.observations("login")[0].access_count for _ in range(3)] == [0, 1, 2]
    atlas.close()
    assert open_atlas().notes.search()[0].access_count == 3


def test_a_read_is_kept_by_a_script_that_never_closes_its_atlas(atlas):
    atlas.observe("login", "x")
    script = "from atlas_memory import Atlas; Atlas().observations('login')"
    subprocess.run([sys.executable, "-c", script], check=True)
    assert atlas.notes.search()[0].access_count == 1


@pytest.mark.parametrize("text", ["'; DROP TABLE notes; --", "缓存 😀\u2028", " a\r\n\tb\0c ", "123"])
def test_a_note_keeps_its_text_exactly(atlas, open_atlas, text):
    atlas.observe("login", text)
    assert open_atlas().observations("login")[0].content == text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("login", " \n"), "content is empty"),
        (("login", "x" * (MAX_NOTE_CHARACTERS + 1)), "Shorten it to 20,000"),
        (("login", None), "content must be text"),
        (("login", "x", "robot"), "one of agent, user, analysis"),
        (("logon", "x"), "auth.py::login"),
    ],
)
def test_a_bad_note_is_refused_with_the_reason(atlas, arguments, message):
    with pytest.raises(AtlasError, match=message):
        atlas.observe(*arguments)
    assert atlas.observations() == []


def test_editing_a_stale_note_makes_it_describe_the_present_code(atlas, shop):
    note = atlas.observe("login", "Raises PermissionError.")
    replace(shop / "auth.py", "PermissionError", "KeyError")
    assert [each.id for each in atlas.notes.search(stale=True)] == [note.id]
    atlas.notes.edit(note.id, "Raises KeyError.")
    assert [(each.content, each.stale) for each in atlas.observations()] == [("Raises KeyError.", False)]


def test_an_archived_note_is_hidden_until_it_is_restored(atlas):
    note = atlas.observe("login", "Mind the zebra.")
    atlas.notes.archive(note.id)
    assert atlas.observations("login") == atlas.search("zebra") == []
    assert [each.id for each in atlas.notes.search("zebra", archived=True)] == [note.id]
    atlas.notes.restore(note.id)
    assert [each.id for each in atlas.search("zebra")] == ["auth.py::login"]


def test_purging_takes_only_archived_notes_and_leaves_no_trace_of_them(atlas):
    live, secret = atlas.observe("login", "Keep."), atlas.observe("login", "The password is hunter2.")
    atlas.notes.edit(secret.id, "The password is hunter2, " + "and that is a long story. " * 200)
    atlas.notes.archive(secret.id)
    with pytest.raises(AtlasError, match="Archive"):
        atlas.notes.purge(secret.id, live.id)
    assert atlas.notes.purge() == 1
    assert [note.id for note in atlas.observations()] == [live.id]
    assert b"hunter2" not in atlas.settings.memory_db_path.read_bytes()
    with pytest.raises(AtlasError, match="No note has the id"):
        atlas.notes.restore(secret.id)


def test_searching_notes_wants_every_word(atlas):
    atlas.observe("login", "Slow when the cache is cold.")
    atlas.observe("check", "Slow on purpose.")
    assert len(atlas.notes.search("slow")) == 2
    assert [note.entity_id for note in atlas.notes.search("cache slow")] == ["auth.py::login"]
    assert [note.content for note in atlas.notes.search(entity="check")] == ["Slow on purpose."]


def test_notes_on_a_library_outlive_its_upgrade(open_atlas, project, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    for version in (1, 2):
        package = tmp_path / f"site{version}/gadget"
        package.mkdir(parents=True)
        (package / "__init__.py").write_text(f"def spin():\n    return {version}\n")
        monkeypatch.syspath_prepend(package.parent)
        atlas = open_atlas(package="gadget")
        atlas.observe("spin", f"About {version}.")
        assert [path.name for path in package.parent.rglob("*")] == ["gadget", "__init__.py"]
    found = [(note.entity_id, note.stale) for note in atlas.observations()]
    assert found == [("gadget/__init__.py::spin", False), ("gadget/__init__.py::spin", True)]
    assert not (project / ".atlas").exists()


def places(atlas):
    return [(note.entity_id, note.stale) for note in atlas.notes.search()]


def test_a_moved_note_follows_its_new_entity_and_never_returns_to_the_old(atlas, shop):
    note = atlas.observe("login", "Compares hashes.")
    assert atlas.notes.move(note.id, "check").entity_id == "auth.py::check"
    replace(shop / "auth.py", "def check", "def verify")
    assert places(atlas) == [("auth.py::verify", False)]
    replace(
        shop / "auth.py", 'def verify(record, password):\n    return record["hash"] == hash(password)', ""
    )
    assert places(atlas) == [("auth.py::verify", True)]
    with pytest.raises(AtlasError, match="is gone"):
        atlas.notes.move(note.id, "verify")
    atlas.notes.move(note.id, "login")
    assert places(atlas) == [("auth.py::login", False)]


def test_a_note_that_was_moved_after_a_rewrite_is_still_on_the_old_code_where_that_exists(atlas, shop):
    note = atlas.observe("login", "Not rate-limited.")
    (shop / "auth.py").write_text("def admit(token):\n    return token.owner\n")
    atlas.notes.move(note.id, "admit")
    assert places(atlas) == [("auth.py::admit", False)]
    (shop / "auth.py").write_text(AUTH)
    assert places(atlas) == [("auth.py::login", False)]


def test_a_note_that_may_be_on_a_twin_is_stale_until_it_is_confirmed(atlas, shop):
    (shop / "old.py").write_text(LOGIN)
    note = atlas.observe("auth.py::login", "x")
    (shop / "old.py").unlink()
    replace(shop / "auth.py", "def login", "def enter")
    assert places(atlas) == [("auth.py::enter", True)]
    assert not atlas.notes.confirm(note.id).stale
    assert places(atlas) == [("auth.py::enter", False)]


def test_all_archived_notes_are_restored_at_once(atlas, clock):
    assert atlas.notes.restore_all() == 0
    atlas.observe("login", "forgotten", "agent")
    atlas.notes.archive(atlas.observe("login", "archived").id)
    atlas.observe("login", "live")
    clock.pass_days(91)
    atlas.forget()
    assert (atlas.notes.restore_all(), atlas.forget().expired, len(atlas.observations())) == (2, (), 3)


def test_the_author_is_gits_user_where_the_text_was_written(shop, open_atlas, monkeypatch):
    git(shop, "init")
    git(shop, "config", "user.name", "Zoë 李")
    note = open_atlas().observe("login", "x", "agent")
    git(shop, "config", "user.name", "Another")
    notes = open_atlas().notes
    authors = [note.author, notes.confirm(note.id).author, notes.edit(note.id, "y").author]
    assert authors == ["Zoë 李", "Zoë 李", "Another"]
    monkeypatch.setenv("PATH", "")
    assert open_atlas().observe("login", "Without git.").author is None
