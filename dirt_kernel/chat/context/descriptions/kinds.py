"""The table of the kinds of object, and the two ways to read it.

To add a kind, write a function that yields its `Parts`, and list it under the package and name of its class.
So no library is imported to recognise its objects.
"""

import dataclasses
import inspect
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from dirt_kernel.chat.context.descriptions import arrays, networks, pictures, plain, tables
from dirt_kernel.chat.context.descriptions.secrets import HIDDEN, MARGIN, is_secret, masked
from dirt_kernel.chat.context.descriptions.text import MAX_CHARS, Description, Parts, a, cut, joined

HOOK = "_repr_llm_"
SUMMARY_CHARS = 240

Kind = Callable[[Any], Parts]

KINDS: dict[str, Kind] = {
    "anndata.AnnData": tables.annotated_data,
    "argparse.Namespace": plain.record,
    "builtins.BaseException": plain.exception,
    "builtins.module": plain.module,
    "builtins.str": plain.string,
    "dask.Array": arrays.dask_array,
    "dask.Delayed": plain.delayed,
    "dask.FrameBase": tables.dask_frame,
    "dask._Frame": tables.dask_frame,  # before 2025
    "dask_expr.FrameBase": tables.dask_frame,
    "IPython.Image": pictures.displayed_image,
    "jax.Array": arrays.jax_array,
    "jaxlib.ArrayImpl": arrays.jax_array,
    "matplotlib._AxesBase": pictures.axes,
    "matplotlib.Figure": pictures.figure,
    "numpy.dtype": plain.scalar,
    "numpy.generic": plain.scalar,
    "numpy.ndarray": arrays.numpy_array,
    "omegaconf.BaseContainer": plain.omegaconf,
    "os._Environ": plain.environment,
    "pandas.DataFrame": tables.pandas_frame,
    "pandas.Series": tables.pandas_series,
    "pathlib.PurePath": plain.path,
    "PIL.Image": pictures.image,
    "polars.DataFrame": tables.polars_frame,
    "polars.LazyFrame": tables.polars_lazy_frame,
    "polars.Series": tables.polars_series,
    "pydantic.BaseModel": plain.record,
    "scipy._spbase": arrays.sparse_matrix,
    "seaborn._BaseGrid": pictures.grid,
    "torch.DataLoader": networks.data_loader,
    "torch.device": plain.scalar,
    "torch.dtype": plain.scalar,
    "torch.Module": networks.module,
    "torch.Optimizer": networks.optimizer,
    "torch.Tensor": arrays.tensor,
    "types.SimpleNamespace": plain.record,
    "xarray.DataArray": arrays.xarray_array,
    "xarray.Dataset": arrays.xarray_dataset,
}
# For what no class above claims, the first test that passes.
_BY_BEHAVIOUR: list[tuple[Callable[[Any], bool], Kind]] = [
    (lambda value: isinstance(value, plain.SCALARS), plain.scalar),
    (lambda value: inspect.isclass(value), plain.class_),
    (lambda value: inspect.isroutine(value), plain.function),
    (lambda value: dataclasses.is_dataclass(value) or plain.is_named_tuple(value), plain.record),
    (lambda value: isinstance(value, Mapping), plain.mapping),
    (lambda value: isinstance(value, plain.COLLECTIONS), plain.collection),
    (lambda value: isinstance(value, Iterator), plain.iterator),
    (lambda value: hasattr(type(value), "shape") and hasattr(type(value), "dtype"), arrays.other_array),
]


def describe(value: Any, name: str = "", *, draw: bool = True) -> Description:
    """What a model is told of an object. Its `name` may mark it as a secret. `draw` makes its images."""
    if isinstance(value, Description):
        return value
    if is_secret(name, value):
        return Description(HIDDEN)
    sentences, images = [], []
    with suppress(Exception):  # any object's `len` or `repr` may fail, and what came before still holds
        for part in _own_parts(value) or _kind_of(value)(value):
            if isinstance(part, str):
                sentences.append(part)
            elif draw:
                with suppress(Exception):
                    images.append(part())
    return Description(cut(masked(joined(sentences)[: MAX_CHARS + MARGIN]), MAX_CHARS) or a(value), images)


def summary(value: Any, name: str = "") -> str:
    """One short line. It reads no array's data, and calls no `repr` or `len` of an unknown class."""
    if is_secret(name, value):
        return HIDDEN
    try:
        line = str(next(_kind_of(value)(value)))[: SUMMARY_CHARS + MARGIN]
    except Exception:
        return a(value)
    is_quoting = isinstance(value, str) or "'" in line  # masking takes longer than all the rest
    return cut(" ".join((masked(line) if is_quoting else line).splitlines()), SUMMARY_CHARS)


def _kind_of(value: Any) -> Kind:
    for base in type(value).__mro__:
        if kind := KINDS.get(f"{str(base.__module__).partition('.')[0]}.{base.__name__}"):
            return kind
    return next((kind for fits, kind in _BY_BEHAVIOUR if fits(value)), plain.other)


def _own_parts(value: Any) -> Parts | None:
    """What an object says of itself, unless it has no hook, or that fails or gives None."""
    try:
        told = getattr(type(value), HOOK)(value)
    except Exception:
        return None
    if told is None:
        return None
    if isinstance(told, str):
        return iter([f"{a(value)}: {told}"])
    return _standing_for(value, told)


def _standing_for(value: Any, told: Any) -> Parts:
    parts = _kind_of(told)(told)
    yield f"{a(value)}, shown as {next(parts)}"
    yield from parts
