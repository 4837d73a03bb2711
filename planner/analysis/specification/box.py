"""An aim's tolerances, and the box of all analyses and treatments within them.

A foundry may deliver any heat within the ranges, so it is the worst corner that counts and not the
average. Rules on the inputs then hold throughout, too.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np

from lab_data.elements import ELEMENTS
from planner.acquisition.scatter import Scatter
from planner.calibration.calibrated import Models
from planner.region.assessment import TOLERANCES, Assessment
from planner.region.rare import LEVELS, headroom
from planner.spec.rows import Array, Rows
from planner.spec.space import Space

_CORNERS, _INSIDE = 256, 64  # Points tried, besides the corners that look worst.
_HOPELESS = -20.0  # A log chance below which only the distance to the limits is compared.
_SHARES = (0.8, 0.6, 0.4, 0.2, 0.0)  # Of a tolerance, to which it is tightened in turn.
_HARD_TO_HOLD = 0.4  # No tolerance goes below this share until all are down to it.
# The default tolerances. All judgements.
_DEVIATIONS = 2.0  # Of the lab's scatter: 95 % of its analyses of an element lie within.
_COARSEST = 0.01  # wt.% to which an element's tolerance is rounded.
_OF_RANGE = 0.01  # For a process variable whose step is finer than this share of its range,
_OF_VALUE = 0.05  # or on a logarithmic scale, than this share of its value.


@dataclass(frozen=True)
class Tolerances:
    """How far a foundry may miss each input of an aim: plus or minus, in the input's unit."""

    space: Space
    scatter: Scatter
    stated: Mapping[str, float]
    """Those that the user gave."""
    bounds: Mapping[str, tuple[float, float]]
    """Ranges that the user asked to stay within. They go before a default tolerance."""
    residuals: Collection[str]
    """Impurities, which have a maximum and no minimum."""

    def of(self, name: str, aim: Array) -> Array:
        """The tolerance at each aim. By default it is 0 for an element that is not added."""
        if name in self.stated:
            return np.full_like(aim, self.stated[name])
        if name in ELEMENTS:
            # A trace is not weighed in as roughly as an addition, which the scatter describes.
            room = np.minimum(_DEVIATIONS * self.scatter.sd(name, aim), aim / 2)
            return rounded(room, _COARSEST)
        span = self.space.process.get(name)
        if not span or span.low == span.high or self.space.choices(name):
            return np.zeros_like(aim)
        share = _OF_VALUE * aim if self.space.is_log(name) else _OF_RANGE * (span.high - span.low)
        steps = np.maximum(np.round(share / span.step), 1) + np.zeros_like(aim)
        return (steps * span.step).round(10)

    def ends(self, aims: Rows, names: Collection[str]) -> Array:
        """The lowest and the highest value of these inputs: shape (2, aims, names)."""
        ends = np.empty((2, aims.count, len(names)))
        for column, name in enumerate(names):
            variable, room = self.space.variable(name), self.of(name, aims[name])
            possible = variable.plausible if variable else (0, 100)
            low = 0 * room if name in self.residuals else aims[name] - room
            ends[..., column] = np.clip([low, aims[name] + room], *self.bounds.get(name, possible))
        return ends.round(10)

    def inside(self, space: Space) -> Space:
        """The aims whose tolerances lie within the space, or the middle of too narrow a range."""
        bounds = {}
        for name in (name for name in space.free if not space.ranges[name].only):
            span, aims = space.ranges[name], space.grid(name, 1000)
            room = self.of(name, aims)
            lowest = span.low - 1e-9 if span.low or name not in ELEMENTS else -np.inf
            fitting = aims[(aims - room >= lowest) & (aims + room <= span.high + 1e-9)]
            fitting = fitting if len(fitting) else aims[[len(aims) // 2]]
            bounds[name] = fitting.min(), fitting.max()
        return space.narrowed(bounds)


def rounded(room: Array, coarsest: float) -> Array:
    """To multiples of ``coarsest``, or to one significant digit where that is finer."""
    digit = 10.0 ** np.floor(np.log10(np.maximum(room, 1e-9)))
    step = np.minimum(digit, coarsest)
    return (np.round(room / step) * step).round(10)


def works(judged: Assessment) -> Array:
    """Whether each row is accepted, with a joint chance of passing of at least the coverage."""
    coverage = judged.predictions.models.study.coverage
    return (judged.grade >= TOLERANCES["low"]) & (judged.p_accept >= coverage)


def promise(judged: Assessment) -> Array:
    """How well each row passes: its log chance, less what it lacks to be accepted."""
    shortfall = np.maximum(LEVELS["low"] - headroom(judged), 0)
    return np.maximum(judged.log_chance, _HOPELESS) - shortfall


def judge(models: Models, tolerances: Tolerances, aims: Rows, offsets: Array) -> Assessment:
    """Each aim's heats in turn, at offsets (heats, inputs) from -1 to 1 of its tolerances.

    All heats of an aim get one programme. Each planned input, such as the length of a hold, takes
    the highest value that any of them calls for.
    """
    names = list(aims)
    low, high = tolerances.ends(aims, names)[:, :, None]
    centre = aims.matrix(names)[:, None]
    points = centre + offsets * np.where(offsets > 0, high - centre, centre - low)
    heats = Rows.from_matrix(names, points.round(10))
    planned = models.at(heats)
    unstated = [name for name in models.study.space.variables if name not in heats]
    highest = {name: planned.rows[name].reshape(aims.count, -1).max(axis=1) for name in unstated}
    programme = {name: values.repeat(len(offsets)) for name, values in highest.items()}
    return Assessment(models, planned.at(programme))


@dataclass(frozen=True)
class Box:
    """One aim with its tolerances."""

    models: Models
    tolerances: Tolerances
    aim: Rows

    @cached_property
    def ranges(self) -> dict[str, list[float]]:
        low, high = self.tolerances.ends(self.aim, self.aim)[:, 0].tolist()
        return {name: list(ends) for name, *ends in zip(self.aim, low, high, strict=True)}

    @cached_property
    def offsets(self) -> Array:
        """The heats to judge, from -1 to 1: the aim, each range's ends, corners, and others."""
        varies = np.array([low < high for low, high in self.ranges.values()])
        random, count = np.random.default_rng(0), int(varies.sum())
        signs = random.choice((-1, 1), (_CORNERS, count))
        if 2**count <= _CORNERS:
            signs = np.array(list(product((-1, 1), repeat=count)))
        corners = signs @ np.eye(len(varies))[varies]
        inside = random.uniform(-1, 1, (_INSIDE, len(varies)))
        return np.vstack([0 * varies, self._axes, self.hardest_corners, corners, inside])

    @cached_property
    def hardest_corners(self) -> Array:
        """For each condition, and for all together, the corner towards which it gets worse."""
        judged = self._judge(self._axes)
        measures = np.array([promise(judged), *(margin.z for margin in judged.margins)])
        # A rule's z is only pass or fail, while its centre says how far it is from the limit.
        centres = np.reshape([margin.centre for margin in judged.margins], (-1, judged.count))
        measures[1:] = np.where(np.abs(measures[1:]) < 1e3, measures[1:], centres)
        up, down = np.split(measures, 2, axis=1)
        return np.unique(np.where(up < down, 1.0, -1.0), axis=0)

    @cached_property
    def judged(self) -> Assessment:
        """The heats at the ``offsets``, judged."""
        return self._judge(self.offsets)

    @property
    def holds(self) -> bool:
        return bool(works(self.judged).all())

    @property
    def worst(self) -> Array:
        """The offset of the heat that passes worst."""
        return self.offsets[np.lexsort((promise(self.judged), works(self.judged)))[0]]

    def needed_tolerances(self) -> dict[str, float] | None:
        """The tolerances that must be tighter for the box to hold, or None if none would do.

        The one that harms the worst heat most is tightened, again and again. Then each is given
        back if the others suffice.
        """
        if not works(self._judge(np.zeros((1, len(self.aim)))))[0]:
            return None
        usual = {name: self.tolerances.of(name, self.aim[name]) for name in self.aim}
        shares = {name: list(_SHARES) if room[0] else [] for name, room in usual.items()}
        needed: dict[str, float] = {}
        while not (box := self._having(needed)).holds:
            # The worst heat, with each input in turn back at its aim.
            mended = promise(box._judge(box.worst * (1 - np.eye(len(usual)))))
            gains = {name: gain for name, gain in zip(usual, mended, strict=True) if shares[name]}
            if not gains:
                return None
            name = max(gains, key=lambda name: (min(shares[name][0], _HARD_TO_HOLD), gains[name]))
            needed[name] = rounded(shares[name].pop(0) * usual[name], np.inf).item()
        for name in list(needed):
            others = {other: room for other, room in needed.items() if other != name}
            needed = others if self._having(others).holds else needed
        return needed

    @property
    def _axes(self) -> Array:
        return np.vstack([np.eye(len(self.aim)), -np.eye(len(self.aim))])

    def _having(self, stated: dict[str, float]) -> "Box":
        tolerances = replace(self.tolerances, stated={**self.tolerances.stated, **stated})
        return replace(self, tolerances=tolerances) if stated else self

    def _judge(self, offsets: Array) -> Assessment:
        return judge(self.models, self.tolerances, self.aim, offsets)
