from contextlib import ExitStack

import pytest

from tests.support.embeddings import service  # noqa: F401


@pytest.fixture
def open_atlas(project):
    """`open_atlas(**settings)` gives an indexed Atlas of the project, closed after the test."""
    from atlas_memory import Atlas

    with ExitStack() as stack:

        def opened(**settings):
            atlas = stack.enter_context(Atlas(project, **{"embedding_provider": "none", **settings}))
            atlas.index()
            return atlas

        yield opened


@pytest.fixture
def town(write):
    return write(
        {
            "town.py": '''
            def park():
                """Leave the car."""

            def visit():
                """See the doctor."""

            class Pet:
                """A cat."""
        '''
        }
    )
