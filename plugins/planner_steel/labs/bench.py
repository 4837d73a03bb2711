"""The chance in a simulated lab's work: its foundry's analyses and losses, and its readings.

The figures are a judgement of a small induction foundry and its instruments, not measurements.
"""

import zlib
from collections.abc import Iterable, Mapping

import numpy as np
from scipy.special import expit

from planner import Rows, Value

REPEATABILITY = {
    "Ms": 8,
    "Bs": 10,
    "t90": 0.08,
    "Ms_RA": 18,
    "dilatation": 0.012,
    "Ys": 35,
    "UTS": 30,
    "UEL": 1,
    "RA": 2,
    "HV": 12,
    "KV": 2,
}
"""One standard deviation in each quantity's unit, but in decades for ``t90``."""

_POINTS_COUNTED = 100
"""Of the grid that is laid over a micrograph."""
_VISIBLE = 0.03
"""The least fraction of a phase that shows in a curve or a micrograph."""
_RECOVERY = {"Al": (0.95, 0.07), "Mn": (0.98, 0.04), "Si": (0.99, 0.03), "C": (0.99, 0.025)}
"""The mean share of the aim that the analysis finds, and its standard deviation."""
_USUAL_RECOVERY = (1.0, 0.025)
_MISHAPS = 0.02
"""The share of castings lost to misruns and broken moulds, whatever the alloy."""


def chance_for(seed: int, event: str, numbers: Iterable[float] = ()) -> np.random.Generator:
    """Random draws that depend on nothing but the lab's seed, the event and its numbers."""
    label = ",".join([event, *(f"{number:.4f}" for number in numbers)])
    return np.random.default_rng([seed, zlib.crc32(label.encode())])


def chance_of_loss(aim: Mapping[str, float]) -> float:
    """Alumina films choke the pour, Si and Al embrittle, and rich high-carbon ingots crack."""
    alloy = Rows.of(**aim)
    carbon_equivalent = alloy["C"] + alloy["Mn"] / 6 + (alloy["Cr"] + alloy["Mo"] + alloy["V"]) / 5
    sound = (1 - _MISHAPS) * (1 - 0.4 * expit((alloy["Al"] - 3.3) / 0.35))
    sound *= 1 - 0.5 * expit((alloy["Si"] + alloy["Al"] - 5.6) / 0.4)
    sound *= 1 - 0.4 * expit((carbon_equivalent - 2.1) / 0.15)
    return float(1 - sound[0])


def analysed(seed: int, name: str, aim: float, random: np.random.Generator) -> float:
    """An element's content as it is found. Each lab recovers it a little in its own way."""
    mean, scatter = _RECOVERY.get(name, _USUAL_RECOVERY)
    habit = chance_for(seed, f"recovery of {name}").normal(0, scatter / 2)
    return round(aim * random.normal(mean + habit, scatter), 5 if name == "B" else 3)


def of_melt(true: Mapping[str, float], random: np.random.Generator) -> dict[str, Value]:
    return {name: _start(name, true, random) for name in ("Ms", "Bs")}


def of_specimen(true: Mapping[str, float], random: np.random.Generator) -> dict[str, Value]:
    """A hold that was reached with ferrite or pearlite is of no use, and gets only its hardness."""
    found = {name: _read(name, true, random) for name in ("HV", "dilatation")}
    found["pearlite_seen"] = Value(true["pearlite_seen"])
    if true["pearlite_seen"]:
        del found["dilatation"]
        return found
    time = true["t90"] * 10 ** random.normal(0, REPEATABILITY["t90"])
    finished = time <= true["hold_s"]
    found["t90"] = Value(max(round(time, 1), 1.0)) if finished else Value(true["hold_s"], ">")
    # Where carbides have let the reaction use up the austenite, no martensite shows either.
    nothing_left = true["untransformed"] < _VISIBLE
    found["Ms_RA"] = _start("Ms_RA", {**true, "Ms_RA": -np.inf} if nothing_left else true, random)
    if true["bainite"] >= _VISIBLE:
        found["carbides_seen"] = Value(true["carbides_seen"])
        found |= {name: _read(name, true, random) for name in ("Ys", "UTS", "UEL", "RA", "KV")}
    # The count shares out what the retained austenite leaves.
    left = 100 - found.get("RA", Value(true["RA"])).number
    share = true["f_bainite"] / max(true["f_bainite"] + true["f_martensite"], 1e-9)
    counted = random.binomial(_POINTS_COUNTED, min(max(share, 0), 1)) / _POINTS_COUNTED
    found["f_bainite"] = Value(round(max(left, 0) * counted, 1))
    found["f_martensite"] = Value(round(max(left, 0) * (1 - counted), 1))
    return found


def _read(name: str, true: Mapping[str, float], random: np.random.Generator) -> Value:
    return Value(max(round(random.normal(true[name], REPEATABILITY[name]), 3), 0.0))


def _start(name: str, true: Mapping[str, float], random: np.random.Generator) -> Value:
    reading, limit = true[name] + random.normal(0, REPEATABILITY[name]), true["detection_limit"]
    return Value(limit, "<") if reading < limit else Value(round(reading, 1))
