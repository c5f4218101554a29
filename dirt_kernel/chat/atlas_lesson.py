"""How a very small model is taught to use Atlas: with one tool for every question on the code.

Such a model reliably copies a name out of a question, but picks a tool or a direction almost at random.
So its examples are all searches, and each of its searches brings the relations of what it finds.
"""

from copy import copy
from dataclasses import replace

from dirt_kernel.chat.conversation.events import ToolCall
from dirt_kernel.chat.tools.toolbox import Attempt, Toolbox
from dirt_kernel.servers.results import Tool

_SEARCH = "search_entities"
_UNLESS_GIVEN = {"include_relations": True, "limit": 3}

# As earlier turns, examples would be too strong: the model copies their answers too.
_EXAMPLES = """\
Atlas knows this project's Python code. One search gives where something is defined, who calls it, \
what it calls, and its base classes and subclasses. Examples:
Where is load_data defined? search_entities {"query": "load_data"}
Who calls or uses load_data? search_entities {"query": "load_data"}
What does load_data call? search_entities {"query": "load_data"}
Base class of CsvReader? search_entities {"query": "CsvReader"}
Which function reads the config file? search_entities {"query": "reads the config file"}
Who calls the method that draws a histogram? search_entities {"query": "draws a histogram"}"""


def simplified(toolbox: Toolbox) -> Toolbox:
    """With the examples in place of Atlas's own, and without the tool that a search stands in for."""
    servers = {offer.tool.server for offer in toolbox.listed if _is_search(offer.tool)}
    simple = copy(toolbox)
    simple.instructions = toolbox.instructions | dict.fromkeys(servers, _EXAMPLES)
    simple.listed = [
        o for o in toolbox.listed if o.tool.server not in servers or o.tool.name != "get_relations"
    ]
    return simple


def completed(attempt: Attempt) -> Attempt:
    """An empty query lists everything, which needs no relations."""
    if not (attempt.tool and _is_search(attempt.tool) and attempt.arguments.get("query")):
        return attempt
    unset = {name: value for name, value in _UNLESS_GIVEN.items() if name not in attempt.arguments}
    return replace(attempt, arguments=attempt.arguments | unset)


def as_made(call: ToolCall) -> ToolCall:
    """Without what was added, which the model would spend its next calls copying."""
    if call.tool != _SEARCH:
        return call
    return replace(call, arguments=dict(i for i in call.arguments.items() if i not in _UNLESS_GIVEN.items()))


def _is_search(tool: Tool) -> bool:
    """Another server may have a tool of the same name."""
    return tool.name == _SEARCH and "include_relations" in (tool.input_schema.get("properties") or ())
