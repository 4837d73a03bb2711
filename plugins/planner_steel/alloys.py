"""What the steel templates share: their space, prices, reference melts and heat flow."""

from planner import Array, Range, Rows
from planner_steel.fitted import DATA, softplus

ELEMENTS = {
    "C": Range(0.2, 1),
    "Si": Range(1, 4),
    "Mn": Range(0, 4, least=0.2),
    "Cr": Range(0, 4, least=0.2),
    "Al": Range(0, 4, least=0.1),
    "Mo": Range(0, 4, least=0.1),
    "V": Range(0, 0.5, least=0.05),
}
"""Less than ``least`` of an element is a residual of the charge, not worth weighing out."""
SUM_LIMIT = 10

PRICES = {"Fe": 0.5, "C": 1, "Si": 2, "Mn": 2, "Cr": 4, "Al": 2.5, "Mo": 45, "V": 30}
"""Rough, in euros per kg of the element as bought in ferroalloys. A lab puts in its own."""

CONDUCTIVITY, HEAT_CAPACITY = 26.0, 4.8e6
"""Of austenite near 650 °C, in W/(m K) and J/(m³ K)."""

REFERENCE = DATA / "cfb_melts.csv"


def casting_risk(rows: Rows) -> Array:
    """A judgement. Alumina films choke a small pour, and much Si and Al make an ingot brittle.

    It is mild. A risk that keeps ``map`` away from such steels costs more than their lost melts.
    """
    return 0.25 * (softplus(rows["Al"] - 2, 0.3) + softplus(rows["Si"] + rows["Al"] - 4.5, 0.3))
