"""Text and identifiers to search terms. Documents and queries go through the same functions."""

import re
import unicodedata
from functools import lru_cache

LONGEST_WORD = 80  # anything longer is data, such as a hash or base64
CACHED_WORDS = 1 << 16

WORD = re.compile(r"\w+")
# Kana, Han and Hangul: scripts in which spaces do not mark where a word ends.
UNSPACED = re.compile("([\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U000323af]+)")
_PART = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![^\WA-Z\d_])|[A-Z]?[^\WA-Z\d_]+|\d+")

# Stemming takes these off in turn. The dots are letters that must be left.
_SUFFIXES = [
    re.compile(pattern)
    for pattern in (
        r"(?<=..[^su])s$",
        r"(?<=...)(?<!str)(?<!spr)(?:ing|(?<!e)ed)$|(?<=....)ly$",
        r"(?<=....)(?:i[sz]ation|ication|ation|ator|ate?|ion|ment|(?<=[st])or)$|(?<=...)er$",
        r"(?<=....)i[sz]e?$|(?<=...)(?:ie|[eiy]|(?<=([^sf]))\1)$",
    )
]


def parts(identifier: str) -> list[str]:
    """The words of an identifier in lower case: `getHTTPUser_id` has get, http, user and id."""
    return [part.casefold() for part in _PART.findall(identifier)]


@lru_cache(CACHED_WORDS)
def stem(word: str) -> str:
    """What `validate`, `validators` and `validation` share."""
    for suffix in _SUFFIXES:
        word = suffix.sub("", word)
    return word


@lru_cache(CACHED_WORDS)
def word_terms(word: str) -> str:
    """The terms of one word or identifier, separated by spaces."""
    if word.isascii():
        return _spaced_terms(word)
    runs = UNSPACED.split(word)
    return " ".join(_pairs(run) if odd % 2 else _spaced_terms(_plain(run)) for odd, run in enumerate(runs))


def words(text: str) -> list[str]:
    return WORD.findall(unicodedata.normalize("NFKC", text))


def terms(text: str) -> str:
    """The terms of each distinct word of a text, separated by spaces."""
    return " ".join(map(word_terms, dict.fromkeys(words(text))))


def whole_name(name: str) -> str:
    """The one term that stands for a name as a whole, whatever its case and underscores."""
    return "=" + "".join(words(name)).replace("_", "").casefold()


def _spaced_terms(word: str) -> str:
    if len(word) > LONGEST_WORD:
        return ""
    found: list[str] = []
    for piece in word.split("_"):
        split = parts(piece)
        if len(split) > 1:  # `QuerySet` is also typed as `queryset`
            split = [part for part in split if len(part) > 1] + [piece.casefold()]
        found += map(stem, split)
    return " ".join(found)


def _pairs(run: str) -> str:
    """Overlapping pairs of characters. The last stands alone, so that each one starts a term."""
    return " ".join(run[start : start + 2] for start in range(len(run)))


def _plain(word: str) -> str:
    return "".join(c for c in unicodedata.normalize("NFKD", word) if not unicodedata.combining(c))
