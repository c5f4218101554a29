import pytest

from dirt_kernel import Workbench
from tests.support.toy_server import entry, write_config


@pytest.fixture(scope="session")
def toy_bench(tmp_path_factory):
    root = tmp_path_factory.mktemp("chat")
    servers = {"toy": entry(approve={"crash": "never"}), "atlas-memory": entry(disabled=True)}
    with Workbench(write_config(root, **servers), project=root) as bench:
        yield bench


@pytest.fixture
def bench(toy_bench, scripted):
    """A workbench with the toy server and a scripted model, at its default settings."""
    defaults = toy_bench.settings.trait_values(config=True)
    yield toy_bench
    toy_bench.end_cell()
    toy_bench.go_live()
    toy_bench.clear()
    for name, value in defaults.items():
        setattr(toy_bench.settings, name, value)


@pytest.fixture
def bare(project):
    """A workbench that knows no toy server."""
    with Workbench() as bench:
        yield bench
