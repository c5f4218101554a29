"""Finding the servers' entries in a settings file, wherever its client keeps them."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from dirt_kernel.config import spellings
from dirt_kernel.config.document import Document, KeyPath
from dirt_kernel.errors import ConfigError

Section = tuple[KeyPath, dict[str, Any]]  # where it stands, and its entries by name


def find_sections(document: Document, project: Path) -> list[Section]:
    """The parts of a file that hold servers. Raises ConfigError if it has content but none."""
    places = (*spellings.SECTIONS, ("projects", str(project), "mcpServers"))  # the last is Claude Code's
    sections = [(keys, _by_name(document, keys)) for keys in places if _at(document.value, keys) is not None]
    for keys in (*spellings.SHARED_SECTIONS, ()):
        if (keys or not sections) and (entries := _among_other_settings(document, keys)):
            sections.append((keys, entries))
    if not sections and document.value != {}:
        raise ConfigError(document.problem((), 'servers go under a top-level "servers" or "mcpServers" key'))
    return sections


def misplaced(document: Document, sections: list[Section], names: set[str]) -> Iterator[KeyPath]:
    """The keys of the named servers that a stray brace has put beside a section or inside an entry."""
    places: dict[KeyPath, Any] = {(): document.value}
    for section, entries in sections:
        places |= {(*section, name): written for name, written in entries.items()}
    for keys, value in places.items():
        if isinstance(value, dict):
            yield from ((*keys, key) for key in value if key in names and isinstance(value[key], dict))


def _at(value: Any, keys: KeyPath) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _by_name(document: Document, keys: KeyPath) -> dict[str, Any]:
    value = _at(document.value, keys)
    if isinstance(value, dict):
        return {str(name): entry for name, entry in value.items()}
    if isinstance(value, list):
        named = {entry["name"]: entry for entry in value if isinstance(_at(entry, ("name",)), str)}
        if len(named) == len(value):
            return named
    fault = 'must be an object that maps names to servers, or a list of servers, each with its own "name"'
    raise ConfigError(document.problem(keys, fault))


def _among_other_settings(document: Document, keys: KeyPath) -> dict[str, Any]:
    value = _at(document.value, keys)
    if not (isinstance(value, dict) or (isinstance(value, list) and any(map(spellings.is_entry, value)))):
        return {}
    return {
        name: entry
        for name, entry in _by_name(document, keys).items()
        if spellings.is_entry(entry) and (*keys, name) not in spellings.SECTIONS
    }
