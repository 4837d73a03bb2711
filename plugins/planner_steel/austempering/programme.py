"""The programme that an operator sets for each specimen, and how long it takes."""

from collections.abc import Mapping

import numpy as np

from planner import Advice, Array, Interval, Rows, Setting
from planner_steel.austempering.holds import DILATOMETER_QUENCH, USUAL_HOLD

_HEATING_RATE, _SOAK, _USUAL_AUSTENITIZING = 10.0, 900.0, 950.0
_PLATEAU = 2.5
"""A curve shows its plateau after this many times t90."""
_NINE_IN_TEN = 0.78
"""The 90th percentile lies this far towards the upper end of a 90 % interval."""
_SHORTEST_HOLD, _HOLD_STEP = 600.0, 300.0
LONGEST_POSSIBLE = 1e8
_LAST_COOLING = 300.0
"""Seconds from the hold's end until the specimen is cold."""

SETTINGS = {
    "heating_rate": Setting(_HEATING_RATE, "Heating to the soak, in K/s", (0.01, 1000)),
    "soak_s": Setting(_SOAK, "The time at the austenitizing temperature, in s", (1, 1e6)),
}


def hold_seconds(intervals: Mapping[str, Interval], settings: Mapping[str, float]) -> Array:
    """The planned hold: long enough for a plateau nine times in ten, in steps of 5 minutes."""
    t90 = intervals["t90"]
    slow = t90.centre * (t90.high / t90.centre) ** _NINE_IN_TEN
    wanted = np.maximum(_PLATEAU * slow, _SHORTEST_HOLD) + settings.get("margin_t90", 0)
    longest = settings.get("longest_hold", LONGEST_POSSIBLE)
    return np.minimum(np.ceil(wanted / _HOLD_STEP) * _HOLD_STEP, longest)


def as_set(name: str) -> Advice:
    """The advice to run every specimen at the setting of this name."""
    return lambda intervals, settings: np.array([settings[name]])


ADVICE = {name: as_set(name) for name in SETTINGS} | {"hold_s": hold_seconds}


def seconds(rows: Rows) -> Array:
    """How long each specimen occupies the dilatometer."""
    plan = rows.filled(
        {
            "T_soak": _USUAL_AUSTENITIZING,
            "heating_rate": _HEATING_RATE,
            "soak_s": _SOAK,
            "quench_rate": DILATOMETER_QUENCH,
            "hold_s": USUAL_HOLD,
        }
    )
    heating = plan["T_soak"] / plan["heating_rate"]
    quench = (plan["T_soak"] - plan["T_iso"]) / plan["quench_rate"]
    return heating + plan["soak_s"] + quench + plan["hold_s"] + _LAST_COOLING
