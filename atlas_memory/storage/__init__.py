"""All of the SQL: the index, which can be rebuilt, and the memory, which cannot."""
