"""llama.cpp's real server, with a real model."""

import pydantic
import pytest

from tests.support.real_llama import CONTEXT_SIZE, TOOLS_TEMPLATE, serving

pytestmark = pytest.mark.model


class Height(pydantic.BaseModel):
    metres: int


def mountain_height(name: str) -> int:
    """The height of a mountain in metres."""
    return 4321


@pytest.fixture(autouse=True)
def settings(bare):
    bare.settings.muted_servers, bare.settings.temperature = {"atlas-memory"}, 0


def test_its_context_and_its_lack_of_tools_are_known_and_it_fills_a_schema(bare, tmp_path):
    with serving(tmp_path / "log") as bare.settings.base_url:
        model = bare.model()
        answer = bare.ask("The mountain Zorbo is 4321 metres high. How high is it?", schema=Height)
    assert (model.context_size, model.tools) == (CONTEXT_SIZE, False)
    assert answer.data == Height(metres=4321)
    assert answer.output_tokens > 0


def test_with_a_template_for_tools_it_calls_a_function(bare, tmp_path):
    bare.add_tool(mountain_height)
    bare.settings.think = False
    with serving(tmp_path / "log", "--chat-template-file", TOOLS_TEMPLATE) as bare.settings.base_url:
        assert bare.model().tools
        call = bare.ask("Look up the height of the mountain Zorbo.").tool_calls[0]
    assert (call.arguments, call.result.data) == ({"name": "Zorbo"}, 4321)
