"""What the tests and the notebooks share: none of them reads or writes the user's own settings."""

import os
import signal
import socket
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

from tests.support import needs

pytest_plugins = ["tests.support.real_ollama", "tests.support.scripted_ollama"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

_OUR_SETTINGS = (
    *("ATLAS_", "CHROMA_", "DIRT_", "EMBEDDING_", "FORGETTING_", "MCP_SERVER", "OPENAI_", "OLLAMA_HOST"),
    *("AUTO_INDEX", "MAX_INDEX_", "MEMORY_DB_PATH", "PROJECT_ROOT", "SERVER_PORT", "XDG_"),
)


def pytest_configure(config):
    # Downloads are the one thing kept from the real home folder.
    home = Path.home()
    cache = Path(os.environ.get("XDG_CACHE_HOME", home / ".cache"))
    os.environ.setdefault("HF_HOME", str(cache / "huggingface"))
    os.environ.setdefault("OLLAMA_MODELS", str(home / ".ollama" / "models"))
    os.environ.setdefault("npm_config_userconfig", str(home / ".npmrc"))
    os.environ.setdefault("TEST_DOWNLOADS", str(cache / "dirt-tests"))

    for name in [name for name in os.environ if name.startswith(_OUR_SETTINGS)]:
        del os.environ[name]
    # A shell's background job ignores Ctrl-C, and would pass that on to the programs that tests interrupt.
    signal.signal(signal.SIGINT, signal.default_int_handler)

    # A port that is taken and does not listen, so that no test reaches the user's own Ollama.
    nobody = socket.socket()
    nobody.bind(("127.0.0.1", 0))
    config.add_cleanup(nobody.close)
    os.environ["OLLAMA_HOST"] = f"127.0.0.1:{nobody.getsockname()[1]}"

    empty_home = tempfile.TemporaryDirectory(prefix="dirt-home-", ignore_cleanup_errors=True)
    config.add_cleanup(empty_home.cleanup)
    os.environ["HOME"] = os.environ["USERPROFILE"] = empty_home.name
    os.environ["WIN_PD_OVERRIDE_LOCAL_APPDATA"] = empty_home.name  # platformdirs on Windows ignores those


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    if item.path.suffix == ".ipynb" and "%%atlas js" in item.path.read_text("utf-8"):
        needs.program("node")
