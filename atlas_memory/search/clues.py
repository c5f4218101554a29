"""Reading a long query, such as a bug report: its title, names, paths, traceback frames and messages."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

from atlas_memory.languages import SUFFIX_PATTERN
from atlas_memory.search.lexicon import STOP_WORDS
from atlas_memory.search.words import word_terms, words

MOST_WORDS_IN_A_QUESTION = 30
MOST_WORDS_OVER_SEVERAL_LINES = 12
TITLE_CHARACTERS = 300
PASSAGE_CHARACTERS = 1000
MOST_PASSAGES = 8

_PATH = rf"(?<![\w./\\-])((?:[\w.-]{{0,80}}+[/\\]){{0,30}}[\w-]{{1,80}}+{SUFFIX_PATTERN})\b"
# After the path: as Python prints a frame, as IPython does, and as pytest does.
_FRAME = re.compile(rf"""{_PATH}(?:", line \d+,|:\d+[,:]|) in (?:[\w.<>]+\.)?([^\W\d]\w*)""")
_NAME = re.compile(r"(?<![\w.])\.?[^\W\d]\w*+(?:(?:\.|::)[^\W\d]\w*+)*+\(?")
_CODE_SPAN = re.compile(r"`([^`\n]{1,80})`")
_MESSAGE = re.compile(r"(?:Error|Exception|Warning|WARNING|ERROR): ([^\n]{8,300})")
_TEMPLATE = re.compile(r"<!--(?:(?!<!--).)*?-->", re.DOTALL)


@dataclass(frozen=True)
class Clues:
    terms: Counter[str]
    title_terms: set[str]
    pairs: set[tuple[str, str]]  # of terms that follow each other, within a name or in a phrase
    message_pairs: set[tuple[str, str]]
    names: Counter[tuple[str, ...]]  # what is written as code, split at its dots
    title_words: set[str]
    paths: list[str]
    frames: list[tuple[str, str]]  # path and function, the innermost first


def is_long(text: str) -> bool:
    """Whether a query is a report and not a question."""
    most = MOST_WORDS_OVER_SEVERAL_LINES if "\n" in text else MOST_WORDS_IN_A_QUESTION
    return len(words(text)) > most or _FRAME.search(text) is not None


def title_of(text: str) -> str:
    """The first line, or of a bare traceback the last."""
    lines = text.strip().splitlines() or [""]
    return lines[-1 if lines[0].startswith(("Traceback", "-----")) else 0][:TITLE_CHARACTERS]


def read_clues(text: str) -> Clues:
    text = _TEMPLATE.sub("", text)
    title = title_of(text)
    terms, title_terms = meaningful_terms(text), meaningful_terms(title)
    return Clues(
        Counter(terms),
        set(title_terms),
        set(pairwise(terms)),
        {pair for message in _MESSAGE.findall(text) for pair in pairwise(meaningful_terms(message))},
        _names(text),
        set(words(title)),
        [path.replace("\\", "/") for path in dict.fromkeys(re.findall(_PATH, text))],
        [(path.replace("\\", "/"), name) for path, name in dict.fromkeys(reversed(_FRAME.findall(text)))],
    )


def meaningful_terms(text: str) -> list[str]:
    meaningful = (word for word in words(text) if word.casefold() not in STOP_WORDS and not word.isdigit())
    return " ".join(map(word_terms, meaningful)).split()


def _names(text: str) -> Counter[tuple[str, ...]]:
    """A word is code if it has a dot, an underscore, a capital or a bracket, or is in backticks."""
    quoted = set(words(" ".join(_CODE_SPAN.findall(text))))
    return Counter(
        tuple(words(name))
        for name in _NAME.findall(text)
        if not (name.isalpha() and name[1:].islower()) or name in quoted or name[0].isupper()
    )


def passages(text: str) -> list[str]:
    """What to embed of a query. A model reads only the start of a long text, and some services refuse it."""
    if not is_long(text):
        return [text[:PASSAGE_CHARACTERS]]
    plain = " ".join(_TEMPLATE.sub("", text).split())
    starts = range(0, len(plain), PASSAGE_CHARACTERS)[:MOST_PASSAGES]
    return [title_of(text), *(plain[start : start + PASSAGE_CHARACTERS] for start in starts)]
