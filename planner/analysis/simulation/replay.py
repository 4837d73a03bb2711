"""Replays a campaign on a measured table: the planner picks rows, and the table answers."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean

import numpy as np

from lab_data.errors import Refusal
from lab_data.records import Row, Sheet, Value
from planner._util.tables import Record
from planner.acquisition.gain import expected_gain
from planner.acquisition.objectives import Objectives
from planner.acquisition.request import Request
from planner.analysis.simulation import loop
from planner.analysis.simulation.truth import Truth, map_measures
from planner.problem.study import Study
from planner.spec.rows import Array, Rows
from planner.workflow import proposing
from planner.workflow.workspace import Workspace

RANDOM = "_at_random"
"""Ends the name of a measure of random picks."""
TOP = 0.05
"""The share of a table's rows that count as its best (Liang et al., npj Comput. Mater. 7, 188)."""


class Archive:
    """A measured table in a lab's place: one row for each melt and treatment, repeats averaged.

    A row passes if its results meet the constraints. The priors stand in for results that it lacks.
    """

    def __init__(self, study: Study, sheet: Sheet, objectives: Objectives) -> None:
        self._study, self._objectives = study, objectives
        self.rows = rows = _averaged(study, sheet)
        self.inputs = study.space.rows([row.composition | row.process for row in rows])
        self._numbers = {place: number for number, place in enumerate(self._places(self.inputs))}
        measured = {name for row in rows for name in row.values}
        self._results = {n: np.array([_number(r.values.get(n)) for r in rows]) for n in measured}
        sought = (study.quantities[name] for name in study.quantities.keys() & objectives.names)
        lacking = {quantity.name for quantity in sought if not quantity.exact} - measured
        if lacking or not measured:
            what = ", ".join(sorted(lacking)) or "results"
            raise Refusal(f"{sheet.file.name} has no {what}. A replay needs measured values.")
        truth = Truth(study, self)
        self.good = truth.good(self.inputs)
        self._values = {
            name: self._results[name] if name in measured else truth.of(name, self.inputs)
            for name in objectives.names
        }
        if not all(len(self._merits(name)[1]) for name in objectives.names):
            raise Refusal(f"No row of {sheet.file.name} meets the constraints. Relax them.")

    def truth(self, rows: Rows) -> Mapping[str, Array]:
        """The results of the rows that the table has, and NaN for any other."""
        if rows.count == self.inputs.count and self._places(rows) == self._places(self.inputs):
            return self._results
        numbers = [self._numbers.get(place, -1) for place in self._places(rows)]
        return {name: np.append(found, np.nan)[numbers] for name, found in self._results.items()}

    def measure(self, specimens: Rows) -> list[dict[str, Value]]:
        return [self.rows[self._numbers[place]].values for place in self._places(specimens)]

    def tested(self, numbers: Sequence[int]) -> list[Record]:
        """These rows as a simulated lab reports its specimens."""
        rows = ((self.rows[n], self.rows[n].composition | self.rows[n].process) for n in numbers)
        return [{"melt": r.melt, "specimen": r.specimen, **at, "found": r.values} for r, at in rows]

    def scores(self, picked: Sequence[int]) -> Record:
        """How good these rows are, by their numbers.

        The shortfall of the best is a share of the way from the median of the rows that pass to the
        best of them. While none is found, it is that of the worst that passes.
        """
        measures: Record = {}
        if self._study.conditions:
            measures["good_share"] = float(self.good[list(picked)].mean())
        for name, values in self._values.items():
            merits, passing = self._merits(name)
            best = max(picked, key=merits.__getitem__)
            is_top = merits >= np.sort(passing)[-max(round(TOP * len(passing)), 1)]
            short = passing.max() - max(merits[best], passing.min())
            measures[f"best_{name}"] = float(values[best]) if np.isfinite(merits[best]) else np.nan
            measures[f"shortfall_{name}"] = float(short / self.way(name))
            measures[f"top_found_{name}"] = float(is_top[list(picked)].sum() / is_top.sum())
        return measures

    def way(self, name: str) -> float:
        """The distance in an objective from the median of the rows that pass to their best."""
        passing = self._merits(name)[1]
        return float(passing.max() - np.median(passing)) or 1.0

    def _merits(self, name: str) -> tuple[Array, Array]:
        """An objective as more is better: of all rows (-inf if they fail), and of the passing."""
        merits = self._objectives.merit(name, self._values[name])
        counts = self.good & np.isfinite(merits)
        return np.where(counts, merits, -np.inf), merits[counts]

    def _places(self, rows: Rows) -> list[bytes]:
        names = [name for name in self.inputs if not self.inputs.gaps(name).any()]
        return [point.tobytes() for point in rows.matrix(names)]


