"""How much of the design space passes, and within which ranges."""

from dataclasses import asdict
from functools import reduce
from typing import Any

import numpy as np

from lab_data.errors import Refusal
from planner._util.limits import MAX_POINTS
from planner._util.progress import track
from planner._util.threads import CHUNK, in_threads
from planner.calibration.calibrated import Models
from planner.region.assessment import TOLERANCES, Assessment
from planner.spec.rows import Array
from planner.spec.space import Space
from planner.spec.template import Range

# Python's overhead calls for many rows at a time; memory, for fewer as the models grow.
_BLOCK = 25_000
_CELLS = 12_000_000
_ROUNDS = 32  # Fresh memory is slow to come by, so each piece of it should serve many times.
_FRAYED = 0.02  # Of a range. The outermost of the sampled points stop short of its ends.
_EXTENTS = {"open": TOLERANCES["high"], "accepted": TOLERANCES["low"]}


def shares(models: Models, points: int) -> dict[str, Any]:
    """The share of the space that passes at each tolerance, jointly and by constraint.

    The points are the same on every call, so a change in the shares is a change in the models.
    """
    if not 1 <= points <= MAX_POINTS:
        raise Refusal(f"The number of points must be from 1 to {MAX_POINTS:,}.")
    study = models.study

    widths = models.calibrate(study.quantities)
    weights = sum(models[condition.quantity].correction.weights for condition in study.conditions)
    at_a_time = min(_CELLS // max(weights, 1), max(points // _ROUNDS, CHUNK))

    def count(start: int) -> tuple[Array, Array]:
        rows = study.space.sample(min(_BLOCK, points - start), seed=start)
        judged = (Assessment(models, part) for part in rows.chunks(at_a_time))
        grades = np.hstack([[each.grade, *each.grades.values()] for each in judged])
        inputs = rows.matrix(study.space.ranges)
        within = (inputs[grades[0] >= least] for least in _EXTENTS.values())
        return (
            np.stack([(grades >= least).sum(axis=1) for least in TOLERANCES.values()], axis=1),
            np.array(
                [[(s * some).min(axis=0, initial=np.inf) for s in (1, -1)] for some in within]
            ),
        )

    starts = range(0, points, _BLOCK)
    blocks = track(in_threads(count, starts), "Measuring the design space", len(starts))
    counts, extents = reduce(lambda a, b: (a[0] + b[0], np.minimum(a[1], b[1])), blocks)
    joint, *each = (dict(zip(TOLERANCES, row, strict=True)) for row in (counts / points).tolist())
    return {
        "points": points,
        **joint,
        "constraints": dict(zip(study.constraints, each, strict=True)),
        "ranges": _ranges(study.space, extents),
        "intervals": {name: asdict(width) for name, width in widths.items()},
    }


def _ranges(space: Space, extents: Array) -> dict[str, dict[str, list[float] | None]]:
    """From the least of each input, and of minus it: shape (extents, 2, inputs)."""

    def rounded(ends: Array, span: Range) -> list[float] | None:
        whole = np.array([span.low, span.high])
        ends = np.where(np.abs(ends - whole) < _FRAYED * np.ptp(whole), whole, ends)
        on_steps = (np.round(ends / span.step) * span.step).round(10)
        return on_steps.clip(span.low, span.high).tolist() if np.isfinite(ends).all() else None

    return {
        name: {
            kind: rounded(ends, span)
            for kind, ends in zip(_EXTENTS, extents[..., index] * [1, -1], strict=True)
        }
        for index, (name, span) in enumerate(space.ranges.items())
    }
