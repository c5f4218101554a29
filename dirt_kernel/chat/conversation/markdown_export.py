"""A conversation as Markdown, and telling such a file from one that a person wrote or edited."""

import json
import re
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from dirt_kernel.chat.conversation.events import Briefed, Checked, Notice, Returned, Text, Withdrawn
from dirt_kernel.chat.conversation.files import head
from dirt_kernel.errors import DirtError

if TYPE_CHECKING:
    from dirt_kernel.chat.conversation.turns import Turn

_QUESTION, _ANSWER = "## You\n\n", "\n\n## Assistant"
_FOOTER = re.compile(r"^\*.* tokens in, .* s\*$", re.MULTILINE)
_SEAL = "<!-- dirt-conversation "


def render(turns: Iterable["Turn"]) -> str:
    return "\n\n".join(block for turn in turns for block in _blocks(turn)) + "\n"


def sealed(text: str) -> str:
    """The text with its checksum in a comment, which shows later whether it was edited."""
    words = " ".join(text.split())  # editors and git change line ends and trailing spaces
    checksum = zlib.crc32(words.encode(errors="backslashreplace"))
    return f"{text}\n{_SEAL}{checksum:08x} -->\n" if words else text


def answers_in(text: str) -> int:
    """How many questions are followed by more than notices and a footer."""
    replies = (turn.partition(_ANSWER)[2] for turn in f"\n{text}".split(f"\n{_QUESTION}"))
    return sum(
        any(line.strip() and not line.startswith("> ") for line in _FOOTER.sub("", reply).splitlines())
        for reply in replies
    )


def answers_at(path: Path) -> int:
    """How many answers an export holds. Raises DirtError for any other file, and for an edited export."""
    is_worth_reading = _QUESTION.strip().encode() in head(path)
    text = path.read_text("utf-8-sig", errors="replace") if is_worth_reading else ""
    if not text.startswith(_QUESTION) or _ANSWER not in text:
        raise DirtError(f"{path} is not an exported conversation.")
    body, seal, _ = text.rpartition(f"\n{_SEAL}")
    if seal:
        is_edited = sealed(body).split() != text.split()
    else:  # an export without a seal shows only what was added below its last footer
        _, *after_footers = _FOOTER.split(text.rpartition(_ANSWER)[2])
        is_edited = bool(after_footers and after_footers[-1].strip())
    if is_edited:
        raise DirtError(f"{path} was edited after it was saved.")
    return answers_in(body or text)


def _blocks(turn: "Turn") -> Iterable[str]:
    yield f"{_QUESTION}{turn.question}{_ANSWER}"
    for event in turn.events:
        match event:
            case Text(text):
                yield text.strip()
            case Notice(text) | Withdrawn(text):
                yield f"> {text}"
            case Briefed():
                yield f"> {event.title}"
            case Checked():
                yield from (f"> {line}" for line in event.lines)
            case Returned(call) if call.result:
                yield _fenced(
                    f"{call.tool} {json.dumps(call.arguments, ensure_ascii=False)}\n{call.result.text}"
                )
    if turn.answer and turn.answer.model:
        yield f"*{turn.answer.footer}*"


def _fenced(text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}text\n{text}\n{fence}"
