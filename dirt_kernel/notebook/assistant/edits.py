"""A model's correction of a project file: from its reply to a diff, and from approval to the disk."""

import ast
import difflib
import io
import re
import sys
import tokenize
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from textwrap import dedent, indent

from dirt_kernel.errors import DirtError
from dirt_kernel.files import write_bytes
from dirt_kernel.notebook.assistant.code_check import bound_in, parse
from dirt_kernel.notebook.assistant.failures import Frame
from dirt_kernel.notebook.imports import as_user

Import = ast.Import | ast.ImportFrom
Function = ast.FunctionDef | ast.AsyncFunctionDef


@dataclass(frozen=True)
class Edit:
    """`old` and `new` are the whole file, with plain newlines."""

    path: Path
    module: str
    old: str
    new: str

    def diff(self, name: str) -> str:
        return "\n".join(
            difflib.unified_diff(self.old.split("\n"), self.new.split("\n"), name, name, lineterm="")
        )

    def apply(self) -> None:
        """Write it in the file's own encoding and line ends."""
        text, encoding, newline = _read(self.path)
        if text != self.old:
            raise DirtError(f"{self.path.name} has changed since the diff was made, so it is left as it is.")
        try:
            write_bytes(self.path, self.new.replace("\n", newline).encode(encoding))
        except UnicodeEncodeError:
            raise DirtError(
                f"The change does not fit {encoding}, the encoding of {self.path.name}."
            ) from None

    def reload(self) -> None:
        """Give the kernel the new code, also in the functions and objects that it has already."""
        from IPython.extensions.autoreload import superreload

        if module := sys.modules.get(self.module):
            Path(getattr(module, "__cached__", None) or self.path.with_suffix(".pyc")).unlink(missing_ok=True)
            as_user(partial(superreload, module))


def from_functions(code: str, frames: Sequence[Frame]) -> tuple[Edit | None, str]:
    """Split code into its change to a function of the traceback, the innermost first, and the rest.

    A function that is only repeated is dropped. Raises SyntaxError.
    """
    tree, lines, edit = parse(code), code.split("\n"), None
    rest = dict(enumerate(lines, 1))
    for frame in (each for each in reversed(frames) if each.path):
        assert frame.path
        name = frame.name.partition(".<locals>")[0]
        offered = [
            (top, each) for top in tree.body for each in _functions(top) if each.name == name.split(".")[-1]
        ]
        text = edit.new if edit and edit.path == frame.path else _read(frame.path)[0]
        if not offered or not (present := _named(ast.parse(text), name)):
            continue
        top, function = offered[0]
        for number in _span(top):
            rest.pop(number, None)
        if _meaning(function) != _meaning(present) and (not edit or edit.path == frame.path):
            new = _with_imports(_replaced(text, present, function, lines), tree, function)
            edit = Edit(frame.path, frame.module, edit.old if edit else text, new)
    return edit, "\n".join(rest.values()).strip()


def from_diff(diff: str, frames: Sequence[Frame]) -> Edit | None:
    """The edit, if each hunk fits one place in a file of the traceback. Line numbers are not trusted."""
    hunks = [
        [
            line or " "
            for line in hunk.strip("\n").split("\n")
            if not re.match(r"(---|\+\+\+|diff|index) |\\", line)
        ]
        for hunk in re.split(r"^@@.*$", diff, flags=re.MULTILINE)
    ]
    for frame in (each for each in reversed(frames) if each.path):
        assert frame.path
        old = _read(frame.path)[0]
        new = f"\n{old}\n"
        for hunk in (each for each in hunks if any(line[0] in "+-" for line in each)):
            before, after = (
                "".join(f"\n{line[1:]}" for line in hunk if line[0] != sign) + "\n" for sign in "+-"
            )
            if new.count(before) != 1:
                break
            new = new.replace(before, after)
        else:
            return Edit(frame.path, frame.module, old, new[1:-1]) if new[1:-1] != old else None
    return None


def _read(path: Path) -> tuple[str, str, str]:
    """The text, its encoding and its line end."""
    data = path.read_bytes()
    encoding, _ = tokenize.detect_encoding(io.BytesIO(data).readline)
    return data.decode(encoding).replace("\r\n", "\n"), encoding, "\r\n" if b"\r\n" in data else "\n"


def _functions(statement: ast.stmt) -> Iterator[Function]:
    held = statement.body if isinstance(statement, ast.ClassDef) else [statement]
    return (each for each in held if isinstance(each, Function))


def _named(holder: ast.AST, qualified_name: str) -> Function | None:
    for name in qualified_name.split("."):
        namesakes = [each for each in getattr(holder, "body", ()) if getattr(each, "name", None) == name]
        if len(namesakes) != 1:  # as for a property and its setter
            return None
        holder = namesakes[0]
    return holder if isinstance(holder, Function) else None


def _span(node: ast.stmt) -> range:
    return range(
        min(each.lineno for each in [node, *getattr(node, "decorator_list", ())]), (node.end_lineno or 0) + 1
    )


def _meaning(function: Function) -> list[str]:
    return [
        ast.dump(each) for each in [function.args, *function.body[ast.get_docstring(function) is not None :]]
    ]


def _replaced(text: str, present: Function, function: Function, code: list[str]) -> str:
    """The decorators stay, and so does a docstring that the model left out."""
    lines = text.split("\n")
    margin = lines[present.lineno - 1][: present.col_offset]
    new = dedent("\n".join(code[function.lineno - 1 : function.end_lineno]))
    if "\t" in lines[present.body[0].lineno - 1][: present.body[0].col_offset]:
        new = re.sub(r"^(    )+", lambda spaces: "\t" * (len(spaces[0]) // 4), new, flags=re.MULTILINE)
    written = indent(new, margin).split("\n")
    if (
        ast.get_docstring(present)
        and not ast.get_docstring(function)
        and function.body[0].lineno > function.lineno
    ):
        start, docstring = function.body[0].lineno - function.lineno, present.body[0]
        written[start:start] = lines[docstring.lineno - 1 : docstring.end_lineno]
    lines[present.lineno - 1 : present.end_lineno] = written
    return "\n".join(lines)


def _with_imports(text: str, offered: ast.Module, function: Function) -> str:
    """With those of the reply's imports that the function needs and the file lacks."""
    tree, lines = ast.parse(text), text.split("\n")
    needed = {node.id for node in ast.walk(function) if isinstance(node, ast.Name)} - bound_in(tree)
    added = [
        ast.unparse(each) for each in offered.body if isinstance(each, Import) and bound_in(each) & needed
    ]
    leading = [each for each in tree.body if isinstance(each, Import)] or tree.body[
        : bool(ast.get_docstring(tree))
    ]
    place = (leading[-1].end_lineno or 0) if leading else _span(tree.body[0]).start - 1
    return "\n".join([*lines[:place], *added, *lines[place:]])
