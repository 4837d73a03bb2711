"""How much of the space passes along each input, and over each pair of elements."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from planner._util.threads import CHUNK, in_threads
from planner.calibration.calibrated import Models
from planner.region.assessment import TOLERANCES, Assessment
from planner.spec.rows import Array, Rows

POINTS = 12 * CHUNK
BINS = 12
MOST_MAPPED = 7
"""Elements. More give maps too small to read, so those that matter most are chosen."""
_FEWEST_IN_BIN = 10


@dataclass(frozen=True)
class Profile:
    """Shares of the points in each bin of one input. NaN where the sum limit leaves too few."""

    centres: Array
    joint: dict[str, Array]
    """By tolerance."""
    constraints: dict[str, Array]
    """At mid tolerance."""


@dataclass(frozen=True)
class Acceptance:
    """The inputs that are not shown run over their whole ranges. Fixed inputs are left out."""

    profiles: dict[str, Profile]
    maps: dict[tuple[str, str], Array]
    """The mean ``p_accept``, shape (bins of the first element, bins of the second)."""


def acceptance(models: Models) -> Acceptance:
    space = models.study.space
    rows = space.sample(POINTS)

    def judge(part: Rows) -> Array:
        judged = Assessment(models, part)
        return np.stack([judged.p_accept, judged.grade, *judged.grades.values()])

    chance, grade, *grades = np.hstack(list(in_threads(judge, rows.chunks(CHUNK))))
    bins = {
        name: np.minimum(space.to_unit(name, rows[name]) * BINS, BINS - 1).astype(int)
        for name, span in space.ranges.items()
        if span.low < span.high
    }
    profiles = {
        name: Profile(
            space.from_unit(name, (np.arange(BINS) + 0.5) / BINS),
            {key: _means(grade >= least, place, BINS) for key, least in TOLERANCES.items()},
            {
                constraint: _means(own >= TOLERANCES["mid"], place, BINS)
                for constraint, own in zip(models.study.constraints, grades, strict=True)
            },
        )
        for name, place in bins.items()
    }
    sway = {n: np.nanstd(_means(chance, bins[n], BINS)) for n in space.elements if n in bins}
    strongest = sorted(sway, key=sway.__getitem__)[-MOST_MAPPED:]
    maps = {
        (a, b): _means(chance, bins[a] * BINS + bins[b], BINS**2).reshape(BINS, BINS)
        for a, b in combinations((name for name in sway if name in strongest), 2)
    }
    return Acceptance(profiles, maps)


def _means(values: Array, bins: Array, count: int) -> Array:
    sizes = np.bincount(bins, minlength=count)
    return np.bincount(bins, values, count) / np.where(sizes < _FEWEST_IN_BIN, np.nan, sizes)
