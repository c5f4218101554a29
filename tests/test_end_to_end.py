"""A real kernel, real servers and a real model, on Flask."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pydantic
import pytest

from dirt_kernel import Workbench
from tests.support.kernel import Kernel

pytestmark = pytest.mark.model

WSGI_APP = "flask/app.py::Flask.wsgi_app"
NETWORK = {
    "model.py": """
        from torch import nn

        class Attention(nn.Module):
            def forward(self, x):
                return x.softmax(-1) @ x

        class Block(nn.Module):
            def __init__(self, heads):
                super().__init__()
                self.heads = nn.ModuleList([Attention() for _ in range(heads)])

            def forward(self, x):
                return sum(head(x) for head in self.heads)
    """,
    "test_model.py": "from model import Block\n\ndef test_block(x):\n    Block(2)(x)\n",
}


@pytest.fixture
def flask(flask_project, project):
    shutil.copytree(flask_project / "flask", project / "flask")
    return project


def test_a_model_answers_from_the_code_and_a_note_outlives_the_kernel(ollama, flask):
    with Kernel(flask) as kernel:
        kernel.run("%load_ext dirt_kernel")
        cell = kernel.run("answer = %mcp ask Where is wsgi_app defined?")
        assert WSGI_APP in kernel.value("answer.cited")
        assert "app.py" in kernel.value("answer.text")
        assert "<details" in cell.html

        kernel.run("graph = %atlas graph")
        assert kernel.value(f"'calls' in graph[{WSGI_APP!r}]['flask/app.py::Flask.full_dispatch_request']")

        kernel.run("%atlas note Flask.wsgi_app Middleware wraps this.")
        kernel.restart()
        assert "Middleware wraps this." in kernel.run("%load_ext dirt_kernel\n%atlas notes wsgi_app").text


def test_the_readmes_example_runs_on_a_small_network(ollama, project, write):
    write(NETWORK)
    example = re.search(
        r"```py\n(.*?)```", Path(__file__).parents[1].joinpath("README.md").read_text("utf-8"), re.DOTALL
    )
    with Kernel(project, EMBEDDING_PROVIDER="none") as kernel:
        kernel.run("import pandas as pd\nruns = pd.DataFrame({'optimizer': ['sgd', 'adam'], 'loss': [2, 1]})")
        cells = [kernel.attempt(line.partition("#")[0]) for line in example[1].splitlines()]
        _, asked, broken, fixed, impact, *_ = cells
        assert [cell.error for cell in cells if cell.error] == [broken.error] == ["KeyError: 'optimiser'"]
        assert "Block.forward" in asked.result["text/plain"]
        assert "adam" in kernel.run(fixed.inserted).text
        assert "test_model.py" in impact.text


def test_the_command_line_answers_from_the_brief(ollama, flask):
    command = [sys.executable, "-m", "dirt_kernel", "ask", "--json", "Who calls find_best_app?"]
    answer = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert "locate_app" in answer["text"]
    assert not answer["doubts"]


class Height(pydantic.BaseModel):
    metres: int


@pytest.mark.parametrize("backend", ["ollama", "openai"])
def test_each_backend_calls_a_function_and_fills_a_schema(ollama, project, backend):
    def mountain_height(name: str) -> int:
        """The height of a mountain in metres."""
        return 4321

    with Workbench() as bench:
        bench.settings.muted_servers = {"atlas-memory"}
        bench.settings.base_url = f"http://{ollama}/v1" if backend == "openai" else None
        bench.settings.temperature = 0  # Ollama's OpenAI endpoint takes 1 over the model's own setting
        bench.add_tool(mountain_height)
        answer = bench.ask("Look up the height of the mountain Zorbo.", schema=Height)
    assert answer.tool_calls[0].arguments == {"name": "Zorbo"}
    assert answer.data == Height(metres=4321)
    assert answer.output_tokens > 0
