from textwrap import dedent

import pytest

from atlas_memory.languages import SETTINGS_FILES
from tests.support.linking import Linked


@pytest.fixture
def edges():
    """`edges(source)` gives every call as "caller -> callee", with `~>` for one that is only inferred.

    A dict stands for several files. Ids in `m.py`, where a lone source goes, lose their path.
    """

    def resolved(files, type="calls", projects=(), root="project", table="edges"):
        files = {"m.py": files} if isinstance(files, str) else files
        texts = {path: dedent(text) for path, text in files.items()}
        settings = {path: texts.pop(path) for path in files if path.rpartition("/")[2] in SETTINGS_FILES}
        linked = Linked(texts, root, {f"{folder}/setup.cfg": "" for folder in projects} | settings)
        return {
            f"{start} {'->' if confidence == 'resolved' else '~>'} {end}".replace("m.py::", "")
            for links in linked.links.values()
            for (start, end, kind), (confidence, _) in getattr(links, table).items()
            if kind == type
        }

    return resolved
