"""From raw signal to viability."""

import numpy as np


def normalize_plate(plate, *, as_percent=False):
    """The plate's wells, with a column `viability` that is 0 for blanks and 1 for DMSO."""
    low, high = plate.control_signal("blank"), plate.control_signal("DMSO")
    viability = (plate.wells["signal"] - low) / (high - low)
    return plate.wells.assign(viability=viability * 100 if as_percent else viability)


def drop_outliers(values, z_max=3.0):
    """The values that lie within `z_max` standard deviations of the mean."""
    values = np.asarray(values, dtype=float)
    return values[np.abs(values - values.mean()) <= z_max * values.std()]


def smooth(values, window_size=3):
    """A moving average, which is shorter than `values` by `window_size - 1`."""
    return np.convolve(values, np.ones(window_size) / window_size, mode="valid")
