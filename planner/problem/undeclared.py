"""What to do about a column that the campaign does not know: map it, or declare it.

Whether it looks like an input or a result only chooses the advice, and may refuse the sheet. No
column is ever read on its looks.
"""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from lab_data.elements import ELEMENTS
from lab_data.errors import listed
from lab_data.layout import Column, Layout
from lab_data.records import Row
from lab_data.sheets import cells
from lab_data.sheets.spelling import key, split_unit
from lab_data.sheets.titles import NOT_MEASURED
from lab_data.units import conversion, find_unit

_UNWANTED = re.compile(
    r".*\b(n[or]|id)||row|index|burn|spark|run|test|rep(eat|licate)?|unnamed ?\d+|file\w*"
    rf"|.*\b({NOT_MEASURED})\b.*"
)
"""Headings without a word, or of what counts the rows or was never measured."""
_TEMPERATURE = re.compile(r"^T_|[Tt]emp(eratur|\b)")
_TREATMENT = re.compile(
    r"\b(t |temp|time|duration|anneal|age[d ]|age$|age?ing|quench|cool|heating|soak|hold|bath"
    r"|homogeni|normali|condition|treat|pressure|anlass)|dauer|zeit"
)
_RESULT = re.compile(r"hardness|härte|strength|elongation|toughness|\bhrc\b|\bhbw?\b")
_MOST_LEVELS = 8


class _Unknown:
    """A column that the campaign does not know, and what its heading and its cells look like."""

    def __init__(self, heading: str, rows: Sequence[Row]) -> None:
        self.heading, self.words, self._rows = heading, _words(heading), rows
        self.name, self.unit = _name_and_unit(heading)
        self.texts = ["" if cells.is_empty(t := row.other.get(heading, "")) else t for row in rows]
        self.levels = set(self.texts) - {""}
        digits = [cells.number_in(text).replace(",", ".") for text in self.texts if text]
        numbers = [float(n) for n in digits if re.fullmatch(r"[+-]?\d*\.?\d+([eE][+-]?\d\d?)?", n)]
        self.numbers = numbers if 2 * len(numbers) > len(digits) else []
        self.names_a_treatment = bool(_TREATMENT.search(self.words))

    def twins(self) -> str:
        """In words, two specimens of one melt and treatment that differ in this column."""
        first: dict[object, tuple[Row, str]] = {}
        for row, text in zip(self._rows, self.texts, strict=True):
            if row.process or row.values:
                other, its_text = first.setdefault((row.melt, *row.process.items()), (row, text))
                if text != its_text and not (row.specimen and row.specimen == other.specimen):
                    places = " and ".join(each.where.rpartition(", ")[2] for each in (other, row))
                    return f": without it, {places} would count as replicates"
        return ""

    def is_input(self) -> bool:
        """A lab sets an input to a few round levels, again and again. Measured values scatter."""
        levels, numbers, is_named = self.levels, self.numbers, self.names_a_treatment
        if _RESULT.search(self.words) or any(text[0] in "<>" for text in levels):
            return False
        if all(map(cells.is_answer, levels)):
            return is_named
        several = len({row.melt for row in self._rows}) > 1
        users = (row.melt if several else row.line for row in self._rows)
        counts = Counter(text for _, text in set(zip(users, self.texts, strict=True)) if text)
        recurring = sum(count for count in counts.values() if count > 1) / counts.total()
        if not numbers:
            is_word = recurring == 1 or not re.search(r"\d", "".join(levels))
            return is_word and len(levels) <= _MOST_LEVELS and (is_named or bool(self.twins()))
        if is_named:
            return recurring > 0.5 or all(n % 5 == 0 or float(f"{n:.2g}") == n for n in numbers)
        is_grid = len(levels) <= 4 or all(number % 5 == 0 for number in numbers)
        return recurring == 1 and len(levels) > 1 and is_grid

    def may_be(self, column: Column) -> bool:
        """Whether its cells and its unit would suit a column that the campaign has."""
        converts = not find_unit(self.unit) or conversion(self.unit, column.unit or self.unit)
        return bool(converts) and bool(self.numbers) != bool(column.choices or column.yes_no)

    def process_line(self) -> str:
        if not self.numbers:
            names = {text.casefold(): text for text in self.texts if text}
            return self._line(choices=list(names.values()), per=self._per())
        low, high = (json.loads(f"{end(self.numbers):.10g}") for end in (min, max))
        log = {"log": True} if 0 < 30 * low <= high else {}
        return self._line(low=low, high=high, **log, unit=self.unit)

    def property_line(self) -> str:
        """Empty for a column of words, which cannot be learned."""
        if all(map(cells.is_answer, self.levels)) and (len(self.levels) > 1 or not self.numbers):
            return self._line(yes_no=True)
        return self._line(unit=self.unit, per=self._per()) if self.numbers else ""

    def _per(self) -> str:
        """``melt`` if the column varies between melts, but within none that has several rows."""
        texts = defaultdict(list)
        for row, text in zip(self._rows, self.texts, strict=True):
            texts[row.melt].append(text)
        kinds = [len(set(group) - {""}) for group in texts.values() if len(group) > 1]
        return "melt" if len(self.levels) > 1 and kinds[2:] and max(kinds) == 1 else "specimen"

    def _line(self, **keys: object) -> str:
        """A line of TOML. JSON writes names, numbers and lists in the same way."""
        pairs = (f"{k} = {json.dumps(value, ensure_ascii=False)}" for k, value in keys.items())
        # An underscore makes the name a lawful one, and does not count in a heading.
        name = self.name if self.name.isidentifier() else f"_{self.name}"
        name += "_" * (name.capitalize() in ELEMENTS)
        return f"{name if name.isascii() else json.dumps(name)} = {{ {', '.join(pairs)} }}"


