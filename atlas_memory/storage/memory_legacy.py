"""Reading the database of the stand-alone Atlas Memory server."""

import re
import sqlite3
import time
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

TABLES = ("observations", "relations", "entities")


class LegacyNote(NamedTuple):
    """An observation and its entity, whose fields are None when that server had deleted it."""

    id: str
    entity_id: str
    content: str
    source: str | None
    created_at: int
    access_count: int
    type: str | None
    name: str | None
    path: str | None
    line: int | None


class LegacyData(NamedTuple):
    notes: list[LegacyNote]
    paths: list[str]  # of every file that it indexed


def is_legacy(connection: sqlite3.Connection) -> bool:
    """Other memory servers have tables of the same names, so columns are checked too."""
    tables = {name for (name,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
    columns = {row[1] for table in TABLES for row in connection.execute(f"PRAGMA table_info({table})")}
    is_unversioned = connection.execute("PRAGMA user_version").fetchone() == (0,)
    return is_unversioned and tables >= set(TABLES) and columns >= {"access_count", "line_start"}


def read(connection: sqlite3.Connection) -> LegacyData:
    notes = connection.execute("""
        SELECT CAST(o.id AS TEXT), coalesce(entity_id, ''), coalesce(content, ''), source,
            CAST(coalesce(o.created_at, 0) AS INTEGER), coalesce(o.access_count, 0),
            type, name, path, line_start
        FROM observations o LEFT JOIN entities e ON e.id = entity_id ORDER BY o.rowid
    """)
    paths = connection.execute("SELECT DISTINCT path FROM entities WHERE path != ''")
    return LegacyData([LegacyNote(*row) for row in notes], [path for (path,) in paths])


def read_file(path: Path) -> LegacyData | None:
    """What the file holds, or None when it is some other program's. It is not changed."""
    uri = re.sub("^file://(?!/)", "file:////", path.as_uri())  # SQLite takes no host, as of a Windows share
    try:
        with closing(sqlite3.connect(f"{uri}?mode=ro", uri=True)) as connection:
            return read(connection) if is_legacy(connection) else None
    except sqlite3.DatabaseError:
        return None


def back_up(path: Path) -> None:
    copy = path.with_name(f"{path.name}.{time.strftime('%Y%m%d-%H%M%S')}.bak")
    with closing(sqlite3.connect(path)) as source, closing(sqlite3.connect(copy)) as target:
        source.backup(target)


def drop(connection: sqlite3.Connection) -> None:
    for table in TABLES:
        connection.execute(f"DROP TABLE {table}")
