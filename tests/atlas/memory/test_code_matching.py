import shutil

import pytest

from atlas_memory import AtlasError
from tests.support.atlases import AUTH, LOGIN, git, replace


@pytest.fixture
def where(atlas):
    """Puts a note on `login`, and gives a function that tells its entity and whether it is stale."""
    atlas.observe("login", "Not rate-limited.")
    return lambda: place(atlas)


def place(atlas):
    [note] = atlas.observations()
    assert [each.id for each in atlas.observations(note.entity_id)] == [note.id]
    return note.entity_id, note.stale


def test_edits_elsewhere_in_the_file_leave_a_note_fresh(where, shop):
    replace(shop / "auth.py", "USERS = {}", "import os\n\n\nUSERS = {}")
    assert where() == ("auth.py::login", False)


def test_new_line_ends_leave_a_note_fresh(where, shop):
    (shop / "auth.py").write_bytes(b"\xef\xbb\xbf" + AUTH.replace("\n", "\r\n").encode())
    assert where() == ("auth.py::login", False)


def test_an_edit_makes_a_note_stale_and_undoing_it_makes_it_fresh(where, shop):
    replace(shop / "auth.py", "PermissionError", "KeyError")
    assert where() == ("auth.py::login", True)
    replace(shop / "auth.py", "KeyError", "PermissionError")
    assert where() == ("auth.py::login", False)


def test_a_note_follows_a_rename_and_the_old_id_still_resolves(atlas, where, shop):
    replace(shop / "auth.py", "def login", "def authenticate")
    assert where() == ("auth.py::authenticate", False)
    assert atlas.entity("auth.py::login").id == "auth.py::authenticate"


def test_a_note_follows_a_rename_with_an_edit(where, shop):
    replace(shop / "auth.py", "def login", "def authenticate")
    replace(shop / "auth.py", "PermissionError", "KeyError")
    assert where() == ("auth.py::authenticate", True)


@pytest.mark.parametrize(
    ("moved", "expected"),
    [
        (LOGIN, ("entry.py::login", False)),
        (LOGIN.replace("def login", "def enter"), ("entry.py::enter", False)),
        (LOGIN.replace("PermissionError", "KeyError"), ("entry.py::login", True)),
        ("class Door:" + LOGIN.replace("\n", "\n    "), ("entry.py::Door.login", False)),
    ],
    ids=["as it was", "renamed", "edited", "into a class"],
)
def test_a_note_follows_a_function_to_another_file(where, shop, moved, expected):
    replace(shop / "auth.py", LOGIN, "")
    (shop / "entry.py").write_text(moved)
    assert where() == expected


def test_a_note_waits_between_the_cut_and_the_paste(where, shop):
    replace(shop / "auth.py", LOGIN, "")
    assert where() == ("auth.py::login", True)
    (shop / "entry.py").write_text(LOGIN)
    assert where() == ("entry.py::login", False)


def test_a_note_stays_with_the_original_until_only_the_copy_is_left(where, shop):
    (shop / "entry.py").write_text(LOGIN)
    assert where() == ("auth.py::login", False)
    replace(shop / "auth.py", LOGIN, "")
    assert where() == ("entry.py::login", False)


@pytest.mark.parametrize("edited", [False, True])
def test_a_note_returns_from_a_lookalike_when_the_original_is_back(where, shop, edited):
    variant = LOGIN.replace("def login", "def login_v2").replace("PermissionError", "KeyError")
    (shop / "auth.py").write_text(AUTH.replace(LOGIN, variant))
    assert where() == ("auth.py::login_v2", True)
    (shop / "auth.py").write_text((AUTH.replace("wrong", "bad") if edited else AUTH) + variant)
    assert where() == ("auth.py::login", edited)


def test_a_note_does_not_return_to_other_code_under_its_old_id(where, shop):
    replace(shop / "auth.py", "def login", "def enter")
    assert where() == ("auth.py::enter", False)
    replace(shop / "auth.py", "def enter", "def login(*given):\n    return enter(*given)\n\ndef enter")
    assert where() == ("auth.py::enter", False)


def test_a_note_follows_a_series_of_changes_that_leaves_nothing_of_the_original(atlas, where, shop):
    for old, new in [
        ("def login", "def enter"),
        ("record = USERS.get(user)", "record = directory.lookup(user, timeout=5)"),
        ('raise PermissionError("wrong name or password")', "return redirect_to_the_form(user, again=True)"),
        ('"""Start a session."""', '"""Let somebody in, and keep a log of it."""'),
        ("def enter", "def admit"),
    ]:
        replace(shop / "auth.py", old, new)
        atlas.index()
    assert where() == ("auth.py::admit", True)


def test_notes_on_a_file_and_on_all_that_it_holds_follow_it(atlas, shop):
    ids = ["auth.py", "auth.py::USERS", "auth.py::Session", "auth.py::Session.open"]
    for id in ids:
        atlas.observe(id, id)
    (shop / "core").mkdir()
    (shop / "auth.py").rename(shop / "core/access.py")
    found = {note.content: (note.entity_id, note.stale) for note in atlas.observations()}
    assert found == {id: (id.replace("auth.py", "core/access.py"), False) for id in ids}


def test_a_note_follows_a_file_that_is_renamed_and_edited_at_once(atlas, shop):
    atlas.observe("auth.py", "Holds no secrets.")
    (shop / "auth.py").rename(shop / "access.py")
    replace(shop / "access.py", "PermissionError", "KeyError")
    assert place(atlas) == ("access.py", True)


