"""The files that code reads and writes."""

import random

import pytest

from atlas_memory.model.mentions import Name, mention
from tests.support.linking import Linked

IMPORTS = """
import argparse, glob, gzip, json, os, pickle, shutil, tempfile
import anndata, h5py, joblib, torch, scipy.io, numpy as np, pandas as pd, polars as pl, xarray as xr
import matplotlib.pyplot as plt
from pathlib import Path
from lab import config, io
from lab.config import DATA
"""
LAB = {
    "lab/__init__.py": "",
    "lab/config.py": """
        from pathlib import Path
        ROOT = Path(__file__).resolve().parents[1]
        DATA = ROOT / "data"
        RUN = "v2"
        TEMPLATE = "runs/{}/{name}.pt"
        class Folders:
            figures = ROOT / "figures"
        def run_dir(name): return ROOT / "runs" / name
    """,
    "lab/io.py": """
        import pandas as pd
        def save(frame, path): frame.to_csv(path)
        def export(frame, path): save(frame, path=path)
        class Scans:
            def __init__(self, index): self.rows = pd.read_csv(index)
            def dump(self, to): open(to, "w")
    """,
}


@pytest.fixture
def files(edges):
    """What a script does, as "r path" and "w path"."""

    def found(source, path="scripts/a.py", others=None, **settings):
        texts = LAB | {path: IMPORTS + source} | (others or {})
        return {
            f"{type[0]} {edge.split('> ')[1]}"
            for type in ("reads", "writes")
            for edge in edges(texts, type, table="references", **settings)
            if edge.startswith(path)
        }

    return found


CALLS = {
    "pd.read_csv('a.csv', sep=',')": "r a.csv",
    "pd.read_excel(io='a.xlsx')": "r a.xlsx",
    "x.groupby('k').sum().to_parquet('a.parquet')": "w a.parquet",
    "np.save('a', x); np.load('b.npy')": "w a.npy, r b.npy",
    "scipy.io.savemat('a.mat', x)": "w a.mat",
    "torch.save(x, 'a.pt'); torch.load('b.pt')": "w a.pt, r b.pt",
    "plt.savefig('a'); x.figure.savefig('b.pdf'); x.write_html('c.html')": "w a.png, w b.pdf, w c.html",
    "pl.scan_csv('a.csv').sink_parquet('b.parquet')": "r a.csv, w b.parquet",
    "xr.open_mfdataset('a/*.nc').to_netcdf('b.nc')": "r a/*.nc, w b.nc",
    "h5py.File('a.h5'); h5py.File('b.h5', mode='w')": "r a.h5, w b.h5",
    "anndata.read_h5ad('a.h5ad').write('b.h5ad')": "r a.h5ad, w b.h5ad",
    "joblib.dump(x, 'a.joblib')": "w a.joblib",
    "with open('a.pkl', 'wb') as f: pickle.dump(x, f)": "w a.pkl",
    "json.load(open('a.json', encoding='utf-8'))": "r a.json",
    "open('a', 'r+'); gzip.open('b.gz', 'at')": "r a, w a, w b.gz",
    "Path('a').read_text(); (DATA / 'b').write_bytes(x); Path('c').open('w')": "r a, w data/b, w c",
    "shutil.copy('a.csv', 'b.csv')": "r a.csv, w b.csv",
    "from numpy import loadtxt as table\ntable('a.dat')": "r a.dat",
    "x.write('a.csv'); print('a.csv'); x.load('en'); torch.hub.load('a/b'); open('a.csv', x())": "",
    "def open(name): ...\nopen('a.csv')": "",
    "if False: open('a.csv')": "",
}
PATHS = {
    "os.path.join('a', 'b', 'c.csv')": "a/b/c.csv",
    "'a/' + 'b' '.csv'": "a/b.csv",
    "Path(__file__).parent / 'a.csv'": "scripts/a.csv",
    "os.path.join(os.path.dirname(__file__), os.pardir, 'a.csv')": "a.csv",
    "config.DATA / config.RUN / 'a.csv'": "data/v2/a.csv",
    "str(DATA.joinpath('a.csv').with_suffix('.json'))": "data/a.json",
    "config.Folders.figures / 'a.png'": "figures/a.png",
    "config.run_dir('b') / 'a.csv'": "runs/b/a.csv",
    "config.TEMPLATE.format(x(), name='a')": "runs/*/a.pt",
    "f'{DATA}/a_{x():03d}.csv'": "data/a_*.csv",
    "'a/%s_%d.csv' % ('b', x())": "a/b_*.csv",
    "os.path.join(x(), 'a.csv')": "*/a.csv",
    "x().parent / '..' / 'a.csv'": "*/a.csv",
    "'a.csv' if x else 'b.csv'": "a.csv, b.csv",
    "os.environ.get('OUT', 'out') + '/a.csv'": "out/a.csv",
    "sorted(glob.glob('a/?.csv'))[0]": "a/*.csv",
    "r'a\\b.csv'": "a/b.csv",
    "'../../project/a.csv'": "a.csv",
    "'/home/ada/project/a/b.csv'": "a/b.csv",
    **dict.fromkeys(["x()", "f'{x()}.csv'", "'https://example.org/a.csv'", "'s3://a/b.csv'", "'/etc/a'"], ""),
    **dict.fromkeys(["'../../a.csv'", "Path.home() / 'a.csv'", "tempfile.mkdtemp() + '/a.csv'"], ""),
}
FLOWS = {
    "p = 'a'\nopen(p)\np = 'b'\np += '.csv'\nopen(p, 'w')": "r a, w b.csv",
    "p = 'old'\nif x: p = 'a'\nelse: p = 'b'\nopen(p)": "r a, r b",
    "p = 'a'\nif x: p = 'b'\nelse: open(p)": "r a",
    "p = 'a'\ndef f(p): open(p)\ng = lambda p: open(p)\nwith x as p: open(p)": "",
    "def f(): open(OUT / 'a')\nOUT = Path('out')": "r out/a",
    "def f(p=DATA / 'a'): open(p)": "r data/a",
    "def f(p=None):\n if p is None: p = 'a'\n open(p)": "r a",
    "def f():\n p = 'a'\ndef f(p): open(p)": "",
    "for n in ['a', 'b']: open(f'out/{n}.csv')": "r out/a.csv, r out/b.csv",
    "p = 'b'\n[pd.read_csv(p) for p in DATA.rglob('*.csv')]": "r data/**/*.csv",
    "P = {'a': 'a.csv', 'b': 'b.csv'}\nopen(P['b'])": "r b.csv",
    "class A:\n def __init__(self, o='o'): self.o = Path(o)\n def f(self): open(self.o / 'a')": "r o/a",
    "x.add_argument('-o', '--out-file', default='a')\nargs = x.parse_args()\nopen(args.out_file)": "r a",
    "io.export(x, 'a.csv')": "w a.csv",
    "io.Scans(DATA / 'a.csv').dump('b.csv')": "r data/a.csv, w b.csv",
    "def plot(name): plt.savefig(f'out/{name}.png')\nplot('a')": "w out/*.png, w out/a.png",
    "def save(p):\n if not p: p = 'b'\n open('o/' + p)\nsave('a')": "r o/a, r o/b",
    "def out_dir(n, d='a'):\n if x: d = 'b'\n return d + n\nopen(out_dir('/c'))": "r a/c",
    "def out_dir(n): return f'o/{n}' if x else f'o/a/{n}'\nopen(out_dir(x()) + '/b')": "r o/**/b",
    "def load(p): load(p + 'x'); open(p)\nA = B\nB = A\nopen(A)": "",
    "open('../a.csv'); open('b.csv')": "r a.csv, r scripts/b.csv",
    "open('a')\nos.chdir('out')\nopen('b')": "r a, r out/b",
}


