"""Ranks the tested specimens by what was measured on them. The models have no say in the order."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from lab_data.records import Specimen
from planner._util.tables import Record, records
from planner.calibration.calibrated import Models
from planner.region.pareto import unbeaten
from planner.region.tested import tested, tested_specimens, treatment_of
from planner.spec.rows import Array


@dataclass(frozen=True)
class Ranking:
    """The tested specimens by merit. Only one that worked can be the best."""

    signs: Mapping[str, int]
    """The objectives to maximize (+1) or minimize (-1). With several, the first decides."""
    targets: Mapping[str, float]
    """The objectives to match, each with its value."""
    specimens: list[Record]
    """Those with a value of every objective, in the order in which they were tested.

    Each is a row of ``tested``, with its composition, the values, and its ``turn`` from 1.
    """
    improvements: list[Record]
    """Those that were the best so far when they were tested."""
    pareto: list[Record]
    """Those that worked, and that no other such specimen beats in every objective. Best first."""
    top: Record | None = None
    """The one with the best value of the first objective, whether it worked or not."""

    @property
    def names(self) -> list[str]:
        return [*self.signs, *self.targets]

    def summary(self) -> Record:
        """What ``status`` says of it. ``spans`` are the ranges of the ``ranked`` specimens."""
        ways = {"maximize": 1, "minimize": -1}
        objective = {way: [n for n in self.signs if self.signs[n] == ways[way]] for way in ways}
        values = {name: [row[name] for row in self.specimens] or [0] for name in self.names}
        return {
            "objective": objective | {"match": dict(self.targets)},
            "best": self.improvements[-1] if self.improvements else None,
            "best_so_far": self.improvements,
            "pareto": self.pareto,
            "ranked": len(self.specimens),
            "spans": {name: max(each) - min(each) for name, each in values.items()},
        }


def ranking(models: Models, signs: Mapping[str, int], targets: Mapping[str, float]) -> Ranking:
    contents, specimens = models.contents, tested_specimens(models)
    if not (specimens and (signs or targets)):
        return Ranking(signs, targets, [], [], [])
    judged = {(row["melt"], row["specimen"]): row for row in tested(models)}
    # A specimen takes its turn with its first result, or else with its melt's.
    turns = {
        (m.melt, m.specimen): turn for turn, m in reversed([*enumerate(contents.measurements)])
    }
    specimens.sort(key=lambda s: turns.get((s.melt, s.name), turns.get((s.melt, None), 0)))
    values = {n: _found(models, specimens, n, signs.get(n, 0)) for n in [*signs, *targets]}
    scores = np.column_stack(
        [sign * values[name] for name, sign in signs.items()]
        + [-np.abs(values[name] - target) for name, target in targets.items()]
    )
    complete = np.flatnonzero(np.isfinite(scores).all(axis=1))
    named, found = [(s.melt, s.name) for s in specimens], records(values)
    rows = [
        {**judged[named[at]], **contents.melts[named[at][0]].composition, **found[at], "turn": turn}
        for turn, at in enumerate(complete, 1)
    ]
    scores = scores[complete]
    worked = np.flatnonzero([row["standing"] == "worked" for row in rows])
    leaders: list[int] = []
    for at in worked.tolist():
        if not leaders or tuple(scores[at]) > tuple(scores[leaders[-1]]):
            leaders.append(at)
    improvements, pareto = (
        [rows[at] for at in some] for some in (leaders, worked[unbeaten(scores[worked])])
    )
    # In a tie, the one that worked is on top.
    top = max([*leaders[-1:], *range(len(rows))], key=lambda at: scores[at, 0], default=None)
    return Ranking(signs, targets, rows, improvements, pareto, None if top is None else rows[top])


def _found(models: Models, specimens: Sequence[Specimen], name: str, sign: int = 0) -> Array:
    """Each specimen's value of an input, a measured quantity or a formula of those; else NaN.

    Repeated readings are averaged. A bound counts as its number only if the true value is better
    still, as ``>1500`` is where ``sign`` is +1.
    """
    study, rows = models.study, models.rows_of(specimens)
    if name not in study.quantities:
        stated = [treatment_of(study, specimen).get(name, np.nan) for specimen in specimens]
        return np.array(stated) if name in study.space.variables else rows[name]
    quantity = study.quantities[name]
    if quantity.prior and quantity.exact:
        needs = {
            alias: _found(models, specimens, need.quantity) + (np.nan if need.at else 0.0)
            for alias, need in quantity.needs.items()
        }
        rows = rows.having(needs)
        values = quantity.scale.back(quantity.prior.mean(rows), rows)
        return np.where(np.isnan(rows.matrix(needs)).any(axis=1), np.nan, values)
    readings = defaultdict(list)
    for m in models.contents.measurements:
        if m.quantity == name and m.value.relation in ("=", "<=>"[sign + 1]):
            readings[m.melt, m.specimen].append(m.value.number)
    own = (readings[s.melt, s.name] or readings[s.melt, None] or [np.nan] for s in specimens)
    # Only a specimen counts that was tested where it is judged, as at a service temperature.
    at = {n: value for n, value in study.judged_at.items() if n in study.inputs(name)}
    is_comparable = np.all(np.isclose(rows.matrix(at), list(at.values())), axis=1)
    return np.where(is_comparable, [sum(each) / len(each) for each in own], np.nan)
