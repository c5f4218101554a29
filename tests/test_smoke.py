"""One pass through the libraries that Dirt stands on, for environments with other versions of them."""

import json
import subprocess
from importlib.util import find_spec

from tests.support.fronts import DIRT, serving, write_config
from tests.support.kernel import Kernel
from tests.support.lookup_model import save_lookup_model

TOWN = {"town.py": "def park(): return 'car'\n\ndef visit():\n    park()\n    return 'doctor'\n"}


def test_a_notebook_asks_searches_and_shows_its_widgets(write, scripted):
    project = write(TOWN)
    with Kernel(project, EMBEDDING_MODEL=str(save_lookup_model(project / "model"))) as kernel:
        kernel.run("%load_ext dirt_kernel\nfrom dirt_kernel import get_workbench")
        for base_url in (None, f"http://{scripted.host}/v1"):
            scripted.call("search_entities", query="visit")
            scripted.say("In **town.py**.")
            kernel.run(f"get_workbench().settings.base_url = {base_url!r}")
            assert "<strong>town.py</strong>" in kernel.run("answer = %mcp ask Where is visit?").html
            assert "town.py::visit" in kernel.value("answer.tool_calls[0].result.text")

        assert kernel.complete("%atlas search x --mode h") == ["hybrid"]
        found = kernel.run("%atlas search doctor --mode semantic").text
        assert "town.py::visit" in found
        assert "keyword only" not in found if find_spec("onnxruntime") else "needs onnxruntime" in found

        for line in ("%mcp chat", "%mcp panel", "%mcp form atlas-memory search_entities", "%atlas explore"):
            assert any(
                "application/vnd.jupyter.widget-view+json" in out["data"] for out in kernel.run(line).outputs
            )


def test_the_command_and_the_rest_service_call_a_tool(project):
    config = write_config(project)
    command = [*DIRT, "--config", config, "call", "toy", "add", "--args", json.dumps({"a": 1, "b": 2})]
    assert subprocess.run([*DIRT, "lsit"], capture_output=True).returncode == 2
    with serving(project, "--config", config) as served:
        assert subprocess.check_output(command, text=True).strip() == "3"
        assert served.call("add", a=1, b=2).status == 200
        assert "/mcp/tools/call" in served.get("/openapi.json").json["paths"]
