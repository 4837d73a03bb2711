"""How one simulated lab departs from its family's equations, so that it must be measured."""

from dataclasses import dataclass

import numpy as np

from planner import Array, Rows

# Departures grow with the distance from a well-studied steel, in units of these spans.
TYPICAL = {"C": 0.4, "Si": 1.5, "Mn": 1.0, "Cr": 1.0, "Al": 0.2, "Mo": 0.4, "V": 0.1, "T_iso": 375}
SPANS = {"C": 0.8, "Si": 3.0, "Mn": 4.0, "Cr": 4.0, "Al": 4.0, "Mo": 4.0, "V": 1.0, "T_iso": 350}
ELEMENTS = [name for name in TYPICAL if name != "T_iso"]


@dataclass(frozen=True)
class Deviations:
    """Standard deviations of one equation: between labs, over the space, and between melts."""

    lab: float
    shape: float
    melt: float
    of_melt: bool = False
    """Whether the equation knows nothing of the hold."""


SCATTER = {
    "Ms": Deviations(lab=15, shape=18, melt=4, of_melt=True),  # K
    "Bs": Deviations(lab=12, shape=22, melt=4, of_melt=True),  # K
    "time": Deviations(lab=0.15, shape=0.30, melt=0.04),  # decades
    "enrichment": Deviations(lab=0.10, shape=0.20, melt=0.03),  # relative
    "strength": Deviations(lab=0.04, shape=0.08, melt=0.015),  # relative
    "ductility": Deviations(lab=0.10, shape=0.20, melt=0.05),  # relative
    "critical_rate": Deviations(lab=0.15, shape=0.30, melt=0.06, of_melt=True),  # decades
    "protection": Deviations(lab=0.10, shape=0.15, melt=0.03),  # wt.% Si
    "expansion": Deviations(lab=0.06, shape=0.06, melt=0.02),  # relative
    "hardness": Deviations(lab=0.025, shape=0.03, melt=0.01),  # relative
}


class Departure:
    """How one lab departs from one equation: by an offset, other slopes, interactions and waves."""

    def __init__(self, random: np.random.Generator, size: Deviations) -> None:
        inputs, waves = len(TYPICAL), 12
        self.offset = random.normal(0, size.lab)
        self._slopes = random.normal(0, size.shape, inputs)
        self._interactions = random.normal(0, 0.7 * size.shape, (inputs, inputs))
        self._frequencies = random.normal(0, 2.5, (inputs, waves))
        self._phases = random.uniform(0, 2 * np.pi, waves)
        self._amplitude = 0.4 * size.shape * np.sqrt(2 / waves)
        self._is_read = [name in ELEMENTS or not size.of_melt for name in TYPICAL]

    def at(self, rows: Rows) -> Array:
        position = (rows.matrix(TYPICAL) - list(TYPICAL.values())) / list(SPANS.values())
        position = position * self._is_read
        curvature = ((position @ self._interactions) * position).sum(axis=1)
        waves = np.cos((position @ self._frequencies + self._phases).astype(np.float32)).sum(axis=1)
        return self.offset + position @ self._slopes + curvature + self._amplitude * waves
