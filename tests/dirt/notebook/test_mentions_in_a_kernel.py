import pytest

from dirt_kernel.notebook import entities, outputs
from tests.support.kernel import Kernel

SETUP = """
%load_ext dirt_kernel
from dirt_kernel.notebook import mentions
cfg = {"lr": 0.1, "layer sizes": [1]}
"""


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    root = tmp_path_factory.mktemp("mentions")
    (root / "pyproject.toml").touch()
    (root / "optics.py").write_text("def calibrate(gain):\n    return gain * 2\n")
    (root / "my data").mkdir()
    (root / "my data" / "run 1.csv").touch()
    with Kernel(root, EMBEDDING_PROVIDER="none") as kernel:
        kernel.root = root
        kernel.run(SETUP)
        yield kernel


def look_up(kernel, reference):
    """The text, and the type of each image."""
    found = f"(found := mentions.look_up({reference!r}, mentions.user_variables()))"
    return kernel.value(f"(str({found}), [kind for kind, _ in found.images])")


def test_a_cell_keeps_what_it_printed_displayed_and_returned(kernel):
    code = (
        "import sys\nprint('\\x1b[1m10%\\r100%')\nprint('careful', file=sys.stderr)\ndisplay([1])\n{'n': 42}"
    )
    number = kernel.value("len(In)")
    assert "careful" in kernel.run(code).text
    assert look_up(kernel, f"In[{number}]")[0] == f"this cell:\n{code}"
    text, _ = look_up(kernel, f"Out[{number}]")
    assert text.endswith("{'n': 42}\nIt printed:\n100%\ncareful\nIt displayed this:\n[1]")
    assert look_up(kernel, f"Out[{number}]['n']")[0] == "an int: 42"


@pytest.mark.parametrize(("code", "error"), [("1 / 0", "ZeroDivisionError"), ("1 +", "SyntaxError")])
def test_a_cell_keeps_its_error(kernel, code, error):
    kernel.attempt(code)
    text, _ = look_up(kernel, "Out[-1]")
    assert code in text
    assert error in text


def test_a_plot_is_kept_as_an_image_and_as_words(kernel):
    kernel.run("%matplotlib inline\nimport matplotlib.pyplot as plt\nplt.plot([3, 1])\nplt.title('Decay');")
    text, images = look_up(kernel, "Out[-1]")
    assert "titled 'Decay'" in text
    assert images == ["image/png"]


def test_long_output_keeps_its_start_and_end(kernel):
    kernel.run("print('first', 'x' * 10**5)\nfor n in range(20): display(n)\nprint('last')")
    text, _ = look_up(kernel, "Out[-1]")
    assert "first" in text
    assert "last" in text
    assert len(text) < 3 * outputs.PRINTED_CHARS
    assert text.count("It displayed") == outputs.MOST_DISPLAYS


def test_a_cell_within_a_cell_and_an_updated_display(kernel):
    kernel.run("get_ipython().run_cell('print(1)')\ndisplay(2, display_id=True).update(3)\nprint(4)")
    assert look_up(kernel, "Out[-1]")[0].endswith("It printed:\n1\n4\nIt displayed this:\n3")


def test_a_printed_secret_is_masked(kernel):
    kernel.run("db_password = 'correct-horse'\nprint(db_password)")
    assert look_up(kernel, "Out[-1]")[0].endswith("It printed:\n***")


def test_a_long_first_index_is_not_started(kernel):
    files = [kernel.root / f"m{number}.py" for number in range(entities.MOST_FILES_UNASKED + 1)]
    for file in files:
        file.touch()
    assert "calibrate" not in kernel.complete("%mcp ask @calib")
    [notice] = kernel.value("mentions.mentioned('@calibrate', {})[1]")
    for file in files:
        file.unlink()
    assert "run `%atlas index`" in notice


def test_an_entity_comes_with_its_notes(kernel):
    assert "return gain * 2" in look_up(kernel, "calibrate")[0]
    kernel.run("%atlas note calibrate The gain is in decibels\nimport optics")
    for reference in "calibrate", "optics.py::calibrate", "optics.calibrate", "optics.py":
        text, _ = look_up(kernel, reference)
        assert "decibels" in text
        assert "return gain * 2" in text
    assert "calibrate" in kernel.value("mentions.mentioned('@calibrat', {})[1][0]").removeprefix("@calibrat")
    assert kernel.complete("%mcp ask Why @calib") == ["calibrate"]


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("%mcp ask What is @cf", "cfg"),
        ("%mcp fix see @cfg.ke", "cfg.keys"),
        ('%mcp cell plot @cfg["layer s', 'cfg["layer sizes"]'),
        ("%%mcp\nFirst line\n@cfg['lr", "cfg['lr']"),
        ("%%mcp cell\nread @my", '"my data/'),
        ('x = %mcp ask @"my data/r', '"my data/run 1.csv"'),
        ("%mcp ask @optics.p", "optics.py"),
    ],
)
def test_tab_completes_a_reference(kernel, typed, expected):
    reply = kernel.client.complete(typed, reply=True, timeout=60)["content"]
    completed = [typed[: reply["cursor_start"]] + match for match in reply["matches"]]
    assert completed == [f"{typed.rpartition('@')[0]}@{expected}"]
