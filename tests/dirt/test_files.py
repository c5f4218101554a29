import os
import stat

import pytest

from dirt_kernel.errors import DirtError
from dirt_kernel.files import write_text

posix = pytest.mark.skipif(os.name != "posix", reason="needs modes, links and pipes")


def test_text_is_written_as_utf8_with_its_own_newlines(tmp_path):
    write_text(tmp_path / "new" / "a.txt", "é\r\n日本\n")
    assert (tmp_path / "new" / "a.txt").read_bytes() == "é\r\n日本\n".encode()


@posix
def test_a_file_keeps_its_mode_and_a_link_stays_a_link(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.write_text("old")
    real.chmod(0o600)
    link.symlink_to("real")
    write_text(link, "new")
    assert link.is_symlink()
    assert (real.read_text(), stat.S_IMODE(real.stat().st_mode)) == ("new", 0o600)


@posix
def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write_text(pipe, "text")
        assert reader.read() == b"text"


def test_a_full_disk_leaves_the_old_file_and_no_draft(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    (tmp_path / "a").write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(DirtError, match=r"Cannot write .*a: No space left"):
        write_text(tmp_path / "a", "new")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a", "old")]
