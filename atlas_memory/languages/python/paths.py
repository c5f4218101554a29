"""Symbolic file paths, as code builds them, and their possible places in the project.

Extraction turns an expression into a term: plain text, or an operation and its operands. `DATA / f"{n}.csv"`
is `("/", ("name", "DATA"), ("+", ANY, ".csv"))`. What lies beyond the file is looked up when it is linked.
"""

import math
import posixpath
import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count, product
from os.path import commonprefix
from typing import Any

Term = str | tuple[Any, ...]
Lookup = Callable[[tuple[Any, ...]], list[str]]

ROOT = "\0"  # stands for the project's folder, at the start of a path that is built on `__file__`
ANY = "\1"  # stands for text that is not known
MAX_ALTERNATIVES = 16
MAX_LENGTH = 1000

ALTERNATIVES = ("|", "[]")  # The second is a collection, which stands for each of its elements.
# ("name", dotted), ("parameter", function's id, name, default), ("call", dotted, keywords, *arguments)
OPEN_ENDS = ("name", "parameter", "call")

_ABSOLUTE = re.compile(rf"[/~{ROOT}]|[A-Za-z]:/")
_NO_PATH = re.compile(r"[\0\2-\x1f<>|\"]|::|^[^/]{2,}:|^:")  # also URLs, and SQLite's `:memory:`
_PERCENT_FIELD = re.compile(r"%(?:\(\w*\))?[-#+ \d.]*[a-zA-Z]")
_BRACED_FIELD = re.compile(r"\{([^{}:!]*)([^{}]*)\}")
_SUFFIXES = re.compile(r"(?:\.\w+)+$")


def evaluate(term: Term, lookup: Lookup = lambda term: []) -> list[str]:
    """The texts that a term may stand for. `lookup` fills open ends, and may pick among alternatives."""
    if isinstance(term, str):
        return [term]
    if term[0] in OPEN_ENDS:
        return lookup(term) or [ANY]
    if term[0] == "|" and (chosen := lookup(term)):
        return chosen
    if term[0] == "{}":  # a dict's keys and values, of use only to a subscript
        return [ANY]
    operands = [evaluate(each, lookup) for each in term[1:]]
    if term[0] in ALTERNATIVES:
        found = list(dict.fromkeys(text for each in operands for text in each if text != ANY))
        return found if 0 < len(found) <= MAX_ALTERNATIVES else [ANY]
    while math.prod(map(len, operands)) > MAX_ALTERNATIVES:
        operands[operands.index(max(operands, key=len))] = [ANY]
    texts = (_OPERATIONS[term[0]](*each) for each in product(*operands))
    return list(dict.fromkeys(text if len(text) <= MAX_LENGTH else ANY for text in texts))


def parts_of(term: Term) -> Iterator[Term]:
    """The term and all within it."""
    yield term
    if not isinstance(term, str) and term[0] != "name":
        for each in term[3 if term[0] in OPEN_ENDS else 1 :]:
            yield from parts_of(each)


def candidates(file: str, written: str) -> list[str]:
    """What the path of code may mean in a file. A relative one starts at the file's folder or at the root.

    An absolute one is its author's, so any tail of it may be the project's.
    """
    path = posixpath.normpath(written)
    if ANY in written:
        found = []
    elif written.startswith(ROOT):
        found = [posixpath.normpath(f".{written.removeprefix(ROOT)}")]
    elif _ABSOLUTE.match(path):
        parts = path.split("/")
        found = ["/".join(parts[start:]) for start in range(1, len(parts))]
    else:
        found = [posixpath.normpath(posixpath.join(posixpath.dirname(file), path)), path]
    return [each for each in dict.fromkeys(found) if each.partition("/")[0] != ".."]


def data_path(written: str, folder: str, project_name: str) -> str | None:
    """The path or pattern from the root that code means when it runs in `folder`, if it tells anything.

    An absolute path is the project's from where it names the project's folder.
    """
    if _NO_PATH.search(written.removeprefix(ROOT)) or written.strip(" .") in ("", "-"):
        return None
    path = written if written.startswith(ANY) else joined(folder, written)
    if _ABSOLUTE.match(path):
        marker = ROOT if path.startswith(ROOT) else f"/{project_name}/"
        if marker not in path:
            return None
        path = "./" + path.partition(marker)[2]
    is_placed, path = not path.startswith(ANY), posixpath.normpath(path).removeprefix(f"../{project_name}/")
    if not (is_placed or path.startswith(ANY)):  # `..` has taken the unknown folder away
        path = f"{ANY}/" + re.sub(r"^(?:\.\.?(?:/|$))+", "", path)
    path = re.sub(f"{ANY}+", "*", re.sub(f"^(?:{ANY}+/)+", "*/", path))
    path = re.sub(r"\*{3,}", "**", path)
    is_telling = any(map(str.isalnum, _SUFFIXES.sub("", path) if "*" in path else path))
    return path if is_telling and path.partition("/")[0] != ".." else None


def generalised(texts: list[str]) -> list[str]:
    """One pattern for several that start in the same folder. Paths that are known in full stay apart."""
    start = commonprefix(texts)  # noqa: RUF071
    if len(texts) < 2 or "/" not in start or not all(ANY in each for each in texts):
        return texts
    end = commonprefix([each[len(start) :][::-1] for each in texts])[::-1]  # noqa: RUF071
    has_folders = any("/" in each[len(start) : len(each) - len(end)] for each in texts)
    return [f"{start}{'**' if has_folders else ANY}{end}"]


def joined(*pieces: str) -> str:
    start = max((at for at, each in enumerate(pieces) if _ABSOLUTE.match(each)), default=0)
    return posixpath.join("", *pieces[start:])


def suffix_of(path: str) -> str:
    return posixpath.splitext(path)[1]


def _name(path: str) -> str:
    return posixpath.basename(posixpath.normpath(path))


def _with_percent(template: str, *values: str) -> str:
    """Numbers, and so all fields but plain `%s`, are not known."""
    given = iter(values if len(values) == len(_PERCENT_FIELD.findall(template)) else ())
    return _PERCENT_FIELD.sub(lambda field: (next(given, ANY), ANY)[field[0] != "%s"], template)


def _with_braces(template: str, keys: str, *values: str) -> str:
    given, places = dict(zip(keys.split(), values, strict=True)), count()

    def filled(field: re.Match[str]) -> str:
        value = given.get(field[1] or str(next(places)), ANY)
        return ANY if field[2] else value

    return _BRACED_FIELD.sub(filled, template)


def _concatenated(*pieces: str) -> str:
    return "".join(pieces)


def _replaced(text: str, old: str, new: str) -> str:
    return ANY if ANY in text + old else text.replace(old, new)


def _with_suffix(path: str, suffix: str) -> str:
    return posixpath.splitext(path)[0] + suffix


_OPERATIONS: dict[str, Callable[..., str]] = {
    "/": joined,
    "+": _concatenated,
    "%": _with_percent,
    "format": _with_braces,
    "replace": _replaced,
    "glob": partial(re.compile(r"\?|\[[^]]*\]").sub, "*"),
    "basename": _name,
    "stem": lambda path: _with_suffix(_name(path), ""),
    "with_suffix": _with_suffix,
}
