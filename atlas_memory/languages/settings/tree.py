"""The tree that every settings format is parsed into: keys, values and their lines."""

from dataclasses import dataclass, field

MAX_DEPTH = 40


class BrokenError(Exception):
    """Parsing stopped here. The tree keeps what came before."""

    def __init__(self, line: int, what: str = "syntax error") -> None:
        super().__init__(f"{what} at line {line}")


@dataclass(slots=True, eq=False)
class Node:
    key: str | None  # None for an item of a list. It may be dotted
    first: int
    last: int
    value: str | None = None  # None for a mapping or a list
    children: list["Node"] = field(default_factory=list)
    is_list: bool = False
    copies: "Node | None" = None  # what a YAML alias stands for

    def add(self, key: str | None, line: int, value: str | None = None) -> "Node":
        self.children.append(child := Node(key, line, line, value))
        return child
