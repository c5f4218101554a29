"""Finding the tool calls that a model wrote into its text, and telling them from calls that it talks about.

A call between a model's own tokens counts wherever it stands, unless it is quoted. Any other counts when
nothing follows it, and what precedes it is nothing, or announces it.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from dirt_kernel.chat.tools.dialects.readers import ARGUMENT_KEYS, NAME_KEYS, WRAPPER_KEYS
from dirt_kernel.chat.tools.dialects.table import DIALECTS, UNMARKED, any_of
from dirt_kernel.chat.tools.written_calls import WrittenCall

MAX_CALL_CHARS = 100_000
_MOST_STARTS_TRIED = 50
_CHARS_AROUND_A_CALL = 2000  # its tags, and other calls that share them
_CHARS_TO_DECIDE = 60  # after this many, text that has not begun like a call is let through

_TOKENS = sorted({token for dialect in DIALECTS.values() for token in dialect.opens})
_FENCE = r"```(?:json|tool_call|tool_code|xml|python)?\s*+"
_KEY = "|".join((*NAME_KEYS, *ARGUMENT_KEYS, *WRAPPER_KEYS, "server_name", "type"))
# Two tokens are also ordinary text in answers about Python.
_MARKED = rf"(?!functools(?!\s?\[)|>>>\s)(?P<token>{any_of(_TOKENS)})"
_UNMARKED = rf"""(?:\[\s{{0,9}})?\{{\s*+["']?(?:{_KEY})["']?\s*+:|\[[\w.-]++\((?:\w++\s?=|\))"""
_START = re.compile(f"{_MARKED}|{_UNMARKED}")
_FENCED_START = re.compile(f"(?:{_FENCE})?(?:{_START.pattern})")
_PYTHON_OPENING = re.compile(rf"\s*+(?:{_FENCE})?(?=[\w.-]++\()")
_OPENER = re.compile(rf"[`<>\[{{]|\b[{''.join({token[0] for token in _TOKENS if token[0].isalpha()})}]")
_OPEN_FENCE = re.compile(rf"{_FENCE}\Z")
_CLOSING_FENCE = re.compile(r"\s*+(?:```)?")

_ANNOUNCES = re.compile(r"\b(let me|let's|I(?:'ll| will| need to| am going to|'m going to)|calling)\b", re.I)
_ILLUSTRATES = (
    r"example|instance|e\.g|looks?(?: something)? like|like this|such as|format|syntax|says?|said|contains?"
    r"|quot\w+|you (?:can|could|would|should|may|might|need)"
)
_INTRODUCES_A_QUOTE = re.compile(rf"\b({_ILLUSTRATES})\b", re.IGNORECASE)
_EXPLAINS = re.compile(rf"\b({_ILLUSTRATES}|would|could|returned|not|never|won't|show)\b", re.IGNORECASE)


@dataclass(frozen=True)
class _Block:
    """Calls that follow one another in a text."""

    start: int
    end: int
    calls: list[WrittenCall]
    is_marked: bool  # by a model's own tokens


def calls_in(text: str) -> tuple[str, list[WrittenCall]]:
    """Split a reply into its prose and its calls."""
    if len(text) > MAX_CALL_CHARS:
        return text, []
    prose, position, calls = "", 0, list[WrittenCall]()
    for block in _blocks(text):
        before = prose + text[position : block.start]
        if before.count("```") % 2 and (fence := _OPEN_FENCE.search(before)):
            closing = _CLOSING_FENCE.match(text, block.end)
            before = before[: fence.start()]
            block = replace(block, end=closing.end() if closing else block.end, is_marked=False)
        if _is_real_call(before, text[block.end :], block.is_marked):
            prose, position = before, block.end
            calls += block.calls
    rest = text[position:]
    return prose + (rest if rest.strip() or not calls else ""), calls


def appears_in(call: WrittenCall, text: str) -> bool:
    """Whether a tool's result spells out this call, perhaps inside a JSON string."""
    unescaped = text.replace('\\"', '"').replace("\\n", "\n")
    reach = _CHARS_AROUND_A_CALL + 4 * len(str(call.arguments))  # or open brackets would cost quadratic time
    starts = re.compile(rf"{_START.pattern}|{re.escape(call.name)}\(")
    for variant in {text, unescaped}:
        for start in starts.finditer(variant):
            block = _block_at(variant[start.start() : start.start() + reach], 0, start["token"])
            if block and call in block.calls:
                return True
    return False


def safe_to_show(text: str, shown: int, names: Iterable[str]) -> int:
    """How much of a reply that is still streaming cannot turn out to be part of a call."""
    opening = text[:200].lstrip().removeprefix("```python").removeprefix("```tool_code").lstrip()
    if not shown and any(f"{name}(".startswith(opening[: len(name) + 1]) for name in names):
        return 0
    for opener in _OPENER.finditer(text, shown):
        rest = text[opener.start() : opener.start() + _CHARS_TO_DECIDE]
        is_undecided = len(rest) < _CHARS_TO_DECIDE and (
            opener[0] in "`[{" or any(token.startswith(rest) for token in _TOKENS)
        )
        if is_undecided or _FENCED_START.match(text, opener.start()):
            return opener.start()
    return len(text)


def _blocks(text: str) -> Iterator[_Block]:
    position = 0
    if (opening := _PYTHON_OPENING.match(text)) and (block := _block_at(text, opening.end(), None)):
        position = block.end
        yield block
    for _ in range(_MOST_STARTS_TRIED):
        if not (start := _START.search(text, position)):
            return
        position = start.end()
        if block := _block_at(text, start.start(), start["token"]):
            position = block.end
            yield block


def _block_at(text: str, start: int, token: str | None) -> _Block | None:
    for dialect in [d for d in DIALECTS.values() if token in d.opens] if token else UNMARKED:
        if found := dialect.read(text, start):
            calls = [replace(call, is_certain=True) for call in found[0]] if token else found[0]
            return _Block(start, found[1], calls, is_marked=bool(token))
    return None


def _is_real_call(before: str, after: str, is_marked: bool) -> bool:
    """Whether a call between these two texts is made, and not talked about."""
    if _is_quoted(before) or re.match(r" *[a-z]| *, " if is_marked else r"\s*\S", after):
        return False
    if not before.strip():
        return True
    sentence = re.split(r"(?<=[.!?])\s+(?=[A-Z])|\n\n", before.strip())[-1]
    announces = bool(_ANNOUNCES.search(sentence))
    if not is_marked:
        return announces and not _EXPLAINS.search(sentence)
    if sentence.endswith(":"):
        return announces or not _INTRODUCES_A_QUOTE.search(sentence)
    is_within_the_sentence = before.rstrip(" ")[-1:].isalnum()
    return not (is_within_the_sentence and _EXPLAINS.search(sentence))


def _is_quoted(before: str) -> bool:
    """Whether what follows stands in a code block, a code span, quotation marks or a block quote."""
    paragraph, line = before.rpartition("\n\n")[2].rpartition("```")[2], before.rpartition("\n")[2]
    opened = (before.count("```"), before.count("~~~"), len(re.findall("`+", paragraph)), line.count('"'))
    return any(count % 2 for count in opened) or bool(re.search(r"^\s*>|(?<!\w)['\u2018\u201c«]$", line))
