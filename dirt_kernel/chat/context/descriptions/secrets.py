"""Keeping secrets out of descriptions: by the name that a value has, and by its shape in any text."""

import os
import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from types import ModuleType
from typing import Any

from dirt_kernel.chat.conversation.redaction import Redactor, distinctive
from dirt_kernel.config import masking

HIDDEN = "named like a secret, so its value is not shown"
MARGIN = 400  # characters read past a cut, so that a secret which the cut would split is still recognised

_HOLDS_SECRETS = re.compile(r"(^|_)(secrets|credentials?|auth|cookies?|(api|access)_tokens)$")
_EVERYDAY_NAMES = {"key", "keys", "token", "sig", "signature", "pat"}
_NUMBER_OR_SWITCH = re.compile(r"[-+.\de]{1,8}|true|false|null|none", re.IGNORECASE)  # as a file writes one
_LIKE_A_SECRET = re.compile(r"\S{16,}|(?=.*\d)(?=.*[A-Za-z])\S{6,}")


def is_secret(name: object, value: Any) -> bool:
    """Whether a variable, key or field is a secret. Attention's `key` and a sentence's `token` are none."""
    if not isinstance(name, str) or not _may_be_secret(name):
        return False
    if value is None or isinstance(value, bool | ModuleType) or callable(value):
        return False
    if masking.is_credential_name(name):
        return True
    if isinstance(value, str) and _NUMBER_OR_SWITCH.fullmatch(value):
        return False
    if isinstance(value, str) and name.lower() in _EVERYDAY_NAMES:
        return bool(_LIKE_A_SECRET.fullmatch(value))
    if isinstance(value, str | bytes):
        return masking.is_secret_name(name, value if isinstance(value, str) else "")
    return bool(_HOLDS_SECRETS.search(masking.snake_case(name)))


def secrets_in(variables: Mapping[str, Any]) -> list[str]:
    """The text of the variables that are named like secrets."""
    return [value for name, value in variables.items() if isinstance(value, str) and is_secret(name, value)]


def masked(text: str, known: Iterable[str] = ()) -> str:
    """Text without the `known` secrets, those of the environment, and what looks like one."""
    secrets = _of_environment(tuple(os.environ.values())) | distinctive(known)
    return str(Redactor().redact(text, secrets))


@lru_cache(maxsize=4096)
def _may_be_secret(name: str) -> bool:
    return masking.is_secret_name(name) or bool(_HOLDS_SECRETS.search(masking.snake_case(name)))


@lru_cache(maxsize=1)
def _of_environment(_values: tuple[str, ...]) -> set[str]:
    return distinctive(masking.in_variables(os.environ))
