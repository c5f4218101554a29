"""Indexing: keeping the stored graph up to date with the files on disk."""
