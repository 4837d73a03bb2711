"""The notebook as arrays, and what it proves of each quantity."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lab_data.records import Contents
from planner.models.additions import unanalysed
from planner.models.lines import LAB, MELT, UNMEASURED, tabulated
from planner.problem.study import Study
from planner.spec.quantity import Evidence, Quantity, Results
from planner.spec.rows import Array, Rows

_REFERENCE_LAB = 1
_MOST_BOUNDS = 4  # On each side of one value. They confirm each other, and more would add little.


@dataclass(frozen=True)
class Observations:
    """What a quantity's model learns from, in the order of the melts."""

    rows: Rows
    values: Array
    censoring: Array
    """0 for a value, +1 if the truth lies above it, -1 if below."""
    uncertainty: Array
    """One standard deviation of each reading, or 0 if none is stated."""
    rule: Array
    """0 for the quantity's own column, else the number of the rule that derived the reading."""
    lines: Array
    """The row of the training data that each comes from."""
    witnesses: Array
    """How many specimens stand behind each. A rule may derive one value from several."""

    def take(self, index: Array) -> "Observations":
        rows, *arrays = vars(self).values()
        return Observations(rows.take(index), *(array[index] for array in arrays))

    def on_scale(self, quantity: Quantity) -> "Observations":
        """The same on the quantity's scale. A value that the scale cannot hold is not finite."""
        with np.errstate(divide="ignore", invalid="ignore"):
            values = quantity.scale.forward(self.values, self.rows)
            moved = quantity.scale.forward(self.values + self.uncertainty, self.rows)
            return replace(self, values=values, uncertainty=np.nan_to_num(moved - values))