def replay_curve(
    files: Mapping[Path, bytes], sheet: Sheet, request: Request, weeks: int, seed: int
) -> list[Record]:
    """The measures of each week, for a campaign without results in the ``packed`` files.

    The first week's rows are random. Random picks go on from the same start.
    """
    with loop.unpacked(files) as ours, loop.unpacked(files) as other:
        objectives = proposing.pursued(ours.study, request)
        archive, curve = Archive(ours.study, sheet, objectives), []
        order = np.random.default_rng(seed).permutation(len(archive.rows)).tolist()
        is_map = request.goal == "map" and ours.study.conditions
        picked, before = order[: request.melts * request.specimens], 0
        for week in range(1, weeks + 1):
            measures: Record = {"week": week, "rows": len(picked)}
            runs = (ours, picked, ""), (other, order[: len(picked)], RANDOM)
            for campaign, numbers, suffix in runs:
                scores = archive.scores(numbers)
                if campaign is ours or is_map:  # Random picks need models only to draw a map.
                    loop.record(campaign, loop.Work(archive.tested(numbers[before:])), week)
                if is_map:
                    grade = loop.grades(campaign, archive.inputs)
                    scores["map_error"] = map_measures(archive.good, grade)["map_error"]
                measures |= {name + suffix: score for name, score in scores.items()}
            left = {n: row for n, row in enumerate(archive.rows) if n not in picked}
            rest = replace(sheet, rows=tuple(left.values()))
            asked = replace(request, seed=week + 1, candidates=rest)
            curve.append(measures | _foretold(ours, asked, objectives.names))
            before = len(picked)
            if left and week < weeks:
                for each in proposing.propose(ours, asked, dry_run=True).rows:
                    own = (n for n, row in left.items() if row.melt == each["melt"])
                    picked += [n for n in own if left[n].process.items() <= each.items()]
        return curve


def _foretold(workspace: Workspace, request: Request, objectives: list[str]) -> Record:
    """The gain that is expected of the next week in each objective, or NaN."""
    with workspace.reading() as models:
        gains = expected_gain(models, request) if objectives and request.candidates.rows else {}
    return {f"expected_gain_{n}": np.nan if gains.get(n) is None else gains[n] for n in objectives}


def _averaged(study: Study, sheet: Sheet) -> list[Row]:
    """The sheet's rows with repeats averaged, each with a name for its melt and its specimen."""
    space = study.space
    searched = (space.variables[name] for name in space.process)
    defaults = {v.name: v.value(v.default) for v in searched if v.default is not None}
    melts: dict[Hashable, str] = {}
    rows: dict[tuple[str, frozenset[tuple[str, float | str]]], Row] = {}
    readings: dict[tuple[Hashable, str], list[Value]] = defaultdict(list)
    for row in sheet.rows:
        process = defaults | row.process
        for name in space.process.keys() - process.keys():
            raise Refusal(f"{row.where} gives no {name}. Fill it in, or give {name} a default.")
        alloy = frozenset(row.composition.items()), *map(process.get, space.of_melt)
        melt = row.melt or melts.setdefault(alloy, f"alloy {len(melts) + 1}")
        key = melt, frozenset(process.items())
        rows.setdefault(key, replace(row, melt=melt, specimen=f"row {row.line}", process=process))
        for name, value in row.values.items():
            readings[melt if study.quantities[name].per == "melt" else key, name].append(value)
    for key, row in rows.items():
        found = {n: readings.get((key, n)) or readings.get((row.melt, n)) for n in study.quantities}
        rows[key] = replace(row, values={name: _mean(each) for name, each in found.items() if each})
    return list(rows.values())


def _mean(readings: Sequence[Value]) -> Value:
    """The mean of the values among the readings, or else the first bound."""
    values = [each.number for each in readings if each.relation == "="]
    return Value(fmean(values)) if values else readings[0]


def _number(value: Value | None) -> float:
    """A bound counts as just beyond its number."""
    if value is None:
        return np.nan
    return value.number + {"<": -1e-9, "=": 0.0, ">": 1e-9}[value.relation]
