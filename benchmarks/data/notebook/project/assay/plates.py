"""Plates as the reader exports them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

DOSES_UM = (0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0)
_POTENCY = {"cisplatin": 3.0, "doxorubicin": 0.2, "paclitaxel": 0.08}


@dataclass
class Plate:
    """One plate. `wells` has a row for each well: compound, dose_um, replicate and signal."""

    barcode: str
    cell_line: str
    wells: pd.DataFrame

    @property
    def compounds(self):
        """The names of the compounds, without the controls."""
        return sorted(set(self.wells["compound"]) - {"DMSO", "blank"})

    def select(self, compound):
        """The wells of one compound, as a data frame."""
        if compound not in set(self.wells["compound"]):
            raise KeyError(f"{compound} is not on plate {self.barcode}")
        return self.wells[self.wells["compound"] == compound]

    def control_signal(self, control="DMSO"):
        """The mean signal of the DMSO or the blank wells."""
        return float(self.select(control)["signal"].mean())


def load_plate(number, *, cell_line="HeLa"):
    """The plate with this number. The readings are simulated, and the same each time."""
    rng = np.random.default_rng([number, len(cell_line)])
    levels = [("DMSO", 0.0, 1.0), ("blank", 0.0, 0.0)]
    levels += [(name, dose, 1 / (1 + dose / ic50)) for name, ic50 in _POTENCY.items() for dose in DOSES_UM]
    rows = [
        (name, dose, replicate, 200 + 5000 * level + rng.normal(0, 80))
        for name, dose, level in levels
        for replicate in (1, 2, 3)
    ]
    wells = pd.DataFrame(rows, columns=["compound", "dose_um", "replicate", "signal"])
    return Plate(f"P{number:03d}", cell_line, wells)
