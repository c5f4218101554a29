"""The Python API, and the one place where config, servers and chat are wired together."""

from dirt_kernel.workbench.bench import Workbench

__all__ = ["Workbench", "get_workbench"]

_shared: Workbench | None = None


def get_workbench() -> Workbench:
    """The workbench that the magics use. If it has been closed, a new one takes its place."""
    global _shared
    if _shared is None or _shared.closed:
        _shared = Workbench()
    return _shared
