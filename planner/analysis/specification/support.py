"""The tested specimens that a specification rests on."""

from collections.abc import Mapping

import numpy as np

from lab_data.elements import ELEMENTS
from planner._util.tables import Record
from planner.calibration.calibrated import Models
from planner.region.tested import tested

_MELTS, _DIFFERENCES = 5, 3  # How many melts are listed, and how many inputs in which each differs.


def nearest_melts(
    models: Models, aim: Mapping[str, float], ranges: Mapping[str, list[float]]
) -> list[Record]:
    """The nearest specimen of each of the nearest melts, with what was measured on it.

    Those within the ranges come first, and the others by distance in units of the campaign's
    ranges. ``missed`` names the constraints that a specimen's results fail.
    """
    space, specimens = models.study.space, models.specimens("done")
    if not specimens:
        return []
    rows = models.rows_of(specimens).filled({n: aim[n] for n in ranges if n not in ELEMENTS})
    gaps = {name: np.zeros(rows.count) for name in ranges}
    with np.errstate(divide="ignore", invalid="ignore"):
        for name in (name for name in space.ranges if name in aim):
            at_aim = space.to_unit(name, np.array(aim[name]))
            gaps[name] = abs(space.to_unit(name, rows[name]) - at_aim)
    # An input without a range, such as a choice, must be exactly as in the aim.
    ends = {name: ranges.get(name, [aim[name]] * 2) for name in gaps}
    outside = {n: (rows[n] < low) | (rows[n] > high) for n, (low, high) in ends.items()}
    within = ~np.any([*outside.values()], axis=0) & bool(ranges)
    nearest: dict[str, int] = {}
    for index in np.lexsort((np.linalg.norm([*gaps.values()], axis=0), ~within)):
        nearest.setdefault(specimens[index].melt, int(index))

    support, chosen = [], list(nearest.values())[:_MELTS]
    missed = {row["melt"]: row["missed"] for row in tested(models, [specimens[i] for i in chosen])}
    for index in chosen:
        melt, name = specimens[index].melt, specimens[index].name
        found = [m for m in models.contents.measurements if m.melt == melt]
        found = [m for m in found if m.specimen in (None, name)]
        differing = sorted((n for n in ends if outside[n][index]), key=lambda n: -gaps[n][index])
        differs = {n: float(rows[n][index]) for n in differing[:_DIFFERENCES]}
        support.append(
            {
                "melt": melt,
                "specimen": name,
                "lab": ", ".join(sorted({m.lab for m in found if m.lab})),
                "within": bool(within[index]),
                "differs": space.values(differs),
                "missed": missed.get(melt, []),
                "measured": {m.quantity: m.cell for m in found},
            }
        )
    return support
