"""Every failure that Dirt expects. Each message is one line that names the cause and the way out."""

from collections.abc import Iterable
from difflib import get_close_matches

_MOST_NAMES_LISTED = 12


class DirtError(Exception):
    """The root of Dirt's errors."""


class ConfigError(DirtError):
    """A config file, variable or setting cannot be used."""


class UnknownNameError(DirtError, LookupError):
    """No server, tool, model or the like has this name."""

    @classmethod
    def among(cls, kind: str, name: str, known: Iterable[str]) -> "UnknownNameError":
        names = sorted(known)
        starts_so = [other for other in names if name and other.startswith(name)]
        if nearest := starts_so or get_close_matches(name, names, n=1):
            hint = f"Did you mean {nearest[0]!r}?"
        elif names:
            more = f" and {len(names) - _MOST_NAMES_LISTED} more" if len(names) > _MOST_NAMES_LISTED else ""
            hint = f"Choose from: {', '.join(names[:_MOST_NAMES_LISTED])}{more}."
        else:
            hint = "There are none."
        return cls(f"No {kind} named {name!r}. {hint}")


class ArgumentError(DirtError, ValueError):
    """Arguments do not fit the tool, prompt or command that they were given to."""


class ServerError(DirtError):
    """A server did not start, crashed, or did not answer in time."""


class ModelError(DirtError):
    """The chat backend is unreachable, has no usable model, or failed to answer."""


class UnknownModelError(ModelError, UnknownNameError):
    """The backend has no model of this name."""


class ContextError(ModelError, ArgumentError):
    """A question cannot fit the model's context."""


class ReplayError(DirtError):
    """A recording cannot be read, or the run differs from it."""
