"""Names and numbers as people read them, alike in sentences, tables and plots."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from lab_data.elements import ELEMENTS
from planner._util.formatting import cell, stretch
from planner.analysis.window import ProcessWindow
from planner.problem.conditions import difference
from planner.problem.study import Study
from planner.workflow.weeks import local

_BASES = {
    "conformal": "held-out errors (conformal)",
    "tested": "held-out treatments, for the tested alloys only",
    "stated": "a stated error",
    "unknown": "too few results",
}
_HEADINGS = {"p_accept": "chance to pass", "why": "why this one"}


def titled(name: str, study: Study) -> str:
    """An input's or a quantity's name with its unit."""
    unit = study.units.get(name, "")
    return name if unit in ("", name.rpartition("_")[2]) else f"{name}, {unit}"


def heading(column: str, study: Study) -> str:
    """A column's name: with its unit, and with ≈ for a prediction. Elements go without."""
    name = column.removeprefix("predicted_")
    if name in _HEADINGS or name in study.space.elements:
        return _HEADINGS.get(name, name)
    return ("≈\N{NO-BREAK SPACE}" if name != column else "") + titled(name, study)


def chance(share: float | None) -> str:
    """A probability in whole per cent. It is never rounded to 0 or to 100."""
    if share is None:
        return "unknown"
    percent = "<1" if share <= 0.005 else ">99" if share >= 0.995 else f"{100 * share:.0f}"
    return f"{percent}\N{NO-BREAK SPACE}%"


def predicted(value: float | None, name: str, study: Study) -> str:
    """A prediction of a quantity, which is never good to more than three digits."""
    quantity = study.quantities.get(name)
    if value is None or math.isnan(value):
        return "unknown"
    if quantity and quantity.yes_no:
        return f"{chance(value)} yes"
    if quantity and value == quantity.absent:
        return "none"
    return cell(float(f"{round(value, 4) + 0.0:.3g}")) if math.isfinite(value) else cell(value)


def reading(result: Mapping[str, Any], study: Study) -> tuple[str, float]:
    """The relation and the number of a row of ``Campaign.results``: "<50" gives ``("<", 50)``."""
    measured, absent = result["measured"], study.quantities[result["quantity"]].absent
    measured = {"yes": 1.0, "no": 0.0, "none": absent or 0.0}.get(measured, measured)
    return (measured[0], float(measured[1:])) if isinstance(measured, str) else ("=", measured)


def is_withheld(row: Mapping[str, Any], name: str) -> bool:
    """Whether a row of ``Campaign.predict`` has a structure that the model is not for."""
    return name in (row.get("withheld") or "").split(", ")


def interval(low: float | None, high: float | None, name: str, study: Study) -> str:
    """As in "300 to 340". It is empty for an exact value, and for a yes or a no."""
    quantity = study.quantities.get(name)
    if low is None or high is None or low == high or (quantity and quantity.yes_no):
        return ""
    if (low, high) == (-math.inf, math.inf):
        return "no interval yet"
    return f"{predicted(low, name, study)} to {predicted(high, name, study)}"


def shown(value: Any, column: str, study: Study) -> str:
    """How a value of a planned specimen is written: as a chance, a prediction or a setting."""
    if column == "p_accept":
        return chance(value)
    name = column.removeprefix("predicted_")
    return cell(value) if name == column else predicted(value, name, study)


def amount(text: str, name: str, study: Study) -> str:
    """A value's text with the unit of ``name``. A word such as "none" gets no unit."""
    unit = study.units.get(name, "") if text.rstrip(")")[-1:].isdigit() else ""
    return f"{text}\N{NO-BREAK SPACE}{unit}" if unit else text


def settings(values: Mapping[str, Any], study: Study) -> str:
    """As in "T_iso 350 °C, hold_s 600 s"."""
    # A hardness is named like its unit, which is then not said twice.
    return ", ".join(
        f"{name} {amount(cell(value), name, study)}".removesuffix(f"\N{NO-BREAK SPACE}{name}")
        for name, value in values.items()
    )


def objective(wanted: Mapping[str, Any], units: Mapping[str, str]) -> str:
    """The options maximize, minimize and match in words: "the lowest wear and the highest Ys"."""
    aims = [f"the highest {name}" for name in wanted["maximize"]]
    aims += [f"the lowest {name}" for name in wanted["minimize"]]
    near = (f"{n} nearest to {cell(v)} {units.get(n, '')}" for n, v in wanted["match"].items())
    return series([*aims, *map(str.strip, near)])


def change(size: float, name: str, study: Study, digits: int = 3) -> str:
    """A difference between two values, with its unit: K, and not °C."""
    unit = difference(study.units.get(name, ""))
    return f"{cell(float(f'{size:.{digits}g}'))}\N{NO-BREAK SPACE}{unit}".strip()


