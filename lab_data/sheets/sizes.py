"""Numbers that are possible one by one, but whose size betrays another unit."""

from collections.abc import Sequence

from lab_data.elements import TRACES
from lab_data.errors import listed
from lab_data.records import Row
from lab_data.sheets import cells
from lab_data.sheets.lines import Table
from lab_data.sheets.report import Report
from lab_data.units import conversion

_PPM_FROM = dict.fromkeys(TRACES, 1.0)
_PPM_FROM |= {"B": 0.1, "Ti": 4, "Nb": 4, "V": 10, "Cu": 10, "Al": 15, "Mo": 15}
"""A steel or an iron hardly ever has so many wt.%, so the heading has to say which unit it is."""
_LEAST_ALLOYED = 0.2
_LEAST_CARBON = 0.045
"""Together they tell mass fractions, up to a cast iron's, from wt.%."""


def check_sizes(table: Table, rows: Sequence[Row], report: Report, are_results: bool) -> None:
    """One odd row of results is in doubt. A compilation of alloys may well have a few."""
    _check_compositions(table, rows, report, are_results)
    for index, heading in enumerate(table.headings):
        column = heading.column
        if not column or heading.states_unit or not column.unit.endswith("%"):
            continue
        name, where = column.name, f"{table.name}, column '{heading.text}'"
        if heading.role == "element" and name in _PPM_FROM:
            numbers = {row.composition.get(name, 0) for row in rows} - {0}
            large = [number for number in numbers if number >= _PPM_FROM[name]]
            if len(large) > (0 if are_results else len(numbers) / 2) and _is_bare(table, index):
                report.problems.append(
                    f"{where}: {max(large):g} is a lot for wt.%, and looks like ppm. "
                    f"Head it '{name} [ppm]' or '{name} [wt.%]'."
                )
        elif heading.role == "quantity" and column.plausible[1] <= 100:
            # A dilatation is small anyway, and that of a hold above Bs is next to nothing.
            is_share = column.plausible[1] >= 20
            most = 1 if is_share else 0.01
            numbers = {row.values[name].number for row in rows if name in row.values} - {0}
            if numbers and all(0 < n < most for n in numbers) and _is_bare(table, index):
                is_plain = are_results and len(numbers) > (1 if is_share else 3)
                (report.problems if is_plain else report.notes).append(
                    f"{where}: all cells of {name} are under {most:g} %, and may be fractions "
                    f"of 1. Head it '{name} [fraction]' or '{name} [%]'."
                )


def _is_bare(table: Table, index: int) -> bool:
    """Whether some cell of the column gives no unit of its own."""
    return any(cells.text_of(cell)[-1:].isdigit() for cell in table.filled(index))


def _check_compositions(
    table: Table, rows: Sequence[Row], report: Report, are_results: bool
) -> None:
    small, analysed = [], 0
    for row in rows:
        total = sum(row.composition.values())
        analysed += bool(row.composition)
        if total > 100.5:
            report.problems.append(
                f"{row.where}: the elements add up to over 100 wt.%. Check their units."
            )
        elif total < _LEAST_ALLOYED and row.composition.get("C", 1) < _LEAST_CARBON:
            small += [table.place(row.line)] if sum(map(bool, row.composition.values())) > 2 else []
    elements = [heading for heading in table.headings if heading.role == "element"]
    factors = [(conversion(heading.unit, "wt.%") or (1, 0))[0] for heading in elements]
    unstated = [heading.text for heading in elements if not heading.states_unit]
    is_suspect = len(small) == analysed or (are_results and unstated)
    if small and is_suspect and 1 in factors:
        report.problems.append(
            f"{table.name}, {listed(small)}: the contents are too small to be wt.%, and look like "
            "mass fractions. Multiply them by 100, or head each column like 'C [mass fraction]'."
        )
    elif unstated and max(factors) > 1:
        report.problems.append(
            f"{table.name}: some contents are mass fractions. Give the unit of {listed(unstated)}."
        )
