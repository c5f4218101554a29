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

_CREDENTIAL_NAME = re.compile(
    r"(password|passwd|passphrase|secret|authorization|(^|_)pwd?|(db|sql|mail|smtp|user|admin)_pass"
    r"|(api|secret|private|access|account)_?keys?|(api|access|auth|bearer|refresh)_?token)$"
)
_SECRET_NAME = re.compile(
    r"(key|token|secret|password|passwd|passphrase|credential|cookie|authorization)(_|$)"
    r"|(^|_)(pass|pat|auth|bearer|jwt|sig|signature|keys|secrets|credentials)(_|$)|(^|_)pwd?$"
)
_PLAIN_NAME = re.compile(
    r"_(path|file|dir|url|sock)$"
    r"|(^|_)(sort|foreign|partition|cache|idempotency)_keys?$"
    r"|(^|_)(max|min|bos|eos|pad|unk|sep|cls|mask|stop|page|next|continuation)_token$"
)
_NAME_OF_A_HASH = re.compile(r"(^|_)(sha\d*|commit|revision|checksum|digest)$")
_COLUMN = re.compile(r"(?=.{1,20}$)[a-z]+(_[a-z]+)*")
_ABSOLUTE_PATH = re.compile(r"/|[A-Za-z]:[\\/]")
_PLAIN_HEADERS = {"accept", "content-type", "user-agent"}
_SWITCHES = {"", "true", "false", "none"}

_NAME = re.compile(r"""(?<![\w.-])([\w.-]++)["']?(?:=|: *)["']?""")
_VALUE = re.compile(r"""(?:\{[^{}"']*+\}|[^\s"'&;,])+""")  # ODBC puts a value with a semicolon in braces
_FLAG_AND_VALUE = re.compile(r"""(?<!\S)(?=(--[\w-]+) +["']?([^\s"'-][^\s"']*))""")
_SCHEMES = ("Bearer", "Basic", "Token")
_RANDOM = r"(?=.{24,200}\Z)(?=[\w=-]*\d[a-zA-Z]+\d)(?=[\w=-]*[a-zA-Z0-9]{12})[\w=-]+"
# The shapes that give a secret away in any text. In each, the group is the secret.
SHAPES = (
    r"://[^\s/:@]*+:([^\s/]+)@"  # a password in a URL
    r"|(?<![\w-])((?:sk-|gh[pousr]_|github_pat_|glpat-|xox[abp]-|hf_|AKIA|AIza)"
    r"(?![a-z_-]*+(?![\w-]))[\w-]{16,})"  # a key, and not a name such as hf_hub_download_to_cache
    r"|hooks\.slack\.com/(?:services|workflows|triggers)/([\w/-]+)"
    r"|(?:discord(?:app)?\.com/api/webhooks|webhook\.office\.com/webhookb2)/([\w/@-]+)"
    r"|-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----([^-]+)"
)
_SECRET_BY_SHAPE = re.compile(
    rf"{SHAPES}|(?<![\w-])(sk-[\w-]{{16,}})"
    r"|https?://([^\s/:@]+)@"  # a token in place of a user
    r"""|\b(?:Bearer|Basic) +([^\s"']+)"""
)


@lru_cache(maxsize=1024)
def snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", "_", name).lower()


def is_secret_name(name: str, value: str = "") -> bool:
    """Whether a setting of this name may be a secret. `PWD=/home` and `LABEL_KEY=species` are none."""
    words = snake_case(name)
    if words == "pwd" and _ABSOLUTE_PATH.match(value):
        return False
    if words.endswith("_key") and _COLUMN.fullmatch(value) and not is_credential_name(name):
        return bool(_SECRET_NAME.search(value))
    return bool(_SECRET_NAME.search(words)) and not _PLAIN_NAME.search(words)


def is_credential_name(name: str) -> bool:
    """Whether a name certainly means a secret, as `password` does and `token` does not."""
    return bool(_CREDENTIAL_NAME.search(snake_case(name)))


def _without_placeholders(candidates: Iterable[str]) -> set[str]:
    """The candidates other than switches and `${NAME}`, which a user who is asked for trust must see."""
    return {text for text in candidates if text.lower() not in _SWITCHES and "${" not in text}


def _named_values(text: str) -> Iterator[tuple[str, str]]:
    """Each `name=value` or `name: value` that names a secret, even within another name's value."""
    position = 0
    while name := _NAME.search(text, position):
        position = name.end()
        if is_secret_name(name[1]) and (value := _VALUE.match(text, position)):
            position = value.end()
            yield name[1], value[0]


def _secrets_in(text: str) -> Iterator[str]:
    for match in _SECRET_BY_SHAPE.finditer(text):
        yield match[match.lastindex or 0]
    for name, value in (*_named_values(text), *_FLAG_AND_VALUE.findall(text)):
        if value not in _SCHEMES and is_secret_name(name, value):
            yield value
    if text.startswith(("http://", "https://")):  # hosted servers often put the key in the address
        yield from (part for part in re.split(r"[/?&#]|=(?=\w)", text) if re.fullmatch(_RANDOM, part))


def in_words(words: Sequence[str]) -> set[str]:
    """The secrets in a command line or a URL."""
    found = {secret for word in words for secret in _secrets_in(word)}
    for flag, value in pairwise(words):
        if re.fullmatch(r"--?[\w-]+", flag) and is_secret_name(flag) and not value.startswith("-"):
            found.add(value)
    return _without_placeholders(found)


def in_variables(variables: Mapping[str, str]) -> set[str]:
    """The secrets among environment variables."""
    whole = [
        value
        for name, value in variables.items()
        if is_secret_name(name, value)
        or (re.fullmatch(_RANDOM, value) and not _NAME_OF_A_HASH.search(snake_case(name)))
    ]
    return _without_placeholders(
        [*whole, *(secret for value in variables.values() for secret in _secrets_in(value))]
    )


def in_headers(headers: Mapping[str, str]) -> set[str]:
    """The secrets among HTTP headers: all but the well-known plain ones."""
    values = [value for name, value in headers.items() if name.lower() not in _PLAIN_HEADERS]
    return _without_placeholders([*values, *(secret for value in values for secret in _secrets_in(value))])


def hide(text: str, secrets: Iterable[str]) -> str:
    """`text` with each secret masked, also as a URL or a JSON string would spell it."""
    for spelling in _spellings(frozenset(secrets)):
        text = text.replace(spelling, MASK)
    return text


@lru_cache(maxsize=16)
def _spellings(secrets: frozenset[str]) -> list[str]:
    """Each way to write these secrets, longest first, since one may hold another."""
    spellings = {
        spelling
        for text in secrets
        for spelling in (text, unquote(text), quote(text, "", errors="replace"), json.dumps(text)[1:-1])
        if len(spelling) >= _SHORTEST_HIDDEN_IN_TEXT
    }
    return sorted(spellings, key=len, reverse=True)


def hide_setting(value: str, secrets: frozenset[str]) -> str:
    """A setting's value with its secrets masked. Unlike `hide`, this masks short ones too."""
    if value in secrets:
        return MASK
    value = hide(value, secrets)
    for secret in in_words([value]) - {MASK}:
        value = re.sub(rf"(?<=[=:/ ]){re.escape(secret)}(?!\w)", MASK, value)
    return value
