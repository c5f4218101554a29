"""Blanking the preprocessor syntax that would break a parse. Spaces replace it, so positions stay.

Every branch of an `#if` is kept, since any may be the one that is built. The exceptions are `#if 0`, and
the later ones of branches that each open the same bracket.
"""

import re
from typing import NamedTuple

STRING = rb'"(?:\\.|[^"\\\n])*+"'
_SPACES = bytes(byte if byte == ord("\n") else ord(" ") for byte in range(256))
_COMMENT_OR_LITERAL = re.compile(
    rb"""//(?:\\\n|[^\n])*+|/\*.*?(?:\*/|\Z)|R"(\w{0,16})\(.*?(?:\)\1"|\Z)|'(?:\\.|[^'\\\n])'|%b?""" % STRING,
    re.DOTALL,
)
_DIRECTIVE = re.compile(rb"^[ \t]*#[ \t]*(\w*)((?:\\\n|[^\n])*+)", re.MULTILINE)
_MACRO = rb"(?:[A-Z][A-Z0-9]*+_[A-Z0-9_]++|[A-Z]{3,}+)\b"
_NOISE = re.compile(
    rb"""
    ^[ \t]*+(?:(?:static|inline|extern|"C"|virtual|constexpr|template[ ]?<[^<>\n]*>)\s++){0,4}
        (%b)(?=\s++(?!const\b)[a-zA-Z_]\w*+(?:::|<|[\s*&]++[a-zA-Z_]))  # API Tensor f()
    | \b(?:class|struct)[ ]++(%b)(?=[ ]++(?!final\b)\w++\s*+(?:[:{]|final\b))  # class API Name {
    | \b(Py_(?:BEGIN|END)_ALLOW_THREADS|PyObject_(?:VAR_)?HEAD)\b
    | ^[ \t]*+((?=[A-Z_]*(?:BEGIN|END)(?:_|\b))(?=[A-Z_]*(?:NAMESPACE|DECLS))\w++(?:\(\w*\))?)[ \t]*$
    | \(((?:\w++::){1,9})\*\)  # the cast to (Class::*), which the grammar lacks
    """
    % (_MACRO, _MACRO),
    re.MULTILINE | re.VERBOSE,
)


class Directive(NamedTuple):
    word: bytes
    rest: bytes
    start: int
    line: int


class _Branch(NamedTuple):
    start: int
    is_dead: bool
    ends_choice: bool  # whether the branches after it are dead too


def preprocessed(source: bytes) -> tuple[bytes, list[Directive]]:
    """The code alone, and the `#include` and `#define` lines that were in it."""
    text = _COMMENT_OR_LITERAL.sub(_without_prose, source)
    code, kept = bytearray(text), []
    branches: list[_Branch] = []  # one for each open `#if`
    line, counted = 1, 0
    for found in _DIRECTIVE.finditer(text):
        (word, rest), start = found.groups(), found.start()
        line, counted = line + text.count(b"\n", counted, start), start
        _blank(code, *found.span())
        is_dead = bool(branches) and branches[-1].is_dead
        if word.startswith(b"if"):
            branches.append(_Branch(start, is_dead or rest.strip() == b"0", is_dead))
        elif word.startswith((b"el", b"endif")) and branches:
            ended = branches.pop()
            if is_dead:
                _blank(code, ended.start, start)
            if word != b"endif":
                ends_choice = ended.ends_choice or not is_balanced(code[ended.start : start])
                branches.append(_Branch(start, ends_choice, ends_choice))
        elif word in (b"include", b"define") and not is_dead:
            kept.append(Directive(word, rest, start, line))
    for found in _NOISE.finditer(bytes(code)):
        _blank(code, *found.span(found.lastindex or 0))
    return bytes(code), kept


def is_balanced(code: bytes | bytearray) -> bool:
    bare = re.sub(STRING + b"?", b"", code)
    return bare.count(b"{") == bare.count(b"}") and bare.count(b"(") == bare.count(b")")


def _without_prose(found: re.Match[bytes]) -> bytes:
    """Plain strings stay, since bindings are named by them."""
    text = found[0]
    if text.startswith(b'"'):
        return text
    blank = text.translate(_SPACES)
    return blank if text.startswith(b"/") else b"0" + blank[1:]


def _blank(code: bytearray, start: int, end: int) -> None:
    code[start:end] = code[start:end].translate(_SPACES)
