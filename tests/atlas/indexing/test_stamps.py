"""No change gets past a scan, whatever the system does or does not report."""

import ctypes
import mmap
import os
import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from atlas_memory import platforms
from atlas_memory.indexing import listings, stamps
from atlas_memory.indexing.discovery import Discovery
from tests.atlas.indexing.test_discovery import LIMIT, scan, settle
from tests.support import needs

linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has inotify")


@pytest.fixture
def root(write):
    files = ["top/p/a.py", "top/p/x/y/b.py", "top/p/x/.gitignore", "v1/c.py", "v2/c.py"]
    base = write({path: f"# {path}" for path in files})
    (base / "current").symlink_to("v1")
    (base / "top/p/x/c.py").symlink_to(base / "current/c.py")
    return base / "top/p"


def pretend(monkeypatch, platform):
    monkeypatch.setattr(platforms, "sys", SimpleNamespace(**vars(sys) | {"platform": platform}))


def refuse(monkeypatch, function):
    libc = ctypes.CDLL(None)
    setattr(libc, function, lambda *_: -1)
    monkeypatch.setattr(ctypes, "CDLL", lambda _: libc)


def on_a_network(monkeypatch):
    monkeypatch.setattr(platforms.Notifier, "_LOCAL", ())
    monkeypatch.setattr(platforms.Notifier, "has_news", lambda _: False)  # another machine writes


SYSTEMS = {
    "this one": lambda patch: None,
    "macOS": lambda patch: pretend(patch, "darwin"),
    "a network folder": on_a_network,
    "no instance left": lambda patch: refuse(patch, "inotify_init1"),
    "no watch left": lambda patch: refuse(patch, "inotify_add_watch"),
    "our share used up": lambda patch: patch.setattr(platforms.Notifier, "_SHARE", 10**12),
}


def through_a_new_hard_link(root):
    os.link(root / "x/y/b.py", root.parent / "hard")
    (root.parent / "hard").write_text("hard = 1")


def through_a_map(root):
    with (root / "x/y/b.py").open("r+b") as file, mmap.mmap(file.fileno(), 0) as mapped:
        mapped[:1] = b"x"


def by_replacing(root):
    (root.parent / "new").write_text("new = 1")
    (root.parent / "new").replace(root / "x/y/b.py")


def by_turning_a_link_on_the_way(root):
    (root.parents[1] / "current").unlink()
    (root.parents[1] / "current").symlink_to("v2")
    (root.parents[1] / "v2/c.py").write_text("second = 2")


def by_swapping_a_folder_above(root):
    root.parent.rename(root.parents[1] / "old")
    root.mkdir(parents=True)


CHANGES = [
    lambda root: (root / "x/y/b.py").write_text("b = 1"),
    by_replacing,
    lambda root: (root / "x/y/b.py").write_text("b = 2"),
    through_a_new_hard_link,
    through_a_map,
    lambda root: (root.parents[1] / "v1/c.py").write_text("c = 1"),
    by_turning_a_link_on_the_way,
    lambda root: (root / "x/y").rename(root / "x/z"),
    lambda root: (root / "x/z/new.py").touch(),
    lambda root: (root / "x/.gitignore").write_text("new.py"),
    lambda root: (root / "x/z/b.py").unlink(),
    by_swapping_a_folder_above,
]


@linux
@pytest.mark.parametrize("system", SYSTEMS)
def test_every_way_of_changing_a_file_is_seen_at_once(root, monkeypatch, system):
    SYSTEMS[system](monkeypatch)
    finder = Discovery(root, LIMIT)
    for change in CHANGES:
        before = settle(finder).scan()
        change(root)
        assert before != finder.scan() == scan(root), change


@linux
def test_a_quiet_project_costs_a_look_at_its_root_and_its_links_alone(root, monkeypatch):
    finder, looked_at, stamp_of = settle(Discovery(root, LIMIT)), [], stamps.stamp_of
    (root / "a.py").write_text("a = 1")
    settle(finder)
    monkeypatch.setattr(stamps, "stamp_of", lambda path: looked_at.append(Path(path)) or stamp_of(path))
    finder.scan()
    assert looked_at == [root, root / "x/c.py"]


