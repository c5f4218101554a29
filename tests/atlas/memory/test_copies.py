"""Notes survive what people do with git and with folders, and stay out of other projects."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from atlas_memory import Atlas
from tests.support.atlases import AUTH, LOGIN, commit_all, git, replace

pytestmark = pytest.mark.usefixtures("data_folder")


@pytest.fixture
def repository(shop):
    """A repository with one note, in which Atlas is not running."""
    commit_all(shop)
    note(shop, "login", "Precious.")
    os.chdir(shop.parent)
    return shop


def note(root, entity, text):
    with Atlas(root) as atlas:
        return atlas.observe(entity, text)


def texts(root=None):
    with Atlas(root) as atlas:
        assert atlas.status()["notices"] == []
        return sorted(each.content for each in atlas.notes.search())


def places(atlas):
    return [(each.entity_id, each.stale) for each in atlas.notes.search()]


def worktree(root, path):
    git(root, "worktree", "add", path)
    return path


STEPS = {
    "clean": lambda root: git(root, "clean", "-xdff") and root,
    "ungit": lambda root: shutil.rmtree(root / ".git") or root,
    "init": lambda root: commit_all(root) or root,
    "move": lambda root: root.rename(root.with_name(f"{root.name} é")),
    "copy": lambda root: shutil.copytree(root, root.with_name(f"{root.name}-copy")),
    "worktree": lambda root: worktree(root, root.with_name("second")),
    "edit": lambda root: [replace(file, "def ", "def  ") for file in root.glob("*.py")] and root,
    "open": lambda root: texts(root) and root,
}


@pytest.mark.parametrize(
    "steps",
    [
        *(
            "clean",
            "ungit",
            "move",
            "copy",
            "worktree",
            "clean copy",
            "copy clean",
            "ungit copy",
            "clean move",
        ),
        *("clean ungit", "clean ungit move", "move edit clean ungit", "ungit init clean", "clean worktree"),
        *("copy open clean ungit", "ungit init open clean copy", "move open move clean ungit move"),
    ],
)
def test_notes_are_there_after(repository, steps):
    root = repository
    for step in steps.split():
        root = STEPS[step](root)
    assert texts(root) == ["Precious."]


def test_notes_are_there_after_cloning_again_in_the_same_place(repository, tmp_path):
    git(tmp_path, "clone", "--bare", repository, "origin")
    shutil.rmtree(repository)
    git(tmp_path, "clone", "origin", "elsewhere")
    git(tmp_path, "clone", "origin", repository)
    assert (texts(tmp_path / "elsewhere"), texts(repository)) == ([], ["Precious."])


def test_a_running_atlas_restores_each_copy_at_its_next_answer(repository, open_atlas, data_folder):
    atlas = open_atlas(repository)
    for lost in 2 * [repository / ".atlas", data_folder, repository / ".git/atlas"]:
        assert len(atlas.observations("login")) == 1
        shutil.rmtree(lost)


def test_traced_calls_survive_too(repository, open_atlas):
    script = "import views; views.dispatch('in', {'user': 'a', 'password': 'b'})"
    os.chdir(repository)
    with Atlas() as atlas:
        atlas.trace_command([sys.executable, "-c", script])
    git(repository, "clean", "-xdf")
    assert "observed" in [each.confidence for each in open_atlas().relations("dispatch")]


def test_a_file_of_version_1_is_found_from_a_new_worktree_and_then_survives(shop, tmp_path):
    commit_all(shop)
    (shop / ".atlas").mkdir()
    shutil.copy(Path(__file__).parents[2] / "formats/memory-v1.db", shop / ".atlas/memory.db")
    assert len(found := texts(worktree(shop, tmp_path / "second"))) == 4
    git(shop, "clean", "-xdf")
    assert texts(shop) == found


def test_notes_that_two_worktrees_kept_apart_are_merged(repository, tmp_path):
    second = worktree(repository, tmp_path / "second")
    with Atlas(second, memory_db_path=tmp_path / "apart.db") as atlas:
        atlas.observe("check", "Written apart.")
    (tmp_path / "apart.db").rename(second / ".atlas/memory.db")
    assert texts(second) == texts(repository) == ["Precious.", "Written apart."]


@pytest.mark.parametrize("bare", [False, True])
def test_open_worktrees_see_each_others_changes(repository, open_atlas, tmp_path, bare):
    if bare:
        git(tmp_path, "clone", "--bare", repository, repository := tmp_path / "bare.git")
    one, two = (open_atlas(worktree(repository, tmp_path / name)) for name in ("one", "two"))
    id = one.observe("check", "first").id
    two.notes.edit(id, "second")
    one.notes.edit(id, "third")
    assert [each.content for each in two.observations("check")] == ["third"]


def test_a_worktree_inside_the_project_does_not_take_its_notes(repository, open_atlas):
    inner, outer = open_atlas(worktree(repository, repository / "trees/second")), open_atlas(repository)
    replace(repository / "auth.py", "def login", "def enter")
    replace(repository / "auth.py", "PermissionError", "KeyError")
    assert (places(outer), places(inner)) == ([("auth.py::enter", True)], [("auth.py::login", False)])


def test_a_note_outlives_the_worktree_in_which_it_was_written(repository, tmp_path):
    note(worktree(repository, tmp_path / "second"), "check", "Brief.")
    git(repository, "worktree", "remove", tmp_path / "second")
    STEPS["ungit"](STEPS["clean"](repository))
    assert texts(repository) == ["Brief.", "Precious."]


def test_each_worktree_places_a_note_in_its_own_code(repository, open_atlas, tmp_path):
    second = worktree(repository, tmp_path / "second")
    ours, theirs = open_atlas(repository), open_atlas(second)
    replace(second / "auth.py", "def login", "def enter")
    replace(second / "auth.py", "PermissionError", "KeyError")
    assert places(theirs) == [("auth.py::enter", True)]
    theirs.notes.confirm(theirs.notes.search()[0].id)
    assert (places(ours), places(theirs)) == ([("auth.py::login", False)], [("auth.py::enter", False)])

    unrelated = "\ndef enter(door):\n    door.push()\n"
    for code, expected in [
        ("\ndef login():\n    raise NotImplementedError\n", ("auth.py::login", True)),
        (LOGIN.replace("def login", "def admit"), ("auth.py::admit", False)),
    ]:
        (repository / "auth.py").write_text(AUTH.replace(LOGIN, code + unrelated))
        assert (places(ours), places(theirs)) == ([expected], [("auth.py::enter", False)])


def test_a_name_that_one_worktree_uses_does_not_keep_the_other_from_following(
    repository, open_atlas, tmp_path
):
    second = worktree(repository, tmp_path / "second")
    replace(repository / "auth.py", "def login(user,", "def enter(door):\n    door.push()\n\ndef login(name,")
    assert places(open_atlas(repository)) == [("auth.py::login", True)]
    replace(second / "auth.py", "def login", "def enter")
    assert places(open_atlas(second)) == [("auth.py::enter", False)]


def test_a_purged_note_leaves_every_copy_and_does_not_return_from_an_old_one(repository, tmp_path):
    secret = note(repository, "login", "The password is hunter2.")
    with Atlas(repository, memory_db_path=shutil.copy(repository / ".atlas/memory.db", tmp_path)) as atlas:
        atlas.observe("check", "Diverged.")
    diverged = (tmp_path / "memory.db").read_bytes()
    (tmp_path / "memory.db").unlink()
    with Atlas(repository) as atlas:
        atlas.notes.purge(atlas.notes.archive(secret.id).id)
    assert [
        b"hunter2" in file.read_bytes() for file in tmp_path.rglob("*.db") if "index" not in file.name
    ] == [False] * 3
    (repository / ".atlas/memory.db").write_bytes(diverged)
    assert texts(repository) == ["Diverged.", "Precious."]


def test_a_copied_folder_goes_its_own_way(repository):
    copy = STEPS["copy"](repository)
    note(copy, "check", "Only here.")
    note(repository, "check", "Only there.")
    assert (texts(copy), texts(repository)) == (["Only here.", "Precious."], ["Only there.", "Precious."])


@pytest.mark.parametrize("moved", [False, True])
def test_an_unrelated_project_in_the_same_folder_gets_no_notes_and_loses_none(repository, tmp_path, moved):
    git(tmp_path, "clone", repository, "kept")

    def refill(folder, source):  # the folder keeps its inode, as one that is made again often does
        for path in folder.iterdir():
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        shutil.copytree(source, folder, dirs_exist_ok=True)

    (tmp_path / "other").mkdir()
    (tmp_path / "other/pyproject.toml").touch()
    (tmp_path / "other/auth.py").write_text("def login(token):\n    return token\n")
    refill(repository, tmp_path / "other")
    root = repository.rename(tmp_path / "moved") if moved else repository
    note(root, "login", "Unrelated.")
    assert texts(root) == ["Unrelated."]
    refill(root.rename(repository), tmp_path / "kept")
    assert texts(repository) == ["Precious."]


def test_projects_in_one_repository_keep_their_notes_apart(repository):
    for name in ("one", "two"):
        (repository / name).mkdir()
        (repository / name / "auth.py").write_text(AUTH)
    commit_all(repository)
    note(repository / "one", "login", "One.")
    git(repository, "clean", "-xdf")
    assert [texts(repository / name) for name in ("one", "two", "")] == [["One."], [], ["Precious."]]


def test_a_named_file_is_the_only_one(shop, open_atlas, tmp_path, data_folder):
    commit_all(shop)
    open_atlas(memory_db_path=tmp_path / "team.db").observe("login", "Shared.")
    assert not any(path.exists() for path in (data_folder, shop / ".git/atlas", shop / ".atlas/memory.db"))


def test_an_mcp_config_in_a_subfolder_hides_no_notes_and_its_own_are_taken_over(repository):
    (folder := repository / "notebooks").mkdir()
    (folder / "mcp_config.json").write_text("{}")
    (folder / "plots.py").write_text("def draw(): ...\n")
    note(folder, "draw", "Written when the folder was a project.")
    os.chdir(folder)
    with Atlas() as atlas:
        assert sorted(places(atlas)) == [("auth.py::login", False), ("notebooks/plots.py::draw", False)]
        atlas.notes.purge(atlas.notes.archive(atlas.observations("draw")[0].id).id)
    assert texts() == ["Precious."]


def test_the_top_of_the_project_is_still_found_without_git(repository):
    (repository / "pyproject.toml").unlink()
    shutil.rmtree(repository / ".git")
    (repository / "notebooks").mkdir()
    os.chdir(repository / "notebooks")
    assert texts() == ["Precious."]


def test_a_damaged_copy_is_reported_and_a_damaged_original_is_restored(repository, open_atlas):
    (copy := repository / ".git/atlas/memory.db").write_text("junk" * 100)
    with Atlas(repository) as atlas:
        atlas.observe("check", "Later.")
        assert f"{copy} is damaged" in atlas.status()["notices"][0]
    copy.unlink()
    (original := repository / ".atlas/memory.db").write_text("junk" * 100)
    assert "Move it aside" in open_atlas(repository).search("login").notices[0]
    original.rename(original.with_suffix(".damaged"))
    assert texts(repository) == ["Later.", "Precious."]


def test_answering_starts_no_program(repository, open_atlas, monkeypatch):
    monkeypatch.setattr(subprocess, "Popen", None)
    atlas = open_atlas(repository)
    assert (atlas.index().changed, len(atlas.observations("login"))) == (0, 1)
