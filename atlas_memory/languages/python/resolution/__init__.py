"""Resolution: turning the facts of all Python files into the edges between them.

What outlines alone decide (modules, names, classes, annotations, members) is answered by memoised queries.
What only running the bodies can tell (arguments, results, attributes) flows through slots, in rounds.
Both store who read what, so an edit loads and solves again only what it reaches. Neither depends on
order, so the result is always that of a fresh start.
"""
