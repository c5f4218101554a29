"""Checking that Python's SQLite has the features that Atlas needs."""

import sqlite3
from contextlib import closing

from atlas_memory.errors import StorageError

OLDEST_VERSION = (3, 35)  # the index needs RETURNING; memory.db needs only the upserts of 3.24
_CURE = (
    "Use a Python that brings its own SQLite, such as conda-forge's or uv's. "
    "In a conda environment, run `conda install -c conda-forge libsqlite`."
)


def check_sqlite() -> None:
    """Raise a StorageError that names the version and the cure, if this SQLite cannot run Atlas."""
    found = f"This Python uses SQLite {sqlite3.sqlite_version}"
    if sqlite3.sqlite_version_info < OLDEST_VERSION:
        oldest = ".".join(map(str, OLDEST_VERSION))
        raise StorageError(f"{found}, and Atlas needs {oldest} or later. {_CURE}")
    try:
        with closing(sqlite3.connect(":memory:")) as connection:
            connection.execute("SELECT value FROM json_each('[]')")
    except sqlite3.OperationalError:
        raise StorageError(f"{found}, built without the JSON functions that Atlas needs. {_CURE}") from None
