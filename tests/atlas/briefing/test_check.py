"""Which sentences about the code get a doubt."""

import pytest

from atlas_memory.briefing.check import Check

TRUE = [
    "`fit` calls `Model.__call__`, which calls `decay`.",
    "The `decay` function is defined in lab/model.py at line 16. It is called by `Model.__call__`.",
    "`decay` is called by:\n\n1. `Model.__call__` in `lab/model.py`",
    "The callers of `fit` are `main` and `fitted`.",
    "`main` calls `fit` and `Model` calls `decay`.",
    "`fit` does the work. It's called by `main` and calls `Model`.",
    "`decay` gives a rate. It's called by `Model.__call__`.",
    "`main` indirectly calls `decay`.",
    "`draw` does not call `decay`, and there is no `load_data` function.",
    "`fit` takes `points`, and `Model.scale` holds the scale.",
    "You could add a `fit_many` function in `lab/batch.py` that calls `draw`.",
    "Use it so:\n```python\ndef fit_all(rows):\n    return fit(rows)\n```\n`fit_all` calls `fit`.",
    "`fit` returns a list. `np.linalg.lstsq` and the pandas function `read_csv` are for the rest.",
    "`fit` gets `my_table`, and raises `ValueError` on GitHub and in JupyterLab.",
    "`_never` is never called.",
    "`decay` is called in lab/model.py, and is not used in lab/plot.py.",
]
FALSE = {
    "`fit` calls `draw`.": "fit calls draw",
    "`fit` calls `Model`, `draw` and `decay`.": "fit calls draw",
    "The `decay` function is called by the `main` function.": "main uses decay",
    "`decay` is used by:\n- `Model.__call__`\n- `draw`": "draw uses decay",
    "The callers of `draw` are `fit` and `main`.": "fit uses draw",
    "`decay` is defined in lab/fit.py.": "decay is in lab/fit.py",
    "`decay` is a function. It is located in the file `lab/plot.py`.": "decay is in lab/plot.py",
    "`decay` is in lab/model.py, line 3.": "decay is at line 3",
    "`Model` inherits from `TestDraw`.": "Model extends TestDraw",
    "`decay` is never called.": "decay is unused",
    "`decay` gives a rate. The function is called by `draw`.": "draw uses decay",
    "`decay` gives a rate. It's called by `draw`.": "draw uses decay",
    "`decay` is no longer used.": "decay is unused",
    "`decay` is used by lab/plot.py.": "lab/plot.py uses decay",
    "The base class for `Model` is `TestDraw`.": "Model extends TestDraw",
    "`fit` calls fit_curve to do the work.": "fit_curve",
    "`Model.predict` gives the values.": "Model.predict",
    "`fit` is in lab/fitting.py.": "lab/fitting.py",
}


@pytest.fixture
def check(lab):
    lab.index()
    return lambda answer, shown=("lab/fit.py::fit",): Check(lab._queries, shown, {"my_table"})(answer)


@pytest.mark.parametrize("answer", TRUE)
def test_a_true_answer_gets_no_doubt(check, answer):
    assert check(answer).doubts == {}


@pytest.mark.parametrize(("answer", "doubted"), FALSE.items())
def test_a_false_one_does(check, answer, doubted):
    assert doubted in check(answer).doubts


def test_a_doubt_comes_with_what_is_so(check):
    assert check("`decay` is called by `main`.").doubts == {
        "main uses decay": "main does not use decay. decay is called by Model.__call__."
    }
    assert check("`fit` calls `main`.").doubts == {"fit calls main": "It is main that calls fit."}


def test_a_name_in_a_docstring_is_no_call(lab, check):
    (lab.settings.project_root / "lab/rates.py").write_text('def rate():\n    """As `decay` wants it."""\n')
    lab.index()
    assert "rate calls decay" in check("`rate` calls `decay`.").doubts


def test_names_are_cited_and_english_is_not(check):
    cited = check("The fit function does the main work with `Model`, see lab/model.py.").cited
    assert list(cited) == ["lab/fit.py::fit", "lab/model.py::Model", "lab/model.py"]


def test_an_answer_on_other_things_is_left_alone(check):
    assert check("The function `solve_ivp` calls `rhs_fn`.", shown=()).doubts == {}
