"""Expanding `~` and `${...}` in settings."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from dirt_kernel.config import masking

_REFERENCE = re.compile(
    r"(?:\$\{|\{(?=env:))(?:(?:env:)?(?P<name>[A-Za-z_]\w*|/)(?::-(?P<default>(?:[^${}]|\$(?!\{)|\$\{[^${}]*\})*))?"
    r"|(?P<editor>input|config|command|workspaceFolder):[^${}]*)\}"
    r"|(?P<escape>\$\$\{)"
)
MOST_CHARACTERS_INSERTED = 5_000_000
_HOME = re.compile(r"(--?[\w-]+=)?~(?=[/\\]|\Z)")


class Expander:
    """Fills in the variables of one entry. What a variable holds is never expanded again."""

    def __init__(self, project: Path, variables: Mapping[str, str]) -> None:
        self.variables = variables
        self.secrets: set[str] = set()  # what was taken from variables that hold secrets
        self._inserted = 0
        self._editor_names = {
            "workspaceFolder": str(project),
            "workspaceFolderBasename": project.name,
            "userHome": str(Path.home()),
            "pathSeparator": os.sep,
            "/": os.sep,
        }

    def expand(self, text: str) -> str:
        """The text with its variables filled in.

        Raises ValueError for a variable that has neither a value nor a default.
        """
        start = ""
        if home := _HOME.match(text):
            start, text = (home[1] or "") + self._editor_names["userHome"], text[home.end() :]
        return start + _REFERENCE.sub(self._value, text)

    def _value(self, reference: re.Match[str]) -> str:
        name, default = reference["name"], reference["default"]
        if reference["escape"]:
            return "${"
        if kind := reference["editor"]:
            raise ValueError(f"only VS Code can fill in ${{{kind}:...}}. Set a variable and write ${{NAME}}")
        value = self._editor_names.get(name, self.variables.get(name))
        if not value and default is not None:
            value = self.expand(default)
        if value is None:
            raise ValueError(f"the variable {name} is not set. Set it, or write ${{{name}:-default}}")
        self._inserted += len(value)
        if self._inserted > MOST_CHARACTERS_INSERTED:
            raise ValueError(f"its variables come to more than {MOST_CHARACTERS_INSERTED:,} characters")
        self.secrets |= masking.in_variables({name: value})
        return value
