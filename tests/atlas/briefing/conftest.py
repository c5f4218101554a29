from tests.atlas.queries.conftest import lab  # noqa: F401
