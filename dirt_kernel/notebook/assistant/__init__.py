"""The chat in a notebook: what goes with a question, the model's tools, and cells to fix or write."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from dirt_kernel.chat.context.descriptions import Description
from dirt_kernel.chat.guide import Guide
from dirt_kernel.chat.surroundings import Surroundings
from dirt_kernel.notebook import outputs
from dirt_kernel.notebook.assistant import failures, namespace
from dirt_kernel.notebook.assistant.tools import notebook_tools
from dirt_kernel.notebook.mentions import look_up, mentioned, user_variables
from dirt_kernel.workbench import get_workbench

MOST_IMPLIED_VARIABLES = 3
_THAT_ERROR = re.compile(
    r"\b(?:(?:that|this|it|cell) (?:just )?(?:fail|crash|br[eo][ak]|error|raise|not work|go(?:ne)? wrong)"
    r"|(?:this|that|the|last) (?:error|exception|traceback)|went wrong)",
    re.IGNORECASE,
)
_THIS_PLOT = re.compile(r"\b(?:this|that|the|my|last) (?:plot|figure|chart|histogram)\b", re.IGNORECASE)


def options(
    question: str, variables: Mapping[str, Any] | None = None, task: Callable[[Any], Guide] | None = None
) -> dict[str, Any]:
    """Arguments for `Workbench.ask` that let a question see the notebook. Call it on the kernel's thread."""
    bench, variables = get_workbench(), user_variables() if variables is None else variables
    described, notices = mentioned(question, variables)
    may_look = bench.settings.notebook_tools and not task
    surroundings = Surroundings(
        tools=notebook_tools(bench.project) if may_look else (),
        names=set(variables),
        implied=_implied(question, variables) if may_look and not described else {},
        notices=notices,
        task=task,
    )
    return {"variables": described, "_surroundings": surroundings}


def _implied(question: str, variables: Mapping[str, Any]) -> dict[str, Description]:
    """The cell that "why did that fail?" or "what does this plot show?" speaks of, with its output.

    A failed cell also brings its variables.
    """
    number, used = None, list[str]()
    if _THAT_ERROR.search(question) and (failure := failures.last()):
        number, spelt = failure.number, namespace.used_in(failure.code, variables)
        used = [name for name in spelt if not namespace.is_imported(variables[name])][:MOST_IMPLIED_VARIABLES]
    elif _THIS_PLOT.search(question):
        number = outputs.last_plot()
    names = [*used, f"In[{number}]", f"Out[{number}]"] if number else []
    return {name: look_up(name, variables) for name in names}
