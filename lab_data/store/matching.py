"""Which specimen of a melt each row of a sheet is about.

A row with a known name is about that specimen. Any other is about a specimen with its treatment.
Results only tell replicates apart, so that sorting a sheet does not change what it says.
"""

import json
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache

import numpy as np
import scipy

from lab_data.errors import Refusal
from lab_data.layout import Column, Layout
from lab_data.records import Row
from lab_data.store.statements import BY_HAND, Owner, Statement, as_text

NEAR_KELVIN = 10.0
NEAR_RATIO = 1.25
MAX_PAIRS = 1_000_000
"""The most pairs of a changed row and a specimen that it may be about, within one melt."""

# What pairing a row with a specimen is worth. Each outweighs those below it.
_REPEATED_RESULT = 1000.0
_SAME_TREATMENT = 100.0
_EMPTY_ROW_OF_A_TESTED_ONE = 30.0
_NEAR_TREATMENT = 10.0
_STILL_TO_TEST = 0.5
_SAME_OCCURRENCE = 0.1


@dataclass(eq=False)
class Entry:
    """A row of a sheet on its way into the ledger."""

    row: Row
    melt: Owner
    treatment: dict[str, float | str]
    """The row's process variables, without those of the whole melt."""
    specimen: Owner | None = None
    is_new: bool = False
    """Whether the row has made its specimen."""
    is_repeat: bool = False
    """Whether it is there only for one more reading of the melt's own results."""
    gained: list[Statement] = field(default_factory=list)
    """The results that the row has added."""


def distance(column: Column, given: float | str, stored: Statement) -> float:
    """How far a setting is from a stored one. Up to 1, it may be that one as it was carried out."""
    if as_text(given) == stored.text:
        return 0.0
    if isinstance(given, str) or isinstance(stored.value, str):
        return math.inf
    if column.unit == "°C":
        return abs(given - stored.number) / NEAR_KELVIN
    is_ratio = given * stored.number > 0
    return abs(math.log(given / stored.number, NEAR_RATIO)) if is_ratio else math.inf


def _band(column: Column, setting: float | str) -> int:
    """Numbers the settings so that those within a `distance` of 1 differ by at most 1."""
    if isinstance(setting, str) or not setting:
        return 0
    is_linear = column.unit == "°C"
    return math.floor(setting / NEAR_KELVIN if is_linear else math.log(abs(setting), NEAR_RATIO))


class _Candidate:
    """A specimen that a row may be about, with what sheets, plans and runs have said of it."""

    def __init__(self, specimen: Owner, layout: Layout) -> None:
        self.specimen, self.layout = specimen, layout
        self.date = json.loads(specimen.remarks).get("date")
        self.typed: dict[str, str] = {}
        self.former: dict[str, set[str]] = defaultdict(set)
        """The typed settings that were since edited or retracted."""
        self.planned_or_read: dict[str, list[Statement]] = defaultdict(list)
        for each in specimen.statements["process"]:
            if each.origin == "proposed" or (each.origin == "read" and each.stands):
                self.planned_or_read[each.name].append(each)
            elif each.stands:
                self.typed[each.name] = each.text
            elif each.state in BY_HAND:
                self.former[each.name].add(each.text)
        typed = [each for each in specimen.results() if each.is_typed]
        self.results = {(each.name, each.text) for each in typed}
        self.measured, self.labs = {each.name for each in typed}, {each.lab for each in typed}

    def keys(self, column: Column) -> set[str | int | None]:
        """The settings and bands under which to index it for one variable. None fits any."""
        others = self.planned_or_read.get(column.name, ())
        exact = {*self.former.get(column.name, ()), *(each.text for each in others)}
        if column.name in self.typed:
            return {*exact, self.typed[column.name]}
        if not others or self._is_optional(column):
            return {None}
        return {*exact, *(_band(column, s.number) + step for s in others for step in (-1, 0, 1))}

    def _is_optional(self, column: Column) -> bool:
        """Whether a lab may overwrite this figure of a plan at will, and still mean that plan."""
        return bool(self.layout.process) and column not in self.layout.process

    def compared(self, row: Row) -> tuple[list[str], int]:
        """The row's results that the specimen has had, and how many others contradict it."""
        shared = {(n, as_text(value)) for n, value in row.values.items() if n in self.measured}
        return [text for _, text in shared & self.results], len(shared - self.results)

    def distance(self, entry: Entry) -> tuple[float, bool]:
        """How far the row's treatment is from the specimen's, and whether that is only in part.

        It is in part if one of them lacks a variable, or if the row has a setting that was edited.
        """
        lacking = self.planned_or_read.keys() & self.layout.missing(entry.treatment)
        far, in_part = 0.0, bool(lacking or self.typed.keys() - entry.treatment.keys())
        for name, given in entry.treatment.items():
            column, others = self.layout.inputs[name], self.planned_or_read.get(name, ())
            if (text := as_text(given)) == self.typed.get(name):
                continue
            nearest = min((distance(column, given, each) for each in others), default=math.inf)
            if text in self.former.get(name, ()) or not (others or name in self.typed):
                in_part = True
            elif name in self.typed and nearest > 0:
                return math.inf, False
            else:
                far = max(far, min(nearest, 1) if self._is_optional(column) else nearest)
        return far, in_part

    def worth(self, entry: Entry) -> float:
        """How well the row fits this specimen. It is 0 if the row cannot be about it."""
        row = entry.row
        (far, in_part), (repeated, changed) = self.distance(entry), self.compared(row)
        is_proven = any(text.startswith("=") for text in repeated) or (repeated and not changed)
        is_other_lab = row.lab and self.labs and row.lab not in self.labs
        is_other_day = self.results and self.date not in (None, row.remarks.get("date", self.date))
        is_filled_in = not (self.results or self.layout.missing(entry.treatment))
        is_doubtful = is_other_lab or (in_part and row.values and not is_filled_in)
        if (
            far > 1
            or (row.specimen and (changed or is_other_day))
            or (is_doubtful and not is_proven)
        ):
            return 0
        if self.results and not row.values:
            return _EMPTY_ROW_OF_A_TESTED_ONE
        closeness = _NEAR_TREATMENT * (2 - far) if far or in_part else _SAME_TREATMENT
        return _REPEATED_RESULT * len(repeated) + closeness + _STILL_TO_TEST * (not self.results)


