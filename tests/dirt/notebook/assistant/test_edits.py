import pytest

from dirt_kernel.errors import DirtError
from dirt_kernel.notebook.assistant import edits
from dirt_kernel.notebook.assistant.failures import Frame

SOURCE = '''"""Größen."""
import os


class Scale:
    @staticmethod
    def apply(x):
        """Doubles."""
        return x * factor  # wrong


def other(): ...
'''
REPLY = "import math\nimport re\n\ndef apply(x):\n    return x * math.tau\n\nScale.apply(1)"
FIXED = SOURCE.replace("factor  # wrong", "math.tau").replace("import os", "import os\nimport math")


def frames(path):
    return [Frame(path, "scale", "Scale.apply", 9, "", "", {})]


@pytest.mark.parametrize(
    "saved",
    [
        str.encode,
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace("    ", "\t").rstrip().encode(),
        lambda text: f"# coding: latin-1\n{text}".encode("latin-1"),
    ],
)
def test_a_corrected_function_changes_only_itself_and_the_imports(tmp_path, saved):
    (path := tmp_path / "scale.py").write_bytes(saved(SOURCE))
    edit, rest = edits.from_functions(REPLY, frames(path))
    edit.apply()
    assert (path.read_bytes(), rest.splitlines()[-1]) == (saved(FIXED), "Scale.apply(1)")


def test_a_function_that_is_only_repeated_is_no_edit(tmp_path):
    (path := tmp_path / "scale.py").write_text(SOURCE)
    assert edits.from_functions("def apply(x):\n    return x * factor\nf(2)", frames(path)) == (None, "f(2)")


def test_a_diff_is_placed_by_its_text_and_never_over_a_newer_file(tmp_path):
    (path := tmp_path / "scale.py").write_text(SOURCE)
    diff = "--- a/scale.py\n+++ b/scale.py\n@@ -70,1 +70,1 @@\n-import os\n+import sys\n"
    assert edits.from_diff(diff.replace("-import os", "-import nothing"), frames(path)) is None
    edit = edits.from_diff(diff, frames(path))
    assert edit.new == SOURCE.replace("import os", "import sys")
    path.write_text(f"{SOURCE}mine = 1\n")
    with pytest.raises(DirtError, match="has changed"):
        edit.apply()
    assert "mine" in path.read_text()
