import math
import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from dirt_kernel.notebook.assistant.code_check import CodeCheck, misspelt_keys


class Fitter:
    def fit(self, x, *, steps=1):
        self.best = x

    @property
    def costly(self):
        pytest.fail("a property ran")


VARIABLES = {
    "np": np,
    "pd": pd,
    "math": math,
    "df": pd.DataFrame({"mass_kg": [1], "site": ["a"]}),
    "cfg": {"lr": 1},
    "fitter": Fitter(),
    "Fitter": Fitter,
    "run": SimpleNamespace(fitter=Fitter()),
}


def faults(code, definitions=None):
    return " ".join(CodeCheck(code, VARIABLES, definitions or {}).faults)


@pytest.mark.parametrize(
    ("code", "fault"),
    [
        ("x = (1,", "not valid Python"),
        ("fiter.fit(1)", "`fiter` is not defined. Did you mean `fitter`?"),
        ("plt.plot([1])", "Add `import matplotlib.pyplot as plt`."),
        ("json.dumps(1)", "Add `import json`."),
        ("np.linalg.nrm(1)", "`np.linalg` has no attribute `nrm`. Did you mean `norm`?"),
        ("df = df.sort('site')", "`df` has no attribute `sort`."),
        ("df[['site', 'mass']]", "`df` has no column 'mass'. Did you mean `mass_kg`?"),
        ("cfg['LR']", "`cfg` has no key 'LR'. Did you mean `lr`?"),
        ("run.fitter.fit(1, epochs=2)", "unexpected keyword argument 'epochs'. It takes (x, *, steps=1)."),
        ("fitter.fit()", "is missing a required argument: 'x'"),
        ("other = Fitter()\nother.fit(1, epochs=2)", "'epochs'"),
        ("for i in range(2):\n    np.linspace(0, 1, steps=i)", "'steps'"),
        ("import no_such_module", "There is no module `no_such_module`."),
        ("from math import sqroot", "`math` has no `sqroot`. Did you mean `sqrt`?"),
        ("from tabnanny import nothing_like_it", "`tabnanny` has no `nothing_like_it`."),
    ],
)
def test_a_sure_fault_is_named_with_its_cure(code, fault):
    assert fault in faults(code)


@pytest.mark.parametrize(
    "code",
    [
        "df['new'] = df.mass_kg * 2\ndf['new'].sum()",
        "df = df.rename(columns={'site': 'place'})\ndf['place']",
        "fitter.fit(1)\nfitter.best",
        "fitter.costly.anything",
        "[df.upper() for df in 'ab']",
        "def later(cfg):\n    return helper(cfg['x'])\ndef helper(x): ...",
        "%time y = 1\ny",
        "from math import *\nsqrt(2)",
        "import xml.dom.minidom\nxml.dom.minidom.parse",
        "from os.path import join\nfrom xml import sax\nfrom tabnanny import check",
        "try:\n    cfg['x']\nexcept KeyError as error:\n    print(error, _, In)",
        "fitter.fit(*[1], **cfg)",
        "await fitter.fit(1)",
    ],
)
def test_code_that_may_work_has_no_fault(code):
    assert faults(code) == ""
    assert "tabnanny" not in sys.modules


def test_atlas_gives_the_signature_of_what_is_not_imported_yet():
    code = "from tabnanny import check\ncheck(path='x')"
    assert CodeCheck(code, {}, {}).unknown == ["tabnanny.check"]
    assert "'path'. It takes (file)" in faults(code, {"tabnanny.check": {"header": "def check(file=boom())"}})


@pytest.mark.parametrize(
    "code",
    [
        "df.groupby('mass').size()",
        "df.groupby('site')['mass'].sum()",
        'df.sort_values(by=["site", "mass"])',
        "df.merge(df, how='left', on='mass')",
    ],
)
def test_the_error_tells_which_string_was_meant_as_a_column(code):
    with pytest.raises(KeyError) as raised:
        exec(code, dict(VARIABLES))
    hints = misspelt_keys(code, str(raised.value), VARIABLES)
    assert hints == ["`df` has no column 'mass'. Did you mean `mass_kg`?"]


@pytest.mark.parametrize("error", ["KeyError: 'weight'", "ValueError: no biomass"])
def test_a_string_that_is_like_no_column_or_not_in_the_error_gets_no_hint(error):
    assert misspelt_keys("df.groupby('weight').plot(title='mass')", error, VARIABLES) == []
