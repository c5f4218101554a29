"""Atlas: a memory of a codebase, as a library and as an MCP server."""

from typing import TYPE_CHECKING

from atlas_memory.errors import AtlasError
from atlas_memory.model import Entity, Observation, Page, Relation

if TYPE_CHECKING:
    from atlas_memory.atlas import Atlas

__all__ = ["Atlas", "AtlasError", "Entity", "Observation", "Page", "Relation"]


def __getattr__(name: str) -> object:
    # Indexing workers import this package too, and need none of what Atlas brings in.
    if name == "Atlas":
        from atlas_memory.atlas import Atlas

        return Atlas
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
