"""From the facts of all files to the edges between them, with no I/O.

Two layers answer every question. What outlines alone decide (modules, names, classes, annotations,
members) are memoised queries. What only running the bodies can tell (arguments, results, attributes)
flows through cells, in rounds. Both record who read what, so an edit solves again only what it
reaches, and neither depends on order: the result is always that of a fresh start.
"""
