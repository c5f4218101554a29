import pytest

from tests.support.embeddings import proxy, service  # noqa: F401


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
