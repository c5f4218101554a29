import errno
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from atlas_memory.indexing import listings, stamps
from atlas_memory.indexing.discovery import Discovery, file_stamp
from tests.support import needs

LIMIT = 1024


def scan(root, package=None):
    return Discovery(root, LIMIT, package).scan()


def settle(finder):
    """Scan until the folders' last tick is over, and the system's watches are in place."""
    while finder.scan() is not finder.scan():
        time.sleep(0.005)
    return finder


def test_modules_notebooks_and_projects_are_found(write):
    root = write(dict.fromkeys(["a.py", "données/分析.ipynb", "lib/setup.cfg", "lib/x.py/b.py", "c.csv"], ""))
    found = scan(root)
    assert list(found.files) == ["a.py", "données/分析.ipynb", "lib/x.py/b.py"]
    assert {path.rpartition("/")[0] for path in found.settings} == {"", "lib"}
    assert found.skipped == {}


def test_environments_are_known_by_their_content_and_not_by_their_name(write):
    left_out = [
        "py311/pyvenv.cfg",
        "py311/bin/a.py",
        "ml/conda-meta/history",
        "ml/lib/a.py",
        "node_modules/a.py",
    ]
    left_out += ["nb/.ipynb_checkpoints/a.ipynb", ".git/hooks/a.py", ".atlas/a.py", "lib/site-packages/a.py"]
    root = write(dict.fromkeys([*left_out, "venv/a.py", "env/a.py", "pyvenv.cfg"], ""))
    assert list(scan(root).files) == ["env/a.py", "venv/a.py"]


def test_atlasignore_adds_to_gitignore_and_can_overrule_it(write):
    ignores = {".gitignore": "gen_*.py", ".atlasignore": "old/\n!gen_api.py", "sub/.atlasignore": "/a.py"}
    root = write(
        ignores | dict.fromkeys(["gen_x.py", "gen_api.py", "old/a.py", "sub/a.py", "sub/b/a.py"], "")
    )
    assert list(scan(root).files) == ["gen_api.py", "sub/b/a.py"]


def test_a_package_is_read_alone_and_whatever_the_ignore_files_say(write):
    root = write(
        {"pkg/.gitignore": "*"} | dict.fromkeys(["pkg/a.py", "pkg/b/c.py", "pkg2/a.py", "six.py"], "")
    )
    assert list(scan(root, "pkg").files) == ["pkg/a.py", "pkg/b/c.py"]
    assert list(scan(root, "pkg.b").files) == ["pkg/b/c.py"]
    assert list(scan(root, "six").files) == ["six.py"]
    assert "cannot be read" in scan(root, "absent").skipped["absent"]


def test_a_large_module_is_listed_and_a_large_notebook_is_left_to_the_reader(write):
    found = scan(write({"fits.py": "#" * LIMIT, "big.py": "#" * (LIMIT + 1), "big.ipynb": " " * 2 * LIMIT}))
    assert list(found.files) == ["big.ipynb", "fits.py"]
    assert "MAX_INDEX_FILE_SIZE_KB" in found.skipped["big.py"]


def test_links_to_files_are_followed_and_the_odd_ones_are_listed(write):
    root = write({"real/a.py": ""})
    links = {"b.py": "real/a.py", "real/up": "..", "self.py": "self.py", "x": "y", "y": "x", "alias": "real"}
    for name, target in (links | {"dangling.py": "gone", "dangling.csv": "gone"}).items():
        (root / name).symlink_to(target)
    os.mkfifo(root / "pipe.py")
    os.mkfifo(root / ".gitignore")
    found = scan(root)
    assert list(found.files) == ["b.py", "real/a.py"]
    assert found.skipped == dict.fromkeys(["real/up", "self.py", "x", "y"], "a symlink loop") | {
        "alias": "a link to a folder, which is not followed",
        "dangling.py": "the file cannot be read: No such file or directory",
        "pipe.py": "not a regular file",
    }


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_a_path_that_is_not_utf8_is_listed_in_a_form_that_can_be_stored(write):
    found = scan(write({os.fsdecode(b"caf\xe9/a.py"): "", os.fsdecode(b"caf\xe9/setup.cfg"): ""}))
    assert found.skipped == {r"caf\xe9/a.py": "the path is not valid UTF-8"}
    assert {path.rpartition("/")[0] for path in found.settings} == {"", r"caf\xe9"}


def test_a_folder_that_cannot_be_read_spares_the_rest(write, monkeypatch):
    root, scandir = write({"a.py": "", "locked/b.py": ""}), os.scandir

    def refusing(path):  # the tests may run as root, whom no mode stops
        if path.endswith("locked"):
            raise PermissionError(errno.EACCES, "Permission denied")
        return scandir(path)

    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", refusing)
        found = scan(root)
    assert list(found.files) == ["a.py"]
    assert found.skipped == {"locked": "the folder cannot be read: Permission denied"}


