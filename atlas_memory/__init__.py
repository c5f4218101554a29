"""Atlas: a memory of a codebase, as a library and as an MCP server."""

# Nothing is imported yet. Indexing workers need little of this package, and under `python -m` the
# modules of the project at hand still hide those of the standard library.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from atlas_memory.atlas import Atlas
    from atlas_memory.errors import AtlasError
    from atlas_memory.model import Entity, Match, Observation, Page, Relation

__all__ = ["Atlas", "AtlasError", "Entity", "Match", "Observation", "Page", "Relation"]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from importlib import import_module

    module = {"Atlas": "atlas", "AtlasError": "errors"}.get(name, "model")
    return getattr(import_module(f"{__name__}.{module}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
