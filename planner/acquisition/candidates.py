"""The rows of a lab's own list, among which ``propose --from`` chooses."""

from collections import defaultdict
from collections.abc import Hashable, Mapping

import numpy as np

from lab_data.errors import Refusal
from lab_data.records import Melt, Row, Sheet
from planner._util.tables import Record, records
from planner.acquisition.scatter import is_analysis_of
from planner.calibration.calibrated import Models
from planner.models.lines import MELT
from planner.spec.rows import Rows
from planner.spec.space import Space


class Candidates:
    """A list's rows, each with the number of its melt.

    A row that names its melt is of an alloy in stock, and so is one that equals a melt of the
    notebook. Any other row is an alloy to cast, and rows with the same figures share its melt.
    """

    def __init__(self, models: Models, sheet: Sheet) -> None:
        self._space = space = models.study.space
        self._first = len(models.melt_numbers) + len(models.study.reference.melts)
        self._named: dict[str, tuple[float, Melt]] = {}
        self._alike: dict[Hashable, list[tuple[float, Melt]]] = defaultdict(list)
        self.melts: dict[float, Melt] = {}
        """By number, those that the notebook does not have yet. One to be cast has no name."""
        for name, melt in models.contents.melts.items():
            self._remember(models.melt_numbers[name], melt)
        stated, analysed = [], []
        for row in sheet.rows:
            number, melt = self._melt_of(row)
            known = {name: melt.composition.get(name, at) for name, at in row.composition.items()}
            if row.melt and known != row.composition:
                analysed.append(melt.name)
            if melt.status != "failed":
                process = space.numbers({**row.process, **melt.process})
                stated.append({**melt.composition, **process, MELT: number})
        if not stated:
            raise Refusal(f"Every alloy of {sheet.file.name} has failed in casting. List others.")
        self.notes = list(sheet.notes)
        if names := ", ".join(dict.fromkeys(analysed)):
            self.notes.append(f"The notebook's own analysis is used for {names}.")
        self.rows = rows = Rows.from_records(stated)
        """With NaN for what a row leaves open, which may be its whole composition and its melt."""
        rows |= {name: np.where(rows.gaps(MELT), np.nan, rows[name]) for name in space.elements}

    def within(self, space: Space, names: list[str]) -> Rows:
        """The rows whose inputs of these names are open, or within the space's ranges."""
        inside = np.ones(self.rows.count, dtype=bool)
        for name in names:
            span, values = space.ranges[name], self.rows.get(name, np.zeros(self.rows.count))
            fits = (span.low <= values) & (values <= span.high)
            fits &= np.isin(values, span.only or values)
            inside &= fits | (self.rows.gaps(name) & (name in self.rows or name in space.process))
        if not inside.any():
            raise Refusal(f"No candidate lies within what is asked of {', '.join(names)}.")
        return self.rows.take(inside)

    def treatments(self, space: Space, melt: float) -> list[Record]:
        """What the rows state of a melt's specimens, by which they can be planned again."""
        own = self.rows.take(np.isnan(self.rows[MELT]) | (self.rows[MELT] == melt))
        stated = records(space.named({n: own[n] for n in space.variables if n in own}))
        return [{name: value for name, value in row.items() if value is not None} for row in stated]

    def _melt_of(self, row: Row) -> tuple[float, Melt]:
        """The row's melt and its number, which is NaN for a treatment without an alloy."""
        if entry := self._named.get(row.melt.casefold()):
            _check(row, entry[1])
            return entry
        if self._space.elements and not row.composition:
            if row.melt:
                raise Refusal(f"{row.where}: {row.melt} is no known melt. Give its composition.")
            return np.nan, Melt("", {}, "pending")
        shared = {name: row.process[name] for name in self._space.of_melt if name in row.process}
        for entry in () if row.melt else self._alike[_figures(row.composition)]:
            if shared.items() <= entry[1].process.items():
                return entry
        number = self._first + len(self.melts)
        melt = Melt(row.melt, row.composition, "cast" if row.melt else "pending", process=shared)
        self.melts[number] = melt
        self._remember(number, melt)
        return number, melt

    def _remember(self, number: float, melt: Melt) -> None:
        """Lets later rows find the melt by its name, by its analysis and by its aim."""
        if melt.name:
            self._named[melt.name.casefold()] = number, melt
        if melt.status != "cancelled":
            for known in (melt.composition, melt.aim or melt.composition):
                self._alike[_figures(known)].append((number, melt))


def _check(row: Row, melt: Melt) -> None:
    """Refuses a row that names a known melt, but cannot be of that melt."""
    known = {**row.composition, **melt.composition}
    differing = [n for n, given in row.composition.items() if not is_analysis_of(given, known[n])]
    differing += [n for n, value in melt.process.items() if row.process.get(n, value) != value]
    if differing or melt.status == "cancelled":
        cause = f"has another {differing[0]}" if differing else "was cancelled"
        raise Refusal(f"{row.where}: the melt {melt.name} {cause}. Give this one another name.")


def _figures(composition: Mapping[str, float]) -> Hashable:
    return frozenset((name, content) for name, content in composition.items() if content)
