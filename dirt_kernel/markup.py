"""Text to safe HTML. Whatever a model, tool or file wrote goes through here, and stays text."""

import re
from collections.abc import Iterable, Sequence
from functools import cache
from html import escape
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_block import StateBlock
    from markdown_it.rules_inline import StateInline
    from markdown_it.token import Token

# JupyterLab's own colours where they exist, so that both themes work; plain ones elsewhere.
MUTED = "color:var(--jp-content-font-color2,#777)"
ALARM = "color:var(--jp-error-color1,#c62828)"
_CODE = "white-space:pre-wrap;overflow-wrap:anywhere;margin:4px 0;max-height:28em;overflow:auto"
_CELL = "text-align:left;vertical-align:top;max-width:56em;overflow-wrap:break-word"
_LONG_CELL_CHARS = 60
# Jupyter typesets whatever stands between dollar signs, except under these classes.
_NO_MATH = "tex2jax_ignore mathjax_ignore"
_MATH = "tex2jax_process mathjax_process"
_DISPLAYED_FORMULA = re.compile(r"\$\$([^$`]{1,4000})\$\$|\\\[([^`]{1,4000}?)(?<!\\)\\\]")
# A price or a shell variable is no formula: the dollar signs hug the text, and stand outside any word.
_INLINE_FORMULA = re.compile(
    r"(?<![\w$])\$(?!\s)([^$`\n]{1,500})(?<![\s/:\\-])\$(?![0-9A-Z_{])|\\\(([^`]{1,500}?)\\\)"
)
# Commands that load, link, style or define. A definition would hold for the whole notebook.
_UNSAFE_TEX = re.compile(
    r"\\(?:href|url|style|class|cssId|data|bbox|unicode|mmlToken|require|setOptions|[gex]?def|let|Declare\w+"
    r"|(?:re)?new(?:command|environment|tagform)|Newextarrow|definecolor|mathtoolsset)(?![a-zA-Z])"
)
_DUNDER = re.compile(r"__[^\W_]\w{0,80}__")


class Code(str):
    """Text whose line breaks and indentation matter."""

    __slots__ = ()


class HtmlText(str):
    """Text that has an HTML form too, such as a link."""

    html: str

    @classmethod
    def of(cls, text: str, html: str) -> "HtmlText":
        made = cls(text)
        made.html = html
        return made


def html_of(text: str) -> str:
    return text.html if isinstance(text, HtmlText) else escape(text)


def joined(separator: str, parts: Sequence[str]) -> HtmlText:
    return HtmlText.of(separator.join(parts), escape(separator).join(map(html_of, parts)))


def line(text: str, style: str = "") -> str:
    return f'<div class="{_NO_MATH}" style="white-space:pre-wrap;{style}">{html_of(text)}</div>'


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
    text = value if isinstance(value, str) else "" if value is None else str(value)
    # Ids cannot wrap, and would squeeze prose into a word a line.
    style = f"{_CELL};min-width:18em" if len(text) > _LONG_CELL_CHARS else _CELL
    return f'<{tag} style="{style}">{code(text) if isinstance(value, Code) else html_of(text)}</{tag}>'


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


def python(text: str) -> str:
    return source(text, "python")


def source(text: str, language: str) -> str:
    spans = highlighted(text, language)
    return f'<div class="highlight" style="background:none"><pre style="{_CODE}">{spans}</pre></div>'


def markdown(text: str) -> str:
    html = _markdown_parser().render(text)
    return f'<div class="highlight {_NO_MATH}" style="background:none">{html}</div>'


@cache
def _markdown_parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    options = {"html": False, "highlight": lambda source, language, _: highlighted(source, language)}
    # An image would be fetched on sight, which lets a tool's result send data out in its address.
    parser = MarkdownIt("commonmark", options).enable(["table", "strikethrough"]).disable("image")
    parser.block.ruler.before("fence", "formula", _formula_block, {"alt": ["paragraph"]})
    parser.inline.ruler.before("escape", "formula", _formula_or_dunder)
    parser.add_render_rule("formula", _formula_html)
    return parser


def _formula_block(state: "StateBlock", start: int, end: int, silent: bool) -> bool:
    """A formula on lines of its own, among which a lone `=` or `-` must not start a heading or a list."""
    found = _DISPLAYED_FORMULA.match(state.src, state.bMarks[start] + state.tShift[start])
    if not found or state.is_code_block(start) or re.search(r"\n\s*[\n>]", found[0]):
        return False
    last = start + found[0].count("\n")
    if last >= end or state.src[found.end() : state.eMarks[last]].strip():
        return False
    if not silent:
        token = state.push("formula", "div", 0)
        token.content, token.markup = found[1] or found[2], r"\[%s\]"
        state.line = last + 1
    return True


def _formula_or_dunder(state: "StateInline", silent: bool) -> bool:
    """Keeps emphasis and escapes out of LaTeX, and out of names such as `__call__`."""
    for pattern, delimiters in ((_DISPLAYED_FORMULA, r"\[%s\]"), (_INLINE_FORMULA, r"\(%s\)"), (_DUNDER, "")):
        if found := pattern.match(state.src, state.pos, state.posMax):
            if not silent:
                token = state.push("formula" if delimiters else "text", "span", 0)
                token.content, token.markup = found[found.lastindex or 0], delimiters
            state.pos = found.end()
            return True
    return False


def _formula_html(_renderer: object, tokens: Sequence["Token"], index: int, *_: object) -> str:
    """The formula's source, marked for the MathJax that comes with Jupyter."""
    token = tokens[index]
    marks = _NO_MATH if _UNSAFE_TEX.search(token.content) else _MATH
    return f'<{token.tag} class="{marks}">{escape(token.markup % token.content)}</{token.tag}>'
