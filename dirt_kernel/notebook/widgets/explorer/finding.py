"""Finding entities in the graph: from what a user types, and from what a model sent or received."""

import heapq
from collections.abc import Iterator
from typing import Any

from atlas_memory.model import ids
from atlas_memory.queries.neighbours import Neighbours
from dirt_kernel.chat.conversation.events import ToolCall


def by_name(graph: Neighbours, query: str, limit: int) -> list[str]:
    """Ids that hold every word of the query: whole names first, then beginnings, each the most used first."""
    words = query.casefold().split()
    if not words:
        return []
    last = words[-1].rpartition(".")[2]

    def rank(node: str) -> tuple[bool, bool, bool, int, str]:
        name = ids.name_of(node).casefold().rpartition(".")[2]
        return name != last, not name.startswith(last), last not in name, -graph.user_count(node), node

    found = (node for node in graph.all_ids if all(map(node.casefold().__contains__, words)))
    return heapq.nsmallest(limit, found, key=rank)


def looked_up(graph: Neighbours, call: ToolCall) -> list[str]:
    """The entities that a tool call names in its arguments, then those in its result."""
    found = [_named(graph, text) for text in _strings(call.arguments)]
    if call.result and not call.result.is_error:
        found += [text for text in _strings(call.result.data) if text in graph]
    return list(dict.fromkeys(filter(None, found)))


def _named(graph: Neighbours, text: str) -> str | None:
    """Tools take a unique name for an id."""
    if text in graph:
        return text
    endings = ids.endings(text)
    matches = [node for node in graph.all_ids if node.endswith(endings) and ids.is_definition(node)]
    return matches[0] if len(matches) == 1 else None


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from _strings(item)
    elif isinstance(value, dict):
        for key, item in value.items():
            if key not in {"path", "name", "type", "entity_type", "mode", "direction"}:
                yield from _strings(item)
