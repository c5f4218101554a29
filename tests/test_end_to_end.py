"""A real kernel, real servers and a real model."""

import re
from pathlib import Path

import pydantic
import pytest

from dirt_kernel import Workbench
from tests.support.kernel import Kernel

pytestmark = pytest.mark.model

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


def test_the_readmes_example_runs_and_its_note_outlives_the_kernel(ollama, project, write):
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

        answer = "dirt_kernel.get_workbench().conversation.turns[0].answer"
        kernel.run("import dirt_kernel")
        assert "model.py::Block.forward" in kernel.value(f"{answer}.cited")
        assert not kernel.value(f"{answer}.doubts")
        kernel.restart()
        assert "The mask is additive." in kernel.run("%load_ext dirt_kernel\n%atlas notes Attention").text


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
