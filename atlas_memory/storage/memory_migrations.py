"""The schema of memory.db. Step N takes a file to `user_version` N. A released step never changes."""

import sqlite3

MIGRATIONS: tuple[tuple[str, ...], ...] = (
    (
        # A table's name maps to a token that changes with it, so that readers know what to load again.
        "CREATE TABLE state (name TEXT PRIMARY KEY, value) WITHOUT ROWID",
        """CREATE TABLE notes (
            id TEXT PRIMARY KEY,
            entity_id TEXT NOT NULL,  -- where it was written; each checkout finds where that is now
            entity_type TEXT NOT NULL,
            shape TEXT,  -- of the code that it describes; null until that code has been seen
            content TEXT NOT NULL,
            source TEXT NOT NULL,
            created_at INTEGER NOT NULL,
            updated_at INTEGER NOT NULL,
            touched_at INTEGER NOT NULL,  -- last written, read or imported
            pinned INTEGER NOT NULL,
            archived INTEGER NOT NULL,
            access_count INTEGER NOT NULL,
            legacy_id TEXT,  -- the entity's id and first line in the stand-alone server
            legacy_line INTEGER
        )""",
        """CREATE TABLE sightings (
            note_id TEXT NOT NULL REFERENCES notes ON DELETE CASCADE,
            entity_id TEXT NOT NULL,
            shape TEXT NOT NULL,
            sketch BLOB NOT NULL,
            rivals BLOB NOT NULL,
            UNIQUE (note_id, entity_id, shape)
        )""",
        """CREATE TABLE weights (
            entity_id TEXT PRIMARY KEY,
            weight REAL NOT NULL,  -- as it was at used_at
            used_at INTEGER NOT NULL
        ) WITHOUT ROWID""",
        """CREATE TABLE traces (
            from_id TEXT NOT NULL,
            to_id TEXT NOT NULL,
            from_digest TEXT NOT NULL,
            to_digest TEXT NOT NULL,
            line_offset INTEGER,  -- from the caller's first line, which edits above it move
            traced_at INTEGER NOT NULL,
            PRIMARY KEY (from_id, to_id, from_digest, to_digest)
        ) WITHOUT ROWID""",
    ),
)
VERSION = len(MIGRATIONS)


def migrate(connection: sqlite3.Connection, version: int) -> None:
    """Bring a database from `version` to the latest, within the caller's transaction."""
    for step in MIGRATIONS[version:]:
        for statement in step:
            connection.execute(statement)
    connection.execute(f"PRAGMA user_version = {VERSION}")
