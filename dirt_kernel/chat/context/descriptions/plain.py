"""Python's own objects: values, containers, configs, code, and whatever no other kind claims."""

import dataclasses
import datetime
import inspect
import sys
from collections import deque
from collections.abc import Iterable, Mapping, Sized
from contextlib import suppress
from enum import Enum
from itertools import islice
from numbers import Number
from pathlib import Path, PurePath
from typing import Any

from dirt_kernel.chat.context.descriptions.secrets import MARGIN, is_secret, masked, secrets_in
from dirt_kernel.chat.context.descriptions.text import MAX_CHARS, Parts, a, cut, label, listed
from dirt_kernel.config.masking import MASK

SCALARS = (Number, type(None), range, slice, Enum, datetime.date, datetime.time, datetime.timedelta)
COLLECTIONS = (list, tuple, set, frozenset, deque, bytes, bytearray)
SHORT_TEXT = 80
MOST_ITEMS, MOST_KEYS, DEEPEST = 10, 40, 4


def scalar(value: Any) -> Parts:
    yield "None" if value is None else f"{a(value)}: {value}"


def string(value: str) -> Parts:
    yield f"a string of {len(value)} characters:\n{value[: MAX_CHARS + MARGIN]}"


def path(value: PurePath) -> Parts:
    yield f"the path {str(value)!r}"
    found = Path(value)
    yield "It is a folder" if found.is_dir() else "It is a file" if found.exists() else "It does not exist"


def exception(value: BaseException) -> Parts:
    yield a(value)
    yield f"Its message: {value}"


def environment(value: Mapping[str, str]) -> Parts:
    yield f"the {len(value)} environment variables, whose values are not shown"


def iterator(value: Any) -> Parts:
    source = f" from {value.__qualname__}" if inspect.isgenerator(value) else ""
    yield f"{a(value)}{source}, an iterator whose items are not shown, since that would use them up"


def delayed(value: Any) -> Parts:
    yield f"the lazy Dask task {value.key}, not computed"


def collection(value: Any) -> Parts:
    head = f"{a(value)} of length {len(value)}"
    if len(value) <= MOST_ITEMS and all(isinstance(item, int | float | str) for item in value):
        yield f"{head}: {sample(value)}"
    else:
        yield f"{head}, starting with {a(next(iter(value)))}"
        yield f"It holds {sample(value)}"


def mapping(value: Mapping[Any, Any]) -> Parts:
    yield f"{a(value)} of length {len(value)} with the keys {listed(map(sample, value), MOST_KEYS)}"
    # Another kind of mapping may load each value that is asked for, as an .npz or HDF5 file does.
    if (held := _items_in_memory(value)) is not None:
        yield f"It holds {sample(held)}"


def record(value: Any) -> Parts:
    fields = _fields(value) or {}
    yield f"{a(value)} with the fields {listed(fields, MOST_KEYS)}"
    yield f"It holds {sample(fields)}"


def omegaconf(value: Any) -> Parts:
    keys = f" with the keys {listed(map(label, value), MOST_KEYS)}" if isinstance(value, Mapping) else ""
    yield f"{a(value)} of length {len(value)}{keys}"
    # Unresolved, since `${oc.env:KEY}` would read the environment.
    yield f"It holds {sample(sys.modules['omegaconf'].OmegaConf.to_container(value, resolve=False))}"


def module(value: Any) -> Parts:
    yield f"the module {value.__name__}"
    if isinstance(version := vars(value).get("__version__"), str):
        yield f"Its version is {version}"
    yield f"It has {listed(_public(vars(value).get('__all__') or vars(value)), 100)}"


def function(value: Any) -> Parts:
    yield f"the function {getattr(value, '__qualname__', '')}{_signature(value)}"
    yield _code(value)


def class_(value: type) -> Parts:
    yield f"the class {value.__qualname__}{_signature(value)}"
    if len(code := _code(value)) > MAX_CHARS:
        yield f"Its methods: {listed(_methods(value), MOST_KEYS)}"
    yield code


def other(value: Any) -> Parts:
    yield a(value)
    fields = getattr(value, "__dict__", {})
    with suppress(Exception):
        if isinstance(value, Sized):
            yield f"Its length is {len(value)}"
    with suppress(Exception):
        if inspect.getattr_static(type(value), "__repr__") is not object.__repr__:
            shown = masked(repr(value)[: MAX_CHARS + MARGIN], secrets_in(fields))
            yield f"It prints as {cut(shown, MAX_CHARS // 2)}"
    if public := {name: fields[name] for name in islice(_public(fields), MOST_KEYS + 1)}:
        yield f"Its attributes: {sample(public, MAX_CHARS // 2)}"
    if methods := _methods(type(value)):
        yield f"Its methods: {listed(methods, MOST_KEYS)}"


