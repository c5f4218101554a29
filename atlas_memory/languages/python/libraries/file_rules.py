"""The rules that say which calls read or write a file. Each is written like a signature.

"dump(_, filename)"      the path is the second argument, or has that keyword
".to_csv(path|file)"     a method of any object; the path has either keyword
".read_text()"           the object is the path
"save(file) +.npy"       a path without a suffix gets this one
".write(file) .h5ad"     only for a path with this suffix, or with `.*` for any
"open(file, mode)"       under `opens`, the mode comes last
"""

import re
from functools import cache
from typing import NamedTuple

from atlas_memory.languages.python.steps import OWNER

KEYS = ("reads", "writes", "opens")
_RULE = re.compile(r"([\w.]*\w)\(([\w|, ]*)\)((?: \+?\.[\w*]+)*)")


class FileRule(NamedTuple):
    key: str  # one of KEYS
    name: str  # how the callee's dotted name ends
    path: tuple[str, ...]  # the keys under which the argument may be given, as in an Access step
    mode: tuple[str, ...]
    suffixes: tuple[str, ...]
    added_suffix: str

    @property
    def is_method(self) -> bool:
        return self.name.startswith(".")

    @property
    def word(self) -> str:
        return self.name.rpartition(".")[2]


@cache
def parse(key: str, text: str) -> FileRule:
    """Raises ValueError."""
    if not (rule := _RULE.fullmatch(text)):
        raise ValueError(f"{text!r} under {key} is not like 'load(path)' or '.save(_, path)'")
    names = rule[2].replace(",", " ").split()
    places = [(str(place), *name.split("|")) for place, name in enumerate(names)]
    mode = places.pop() if key == "opens" and places else ()
    suffixes = rule[3].split()
    added = next((each[1:] for each in suffixes if each.startswith("+")), "")
    wanted = tuple(each for each in suffixes if not each.startswith("+"))
    return FileRule(key, rule[1], places[-1] if places else (OWNER,), mode, wanted, added)
