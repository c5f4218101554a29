"""From a tree of keys to settings, and to what their values name."""

import re
from collections.abc import Callable, Iterator

from atlas_memory.languages import naming
from atlas_memory.languages.jobs.commands import Commands
from atlas_memory.languages.outline import Outline
from atlas_memory.languages.settings.tree import BrokenError, Node
from atlas_memory.model import ids
from atlas_memory.model.mentions import Name

MAX_SIGNATURE_LENGTH = 160
MAX_ITEMS = 100  # A longer list holds records, whose keys are no settings.
LONGEST_SHARED_LINE = 1000  # Each setting on a line has all of it as its source.

_CLASS_KEYS = frozenset({"_target_", "target", "class_path", "class", "class_name", "cls", "_class_"})
_SCRIPT_ENTRY = re.compile(r"^[\w.-]+ *= *| *\[[\w, -]*\]$")  # around `name = module:function [extra]`
_GROUP_WORDS = re.compile(r"^(?:(?:override|optional) +)+|@[^/]*$")
_BLOCK_SCALAR = re.compile(r" [|>][-+\d]*\s*$")
_TRAILING_COMMENT = re.compile(r"""\s(?:#|//|;)\s([^"']*)$""")


def add(parse: Callable[[str, Node], None], text: str, found: Outline) -> None:
    root = Node(None, 1, 1)
    try:
        parse(text, root)
    except BrokenError as error:
        found.problem = str(error)
    _extend(root, len(found.lines))
    _Settings(found).add_children(root, found.path)


def _extend(node: Node, lines: int) -> int:
    """Make each node last as long as its children do."""
    node.first = min(node.first, lines)
    node.last = min(max([node.last, *(_extend(child, lines) for child in node.children)]), lines)
    return node.last


class _Settings:
    def __init__(self, found: Outline) -> None:
        self._found = found
        self._folders = naming.ancestors(found.path)
        self._ids: dict[Node, str] = {}

    def add_children(self, node: Node, id: str) -> None:
        found = self._found
        if node.key == "defaults" and node.is_list:
            for item in node.children:
                for names in self._included(item):
                    found.mention(id, item.first, *names)
            return
        for position, child in enumerate(node.children):
            if self._is_setting(child, node) and found.has_room():
                self._add(child, str(position) if child.key is None else child.key, id)
            else:
                self._link(child, id)

    def _is_setting(self, child: Node, holder: Node) -> bool:
        if (
            holder.key
            and child.first == holder.first
            and len(self._found.lines[child.first - 1]) > LONGEST_SHARED_LINE
        ):
            return False
        if child.key is None:
            return len(holder.children) <= MAX_ITEMS and any(each.key for each in child.children)
        return child.key != "<<"

    def _add(self, node: Node, key: str, holder: str) -> None:
        parts = " ".join(key[: naming.LONGEST_NAME].split()).replace(ids.SEPARATOR, ".").split(".")
        id = self._ids[node] = self._found.define(
            "setting",
            ids.qualified_name_of(ids.member(holder, ".".join(filter(None, parts)) or "_")),
            node.first,
            node.last,
            holder=holder,
            signature=_signature(key, node),
            docstring=self._comment(node),
        )
        if node.children:
            self.add_children(node, id)
        else:
            self._link(node, id)

    def _comment(self, node: Node) -> str | None:
        if node.key is None:  # An item's comment is that of its first key.
            return None
        trailing = _TRAILING_COMMENT.search(self._found.lines[node.first - 1][-LONGEST_SHARED_LINE:])
        return trailing[1].strip() if trailing else self._found.comment_above(node.first)

    def _link(self, node: Node, id: str) -> None:
        for child in node.children:
            self._link(child, id)
        if node.copies:
            if target := self._ids.get(node.copies):
                self._found.refer(id, target, "uses", node.first)
        elif value := (node.value or "").strip():
            if names := self._named(node.key, value):
                self._found.mention(id, node.first, *names)
            elif " " in value:
                first = node.first + bool(_BLOCK_SCALAR.search(self._found.lines[node.first - 1][-20:]))
                Commands(self._found, ["", self._folders[0]]).add(id, node.value or "", first)

    def _named(self, key: str | None, value: str) -> list[Name]:
        if len(value) > naming.LONGEST_NAME:
            return []
        if re.fullmatch(naming.DOTTED, value) and key in _CLASS_KEYS and not value.islower():
            return [Name("import", value), Name("unique", value)]
        if naming.is_path(value) and key != "_target_":
            return naming.file_names(value, self._folders)
        if re.fullmatch(naming.DOTTED, value) and "." in value:
            return [Name("import", value), *([Name("unique", value)] if key in _CLASS_KEYS else [])]
        return naming.entry_point(_SCRIPT_ENTRY.sub("", value))

    def _included(self, item: Node) -> Iterator[list[Name]]:
        """The configs of one entry in Hydra's `defaults`. Any folder above may be the root of the groups."""
        paths = [item.value] if item.value else []
        for group in item.children:
            options = [each.value for each in (group, *group.children) if each.value]
            paths += [f"{_GROUP_WORDS.sub('', group.key or '')}/{option}" for option in options]
        for path in paths:
            stem = re.sub(r"\.ya?ml$", "", _GROUP_WORDS.sub("", path)).lstrip("/")
            if not re.search(r"[$\s]|(^|/)(_self_|null|\?\?\?)$", stem):
                places = (
                    naming.within(each, stem + end) for each in self._folders for end in (".yaml", ".yml")
                )
                yield [Name("file", place) for place in places if place]


def _signature(key: str, node: Node) -> str:
    text = " ".join(f"{key}: {_shown(node) if node.is_list or not node.children else ''}".split())
    return text if len(text) <= MAX_SIGNATURE_LENGTH else f"{text[: MAX_SIGNATURE_LENGTH - 1]}…"


def _shown(node: Node) -> str:
    if node.value is not None:
        value = (node.copies and node.copies.value) or node.value
        return value[: 2 * MAX_SIGNATURE_LENGTH]
    items = ", ".join(
        f"{each.key}: {_shown(each)}" if each.key else _shown(each) for each in node.children[:MAX_ITEMS]
    )
    return f"[{items}]" if node.is_list else f"{{{items}}}"
