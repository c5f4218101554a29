"""The docs' `python` blocks run, each page in a new kernel on Flask, and their links lead somewhere."""

import re
import shutil
from pathlib import Path

import pytest

from tests.support import needs
from tests.support.kernel import Kernel

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def examples(page):
    return re.findall(r"^```python\n(.*?)^```$", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_the_examples_run(page, project, flask_project):
    if any(re.search(r"%%atlas js|exec_code\(", example) for example in examples(page)):
        needs.program("node")
    shutil.copytree(flask_project / "flask", project / "flask")
    with Kernel(project, EMBEDDING_PROVIDER="none") as kernel:
        for example in examples(page):
            cell = kernel.attempt(example)
            assert cell.error is None, example


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]
