"""llama.cpp's real server, with the weights of Ollama's test model."""

import json
import os
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import httpx

from tests.support import needs
from tests.support.real_ollama import MODEL, manifest, require_model
from tests.support.waiting import free_port

CONTEXT_SIZE = 3072
# The model's own template has no place for tools. This one is that of `.ci/Modelfile`.
TOOLS_TEMPLATE = Path(__file__).with_name("tools.jinja")


@contextmanager
def serving(log, *options):
    """A `llama-server` of our own, which writes to the file `log`. Gives its base URL."""
    require_model()
    layers = json.loads(manifest().read_bytes())["layers"]
    digest = next(layer["digest"] for layer in layers if layer["mediaType"].endswith(".model"))
    weights, port = Path(os.environ["OLLAMA_MODELS"], "blobs", digest.replace(":", "-")), free_port()
    command = [needs.program("llama-server"), "--model", weights, "--alias", MODEL, "--offline", *options]
    command += ["--host", "127.0.0.1", "--port", port, "--ctx-size", CONTEXT_SIZE, "--parallel", 1]
    command += ["--n-predict", 200, "--flash-attn", "off"]  # on a CPU, that reads a prompt more slowly
    with log.open("wb") as out, subprocess.Popen(list(map(str, command)), stdout=out, stderr=out) as process:
        try:
            while not _is_ready(port):
                assert process.poll() is None, log.read_text(errors="replace")[-2000:]
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            process.terminate()


def _is_ready(port):
    try:
        return httpx.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success  # 503 while it loads
    except httpx.TransportError:
        return False