def listed(text, start=""):
    return {start + each for each in text.split(", ") if each}


@pytest.mark.parametrize(("source", "expected"), (CALLS | FLOWS).items())
def test_what_code_reads_and_writes(files, source, expected):
    assert files(source) == listed(expected)


@pytest.mark.parametrize(("expression", "expected"), PATHS.items())
def test_the_ways_to_build_a_path(files, expression, expected):
    assert files(f"open({expression})") == listed(expected, "r ")


def test_a_script_runs_in_its_projects_folder(files):
    assert files("open('a.csv')", "study/scripts/a.py", projects=["study"]) == {"r study/a.csv"}


def test_a_project_adds_rules(files):
    rules = {"pyproject.toml": "[tool.atlas.libraries.simkit]\nwrites = ['emit(_, to) +.sim']"}
    assert files("import simkit\nsimkit.emit(x, 'a')\nsimkit.emit(x, to='b.h5')", others=rules) == {
        "w a.sim",
        "w b.h5",
    }


@pytest.mark.parametrize(
    "arguments",
    ["config_path='../conf', config_name='train'", "str(Path(__file__).parents[1] / 'conf'), 'train.yaml'"],
)
def test_hydra_mentions_its_config(edges, arguments):
    source = f"import hydra\n@hydra.main({arguments})\ndef main(cfg): ..."
    config = mention(Name("file", "conf/train.yaml"), Name("file", "conf/train.yml"))
    assert f"src/a.py::main -> {config}" in edges({"src/a.py": source}, "uses", table="references")


def test_variables_that_double_at_each_step_are_given_up(files):
    [found] = files("p = 'a'\n" + "p = p + p\n" * 200 + "open('out/' + p)")
    assert found == "r out/*"


VERSIONS = {
    "config.py": ["OUT = 'a'", "OUT = 'b'", "from base import OUT", "from base import *", "X = 1", None],
    "base.py": ["OUT = 'c'", "def out_dir(): return 'd'\nOUT = out_dir()", "def out_dir(): return 'e'", None],
    "helpers.py": [
        "def save(p): open(p, 'w')",
        "def save(p): open(p)",
        "def save(q, p='z'): open(p)",
        "import config\ndef save(p): write(config.OUT + p)\ndef write(p): open(p, 'a')",
        "class save:\n def __init__(self, p): open(p)",
        None,
    ],
    "run.py": [
        "import config, helpers\nhelpers.save(config.OUT + '/x.csv')",
        "from base import out_dir\nfrom helpers import save\ndef f(): save(out_dir() + '/y.csv')",
    ],
}


@pytest.mark.parametrize("seed", range(5))
def test_after_any_edits_they_are_those_of_a_fresh_start(seed):
    chance, kept = random.Random(seed), Linked()
    texts = {path: versions[0] for path, versions in VERSIONS.items()}
    for path in chance.choices(list(VERSIONS), k=40):
        texts[path] = chance.choice(VERSIONS[path])
        present = {path: text for path, text in texts.items() if text}
        kept.update(present)
        assert kept.links == Linked(present).links
