"""The conversation for a saved notebook, where the chat cannot run."""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

from dirt_kernel import markup
from dirt_kernel.chat.conversation.events import Answer, Asked, Checked, Notice, Text, Thinking
from dirt_kernel.chat.conversation.turns import Turn
from dirt_kernel.notebook.turn_view import checked_html, code_arguments
from dirt_kernel.notebook.widgets.transcript import Card, Folded, Part, parts_of, preview, shortened

# JupyterLab draws the whole copy anew after each answer, and would stall on hundreds of formatted turns.
FORMATTED_TURNS = 10
_LONGEST_RESULT = 2000

_formatted = WeakKeyDictionary[Turn, str]()


def static_transcript(turns: Sequence[Turn]) -> str:
    """The finished turns: the last few formatted, and any before them folded away as plain text."""
    finished = [turn for turn in turns if turn.answer]
    earlier, latest = finished[:-FORMATTED_TURNS], finished[-FORMATTED_TURNS:]
    for turn in latest:
        if turn not in _formatted:
            _formatted[turn] = "".join(_html(part) for _, part in parts_of(turn, None))
    html = "".join(_formatted[turn] for turn in latest) or markup.line("An empty chat.")
    if not earlier:
        return html
    texts = (_text(part) for turn in earlier for _, part in parts_of(turn, None))
    return markup.folded("Earlier", markup.line("\n\n".join(filter(None, texts))), markup.MUTED) + html


def _html(part: Part) -> str:
    match part:
        case Asked(question):
            return markup.line(question, "font-weight:bold;margin:12px 0 6px")
        case Text(text):
            return markup.markdown(text)
        case Thinking(text):
            return markup.folded("Thinking", markup.line(text), markup.MUTED)
        case Notice(text):
            return markup.line(text, markup.MUTED)
        case Folded():
            return markup.folded(part.title, markup.code(part.text), markup.MUTED)
        case Checked():
            return checked_html(part)
        case Card(call):
            code = "".join(markup.source(*argument) for argument in code_arguments(call).values())
            pictured = call.result._repr_html_() if call.result and call.result.images else ""
            body = code + (pictured or markup.code(_result(part)))
            return markup.folded(_call(part), body, markup.MUTED, is_open=bool(pictured))
        case Answer():
            footer = markup.line(part.footer, markup.MUTED) if part.model else ""
            return (markup.line(part.error, markup.ALARM) if part.error else "") + footer


def _text(part: Part) -> str:
    match part:
        case Asked(question):
            return f"You: {question}"
        case Text(text) | Notice(text):
            return text.strip()
        case Thinking(text):
            return f"Thinking: {text.strip()}"
        case Folded():
            return part.title
        case Checked():
            return "\n".join(part.lines)
        case Card():
            return f"{_call(part)}\n{_result(part)}"
        case Answer():
            return part.error or ""


def _call(card: Card) -> str:
    return f"{card.call.tool} {preview(card.call.arguments)} · {card.state}"


def _result(card: Card) -> str:
    return shortened(card.call.result.text, _LONGEST_RESULT) if card.call.result else ""
