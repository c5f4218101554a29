"""Arrays and tensors. A large one is sampled, and a lazy one is not computed."""

import math
import sys
from collections.abc import Callable
from typing import Any

from dirt_kernel.chat.context.descriptions.plain import MOST_ITEMS, MOST_KEYS, sample
from dirt_kernel.chat.context.descriptions.text import MAX_CHARS, Parts, a, listed

MOST_READ = 1_000_000  # values
# A larger array is sampled in a few runs of neighbours, since each place read may be a seek on a disk.
RUNS, RUN_LENGTH = 16, 1024


def numpy_array(value: Any) -> Parts:
    yield _head(value)
    yield from _contents(value.T if value.size > MOST_READ and value.flags.f_contiguous else value)


def tensor(value: Any) -> Parts:
    layout = str(value.layout).removeprefix("torch.")
    traits = [layout] * (layout != "strided") + ["requires_grad"] * value.requires_grad
    yield ", ".join([f"{_head(value)} on {value.device}", *traits])
    if value.is_meta:
        yield "It holds no data"
    elif layout == "strided":
        yield from _contents(value.detach(), _tensor_as_numpy)
    else:
        yield from _stored(value.detach()._values() if value.is_sparse else value.values(), _tensor_as_numpy)


def sparse_matrix(value: Any) -> Parts:
    yield f"{_head(value)}, sparse"
    if value.format in ("csr", "csc", "coo", "bsr"):  # the others keep no plain array of their values
        yield from _stored(value.data)


def dask_array(value: Any) -> Parts:
    yield f"a lazy Dask array of shape {value.shape} and type {value.dtype}, not computed"
    yield f"It has {value.npartitions} chunks of shape {value.chunksize}"


def jax_array(value: Any) -> Parts:
    yield f"a JAX array of shape {value.shape} and type {value.dtype}"
    yield f"It is on {listed(value.devices(), MOST_ITEMS)}"
    if value.size <= MOST_READ and value.is_ready():  # then a copy neither computes nor waits
        yield from _contents(value, sys.modules["numpy"].asarray)


def other_array(value: Any) -> Parts:
    yield _head(value)
    yield f"It prints as {repr(value)[:MAX_CHARS]}"


def xarray_array(value: Any) -> Parts:
    name = "" if value.name is None else f" named {value.name!r}"
    yield f"{a(value)}{name} with the dimensions {dict(value.sizes)} and type {value.dtype}"
    yield from _labels(value)
    if value.variable._in_memory:
        yield from _contents(value.values)
    else:
        yield "Its values are lazy, and not loaded"


def xarray_dataset(value: Any) -> Parts:
    names = listed(value.data_vars, MOST_KEYS)
    yield f"an xarray Dataset with the dimensions {dict(value.sizes)} and the variables {names}"
    each = (f"{name} {value.variables[name].dims} {value.variables[name].dtype}" for name in value.data_vars)
    yield f"They are {listed(each, MOST_KEYS)}"
    yield from _labels(value)


def value_range(values: Any) -> str:
    """The least and greatest of NumPy's numbers or dates, and how many are not finite."""
    import numpy

    finite = values[numpy.isfinite(values)]
    if not finite.size:
        span = "no finite value"
    elif values.dtype.kind == "f":
        span = f"{finite.min():.4g} to {finite.max():.4g}"
    else:
        span = f"{finite.min()} to {finite.max()}"
    missing = int(numpy.isnan(values).sum())
    faults = {"NaN": missing, "infinite": values.size - finite.size - missing}
    return ", ".join([span, *(f"{count} {name}" for name, count in faults.items() if count)])


def _head(value: Any) -> str:
    return f"{a(value)} of shape {tuple(value.shape)} and type {value.dtype}"


def _labels(value: Any) -> Parts:
    def span(name: str) -> str:
        index = value.indexes.get(name)
        return f"{name} ({index[0]} to {index[-1]})" if index is not None and len(index) else name

    yield f"Its coordinates: {listed(map(span, value.coords), MOST_ITEMS)}"
    if value.attrs:
        yield f"Its attributes: {sample(value.attrs, MAX_CHARS // 4)}"


def _stored(values: Any, as_numpy: Callable[[Any], Any] = lambda values: values) -> Parts:
    yield f"It stores {math.prod(values.shape)} values"
    yield from _contents(values, as_numpy)


def _contents(array: Any, as_numpy: Callable[[Any], Any] = lambda values: values) -> Parts:
    """The range and the first values of whatever can be indexed as NumPy's arrays are."""
    import numpy

    if not (size := math.prod(array.shape)):
        return
    if is_sampled := size > MOST_READ:
        starts = numpy.linspace(0, size - RUN_LENGTH, RUNS, dtype=numpy.int64)
        places = (starts[:, None] + numpy.arange(RUN_LENGTH)).ravel()
        array = array[numpy.unravel_index(places, tuple(array.shape))]
    values = as_numpy(array)
    flat = numpy.asarray(values.compressed() if numpy.ma.isMaskedArray(values) else values).ravel()
    scope = f"In a sample of {RUNS * RUN_LENGTH} values, the" if is_sampled else "Its"
    if flat.dtype.kind in "iufmM":
        yield f"{scope} range is {value_range(flat)}"
    elif flat.dtype.kind == "b":
        yield f"{scope} count of True is {flat.sum()}"
    if flat.size < size or values.ndim > 2 or flat.dtype.kind in "OSU":
        first = flat[: MOST_ITEMS + 1].tolist()
        rounded = [float(f"{each:.4g}") if isinstance(each, float) else each for each in first]
        yield f"It starts with {sample(rounded)}"
    else:
        yield f"Its values:\n{numpy.array2string(values, threshold=60, edgeitems=3, precision=4)}"


def _tensor_as_numpy(values: Any) -> Any:
    values = (values.dequantize() if values.is_quantized else values).cpu()
    is_narrow = values.is_floating_point() and values.element_size() < 4  # NumPy has no bfloat16
    return (values.float() if is_narrow else values).numpy(force=True)