def is_named_tuple(value: Any) -> bool:
    return isinstance(value, tuple) and hasattr(value, "_fields")


def sample(value: Any, room: int = MAX_CHARS, depth: int = 0) -> str:
    """Like `repr`, but of about `room` characters, without secrets, and calling no unknown `repr`."""
    if isinstance(value, str | bytes | bytearray):
        if len(value) <= SHORT_TEXT:
            return repr(value)
        return cut(masked(repr(value[: SHORT_TEXT + MARGIN])), SHORT_TEXT)
    if isinstance(value, (*SCALARS, PurePath)):
        return str(value)
    fields = _fields(value)
    if fields is None and not isinstance(value, (dict, *COLLECTIONS)):
        from dirt_kernel.chat.context.descriptions.kinds import summary  # which imports this module

        return f"<{cut(summary(value), SHORT_TEXT)}>"
    if fields is not None:
        return f"{type(value).__name__}({_entries(fields, '{}=', room, depth)})"
    if isinstance(value, dict):
        return f"{{{_entries(value, '{!r}: ', room, depth)}}}"
    brackets = "()" if isinstance(value, tuple) else "{}" if isinstance(value, set | frozenset) else "[]"
    return f"{brackets[0]}{_entries(value, '', room, depth)}{brackets[1]}"


def _entries(held: Any, key_format: str, room: int, depth: int) -> str:
    """A container's first entries. Each may take half of the room that is left."""
    pairs = held.items() if key_format else ((None, item) for item in held)
    written: list[str] = []
    for key, item in islice(pairs, MOST_KEYS if key_format else MOST_ITEMS):
        if room <= 0 or depth >= DEEPEST:
            break
        text = repr(MASK) if is_secret(key, item) else sample(item, room // 2, depth + 1)
        written.append(cut(key_format.format(key), SHORT_TEXT) + text)
        room -= len(written[-1]) + len(", ")
    return ", ".join(written + ["..."] * (len(written) < len(held)))


def _items_in_memory(value: Mapping[Any, Any]) -> dict[Any, Any] | None:
    if isinstance(value, dict):
        return value
    is_plain = any(base.__module__ in ("builtins", "collections") for base in type(value).__mro__[:-1])
    return dict(islice(value.items(), MOST_KEYS + 1)) if is_plain else None


def _fields(value: Any) -> dict[str, Any] | None:
    """The fields of a dataclass, a named tuple, a namespace or a pydantic model."""
    kind = type(value)
    if dataclasses.is_dataclass(kind):
        return {field.name: getattr(value, field.name, None) for field in dataclasses.fields(kind)}
    if is_named_tuple(value):
        return dict(zip(value._fields, value, strict=True))
    if any(base.__name__ in ("Namespace", "SimpleNamespace", "BaseModel") for base in kind.__mro__):
        return dict(vars(value))
    return None


def _public(names: Iterable[str]) -> Iterable[str]:
    return (name for name in names if not name.startswith("_"))


def _methods(kind: type) -> list[str]:
    """Its own first, then those that it inherits."""
    members = {name: None for base in kind.__mro__ for name in _public(vars(base))}
    return [name for name in members if inspect.isroutine(inspect.getattr_static(kind, name))]


def _signature(value: Any) -> str:
    """With defaults as `sample` writes them, since one may be a whole data set."""
    try:
        signature = inspect.signature(value)
    except (TypeError, ValueError):  # compiled code may have none
        return ""
    parameters = [
        each if each.default is each.empty else each.replace(default=_Written(each.name, each.default))
        for each in signature.parameters.values()
    ]
    return str(signature.replace(parameters=parameters))


class _Written:
    def __init__(self, name: str, value: Any) -> None:
        self._text = repr(MASK) if is_secret(name, value) else sample(value, SHORT_TEXT)

    def __repr__(self) -> str:
        return self._text


def _code(value: Any) -> str:
    with suppress(OSError, TypeError):
        return f"Its code:\n{inspect.getsource(value)}"
    # Python finds no source for a class that a cell defines, but does for its methods.
    with suppress(OSError, TypeError):
        if methods := [inspect.getsource(each) for each in vars(value).values() if inspect.isfunction(each)]:
            return "The code of its methods:\n" + "\n".join(methods)
    return f"Its documentation:\n{inspect.getdoc(value) or 'none'}"
