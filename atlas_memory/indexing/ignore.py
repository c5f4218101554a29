"""Ignore files, read as git reads them.

git judges one folder entry at a time, so `!docs` brings back the folder and not the files in it that
another line ignores. Libraries that match whole paths get that wrong.
"""

import codecs
import fnmatch
import os
import re
from dataclasses import dataclass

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
_WITHOUT_TRAILING_SPACES = re.compile(r"\A(?: *+(?:\\.?|[^\\ ]))*+")
_GLOB_TOKEN = re.compile(
    r"\\(?P<escaped>.)|\[(?P<negated>[!^]?+)(?P<set>\]?+(?:\[:\w+:\]|\\.|[^]])*+)\]|\[.*|."
)


@dataclass(frozen=True, slots=True)
class Rule:
    """One line of an ignore file."""

    depth: int  # of the folder that holds the file
    segments: tuple[re.Pattern[str] | None, ...]  # None stands for `**`
    anchored: bool
    folders_only: bool
    ignores: bool

    def matches(self, parts: list[str]) -> bool:
        parts = parts[self.depth :] if self.anchored else parts[-1:]
        reached = {0}  # how many parts the segments so far can have consumed
        for segment in self.segments:
            if segment is None:
                reached = set(range(min(reached), len(parts) + 1))
            else:
                reached = {n + 1 for n in reached if n < len(parts) and segment.match(parts[n])}
            if not reached:
                return False
        return len(parts) in reached


def parse_rules(content: bytes, depth: int) -> tuple[Rule, ...]:
    """The rules of an ignore file that lies `depth` folders below the root."""
    # git compares bytes, and Latin-1 gives one character for each.
    lines = re.split(r"\r?(?:\n|$)", content.removeprefix(codecs.BOM_UTF8).decode("latin-1"))
    return tuple(rule for line in lines if (rule := _parse_line(line, depth)))


def is_ignored(rules: tuple[Rule, ...], path: str, *, folder: bool) -> bool:
    """Whether the last rule that matches this entry ignores it. Its parents are the caller's concern."""
    parts = os.fsencode(path).decode("latin-1").split("/")
    for rule in reversed(rules):
        if (folder or not rule.folders_only) and rule.matches(parts):
            return rule.ignores
    return False


def _parse_line(line: str, depth: int) -> Rule | None:
    line = _WITHOUT_TRAILING_SPACES.findall(line)[0]
    if not line or line.startswith("#"):
        return None
    pattern = line.removeprefix("!").removesuffix("/")
    globs = [""]
    for token in _GLOB_TOKEN.finditer(pattern.removeprefix("/")):
        if token[0] in ("/", r"\/"):  # as opposed to the slash in `[^/]`
            globs.append("")
        else:
            globs[-1] += _for_fnmatch(token)
    segments = [None if re.fullmatch(r"\*\*+", glob) else _compile(glob) for glob in globs]
    if segments[-1] is None:  # `docs/**` is all that docs holds, and not docs itself
        segments.append(_compile("*"))
    return Rule(depth, tuple(segments), "/" in pattern, line.endswith("/"), not line.startswith("!"))


def _compile(glob: str) -> re.Pattern[str]:
    return re.compile(fnmatch.translate(glob))


def _for_fnmatch(token: re.Match[str]) -> str:
    """fnmatch knows no backslash escapes, no `[^x]` and no `[[:digit:]]`."""
    if character := token["escaped"]:
        return f"[{character}]" if character in "*?[" else character
    if members := token["set"]:
        members = re.sub(r"\[:(\w+):\]|\\(.)", lambda m: m[2] or _CHARACTER_CLASSES.get(m[1], "/"), members)
        return f"[{'!' if token['negated'] else ''}{members}]"
    # To git, a pattern with an unclosed bracket or escape matches nothing, and no name holds a slash.
    return "/" if token[0].startswith(("[", "\\")) else token[0]
