"""Real Ollama with the test model, which `.ci/install-model` builds."""

import os
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support import needs
from tests.support.waiting import free_port

MODEL = "dirt-test"


def manifest():
    return Path(os.environ["OLLAMA_MODELS"], "manifests/registry.ollama.ai/library", MODEL, "latest")


def require_model():
    program = needs.program("ollama")
    if not manifest().exists():
        needs.unavailable(f"the model {MODEL} is not installed; .ci/install-model builds it")
    return program


@contextmanager
def serving(program="ollama"):
    """An `ollama serve` of our own. Gives its address."""
    host = f"127.0.0.1:{free_port()}"
    # On a CPU, flash attention reads a prompt more slowly.
    environment = os.environ | {"OLLAMA_HOST": host, "OLLAMA_NO_CLOUD": "1", "OLLAMA_FLASH_ATTENTION": "0"}
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([program, "serve"], env=environment, **quiet) as process:
        try:
            while subprocess.run([program, "list"], env=environment, **quiet).returncode:
                assert process.poll() is None, "Ollama did not start"
                time.sleep(0.1)
            yield host
        finally:
            process.terminate()


@pytest.fixture(scope="session")
def ollama_host():
    with serving(require_model()) as host:
        yield host


@pytest.fixture
def ollama(ollama_host, monkeypatch):
    """The address of real Ollama. The environment names it and the test model."""
    monkeypatch.setenv("OLLAMA_HOST", ollama_host)
    monkeypatch.setenv("DIRT_MODEL", MODEL)
    return ollama_host
