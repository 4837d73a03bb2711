"""How much of the design space passes, and within which ranges."""

from dataclasses import asdict
from typing import Any

import numpy as np

from lab_data.errors import Refusal
from planner._util.limits import MAX_POINTS, SAMPLING_NOISE
from planner._util.progress import track
from planner._util.threads import in_threads
from planner.calibration.calibrated import Models
from planner.region.assessment import TOLERANCES, Assessment
from planner.region.rare import Subset, headroom, regions
from planner.spec.rows import Array
from planner.spec.space import Space

_BLOCK = 25_000
_CELLS = 4_000_000  # Rows times weights that are judged at a time, which bounds the memory.
_STRETCHES = 1000  # Into which each range is cut, to note where points pass.
_SEEDS = 2000  # The uniform points from which a small region is sought.
_EXTENTS = {"open": "high", "accepted": "low"}
_ENOUGH = 100  # Uniform points that must pass for their count to be the estimate: 10 % error.


def shares(models: Models, points: int) -> dict[str, Any]:
    """The share of the space that passes at each tolerance, jointly and by constraint.

    The points are the same on every call, so a change in the shares is a change in the models.
    A joint share that too few of them hit is estimated by subset simulation.
    """
    if not 1 <= points <= MAX_POINTS:
        raise Refusal(f"The number of points must be from 1 to {MAX_POINTS:,}.")
    study, space = models.study, models.study.space
    widths = {name: models.width(name) for name in study.quantities}
    weights = sum(models[condition.quantity].correction.weights for condition in study.conditions)
    at_a_time = min(_CELLS // max(weights, 1), _BLOCK // 2)

    seeds: list[Subset] = []

    def measure(start: int) -> tuple[Array, Array]:
        """A block's counts (constraints, tolerances), and where its points pass."""
        positions, parts, rooms = space.uniform(min(_BLOCK, points - start), seed=start), [], []
        for rows in space.at(positions).chunks(at_a_time):
            judged = Assessment(models, rows)
            parts.append([judged.grade, *judged.grades.values()])
            rooms += [] if start else [headroom(judged)]
        if rooms:  # A small region is sought from the first block's best points.
            seeds.append(Subset(1.0, positions, np.concatenate(rooms)).best(_SEEDS))
        passes = [np.hstack(parts) >= least for least in TOLERANCES.values()]
        extents = [_occupied(space, positions[each[0]]) for each in passes]
        return np.sum(passes, axis=2).T, np.array(extents)

    starts = range(0, points, _BLOCK)
    blocks = iter(track(in_threads(measure, starts), "Measuring the design space", len(starts)))
    counts, extents = next(blocks)
    for more, others in blocks:
        counts, extents = counts + more, extents | others
    joint, *each = (dict(zip(TOLERANCES, row, strict=True)) for row in (counts / points).tolist())
    reach = dict(zip(TOLERANCES, extents, strict=True))
    if rare := [name for name, hits in zip(TOLERANCES, counts[0], strict=True) if hits < _ENOUGH]:
        for tolerance, region in regions(models, seeds[0], rare):
            joint[tolerance] = region.share
            reach[tolerance] |= _occupied(space, region.positions)
    # Estimates of two kinds must still nest.
    joint["mid"] = max(joint["mid"], joint["low"])
    joint["high"] = max(joint["high"], joint["mid"])
    reach["high"] |= reach["low"]
    return {
        "points": points,
        **joint,
        "constraints": {
            name: {tolerance: max(share, joint[tolerance]) for tolerance, share in alone.items()}
            for name, alone in zip(study.constraints, each, strict=True)
        },
        "ranges": {
            name: {
                kind: _range(space, name, reach[tolerance][column])
                for kind, tolerance in _EXTENTS.items()
            }
            for column, name in enumerate(space.ranges)
        },
        "intervals": {name: asdict(width) for name, width in widths.items()},
    }


def _occupied(space: Space, positions: Array) -> Array:
    """Which stretches of each input's range the points lie in: shape (inputs, stretches)."""
    stretches = np.array([len(span.only) or _STRETCHES for span in space.ranges.values()])
    occupied = np.zeros((len(stretches), _STRETCHES), dtype=bool)
    index = np.minimum(positions * stretches, stretches - 1).astype(int)
    occupied[np.arange(len(stretches)), index] = True
    return occupied


def _range(space: Space, name: str, occupied: Array) -> list[float] | list[str] | None:
    """The ends of an input's occupied stretches, on its steps. For a choice, all their names."""
    span, found = space.ranges[name], np.flatnonzero(occupied)
    if not len(found):
        return None
    if choices := space.choices(name):
        return [choices[int(span.only[index])] for index in found]
    ends = (found[[0, -1]] + 0.5) / (len(span.only) or _STRETCHES)
    ends = np.where(np.abs(ends - [0, 1]) < SAMPLING_NOISE, [0, 1], ends)
    values = space.from_unit(name, ends)
    values = np.where(values < span.least, 0, np.round(values / span.step) * span.step)
    return values.round(10).clip(span.low, span.high).tolist()
