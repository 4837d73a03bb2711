"""The austempering problem in the terms that a general-purpose optimizer understands."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Protocol

import numpy as np
import pandas as pd
from botorch.models.model import Model

from lab_data.records import Contents
from planner import Array, Range, Value
from planner_steel.labs.lab import USUAL
from scripts.benchmark_loop.runs import HOLD, OBJECTIVE

MARGINS = {"below_Bs": 10.0, "above_Ms": 8.0, "time_to_spare": 0.08, "below_detection": 18.0}
"""Outcomes that are positive where a constraint holds, each with its measurement's scatter."""
QUANTITIES = ("Bs", "Ms", "t90", "Ms_RA", OBJECTIVE)
OUTCOMES = (*MARGINS, OBJECTIVE)
BEYOND = {"time_to_spare": -np.log10(1.5), "below_detection": 100.0}
"""How far past its limit a bound is entered."""
OWN = "own_lab"
"""An input that is 0 for the reference melts, so that a peer can learn how this lab differs."""


class Peer(Protocol):
    """A library's Gaussian processes, fitted to the columns of ``results`` that are outcomes."""

    models: Mapping[str, Model]
    """By outcome."""
    columns: list[str]
    """The models' inputs, in order."""

    def __init__(self, inputs: Mapping[str, Range], results: pd.DataFrame) -> None: ...


def margins(hold: Array, values: Mapping[str, Array]) -> pd.DataFrame:
    columns = (
        values["Bs"] - hold,
        hold - values["Ms"],
        np.log10(USUAL["longest_hold"]) - np.log10(values["t90"]),
        USUAL["detection_limit"] - values["Ms_RA"],
        values[OBJECTIVE],
    )
    return pd.DataFrame(dict(zip(OUTCOMES, columns, strict=True)))


def outcomes_of(contents: Contents, inputs: Sequence[str]) -> pd.DataFrame:
    """A notebook's results, one row per specimen that has any.

    Neither peer can learn from a bound. Entered at its limit, it would read as a toss-up, so it
    is entered beyond. The columns ``*_is_bound`` say where. The strength of a specimen with fresh
    martensite or carbides is left out, since it misleads about the steels that work.
    """
    found: dict[tuple[str, str | None], dict[str, Value]] = defaultdict(dict)
    for measurement in contents.measurements:
        found[measurement.melt, measurement.specimen][measurement.quantity] = measurement.value
    done = [specimen for specimen in contents.specimens if specimen.status == "done"]
    given = [{**contents.melts[s.melt].composition, **s.process} for s in done]
    frame = pd.DataFrame(given, columns=list(inputs), dtype=float).fillna(0)
    results = [found[s.melt, None] | found[s.melt, s.name] for s in done]
    cells = {n: [r.get(n, Value(np.nan)) for r in results] for n in (*QUANTITIES, "carbides_seen")}
    numbers = {name: np.array([cell.number for cell in cells[name]]) for name in cells}
    frame = frame.join(margins(frame[HOLD].to_numpy(), numbers))
    for outcome, name in zip(OUTCOMES, QUANTITIES, strict=True):
        is_bound = np.array([cell.relation != "=" for cell in cells[name]], dtype=bool)
        frame[outcome] += is_bound * BEYOND.get(outcome, 0.0)
        frame[f"{outcome}_is_bound"] = is_bound
    frame.loc[(frame["below_detection"] < 0) | (numbers["carbides_seen"] > 0), OBJECTIVE] = np.nan
    return frame.dropna(subset=list(OUTCOMES), how="all")
