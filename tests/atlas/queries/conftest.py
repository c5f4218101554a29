import pytest

LAB = {
    "README.md": "# Lab\n\n[![badge](x)](y)\n\nFits decay curves to [counts](http://x).\n",
    "lab/__init__.py": "from lab.fit import fit\n",
    "lab/model.py": '''
"""Curves."""
RATE = 0.5

class Model:
    """A decay."""

    def __init__(self, scale):
        self.scale = scale

    def __call__(self, t):
        return self.scale * decay(t)

    def _never(self):
        return _only_for_never()

def decay(t):
    return RATE**t

def _only_for_never():
    return 1
''',
    "lab/fit.py": '''
from lab.model import Model

def fit(points):
    """Fit a decay to points."""
    model = Model(1)
    return [model(t) for t in points]
''',
    "lab/plot.py": "def draw(values):\n    return len(values)\n",
    "train.py": "from lab import fit\ndef main():\n    fit([1])\nif __name__ == '__main__':\n    main()\n",
    "tests/test_fit.py": """
import pytest
from lab import fit
from lab.plot import draw

@pytest.fixture
def fitted():
    return fit([1])

def test_fit(fitted):
    assert fitted

class TestDraw:
    def test_empty(self):
        assert draw([]) == 0
""",
}


@pytest.fixture
def lab(write, open_atlas):
    write(LAB)
    return open_atlas()


@pytest.fixture
def ask(lab):
    """A tool's answer in the format text."""
    from atlas_memory.server.tools import call

    def answer(tool="search_entities", **arguments):
        [block] = call(lab, tool, arguments | {"format": "text"})
        return block

    return answer
