from textwrap import dedent

import pytest

from atlas_memory.languages.base import Source
from atlas_memory.languages.python.extraction.extract import extract
from atlas_memory.languages.python.resolution.resolver import Resolver


@pytest.fixture
def edges():
    """`edges(source)` gives every call as "caller -> callee", with `~>` for one that is only inferred.

    A dict stands for several files. Ids in `m.py`, where a lone source goes, lose their path.
    """

    def resolved(files, type="calls", projects=(), root="project"):
        files = {"m.py": files} if isinstance(files, str) else files
        resolver = Resolver(root)
        facts = {path: extract(path, Source(dedent(text))).facts for path, text in files.items()}
        resolver.update(facts, frozenset(projects))
        return {
            f"{start} {'->' if confidence == 'resolved' else '~>'} {end}".replace("m.py::", "")
            for path in files
            for (start, end, kind), (confidence, *_) in resolver.links(path).edges.items()
            if kind == type
        }

    return resolved
