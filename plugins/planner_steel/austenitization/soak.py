"""The soak that turns a specimen into austenite: its inputs, what it dissolves, and its plan."""

from collections.abc import Mapping

import numpy as np

from planner import Array, Interval, Need, Rows, Variable

T_SOAK = Variable(
    "T_soak",
    "°C",
    "Austenitizing temperature",
    plausible=(600, 1450),
    default=900,
    usual=(850, 1250),
    aliases=(
        "T_austenitize",
        "austenitizing temperature",
        "austenitising temperature",
        "soak temperature",
        "Austenitisierungstemperatur",
    ),
    templates=("austempering", "continuous-cooling"),
)
"""The default stands for an ordinary soak in results that state none. Predictions get the plan."""
SOAK_S = Variable(
    "soak_s",
    "s",
    "Austenitizing time",
    plausible=(0, 1e6),
    default=1800,
    usual=(60, 3600),
    templates=T_SOAK.templates,
)
UNDISSOLVED = Variable(
    "undissolved",
    "wt.%",
    "wt.% of Ti, Nb, V and N together that may stay undissolved, to pin the grains",
    plausible=(0, 2),
    per="melt",
    default=0.25,
    usual=(0, 0.5),
    templates=T_SOAK.templates,
)
"""The default ties up at most 0.06 % C, so the other models go on reading the nominal analysis."""

_CARBON = {"N": 0.0, "Ti": 12.01 / 47.87, "Nb": 12.01 / 92.91, "V": 12.01 / 50.94}
"""The carbon that each undissolved wt.% takes with it. The least soluble element comes first."""
_SUPERHEAT = 60.0
"""K above the lower edge. The measured Ac3 of silicon steels lies about 50 K above it."""
_COOLEST = 850.0
"""°C. Below it, manganese and chromium diffuse too slowly for a soak of minutes."""
_UNCERTAINTY_MARGIN = 80.0
"""K, at most, for not knowing the edge. More would only coarsen the grains."""
_STEP = 5.0
_AMPLE_SOAK, _LAG_PER_DECADE = 60.0, 40.0
_SLIGHT_MISS = 40.0
"""K below the lower edge within which a specimen is still nearly all austenite."""

NEEDS = {name: Need(name) for name in ("T_austenite", "T_austenite_end")}
"""The quantities that ``missed`` reads."""


def in_solution(rows: Rows) -> Rows:
    """The alloy less the microalloy carbonitrides that may stay undissolved."""
    allowance, matrix = rows.get(UNDISSOLVED.name, UNDISSOLVED.default or 0), Rows(rows)
    for name in (name for name in _CARBON if name in rows):
        kept = np.minimum(rows[name], allowance)
        allowance = allowance - kept
        matrix[name] = rows[name] - kept
        matrix["C"] = np.maximum(matrix["C"] - _CARBON[name] * kept, 0)
    return matrix


def missed(rows: Rows) -> Array:
    """Whether the soak leaves so much besides austenite that no formula describes the specimen."""
    return too_cold(rows, rows["T_austenite"]) | (rows["T_soak"] > rows["T_austenite_end"])


def lag(rows: Rows) -> Array:
    """K by which the lower edge rises in a soak too short for carbides to dissolve.

    It is a judgement: nothing from a minute on, 30 K for 10 s, and 70 K for no soak at all.
    """
    seconds = rows.get("soak_s", np.full(rows.count, _AMPLE_SOAK))
    return _LAG_PER_DECADE * np.log10(np.maximum(_AMPLE_SOAK / (seconds + 1), 1))


def too_cold(rows: Rows, lower_edge: Array) -> Array:
    """Whether the soak is far below the edge. A stored result that states none had a good one."""
    return ~rows.assumed("T_soak") & (rows.get("T_soak", np.nan) < lower_edge - _SLIGHT_MISS)


def planned_temperature(intervals: Mapping[str, Interval], settings: Mapping[str, float]) -> Array:
    """The soak to plan: safely above the lower edge, within the window and the furnace limit."""
    edge, width = intervals["T_austenite"], intervals["austenite_window"].centre
    superheat = (edge.high - edge.centre + _STEP).clip(_SUPERHEAT, _UNCERTAINTY_MARGIN)
    superheat = superheat + settings.get("margin_T_austenite", 0)
    # Counted down from the upper edge, so that an alloy whose window is shut does not melt.
    middle = edge.centre + width - np.abs(width) / 2
    wanted = np.minimum(np.maximum(edge.centre + superheat, _COOLEST), middle)
    hottest = settings.get("furnace_limit", np.inf) - settings.get("margin_soak_temperature", 0)
    return _STEP * np.minimum(np.round(wanted / _STEP), np.floor(hottest / _STEP))
