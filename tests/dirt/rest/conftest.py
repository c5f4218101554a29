from contextlib import closing

import pytest

from tests.support.fronts import logging_toy, serving, write_config
from tests.support.scripted_ollama import ScriptedOllama


@pytest.fixture(scope="session")
def served_model():
    with closing(ScriptedOllama()) as script:
        yield script


@pytest.fixture(scope="session")
def service(tmp_path_factory, served_model):
    """One `dirt serve` for all these tests. Its toy server logs to `toy.log` in its project."""
    project = tmp_path_factory.mktemp("served")
    settings = {"env": {"API_KEY": "sk-0123456789abcdef", "COLOUR": "red"}, "approve": {"greet": "ask"}}
    toy = logging_toy(project / "toy.log") | settings
    config = write_config(project, toy=toy, absent={"command": "no-such-mcp-server"})
    options = ["--config", config, "--allow-host", "Lab.Example"]
    with serving(project, *options, OLLAMA_HOST=served_model.host) as served:
        yield served