def test_an_edit_that_keeps_the_size_and_the_modification_time_is_seen(write):
    root = write({"a.py": "x = 1"})
    finder, status = Discovery(root, LIMIT), (root / "a.py").stat()
    before = finder.scan().files
    write({"a.py": "x = 2"})
    os.utime(root / "a.py", ns=(status.st_atime_ns, status.st_mtime_ns))
    assert finder.scan().files != before


def test_changes_within_one_second_are_seen_where_timestamps_are_whole_seconds(write, monkeypatch):
    stamp = stamps.stamp_of

    def coarse(path):
        found = stamp(path)
        return (*(moment - moment % 10**9 for moment in found[:2]), *found[2:])

    monkeypatch.setattr(stamps, "stamp_of", coarse)
    finder = Discovery(write({".gitignore": "b.py"}), LIMIT)
    assert finder.scan().files == {}
    write({"a.py": "x = 1", "b.py": "", ".gitignore": "c.py"})
    before = finder.scan().files
    assert list(before) == ["a.py", "b.py"]
    write({"a.py": "x = 2"})
    monkeypatch.setattr(time, "sleep", lambda _: None)
    assert finder.scan().files["a.py"] != before["a.py"]


def test_data_files_cost_a_repeat_scan_nothing_even_after_an_edit(write, monkeypatch):
    root = write({"a.py": ""} | {f"data/{n}.csv": "" for n in range(200)})
    finder = Discovery(root, LIMIT)
    settle(finder)
    touched = []
    spy = SimpleNamespace(**vars(os))
    spy.stat = lambda path: touched.append(path) or os.stat(path)  # noqa: PTH116
    spy.scandir = lambda path: pytest.fail(f"{path} was listed again")
    monkeypatch.setattr(listings, "os", spy)
    monkeypatch.setattr(stamps, "os", spy)
    before = finder.scan()
    write({"a.py": "x = 1"})
    assert finder.scan() != before
    assert {Path(path) for path in touched} == {root, root / "a.py", root / "data", root / "pyproject.toml"}


folders = st.lists(st.sampled_from(["a", "b"]), max_size=2).map(lambda parts: Path(*parts))
names = st.sampled_from(["x.py", "y.py", ".gitignore", ".atlasignore", "setup.py", "pyvenv.cfg", "a", "b"])
paths = st.builds(Path, folders, names)
changes = st.one_of(
    st.tuples(st.just("write"), paths, st.sampled_from(["x.py", "y.py", "a/", "!x.py", "#" * 2 * LIMIT])),
    st.tuples(st.sampled_from(["move", "remove"]), paths, paths),
)


@settings(max_examples=20)
@given(st.lists(changes, min_size=8, max_size=16))
def test_after_any_changes_a_repeat_scan_equals_a_fresh_one(steps):
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        finder = Discovery(root, LIMIT)
        for action, path, argument in steps:
            with suppress(OSError):
                if action == "write":
                    (root / path).parent.mkdir(parents=True, exist_ok=True)
                    (root / path).write_text(argument)
                elif action == "move":
                    (root / path).rename(root / argument)
                else:
                    (shutil.rmtree if (root / path).is_dir() else Path.unlink)(root / path)
            assert finder.scan() == scan(root)
            settle(finder)


FOLDERS = ["", "a", "b", "a/a", "a/b", "a/b/a", "x.py.d"]
FILES = ["x.py", "1.py", "é.py", "#x.py", "!x.py", "[x].py", " x.py"]
GLOBS = [
    "a",
    "b",
    "*",
    "**",
    "?",
    "x.py",
    "*.py",
    "?.py",
    "??.py",
    "é*",
    "x.py*",
    "a*",
    "[ab]",
    "[!a]",
    "[^x].py",
]
GLOBS += [
    "[0-9].py",
    "[[:digit:]]*",
    "#x.py",
    r"\#x.py",
    r"\!x.py",
    r"\[x\].py",
    "[x].py",
    "[x*",
    " x.py",
    "[[]*",
]
ignore_lines = st.builds(
    "{}{}{}".format,
    st.sampled_from(["", "", "!", "/", "!/"]),
    st.lists(st.sampled_from(GLOBS[:7]) | st.sampled_from(GLOBS), min_size=1, max_size=3).map("/".join),
    st.sampled_from(["", "", "/", "  ", "\r", "\\", "\\ "]),
)


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    root = tmp_path_factory.mktemp("repository")
    subprocess.run([needs.program("git"), "init", "--quiet", root], check=True)
    subprocess.run(["git", "config", "core.ignoreCase", "false"], cwd=root, check=True)
    for folder in FOLDERS:
        (root / folder).mkdir(exist_ok=True)
        for name in FILES:
            (root / folder / name).touch()
    return root


