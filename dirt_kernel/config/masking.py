"""Finds the secrets in a server's settings, so that they can be hidden wherever they turn up."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import pairwise
from urllib.parse import quote, unquote

MASK = "***"
# Hiding every "1" or "ab" in a log would ruin it. Shorter secrets are hidden in the settings only.
_SHORTEST_HIDDEN_IN_TEXT = 4

_SECRET_NAME = re.compile(
    r"(key|token|secret|password|passwd|passphrase|credential|cookie|authorization)(_|$)"
    r"|(^|_)(pass|pat|auth|bearer|jwt|sig|signature|keys|secrets|credentials)(_|$)|_pwd$"
)
_NAME_OF_A_PLACE = re.compile(r"_(path|file|dir|url|sock)$")
_PLAIN_HEADERS = {"accept", "content-type", "user-agent"}
_SWITCHES = {"", "true", "false", "none"}

_NAME = re.compile(r"""(?<![\w.-])([\w.-]++)["']?(?:=|: *)["']?""")
_VALUE = re.compile(r"""[^\s"'&;,]+""")
_FLAG_AND_VALUE = re.compile(r"""(?<!\S)(?=(--[\w-]+) +["']?([^\s"'-][^\s"']*))""")
_SCHEMES = ("Bearer", "Basic", "Token")
_RANDOM = r"(?=.{24,200}\Z)(?=[\w=-]*\d[a-zA-Z]+\d)(?=[\w=-]*[a-zA-Z0-9]{12})[\w=-]+"
_SECRET_BY_SHAPE = re.compile(
    r"://[^\s/:@]*+:([^\s/]+)@"  # a password in a URL
    r"|https?://([^\s/:@]+)@"  # a token in place of a user
    r"""|\b(?:Bearer|Basic) +([^\s"']+)"""
    r"|(?<![\w-])((?:sk-|gh[pousr]_|github_pat_|glpat-|xox[abp]-|hf_|AKIA|AIza)[\w-]{16,})"
)


def is_secret_name(name: str) -> bool:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", "_", name).lower()
    return bool(_SECRET_NAME.search(words)) and not _NAME_OF_A_PLACE.search(words)


def _real(candidates: Iterable[str]) -> set[str]:
    """`${TOKEN}` only names a secret, and whoever is asked to trust it has to see it."""
    return {text for text in candidates if text.lower() not in _SWITCHES and "${" not in text}


def _named_values(text: str) -> Iterator[tuple[str, str]]:
    """Each `name=value` or `name: value` that names a secret, even within another name's value."""
    position = 0
    while name := _NAME.search(text, position):
        position = name.end()
        if is_secret_name(name[1]) and (value := _VALUE.match(text, position)):
            position = value.end()
            yield name[1], value[0]


def _within(text: str) -> Iterator[str]:
    for match in _SECRET_BY_SHAPE.finditer(text):
        yield match[match.lastindex or 0]
    for name, value in (*_named_values(text), *_FLAG_AND_VALUE.findall(text)):
        if value not in _SCHEMES and is_secret_name(name):
            yield value
    if text.startswith(("http://", "https://")):  # hosted servers often put the key in the address
        yield from (part for part in re.split(r"[/?&#]|=(?=\w)", text) if re.fullmatch(_RANDOM, part))


def in_words(words: Sequence[str]) -> set[str]:
    """The secrets in a command line or a URL."""
    found = {secret for word in words for secret in _within(word)}
    for flag, value in pairwise(words):
        if re.fullmatch(r"--?[\w-]+", flag) and is_secret_name(flag) and not value.startswith("-"):
            found.add(value)
    return _real(found)


def in_variables(variables: Mapping[str, str]) -> set[str]:
    whole = [v for name, v in variables.items() if is_secret_name(name) or re.fullmatch(_RANDOM, v)]
    return _real([*whole, *(secret for value in variables.values() for secret in _within(value))])


def in_headers(headers: Mapping[str, str]) -> set[str]:
    values = [value for name, value in headers.items() if name.lower() not in _PLAIN_HEADERS]
    return _real([*values, *(secret for value in values for secret in _within(value))])


def hide(text: str, secrets: Iterable[str]) -> str:
    """`text` with each secret masked, also as a URL or a JSON string would spell it."""
    for spelling in _spellings(frozenset(secrets)):
        text = text.replace(spelling, MASK)
    return text


@lru_cache(maxsize=16)
def _spellings(secrets: frozenset[str]) -> list[str]:
    """Longest first, since one secret may hold another."""
    spellings = {
        spelling
        for text in secrets
        for spelling in (text, unquote(text), quote(text, "", errors="replace"), json.dumps(text)[1:-1])
        if len(spelling) >= _SHORTEST_HIDDEN_IN_TEXT
    }
    return sorted(spellings, key=len, reverse=True)


def hide_setting(value: str, secrets: frozenset[str]) -> str:
    """Like `hide`, and however short the secret is."""
    if value in secrets:
        return MASK
    value = hide(value, secrets)
    for secret in in_words([value]) - {MASK}:
        value = re.sub(rf"(?<=[=:/ ]){re.escape(secret)}(?!\w)", MASK, value)
    return value
