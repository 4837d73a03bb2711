"""Finds the best next melt of a batch: a new one, one that the lab has, or one from a list.

A melt is an array (specimens, columns), so its composition and treatments are chosen together.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from planner._util.threads import CHUNK
from planner.acquisition.admissible import CROWDED, OVERTIME, SHORT_OF_VERDICT, Admissibility
from planner.acquisition.context import Context
from planner.acquisition.evolution import Effort, Evolution, Population
from planner.acquisition.spacing import Spacing
from planner.models.lines import MELT
from planner.spec.rows import Array

MeltValue = Callable[[Tensor], Tensor]
"""Gives the logarithm of the acquisition value of each melt (melts, specimens, columns)."""

# Sized by the time that a proposal may take. In the steel campaign, a search ten times as long
# found about the same melts.
STARTS = 192
BROAD = Effort(generations=5, parents=12, children=160, first_step=0.2, last_step=0.06)
QUICK = Effort(generations=1, parents=4, children=32, first_step=0.05, last_step=0.05)
_FINE = Effort(generations=2, parents=4, children=32, first_step=0.06, last_step=0.03)

# The rest are judgements.
_PER_ADDITION = 0.02  # An element is left out unless it raises the acquisition value by 2 %.
_VARIETY = 0.03  # The share of its value that a melt gives up to cover every variable evenly.


@dataclass(frozen=True)
class MeltSearch:
    """The scores of a melt are its faults, negated, and then its acquisition value."""

    context: Context
    admissible: Admissibility
    spacing: Spacing
    wanted: int
    """How many different specimens the melt is to have."""
    hours: float
    """How long they may occupy the instrument."""

    @property
    def size(self) -> int:
        """As many of the wanted specimens as there are treatments for."""
        return min(self.wanted, len(self.spacing.offered))

    def new(self, starts: Array, value: MeltValue, over_scatter: MeltValue | None) -> Population:
        """The best new melt, sought from specimens (n, columns).

        ``over_scatter`` is a truer but slower value, so it only refines what ``value`` finds.
        """
        free = self.context.space.free
        found = self._evolved(self._melts_around(starts), value, free, BROAD)
        if over_scatter:
            return self._evolved(found.points[: 2 * _FINE.parents], over_scatter, free, _FINE)
        return found

    def further(self, starts: Array, value: MeltValue, effort: Effort) -> Population:
        """The best further specimens of one of the starts' melts. Only treatments vary."""
        return self._evolved(self._melts_around(starts), value, self.spacing.searched, effort)

    def among(self, points: Array, value: MeltValue) -> Population:
        """The best of the points (n, columns), joined one by one by the best others of its melt."""
        found = self.scored(points[:, None], value).best(1)
        shared = np.isin(self.context.columns, [*self.context.space.of_melt, MELT])
        own = points[(points[:, shared] == found.points[0, 0, shared]).all(axis=1)]
        while found.points.shape[1] < self.wanted:
            melts = np.concatenate([found.points.repeat(len(own), axis=0), own[:, None]], axis=1)
            larger = self.scored(melts, value).best(1)
            # A list is no reason to test what must fail, or what there is no time for.
            grave = [*range(SHORT_OF_VERDICT + 1), OVERTIME]
            if (larger.scores[0, grave] < found.scores[0, grave]).any():
                break
            found = larger
        return found

    def scored(self, melts: Array, value: MeltValue) -> Population:
        parts = np.array_split(melts, melts[..., 0].size // CHUNK + 1)
        return Population(melts, np.vstack([self._scores(part, value) for part in parts]))

    def _scores(self, melts: Array, value: MeltValue) -> Array:
        differences = self.spacing.differences(melts, self.admissible.tested)
        faults = self.admissible.faults(melts, self.spacing, differences, self.hours)
        values = np.nan_to_num(value(torch.from_numpy(melts)).numpy(), nan=-1e300, neginf=-1e300)
        elements = self.context.space.elements.items()
        optional = [self.context.columns.index(n) for n, span in elements if span.low == 0]
        additions = np.count_nonzero(melts[:, 0, optional], axis=1)
        values = values - _PER_ADDITION * additions + _VARIETY * self.spacing.variety(differences)
        return np.column_stack([-faults, values])

    def _evolved(
        self, melts: Array, value: MeltValue, varied: list[str], effort: Effort
    ) -> Population:
        """Specimens come closer than is asked only where that is what lets them pass."""
        context, space, is_tight = self.context, self.spacing.space, False

        def score(points: Array) -> Array:
            nonlocal is_tight
            found = self.scored(points, value)
            is_tight = bool(found.best(1).scores[0, [SHORT_OF_VERDICT, CROWDED]].any())
            return found.scores

        def repair(points: Array) -> Array:
            return self.spacing.shaken(points, 0.0, evenly=0.1, squeezed=is_tight)

        search = Evolution(space, context.columns, varied, score, context.random, repair)
        return search.run(melts, effort)

    def _melts_around(self, starts: Array) -> Array:
        """Melts whose specimens lie near each start or, in some variables, far apart."""
        return self.spacing.shaken(starts[:, None].repeat(self.size, axis=1), 0.05, evenly=0.25)
