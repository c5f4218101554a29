"""Whether a plate can be trusted."""

import numpy as np


def z_prime(plate):
    """The Z' factor of a plate's controls. Above 0.5 is good."""
    high, low = plate.select("DMSO")["signal"], plate.select("blank")["signal"]
    return float(1 - 3 * (high.std() + low.std()) / (high.mean() - low.mean()))


def bootstrap_ci(values, n_resamples=1000, level=0.95, seed=0):
    """The lower and upper bound of a confidence interval for the mean."""
    means = np.random.default_rng(seed).choice(values, (n_resamples, len(values))).mean(axis=1)
    low, high = np.quantile(means, [(1 - level) / 2, (1 + level) / 2])
    return float(low), float(high)
