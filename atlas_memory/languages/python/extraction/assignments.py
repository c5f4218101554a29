"""Which assignments can give a name its value at some place in a file."""

from bisect import bisect_left
from collections.abc import Iterator

from tree_sitter import Node

from atlas_memory.languages.python.extraction.syntax import parts, text_of

MAX_ASSIGNMENTS = 8  # that are looked at for one use
_BLOCKS = ("block", "module")
_ALWAYS_RUN = ("with_statement", "try_statement")
_BRANCHES = ("elif_clause", "else_clause")


def holds(outer: Node, inner: Node) -> bool:
    return outer.start_byte <= inner.start_byte < outer.end_byte


def reaching(targets: list[Node], place: int) -> tuple[list[Node], bool]:
    """Those of a name's targets whose values may last until a byte, and whether one of them must have."""
    end, found = bisect_left(targets, place, key=lambda node: node.start_byte), list[Node]()
    decided: Node | None = None  # an `if` with an `else` that assigns
    for target in reversed(targets[max(0, end - MAX_ASSIGNMENTS) : end]):
        if decided and not holds(decided, target):
            break
        statement, *outer = _statements_around(target)
        if statement.type == "expression_statement" and place < statement.end_byte:
            continue  # as in `path = path + ".csv"`
        branches = []  # the blocks that hold the target but not the place, and that may not run
        for each in outer:
            if each.type == "module" or each.start_byte <= place < each.end_byte:
                break
            if each.type == "block" and each.parent and each.parent.type not in _ALWAYS_RUN:
                branches.append(each.parent)
        if branches and _is_other_branch(branches[-1], place):
            continue
        found.append(target)
        if not branches:
            return found, True
        if len(branches) == 1 and branches[0].type == "else_clause":
            decided = branches[0].parent
    return found, decided is not None


def brief_binding(use: Node) -> Node | None:
    """The `for` clause of a comprehension, or the lambda, that binds a name where it is used."""
    name, node = text_of(use), use.parent
    while node and node.type not in _BLOCKS:
        for each in [node] if node.type == "lambda" else parts(node):
            if each.type in ("lambda", "for_in_clause") and each.named_child_count > 1:
                bound = text_of(each.named_children[0]).strip("()").split(",")
                is_own = each == node or (each.type == "for_in_clause" and not holds(each, use))
                if is_own and name in map(str.strip, bound):
                    return each
        node = node.parent
    return None


def _statements_around(node: Node) -> Iterator[Node]:
    """The statement that holds a node, and then all that is around that."""
    while (parent := node.parent) and parent.type not in _BLOCKS:
        node = parent
    outer: Node | None = node
    while outer:
        yield outer
        outer = outer.parent


def _is_other_branch(branch: Node, place: int) -> bool:
    whole = branch.parent if branch.type in _BRANCHES else branch
    return whole is not None and whole.type == "if_statement" and place < whole.end_byte
