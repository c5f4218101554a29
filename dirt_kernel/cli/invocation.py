"""What one run of `dirt` works on: the common options, a workbench, and the running service."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from dirt_kernel.cli.terminal import emit, note, show, warn

if TYPE_CHECKING:
    from dirt_kernel.rest.remote import RemoteBench
    from dirt_kernel.workbench import Workbench


class Invocation:
    """One run of the `dirt` command. Verbs get it as `ctx.obj`."""

    def __init__(self) -> None:
        self.config_path: Path | None = None
        self.as_json = False
        self._bench: Workbench | None = None

    @property
    def bench(self) -> "Workbench":
        """This process's own workbench. Its servers end with the command."""
        if self._bench is None:
            from dirt_kernel.workbench import Workbench

            self._bench = Workbench(self.config_path)
            for problem in self._bench.problems:
                warn(problem)
        return self._bench

    @cached_property
    def remote(self) -> "RemoteBench | None":
        """This user's `dirt serve` for the project, unless `--config` names other settings than its."""
        from dirt_kernel.config import find_project
        from dirt_kernel.rest.registry import find_services
        from dirt_kernel.rest.remote import RemoteBench

        services = find_services(find_project())
        for service in services:
            if self.config_path is None or str(self.config_path) == service.config_path:
                return RemoteBench(service)
        if services:
            note(f"Not using the service at {services[0].url}: it was not started with this --config.")
        return None

    def report(self, value: object, text: str) -> None:
        """Print the result in the form that was asked for."""
        if self.as_json:
            emit(value)
        else:
            show(text)

    def fail(self, message: str) -> None:
        warn(message)
        if self.as_json:
            emit({"error": message})

    def close(self) -> None:
        if self._bench is not None:
            self._bench.close()
