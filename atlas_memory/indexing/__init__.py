"""Keeping the index equal to the files on disk."""
