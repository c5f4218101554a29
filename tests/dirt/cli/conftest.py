import json
import os
from dataclasses import dataclass

import pytest

from dirt_kernel.cli import main
from tests.support.fronts import DIRT, PATIENCE_SECONDS


@dataclass
class Run:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def dirt(capsys):
    """`dirt("list", "--json")` runs the command in this process, which is no terminal."""

    def run(*words):
        with pytest.raises(SystemExit) as stop:
            main([str(word) for word in words])
        return Run(stop.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def terminal():
    """`terminal("chat")` starts the command on a pseudo-terminal, and gives pexpect's handle on it."""
    pexpect = pytest.importorskip("pexpect")  # IPython brings it wherever there are pseudo-terminals
    started = []

    def start(*words):
        arguments, env = [*DIRT[1:], *map(str, words)], {**os.environ, "TERM": "xterm"}
        started.append(pexpect.spawn(DIRT[0], arguments, env=env, encoding="utf-8", timeout=PATIENCE_SECONDS))
        return started[-1]

    yield start
    for process in started:
        process.close(force=True)
