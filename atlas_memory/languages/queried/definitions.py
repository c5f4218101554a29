"""From a query's captures to a file's definitions, and the calls among them that are certain.

| Capture | Is |
|---|---|
| `@function`, `@class`, with `@name` | a definition |
| `@module`, with `@name` | an entity of type class whose members need no prefix within it |
| `@members`, with `@name` | more members of a class, as Rust's `impl` |
| `@namespace`, with `@name` | a prefix, outside of which nothing is seen from within |
| `@block` | a scope with no name. `@detached` is one with a `this` of its own |
| `@local` | a node in which each name hides any definition, throughout its scope |
| `@type` | a part of one whose names hide nothing |
| `@call`, `@own_call` | the name in `f()`, and in `this.f()` |
"""

from collections import Counter
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from tree_sitter import Language, Node, Query, QueryCursor

from atlas_memory.languages import grammars
from atlas_memory.languages.base import UnreadableError
from atlas_memory.languages.grammars import lines_of, text_of
from atlas_memory.languages.outline import Outline
from atlas_memory.model import ids

if TYPE_CHECKING:
    from atlas_memory.languages.queried import Queried

SCOPES = ("function", "class", "module", "members", "namespace", "detached", "block")  # the first one counts
USES = ("local", "call", "own_call")
CLASSES = ("class", "members")
MAX_NESTING = 200


@dataclass(slots=True)
class _Scope:
    kind: str
    end: int
    prefix: str  # of the names defined in it
    entity: str
    names: dict[str, str | None] = field(default_factory=dict)  # the entity of each, or None for a variable


def add_definitions(language: "Queried", text: str, found: Outline) -> None:
    grammar = grammars.grammar(language.module, language.function)
    root = grammars.parse(grammar, text.encode(errors="replace"))
    if root.has_error:
        found.problem = f"line {_first_error(root)} has a syntax error"
    key = str.lower if language.ignores_case else str
    lines = text.split("\n")
    stack = [_Scope("namespace", root.end_byte + 1, "", found.path)]
    members: Counter[str] = Counter()
    calls = []
    matches = [match for _, match in QueryCursor(_query(grammar, language.queries)).matches(root)]
    types = {node for match in matches for node in match.get("type", ())}
    for node, kind, name in _captures(matches):
        while stack[-1].end <= node.start_byte:
            stack.pop()
        outer = stack[-1]
        if kind == "local":
            outer.names |= dict.fromkeys(map(key, _names_in(node, types)))
        elif kind in USES:
            calls.append((node, kind, tuple(stack)))
        elif len(stack) > MAX_NESTING:
            raise UnreadableError(f"the code is nested over {MAX_NESTING} deep")
        else:
            entity = outer.entity
            if kind in ("function", "class", "module"):
                entity = _define(found, lines, node, kind, outer, name)
                is_first = members[entity] == 0 or outer.names.get(key(name)) == entity
                outer.names[key(name)] = entity if is_first else None
                members[entity] += 1
            elif kind == "members" and (owner := ids.join(found.path, outer.prefix + name)) in members:
                entity = owner
            stack.append(
                _Scope(kind, node.end_byte, f"{outer.prefix}{name}." if name else outer.prefix, entity)
            )
    for node, kind, scopes in calls:
        name = key(text_of(node))
        callee = _visible(name, scopes) if kind == "call" else _own(found.path, name, scopes, members)
        if callee:
            found.link(scopes[-1].entity, callee, "calls", lines_of(node)[0])


@cache
def _query(grammar: Language, files: tuple[str, ...]) -> Query:
    folder = Path(__file__).parent
    return Query(grammar, "\n".join((folder / f"{name}.scm").read_text(encoding="utf-8") for name in files))


def _captures(matches: list[dict[str, list[Node]]]) -> list[tuple[Node, str, str]]:
    """Each node with its kind and name, outer ones first. A scope's own name is no use of it."""
    scopes: dict[Node, tuple[str, str]] = {}
    uses: set[tuple[Node, str, str]] = set()
    names: set[Node] = set()
    for match in matches:
        names.update(match.get("name", ()))
        uses.update((node, kind, "") for kind in USES for node in match.get(kind, ()))
        for kind in filter(match.__contains__, SCOPES):
            node, name = match[kind][0], text_of(match["name"][0]) if "name" in match else ""
            if node not in scopes or SCOPES.index(kind) < SCOPES.index(scopes[node][0]):
                scopes[node] = kind, name
    found = [(node, *scope) for node, scope in scopes.items()] + [use for use in uses if use[0] not in names]
    return sorted(found, key=lambda each: (each[0].start_byte, -each[0].end_byte, each[1] in USES, each[1]))


def _define(found: Outline, lines: list[str], node: Node, kind: str, outer: _Scope, name: str) -> str:
    first, last = lines_of(node)
    head = (node.text or b"")[: 4 * grammars.MAX_SIGNATURE]
    body = node.child_by_field_name("body")
    head = head[: body.start_byte - node.start_byte] if body else head.partition(b"\n")[0]
    before = node.prev_named_sibling
    is_documented = before is not None and before.type == "string_literal"  # as in Julia
    return found.define(
        "function" if kind == "function" else "class",
        outer.prefix + name,
        first,
        last,
        holder=outer.entity,
        signature=grammars.one_line(head).rstrip(" {"),
        docstring=text_of(before).strip('"').strip()
        if is_documented
        else grammars.comment_above(lines, first),
    )


def _visible(name: str, scopes: tuple[_Scope, ...]) -> str | None:
    for scope in reversed(scopes):
        if scope.kind not in CLASSES and name in scope.names:
            return scope.names[name]
        if scope.kind == "namespace":
            break
    return None


def _own(path: str, name: str, scopes: tuple[_Scope, ...], members: Counter[str]) -> str | None:
    """The method of the class whose method holds the call."""
    named = [scope for scope in scopes if scope.kind != "block"]
    if len(named) > 2 and named[-1].kind == "function" and named[-2].kind in CLASSES:
        id = ids.join(path, named[-2].prefix + name)
        return id if members[id] == 1 else None
    return None


def _names_in(node: Node, types: set[Node]) -> list[str]:
    found, pending = [], [node]
    while pending:
        node = pending.pop()
        pending += [child for child in node.named_children if child not in types]
        if not node.named_child_count:
            found.append(text_of(node))
    return found


def _first_error(node: Node) -> int:
    while inner := next((child for child in node.children if child.has_error), None):
        node = inner
    return lines_of(node)[0]
