"""What a notebook adds to a question. No other front has any of it."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from dirt_kernel.chat.context.descriptions import Description
from dirt_kernel.chat.guide import Guide
from dirt_kernel.chat.tools.functions import FunctionTool


@dataclass(frozen=True)
class Surroundings:
    """A replay does not compare these with its recording, since the user did not type them."""

    tools: Sequence[FunctionTool] = ()
    names: Collection[str] = ()  # of the user's variables
    implied: Mapping[str, Description] = field(default_factory=dict)  # what "that error" or "this plot" means
    notices: Sequence[str] = ()
    # Makes a guide from the project's, if any. That gathers all that is needed, so no tool is offered.
    task: Callable[[Any], Guide] | None = None
