"""How a turn shows in a cell: while it streams, and later as history."""

import time
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from IPython.display import DisplayHandle

from dirt_kernel import markup
from dirt_kernel.chat.conversation.events import (
    Answer,
    Asked,
    Briefed,
    Called,
    Checked,
    Event,
    Finished,
    Notice,
    Retracted,
    Returned,
    Text,
    Thinking,
    ToolCall,
    Waiting,
    Withdrawn,
)
from dirt_kernel.chat.conversation.turns import Turn
from dirt_kernel.notebook.code_links import cited_links
from dirt_kernel.notebook.progress import NOTHING, SECONDS_BETWEEN_DRAWS, draw
from dirt_kernel.views import brief

Bundle = dict[str, str]

_DRAWING_SHARE = 0.2  # of the time; a long answer takes longer to draw, so it is drawn less often
_SUMMARY_CHARS = 160


class CellView:
    """One output for each block of the turn, so that an open card stays open while text streams."""

    def __init__(self) -> None:
        self.answer: Answer | None = None
        self._cards: dict[str, DisplayHandle] = {}
        self._spare: DisplayHandle | None = None  # says that we wait, until the next block takes it over
        self._last: DisplayHandle | None = None
        self._streaming: Text | Thinking | None = None
        self._next_draw = 0.0

    def __call__(self, event: Event) -> None:
        if isinstance(event, Waiting):
            self._wait(_block(event))
            return
        if isinstance(event, Checked):  # The answer shows it.
            return
        if isinstance(event, Withdrawn) and isinstance(draft := self._streaming, Text):
            self._streaming = None
            draw(_folded("An earlier reply", draft.text), self._last)
        if isinstance(event, Retracted):
            self._streaming, self._spare = None, self._last
        if isinstance(event, Text | Thinking) and type(event) is type(self._streaming):
            self._stream(event)
            return
        was_text = isinstance(self._streaming, Text)
        if self._streaming:
            draw(_block(self._streaming), self._last)
        self._streaming = event if isinstance(event, Text | Thinking) else None
        match event:
            case Finished(answer):
                self._finish(answer, was_text)
            case Returned(call):
                draw(_card(call), self._cards.pop(call.id))
            case Called(call):
                self._cards[call.id] = self._show(_card(call))
            case Asked() if event.attached:
                self._show(attached_block(event.attached))
            case Text() | Thinking() | Notice() | Briefed() | Withdrawn():
                self._show(_block(event))
        if (
            isinstance(event, Asked | Notice | Briefed | Withdrawn | Returned)
            and not self._cards
            and not self._spare
        ):
            self._spare = self._show(_line("Waiting for the model…", markup.MUTED))

    def make_way(self) -> None:
        """Remove the answer's text, because the cell's result shows it too."""
        if self._last and self.answer and not self.answer.error:
            draw(NOTHING, self._last)

    def _wait(self, line: Bundle) -> None:
        """Below the block that streams, until its next drawing, or else in place of the next block."""
        if self._streaming:
            block, self._next_draw = _block(self._streaming), 0.0
            draw({kind: f"{block[kind]}\n{line[kind]}" for kind in block}, self._last)
        else:
            self._spare = draw(line, self._spare)

    def _stream(self, event: Text | Thinking) -> None:
        assert self._streaming
        self._streaming = type(event)(self._streaming.text + event.text)
        if (started := time.monotonic()) >= self._next_draw:
            draw(_block(self._streaming), self._last)
            self._next_draw = started + max(
                SECONDS_BETWEEN_DRAWS, (time.monotonic() - started) / _DRAWING_SHARE
            )

    def _finish(self, answer: Answer, ended_in_text: bool) -> None:
        self.answer = answer
        if answer.error:
            if self._spare:
                draw(NOTHING, self._spare)
        elif ended_in_text:
            draw(
                _bundle(
                    "\n".join([answer.text, *answer.findings, f"[{answer.footer}]"]), answer_html(answer)
                ),
                self._last,
            )
        else:
            self._show(_line(answer.footer, markup.MUTED))

    def _show(self, bundle: Bundle) -> DisplayHandle:
        self._last, self._spare = draw(bundle, self._spare), None
        return self._last


class TerminalView:
    """For IPython in a terminal, where an output cannot be redrawn."""

    def __init__(self) -> None:
        self._mid_line = False

    def __call__(self, event: Event) -> None:
        if isinstance(event, Text):
            print(event.text, end="", flush=True)
            self._mid_line = True
        elif not isinstance(event, Asked | Thinking | Called):
            line = "" if isinstance(event, Finished | Retracted) else f"{_block(event)['text/plain']}\n"
            print("\n" * self._mid_line + line, end="", flush=True)
            self._mid_line = False


