"""What the steel templates share: their space, prices, reference melts and heat flow."""

from collections.abc import Mapping

import numpy as np
from scipy.special import j0, j1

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
"""Those of austenite near 650 °C, in W/(m K) and J/(m³ K)."""

REFERENCE = DATA / "cfb_melts.csv"

_TRACES = "H N O Mg P S Ca Zn As Se Zr Sn Sb Te La Ce Pb Bi Y Nd Pr Sr Ba"
USUAL_MOST = (
    dict.fromkeys(_TRACES.split(), 1.0)
    | {"B": 0.1, "Ti": 4, "Nb": 4, "Ta": 4, "Hf": 4, "C": 7, "V": 10, "Cu": 10, "Al": 15, "Mo": 15}
    | {"Si": 20, "W": 25, "Mn": 40, "Cr": 40, "Co": 40, "Ni": 50}
)
"""wt.% in any alloy of iron. A higher figure in an analysis is probably in ppm."""

ALWAYS_PRESENT = ("C", "Si", "Mn")
DOSES = {"B": 0.002, "H": 0.002, "O": 0.02, "N": 0.03, "S": 0.1, "P": 0.1, "V": 0.5}
DOSES |= dict.fromkeys(("Nb", "Ti", "Zr", "Ta", "Mg", "Ca", "Ce", "Sb"), 0.05)
"""Judgements: the wt.% that may move a property by about as much as its prior is off anyway."""
RESIDUALS = {"P": 0.025, "S": 0.025}
"""wt.%: the usual limits of quality steels."""

_MOST_CARBON = 2.1
"""wt.%: all that austenite can dissolve, and so the border between steel and cast iron."""
_MOST_ALLOYING = 50.0


def not_a_steel(composition: Mapping[str, float]) -> str | None:
    """Why the steel templates do not describe a composition, or None if they do."""
    carbon = composition.get("C", 0.0)
    alloying = sum(content for name, content in composition.items() if name != "Fe")
    if carbon > _MOST_CARBON:
        return (
            f"with {carbon:g} % C this is a cast iron, and the template is for steels (up to "
            f"{_MOST_CARBON:g} % C). Use `planner init --template cgi` for compacted graphite "
            "iron, or `--template blank` for any other."
        )
    if alloying > _MOST_ALLOYING:
        return (
            f"with {alloying:g} % of other elements than iron this is no steel. "
            "Use `planner init --template blank`, which learns any alloy from your results."
        )
    return None


def bar_time_constant(diameter_mm: Array | float, heat_transfer: Array | float) -> Array:
    """Seconds in which a long round bar gets e times closer to its surroundings' temperature.

    This is the first term of the series for conduction in a cylinder, which is all that is left
    by 800 °C. ``heat_transfer`` is in W/(m² K).
    """
    radius, roots = diameter_mm / 2000, np.geomspace(0.001, 2.4, 3000)
    root = np.interp(heat_transfer * radius / CONDUCTIVITY, roots * j1(roots) / j0(roots), roots)
    return np.asarray(HEAT_CAPACITY * radius**2 / (CONDUCTIVITY * root**2))


def casting_risk(rows: Rows) -> Array:
    """How much likelier than usual each melt is to be lost, on the scale of ``Template``.

    Alumina films choke a small pour, and much Si and Al make an ingot brittle. The judgement is
    mild, since keeping ``map`` away from such steels would cost more than their lost melts.
    """
    return 0.25 * (softplus(rows["Al"] - 2, 0.3) + softplus(rows["Si"] + rows["Al"] - 4.5, 0.3))
