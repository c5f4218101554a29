import argparse
import base64
import dataclasses
import io
import os
import tracemalloc
from collections import namedtuple
from pathlib import Path

import numpy
import pandas
import pydantic
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from PIL import Image

from dirt_kernel.chat.context.descriptions import MAX_CHARS, describe, summary
from dirt_kernel.chat.context.descriptions.kinds import SUMMARY_CHARS

SECRET = "correct-horse"


class Unprintable:
    def __len__(self):
        raise RuntimeError

    def __repr__(self):
        raise RuntimeError


class Trial:
    def __init__(self, dose=2.5, password=SECRET):
        self.dose, self.password = dose, password

    def run(self):
        raise NotImplementedError


@dataclasses.dataclass
class Config:
    lr: float = 0.01
    api_key: str = SECRET


class Settings(pydantic.BaseModel):
    lr: float = 0.01
    hf_token: str = SECRET


def pixels(description):
    [(mime_type, data)] = description.images
    assert mime_type == "image/png"
    return Image.open(io.BytesIO(base64.b64decode(data)))


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (pandas.DataFrame({"mass": range(10**5)}), "100000 rows and 1 columns: mass (int64). Its first rows"),
        (pandas.DataFrame(numpy.zeros((2, 500))), "500 columns"),
        (pandas.DataFrame({"mass ": [1, None]}), "Missing values: 'mass ' 1"),
        (pandas.DataFrame({"run": ["a"], "x": [1]}).set_index("run"), "run,x\na,1\nThe first column there"),
        (pandas.Series([1.5], name="height"), "height (float64)"),
        (numpy.zeros((300, 300)), "shape (300, 300)"),
        (numpy.array([1, numpy.nan, numpy.inf, 3]), "range is 1 to 3, 1 NaN, 1 infinite"),
        (numpy.ma.masked_equal([1, -999, 3], -999), "range is 1 to 3"),
        (numpy.array([True, False, True]), "count of True is 2"),
        (numpy.array(["2020-01-01", "2021-01-01"], dtype="M8[D]"), "2020-01-01 to 2021-01-01"),
        (numpy.zeros(2, dtype=[("mass", "f4")]), "[(0.,) (0.,)]"),
        (numpy.zeros((0, 3)), "shape (0, 3)"),
        (numpy.float32(1.5), "a float32: 1.5"),
        (scipy.sparse.eye(10**5, format="csr"), "sparse. It stores 100000 values"),
        (dict.fromkeys(range(10**5)), "length 100000"),
        (
            {"optim": {"lr": 0.1}, "x": numpy.zeros(3)},
            "{'optim': {'lr': 0.1}, 'x': <an ndarray of shape (3,)",
        ),
        (namedtuple("Point", "x y")(1, 2), "fields x, y"),
        ("x" * 10**6, "1000000 characters"),
        (Path("nowhere"), "does not exist"),
        (describe, "def describe("),
        (Trial, "def run(self)"),
        (len, "Return the number"),
        (Trial(), "'dose': 2.5, 'password': '***'}. Its methods: run"),
        (Unprintable(), "Unprintable"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_description_is_telling_and_bounded(value, expected):
    assert expected in describe(value)
    assert len(describe(value)) <= MAX_CHARS + len("...")
    assert describe(value).replace("\n", " ").startswith(summary(value).removesuffix("..."))


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.recursive(
        st.none() | st.floats() | st.text() | st.binary(),
        lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    )
)
def test_a_summary_is_one_short_line(value):
    assert "\n" not in summary(value)
    assert 0 < len(summary(value)) <= SUMMARY_CHARS + len("...")


def test_a_list_that_holds_itself_is_described():
    loop = [1]
    loop.append(loop)
    assert "[1, [1, " in describe(loop)


def test_a_summary_runs_nothing_of_an_unknown_class():
    calls = []
    spy = type("Query", (), dict.fromkeys(("__len__", "__repr__", "_repr_llm_"), calls.append))
    assert (summary(spy()), calls) == ("a Query", [])


