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
    (
        "ALTER TABLE notes ADD author TEXT",
        # When the text, the place, the pin and the archiving last changed, or 0.
        "ALTER TABLE notes ADD edited_at INTEGER NOT NULL DEFAULT 0",
        "ALTER TABLE notes ADD moved_at INTEGER NOT NULL DEFAULT 0",
        "ALTER TABLE notes ADD pinned_at INTEGER NOT NULL DEFAULT 0",
        "ALTER TABLE notes ADD archived_at INTEGER NOT NULL DEFAULT 0",
        "ALTER TABLE notes ADD rivals BLOB",
        "ALTER TABLE notes ADD earlier_texts TEXT NOT NULL DEFAULT '[]'",
        "ALTER TABLE notes ADD other_shapes TEXT NOT NULL DEFAULT '[]'",
        "ALTER TABLE notes ADD twins TEXT NOT NULL DEFAULT '[]'",
        """UPDATE notes SET edited_at = updated_at, pinned_at = updated_at, archived_at = updated_at
           WHERE updated_at > created_at""",
        """UPDATE notes SET rivals = (
               SELECT rivals FROM sightings WHERE note_id = notes.id ORDER BY rowid LIMIT 1)""",
        # So that a purged note does not come back from a copy of this file.
        "CREATE TABLE purged (id TEXT PRIMARY KEY, updated_at INTEGER NOT NULL) WITHOUT ROWID",
        # A random token for each of the latest changes, by which copies of this file are compared.
        "CREATE TABLE revisions (token INTEGER NOT NULL UNIQUE)",
        "INSERT INTO revisions SELECT random() FROM state LIMIT 1",
    ),
)
VERSION = len(MIGRATIONS)


def migrate(connection: sqlite3.Connection, version: int) -> None:
    """Bring a database from `version` to the latest, within the caller's transaction."""
    for step in MIGRATIONS[version:]:
        for statement in step:
            connection.execute(statement)
    connection.execute(f"PRAGMA user_version = {VERSION}")
