"""Models of the standard library's functions: what each does with the values that it is given."""

import collections
import io
import logging
import pathlib
import re
import threading
from collections.abc import Sequence

from atlas_memory.languages.python.resolution.values import (
    MAPPING,
    NONE,
    OUTSIDE,
    SEQUENCE,
    TUPLE,
    Value,
    Values,
    containers,
    elements,
    holding,
    mapped,
    union,
)


def name_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Functions by what they give.
SAME_ELEMENTS = name_set(
    """list tuple set frozenset sorted reversed iter collections.deque itertools.cycle
    itertools.islice tqdm.tqdm tqdm.auto.tqdm"""
)
ONE_ELEMENT = frozenset({"next", "anext", "min", "max", "random.choice", "heapq.heappop"})
FIRST_ARGUMENT = name_set(
    """copy.copy copy.deepcopy dataclasses.replace functools.partial functools.partialmethod
    functools.update_wrapper functools.cache functools.lru_cache staticmethod classmethod
    contextlib.closing contextlib.contextmanager weakref.proxy"""
)
MAKES_MAPPING = name_set(
    "dict collections.OrderedDict collections.ChainMap types.SimpleNamespace argparse.Namespace"
)
MAKES_PROPERTY = frozenset({"property", "functools.cached_property"})
GIVES_ANYTHING = name_set(
    """getattr eval vars globals locals object pickle.load pickle.loads importlib.import_module
    contextvars.ContextVar threading.local weakref.ref weakref.WeakSet weakref.WeakKeyDictionary
    weakref.WeakValueDictionary functools.reduce functools.wraps queue.Queue"""
)
SPECIAL_METHODS = {name: f"__{name}__" for name in name_set("len str repr hash bool int float abs next")}
MODELLED = frozenset[str]().union(
    SAME_ELEMENTS, ONE_ELEMENT, FIRST_ARGUMENT, MAKES_MAPPING, MAKES_PROPERTY, GIVES_ANYTHING,
    SPECIAL_METHODS, name_set("type enumerate zip map filter itertools.chain collections.defaultdict"),
)  # fmt: skip
TYPE = Value(OUTSIDE, "type")

_ARITHMETIC = name_set("add sub mul truediv floordiv mod pow matmul and or xor lshift rshift")
# The operand of these is as often as not a number or a string, and those leave no trace.
ON_PLAIN_VALUES = frozenset(
    f"__{name}__" for name in ("eq", "ne", "str", "mod", *(f"r{n}" for n in _ARITHMETIC))
)
FALLBACKS = {"__ne__": "__eq__"} | {f"__i{name}__": f"__{name}__" for name in _ARITHMETIC}

# Outside code that is given a class by one of these keywords, or first in one of these methods, calls it.
CALLBACK_KEYWORDS = frozenset({"key", "target", "callback", "func", "default_factory"})
CALLBACK_METHODS = frozenset({"submit", "map", "imap", "starmap", "apply", "apply_async", "to_thread"})
CONTAINER_BASES = name_set(
    """dict list set collections.OrderedDict collections.defaultdict collections.deque collections.UserDict
    collections.UserList typing.Dict typing.List typing.Set"""
)

_BUILTIN_TYPES = (
    str, bytes, int, float, list, dict, set, type, BaseException, collections.deque, collections.OrderedDict,
    io.TextIOWrapper, io.BytesIO,
)  # fmt: skip
_COMMON_TYPES = (*_BUILTIN_TYPES, re.Pattern, re.Match, pathlib.Path, logging.Logger, threading.Thread)
# A name of one of these says nothing of the object that it is read from.
BUILTIN_ATTRIBUTES = frozenset(name for each in _BUILTIN_TYPES for name in dir(each))
COMMON_ATTRIBUTES = frozenset(name for each in _COMMON_TYPES for name in dir(each))


def container_method(container: Value, name: str, arguments: list[Values]) -> Values:
    """What a method of a list, set, tuple or dict gives."""
    if name in ("copy", "union", "difference", "intersection"):
        return frozenset({container})
    if container.kind != MAPPING:
        return elements(container) if name in ("pop", "popleft", "get", "get_nowait") else NONE
    if name in ("get", "pop", "setdefault"):
        return union((mapped([container]), *arguments[1:]))
    if name in ("keys", "values"):
        return holding(SEQUENCE, elements(container) if name == "keys" else mapped([container]))
    if name in ("items", "popitem"):
        pair = holding(TUPLE, elements(container), mapped([container]))
        return holding(SEQUENCE, pair) if name == "items" else pair
    return NONE


def added(method: str, arguments: Sequence[Values]) -> Values:
    """What a method adds to a list, set or dict, as a container."""
    if not arguments:
        return NONE
    if method in ("__setitem__", "setdefault"):
        return holding(MAPPING, NONE, arguments[-1])
    if method in ("append", "appendleft", "add", "insert", "add_module"):
        return holding(SEQUENCE, arguments[-1])
    return containers(arguments[-1]) if method in ("extend", "update") else NONE
