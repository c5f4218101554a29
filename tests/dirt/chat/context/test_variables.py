import numpy
import pandas
import pytest

from dirt_kernel.chat.context.variables import MAX_CHARS, describe


class Unprintable:
    def __len__(self):
        raise RuntimeError


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (pandas.DataFrame({"mass": range(10**5)}), "100000 rows and 1 columns: mass (int64). Its first rows"),
        (pandas.DataFrame(numpy.zeros((2, 500))), "500 columns"),
        (pandas.Series([1.5], name="height"), "height (float64)"),
        (numpy.zeros((300, 300)), "shape (300, 300)"),
        (dict.fromkeys(range(10**5)), "length 100000"),
        ("x" * 10**6, "1000000 characters"),
        (describe, "def describe("),
        (Unprintable(), "Unprintable"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_description_is_telling_and_bounded(value, expected):
    assert expected in describe(value)
    assert len(describe(value)) <= MAX_CHARS + len("...")
