from contextlib import ExitStack

import pytest

from tests.support.atlases import AUTH, VIEWS, Clock


@pytest.fixture
def data_folder(tmp_path, monkeypatch):
    """A data folder of this test's own, where Atlas keeps its backups."""
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    return tmp_path / "data"


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def shop(write):
    """A project of two files."""
    return write({"auth.py": AUTH, "views.py": VIEWS})


@pytest.fixture
def open_atlas(project, clock):
    """`open_atlas(root=project, **settings)` gives an Atlas that is closed after the test."""
    from atlas_memory import Atlas

    with ExitStack() as stack:
        yield lambda root=project, **settings: stack.enter_context(
            Atlas(root, clock=clock, **{"embedding_provider": "none"} | settings)
        )


@pytest.fixture
def atlas(shop, open_atlas):
    return open_atlas()
