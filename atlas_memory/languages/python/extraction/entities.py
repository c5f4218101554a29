"""The entities of a file as users see them: place, signature, docstring, and hashes of their source."""

import inspect
import re
from collections import Counter
from collections.abc import Iterator

from tree_sitter import Node

from atlas_memory.languages.base import Described, Source
from atlas_memory.languages.hashes import dedented, hashes
from atlas_memory.languages.python.extraction.definitions import FileReader, Occurrence
from atlas_memory.languages.python.extraction.syntax import parse_with_python
from atlas_memory.model import Entity, EntityType, ids

MAX_SIGNATURE_LENGTH = 1000
MAX_VALUE_LENGTH = 160  # of the assignment that stands as a variable's signature
MAX_DOCSTRING_LENGTH = 4000
MAX_VARIABLES_ON_A_LINE = 50  # Past this, each is known by its signature and not by the whole line.
PADDING = re.compile(r"(?<=[(\[{]) |,? (?=[)\]}])")


def describe(path: str, source: Source, root: Node, reader: FileReader) -> Iterator[Described]:
    lines = source.text.split("\n")
    spans = {path: [range(len(lines) - (len(lines) > 1 and not lines[-1]))]}
    spans |= {id: [_rows(each.whole) for each in found] for id, found in reader.occurrences.items()}
    nested: dict[str, list[range]] = {}
    for id, scope in reader.scopes.items():
        if scope.parent:
            nested.setdefault(scope.parent.id, []).extend(spans[id])

    def described(entity: Entity, rows: list[range]) -> Described:
        text = "\n".join(dedented(lines[span.start : span.stop]) for span in rows)
        own = text
        if inner := nested.get(entity.id):
            hidden = {row for span in inner for row in span}
            own = "\n".join(lines[row] for span in rows for row in span if row not in hidden)
        return Described(entity, *hashes(entity.name, text), own)

    def entity(id: str, type: EntityType, rows: range, head: str, doc: str | None) -> Entity:
        cell, first = source.locate(rows.start + 1)
        return Entity(id, ids.name_of(id), path, type, head, doc, first, first + len(rows) - 1, cell)

    extent = (None, None) if source.cells else (1, len(spans[path][0]))
    file = Entity(path, path.rpartition("/")[2], path, "file", None, _docstring(root), *extent)
    yield described(file, spans[path])
    if path.endswith("/__init__.py"):
        folder = path.removesuffix("__init__.py")
        yield Described(
            Entity(folder, folder.split("/")[-2], path, "module", None, file.docstring), None, None, ""
        )

    for id, found in reader.occurrences.items():
        scope, main = reader.scopes[id], next((each for each in found if not each.is_overload), found[0])
        rows = _rows(main.whole) if source.cells else _with_neighbours(main, found)
        doc = _docstring(main.node.child_by_field_name("body"))
        kind: EntityType = "class" if scope.kind == "class" else "function"
        defined = entity(id, kind, rows, _signature(main.node), doc)
        yield described(defined, spans[id])

    variables = [pair for scope in reader.variables for pair in reader.variables_of(scope).items()]
    heads = {node: _head(node) for node in {node for _, node in variables}}
    on_row = Counter(node.start_point[0] for _, node in variables)
    for id, node in variables:
        variable = entity(id, "variable", _rows(node), heads[node], None)
        if on_row[node.start_point[0]] <= MAX_VARIABLES_ON_A_LINE:
            yield described(variable, [_rows(node)])
        else:
            text = heads[node]
            yield Described(variable, *hashes(variable.name, text), text)


def _head(assignment: Node) -> str:
    return _one_line((assignment.text or b"")[: 4 * MAX_VALUE_LENGTH], MAX_VALUE_LENGTH)


def _rows(node: Node) -> range:
    return range(node.start_point[0], node.end_point[0] + 1)


def _with_neighbours(main: Occurrence, found: list[Occurrence]) -> range:
    """The rows of a definition and of its namesakes right beside it: overloads, a property's setter."""
    first = last = main.whole
    if len(found) > 1:
        namesakes = {each.whole for each in found}
        while (before := first.prev_named_sibling) and before in namesakes:
            first = before
        while (after := last.next_named_sibling) and after in namesakes:
            last = after
    return range(first.start_point[0], last.end_point[0] + 1)


def _signature(node: Node) -> str:
    pieces, position = [], node.start_byte
    text = node.text or b""
    colon = next((child for child in node.children if child.type == ":"), node)
    header = text[: colon.start_byte - position]
    if b"#" in header:
        comments = [each for child in node.children for each in child.children if each.type == "comment"]
        for comment in comments:
            if comment.start_byte < colon.start_byte:
                pieces.append(text[position - node.start_byte : comment.start_byte - node.start_byte])
                position = comment.end_byte
        header = b"".join((*pieces, header[position - node.start_byte :]))
    return _one_line(header, MAX_SIGNATURE_LENGTH)


def _one_line(code: bytes, limit: int) -> str:
    text = code.decode(errors="ignore")
    if "\n" in text:
        text = PADDING.sub("", " ".join(text.split()))
    return text if len(text) <= limit else f"{text[: limit - 1]}…"


def _docstring(block: Node | None) -> str | None:
    first = block.named_child(0) if block and block.named_child_count else None
    while first and first.type == "comment":
        first = first.next_named_sibling
    string = first.named_child(0) if first and first.type == "expression_statement" else None
    if not string or string.type not in ("string", "concatenated_string"):
        return None
    text = (string.text or b"").decode()
    if text.startswith('"""') and "\\" not in text and string.type == "string":
        text = text[3:-3]
    else:
        try:
            value = getattr(parse_with_python(f"({text})", "eval").body, "value", None)
        except (SyntaxError, ValueError):
            return None
        if not isinstance(value, str):
            return None
        text = value.encode(errors="replace").decode()  # An escape can spell a lone surrogate.
    return inspect.cleandoc(text[:MAX_DOCSTRING_LENGTH]).strip() or None
