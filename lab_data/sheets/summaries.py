"""Lines that sum up others, such as a mean. As specimens they would count results twice.

Two signs must agree before a line is passed over: a label that can mean nothing else, and numbers
that are that statistic of the lines above. With one sign alone, the sheet is refused.
"""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from statistics import fmean, median, pstdev

from lab_data.sheets import cells
from lab_data.sheets.headings import Heading
from lab_data.sheets.titles import NOT_MEASURED
from lab_data.workbooks import Cell

Statistic = Callable[[list[float]], list[float]]
"""From the numbers of some lines to the values that their summary may show."""


def _mean(numbers: list[float]) -> list[float]:
    return [fmean(numbers)]


def _spread(numbers: list[float]) -> list[float]:
    """The standard deviation by either formula, in % of the mean, and the standard error."""
    count, spread = len(numbers), pstdev(numbers)
    sample = spread * (count / max(count - 1, 1)) ** 0.5
    return [sample, spread, 100 * sample / (fmean(numbers) or 1), sample / count**0.5]


_PLAIN: dict[str, Statistic] = {
    "mean|average|avg|mittelwert|durchschnitt|^ø|x\u0304": _mean,
    "median": lambda numbers: [median(numbers)],
    "(sub)?totals?|sum(me)?": lambda numbers: [sum(numbers)],
    "st(an)?d?(ard)?[. ]*(dev(iation)?|abw(eichung)?|error)|rsd|variance": _spread,
    NOT_MEASURED: lambda numbers: [],
}
_SHORT: dict[str, Statistic] = {
    "mw|mittel": _mean,
    r"s\.?d|std|^(s|sem?|cv|σ|±)$": _spread,
    "min(imum)?": lambda numbers: [min(numbers)],
    "max(imum)?": lambda numbers: [max(numbers)],
    "^range$": lambda numbers: [max(numbers) - min(numbers)],
    "^(n|count)$": lambda numbers: [len(numbers)],
}
"""These may as well be a name or initials, except right below another summary."""
_WORDS = [
    (words in _PLAIN, rf"(?<![^\W_])({words})(?![^\W_])", statistic)
    for words, statistic in (_PLAIN | _SHORT).items()
]
_ANY_WORD = re.compile("|".join(_PLAIN | _SHORT))
_MOST_REPLICATES = 30


class Summaries:
    """Judges the lines of one table, from the top down."""

    def __init__(self, headings: Sequence[Heading]) -> None:
        self._roles = [heading.role for heading in headings]
        self._names = [n for n, role in enumerate(self._roles) if role in ("melt", "specimen")]
        self._texts = [
            n for n, role in enumerate(self._roles) if role in ("notes", "other", "date")
        ]
        self._numeric = [n for n, heading in enumerate(headings) if heading.column]
        self._data: list[list[Cell]] = []
        self._follows_summary = False

    def judge(self, line: list[Cell]) -> tuple[str, int]:
        """The line's label, and how many of the two signs of a summary it has."""
        labels = [
            (*found, cells.text_of(line[n]))
            for n in self._names + self._texts
            if line[n] != "" and (found := _statistic(line[n], n in self._names))
        ]
        label, signs = "", 0
        if labels:
            is_plain, statistic, label = max(labels, key=lambda found: found[0])
            signs = int(is_plain or self._follows_summary)
            signs += self._fits(line, statistic, 1, or_all=bool(signs))
        elif self._is_unnamed_replicate(line):
            label, signs = "no name, and the mean of those above", int(self._fits(line, _mean, 2))
        self._follows_summary = bool(signs)
        self._data += [] if signs else [line]
        return label, signs

    def _is_unnamed_replicate(self, line: list[Cell]) -> bool:
        """Whether it lacks a name that the two lines above have, and has no other treatment."""
        above = self._data[-2:]
        if not any(line[n] == "" and all(other[n] != "" for other in above) for n in self._names):
            return False
        inputs = (n for n in self._numeric if self._roles[n] == "process")
        return all(line[n] in ("", other[n]) for n in inputs for other in above)

    def _fits(
        self, line: list[Cell], statistic: Statistic, fewest: int, or_all: bool = False
    ) -> bool:
        """Whether its results, or else its contents, are the statistic of the last few lines."""
        filled = [n for n in self._numeric if not cells.is_empty(line[n])]
        shown = {n: number for n in filled if (number := _number(line[n])) is not None}
        roles = {self._roles[n] for n in shown}
        if (role := "quantity" if "quantity" in roles else "element") not in roles:
            return False

        def fits(block: list[list[Cell]], column: int) -> bool:
            if column not in shown or self._roles[column] != role:
                return any(other[column] != "" for other in block)  # Or its cell would be lost.
            numbers = [n for other in block if (n := _number(other[column])) is not None]
            return bool(numbers) and any(_is_rounded(shown[column], n) for n in statistic(numbers))

        count = len(self._data)
        sizes = [*range(fewest, min(count, _MOST_REPLICATES) + 1), *[count] * or_all]
        return any(all(fits(self._data[-size:], column) for column in filled) for size in sizes)


@lru_cache(maxsize=4096)
def _statistic(cell: Cell, is_name: bool) -> tuple[bool, Statistic] | None:
    """Whether the cell has a statistic's plain word or its short one, and that statistic.

    A name may hold more, as 'L7 mean' does. In a note, such as 'mean of 3', the word is prose.
    """
    text = cells.text_of(cell).casefold()[: cells.MAX_NAME_LENGTH]
    for is_plain, word, statistic in _WORDS if _ANY_WORD.search(text) else ():
        if re.search(word if is_name else rf"^\W*{word}(\W*|\s*\(n ?=.*)$", text):
            return is_plain, statistic
    return None


def _is_rounded(shown: float, exact: float) -> bool:
    """Whether a number may be the other one, to as many decimals as it has."""
    decimals = len(f"{shown:.6f}".rstrip("0").partition(".")[2])
    return bool(abs(shown - exact) <= 0.501 * 10**-decimals)


def _number(cell: Cell) -> float | None:
    """Without its unit, and with either decimal mark. A bound is no number."""
    found = re.fullmatch(r"(-?\d*[.,]?\d+)\D*", cells.text_of(cell))
    return float(found[1].replace(",", ".")) if found else None
