"""A cell to fix or to write, as the chat's guide: what the model is told, and the check of its code."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from dirt_kernel.chat.context.descriptions.secrets import masked, secrets_in
from dirt_kernel.chat.conversation.events import Briefed, Checked, ToolCall
from dirt_kernel.chat.conversation.turns import Turn
from dirt_kernel.chat.guide import Wording
from dirt_kernel.notebook.assistant import namespace
from dirt_kernel.notebook.assistant.code_check import CodeCheck, misspelt_keys, syntax_fault
from dirt_kernel.notebook.assistant.failures import Failure, Frame
from dirt_kernel.notebook.assistant.replies import Proposal, losses, proposal_in
from dirt_kernel.workbench.atlas_guide import AtlasGuide

OTHER_VARIABLES = 12
MOST_PROJECT_OBJECTS = 8
MOST_USAGES = 2
_THEY_EXIST = "My variables exist already, so do not make them again."
_TO_WRITE = f"Reply with one short ```python block. {_THEY_EXIST}"
_TO_FIX = f"Say in one sentence what is wrong. Then give the fixed cell as a ```python block. {_THEY_EXIST}"
_TO_FIX_A_FILE = " If the fault is in a function of my project, give that whole function instead."
# Without the first try, which a small model would only copy.
_AGAIN = "A first try failed. {doubts}\nWrite it another way, as one ```python block."


class Task:
    """To fix a failure, with `text` as a hint, or else to write what `text` says."""

    def __init__(
        self, text: str, variables: Mapping[str, Any], project: Path, failure: Failure | None = None
    ) -> None:
        self._text, self._variables, self._project, self._failure = text, variables, project, failure
        self._atlas: AtlasGuide | None = None
        frames = failure.frames if failure else []
        self._in_project = [each for each in frames if each.path and each.path.is_relative_to(project)]
        self._failed_cell = failure.code if failure else ""
        # A function that raises on purpose blames its caller.
        may_edit = any(not each.line.startswith("raise ") for each in self._in_project[-1:])
        demand = _TO_FIX + _TO_FIX_A_FILE * may_edit if failure else _TO_WRITE
        # A failed cell goes first, since a small model copies the code that it read last.
        order = "{question}\n\n{brief}" if failure else "{brief}\n\n{question}"
        self.wording = Wording(
            f"{order}\n\n{demand}", _AGAIN, for_questions="", brief_share=0.45, corrections=2
        )
        self._used = namespace.used_in(f"{self._failed_cell}\n{text}", variables)
        unsent = [name for name in self._used if not re.search(rf"@{name}(?![\w.[])", text)]
        self._described = list(namespace.described(unsent, variables, OTHER_VARIABLES))

    @property
    def question(self) -> str:
        if not self._failure:
            return f"Write a cell: {self._text}"
        code = masked(self._failure.code.strip(), secrets_in(self._variables))
        return (
            f"Fix this cell, which raised {self._failure.kind}:\n```python\n{code}\n```\n{self._text}".strip()
        )

    def guide(self, atlas: AtlasGuide | None) -> "Task":
        self._atlas = atlas
        return self

    async def notes(self) -> list[str]:
        return await self._atlas.notes() if self._atlas else []

    async def brief(self, turn: Turn, history: list[Turn]) -> Briefed:
        """The most telling parts come first, since a small context loses the end."""
        values = [self._variables[name] for name in self._used] + list(reversed([*self._variables.values()]))
        places = [_place(frame) for frame in self._in_project]
        names = [*places, *namespace.project_names(values, MOST_PROJECT_OBJECTS)]
        rows = await self._signatures(self._failure.message if self._failure else self._text, names)
        parts = {}
        if self._failure:
            notes = {row["asked"]: row["notes"] for row in rows}
            check = await self._check(self._failed_cell)
            used = {name: self._variables[name] for name in self._used}
            usages = check.usages[-MOST_USAGES:] if self._failure.kind == "TypeError" else []
            hints = check.faults or misspelt_keys(self._failed_cell, self._failure.message, used) or usages
            parts["the error"] = "\n".join([*self._traceback(self._failure, notes), *hints])
            rows = [row for row in rows if row["asked"] not in places]
        parts["variables"] = _section("My notebook's variables:", self._described)
        parts["signatures"] = _section("My project has:", [_signature(row, self._variables) for row in rows])
        parts["imports"] = _section("My notebook has run:", namespace.imports(self._variables))
        text = masked("\n\n".join(filter(None, parts.values())), secrets_in(self._variables))
        return Briefed(
            text or "My notebook has no variables yet.", [name for name in parts if parts[name]], []
        )

    async def check(self, turn: Turn) -> Checked:
        try:
            code, edit = self.proposal(turn.text)
        except SyntaxError as error:
            return Checked({}, [syntax_fault(error)])
        if not (code or edit):
            is_same = self._failure and "```" in turn.text
            return Checked({}, ["It was the same as the cell that failed." if is_same else "It had no code."])
        return Checked(
            {}, [*losses(code, self._failed_cell, self._variables), *(await self._check(code)).faults]
        )

    def added_arguments(self, call: ToolCall) -> dict[str, Any]:
        return {}

    def proposal(self, reply: str) -> Proposal:
        return proposal_in(reply, self._failed_cell, self._in_project)

    async def _signatures(self, task: str, names: list[str]) -> list[dict[str, Any]]:
        return await self._atlas.signatures(task, names) if self._atlas and (task or names) else []

    async def _check(self, code: str) -> CodeCheck:
        check = CodeCheck(code, self._variables, {})
        rows = await self._signatures("", check.unknown)
        return CodeCheck(code, self._variables, {row["asked"]: row for row in rows}) if rows else check

    def _traceback(self, failure: Failure, notes: Mapping[str, list[str]]) -> Iterator[str]:
        yield f"My cell failed with:\n{failure.message}"
        for frame in failure.frames:
            if frame.path:
                path = frame.path.relative_to(self._project) if frame in self._in_project else frame.path.name
                yield f"In {frame.name} of {Path(path).as_posix()}, line {frame.line_number}: {frame.line}"
            elif frame.line != failure.code.strip():
                yield f"{f'In {frame.name}, at' if frame.source else 'At'} this line: {frame.line}"
            if frame.source and (frame in self._in_project or not frame.path):
                yield f"```python\n{frame.source}\n```"
                yield from (f"There, `{name}` is {text}" for name, text in frame.variables.items())
            yield from (f"A note on {frame.name} says: {note}" for note in notes.get(_place(frame), ()))
        if failure.library:
            yield f"The error came from {failure.library}."


def _place(frame: Frame) -> str:
    """As Atlas knows it."""
    return f"{frame.path}::{frame.name.partition('.<locals>')[0]}".removesuffix("::<module>")


def _signature(row: Mapping[str, Any], variables: Mapping[str, Any]) -> str:
    owner, _, name = row["name"].rpartition(".")
    header = re.sub(r"^(async )?def |(?<=\()(self|cls),? ?", "", row["header"])
    origin = "" if owner or name in variables else f" (from {row['module']} import {name})"
    notes = "".join(f" Note: {note}" for note in row["notes"])
    return f"- {f'{owner}.' * bool(owner)}{header}{origin}: {row['summary']}{notes}".removesuffix(": ")


def _section(title: str, lines: list[str]) -> str:
    return "\n".join([title, *lines]) if lines else ""
