"""How central a piece of code is."""

import math


def centrality(users: int, used: int, lines: int) -> float:
    """Central code is much used, and itself does much. PageRank would put small helpers first."""
    return math.sqrt((1 + users) * (1 + used)) * math.log(2 + lines) ** 2
