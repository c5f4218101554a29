import json

import pytest

from dirt_kernel.config import read_file


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """A home folder of the test's own, since the user's config and trust are kept there."""
    folder = tmp_path / "home"
    folder.mkdir()
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("USERPROFILE", str(folder))
    return folder


@pytest.fixture
def read(project):
    """The Config of a file with this text, or these bytes."""

    def read_content(content):
        path = project / "given.json"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_file(path, project)

    return read_content


@pytest.fixture
def server(read):
    """The ServerConfig of a faultless entry with these keys."""

    def read_entry(**entry):
        config = read(json.dumps({"servers": {"it": entry}}))
        assert config.problems == []
        return config.servers["it"]

    return read_entry
