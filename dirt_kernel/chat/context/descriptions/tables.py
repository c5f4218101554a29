"""Data frames and their like."""

import csv
import io
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from dirt_kernel.chat.context.descriptions.arrays import MOST_READ, value_range
from dirt_kernel.chat.context.descriptions.plain import MOST_KEYS, sample
from dirt_kernel.chat.context.descriptions.secrets import MARGIN, is_secret, masked
from dirt_kernel.chat.context.descriptions.text import Parts, a, cut, label, listed
from dirt_kernel.config.masking import MASK

ROWS, COLUMNS, CELL_CHARS = 5, 30, 40
MOST_TYPED, MOST_NAMED = 12, 80  # columns


def pandas_frame(value: Any) -> Parts:
    yield from columns(f"{a(value)} of {len(value)} rows and", value.columns, value.dtypes.array)
    yield from _pandas_rows(value.iloc[:ROWS, :COLUMNS])
    if value.size <= MOST_READ:
        counts = [f"{label(name)} {count}" for name, count in value.isna().sum().items() if count]
        if counts:
            yield f"Missing values: {listed(counts, MOST_TYPED)}"


def pandas_series(value: Any) -> Parts:
    yield f"{a(value)} of {len(value)} rows: {label(value.name)} ({value.dtype})"
    if len(value) <= MOST_READ and (values := value.to_numpy()).dtype.kind in "iufmM":
        yield f"Its range is {value_range(values)}"
    yield from _pandas_rows(value.iloc[:ROWS].to_frame())


def polars_frame(value: Any) -> Parts:
    yield from columns(f"a Polars DataFrame of {value.height} rows and", value.columns, value.dtypes)
    yield first_rows(value.columns, value.head(ROWS).rows())


def polars_series(value: Any) -> Parts:
    yield f"a Polars Series of {len(value)} rows: {label(value.name)} ({value.dtype})"
    yield first_rows([value.name], value.head(ROWS).to_frame().rows())


def polars_lazy_frame(value: Any) -> Parts:
    yield "a Polars LazyFrame, not collected"
    schema = value.collect_schema()  # which may read a file's header
    yield from columns("It has", schema.names(), schema.dtypes())


def dask_frame(value: Any) -> Parts:
    head = f"a lazy Dask {type(value).__name__}, not computed,"
    if value.ndim == 2:
        yield from columns(f"{head} of", value.columns, value.dtypes.array)
    else:
        yield f"{head} of type {value.dtype}"
    yield f"It has {value.npartitions} partitions"


def annotated_data(value: Any) -> Parts:
    yield f"an AnnData of {value.n_obs} observations and {value.n_vars} variables"
    for part in ("obs", "var", "obsm", "varm", "obsp", "layers", "uns"):
        if names := [name for name in getattr(value, part) if name is not None]:
            yield f"{part}: {listed(map(label, names), MOST_KEYS, len(names))}"
    yield f"var_names: {listed(value.var_names, ROWS, value.n_vars)}"
    if value.isbacked or value.is_view:  # whose X is read or copied when it is asked for
        yield "It is backed by a file" if value.isbacked else "It is a view"
    else:
        yield f"X is {sample(value.X)}"


def columns(head: str, names: Sequence[Any], types: Sequence[Any]) -> Parts:
    """In a wide table, the names matter more than the type of each."""
    head = f"{head} {len(names)} columns"
    if len(names) <= MOST_TYPED:
        typed = (f"{label(name)} ({kind})" for name, kind in zip(names, types, strict=True))
        yield f"{head}: {listed(typed, MOST_TYPED)}"
    else:
        yield f"{head}: {listed(map(label, names), MOST_NAMED, len(names))}"
        counts = Counter(types).most_common()
        yield f"Their types: {listed((f'{count} {kind}' for kind, count in counts), MOST_TYPED)}"


def first_rows(names: Sequence[Any], rows: Iterable[Sequence[Any]], delimiter: str = ",") -> str:
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, lineterminator="\n")
    writer.writerow(names[:COLUMNS])
    writer.writerows(map(_cell, names[:COLUMNS], row) for row in rows)
    return f"Its first rows:\n{text.getvalue().rstrip()}"


def _pandas_rows(head: Any) -> Parts:
    index = ", ".join(map(str, filter(None, head.index.names)))
    yield first_rows([index, *head.columns], head.itertuples(name=None))
    if type(head.index).__name__ != "RangeIndex":
        yield f"The first column there is its index, {a(head.index)} of type {head.index.dtype}"


def _cell(column: Any, value: Any) -> str:
    if is_secret(column, value):
        return MASK
    text = sample(value, CELL_CHARS) if isinstance(value, dict | list) else str(value)
    return text if len(text) <= CELL_CHARS else cut(masked(text[: CELL_CHARS + MARGIN]), CELL_CHARS)