def find_specimens(entries: Sequence[Entry], layout: Layout, correct: bool) -> None:
    """Gives each row of one melt its specimen, if the notebook has it."""
    melt = entries[0].melt
    for entry in entries:
        entry.specimen = melt.specimen(entry.row.specimen)
    taken = {entry.specimen for entry in entries}
    free = [
        e for e in entries if e.treatment or e.is_repeat or e.row.values.keys() - layout.per_melt
    ]
    if not (free := [entry for entry in free if not entry.specimen]):
        return
    candidates = [_Candidate(s, layout) for s in melt.specimens.values() if s not in taken]
    candidates = [each for each in candidates if each.results or each.specimen.inputs("process")]
    candidates = _pair_unchanged(free, candidates)
    free = [entry for entry in free if not entry.specimen]
    nearby = _nearby(free, candidates, layout)
    worth = {(i, j): candidates[j].worth(free[i]) for i, j in nearby}
    worth = {pair: each for pair, each in worth.items() if each}
    for i, j in _best_pairs(worth) if worth else ():
        free[i].specimen = candidates[j].specimen
    _require_one_target([(free[i], candidates[j]) for i, j in nearby], correct)


def _pair_unchanged(entries: Sequence[Entry], candidates: list[_Candidate]) -> list[_Candidate]:
    """Pairs the rows that are as they were, as most are, and returns the specimens left over."""
    unchanged = defaultdict(list)
    for each in reversed(candidates):
        unchanged[frozenset([*each.typed.items(), *each.results]), *each.labs].append(each.specimen)
    for entry, row in ((e, e.row) for e in entries if e.row.values and not e.row.specimen):
        cells = frozenset((n, as_text(v)) for n, v in (entry.treatment | row.values).items())
        entry.specimen = unchanged[cells, row.lab].pop() if unchanged[cells, row.lab] else None
    taken = {entry.specimen for entry in entries}
    return [each for each in candidates if each.specimen not in taken]


def _nearby(
    entries: Sequence[Entry], candidates: Sequence[_Candidate], layout: Layout
) -> list[tuple[int, int]]:
    """The positions of each row and candidate whose treatments may fit, found through an index."""
    index = defaultdict(set)
    for j, each in enumerate(candidates if entries else ()):
        for name, column in layout.inputs.items():
            for key in each.keys(column):
                index[name, key].add(j)

    @cache
    def admitting(name: str, setting: float | str) -> set[int]:
        keys = None, as_text(setting), _band(layout.inputs[name], setting)
        return set().union(*(index[name, key] for key in keys))

    everyone, pairs = set(range(len(candidates))), []
    unnamed = {j for j in everyone if not candidates[j].specimen.named}
    for i, entry in enumerate(entries):
        fitting = [unnamed if entry.row.specimen else everyone]
        fitting += (admitting(*cell) for cell in entry.treatment.items())
        pairs += [(i, j) for j in sorted(set.intersection(*sorted(fitting, key=len)))]
        if len(pairs) > MAX_PAIRS:
            raise Refusal(
                f"{entry.row.where}: melt {entry.melt} has too many like specimens to tell which "
                "this row is about. Name it in the column 'specimen', as `planner results` does."
            )
    return pairs


def _best_pairs(worth: Mapping[tuple[int, int], float]) -> Iterator[tuple[int, int]]:
    """The pairs of the highest total worth in which no row or candidate comes twice."""
    # Rows that compete for no candidate, even through others, are solved apart.
    rivals, groups = scipy.cluster.hierarchy.DisjointSet(i for i, _ in worth), defaultdict(list)
    claimant = {j: i for i, j in worth}
    for i, j in worth:
        rivals.merge(i, claimant[j])
    for (i, j), each in worth.items():
        groups[rivals[i]].append((i, j, each))
    for group in groups.values():
        firsts, seconds, values = zip(*group, strict=True)
        entries, row = np.unique(firsts, return_inverse=True)
        candidates, column = np.unique(seconds, return_inverse=True)
        gain = np.zeros((len(entries), len(candidates)))
        # Among equals, the first row gets the first specimen.
        gain[row, column] = values + _SAME_OCCURRENCE / ((row + 1) * (column + 1))
        for i, j in zip(*scipy.optimize.linear_sum_assignment(gain, maximize=True), strict=True):
            if gain[i, j]:
                yield entries[i], candidates[j]


def _require_one_target(pairs: Sequence[tuple[Entry, _Candidate]], correct: bool) -> None:
    """Refuses an unnamed row that may be a correction of a specimen that it was not paired with."""
    taken = {entry.specimen for entry, _ in pairs}
    sure = {e for e, each in pairs if each.specimen is e.specimen and each.compared(e.row)[0]}
    for entry, each in pairs:
        if entry.row.specimen or entry in sure or each.specimen in taken:
            continue
        is_changed = (correct or each.former) and each.compared(entry.row)[1]
        if is_changed and each.distance(entry)[0] == 0:
            name = each.specimen.name
            raise Refusal(
                f"{entry.row.where} may correct {name}, or be about another specimen with that "
                f"treatment. Say which in the column 'specimen': {name}, or the other's name."
            )
