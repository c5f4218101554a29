"""Finding the lines that hold an exact string or fit a pattern, as grep does."""

import faulthandler
import os
import re
import time
import warnings
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from atlas_memory.config import Settings
from atlas_memory.errors import AtlasError, SettingsError
from atlas_memory.indexing.workers import in_worker
from atlas_memory.languages import language_of
from atlas_memory.languages.secrets import masked
from atlas_memory.model import Match, Page
from atlas_memory.model.places import Holders, is_supporting
from atlas_memory.queries.file_text import TooLargeError, read_unmasked
from atlas_memory.storage import places
from atlas_memory.storage.index import Index

SECONDS = 4  # after which no further file is opened
SECONDS_TO_END = 5  # after which a pattern is stopped in mid-file
MAX_LINE_CHARACTERS = 200
MAX_NAMED_FILES = 3

Hit = tuple[str, int | None, int, str]  # path, cell, line, text


def search_text(
    index: Index, settings: Settings, paths: Sequence[str], query: str, rows: range, *, is_pattern: bool
) -> Page[Match]:
    """The project's own code comes first, then its other files, then tests, docs and the like."""
    if not query:
        raise SettingsError("query is empty. Give the text to look for.")
    ordered = sorted(paths, key=lambda path: (is_supporting(path), _language_rank(path), path))
    job = settings.source_root, settings.max_file_bytes, query, rows
    if is_pattern:
        try:
            with in_worker(_scan_for_pattern, *job, SECONDS_TO_END, feed=ordered) as results:
                [hits] = results
        except SettingsError:
            raise
        except AtlasError:
            raise AtlasError(
                f"The pattern was stopped after {SECONDS_TO_END} s. A repeat within a repeat, as in (a+)+, "
                "can take for ever: simplify it."
            ) from None
    else:
        hits = _scan(
            ordered, settings.source_root, settings.max_file_bytes, re.compile(re.escape(query)), rows
        )

    with index.reading() as connection:
        holders = cache(lambda path: Holders(path, places.entities_in(connection, path)))
        found = [
            Match(path, line, text, holders(path).at(cell, line), cell) for path, cell, line, text in hits
        ]
    return Page(found, hits.more, hits.notices)


def _language_rank(path: str) -> int:
    language = language_of(path)
    return 2 if language is None else int(language.name != "python")


def _scan_for_pattern(
    paths: list[str], root: Path, max_bytes: int, query: str, rows: range, seconds: float
) -> Iterator[Page[Hit]]:
    """In a worker. Matching holds the interpreter's lock, so only this timer in C can end it."""
    with Path(os.devnull).open("w", encoding="utf-8") as nowhere:
        faulthandler.dump_traceback_later(seconds, exit=True, file=nowhere)
        try:
            with warnings.catch_warnings(action="ignore"):
                pattern = re.compile(query, re.MULTILINE)
        except (re.error, OverflowError, RecursionError) as error:
            raise SettingsError(
                f"The pattern is not valid: {error}. The mode text takes it as it is."
            ) from None
        yield _scan(paths, root, max_bytes, pattern, rows)


def _scan(
    paths: Sequence[str], root: Path, max_bytes: int, pattern: re.Pattern[str], rows: range
) -> Page[Hit]:
    deadline, count = time.monotonic() + SECONDS, 0
    hits, too_large = Page[Hit](), []
    for done, path in enumerate(paths):
        if time.monotonic() > deadline:
            hits.notices.append(f"Only {done:,} of {len(paths):,} files were searched in time. Give a path.")
            break
        try:
            cells = read_unmasked(root, path, max_bytes)
        except TooLargeError:
            too_large.append(path)
            continue
        for cell, text in cells.items():
            # A search of the masked text cannot be used to guess a secret.
            for line, shown in _matching_lines(pattern, masked(path, text)) if pattern.search(text) else ():
                if count in rows:
                    hits.append((path, cell, line, shown))
                count += 1
    if too_large:
        rest = f" and {len(too_large) - MAX_NAMED_FILES} more" if too_large[MAX_NAMED_FILES:] else ""
        named = ", ".join(too_large[:MAX_NAMED_FILES])
        hits.notices.append(f"Over MAX_INDEX_FILE_SIZE_KB, and not searched: {named}{rest}.")
    hits.more = max(count - rows.stop, 0)
    return hits


def _matching_lines(pattern: re.Pattern[str], text: str) -> Iterator[tuple[int, str]]:
    """The number and text of each line on which a match starts. Only a pattern with `\\n` may span lines."""
    spans_lines = "\n" in pattern.pattern or "\\n" in pattern.pattern
    start, match = 0, pattern.search(text) if spans_lines else None
    for number, line in enumerate(text.removesuffix("\n").split("\n"), 1):
        if spans_lines:
            if match and match.start() < start:
                match = pattern.search(text, start)
            if match and match.start() <= start + len(line):
                yield number, _around(line, match.start() - start)
        elif match := pattern.search(line):
            yield number, _around(line, match.start())
        start += len(line) + 1


def _around(line: str, column: int) -> str:
    if len(line.strip()) <= MAX_LINE_CHARACTERS:
        return line.strip()
    start = max(0, column - MAX_LINE_CHARACTERS // 4)
    end = start + MAX_LINE_CHARACTERS
    return "…" * (start > 0) + line[start:end].strip() + "…" * (end < len(line))
