"""Hill curves."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class HillFit:
    ic50_um: float
    slope: float
    rmse: float

    def predict(self, doses):
        """The viability at each dose."""
        return hill(doses, self.ic50_um, self.slope)


def hill(doses, ic50_um, slope=1.0):
    return 1 / (1 + (np.asarray(doses, dtype=float) / ic50_um) ** slope)


def fit_hill(doses, viability, *, fixed_slope=None):
    """The Hill curve nearest to the points, by a search over a grid."""
    viability = np.asarray(viability, dtype=float)
    slopes = np.linspace(0.5, 2, 16) if fixed_slope is None else [fixed_slope]
    fits = (
        HillFit(float(ic50), float(slope), _rms(hill(doses, ic50, slope) - viability))
        for ic50 in np.geomspace(0.01, 30, 120)
        for slope in slopes
    )
    return min(fits, key=lambda fit: fit.rmse)


def _rms(errors):
    return float(np.sqrt(np.mean(errors**2)))
