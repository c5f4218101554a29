"""Checks of what callers pass. Every front relies on them, so each message names the choices."""

from collections.abc import Iterable
from typing import get_args

from atlas_memory.errors import SettingsError
from atlas_memory.model.records import Page, Row

MAX_NAME_CHARACTERS = 2_000  # of an id or a name
MAX_QUERY_CHARACTERS = MAX_NOTE_CHARACTERS = 20_000
MAX_COUNT = 2**53  # JavaScript's largest exact number; two of them still add up within SQLite's


def check_choice(name: str, value: object, choices: object, *, optional: bool = False) -> None:
    """`choices` is a Literal type."""
    if value not in get_args(choices) and not (optional and value is None):
        raise SettingsError(f"{name} must be one of {', '.join(get_args(choices))}, not {value!r:.80}.")


def check_count(name: str, value: object, least: int = 0) -> None:
    if not isinstance(value, int) or not least <= value <= MAX_COUNT:
        raise SettingsError(f"{name} must be a whole number from {least}, not {value!r:.80}.")


def check_paging(limit: int | None, offset: int) -> None:
    check_count("limit", 0 if limit is None else limit)
    check_count("offset", offset)


def checked_text(name: str, value: object, longest: int) -> str:
    """The text, with any half character, which JSON and the shell can both pass, replaced."""
    if not isinstance(value, str):
        raise SettingsError(f"{name} must be text, not {value!r:.80}.")
    if len(value) > longest:
        raise SettingsError(f"{name} has {len(value):,} characters. Shorten it to {longest:,}.")
    return value.encode(errors="replace").decode()


def page(rows: list[Row], limit: int | None, offset: int, notices: Iterable[str] = ()) -> Page[Row]:
    end = len(rows) if limit is None else offset + limit
    return Page(rows[offset:end], max(len(rows) - end, 0), notices)
