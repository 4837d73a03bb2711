"""Chooses a batch greedily: one melt after another, with those before it as pending."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np
import torch

from lab_data.errors import Refusal
from lab_data.records import Specimen
from planner._util.progress import track
from planner.acquisition.admissible import BARRED, CROWDED, OVERTIME, Admissibility
from planner.acquisition.base import MeltAcquisition, StockAcquisition
from planner.acquisition.casting import AsCast
from planner.acquisition.context import Context
from planner.acquisition.grid import Ladder
from planner.acquisition.request import Request
from planner.acquisition.search import STARTS, Population, Search
from planner.models.lines import MELT
from planner.problem import guards
from planner.region.assessment import Assessment
from planner.spec.goal import Goal
from planner.spec.rows import Array

_MOST_SPECIMENS = 12  # That one casting yields. A judgement, for melts of about 450 g.


@dataclass(frozen=True)
class Choice:
    judged: Assessment
    """A row for each specimen under its programme, melt by melt. New melts count -1, -2, ..."""
    reasons: list[str]
    remarks: list[str]


@contextmanager
def _plain_torch() -> Iterator[None]:
    """No gradients, and one thread per operation like the other libraries."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.no_grad():
            yield
    finally:
        torch.set_num_threads(before)


class Chooser:
    """Makes one choice: a batch, or the specimens of one melt."""

    def __init__(self, context: Context, goal: Goal, request: Request) -> None:
        self.context, self.goal, self.request = context, goal, request
        function = guards.blamed(self.goal.acquisition, f"The goal {self.goal.name}")(context)
        is_ours = isinstance(function, MeltAcquisition)
        self._function = function if is_ours else StockAcquisition(context, function)
        self._function.set_X_pending(context.X_pending)
        self._as_cast = AsCast(self._function, self.goal.over_scatter)
        self._admissible = Admissibility(context, self.goal.verdict, request.replicates)
        of_specimen = [
            n for n in context.grid.space.of_specimen if n not in context.programme.of_melt
        ]
        self._ladder = Ladder.of(context.grid, of_specimen, request.specimens // request.replicates)
        self._hours = request.hours or math.inf
        self._baths: set[float] = set()
        self._melts: list[torch.Tensor] = []
        self._remarks: list[str] = []

    def batch(self) -> Choice:
        """New melts, or further specimens of cast ones where those have the higher value."""
        context, random = self.context, self.context.random
        for number in track(range(self.request.melts), "Choosing melts"):
            drawn = context.pool.draw(self._function.start_weights(), STARTS, random)
            new = context.pool.rows.take(random.permutation(drawn)).having({MELT: -1.0 - number})
            starts = context.encode(new).numpy()
            if self.request.recut:
                starts = np.vstack([starts, random.permutation(self._recuttable())[: STARTS // 4]])
            if not self._add(starts, self._hours / (self.request.melts - number)):
                break
        return self._choice("Every melt that the space allows is already cast, pending or failed.")

    def specimens_of(self, old: Sequence[Specimen], beside: Sequence[Specimen]) -> Choice:
        """Specimens in place of one cast melt's ``old`` ones, which share baths with ``beside``."""
        context, planned = self.context, self.context.encode_specimens(old).numpy()
        if self._ladder:
            self._baths = {specimen.process[self._ladder.name] for specimen in beside}
        starts = planned[np.arange(STARTS // 2) % len(planned)]
        anywhere = context.grid.space.sample(len(starts), context.random)
        for name in context.grid.space.of_specimen:
            starts[len(planned) :, context.columns.index(name)] = anywhere[name][len(planned) :]
        self._add(starts, self._hours)
        return self._choice("The melt has been tested at every setting that the space allows.")

    @_plain_torch()
    def _add(self, starts: Array, hours: float) -> bool:
        """Adds the best melt, with fewer specimens if that is what fits into the hours."""
        ladder = self._ladder
        if ladder and self.request.baths:
            liked = starts[:, self.context.columns.index(ladder.name)]
            ladder = ladder.with_baths(self.request.baths, self._baths, liked)
        rungs = ladder.rungs if ladder else 1
        if rungs * self.request.replicates < self.request.specimens:
            self._remarks.append(
                f"The space allows only {rungs} different specimen(s) per melt. "
                "To test each more than once, ask for replicates."
            )
        best = self._best(starts, ladder, hours)
        while (over := best.faults[0, OVERTIME]) and ladder and ladder.rungs > 1:
            ladder = replace(ladder, wanted=max(int(ladder.rungs * hours / (hours + over)), 1))
            best = self._best(starts, ladder, hours)
            self._remarks.append(
                "Melts have fewer specimens than asked for, to fit into the hours."
            )
        if best.faults[0, BARRED]:
            self._remarks.append(f"The space has room for only {len(self._melts)} more melt(s).")
            return False
        X = torch.from_numpy(best.melts)
        if math.isfinite(hours):
            needed = float(self._admissible.hours(X)[0])
            if needed > self._hours:
                if not self._melts:
                    raise Refusal(f"The quickest melt needs {needed:.2f} h. Allow more hours.")
                self._remarks.append(f"The hours suffice for only {len(self._melts)} melt(s).")
                return False
            self._hours -= needed
        if ladder:
            self._baths |= set(best.melts[0, :, self.context.columns.index(ladder.name)].tolist())
            if best.faults[0, CROWDED]:
                self._remarks.append(f"A narrow window leaves specimens close in {ladder.name}.")
        self._melts.append(X[0].repeat_interleave(self.request.replicates, dim=0))
        self._admissible.add(self._melts[-1].numpy())
        self._function.set_X_pending(torch.cat([self.context.X_pending, *self._melts]))
        return True

    def _best(self, starts: Array, ladder: Ladder | None, hours: float) -> Population:
        search = Search(self.context, ladder, lambda X: self._admissible.faults(X, ladder, hours))
        culprit = f"The goal {self.goal.name}"
        is_scattered = self.goal.over_scatter and (starts[:, -1] < 0).any()
        averaged = guards.blamed(self._as_cast.averaged, culprit) if is_scattered else None
        at_aim = guards.blamed(self._as_cast.at_aim, culprit)
        return search.best(starts, self._function.stage, at_aim, averaged)

    def _choice(self, why_none: str) -> Choice:
        if not self._melts:
            raise Refusal(f"{why_none} Widen the space.")
        remarks = [*dict.fromkeys(self._remarks), *self._function.remarks()]
        X = torch.cat(self._melts)
        return Choice(self.context.assess(X), self._function.reasons(X), remarks)

    def _recuttable(self) -> Array:
        """Specimens of the cast melts that lie in this week's space and have metal left."""
        models, tested = self.context.models, self._admissible.tested
        melts = models.contents.melts
        cast = [n for name, n in models.melt_numbers.items() if melts[name].status == "cast"]
        numbers, counts = np.unique(tested[:, -1], return_counts=True)
        usable = np.intersect1d(cast, numbers[counts + self.request.specimens <= _MOST_SPECIMENS])
        tested = tested[np.isin(tested[:, -1], usable)]
        if not (self._ladder and len(self._ladder.levels) > 1):
            return tested[:0]
        return tested[self.context.grid.space.holds_melt(self.context.decode(tested))]