@settings(max_examples=300)
@given(ignores=st.fixed_dictionaries(dict.fromkeys(["", "a", "a/b"], st.lists(ignore_lines, max_size=4))))
@example(ignores={"": ["*.py", "!a"], "a": [], "a/b": []})
@example(ignores={"": ["*", "!*/", "!x.py"], "a": [], "a/b": []})
@example(ignores={"": ["a/**", "!a/x.py", "!a/b/x.py"], "a": [], "a/b": ["!*"]})
@example(ignores={"": ["\ufeffx.py", "/", "!"], "a": ["!/x.py"], "a/b": ["**/"]})
def test_git_ignores_exactly_the_same_files(repository, ignores):
    for folder, lines in ignores.items():
        (repository / folder / ".gitignore").write_bytes("\n".join(lines).encode())
    listed = subprocess.check_output(
        ["git", "ls-files", "-z", "--others", "--exclude-standard"], cwd=repository
    )
    assert set(scan(repository).files) == {
        path for path in listed.decode().split("\0") if path.endswith(".py")
    }


def test_one_file_can_be_compared_with_a_scan(write):
    root = write({"a.py": "x = 1"})
    scanned = Discovery(root, 1000).scan().files["a.py"]
    assert file_stamp(root / "a.py") == scanned
    write({"a.py": "x = 2"})
    assert file_stamp(root / "a.py") not in (scanned, None)
    assert file_stamp(root / "gone.py") is None


@pytest.mark.parametrize("filler", [" ", "[", "[:"])
def test_a_huge_ignore_line_is_read_in_one_pass(write, filler):
    """A pattern that backtracks would need hours, and meet the suite's timeout."""
    root = write({"a.py": "", "b.py": "", ".gitignore": f"x{filler * 1_000_000}\nb.py"})
    assert list(Discovery(root, 1000).scan().files) == ["a.py"]


def test_what_editors_leave_beside_a_file_is_not_source(write):
    root = write(dict.fromkeys(["a.py", "._a.py", ".#a.py", ".~a.ipynb", ".hidden.py"], ""))
    assert list(Discovery(root, 1000).scan().files) == [".hidden.py", "a.py"]


def git(root, *arguments):
    settings = ["-c", "user.name=A", "-c", "user.email=a@example.org", "-c", "protocol.file.allow=always"]
    subprocess.run([needs.program("git"), *settings, *arguments], cwd=root, check=True, capture_output=True)


@pytest.fixture
def checkout(write):
    root = write({"a.py": ""})
    for command in ("init", "add a.py", "commit -m first"):
        git(root, *command.split())
    return root


def test_gits_exclude_file_counts_below_gitignore_and_an_edit_of_it_is_seen(checkout, write):
    write({"b.py": "", "c.py": "", ".gitignore": "!c.py"})
    shutil.rmtree(checkout / ".git/info", ignore_errors=True)
    finder = settle(Discovery(checkout, LIMIT))
    write({".git/info/exclude": "/b.py\nc.py"})
    assert list(finder.scan().files) == ["a.py", "c.py"]


def test_a_linked_worktree_obeys_the_exclude_file_of_its_repository(checkout, write):
    git(checkout, "worktree", "add", "--detach", "café tree")
    write({"café tree/b.py": "", ".git/info/exclude": "/b.py"})
    assert list(scan(checkout / "café tree").files) == ["a.py"]


def test_a_worktree_inside_the_project_is_left_out_but_a_clone_and_a_submodule_are_not(checkout, write):
    finder = settle(Discovery(checkout, LIMIT))
    git(checkout, "worktree", "add", "trees/fix")
    git(checkout, "clone", ".", "clone")
    git(checkout, "submodule", "add", "./clone", "worktrees/sub")
    write({"clone/b.py": "", "clone/.git/info/exclude": "/b.py"})
    expected = ["a.py", "clone/a.py", "worktrees/sub/a.py"]
    assert list(finder.scan().files) == expected
    assert list(finder.scan().skipped) == ["trees/fix"]
    (checkout / ".git/worktrees").rename(checkout / ".git/lost")  # as when the project has moved
    assert list(finder.scan().files) == expected


@pytest.mark.parametrize("content", [b"", b"gitdir: \0", b"\xff\xfe", b"gitdir: " + b"x" * 5000])
def test_a_git_file_that_leads_nowhere_hides_nothing(write, content):
    root = write({"sub/a.py": ""})
    (root / "sub/.git").write_bytes(content)
    assert list(scan(root).files) == ["sub/a.py"]


@pytest.mark.parametrize("line", ["[z-a]", "build\\", "[[:nothing:]]", "[a&&b]", "!", "//"])
def test_a_faulty_ignore_line_spares_the_others(write, line, recwarn):
    assert list(scan(write({"a.py": "", "b.py": "", ".gitignore": f"{line}\nb.py"})).files) == ["a.py"]
    assert not recwarn
