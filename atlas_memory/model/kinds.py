"""The kinds of entity and of relation, each with all that the rest of Atlas needs to know of it."""

from typing import Literal, NamedTuple

EntityType = Literal["function", "class", "file", "module", "variable", "setting", "section", "rule", "data"]
RelationType = Literal["calls", "imports", "extends", "implements", "depends_on", "uses", "reads", "writes"]
Confidence = Literal["resolved", "inferred", "observed"]
Direction = Literal["in", "out", "both"]
RankedMode = Literal["keyword", "semantic", "hybrid"]
ExactMode = Literal["text", "regex"]
SearchMode = Literal[RankedMode, ExactMode]
Format = Literal["json", "text"]
NoteSource = Literal["agent", "user", "analysis"]


class EntityKind(NamedTuple):
    words: tuple[str, ...]  # by which a query asks for one
    search_weight: float
    is_code: bool = False  # whether it is a definition that runs


class RelationKind(NamedTuple):
    """What the other end is to an entity, when the relation leaves it and when it arrives."""

    leaving: str
    arriving: str
    on_request: bool = False  # whether it is left out of answers and graphs unless it is asked for


ENTITY_KINDS: dict[EntityType, EntityKind] = {
    "function": EntityKind(("function", "func", "method", "def", "decorator", "property"), 1.0, is_code=True),
    "class": EntityKind(("class",), 0.73, is_code=True),
    "variable": EntityKind(("variable", "constant", "attribute"), 0.6),
    "file": EntityKind(("file", "module"), 0.55),
    "module": EntityKind(("package",), 0.55),
    "setting": EntityKind(("setting",), 0.6),
    "section": EntityKind(("section",), 0.4),
    "rule": EntityKind(("rule",), 0.7),  # of a Makefile or a Snakefile
    "data": EntityKind((), 0.55),  # a file that code reads or writes, known by its path alone
}
RELATION_KINDS: dict[RelationType, RelationKind] = {
    "calls": RelationKind("calls", "called_by"),
    "imports": RelationKind("imports", "imported_by"),
    "extends": RelationKind("extends", "extended_by"),
    "implements": RelationKind("implements", "implemented_by"),
    "depends_on": RelationKind("part_of", "contains"),
    "uses": RelationKind("uses", "used_by", on_request=True),
    "reads": RelationKind("reads", "read_by", on_request=True),
    "writes": RelationKind("writes", "written_by", on_request=True),
}
