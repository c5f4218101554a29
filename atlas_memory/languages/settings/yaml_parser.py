"""YAML, from PyYAML's events. They keep lines, construct no object, and leave aliases unexpanded."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import yaml

from atlas_memory.languages.settings.tree import MAX_DEPTH, BrokenError, Node

MAX_EVENTS = 50_000
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)  # Windows on Arm may lack the one in C


def parse(text: str, root: Node) -> None:
    """The keys of each document after the first start with its number."""
    # YAML would count these as line ends, which editors do not.
    events = _events(text.translate(dict.fromkeys(map(ord, "\x85\u2028\u2029"), " ")))
    documents = 0
    for event in events:
        if isinstance(event, yaml.DocumentStartEvent):
            documents += 1
            start = next(events)
            node = root if documents == 1 else root.add(str(documents), start.start_mark.line + 1)
            _read(start, events, node, {}, 0)


def _events(text: str) -> Iterator[Any]:
    line = 1
    try:
        for event in islice(events := yaml.parse(text, _LOADER), MAX_EVENTS):
            line = event.start_mark.line + 1
            yield event
        if next(events, None):
            raise BrokenError(line, "too long, and cut off")
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        raise BrokenError(mark.line + 1 if mark else line) from error


def _read(event: Any, events: Iterator[Any], node: Node, anchors: dict[str, Node], depth: int) -> None:
    if depth > MAX_DEPTH:
        raise BrokenError(node.first, "too deeply nested")
    if isinstance(event, yaml.AliasEvent):
        node.value, node.copies = f"*{event.anchor}", anchors.get(event.anchor)
        return
    if event.anchor:
        anchors[event.anchor] = node
    if isinstance(event, yaml.ScalarEvent):
        # `!!python/name:package.function` and HyperPyYAML's `!new:package.Class` name code in the tag.
        node.value = event.value or _tagged_name(event)
        node.last = max(node.first, event.end_mark.line + bool(event.end_mark.column))
        return
    node.is_list = isinstance(event, yaml.SequenceStartEvent)
    if name := _tagged_name(event):
        node.add("_target_", event.start_mark.line + 1, name)
    while not isinstance(inner := next(events), yaml.CollectionEndEvent):
        child = Node(None, inner.start_mark.line + 1, inner.start_mark.line + 1)
        if not node.is_list:
            _read(inner, events, child, anchors, depth + 1)
            child, inner = Node(child.value or "?", child.first, child.first), next(events)
        node.children.append(child)
        _read(inner, events, child, anchors, depth + 1)
    if event.flow_style:
        node.last = inner.end_mark.line + 1


def _tagged_name(event: Any) -> str:
    tag: str = event.tag or ""
    return tag.removeprefix("tag:yaml.org,2002:").partition(":")[2]
