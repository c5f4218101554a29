"""The model's tools on the kernel. Their docstrings are what it is told, so each word costs."""

from itertools import islice
from pathlib import Path

from dirt_kernel.chat.context.descriptions import Description
from dirt_kernel.chat.tools.functions import FunctionTool
from dirt_kernel.notebook import outputs
from dirt_kernel.notebook.assistant.namespace import listed
from dirt_kernel.notebook.assistant.running import Runner, as_result
from dirt_kernel.notebook.mentions import look_up, user_variables
from dirt_kernel.servers.results import ToolResult

SERVER = "notebook"
RUN = "run_python"
MOST_VARIABLES = 60
MOST_CELLS = 20


def notebook_tools(project: Path) -> list[FunctionTool]:
    def found(*references: str) -> ToolResult:
        described = {name: look_up(name, user_variables(), inside=project) for name in references}
        return as_result(
            [Description(f"`{name}` is {text}", text.images) for name, text in described.items()]
        )

    def describe_variable(name: str = "") -> ToolResult | str:
        """Describe a variable of the notebook. Without a name, list them."""
        if name:
            return found(name.removeprefix("@"))
        return "\n".join(listed(user_variables(), MOST_VARIABLES)) or "There are no variables."

    def read_cell(number: int = 0) -> ToolResult | str:
        """Read a cell of the notebook and its output. Without a number, list them."""
        if number:
            return found(f"In[{number}]", f"Out[{number}]")
        latest = islice(reversed(outputs.sources().items()), MOST_CELLS)
        return "\n".join(f"{number}: {' '.join(source.split())[:80]}" for number, source in latest)

    def read_project_file(path: str) -> ToolResult:
        """Read a file of the project."""
        return found(f'"{path}"')

    runner = Runner()

    def run_python(code: str) -> ToolResult:
        """Run code in the notebook, if the user agrees."""
        return runner.run(code)

    looking = describe_variable, read_cell, read_project_file
    return [
        *(FunctionTool(each, None, "always", server=SERVER, read_only=True) for each in looking),
        FunctionTool(run_python, RUN, "ask", server=SERVER, asks_each_time=True, on_cancel=runner.interrupt),
    ]
