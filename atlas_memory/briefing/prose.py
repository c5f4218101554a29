"""Reading English about code: the names in it, and what it says of them."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from atlas_memory.languages import SUFFIX_PATTERN

Verb = Literal["calls", "uses", "extends", "in", "unused"]

_FENCED = re.compile(r"^ *(```|~~~).*?(?:^ *\1|\Z)", re.DOTALL | re.MULTILINE)
_LINK = re.compile(r"\w+://\S+|\$[^$\n]+\$")
_SENTENCE_END = re.compile(r"(?<!\be\.g)(?<!\bi\.e)(?<!^\d)[.!?](?= +[^a-z]| *$)|\n", re.MULTILINE)
_ITEM = re.compile(r" *(?:[-*•]|\d+[.)]) ")
_NAME = re.compile(
    rf"(?<![\w./-])(?:(?P<path>[\w./-]+{SUFFIX_PATTERN})(?![\w(])(?:::(?P<within>[\w.]*\w))?(?::(?P<line>\d+))?"
    r"|(?P<name>[^\W\d]\w*+(?:\.[^\W\d]\w*+)*+))"
)
_AS_CODE = re.compile(r"\w_|_\w|[a-z][A-Z]|[A-Z]{2}[a-z]{2}|\w\w\.\w\w")
_KIND = (
    r"(?:(?:the|a|an|its|another|both|also|only|class|function|method|property|module|file|exception)s? )*"
)
_PASSIVE = r"\b(?:called|invoked|used)(?: and (?:called|used))?(?: \w+ly)? (?:by|from|in|inside|within)\b"
_VERBS: tuple[tuple[re.Pattern[str], Verb, bool], ...] = tuple(  # and whether the first name is the object
    (re.compile(rf"(?:{pattern}):? (?:the following:? )?{_KIND}$"), verb, is_reversed)  # type: ignore[misc]
    for pattern, verb, is_reversed in (
        (_PASSIVE, "uses", True),
        (
            r"\b(?:extended|subclassed|inherited) by|\b(?:base|parent|super) ?class (?:of|for)",
            "extends",
            True,
        ),
        (r"\b(?:calls|invokes)", "calls", False),
        (r"\b(?:inherits from|extends|subclass of|subclasses|derive[sd] from)", "extends", False),
    )
)
# Where the verb comes before the first name: "the callers of X are A and B".
_NOUNS: tuple[tuple[re.Pattern[str], Verb, bool], ...] = tuple(
    (re.compile(rf"(?:{pattern}) {_KIND}$"), verb, is_reversed)  # type: ignore[misc]
    for pattern, verb, is_reversed in (
        (r"\bcallers? of|\b(?:that|which) (?:call|use)s?", "uses", True),
        (r"\b(?:base|parent|super) ?class(?:es)? (?:of|for)", "extends", False),
        (r"\bsubclass(?:es)? of", "extends", True),
    )
)
_COPULA = re.compile(rf"^ ?{_KIND}(?:is|are|includes?)?:? ?{_KIND}$")
_BETWEEN_ITEMS = re.compile(rf"^ ?{_KIND}[\s,;()]*(?:(?:and|or|as well as) )?(?:by |then )?{_KIND}$")
_LOCATED = re.compile(
    rf"^ ?{_KIND}(?:\(|,? ?(?:(?:which )?(?:is|are|can be|lives|lies) )?{_KIND}"
    rf"(?:(?:defined|located|found|implemented|declared) )?(?:(?:at|on) lines? [\d-]+,? )?"
    rf"(?:in|of|at) {_KIND})$"
)
_LINE = re.compile(r"^[ ,(]*(?:file[ ,]*)?(?:(?:at|on|starting at) )?lines? (\d{1,9})")
_UNUSED = re.compile(
    rf"^ ?{_KIND}is (?:unused|never (?:called|used)"
    r"|(?:not|no longer) (?:being )?(?:called|used)(?: any(?:where| ?more)| by any\w*| at all|\W*$))"
)
_NOT_STATED = re.compile(
    r"\b(?:no|not|never|nothing|none|neither|cannot|if|whether|may|might|could|would|should|perhaps|probably"
    r"|likely|add|create|write|rename|new|try|consider|suggest|instead|example|such as|like|let's|you can)\b"
    r"|n't\b|\be\.g\b|\?",
    re.IGNORECASE,
)
_PRONOUN = re.compile(r"^ ?(?:its?|this \w+|the (?:function|method|class)(?= (?:is|calls|inherits) ))\b")
_INDIRECT = re.compile(r"\b(?:indirect\w*|through|via|eventually|ultimately|in turn|transitively)\b")


class Mention(NamedTuple):
    """A word that may be a name. If it is not `as_code`, it may as well be English."""

    text: str
    start: int
    end: int
    as_code: bool
    is_path: bool = False
    line: int | None = None


class Claim(NamedTuple):
    """`any of subjects VERB object`. A sentence with several names leaves open which is its subject."""

    subjects: tuple[str, ...]
    verb: Verb
    object: str
    is_reversed: bool = False  # the object does it to a subject
    line: int | None = None


def sentences(text: str) -> Iterator[str]:
    """Without blocks of code. An item of a list continues the line that announces the list."""
    lead = ""
    for line in _LINK.sub("", _FENCED.sub("", text)).replace("**", "").split("\n"):
        item = _ITEM.match(line)
        first, *rest = _SENTENCE_END.split(line[item.end() :] if item else line)
        parts = [f"{lead} {first}" if item else first, *rest]
        yield from filter(str.strip, parts)
        if line.strip() and not item:
            lead = parts[-1] if line.rstrip().endswith(":") else ""


def code_blocks(text: str) -> str:
    return "\n".join(block[0] for block in _FENCED.finditer(text))


def mentions(sentence: str) -> list[Mention]:
    found = []
    for name in _NAME.finditer(sentence):
        start, end = name.span()
        if name["path"]:
            text = f"{name['path']}::{name['within']}" if name["within"] else name["path"]
            line = int(name["line"][:9]) if name["line"] else None
            found.append(Mention(text, start, end, True, not name["within"], line))
        else:
            is_quoted = sentence[start - 1 : start] == "`" and sentence[end : end + 1] in ("`", "(")
            is_code = is_quoted or sentence.startswith("()", end) or bool(_AS_CODE.search(name[0]))
            found.append(Mention(name[0], start, end, is_code))
    return found


def is_path(name: str) -> bool:
    return re.search(rf"{SUFFIX_PATTERN}$", name) is not None


def is_stated(sentence: str) -> bool:
    """Whether it states a fact, and is no question, denial, guess or proposal."""
    return not _NOT_STATED.search(sentence)


def claims(sentence: str, names: list[Mention], topic: str | None) -> Iterator[Claim]:
    """What a sentence says of these names in it. `topic` is what an "it" at its start means."""
    edges = [0, *(edge for name in names for edge in (name.start, name.end)), len(sentence)]
    gaps = [_plain(sentence[start:end]) for start, end in zip(edges[::2], edges[1::2], strict=True)]
    earlier = [topic] if topic and _PRONOUN.match(gaps[0]) else []
    is_fact, is_direct = is_stated(sentence), not _INDIRECT.search(sentence)
    running: Claim | None = None  # whose list of objects may go on
    for place, name in enumerate(names):
        before, after = gaps[place], gaps[place + 1]
        if name.is_path:
            if (
                is_fact
                and earlier
                and (place or topic)
                and _LOCATED.search(before if place else _PRONOUN.sub("", before))
            ):
                said = _LINE.match(after)
                yield Claim((earlier[-1],), "in", name.text, line=int(said[1]) if said else name.line)
            elif is_fact and is_direct and earlier and re.search(rf"{_PASSIVE} {_KIND}$", before):
                yield Claim(tuple(earlier), "uses", name.text, is_reversed=True)
            continue
        if _UNUSED.match(after):
            yield Claim((name.text,), "unused", "")
        verb = next((each[1:] for each in _VERBS if each[0].search(before)), None)
        noun = next((each[1:] for each in _NOUNS if place and each[0].search(gaps[place - 1])), None)
        if noun and _COPULA.match(before) and len(earlier) == 1:
            running = Claim(tuple(earlier), noun[0], "", noun[1])
        elif verb and earlier:
            running = Claim(tuple(earlier), verb[0], "", verb[1])
        elif not _BETWEEN_ITEMS.match(before):
            running = None
        # In "A calls B and C calls D", C starts a clause of its own.
        starts_clause = not verb and re.match(r" ?(?:calls|invokes|is|extends|inherits)\b", after)
        if running and is_fact and is_direct and not starts_clause:
            yield running._replace(object=name.text)
        earlier.append(name.text)


def _plain(gap: str) -> str:
    return re.sub(r"\s+", " ", re.sub(r"^\([^()]*\)(?=`)|^\(\)|[`'\"]", "", gap)).lower()