@dataclass(frozen=True)
class TrainingData:
    """One row per specimen with results, and one for each reading of a melt's own quantities."""

    rows: Rows
    """The inputs. The column ``NAME_assumed`` is 1 where a row states no value of a variable."""
    unset: Rows
    """For each variable without a default, the rows that have only a stand-in for it."""
    readings: Mapping[str, Array]
    """For each quantity that has any, as ``tabulated`` gives them."""
    places: Mapping[int, int]
    """The row of each of the notebook's measurements, by its id."""
    labs: int
    stand_ins: Mapping[str, float]
    """The content that is assumed for each element that an analysis lacks."""
    unanalysed: Mapping[str, tuple[list[int], float]]
    """For each such element, the melts that lack it and the stand-in's standard deviation."""

    @classmethod
    def of(cls, own: Contents, study: Study) -> "TrainingData":
        """The results of a notebook, together with the study's reference melts."""
        space, reference = study.space, study.reference
        numbers = number_melts(own, reference)
        analyses = {m.melt: own.melts[m.melt].composition for m in own.measurements}
        guesses = unanalysed(study, list(analyses.values()))
        stand_ins = {name: centre for name, (centre, _) in guesses.items()}
        others = sorted({m.lab for m in own.measurements} - {""})
        labs = {"": 0} | {name: index for index, name in enumerate(others, _REFERENCE_LAB + 1)}
        results = [((m.specimen or "", numbers[m.melt], labs[m.lab]), m) for m in own.measurements]
        # A published melt that the lab has also ingested would count twice.
        cast = set(map(recipe, analyses.values()))
        published = {name: number for number, name in enumerate(reference.melts)}
        results += [
            ((m.specimen or "", published[m.melt], _REFERENCE_LAB), m)
            for m in reference.measurements
            if recipe(reference.melts[m.melt].composition) not in cast
        ]
        pieces, readings, lines = tabulated(results)

        contents = [melt.composition for melt in reference.melts.values()]
        contents += [{**stand_ins, **melt.composition} for melt in own.melts.values()]
        process = _treatments(reference, published) | _treatments(own, numbers)
        melt, lab = np.array([piece[1:] for piece in pieces], int).reshape(-1, 2).T
        rows = Rows.of(melt=melt, lab=lab).having(Rows.from_records(contents).take(melt))
        rows = rows.having(space.rows([process.get(piece[:2], {}) for piece in pieces]))
        optional = [name for name, v in space.variables.items() if v.default is not None]
        unset = Rows((name, rows.gaps(name)) for name in space.middle if name not in optional)
        rows = rows.having({f"{n}_assumed": 1.0 * rows.gaps(n) for n in [*optional, *unset]})
        for name, variable in space.derived.items():  # A stated rate needs no bar.
            for followed in unset.keys() & set(variable.follows):
                unset[followed] &= rows.gaps(name)
        rows = space.with_defaults(rows).filled(space.middle)

        lacking = {
            name: ([numbers[melt] for melt in analyses if name not in analyses[melt]], deviation)
            for name, (_, deviation) in guesses.items()
            if deviation
        }
        places = {m.id: line for m, line in zip(own.measurements, lines, strict=False)}
        return cls(rows, unset, readings, places, len(labs) + 1, stand_ins, lacking)

    def without(self, lines: Sequence[int]) -> "TrainingData":
        """The same data without the rows of these numbers."""
        kept = ~np.isin(np.arange(self.rows.count), lines)
        readings = {name: table[:, kept] for name, table in self.readings.items()}
        rows, unset = self.rows.take(kept), self.unset.take(kept)
        return replace(self, rows=rows, unset=unset, readings=readings, places={})

    def written(self, name: str) -> Array:
        """A quantity's ``readings``, also if it has none."""
        none = np.broadcast_to(np.c_[[*UNMEASURED, 0]], (4, self.rows.count))
        return self.readings.get(name, none)

    def states(self, variables: Iterable[str]) -> Array:
        """Whether each row has a true value, and not a stand-in, of all these variables."""
        gaps = (self.unset[name] for name in self.unset.keys() & variables)
        return ~np.any([np.zeros(self.rows.count), *gaps], axis=0)

    def proof(self, study: Study, quantity: Quantity, rows: Rows) -> tuple[Array, Array]:
        """The low and high end that each row's own column proves. ``rows`` have the needs."""
        low, high, _ = self._proof(study, quantity, rows, quantity.evidence)
        stated = self.states(study.inputs(quantity.name))
        return np.where(stated, low, -np.inf), np.where(stated, high, np.inf)

    def observations(self, study: Study, quantity: Quantity, rows: Rows) -> Observations:
        """Every value, and the tightest bounds that no value of the same specimen or melt meets."""
        taught = (other.teaches.get(quantity.name) for other in study.quantities.values())
        rules = [quantity.evidence, *filter(None, taught)]
        low, high, uncertainty = np.hstack([self._proof(study, quantity, rows, r) for r in rules])
        line = np.tile(np.arange(rows.count), len(rules))
        owners = self.rows[MELT] * self.labs + self.rows[LAB]
        owner = np.unique(owners, return_inverse=True)[1][line] if quantity.per == "melt" else line

        # A reading counts once, also where a melt's is repeated down its rows. So does a value that
        # a rule derives. But each specimen that proves a bound is a witness of its own.
        least, most, _, is_own = self.written(quantity.name)[:, line]
        is_exact, as_written = low == high, (low == least) & (high == most)
        counts = np.where(as_written, (np.arange(len(line)) < rows.count) & (is_own > 0), ~is_exact)
        telling = np.flatnonzero(np.isfinite(low) | np.isfinite(high))
        telling = telling[np.argsort(~counts[telling], kind="stable")]
        keys = np.c_[owner, low, high][telling]
        _, firsts, repeats = np.unique(keys, axis=0, return_index=True, return_counts=True)
        witnesses = np.ones(len(line), dtype=int)
        witnesses[telling[firsts]] = np.where((is_exact & ~as_written)[telling[firsts]], repeats, 1)
        counts[telling[firsts]] = True
        low, high = np.where(counts, low, -np.inf), np.where(counts, high, np.inf)
        if quantity.yes_no:
            low, high = np.where(low > 0, 0, -np.inf), np.where(high < 1, 0, np.inf)

        values = np.flatnonzero(low == high)
        above, below = (_tightest(end, owner, low == high) for end in (low, -high))
        chosen = np.concatenate([values, above, below])
        censoring = np.repeat([0, 1, -1], [len(values), len(above), len(below)])
        numbers = np.where(censoring < 0, high[chosen], low[chosen])
        readings = (numbers, censoring, uncertainty[chosen], chosen // max(rows.count, 1))
        seen = Observations(rows.take(line[chosen]), *readings, line[chosen], witnesses[chosen])
        return seen.take(np.argsort(self.rows[MELT][line[chosen]], kind="stable"))

    def _proof(self, study: Study, quantity: Quantity, rows: Rows, rule: Evidence | None) -> Array:
        """The low end, high end and uncertainty that a rule gives for each row: shape (3, rows)."""
        lows, highs, stored = unmeasured(rows.count)
        for name, table in self.readings.items():
            lows[name], highs[name], stored[name], _ = table
        honest = {name: np.where(gaps, np.nan, rows[name]) for name, gaps in self.unset.items()}
        results = Results(rows.having(honest), lows, highs, stored)
        least, most, uncertainty, _ = self.written(quantity.name)
        low, high, *stated = rule(results) if rule else (least, most)
        if not stated:  # A reading keeps its uncertainty where its own rule passes it on.
            stated = [((low == least) | (high == most)) * (rule is quantity.evidence) * uncertainty]
        usable = ~(np.isnan(low) | np.isnan(high)) & self.states(_required(study, quantity))
        found = np.broadcast_arrays(low, high, np.nan_to_num(stated[0]), usable)[:3]
        return np.where(usable, found, np.c_[list(UNMEASURED)])


def _treatments(contents: Contents, numbers: Mapping[str, int]) -> dict[Any, Any]:
    """The variables that each specimen and each melt states, by its name and its melt's number."""
    of_melts = {("", numbers[name]): melt.process for name, melt in contents.melts.items()}
    return of_melts | {(s.name, numbers[s.melt]): s.process for s in contents.specimens}


def _tightest(bounds: Array, owner: Array, exact: Array) -> Array:
    """The indices of each owner's highest lower bounds, as far as they exceed all its values."""
    highest_value = np.full(owner.max(initial=0) + 1, -np.inf)
    np.maximum.at(highest_value, owner[exact], bounds[exact])
    open_ = np.flatnonzero(bounds > highest_value[owner])
    ordered = open_[np.lexsort((-bounds[open_], owner[open_]))]
    rank = np.arange(len(ordered)) - np.searchsorted(owner[ordered], owner[ordered])
    return ordered[rank < _MOST_BOUNDS]


def _required(study: Study, quantity: Quantity) -> set[str]:
    """The variables without which a result teaches nothing: those that a formula reads."""
    through = (
        _required(study, study.quantities[need.quantity]) - need.at.keys()
        for need in quantity.needs.values()
    )
    return set(quantity.inputs).difference(quantity.learns).union(*through)


def number_melts(own: Contents, reference: Contents) -> dict[str, int]:
    """The number of each of the lab's melts: in the notebook's order, after the reference melts."""
    return {name: number for number, name in enumerate(own.melts, len(reference.melts))}


def unmeasured(count: int) -> list[dict[str, Array]]:
    """The ``low``, ``high`` and ``uncertainty`` of rows with no results, for any quantity."""
    return [defaultdict(np.full(count, fill).copy) for fill in UNMEASURED]


def recipe(composition: Mapping[str, float]) -> frozenset[tuple[str, float]]:
    """A key that equal compositions share, whether or not they list the absent elements."""
    return frozenset((name, round(content, 4)) for name, content in composition.items() if content)
