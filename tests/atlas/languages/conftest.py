import pytest

from tests.support.indexes import opened


@pytest.fixture
def index_of(write, project, tmp_path):
    """`index_of({"a.c": "source"})` saves files, and gives the index of all that are saved."""
    with opened(project, tmp_path / "index.db") as (index, indexer):

        def refreshed(files):
            write(files)
            indexer.refresh()
            return index

        yield refreshed


@pytest.fixture
def edges_of(index_of):
    """As `index_of`, but gives the relations of one type as `from -> to`."""

    def edges(files, type="calls"):
        return {
            f"{start} -> {end}" for start, end, kind, *_ in index_of(files).all_relations() if kind == type
        }

    return edges
