"""Taking the secrets out of what is saved, and nothing else.

A secret is masked where its name or shape gives it away. Elsewhere it is masked only if it is no ordinary
word: with the password `postgres`, an answer about postgres stays as it was.
"""

import re
from collections.abc import Callable, Iterable
from typing import Any

from dirt_kernel.config import masking
from dirt_kernel.config.masking import MASK

ECHO = "dirt-echo"  # the type of what a service wants sent back
# Its sealed parts look like keys, but open nothing, and the service refuses one that was changed.
_SEALED = ("thought_signature", "signature", "encrypted_content", "data")
_MOST_REMEMBERED = 200  # secrets; each costs a pass over all later text

_ORDINARY = re.compile(r"[A-Za-z][a-z]{0,7}|[A-Z]{1,8}|[a-z]{1,8}_[a-z]{1,8}|\d{1,6}")
_LETTERS_AND_DIGITS = r"(?=\S*\d)(?=\S*[A-Za-z])"
_LIKE_A_TOKEN = re.compile(rf"{_LETTERS_AND_DIGITS}[\w.~+/=:-]{{8,}}|(?![a-z]+$)[\w.-]{{16,}}", re.ASCII)
_LIKE_A_KEY = re.compile(r"(?=[\w.+/=-]*\d[A-Za-z]+\d)(?=[\w.+/=-]*[A-Za-z\d]{12})[\w.+/=-]{16,}", re.ASCII)
_LIKE_A_PASSWORD = re.compile(rf"{_LETTERS_AND_DIGITS}[^()\[\]]{{6,}}")
_WORDS = re.compile(r"[A-Za-z][a-z]*([ _][a-z]+)*|[A-Z_]+")
_PLACEHOLDER = re.compile(r"\$\{?[A-Z_]+\}?|\{[\w.]*\}|<[\w -]+>|%s")

_SHAPE = re.compile(rf"{masking.SHAPES}|\bBearer +((?=[\w.~+/-]*\d)[\w.~+/=-]{{16,}})")
_NAME = re.compile(r"""(?<![\w.-])([\w.-]{2,80}+)\\?["']?(?: ?= ?|: ?)""")
_VALUE = re.compile(
    r"""\\?(["'])(?P<quoted>(?:(?:Bearer|Basic|Token) )?(?:(?!\\?\1)\S)++)\\?\1"""
    r"""|(?P<bare>(?:\{[^{}"'\n]*+\}|[^\s"'&;,\\])+)"""
)


def distinctive(secrets: Iterable[str]) -> set[str]:
    """The secrets that can be masked anywhere without changing ordinary text."""
    return {
        secret
        for secret in secrets
        if not _ORDINARY.fullmatch(secret) or ("_" in secret and masking.is_secret_name(secret))
    }


class Redactor:
    """Masks JSON data. A secret that it has once seen under its name, it masks everywhere from then on."""

    def __init__(self) -> None:
        self._seen: dict[str, None] = {}

    def redact(self, data: Any, secrets: Iterable[str]) -> Any:
        data = _mapped(data, self._mask_in_place)
        self._seen = dict.fromkeys(list(self._seen)[-_MOST_REMEMBERED:])
        everywhere = frozenset([*secrets, *distinctive(self._seen)])
        return _mapped(data, lambda text, *_: masking.hide(text, everywhere))

    def _mask_in_place(self, text: str, name: str, is_variable: bool) -> str:
        # A description of a string ends in the string.
        value = text.rpartition("\n")[2] if is_variable else text
        if _is_secret(name, value, is_variable):
            return self._mask(value)
        return self._mask_named(_SHAPE.sub(self._mask_shape, text), is_variable)

    def _mask_shape(self, match: re.Match[str]) -> str:
        group, text = match.lastindex or 0, match.string
        if _PLACEHOLDER.fullmatch(match[group]):
            return match[0]
        start, end = match.span(group)
        return text[match.start() : start] + self._mask(match[group]) + text[end : match.end()]

    def _mask_named(self, text: str, is_variable: bool) -> str:
        """Mask each `name=value` or `"name": "value"` that holds a secret, but not code that passes one."""
        pieces, done, read = [], 0, 0
        for name in _NAME.finditer(text):
            if name.start() < read or not masking.is_secret_name(name[1]):
                continue
            if not (value := _VALUE.match(text, name.end())):
                continue
            kind, read = "quoted" if value["quoted"] else "bare", value.end()
            is_setting = _is_setting(name, value)
            is_literal = kind == "quoted" or is_setting or _LIKE_A_PASSWORD.fullmatch(value[kind])
            if not is_literal or _PLACEHOLDER.fullmatch(value[kind]):
                continue
            if _is_secret(name[1], value[kind], is_variable or is_setting):
                pieces += [text[done : value.start(kind)], self._mask(value[kind])]
                done = value.end(kind)
        return "".join([*pieces, text[done:]])

    def _mask(self, secret: str) -> str:
        if not _WORDS.fullmatch(secret):
            self._seen[secret] = None
        return MASK


def _is_setting(name: re.Match[str], value: re.Match[str]) -> bool:
    """Whether `name=value` stands in a connection string, a query or a list of environment variables."""
    before = name.string[max(0, name.start() - 2) : name.start()].rstrip(" ")
    is_in_a_list = before.endswith((";", "?", "&")) or name.string.startswith(";", value.end())
    return name[0] == f"{name[1]}=" and (is_in_a_list or name[1].isupper())


def _is_secret(name: str, value: str, is_setting: bool) -> bool:
    """Under a name with other meanings, as `token` has, the value decides."""
    if not value or not masking.is_secret_name(name, value):
        return False
    if masking.is_credential_name(name):
        return True
    words = masking.snake_case(name)
    if words.endswith("token"):
        return bool(_LIKE_A_TOKEN.fullmatch(value))
    # In a tool's data, a bare `key` is the id of a row.
    return (is_setting or words not in ("key", "keys")) and bool(_LIKE_A_KEY.fullmatch(value))


def _mapped(
    value: Any,
    change: Callable[[str, str, bool], str],
    name: str = "",
    parent: str = "",
    in_echo: bool = False,
) -> Any:
    """JSON data with each string changed. `change` also gets its key, and whether it describes a variable."""
    if isinstance(value, dict):
        in_echo = in_echo or value.get("type") == ECHO
        base64 = "data" if value.get("type") in ("image", "audio") else "blob" if "uri" in value else None
        kept = _SEALED if in_echo else (base64,)
        return {
            _mapped(key, change): item if key in kept else _mapped(item, change, str(key), name, in_echo)
            for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [_mapped(item, change, name, in_echo=in_echo) for item in value]
    return change(value, name, parent == "variables") if isinstance(value, str) else value