@pytest.mark.parametrize("folder", ["src/core", "kernel"])
def test_a_note_follows_a_package_and_not_to_a_new_one(write, open_atlas, folder):
    root, atlas = write({"core/__init__.py": "", "core/auth.py": AUTH}), open_atlas()
    atlas.observe("core/", "No I/O in here.")
    write({"src/new/__init__.py": "", "src/new/jobs.py": "def run(): ..."})
    (root / "core").rename(root / folder)
    assert place(atlas) == (f"{folder}/", False)
    shutil.rmtree(root / folder)
    assert place(atlas) == (f"{folder}/", True)


def test_a_note_on_a_method_follows_its_renamed_class(atlas, shop):
    atlas.observe("Session.open", "Twice is harmless.")
    replace(shop / "auth.py", "Session", "Visit")
    assert place(atlas) == ("auth.py::Visit.open", False)


def test_a_note_does_not_jump_to_a_twin_that_was_always_there(write, open_atlas):
    root, atlas = write({"a.py": LOGIN, "b.py": LOGIN}), open_atlas()
    atlas.observe("a.py::login", "The old one.")
    (root / "a.py").unlink()
    assert place(atlas) == ("a.py::login", True)
    assert atlas.observations("b.py::login") == []


def test_a_note_does_not_jump_to_a_twin_that_had_moved_with_it(write, open_atlas):
    root, atlas = write({"lib/a.py": LOGIN, "lib/b.py": LOGIN}), open_atlas()
    atlas.observe("lib/a.py::login", "The old one.")
    (root / "lib").rename(root / "src")
    assert place(atlas) == ("src/a.py::login", False)
    (root / "src/a.py").unlink()
    assert place(atlas) == ("src/a.py::login", True)


def test_a_note_does_not_jump_to_a_relative_that_was_itself_moved(write, open_atlas):
    root, atlas = write({"a.py": LOGIN, "b.py": LOGIN.replace("Permission", "Key")}), open_atlas()
    atlas.observe("a.py::login", "The old one.")
    (root / "b.py").rename(root / "c.py")
    (root / "a.py").unlink()
    assert place(atlas) == ("a.py::login", True)


def test_a_note_does_not_jump_to_unrelated_code_that_took_its_place(where, shop):
    replace(shop / "auth.py", LOGIN, "\ndef report(rows):\n    return [str(row) for row in rows]\n")
    assert where() == ("auth.py::login", True)


def test_a_note_does_not_choose_between_two_equal_successors(where, shop):
    replace(shop / "auth.py", LOGIN, "")
    for name in ("one.py", "two.py"):
        (shop / name).write_text(LOGIN)
    assert where() == ("auth.py::login", True)


def test_a_note_whose_code_is_gone_stays_readable_and_searchable(atlas, shop):
    atlas.observe("login", "Vulnerable to timing attacks.")
    replace(shop / "auth.py", LOGIN, "")
    assert [note.content for note in atlas.observations("login")] == ["Vulnerable to timing attacks."]
    assert [(each.id, each.gone) for each in atlas.search("timing attacks")] == [("auth.py::login", True)]
    assert "is gone" in atlas.relations("login").notices[0]
    with pytest.raises(AtlasError, match="gone"):
        atlas.observe("login", "One more.")


def test_a_note_survives_a_half_typed_edit(where, shop):
    replace(shop / "auth.py", "def login(user, password):", "def login(user, password")
    assert where() == ("auth.py::login", True)
    replace(shop / "auth.py", "def login(user, password", "def login(user, password):")
    assert where() == ("auth.py::login", False)


def test_a_note_follows_a_change_made_while_nothing_was_running(atlas, where, shop, open_atlas):
    atlas.close()
    replace(shop / "auth.py", "def login", "def enter")
    replace(shop / "auth.py", "PermissionError", "KeyError")
    (shop / ".atlas/index.db").unlink()
    assert place(open_atlas()) == ("auth.py::enter", True)


def test_a_note_moves_with_the_project(atlas, where, shop, open_atlas, monkeypatch):
    atlas.close()
    monkeypatch.chdir(shop.parent)
    assert place(open_atlas(shop.rename(shop.with_name("élsewhere")))) == ("auth.py::login", False)


def test_a_note_follows_switches_of_branch_there_and_back(where, shop):
    git(shop, "init", "-b", "main")
    git(shop, "add", ".")
    git(shop, "commit", "-m", "Start")
    assert git(shop, "ls-files").split() == ["auth.py", "pyproject.toml", "views.py"]
    for branch, change in {
        "moved": lambda: git(shop, "mv", "auth.py", "access.py"),
        "edited": lambda: replace(shop / "auth.py", "PermissionError", "KeyError"),
        "removed": lambda: git(shop, "rm", "auth.py"),
    }.items():
        git(shop, "switch", "-c", branch, "main")
        change()
        git(shop, "commit", "-am", branch)
    for branch, expected in 2 * [
        ("moved", ("access.py::login", False)),
        ("main", ("auth.py::login", False)),
        ("edited", ("auth.py::login", True)),
        ("main", ("auth.py::login", False)),
    ]:
        git(shop, "switch", "removed")
        assert where()[1]
        git(shop, "switch", branch)
        assert where() == expected
    assert git(shop, "status", "--porcelain") == ""


def test_teammates_with_different_checkouts_share_one_file(shop, open_atlas, tmp_path):
    other = shutil.copytree(shop, tmp_path / "other")
    replace(other / "auth.py", "def login", "def enter")
    ours, theirs = (open_atlas(root, memory_db_path=tmp_path / "team/notes.db") for root in (shop, other))
    assert theirs.observations() == []
    ours.observe("login", "Not rate-limited.")
    for _ in range(2):
        assert place(theirs) == ("auth.py::enter", False)
        assert place(ours) == ("auth.py::login", False)
