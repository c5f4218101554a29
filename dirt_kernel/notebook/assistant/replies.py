"""Reading a model's reply as a proposal, and finding where that would lose some of the user's work."""

import ast
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from textwrap import dedent
from typing import NamedTuple

from dirt_kernel.notebook.assistant import edits
from dirt_kernel.notebook.assistant.code_check import bound_in, parse
from dirt_kernel.notebook.assistant.failures import Frame

_BLOCK = re.compile(r"^[ \t]*(`{3,})[ \t]*(\w*)[^\n`]*\n(.*?)(?:^[ \t]*\1|\Z)", re.MULTILINE | re.DOTALL)
_PYTHON = ("", "python", "py", "python3", "ipython")
_SAMPLE_DATA = re.compile(r"""[\[{]\W*[\d'"].*,|rand""")


class Proposal(NamedTuple):
    """What a reply asks for: a new cell, a change to a file, both or neither."""

    code: str = ""
    edit: edits.Edit | None = None


def proposal_in(reply: str, failed_cell: str, frames: Sequence[Frame]) -> Proposal:
    """From the first block that changes anything. Raises SyntaxError if that is not Python."""
    failed = list(map(ast.unparse, _statements(failed_cell)))
    for language, block in _blocks(reply):
        if language == "diff" and (edit := edits.from_diff(block, frames)):
            ast.parse(edit.new)
            return Proposal(edit=edit)
        if language in _PYTHON:
            edit, code = edits.from_functions(block, frames)
            own = [
                ast.unparse(each)
                for each in _statements(code)
                if not (edit and isinstance(each, edits.Import))
            ]
            # A reply may quote the faulty line first, or repeat the cell below a corrected function.
            is_new = own not in ([], failed, *([each] for each in failed))
            if edit or is_new:
                return Proposal(code if is_new else "", edit)
    return Proposal()


def losses(code: str, failed_cell: str, variables: Collection[str]) -> Iterator[str]:
    """Small models put sample data in place of the user's, and give only a part of a long cell."""
    statements, failed = _statements(code), _statements(failed_cell)
    made_before = [name for each in failed if isinstance(each, ast.Assign) for name in _targets(each)]
    for place, statement in enumerate(statements):
        if isinstance(statement, ast.Assign) and _SAMPLE_DATA.search(ast.unparse(statement.value)):
            inputs = _read_in(statements[place + 1 :]) - _read_in([statement]) - set(made_before)
            for name in (name for name in _targets(statement) if name in inputs and name in variables):
                yield f"It overwrites my `{name}` with made-up data. Leave that line out."
    made = {name for each in statements for name in bound_in(each)}
    if statements and made_before[1:] and made_before[-1] not in made:
        yield f"It does not set `{made_before[-1]}`. Give the whole cell."


def _blocks(reply: str) -> list[tuple[str, str]]:
    """The language and the code of each fenced block. A reply that is nothing but code counts as one."""
    blocks = [
        (language.lower(), code if language == "diff" else dedent(code).strip())
        for _, language, code in _BLOCK.findall(reply.replace("\r\n", "\n"))
    ]
    return blocks or ([("", reply)] if re.search(r"[=(]", reply) and _statements(reply) else [])


def _statements(code: str) -> list[ast.stmt]:
    with suppress(SyntaxError):
        return parse(code).body
    return []


def _targets(assignment: ast.Assign) -> list[str]:
    return [each.id for each in assignment.targets if isinstance(each, ast.Name)]


def _read_in(statements: Sequence[ast.stmt]) -> set[str]:
    nodes = (node for each in statements for node in ast.walk(each))
    return {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)}