def span(name: str, study: Study, unit: bool = True) -> str:
    """The range or the choices within which an input is searched."""
    ends = study.space.ranges[name]
    text = ", ".join(study.space.choices(name)) or stretch((ends.low, ends.high))
    return amount(text, name, study) if unit else text


def bases(status: Mapping[str, Any]) -> dict[str, str]:
    """The quantities, by what the width of their intervals rests on. Exact rules are left out."""
    intervals = status["intervals"] | dict.fromkeys(status["tested_alloys_only"], "tested")
    names = {basis: [n for n, own in intervals.items() if own == basis] for basis in _BASES}
    return {_BASES[basis]: ", ".join(each) for basis, each in names.items() if each}


def window(found: ProcessWindow, study: Study, fixed: Mapping[str, Any] | None = None) -> str:
    """A process window in figures, as one or two sentences. It holds at the ``fixed`` inputs."""
    along = found.along
    if not found.stretches:
        return f"At no {along} is it likely to pass."
    parts = map(stretch, found.stretches)
    where = f" at {settings(fixed, study)}" if fixed else ""
    text = f"Its window{where} is {along} {amount(series(parts), along, study)}."
    if not (time := found.time):
        return text
    if not found.shortest:
        return f"{text} No hold is safe yet: the time that it needs is too uncertain."
    best = min(found.shortest, key=lambda row: row[time])
    hold, place = (amount(cell(best[name]), name, study) for name in (time, along))
    return f"{text} The shortest safe hold is {hold}, at {place}."


def when(moment: str | None) -> str:
    """A time from the notebook, on this computer's clock."""
    return f"{local(moment):%d %b %Y, %H:%M}" if moment else ""


def analyses(changes: Iterable[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """An ingest's ``compositions`` as a table: each melt's analysis, over what it replaces."""
    lines: dict[tuple[str, str], dict[str, Any]] = {}
    for change in changes:
        for key, label in {"analysed": "analysis", "aim": "aim", "was": "until now"}.items():
            melt = change["melt"] if key == "analysed" else ""
            line = lines.setdefault((change["melt"], key), {"melt": melt, "wt.%": label})
            line[change["element"]] = change[key]
    given = [line for line in lines.values() if filled([line], list(line)[2:])]
    columns = dict.fromkeys(name for line in given for name in line)
    return [columns | line for line in given]


def owner(row: Mapping[str, Any]) -> str:
    """A row's specimen, with its melt unless the name already says it."""
    melt, specimen = row["melt"], row["specimen"] or row["melt"]
    return specimen if specimen.startswith(melt) else f"{melt}, {specimen}"


def columns(rows: Sequence[Mapping[str, Any]]) -> list[str]:
    """The keys of all the rows: the first, the elements, the others, and last the outcome."""
    first, *others = dict.fromkeys(name for row in rows for name in row)
    return [first, *sorted(others, key=lambda name: (name not in ELEMENTS, name == "outcome"))]


def without_ends(row: Mapping[str, Any]) -> list[str]:
    """The columns, less those such as ``Ms_low`` that are the ends of another's interval."""
    ends = {name + end for name in row for end in ("_low", "_high")}
    return [name for name in row if name not in ends]


def with_ends(row: Mapping[str, Any], name: str) -> Any:
    """A value, followed by its interval if the row has one: "12 (3 to 40)"."""
    ends = row.get(f"{name}_low"), row.get(f"{name}_high")
    return row.get(name) if None in ends else f"{cell(row[name])} ({stretch(ends)})"


def shared(rows: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """The columns that are the same in every row, with their values."""
    first = rows[0] if rows else {}
    return {n: value for n, value in first.items() if all(row.get(n) == value for row in rows)}


def filled(rows: Sequence[Mapping[str, Any]], columns: Iterable[str]) -> list[str]:
    """The columns that are not empty in every row."""
    return [name for name in columns if any(row.get(name) not in (None, "") for row in rows)]


def stated(row: Mapping[str, Any], names: Iterable[str]) -> dict[str, Any]:
    """The row's values of those of these columns that are not empty."""
    return {name: row[name] for name in filled([row], names)}


def composition(row: Mapping[str, Any]) -> str:
    """The elements of a row, as in "C 0.4, Si 1.5 wt.%". Empty for a row without any."""
    added = [f"{n}\N{NO-BREAK SPACE}{cell(c)}" for n, c in row.items() if n in ELEMENTS and c]
    return f"{', '.join(added)}\N{NO-BREAK SPACE}wt.%" if added else ""


def series(names: Iterable[str], most: int = 8, last: str = "and") -> str:
    """As in "A, B and C", or "A, B and 5 more"."""
    parts = list(dict.fromkeys(names))
    if len(parts) > most + 1:
        parts[most:] = [f"{len(parts) - most} more"]
    return f"{', '.join(parts[:-1])} {last} {parts[-1]}" if len(parts) > 1 else "".join(parts)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
