"""A Snakefile's rules, with what they read, write and run."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from inspect import cleandoc

from atlas_memory.languages import naming
from atlas_memory.languages.jobs.commands import Commands
from atlas_memory.languages.jobs.files import add_file
from atlas_memory.languages.outline import Outline
from atlas_memory.model import RelationType, ids

_TOKEN = re.compile(
    r"""(?P<string>[rfbRFB]{0,2}(?:"{3}(?:\\.|[^\\])*?"{3}|'{3}(?:\\.|[^\\])*?'{3}"""
    r"""|"(?:\\.|[^"\\\n])*+"|'(?:\\.|[^'\\\n])*+'))|\#[^\n]*+|\\\n|\n|[\w.]++|\S""",
    re.DOTALL,
)
_RULE = re.compile(r"\s*(?:rule|checkpoint|use +rule +\w+ +(?:from +\w+ +)?as) +(\w+) *(?:with *)?:")
_DATA: dict[str, RelationType] = {
    "input": "reads",
    "output": "writes",
    "log": "writes",
    "benchmark": "writes",
}
_BESIDE_THE_FILE = ("script", "notebook", "conda", "include", "snakefile")
_KEYWORDS = frozenset({*_DATA, *_BESIDE_THE_FILE, "shell", "run", "configfile"})
_MARKERS = frozenset(
    {"", "expand", "temp", "protected", "ancient", "touch", "report", "pipe", "ensure", "local"}
)


@dataclass(slots=True)
class _Line:
    """A logical line, as Python counts them."""

    first: int
    last: int
    column: int
    tokens: list[tuple[int, str]] = field(default_factory=list)  # each with its line


def add_rules(text: str, found: Outline) -> None:
    lines = list(_logical_lines(text, found))
    # Paths start where Snakemake is run: by convention beside `workflow`, or else beside the Snakefile.
    top = re.sub(r"(^|/)(workflow/.*|rules/.*|[^/]*)$", "", found.path, count=1)
    rule, rule_column, uses = found.path, -1, []
    for place, line in enumerate(lines):
        if line.column <= rule_column:
            rule, rule_column = found.path, -1
        word = line.tokens[0][1]
        if (head := _RULE.match(found.lines[line.first - 1])) and found.has_room():
            body = _block(lines, place)
            opening = _content(body[1].tokens[0][1]) if body[1:] else None
            docstring = cleandoc(opening) if opening else found.comment_above(line.first)
            rule = found.define(
                "rule", head[1], line.first, body[-1].last, signature=head[0].strip(), docstring=docstring
            )
            rule_column = line.column
        elif word in _KEYWORDS and line.tokens[1:] and line.tokens[1][1] == ":":
            _add_directive(
                found, rule, word, [token for each in _block(lines, place) for token in each.tokens][2:], top
            )
        uses += [
            (rule, number, token.split(".")[1]) for number, token in line.tokens if token.startswith("rules.")
        ]
    for rule, number, name in uses:
        if name and (used := ids.join(found.path, name)) in found.entities:
            found.refer(rule, used, "uses", number)


def _add_directive(found: Outline, rule: str, word: str, tokens: list[tuple[int, str]], top: str) -> None:
    folder = found.path.rpartition("/")[0]
    if word in ("shell", "run"):
        for line, token in tokens:
            Commands(found, [top, folder], anywhere=True).add(rule, _content(token) or "", line)
        return
    for line, path in _whole_strings(tokens):
        if word in _DATA:
            add_file(found, rule, _DATA[word], path, top, line)
        elif naming.is_path(path):
            found.mention(
                rule, line, *naming.file_names(path, [folder] if word in _BESIDE_THE_FILE else [top])
            )


def _whole_strings(tokens: list[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    """Those that are a path by themselves: no part of a sum, and no argument of an unknown function."""
    words = [",", *(token for _, token in tokens), ","]
    allowed = [True]  # within each open bracket
    for (line, token), before, after in zip(tokens, words, words[2:], strict=False):
        is_option = before == "=" and len(allowed) > 1  # as `caption` is
        if token in ("(", "[", "{"):
            caller = before if before[-1].isalnum() or before in ")]" else ""
            allowed.append(allowed[-1] and token != "{" and caller in _MARKERS and not is_option)
        elif token in (")", "]", "}") and allowed[1:]:
            allowed.pop()
        elif allowed[-1] and not is_option and (content := _content(token)):
            yield from [(line, content)] if before in ",([=" and after in ",)]" else ()


def _content(token: str) -> str | None:
    """What a string holds. None for any other token."""
    quoted = token.lstrip("rfbRFB")
    width = 3 if quoted.startswith(('"""', "'''")) else 1
    return quoted[width:-width] if quoted.startswith(('"', "'")) else None


def _block(lines: list[_Line], start: int) -> list[_Line]:
    end = start + 1
    while end < len(lines) and lines[end].column > lines[start].column:
        end += 1
    return lines[start:end]


def _logical_lines(text: str, found: Outline) -> Iterator[_Line]:
    line, number, depth = None, 1, 0
    for match in _TOKEN.finditer(f"{text}\n"):
        token, first = match[0], number
        number += token.count("\n")
        if token == "\n" and line and depth <= 0:
            yield line
            line, depth = None, 0
        elif token[0] not in "\n#\\":
            row = found.lines[first - 1]
            line = line or _Line(first, first, len(row) - len(row.lstrip()))
            line.tokens.append((first, token))
            line.last = number
            depth += (token in "([{") - (token in ")]}")
    if line:
        found.problem = f"syntax error at line {line.first}"
