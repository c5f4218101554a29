"""Mentions: names that a file of one language uses for something in another file.

A mention stands as the target of a reference, and is looked up when a question needs it. So it is never
out of date, and no language reads another's files.
"""

from pathlib import PurePosixPath
from typing import Literal, NamedTuple, cast

from atlas_memory.model import ids

MENTION = "\x01"  # what a target starts with. No path does
OFFER = "\x02"
ANY_MODULE = "*"  # in an offer, for a module that only its build names
PART_OF_ANY = "**"  # for a table of functions that is added to some module, named or not
_STAND_FOR_FOLDERS = ("__init__", "__main__")

NameKind = Literal["file", "import", "unique", "word"]


class Name(NamedTuple):
    """A path from the root, a dotted name that can be imported, or a name that only one entity fits.

    A `word` may be no name at all, so it means only what is defined at the top of a file.
    """

    kind: NameKind
    text: str


def mention(*names: Name) -> str:
    """The target for the first of these names that means anything. They must end in the same word."""
    kind, text = names[0]
    word = word_of(text if kind == "file" else f"{text.replace('.', '/')}/")
    return start(word) + "\n".join(f"{kind} {text}" for kind, text in names)


def offer(dotted_name: str, id: str) -> str:
    """The target by which a file says that Python's calls of this name, or ending in it, reach an entity."""
    return f"{OFFER}{dotted_name} {id}"


def offered(target: str) -> tuple[str, str]:
    """The name and the id."""
    dotted_name, _, id = target.removeprefix(OFFER).partition(" ")
    return dotted_name, id


def names_in(target: str) -> list[Name]:
    lines = (line.partition(" ") for line in target.split("\n")[1:])
    return [Name(cast(NameKind, kind), text) for kind, _, text in lines]


def start(word: str) -> str:
    """How each mention starts whose names end in this word."""
    return f"{MENTION}{word}\n"


def word_of(id: str) -> str:
    """The word in which any name of an entity ends."""
    if ids.is_definition(id):
        return ids.name_of(id)
    path = PurePosixPath(id)
    return path.parent.name if path.stem in _STAND_FOR_FOLDERS else path.stem