def advise(
    layout: Layout, rows: Sequence[Row], unknown: Sequence[str]
) -> tuple[list[str], list[str]]:
    """Why the rows are refused, if their results depend on a column, and how to have each read."""
    table = rows[0].where.rpartition(", ")[0] or rows[0].where
    stated = {name for row in rows for name in (*row.process, *row.values)}
    measured = stated.intersection(column.name for column in layout.quantities)
    columns = [_Unknown(text, rows) for text in unknown if not _UNWANTED.fullmatch(_words(text))]
    columns = [each for each in columns if each.levels and each.name not in layout.computed]
    absent = [
        c for c in (*layout.process, *layout.optional, *layout.quantities) if c.name not in stated
    ]
    maps = {c.name: alike for c in absent if (alike := _alike(c, columns, c in layout.process))}
    inputs = [each for each in columns if each.is_input()]
    problems = [
        f"{table}, column '{each.heading}' looks like an input that the campaign does not "
        f"know{each.twins()}. See below for how to have it read. If it has no effect, "
        f"give --map '{each.heading}=notes'."
        for each in inputs
        if each.twins() or (each.names_a_treatment and len(set(each.texts)) > 1 and measured)
    ]
    missing = [column.name for column in layout.process if column in absent]
    on_specimens = measured - layout.per_melt
    if on_specimens and missing and columns and not any(row.specimen for row in rows):
        problems.append(
            f"{table} gives {min(on_specimens)} but no {', '.join(missing)}. If it is one of "
            f"{listed(repr(each.heading) for each in columns)}, rename or map that column."
        )
    elif not measured and any(column.name in maps for column in layout.quantities):
        problems.append(f"{table} has no column of results that the campaign knows.")
    new = [each for each in columns if not any(each in alike for alike in maps.values())]
    offers = {
        "If a column is one that the campaign has, ingest with its option": [
            " or ".join(f"--map '{each.heading}={name}'" for each in maps[name]) for name in maps
        ],
        "To have an input read, paste its line under [process] in campaign.toml. If some results "
        "do not state it, add their value, as in default = 20": [
            each.process_line() for each in new if each in inputs
        ],
        "To vary an element, paste its line under [elements] in campaign.toml": (
            [] if layout.elements else _element_lines(rows)
        ),
        "To have a result learned, paste its line under [properties] in campaign.toml": [
            line for each in new if each not in inputs and (line := each.property_line())
        ],
    }
    return problems, ["\n  ".join([f"{text}:", *lines]) for text, lines in offers.items() if lines]


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", text.casefold()))


def _name_and_unit(heading: str) -> tuple[str, str]:
    """The name and unit to declare in campaign.toml, so that the heading is read as it stands."""
    name, unit = split_unit(heading)
    if (scale := find_unit(unit or name)) and "hardness" in scale.kind and len(name.split()) == 1:
        name = unit = unit or name  # A hardness is named by its scale: HRC.
    elif not unit and (inner := re.search(r"[\[(](.+?)[\])]", heading)) and find_unit(inner[1]):
        unit = inner[1]
    unit = (unit or ("°C" if _TEMPERATURE.search(name) else "")).replace("º", "°")
    return re.sub(r"\W+", "_", name).strip("_"), unit


def _alike(absent: Column, columns: list[_Unknown], is_required: bool) -> list[_Unknown]:
    """The columns with a word of the absent one's name; for a required input, else its unit."""
    word = max(_words(absent.name).split(), key=len, default="")
    start = f" {word}" if len(word) > 2 else f" {word} "
    fitting = [each for each in columns if each.may_be(absent)]
    alike = [each for each in fitting if word[1:] and start in f" {each.words} "]
    by_unit = [each for each in fitting if is_required and find_unit(each.unit)]
    return [each for each in alike if key(each.heading).startswith(word)] or alike or by_unit


def _element_lines(rows: Sequence[Row]) -> list[str]:
    """A line of ``[elements]`` for each element that varies among the rows."""
    contents = defaultdict(set)
    for symbol, content in (pair for row in rows for pair in row.composition.items()):
        contents[symbol].add(content)
    varied = (
        (symbol, min(found), max(found)) for symbol, found in contents.items() if len(found) > 1
    )
    return [f"{symbol} = {{ low = {low:g}, high = {high:g} }}" for symbol, low, high in varied]