class History(list[Turn]):
    """The turns of a conversation, oldest first."""

    def _blocks(self) -> Iterable[Bundle]:
        for turn in self:
            yield _line(f"> {turn.question}", "font-weight:600;margin-top:1em")
            if turn.variables:
                yield attached_block(turn.variables)
            yield from (_block(event) for event in turn.events if not isinstance(event, Called))
            if turn.answer:
                yield _line(turn.answer.error or turn.answer.footer, markup.MUTED)
        if not self:
            yield _line("The conversation is empty. Start one with `%mcp ask QUESTION`.", markup.MUTED)

    def __repr__(self) -> str:
        return "\n".join(block["text/plain"] for block in self._blocks())

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(repr(self))

    def _repr_html_(self) -> str:
        return "".join(block["text/html"] for block in self._blocks())


def answer_html(answer: Answer) -> str:
    """An answer as it shows itself, but with links to the code that it names."""
    checked = checked_html(Checked(answer.places, answer.doubts))
    return markup.markdown(answer.text) + checked + markup.line(answer.footer, markup.MUTED)


def checked_html(checked: Checked) -> str:
    cited = markup.line(cited_links(checked.places), markup.MUTED) if checked.places else ""
    return Checked({}, checked.doubts).html + cited


def attached_text(descriptions: Mapping[str, str]) -> tuple[str, str]:
    """A title and a body for what was sent with a question."""
    body = "\n\n".join(f"{name}: {text}" for name, text in descriptions.items())
    return f"Sent {', '.join(descriptions)}", body


def attached_block(descriptions: Mapping[str, str]) -> Bundle:
    return _folded(*attached_text(descriptions))


def code_arguments(call: ToolCall) -> dict[str, tuple[str, str]]:
    """The text and the language of each argument that is better read as code than as a JSON string."""
    language = "python" if "python" in call.tool else "text"
    return {
        name: (value, language)
        for name, value in call.arguments.items()
        if isinstance(value, str) and ("\n" in value or name == "code")
    }


def _block(event: Event) -> Bundle:
    match event:
        case Text(text):
            return _bundle(text, markup.markdown(text))
        case Thinking(text):
            return _bundle("(thinking)", markup.folded("Thinking", markup.line(text), markup.MUTED))
        case Returned(call):
            return _card(call)
        case Briefed():
            return _folded(event.title, event.text)
        case Checked():
            return _bundle("\n".join(event.lines), checked_html(event))
        case Notice(text) | Waiting(text) | Withdrawn(text):
            return _line(text, markup.MUTED)
    raise ValueError(f"{event} has no block")


def _card(call: ToolCall) -> Bundle:
    title = f"{call.server}: {call}" if call.server else str(call)
    style = "font-family:var(--jp-code-font-family,monospace);font-size:var(--jp-code-font-size,13px)"
    if call.result is None:
        return _line(f"{brief(title, _SUMMARY_CHARS)} …", f"{style};{markup.MUTED}")
    outcome = f"{call.seconds:.2f} s" if call.status == "done" else call.status
    summary = f"{brief(title, _SUMMARY_CHARS)} · {outcome}"
    code = code_arguments(call)
    rest = replace(call, arguments={k: v for k, v in call.arguments.items() if k not in code})
    body = markup.code(str(rest)) if rest.arguments and len(title) > _SUMMARY_CHARS else ""
    body += "".join(markup.source(*argument) for argument in code.values())
    body += call.result._repr_html_() if call.status in ("done", "failed") else markup.line(call.result.text)
    colour = markup.ALARM if call.result.is_error else markup.MUTED
    # A failure's reason may be one that the user has to act on, such as a setting to change.
    html = markup.folded(
        summary, body, f"{style};{colour}", is_open=call.result.is_error or bool(call.result.images)
    )
    return _bundle(f"{summary}\n  {brief(call.result.text, 300)}", html)


def _folded(title: str, text: str) -> Bundle:
    return _bundle(f"({title})", markup.folded(title, markup.code(text), markup.MUTED))


def _line(text: str, style: str) -> Bundle:
    return _bundle(text, markup.line(text, style))


def _bundle(text: str, html: str) -> Bundle:
    return {"text/plain": text, "text/html": html}
