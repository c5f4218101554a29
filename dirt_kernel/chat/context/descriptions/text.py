"""What a description is made of."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Self

MAX_CHARS = 1500  # for an object
MAX_FILE_CHARS = 8000  # for a file, a cell or an entity

Image = tuple[str, str]  # a MIME type and base64 data, as in `ToolResult.images`
# Sentences, of which the first is quick to make and serves as the summary, and functions that draw an image.
Parts = Iterator[str | Callable[[], Image]]


class Description(str):
    """Text that reads after "`NAME` is ", and stands alone for a model that cannot see its `images`.

    Describing it again changes nothing, so a turn can be asked again.
    """

    images: list[Image]

    def __new__(cls, text: str = "", images: Iterable[Image] = ()) -> Self:
        self = super().__new__(cls, text)
        self.images = list(images)
        return self


def cut(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[:most]}..."


def a(value: object) -> str:
    """The type of a value with its article: "a list", "an int"."""
    name = type(value).__name__
    return f"an {name}" if name[0] in "aeioAEIO" or name == "ndarray" else f"a {name}"


def listed(items: Iterable[object], most: int, total: int | None = None) -> str:
    """The first few, with commas."""
    first = [str(item) for item in islice(items, most + 1)]
    more = f"and {total - most} more" if total else "and more"
    return ", ".join([*first[:most], more] if len(first) > most else first) or "none"


def label(name: object) -> str:
    """A column's name, in quotes if it has spaces or signs, or could be taken for a number."""
    return name if isinstance(name, str) and name.isidentifier() else cut(repr(name), 80)


def joined(sentences: Iterable[str]) -> str:
    text, last = "", ""
    for sentence in sentences:
        text += ("\n" if "\n" in last else ". " if last else "") + sentence
        last = sentence
    return text


def has_word(text: str, word: str) -> bool:
    return word in text and re.search(rf"(?<!\w){re.escape(word)}(?!\w)", text) is not None
