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
    A piece has as many lines as it has readings of any one quantity.
    """
    line_of: dict[tuple[Piece, int], int] = {}
    by_quantity, lines = defaultdict[str, dict[int, Value]](dict), []
    for piece, measurement in results:
        found, repeat = by_quantity[measurement.quantity], 0
        while (line := line_of.setdefault((piece, repeat), len(line_of))) in found:
            repeat += 1
        found[line] = measurement.value
        lines.append(line)
    pieces, owners, readings = [piece for piece, _ in line_of], dict[tuple[int, int], int](), {}
    owner = [owners.setdefault(piece[1:], len(owners)) for piece in pieces]
    for name, found in by_quantity.items():
        of_melts, medians = defaultdict(list), np.tile([*UNMEASURED, 0], (len(owners), 1))
        for line in (line for line in found if not pieces[line][0]):
            of_melts[owner[line]].append(found[line])
        for index, values in of_melts.items():
            medians[index, :3] = ends(median(values))
        table = medians[owner]
        table[list(found)] = [(*ends(value), 1) for value in found.values()]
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
