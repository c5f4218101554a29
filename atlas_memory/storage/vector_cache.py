"""Every vector computed so far, by model and passage, so that no text is embedded twice."""

SCHEMA = """
CREATE TABLE vectors (
    model TEXT NOT NULL, digest INTEGER NOT NULL, vector BLOB NOT NULL, UNIQUE (model, digest)
);
"""