def test_an_iterator_is_not_consumed():
    for items in iter([1, 2]), (n for n in (1, 2)), map(int, "12"):
        assert "iterator" in describe(items)
        describe({"held": [items]})
        assert list(items) == [1, 2]


@pytest.mark.parametrize("order", "CF")
def test_a_memory_mapped_array_is_sampled(tmp_path, order):
    array = numpy.memmap(tmp_path / "big", "float32", "w+", shape=(5000, 10_000), order=order)
    array[-1, -1] = 7
    tracemalloc.start()
    text = describe(array)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert "In a sample of 16384 values, the range is 0 to 7" in text
    assert peak < array.nbytes / 20


@pytest.mark.parametrize(
    "value",
    [
        Config(),
        Settings(),
        argparse.Namespace(lr=0.01, db_password=SECRET),
        {"lr": 0.01, "db": [{"clientSecret": SECRET}], "auth": ("me", SECRET), "inner": Config()},
        {"lr": 0.01, "url": f"postgres://me:{SECRET}@db/runs"},
        pandas.DataFrame({"lr": [0.01], "password": [SECRET]}),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_config_is_shown_without_its_secrets(value):
    assert "0.01" in describe(value)
    assert SECRET not in describe(value) + summary(value)


def test_the_environment_and_its_secrets_are_not_shown(monkeypatch):
    monkeypatch.setenv("LAB_API_KEY", SECRET)
    monkeypatch.setenv("LAB", "Room 4")
    assert "Room 4" not in describe(os.environ) + describe([os.environ])
    for value in SECRET, [SECRET], "x" * 75 + SECRET, ["x " * 35 + SECRET]:
        assert "correct" not in describe(value) + summary(value)


def test_a_name_marks_a_secret_unless_it_has_an_everyday_meaning():
    assert SECRET not in describe(SECRET, "wandb_key") + summary(SECRET, "password") + summary(Trial)
    assert summary("the", "token") == "a string of 3 characters: the"
    assert "shape (2,)" in summary(numpy.zeros(2), "key")
    assert "[1, 2]" in summary([1, 2], "token_ids")


def test_an_object_describes_itself():
    def run(hook):
        return type("Run", (), {"_repr_llm_": hook})()

    assert describe(run(lambda _: "seven, miscalibrated")) == "a Run: seven, miscalibrated"
    assert describe(run(lambda _: Figure())).images
    assert describe(run(lambda _: 1 / 0)) == describe(run(lambda _: None)) == "a Run"
    assert describe(type(run(str))).startswith("the class Run")


def test_a_figure_is_a_picture_and_words():
    figure = Figure(figsize=(30, 4))
    figure.suptitle("Run 7")
    loss, counts, heat = figure.subplots(1, 3)
    loss.plot([1, 2, 3], [9, 4, 1], label="train")
    loss.set(title="Loss", xlabel="epoch", xlim=(0, 5), yscale="log")
    counts.bar(["cat", "dog"], [3, 5])
    counts.scatter([0, 1], [2, 4])
    figure.colorbar(heat.imshow([[0, 1], [2, 8]]), label="kelvin")
    text = describe(figure)
    for expected in (
        "titled 'Run 7'",
        "Axes 1 titled 'Loss': x axis 'epoch' from 0 to 5",
        "(log scale)",
        "a line 'train' of 3 points (y 1 to 9, first 9, last 1)",
        "the ticks cat, dog",
        "2 bars (3, 5), a scatter of 2 points",
        "a map of shape (2, 2) (values 0 to 8)",
        "a colour bar 'kelvin' from 0 to 8",
    ):
        assert expected in text
    assert pixels(text).width <= 1024
    assert "epoch" in describe(loss, draw=False)
    assert describe(text) is text


def test_a_deep_image_keeps_its_contrast_and_its_size():
    original = Image.fromarray(numpy.linspace(1000, 4000, 2048 * 4).reshape(4, 2048).astype("uint16"))
    shown = pixels(describe(original))
    assert (shown.width, original.width) == (1024, 2048)
    assert numpy.ptp(numpy.asarray(shown)) > 150
