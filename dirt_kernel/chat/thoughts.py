"""Separating a model's thinking from its answer, where the server has left both in the text."""

import re
from collections.abc import Iterator

from dirt_kernel.chat.conversation.events import Retracted, Text, Thinking

Part = Text | Thinking | Retracted

# Each opening, with its closing.
TAGS = {
    "<think>": "</think>",
    "<thinking>": "</thinking>",
    "<thought>": "</thought>",
    "[THINK]": "[/THINK]",
    "<seed:think>": "</seed:think>",
    "<|START_THINKING|>": "<|END_THINKING|>",
    "<|channel>thought": "<channel|>",
    "<|channel|>analysis<|message|>": "<|end|>",
    "<|start|>assistant<|channel|>final<|message|>": "",
}
_OPENINGS = {closing: opening for opening, closing in TAGS.items() if "think" in closing.lower()}
_ANY_CLOSING = re.compile("|".join(map(re.escape, _OPENINGS)))


class ThinkingSplitter:
    """Sorts streamed text into thinking and the rest.

    Some templates open the thought themselves, and only its closing tag shows that the text so far was
    thinking. `is_open` says to expect that. Either guess is retracted if it proves wrong.
    """

    def __init__(self, *, is_open: bool = False) -> None:
        self.found_open = False  # whether this reply did begin within a thought
        self.has_closed = False  # whether a thought has come to its end
        self._closing = _ANY_CLOSING if is_open else None  # what ends the thought that we are in
        self._is_guessing = True  # until a tag shows where the thinking is
        self._held = self._given = ""  # `_given` went out since the last tag

    def feed(self, text: str) -> Iterator[Part]:
        self._held += text
        while True:
            if not self._given:
                self._held = self._held.lstrip()
                if any(tag.startswith(self._held) and tag != self._held for tag in TAGS):
                    return
                if opening := next(filter(self._held.startswith, TAGS), None):
                    self._held, self._is_guessing = self._held.removeprefix(opening), False
                    self._closing = re.compile(re.escape(TAGS[opening]))
                    continue
            if not (closing := self._find_closing()):
                yield from self._give(len(self._held) - self._unfinished_tag())
                return
            self.found_open |= self._is_guessing and bool(self._given or closing.start())
            if self._closing:
                yield from self._give(closing.start())
            elif thought := self._given + self._held[: closing.start()]:
                if self._given:
                    yield Retracted(self._given)
                yield Thinking(thought)
            self._held, self.has_closed = closing.string[closing.end() :], True
            self._closing, self._is_guessing, self._given = None, False, ""

    def note_separate_thinking(self) -> None:
        """Stop guessing where the thinking is, since the server sends it separately."""
        if self._is_guessing and not self._given:
            self._closing, self._is_guessing = None, False

    def finish(self, *, is_whole: bool) -> Iterator[Part]:
        yield from self._give(len(self._held))
        if is_whole and self._closing and self._is_guessing and self._given:
            yield from (Retracted(self._given), Text(self._given))

    def _find_closing(self) -> re.Match[str] | None:
        if self._closing:
            return self._closing.search(self._held)
        for closing in _ANY_CLOSING.finditer(self._held):
            before = self._given + self._held[: closing.start()]
            is_mentioned = (
                _OPENINGS[closing[0]] in before
                or before.count("`") % 2
                or re.search(r"""(\w |\s["'(])\Z""", before[-2:])
            )
            if not before or (self._is_guessing and not is_mentioned):
                return closing
        return None

    def _unfinished_tag(self) -> int:
        """How many of the last characters may be the start of a closing tag."""
        tail = self._held[max(self._held.rfind("<"), self._held.rfind("["), 0) :]
        return len(tail) if any(tag.startswith(tail) and tag != tail for tag in TAGS.values()) else 0

    def _give(self, end: int) -> Iterator[Part]:
        if text := self._held[:end]:
            self._held, self._given = self._held[end:], self._given + text
            yield Thinking(text) if self._closing else Text(text)
