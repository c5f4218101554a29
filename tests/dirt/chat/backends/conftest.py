from contextlib import ExitStack, closing

import pytest

from tests.support.services import Compatible


@pytest.fixture
def serve():
    """`serve(kind)` starts the stand-in for a service."""
    with ExitStack() as running:
        yield lambda kind=Compatible: running.enter_context(closing(kind()))
