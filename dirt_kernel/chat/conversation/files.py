"""The files that users keep: readable JSON with a format name and a version."""

import json
import os
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from dirt_kernel.errors import DirtError
from dirt_kernel.files import write_text
from dirt_kernel.servers.results import ToolResult
from dirt_kernel.views import brief

T = TypeVar("T")

HOW_TO_FORCE = "To replace it, add --force (force=True in Python)."

_MOST_BYTES_READ_ON_TRUST = 200_000_000  # a larger file has to name its format at its start
_HEAD_BYTES = 1000
_ITEM_END, _LIST_END = b"\n  }", b"\n ]\n}\n"
_LAST_ITEM_END = _ITEM_END + _LIST_END
_adapters: dict[type, Any] = {}


@dataclass(frozen=True)
class FileFormat:
    name: str
    version: int
    error: type[DirtError] = DirtError
    grows: bool = False  # by `append`, which a crash can cut short

    def write(self, path: Path, content: dict[str, Any]) -> None:
        document = {"format": self.name, "version": self.version, **content}
        write_text(path, json.dumps(document, indent=1, ensure_ascii=False) + "\n")

    def append(self, path: Path, item: dict[str, Any]) -> bool:
        """Add to the list that ends a file of ours. False if the file does not end as we left it."""
        text = "  " + json.dumps(item, indent=1, ensure_ascii=False).replace("\n", "\n  ")
        try:
            with path.open("r+b") as file:
                file.seek(-len(_LAST_ITEM_END), os.SEEK_END)
                if file.read() != _LAST_ITEM_END:
                    return False
                file.seek(-len(_LIST_END), os.SEEK_END)
                file.write(f",\n{text}".encode(errors="backslashreplace") + _LIST_END)
        except OSError:
            return False
        return True

    @contextmanager
    def reading(self, path: Path) -> Iterator[dict[str, Any]]:
        """Give the file's content, and blame the file for whatever the reader finds missing in it."""
        path = path.expanduser()
        try:
            is_worth_reading = path.stat().st_size <= _MOST_BYTES_READ_ON_TRUST or self.name.encode() in head(
                path
            )
            document = self._parse(path.read_bytes()) if is_worth_reading else None
            if not isinstance(document, dict) or document.get("format") != self.name:
                raise self.error(f"{path} is not a {self.name} file.")
            if document["version"] > self.version:
                raise self.error(f"{path} has version {document['version']} of its format. Upgrade Dirt.")
            yield document
        except OSError as error:
            raise self.error(f"Cannot read {path}: {error.strerror}.") from None
        except json.JSONDecodeError as error:
            raise self.error(f"{path}, line {error.lineno}: {error.msg}.") from None
        except (AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
            raise self.error(f"{path} is damaged: {brief(repr(error), 200)}.") from None

    def _parse(self, data: bytes) -> Any:
        try:
            return json.loads(data)
        except ValueError:
            if not self.grows or _ITEM_END not in data or data[-_HEAD_BYTES:].rstrip().endswith(b"\n}"):
                raise
            return json.loads(data[: data.rindex(_ITEM_END)] + _LAST_ITEM_END)  # the items that are whole


def head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_HEAD_BYTES)


def has_content(path: Path) -> bool:
    """Whether this is a file with more in it than white space."""
    try:
        if not path.is_file():
            return False
        return bool(head(path).removeprefix(BOM_UTF8).strip()) or path.stat().st_size > _HEAD_BYTES
    except OSError as error:
        raise DirtError(f"Cannot read {path}: {error.strerror}.") from None


def stored(kind: type[T], data: Any) -> T:
    """A dataclass from a file's data. Raises ValueError if a field is missing or of the wrong type."""
    from pydantic import TypeAdapter

    if kind not in _adapters:
        _adapters[kind] = TypeAdapter(kind)
    checked: T = _adapters[kind].validate_python(data)
    return checked


def stored_result(wire: Any) -> ToolResult:
    from mcp_types import CallToolResult

    CallToolResult.model_validate(wire)
    return ToolResult.from_wire(wire)
