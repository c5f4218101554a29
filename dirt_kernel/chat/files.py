"""The files that users keep: readable JSON with a format name and a version, and no secrets."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from dirt_kernel.config import masking
from dirt_kernel.errors import DirtError
from dirt_kernel.files import write_text
from dirt_kernel.servers.results import ToolResult
from dirt_kernel.views import brief

T = TypeVar("T")

MAX_FILE_BYTES = 200_000_000

_LIST_END = b"\n ]\n}\n"
_LAST_ITEM_END = b"}" + _LIST_END
_SECRET_KEY = re.compile(r"(password|passwd|secret|token|api_?key|authorization)$", re.IGNORECASE)
_adapters: dict[type, Any] = {}


@dataclass(frozen=True)
class FileFormat:
    name: str
    version: int
    error: type[DirtError] = DirtError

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
            if path.stat().st_size > MAX_FILE_BYTES:
                raise self.error(f"{path} is over the limit of {MAX_FILE_BYTES // 10**6} MB.")
            document = json.loads(path.read_bytes())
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


def masked(data: Any, secrets: Iterable[str]) -> Any:
    """JSON data without the given secrets, and without the strings under keys such as `password`."""
    known = set(secrets)

    def mask(value: Any, key: object = "") -> Any:
        if isinstance(value, dict):
            return {name: mask(item, name) for name, item in value.items()}
        if isinstance(value, list | tuple):
            return [mask(item) for item in value]
        if not isinstance(value, str):
            return value
        return masking.MASK if _SECRET_KEY.search(str(key)) else masking.hide(value, known)

    return mask(data)
