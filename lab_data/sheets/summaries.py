"""Lines that sum up others, such as a mean. As specimens they would count results twice."""

import re
from collections.abc import Callable, Sequence
from statistics import fmean, stdev

from lab_data.sheets import cells
from lab_data.sheets.header import NOT_MEASURED
from lab_data.sheets.headings import Heading
from lab_data.workbooks import Cell

_STATISTIC = (
    r"(grand |sub)?totals?|sum(me)?|mean( value)?|average|avg|mittel(wert)?|median|variance"
    r"|durchschnitt"
    r"|st(an)?d(ard)?[. ]*(dev(iation)?|abw(eichung)?|error)|st\.? ?(dev|abw)(\.[spn])?"
)
_SUMMARY = re.compile(
    rf"({_STATISTIC}|{NOT_MEASURED}|r?s\.?d|std|mw|ø|x\u0304|±|σ|m(in|ax)(imum)?|range|count)"
    r"[.:]?( ?[(%±].*| of .*)?"
    rf"|({_STATISTIC}):?[ _]\S+|\S+[ _,(-]+({_STATISTIC}|sd|aim|target)\.?\)?",
    re.IGNORECASE,
)
_MEAN = re.compile(rf"\W*({_STATISTIC}|sd)\W*", re.IGNORECASE)
_AFTER_SUMMARY = re.compile(r"s|n|cv|sem?|sd[ _].*", re.IGNORECASE)
"""Labels that could as well be a specimen's name."""
_MOST_REPLICATES = 12


class Summaries:
    """Tells them from the data of one table."""

    def __init__(self, headings: Sequence[Heading]) -> None:
        def having(*roles: str) -> list[int]:
            return [n for n, heading in enumerate(headings) if heading.role in roles]

        first = next((n for n, heading in enumerate(headings) if heading.column), 0)
        names, self._specimen = having("melt", "specimen"), having("specimen")
        self._labels = sorted([*names, *(n for n in having("other") if n < first)])
        self._notes = [n for n, h in enumerate(headings) if h.role == "notes" or not h.text]
        self._results = having("quantity")
        self._named: dict[int, list[list[Cell]]] = {n: [] for n in names}
        """For each column of names, the lines above since the last that left it empty."""

    def label(self, line: list[Cell], follows_one: bool) -> str:
        """What marks the next line as a summary; empty for a line of data."""
        texts = [cells.text_of(line[n]) for n in self._labels]
        found = [*filter(_SUMMARY.fullmatch, texts)]
        if follows_one:
            found += filter(_AFTER_SUMMARY.fullmatch, texts)
        if not any(line[n] for n in self._specimen):
            found += filter(_MEAN.fullmatch, (cells.text_of(line[n]) for n in self._notes))
        return found[0] if found else ""

    def statistic(self, line: list[Cell]) -> str:
        """For a line with no label: it lacks a name that those above have, and sums them up."""
        for above in (lines for n, lines in self._named.items() if line[n] == "" and lines[1:]):
            # A few replicates, or all the lines.
            for size in (*range(2, min(len(above), _MOST_REPLICATES + 1)), len(above)):
                for name, function in (("mean", fmean), ("standard deviation", stdev)):
                    if self._sums_up(line, above[-size:], function):
                        return name
        for n, lines in self._named.items():
            lines.append(line)
            if line[n] == "":
                lines.clear()
        return ""

    def _sums_up(
        self, line: list[Cell], others: list[list[Cell]], function: Callable[[list[float]], float]
    ) -> bool:
        is_telling = False
        for column in self._results:
            if (shown := _number(line[column])) is not None:
                numbers = [n for other in others if (n := _number(other[column])) is not None]
                exact = function(numbers) if len(numbers) > 1 else sum(numbers)
                if not is_rounded(shown, exact):
                    return False
                is_telling |= len(set(numbers)) > 1
        return is_telling


def is_rounded(shown: float, exact: float) -> bool:
    """Whether a number may be the other one, to as many decimals as it has."""
    decimals = len(f"{shown:.6f}".rstrip("0").partition(".")[2])
    return bool(abs(shown - exact) <= 0.501 * 10**-decimals)


def _number(cell: Cell) -> float | None:
    """Without its unit, and with either decimal mark. A bound is no number."""
    found = re.fullmatch(r"(-?\d+(?:[.,]\d+)?)\D*", cells.text_of(cell))
    return float(found[1].replace(",", ".")) if found else None