@linux
def test_a_change_is_seen_when_its_report_was_lost_in_a_full_queue(root):
    logs = [root / "x/one.log", root / "x/two.log"]  # two, since equal reports in a row are merged
    for log in logs:
        log.touch()
    finder = settle(Discovery(root, LIMIT))
    for count in range(int(Path("/proc/sys/fs/inotify/max_queued_events").read_text()) + 1):
        os.utime(logs[count % 2])
    (root / "x/y/b.py").write_text("b = 1")
    assert finder.scan() == scan(root)


@linux
def test_a_forked_process_leaves_the_reports_to_its_parent(root):
    program = f"""if True:
        import os, pathlib
        from atlas_memory.indexing.discovery import Discovery
        root = pathlib.Path({str(root)!r})
        finder = Discovery(root, 1000)
        while (before := finder.scan()) is not finder.scan(): pass
        (root / "x/y/b.py").write_text("b = 1")
        if os.fork():
            assert os.wait()[1] == 0
        assert finder.scan() != before
    """
    subprocess.run([sys.executable, "-c", program], check=True)


@linux
def test_changes_are_seen_on_a_folder_that_was_mounted_since(root):
    alone = [needs.program("unshare"), "--map-root-user", "--mount"]  # its mounts are its own
    if subprocess.run([*alone, "true"], capture_output=True).returncode:
        pytest.skip("this user may not mount")
    program = """if True:
        import pathlib, subprocess
        from atlas_memory.indexing.discovery import Discovery
        finder = Discovery(pathlib.Path.cwd(), 1000)
        while finder.scan() is not finder.scan(): pass
        subprocess.run(["mount", "-t", "tmpfs", "none", "x/y"], check=True)
        pathlib.Path("x/y/new.py").touch()
        assert list(finder.scan().files) == ["a.py", "x/c.py", "x/y/new.py"]
    """
    subprocess.run([*alone, sys.executable, "-c", program], cwd=root, check=True)


@linux
def test_closing_gives_the_descriptors_back(root):
    finder = settle(Discovery(root, LIMIT))
    held = psutil.Process().num_fds()
    finder.close()
    assert psutil.Process().num_fds() <= held - 2


@pytest.fixture
def windows(monkeypatch):
    """Folders named `junction` are junctions, and all lies on one drive, which is given."""
    drive, scandir = SimpleNamespace(mountpoint=Path.cwd().anchor, fstype="NTFS"), os.scandir

    class Entry:
        def __init__(self, real):
            self.name, self.is_dir, self.is_symlink = real.name, real.is_dir, real.is_symlink

        def stat(self, follow_symlinks):
            return SimpleNamespace(st_reparse_tag=0xA0000003 if self.name == "junction" else 0)

    def listing(path):
        with scandir(path) as found:
            return nullcontext(list(map(Entry, found)))

    pretend(monkeypatch, "win32")
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: [drive])
    monkeypatch.setattr(listings, "os", SimpleNamespace(**vars(os) | {"scandir": listing}))
    return drive


def test_on_windows_a_junction_is_a_link_and_ignore_files_overlook_case(write, windows):
    found = scan(write({"a.py": "", "junction/b.py": "", "Build/c.py": "", ".gitignore": "bUILD/"}))
    assert list(found.files) == ["a.py"]
    assert found.skipped == {"junction": "a link to a folder, which is not followed"}


def test_on_windows_a_new_file_is_seen_on_a_drive_that_does_not_date_folders(write, windows, monkeypatch):
    windows.fstype, stamp_of = "exFAT", stamps.stamp_of
    monkeypatch.setattr(stamps, "stamp_of", lambda path: (1,) * 6 if Path(path).is_dir() else stamp_of(path))
    finder = Discovery(write({"a.py": ""}), LIMIT)
    finder.scan()
    write({"b.py": ""})
    assert list(finder.scan().files) == ["a.py", "b.py"]


def test_on_macos_an_ignore_file_matches_a_name_whose_accents_are_stored_apart(write, monkeypatch):
    pretend(monkeypatch, "darwin")
    assert scan(write({"donne\u0301es/a.py": "", ".gitignore": "Donn\u00e9es/"})).files == {}
