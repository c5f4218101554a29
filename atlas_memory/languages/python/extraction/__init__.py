"""One file's entities and facts, from its text alone. Only this package knows Python's grammar."""
