"""Long queries, on Flask."""

import pytest

from atlas_memory import Atlas
from atlas_memory.search.clues import passages, read_clues

FILLER = "Thank you for this library, which we have been glad to have in our group for many years now. " * 40
FRAMES = {
    "python": 'File "/opt/env/lib/site-packages/flask/config.py", line 209, in from_pyfile',
    "windows": r'File "C:\env\Lib\site-packages\flask\config.py", line 209, in from_pyfile',
    "ipython": "File ~/env/flask/config.py:209, in Config.from_pyfile(self, filename, silent)",
    "pytest": "src/flask/config.py:209: in from_pyfile",
}


@pytest.fixture(scope="module")
def search(flask_project, tmp_path_factory):
    notes = tmp_path_factory.mktemp("reports") / "memory.db"
    with Atlas(flask_project, embedding_provider="none", memory_db_path=notes) as atlas:
        yield lambda text, **options: [each.id for each in atlas.search(text, limit=3, **options)]


@pytest.mark.parametrize("frame", FRAMES.values(), ids=FRAMES)
def test_a_frame_at_the_end_of_a_long_report_counts(search, frame):
    assert read_clues(frame).frames[0][1] == "from_pyfile"
    assert search(f"It broke\n{FILLER}\n{frame}\nOSError: oops")[0] == "flask/config.py::Config.from_pyfile"


def test_a_quoted_message_finds_the_code_that_raises_it(search):
    message = "AssertionError: View function mapping is overwriting an existing endpoint function: index"
    assert search(f"Odd failure\n{FILLER}\n{message}")[0] == "flask/sansio/app.py::App.add_url_rule"


def test_a_name_with_its_owner_and_a_path_filter(search):
    report = f"Surprise\n{FILLER} We called `Blueprint.register` twice."
    assert search(report)[0] == "flask/sansio/blueprints.py::Blueprint.register"
    assert {id.partition("::")[0] for id in search(report, path="cli.py")} == {"flask/cli.py"}


def test_a_report_that_fits_nothing_finds_nothing(search):
    assert search("zzq " * 40) == search("the " * 40) == []


def test_a_report_is_embedded_in_passages_after_its_title():
    title, *rest = passages(f"It broke\n<!-- Describe the bug -->\n{FILLER}")
    assert (title, "".join(rest)) == ("It broke", f"It broke {FILLER}".strip())
