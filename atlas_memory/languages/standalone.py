"""The base of a language in which each file's links follow from its own text."""

import marshal
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from pathlib import Path

from atlas_memory.languages import generated
from atlas_memory.languages.base import (
    Changes,
    Configuration,
    DamagedError,
    Extraction,
    Links,
    Source,
    State,
    Stored,
    UnreadableError,
    over_limit,
)
from atlas_memory.languages.outline import Outline
from atlas_memory.languages.secrets import is_private, masked


class TextFiles:
    """What a language needs whose files are plain text, apart from `extract` and `link`."""

    name: str
    suffixes: tuple[str, ...]
    interpreters: tuple[str, ...] = ()
    settings_files: tuple[str, ...] = ()

    def configure(self, name: str, files: Mapping[str, bytes]) -> Configuration:
        return Configuration(None, {})

    def size_problem(self, path: str, size: int, max_bytes: int) -> str | None:
        return generated.by_name(path) or (
            f"the file is {over_limit(max_bytes)}" if size > max_bytes else None
        )

    def read(self, file: Path, max_bytes: int) -> Source:
        if file.is_symlink() and is_private(file.resolve().name):
            raise UnreadableError("a link to a file of secrets, which is never read")
        try:
            text = file.read_text(encoding="utf-8-sig", errors="replace")
        except OSError as error:
            raise UnreadableError(f"the file cannot be read: {error.strerror}") from error
        if "\0" in text:
            raise UnreadableError("the file is binary or UTF-16; save it as UTF-8")
        if problem := generated.by_text(text):
            raise UnreadableError(problem)
        return Source(masked(f"{file.parent.name}/{file.name}", text))

    def find(self, name: str, project: Changes, stored: Stored) -> list[str]:
        return []


class Standalone(TextFiles, ABC):
    """A subclass gives its name, its suffixes and `outline`. It reaches other files by mentioning them."""

    @abstractmethod
    def outline(self, text: str, found: Outline) -> None:
        """Add what the text holds. Raises UnreadableError."""

    def extract(self, path: str, source: Source) -> Extraction:
        found = Outline(path, source)
        self.outline(source.text, found)
        return Extraction(found.described(), marshal.dumps(tuple(found.links())), found.problem)

    def link(self, changes: Changes, stored: Stored) -> Iterator[Links | State]:
        try:
            return iter([Links._make(marshal.loads(facts)) for facts in changes.after.values()])
        except (EOFError, TypeError, ValueError) as error:
            raise DamagedError from error
