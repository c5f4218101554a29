"""Ignore files, read as git reads them. pathspec translates the patterns.

git judges one folder entry at a time, so `!docs` brings back the folder and not the files in it that
another line ignores. A pattern of pathspec's also matches all that lies below an entry. So patterns and
paths both get a last segment that no name can equal, which holds a match to the entry itself.
"""

import codecs
import re
import warnings
from typing import NamedTuple

from atlas_memory.platforms import as_git_compares

_FILE, _FOLDER, _EITHER = "/\0f", "/\0d", "/\0?"
_LONGEST_LINE = 4096  # of a path, too. A longer line would only be slow to compile
_WITHOUT_TRAILING_SPACES = re.compile(r"\A(?: *+(?:\\.?|[^\\ ]))*+")
_ESCAPE_OR_SET = re.compile(r"\\.|\[[!^]?+\]?+(?:\[:\w+:\]|[^]])*+\]?")
_CHARACTER_CLASSES = {
    "alnum": "a-zA-Z0-9",
    "alpha": "a-zA-Z",
    "blank": " \t",
    "digit": "0-9",
    "lower": "a-z",
    "space": " \t\n\r",
    "upper": "A-Z",
    "xdigit": "0-9a-fA-F",
}


class Rule(NamedTuple):
    """One line of an ignore file."""

    pattern: re.Pattern[str]
    start: int | None  # where in a path the pattern begins to apply; None for the name alone
    ignores: bool


def parse_rules(content: bytes, folder: str) -> tuple[Rule, ...]:
    """The rules of an ignore file that applies to this folder."""
    text = content.removeprefix(codecs.BOM_UTF8).decode(errors="surrogateescape")
    start = len(_comparable(f"{folder}/")) if folder else 0
    lines = re.split(r"\r?(?:\n|$)", _comparable(text))
    return tuple(rule for line in lines if len(line) <= _LONGEST_LINE and (rule := _parse_line(line, start)))


def is_ignored(rules: tuple[Rule, ...], path: str, *, folder: bool) -> bool:
    """Whether the last rule that matches this entry ignores it. Its parents are the caller's concern."""
    path, end = _comparable(path), _FOLDER if folder else _FILE
    name = path.rpartition("/")[2] + end
    for pattern, start, ignores in reversed(rules):
        if pattern.match(name if start is None else path[start:] + end):
            return ignores
    return False


def _parse_line(line: str, start: int) -> Rule | None:
    line = _WITHOUT_TRAILING_SPACES.findall(line)[0]
    glob = line.removeprefix("!").removesuffix("/")
    if not glob or line.startswith("#"):
        return None
    from pathspec import GitIgnoreSpec

    whole = _ESCAPE_OR_SET.sub(_for_pathspec, glob)
    if glob.rpartition("/")[2] == "**":  # `docs/**` is all that docs holds, and not docs itself
        whole += "/*"
    whole = f"/{whole.removeprefix('/')}{_FOLDER if line.endswith('/') else _EITHER}"
    try:
        with warnings.catch_warnings(action="ignore", category=FutureWarning):  # `re` on `[[]`
            patterns = list(GitIgnoreSpec.from_lines([whole]).patterns)
    except (ValueError, re.error):  # to git, a faulty pattern matches nothing
        return None
    regex = getattr(patterns[0], "regex", None)
    return regex and Rule(regex, start if "/" in glob else None, not line.startswith("!"))


def _for_pathspec(token: re.Match[str]) -> str:
    """pathspec knows no `[[:digit:]]`, and would end a segment at the slash in `[^/]`."""
    return re.sub(r"\[:(\w+):\]|/", lambda found: _CHARACTER_CLASSES.get(found[1], "\1"), token[0])


def _comparable(text: str) -> str:
    """git compares bytes, and Latin-1 gives one character for each."""
    return as_git_compares(text).decode("latin-1")
