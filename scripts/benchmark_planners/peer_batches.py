"""Turns a peer's models into melts and holds, with as many evaluations as our search makes.

A peer's continuous optimizer can be told neither of what our models know of the furnace and the
quench, nor that specimens share a melt. So its function is maximized here, by evolution.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from planner import Array, Rows
from planner.analysis.simulation.measures import DISTINCT
from planner.spec.space import Space
from scripts.benchmark_loop.runs import HOLD, HOLDS

Score = Callable[[pd.DataFrame], Array]
"""The logarithm of each specimen's acquisition value."""

SPACING = 15.0
"""K between a melt's holds, as in our own proposals."""
_WIDTHS = np.geomspace(0.2, 0.02, 6)
"""Of each generation's cloud about the best so far, as shares of each range."""
_PARENTS = 16


@dataclass(frozen=True)
class Search:
    space: Space
    evaluations: int
    """Specimens that may be scored for one melt."""
    random: np.random.Generator

    def ladder(self, score: Score, unlike: Array) -> pd.DataFrame:
        """The melt whose evenly spaced holds have the highest sum, away from earlier alloys."""
        steps = SPACING * np.arange(HOLDS)

        def specimens(lowest: pd.DataFrame) -> pd.DataFrame:
            every = lowest.loc[lowest.index.repeat(HOLDS)].reset_index(drop=True)
            start = every[HOLD].clip(upper=self.space.ranges[HOLD].high - steps[-1])
            return every.assign(**{HOLD: start + np.tile(steps, len(lowest))})

        def total(lowest: pd.DataFrame) -> Array:
            return np.logaddexp.reduce(score(specimens(lowest)).reshape(-1, HOLDS), axis=1)

        return specimens(self._best(total, self.evaluations // HOLDS, unlike, DISTINCT))

    def greedy(self, given: Callable[[list[pd.DataFrame]], Score], unlike: Array) -> pd.DataFrame:
        """The best specimen, and then its melt's best other holds, ``given`` the picks before."""
        picks = [self._best(given([]), self.evaluations, unlike, DISTINCT / 4)]
        free = self.space.grid(HOLD, 1000)
        for _ in range(HOLDS - 1):
            free = free[abs(free - picks[-1][HOLD].item()) >= SPACING]
            options = picks[0].iloc[[0] * len(free)].assign(**{HOLD: free}).reset_index(drop=True)
            picks.append(options.iloc[[given(picks)(options).argmax()]])
        return pd.concat(picks, ignore_index=True)

    def _best(self, score: Score, count: int, unlike: Array, distance: float) -> pd.DataFrame:
        space, each = self.space, count // (len(_WIDTHS) + 1)
        spans = np.array([span.high - span.low for span in space.ranges.values()])

        def scored(rows: Rows) -> pd.DataFrame:
            rows = space.snap(rows)
            frame = pd.DataFrame({name: rows[name] for name in space.ranges})
            gaps = np.linalg.norm(space.positions(rows)[:, None] - unlike, axis=2)
            return frame.assign(value=score(frame) - 1e6 * (gaps < distance).any(axis=1))

        found = scored(space.sample(each, self.random))
        for width in _WIDTHS:
            found = found.drop_duplicates().nlargest(_PARENTS, "value")
            parents = found[list(space.ranges)].to_numpy()[np.arange(each) % len(found)]
            children = self.random.normal(parents, width * spans)
            found = pd.concat([found, scored(Rows(zip(space.ranges, children.T, strict=True)))])
        return found.nlargest(1, "value").drop(columns="value").reset_index(drop=True)
