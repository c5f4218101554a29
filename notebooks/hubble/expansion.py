"""Hubble's law: a galaxy recedes at a speed in proportion to its distance."""

KM_IN_A_MEGAPARSEC = 3.0857e19
SECONDS_IN_A_GIGAYEAR = 3.1557e16


def hubble_constant(distances, velocities):
    """The slope of the least-squares line through the origin, in km/s per megaparsec."""
    return float((distances * velocities).sum() / (distances**2).sum())


def hubble_time(constant):
    """The age of the universe in billions of years, if it has always grown at this rate."""
    return KM_IN_A_MEGAPARSEC / constant / SECONDS_IN_A_GIGAYEAR
