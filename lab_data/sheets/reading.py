"""A file and its tables while they are read, with the notes and problems found on the way."""

from collections import defaultdict
from dataclasses import dataclass, field

from lab_data.errors import Refusal, listed
from lab_data.layout import Layout
from lab_data.records import File
from lab_data.sheets.headings import Heading, Vocabulary
from lab_data.workbooks import Cell, Grid

MAX_LISTED = 200
_SPELLED_OUT = 5


class SheetReading:
    """One file. Its problems are collected, so that one refusal can list them all.

    It holds results if ``of_results``, and otherwise a list of alloys.
    """

    def __init__(self, file: File, layout: Layout, of_results: bool = True) -> None:
        self.file, self.layout, self.of_results = file, layout, of_results
        self.vocabulary = Vocabulary(layout)
        self.notes: list[str] = []
        self.problems: list[str] = []
        self.advice: list[str] = []
        """How to have unknown columns read. It follows the notes, or the problems."""
        self.bad_cells: dict[tuple[str, str], list[tuple[str, str, str]]] = defaultdict(list)
        """For each table and heading: the place, the text and the problem of each bad cell."""

    def refuse_if_any(self) -> None:
        """Raises a refusal that explains each column's first bad cells, and lists the rest."""
        lines = list(dict.fromkeys(self.problems))
        count = len(lines) + sum(map(len, self.bad_cells.values()))
        if len(lines) > MAX_LISTED:
            lines[MAX_LISTED:] = [f"And {len(lines) - MAX_LISTED} more like these."]
        for (table, column), cells in self.bad_cells.items():
            for line, _, problem in cells[:_SPELLED_OUT]:
                place = column if self.file.is_form else f"{table}, {line}, column {column}"
                lines.append(f"{place}: {problem}")
            if rest := [f"{line} ('{text[:20]}')" for line, text, _ in cells[_SPELLED_OUT:]]:
                lines.append(f"{table}, column {column}, also: {listed(rest, MAX_LISTED)}.")
        if count > 1:
            lines.insert(0, f"{count} problems:")
        if lines:
            raise Refusal("\n".join([*lines, *dict.fromkeys(self.advice)]))


@dataclass
class RawTable:
    """A header, and the lines below it by their number. Every line is as wide as the header."""

    reading: SheetReading
    name: str
    grid: Grid
    headings: list[Heading]
    is_transposed: bool
    lines: dict[int, list[Cell]] = field(default_factory=dict)

    def having(self, *roles: str) -> list[int]:
        """The columns that have one of these roles."""
        return [n for n, heading in enumerate(self.headings) if heading.role in roles]

    def names(self) -> list[str]:
        """The layout's names of the elements, inputs and results that have a column."""
        return [heading.column.name for heading in self.headings if heading.column]

    def filled(self, index: int) -> list[Cell]:
        """The cells of one column that are not empty."""
        return [line[index] for line in self.lines.values() if line[index] != ""]

    def place(self, number: int) -> str:
        """Where in the file a line is, such as 'row 7'."""
        return f"{'column' if self.is_transposed else 'row'} {number}"

    def where(self, *numbers: int) -> str:
        """The file and these lines, to begin a message."""
        if self.reading.file.is_form:
            return "The entry"
        return f"{self.name}, {listed(map(self.place, numbers))}"

    def refuse(self, problem: str) -> None:
        self.reading.problems.append(problem)

    def refuse_column(self, index: int, problem: str) -> None:
        text = self.headings[index].text
        place = text if self.reading.file.is_form else f"{self.name}, column {text!r}"
        self.refuse(f"{place}: {problem}")

    def note(self, text: str) -> None:
        self.reading.notes.append(f"{self.name}: {text}")
