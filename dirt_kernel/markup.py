"""Text to safe HTML. Whatever a model, tool or file wrote goes through here, and stays text."""

from collections.abc import Iterable, Sequence
from functools import cache
from html import escape
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

# JupyterLab's own colours where they exist, so that both themes work; plain ones elsewhere.
MUTED = "color:var(--jp-content-font-color2,#777)"
ALARM = "color:var(--jp-error-color1,#c62828)"
_CODE = "white-space:pre-wrap;overflow-wrap:anywhere;margin:4px 0;max-height:28em;overflow:auto"
_CELL = "text-align:left;vertical-align:top;max-width:56em;overflow-wrap:break-word"
_LONG_CELL_CHARS = 60
# Jupyter typesets whatever stands between dollar signs, except under these classes.
_NO_MATH = "tex2jax_ignore mathjax_ignore"


class Code(str):
    """Text whose line breaks and indentation matter."""

    __slots__ = ()


def line(text: str, style: str = "") -> str:
    return f'<div class="{_NO_MATH}" style="white-space:pre-wrap;{style}">{escape(text)}</div>'


def code(text: str, style: str = "") -> str:
    return f'<pre style="{_CODE};{style}">{escape(text)}</pre>'


def folded(summary: str, body_html: str, style: str = "", *, is_open: bool = False) -> str:
    return (
        f"<details{' open' * is_open}>"
        f'<summary class="{_NO_MATH}" style="cursor:pointer;{style}">{escape(summary)}</summary>'
        f"{body_html}</details>"
    )


def table(columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    def row(tag: str, values: Sequence[Any]) -> str:
        return f"<tr>{''.join(_cell(tag, value) for value in values)}</tr>"

    body = "".join(row("td", values) for values in rows)
    return (
        f'<table class="{_NO_MATH}" style="margin-left:0;table-layout:auto">'
        f"<thead>{row('th', columns)}</thead><tbody>{body}</tbody></table>"
    )


def _cell(tag: str, value: Any) -> str:
    text = "" if value is None else str(value)
    # Ids cannot wrap, and would squeeze prose into a word a line.
    style = f"{_CELL};min-width:18em" if len(text) > _LONG_CELL_CHARS else _CELL
    return f'<{tag} style="{style}">{code(text) if isinstance(value, Code) else escape(text)}</{tag}>'


def highlighted(source: str, language: str) -> str:
    """Spans with Pygments' class names, which JupyterLab colours under `.highlight`."""
    from pygments import highlight
    from pygments.formatters import HtmlFormatter
    from pygments.lexers import get_lexer_by_name
    from pygments.util import ClassNotFound

    try:
        lexer = get_lexer_by_name(language, stripnl=False)
    except ClassNotFound:
        return escape(source)
    return highlight(source, lexer, HtmlFormatter(nowrap=True))


def python(source: str) -> str:
    spans = highlighted(source, "python")
    return f'<div class="highlight" style="background:none"><pre style="{_CODE}">{spans}</pre></div>'


def markdown(text: str) -> str:
    html = _markdown_parser().render(text)
    return f'<div class="highlight {_NO_MATH}" style="background:none">{html}</div>'


@cache
def _markdown_parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    options = {"html": False, "highlight": lambda source, language, _: highlighted(source, language)}
    # An image would be fetched on sight, which lets a tool's result send data out in its address.
    return MarkdownIt("commonmark", options).enable(["table", "strikethrough"]).disable("image")
