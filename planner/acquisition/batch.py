"""Chooses a batch greedily: one melt after another, with those before it as pending."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import torch

from lab_data.errors import Refusal
from lab_data.records import Specimen
from planner._util.progress import track
from planner.acquisition import listed
from planner.acquisition.admissible import BARRED, CROWDED, OVERTIME, Admissibility
from planner.acquisition.base import MeltAcquisition, PluginAcquisition
from planner.acquisition.casting import AsCast
from planner.acquisition.context import Context
from planner.acquisition.evolution import Population
from planner.acquisition.request import Request
from planner.acquisition.search import BROAD, QUICK, STARTS, MeltSearch
from planner.acquisition.spacing import Spacing
from planner.models.lines import MELT
from planner.problem.guards import blamed
from planner.spec.goal import Goal
from planner.spec.rows import Array, Rows

# Judgements.
_MOST_SPECIMENS = 12  # That a melt of about 450 g yields. A fixed alloy is taken to be plentiful.
_WORTH_CHANGING = 0.25  # The log gain for which a plan that the lab already has is changed.
_SAME_CHANCE = 0.15  # By how much a planned specimen's chance may move before it counts as changed.

Seek = Callable[[MeltSearch, Array], Population]
"""Finds the best next melt, given a search and points (n, columns) that the goal likes."""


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
    """Makes one choice: call one of ``batch``, ``among`` and ``specimens_of``, once.

    The choice is then in ``judged``, with a row and one of the ``reasons`` for each specimen, melt
    by melt. ``remarks`` has what the lab should know of it.
    """

    @_plain_torch()
    def __init__(self, context: Context, goal: Goal, request: Request) -> None:
        self.context, self._goal, self._request = context, goal, request
        culprit = f"The goal {goal.name}"
        value = blamed(goal.acquisition, culprit)(context)
        is_ours = isinstance(value, MeltAcquisition)
        self._value = value if is_ours else PluginAcquisition(context, value, culprit)
        self._value.set_X_pending(context.X_pending)
        self._spacing = Spacing(context, context.space)
        # A specification has one treatment, which all specimens get.
        is_one = request.confirm and not self._spacing.searched
        self._replicates = request.specimens if is_one else request.replicates
        self._admissible = Admissibility(context, request, goal.verdict, self._replicates)
        self._hours = request.hours or math.inf
        self.remarks: list[str] = []

    @_plain_torch()
    def batch(self) -> None:
        """New melts, or further specimens of the lab's melts where those have the higher value."""
        context, pool = self.context, self.context.pool
        if not (pool.possible.any() or self._request.confirm):
            closest = context.assess(context.encode(pool.rows.take(pool.log_chance.argsort()[-1:])))
            failed = " and ".join(name for name, grade in closest.grades.items() if not grade[0])
            raise Refusal(
                "Nothing in the space can pass, so no melt is worth casting. The closest alloy "
                f"fails {failed}. Relax that in campaign.toml, or widen the space."
            )
        why_none = "Every melt that the space allows is already cast, pending or failed."
        self._choose(self._new_or_further, self._starts, why_none)

    @_plain_torch()
    def among(self, candidates: Rows, to_cast: Sequence[float] = ()) -> None:
        """Only from these rows. What a row leaves open, as NaN, is chosen for it.

        ``to_cast`` has the numbers of those of their melts that do not exist yet.
        """
        context, admissible, good = self.context, self._admissible, self._starts()
        is_risky = np.isin(candidates[MELT], to_cast) & admissible.is_near_failed(candidates)
        if is_risky.all():
            raise Refusal("Every candidate is like a melt whose casting failed. List others.")
        points = listed.points_of(context, candidates.take(~is_risky), self._recuttable(), good)
        self._spacing = Spacing(context, context.space, listed.stated(context, points))
        singly = MeltSearch(context, admissible, self._spacing, 1, math.inf)
        points = listed.shortlist(singly, self._value, points, good, self._request.melts)

        def seek(search: MeltSearch, _: Array) -> Population:
            search = replace(search, spacing=self._spacing)  # The list decides on the baths.
            return search.among(points[admissible.agrees_with_melt(points)], self._value)

        why_none = "Every candidate is already tested or pending, or breaks a limit or --baths."
        self._choose(seek, lambda: good, why_none)

    @_plain_torch()
    def specimens_of(self, melt: str, old: Sequence[Specimen], same_goal: bool) -> None:
        """Specimens of one cast melt. Its ``old`` ones stay unless others are clearly better.

        Under the ``same_goal``, if it has no objectives, they also stay while their chances do.
        """
        context, space, old = self.context, self.context.space, old[:: self._replicates]
        melts = context.encode_melts("cast")
        own = melts[melts[:, -1] == context.models.melt_numbers[melt]]
        starts = self._with_treatments(own.repeat(STARTS, axis=0))
        kept = context.encode_specimens(old).numpy()
        if old:
            treatments = space.snap(context.decode(kept)).matrix(space.of_specimen)
            kept[:, [context.columns.index(name) for name in space.of_specimen]] = treatments
            starts[: STARTS // 2] = kept[np.arange(STARTS // 2) % len(kept)]

        def seek(search: MeltSearch, starts: Array) -> Population:
            found = search.further(starts, self._value, BROAD)
            if len(kept) != search.size:
                return found
            standing = search.scored(kept[None], self._value)
            before = [float(each.advice.get("p_accept") or 0) for each in old]
            is_current = np.allclose(context.assess(kept).p_accept, before, atol=_SAME_CHANCE)
            stays = is_current and same_goal and not context.objectives.names
            standing.scores[:, -1] += np.inf if stays else _WORTH_CHANGING
            return standing.best(1, found)

        why_none = "The melt has been tested at every setting that the space allows."
        self._choose(seek, lambda: starts, why_none)

    def share_baths(self, specimens: Sequence[Specimen]) -> None:
        """Counts the baths of these specimens as in use."""
        self._admissible.use_baths(self.context.encode_specimens(specimens).numpy())

    def _choose(self, seek: Seek, starts: Callable[[], Array], why_none: str) -> None:
        for left in track(range(self._request.melts, 0, -1), "Choosing melts"):
            if not self._add(seek, starts(), self._hours / left):
                break
        if not len(chosen := torch.from_numpy(self._admissible.chosen)):
            raise Refusal(f"{why_none} Widen the choice.")
        self.remarks = [*dict.fromkeys(self.remarks), *self._value.remarks()]
        self.reasons, self.judged = self._value.reasons(chosen), self.context.assess(chosen)
        if count := int((self.judged.grade == 0).sum()):
            self.remarks.append(f"{count} specimen(s) are rejected, but there was nothing better.")

    def _add(self, seek: Seek, starts: Array, hours: float) -> bool:
        """Adds the best melt, with fewer specimens if that is what fits into the ``hours``.

        Returns False if no melt can be added.
        """
        admissible, spacing, baths = self._admissible, self._spacing, self._request.baths
        wanted, remark = self._request.specimens // self._replicates, self.remarks.append
        if baths and spacing.searched and baths - len(admissible.baths) < wanted:
            spacing = spacing.with_baths(admissible.baths, baths, starts)
        while True:
            search = MeltSearch(self.context, admissible, spacing, wanted, hours)
            found = seek(search, starts).best(1)
            melt, faults = found.points, -found.scores[0]
            if not faults[OVERTIME] or melt.shape[1] == 1:
                break
            wanted = max(int(melt.shape[1] * hours / (hours + faults[OVERTIME])), 1)
            remark("Melts have fewer specimens than asked for, to fit into the hours.")
        differences = self._spacing.differences(melt, admissible.tested)
        melt = melt[:, ~self._spacing.repeats(differences)[0]]
        if faults[BARRED] or not melt.size:
            remark("The batch is smaller than asked for: nothing else is untested.")
            return False
        needed = float(admissible.hours(melt)[0]) if self._request.hours else 0.0
        if needed > self._hours:
            if not (count := len(set(admissible.chosen[:, -1]))):
                raise Refusal(f"The quickest melt needs {needed:.2f} h. Allow more hours.")
            remark(f"The hours suffice for only {count} melt(s).")
            return False
        self._hours -= needed
        if melt.shape[1] < wanted:
            remark(
                "A melt has fewer specimens than asked for, since the request allows no more "
                "treatments that are worth testing. To repeat each, ask for replicates."
            )
        elif faults[CROWDED]:
            remark("A narrow window leaves some specimens' treatments close together.")
        admissible.add(melt[0].repeat(self._replicates, axis=0))
        chosen = torch.from_numpy(admissible.chosen)
        self._value.set_X_pending(torch.cat([self.context.X_pending, chosen]))
        return True

    def _starts(self) -> Array:
        """Points that the goal likes, with the number of the next new melt."""
        starts = self._value.starts(STARTS).numpy()
        starts[:, -1] = self._admissible.chosen[:, -1].min(initial=0) - 1
        return starts

    def _new_or_further(self, search: MeltSearch, starts: Array) -> Population:
        space, bases, found = self.context.space, self._recuttable(), []
        varies_alloy = space.elements.keys() & space.free
        if set(space.free) & set(space.of_melt) or not len(bases):
            cast = AsCast(self._value, self._goal.over_scatter)
            averaged = cast.averaged if self._goal.over_scatter and varies_alloy else None
            found.append(search.new(starts, cast.at_aim, averaged))
        if len(bases):
            effort = QUICK if varies_alloy else BROAD
            bases = self.context.random.choice(bases, effort.children * 3 // 2)
            found.append(search.further(self._with_treatments(bases), self._value, effort))
        return found[0].best(1, *found[1:])

    def _with_treatments(self, melts: Array) -> Array:
        """The points with other treatments: half like those of good alloys, and half at random."""
        context = self.context
        melts = np.where(np.isin(context.columns, context.space.of_specimen), np.nan, melts)
        anywhere = context.encode(context.space.sample(STARTS, context.random)).numpy()
        halves = (melts[::2], self._starts()), (melts[1::2], anywhere)
        return np.vstack([context.filled_from(*half) for half in halves])

    def _recuttable(self) -> Array:
        """A point for each of the lab's melts that lies in this week's space and has metal left.

        Of a fixed alloy, that includes the melts that are still to be cast.
        """
        context, space, melts = self.context, self.context.space, self._admissible.melts
        fixed = {name: span.low for name, span in space.elements.items() if name not in space.free}
        usable = space.holds_melt(context.decode(melts).having(fixed))
        usable &= self._request.recut and not self._request.confirm and bool(self._spacing.searched)
        if len(fixed) < len(space.elements):
            usable &= np.isin(melts[:, -1], context.encode_melts("cast")[:, -1])
            cut = (melts[:, -1:] == self._admissible.tested[:, -1]).sum(axis=1)
            usable &= cut + self._request.specimens <= _MOST_SPECIMENS
        return melts[usable]
