"""A notebook's measurements as lines of a table: one for each specimen, or reading of a melt."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from lab_data.records import Measurement, Value
from planner.spec.rows import Array

MELT = "melt"
"""The column that says which melt a row is cut from. Negative numbers are melts not yet cast."""
LAB = "lab"
"""The column that says whose result a row is. This lab is 0, as are rows without the column."""

UNMEASURED = (-np.inf, np.inf, 0.0)
"""The low end, high end and uncertainty of a result that nobody measured."""

Piece = tuple[str, int, int]
"""What was measured: a specimen's name (empty for the melt itself), its melt and its lab."""


def tabulated(
    results: Iterable[tuple[Piece, Measurement]],
) -> tuple[list[Piece], dict[str, Array], list[int]]:
    """The piece of each line, each quantity's readings, and the line of each result.

    Readings have the shape (4, lines): the low end, the high end, the uncertainty, and 1 if the
    reading is the line's own. A line without one gets its melt's median reading, if there is any.
    A piece that was measured twice has two lines, and the melts' own lines come first.
    """
    repeats: dict[tuple[str, Piece], int] = defaultdict(int)
    keys, by_quantity = [], defaultdict(list)
    for index, (piece, measurement) in enumerate(results):
        repeats[measurement.quantity, piece] += 1
        keys.append((piece, repeats[measurement.quantity, piece]))
        by_quantity[measurement.quantity].append((index, measurement.value))
    line_of = {key: line for line, key in enumerate(sorted(set(keys)))}
    pieces, lines = [piece for piece, _ in line_of], [line_of[key] for key in keys]

    readings = {}
    for name, found in by_quantity.items():
        of_melts = defaultdict(list)
        for index, value in found:
            if not (piece := keys[index][0])[0]:
                of_melts[piece[1:]].append(value)
        medians = {owner: (*ends(median(values)), 0) for owner, values in of_melts.items()}
        table = np.array([medians.get(piece[1:], (*UNMEASURED, 0)) for piece in pieces])
        table[[lines[index] for index, _ in found]] = [(*ends(value), 1) for _, value in found]
        readings[name] = table.T.copy()
    return pieces, readings, lines


def median(readings: Sequence[Value]) -> Value:
    """The middle one of the readings, and a value rather than a bound."""
    values = [value for value in readings if value.relation == "="] or readings
    return sorted(values, key=lambda value: value.number)[len(values) // 2]


def ends(value: Value) -> tuple[float, float, float]:
    """The lowest and the highest that the truth can be, and the stated uncertainty."""
    low = -np.inf if value.relation == "<" else value.number
    high = np.inf if value.relation == ">" else value.number
    return low, high, value.uncertainty or 0.0
