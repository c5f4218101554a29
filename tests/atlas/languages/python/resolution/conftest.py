from textwrap import dedent

import pytest

from tests.support.linking import Linked


@pytest.fixture
def edges():
    """`edges(source)` gives every call as "caller -> callee", with `~>` for one that is only inferred.

    A dict stands for several files. Ids in `m.py`, where a lone source goes, lose their path.
    """

    def resolved(files, type="calls", projects=(), root="project"):
        files = {"m.py": files} if isinstance(files, str) else files
        links = Linked({path: dedent(text) for path, text in files.items()}, root, projects).links
        return {
            f"{start} {'->' if confidence == 'resolved' else '~>'} {end}".replace("m.py::", "")
            for path in files
            for (start, end, kind), (confidence, *_) in links[path].edges.items()
            if kind == type
        }

    return resolved
