"""The objects of libraries that Dirt does not depend on. All are real, except AnnData's and PyTorch's."""

from types import SimpleNamespace

import dask.array
import numpy
import pandas
import polars
import xarray
from omegaconf import OmegaConf

from dirt_kernel.chat.context.descriptions import describe, describe_file


def test_xarray():
    heat = xarray.DataArray([[1.0, 4.0]], {"day": [7], "depth": [5, 10]}, name="heat", attrs={"units": "K"})
    for value in heat, heat.to_dataset():
        assert "dimensions {'day': 1, 'depth': 2}" in describe(value)
        assert "depth (5 to 10)" in describe(value)
    assert "{'units': 'K'}. Its range is 1 to 4" in describe(heat)


def test_anndata():
    """A stand-in, since the library would hold pandas back. A real one gives the same text."""
    kind = type("AnnData", (SimpleNamespace,), {"__module__": "anndata", "isbacked": False, "is_view": False})
    empty = {part: {} for part in ("var", "varm", "obsp", "layers", "uns")}
    held = {"obs": pandas.DataFrame({"tissue": ["gut", "skin"]}), "obsm": {"X_pca": numpy.eye(2)}}
    assert describe(kind(n_obs=2, n_vars=3, var_names="012", X=numpy.ones((2, 3)), **held, **empty)) == (
        "an AnnData of 2 observations and 3 variables. obs: tissue. obsm: X_pca. var_names: 0, 1, 2. "
        "X is <an ndarray of shape (2, 3) and type float64>"
    )


def test_polars_and_its_parquet(tmp_path):
    table = polars.DataFrame({"dose": range(9)})
    table.write_parquet(tmp_path / "a.parquet")
    for text in describe(table), describe_file(tmp_path / "a.parquet"):
        assert "9 rows and 1 columns: dose (int64)" in text.lower()
        assert text.endswith("dose\n0\n1\n2\n3\n4")


def test_omegaconf_is_not_resolved():
    config = OmegaConf.create({"optim": {"lr": 0.1}, "home": "${oc.env:HOME}", "seed": "???"})
    assert describe(config).endswith("{'optim': {'lr': 0.1}, 'home': '${oc.env:HOME}', 'seed': '???'}")


def test_nothing_lazy_is_computed():
    computed = []
    array = dask.array.ones((10, 4), chunks=2).map_blocks(computed.append, meta=numpy.array(()))
    assert "shape (10, 4)" in describe(array)
    assert "lazy" in describe(xarray.DataArray(array))
    assert "lazy" in describe(dask.delayed(computed.append)(1))
    assert "dose (Int64)" in describe(polars.LazyFrame({"dose": [1]}).map_batches(computed.append))
    describe({"held": [array, xarray.Dataset({"x": xarray.DataArray(array)}), pandas.Series([array])]})
    assert not computed


# PyTorch is too large to install for these tests. Its real objects give the same texts as these stand-ins.
class Tensor:
    __module__ = "torch"
    layout, dtype, device, is_quantized = "torch.strided", "torch.float32", "cpu", False

    def __init__(self, values, requires_grad=False, is_meta=False):
        self.values, self.requires_grad, self.is_meta = numpy.float32(values), requires_grad, is_meta
        self.shape, self.numel = self.values.shape, lambda: self.values.size
        self.detach = self.cpu = lambda: self
        self.is_floating_point, self.element_size = lambda: True, lambda: 4

    def numpy(self, force):
        return self.values


class Module(SimpleNamespace):
    __module__ = "torch.nn.modules.module"
    training = True


def layer(kind, settings="", parameters=(), children=()):
    return type(kind, (Module,), {"__repr__": lambda _: settings})(
        extra_repr=lambda: settings, parameters=lambda: parameters, named_children=lambda: children
    )


def test_a_tensor():
    assert describe(Tensor([1, 3, numpy.nan], requires_grad=True)).startswith(
        "a Tensor of shape (3,) and type torch.float32 on cpu, requires_grad. Its range is 1 to 3, 1 NaN."
    )
    assert describe(Tensor([1], is_meta=True)).endswith("It holds no data")


def test_a_module_lists_like_layers_once():
    settings = "in_features=2, out_features=2, bias=False"
    weights = [Tensor(numpy.eye(2), requires_grad=number > 0) for number in range(3)]
    children = [*((str(number), layer("Linear", settings)) for number in range(3)), ("3", layer("ReLU"))]
    assert describe(layer("Sequential", "", weights, children)) == (
        "a Sequential, a torch.nn.Module. It has 12 parameters (8 trainable), torch.float32 on cpu. "
        f"It is in training mode. Its layers:\n0 to 2: Linear({settings})\n3: ReLU()"
    )
