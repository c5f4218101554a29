"""From source files to a graph: discover files, extract the facts of each, resolve them to edges."""
