"""Short descriptions of a notebook's variables, which take the same time whatever their size."""

import inspect
import reprlib
import sys
from collections.abc import Mapping, Sized
from itertools import islice
from typing import Any

MAX_CHARS = 1500  # for each variable
ROWS, COLUMNS = 5, 30


class Description(str):
    """What `describe` gives. Describing it again changes nothing, so a turn can be asked again."""

    __slots__ = ()


def describe(value: Any) -> Description:
    if isinstance(value, Description):
        return value
    try:
        text = _describe(value)
    except Exception:  # any object's `len` or `repr` may fail
        text = f"a {type(value).__name__}"
    return Description(text if len(text) <= MAX_CHARS else f"{text[:MAX_CHARS]}...")


def _describe(value: Any) -> str:
    kind = type(value).__name__
    pandas = sys.modules.get("pandas")  # there is no DataFrame unless the user has imported it
    if pandas and isinstance(value, pandas.Series | pandas.DataFrame):
        frame = pandas.DataFrame(value.iloc[:ROWS])
        shown = frame.iloc[:, :COLUMNS]
        columns = ", ".join(f"{name} ({dtype})" for name, dtype in shown.dtypes.items())
        rows = shown.map(lambda cell: str(cell)[:40]).to_csv(lineterminator="\n").strip()
        return (
            f"a {kind} of {len(value)} rows and {frame.shape[1]} columns: {columns}. Its first rows:\n{rows}"
        )
    if inspect.isroutine(value) or inspect.isclass(value):
        return f"this code:\n{inspect.getsource(value)}"
    if isinstance(value, str):
        return f"a string of {len(value)} characters:\n{value[:MAX_CHARS]}"
    if hasattr(value, "shape") and hasattr(value, "dtype"):
        return f"a {kind} of shape {tuple(value.shape)} and type {value.dtype}:\n{value}"
    size = f" of length {len(value)}" if isinstance(value, Sized) else ""
    return f"a {kind}{size}: {_Sampler().repr(value)}"


class _Sampler(reprlib.Repr):
    def __init__(self) -> None:
        super().__init__()
        self.maxlevel, self.maxstring, self.maxother = 3, 80, 400
        self.maxlist = self.maxtuple = self.maxset = self.maxdict = 10

    def repr1(self, x: Any, level: int) -> str:
        # `reprlib` sorts all the keys of a dict or set, and prints their subclasses and bytes whole.
        if isinstance(x, Mapping):
            x = dict(islice(x.items(), self.maxdict + 1))
        elif isinstance(x, set | frozenset):
            x = set(islice(x, self.maxset + 1))
        elif isinstance(x, list | bytes):
            x = x[: self.maxstring]
        return super().repr1(x, level)
