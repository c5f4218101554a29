"""Which cell is running, so that running it again replaces its turn and its recorded steps."""

from collections.abc import Callable

from IPython.core.interactiveshell import ExecutionInfo, ExecutionResult

from dirt_kernel.notebook.progress import can_redraw
from dirt_kernel.workbench import get_workbench


class RunningCell:
    def __init__(self) -> None:
        self.id: str | None = None
        self._identity: str | None = None
        self._questions = 0
        self._on_result: Callable[[object], None] | None = None

    def began(self, info: ExecutionInfo) -> None:
        self.id = info.cell_id
        if info.cell_id:
            get_workbench().begin_cell(info.cell_id)
        # Not every notebook program names its cells. In a terminal, a repeated line is a new question.
        self._identity = info.cell_id or (info.raw_cell if can_redraw() else None)
        self._questions, self._on_result = 0, None

    def ended(self, outcome: ExecutionResult | None) -> None:
        on_result, self._on_result, self._identity = self._on_result, None, None
        if on_result and outcome:
            on_result(outcome.result)

    def next_turn_key(self) -> str | None:
        self._questions += 1
        return self._identity and f"{self._questions} {self._identity}"

    def on_result(self, listener: Callable[[object], None]) -> None:
        """Call `listener` with what the cell shows as its result."""
        self._on_result = listener
