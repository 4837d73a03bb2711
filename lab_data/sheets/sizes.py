"""Numbers that are possible one by one, but whose size betrays another unit or kind of alloy."""

from collections.abc import Sequence

from lab_data.elements import TRACES
from lab_data.errors import listed
from lab_data.records import Row
from lab_data.sheets import cells
from lab_data.sheets.reading import RawTable
from lab_data.units import conversion

_MOST_IMPURITY = 1.0
"""In wt.%, for an element of which neither the campaign nor its template knows anything."""
_ABOVE_RANGE, _BELOW_RANGE = 5, 30
"""A content so many times above or below the top of its range is in doubt."""
_MOST_OF_ALL_SHARES = 125
"""In %. Shares that are measured one by one, each to some 8 points, may add up to this much."""


def check_sizes(table: RawTable, rows: Sequence[Row]) -> None:
    """Refuses columns and rows whose numbers are too large or too small for their unit.

    Among results, one odd row is enough. A compilation of alloys may well have a few.
    """
    layout, of_results = table.reading.layout, table.reading.of_results
    problems = len(table.reading.problems)
    for index, heading in enumerate(table.headings):
        column = heading.column
        if not column or heading.states_unit or not column.unit.endswith("%"):
            continue
        name = column.name
        if heading.role == "element" and layout.ranges:
            top = layout.ranges.get(name, (0, 0))[1]
            usual = layout.usual_most.get(name, _MOST_IMPURITY)
            # Without a range or a template's word, only a trace element can be called too high.
            is_judged = top or layout.usual_most or name in TRACES
            most = max(usual, _ABOVE_RANGE * top) if is_judged else 100
            numbers = {row.composition.get(name, 0) for row in rows} - {0}
            large = [number for number in numbers if number > most]
            if len(large) > (0 if of_results else len(numbers) / 2) and _is_bare(table, index):
                table.refuse_column(
                    index,
                    f"{max(large):g} is a lot for wt.%, and looks like ppm. "
                    f"Correct it, or add its unit to the number or the name: '{name} [ppm]' "
                    f"or '{name} [wt.%]'.",
                )
        elif heading.role == "quantity" and column.plausible[1] <= 100:
            # What is no share, such as a strain, is small anyway.
            is_share = column.plausible[1] >= 20
            most = 1 if is_share else 0.01
            numbers = {row.values[name].number for row in rows if name in row.values} - {0}
            if numbers and all(0 < n < most for n in numbers) and _is_bare(table, index):
                is_plain = of_results and len(numbers) > (1 if is_share else 3)
                (table.reading.problems if is_plain else table.reading.notes).append(
                    f"{table.name}: all cells of {name} are under {most:g} %, and may be fractions "
                    f"of 1. Head it '{name} [fraction]' or '{name} [%]'."
                )
    _check_shares(table, rows)
    analysed = [row for row in rows if row.composition]
    _check_fractions(table, analysed)
    for row in analysed if len(table.reading.problems) == problems else ():
        if sum(row.composition.values()) > 101:
            table.refuse(f"{row.where}: the elements add up to over 100 wt.%. Check their units.")
        elif layout.check_alloy and (reason := layout.check_alloy(row.composition)):
            table.refuse(f"{row.where}: {reason}")


def _check_shares(table: RawTable, rows: Sequence[Row]) -> None:
    names = [column.name for column in table.reading.layout.quantities if column.is_share]
    for row in rows:
        shares = {n: v for n in names if (v := row.values.get(n)) and v.relation != "<"}
        if (total := sum(value.number for value in shares.values())) > _MOST_OF_ALL_SHARES:
            table.refuse(
                f"{row.where}: {listed(f'{name} {value}' for name, value in shares.items())} add "
                f"up to {total:g} %. Give each as a share of the whole specimen, and subtract "
                "the RA from a count of bainite that includes it."
            )


def _is_bare(table: RawTable, index: int) -> bool:
    """Whether some cell of the column gives no unit of its own."""
    return any(cells.text_of(cell)[-1:].isdigit() for cell in table.filled(index))


def _check_fractions(table: RawTable, rows: list[Row]) -> None:
    """Refuses mass fractions, which are a hundredth of what is expected of every element."""
    layout, of_results = table.reading.layout, table.reading.of_results

    def is_small(row: Row) -> bool:
        tops = [(n, layout.ranges[s][1]) for s, n in row.composition.items() if s in layout.ranges]
        return sum(n > 0 for n, _ in tops) > 1 and all(n * _BELOW_RANGE <= top for n, top in tops)

    small = [row.line for row in rows if is_small(row)]
    elements = [table.headings[n] for n in table.having("element")]
    factors = [(conversion(heading.unit, "wt.%") or (1, 0))[0] for heading in elements]
    unstated = [heading.text for heading in elements if not heading.states_unit]
    if small and 1 in factors and (len(small) == len(rows) or (of_results and unstated)):
        table.refuse(
            f"{table.where(*small)}: the contents are too small to be wt.%, and look like mass "
            "fractions. Multiply them by 100, or head each column like "
            f"'{next(iter(layout.ranges))} [mass fraction]'."
        )
    elif unstated and max(factors) > 1:
        table.refuse(
            f"{table.name}: some contents are mass fractions. Give the unit of {listed(unstated)}."
        )
