"""A tool's progress, as a bar on stderr that leaves no trace."""

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

from dirt_kernel.cli.terminal import one_line
from dirt_kernel.servers.results import ProgressUpdate


class ProgressBar:
    """A bar that shows from the first update until `close()`."""

    def __init__(self) -> None:
        columns = BarColumn(), TaskProgressColumn(), TextColumn("{task.description}", markup=False)
        self._display = Progress(*columns, console=Console(stderr=True), transient=True)
        self._task = self._display.add_task("", total=None)

    def update(self, update: ProgressUpdate) -> None:
        message = one_line(update.message or "")
        self._display.update(self._task, completed=update.done, total=update.total, description=message)
        self._display.start()

    def close(self) -> None:
        self._display.stop()
