"""Names and numbers as people read them, alike in sentences, tables and plots."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from planner._util.formatting import cell
from planner.problem.study import Study
from planner.workflow.weeks import local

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
    """Rounding makes nothing certain or impossible."""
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


def interval(low: float | None, high: float | None, name: str, study: Study) -> str:
    quantity = study.quantities.get(name)
    if low is None or high is None or low == high or (quantity and quantity.yes_no):
        return ""
    if (low, high) == (-math.inf, math.inf):
        return "no interval yet"
    return f"{predicted(low, name, study)} to {predicted(high, name, study)}"


def shown(value: Any, column: str, study: Study) -> str:
    """A cell of a sheet of proposals."""
    if column == "p_accept":
        return chance(value)
    name = column.removeprefix("predicted_")
    return cell(value) if name == column else predicted(value, name, study)


def amount(text: str, name: str, study: Study) -> str:
    """With the unit, unless it is a word such as none."""
    unit = study.units.get(name, "") if text[-1:].isdigit() else ""
    return f"{text}\N{NO-BREAK SPACE}{unit}" if unit else text


def settings(values: Mapping[str, Any], study: Study) -> str:
    """As in "T_iso 350 °C, hold_s 600 s"."""
    return ", ".join(f"{name} {amount(cell(v), name, study)}" for name, v in values.items())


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


def filled(rows: Sequence[Mapping[str, Any]], columns: Iterable[str]) -> list[str]:
    """The columns that are not empty in every row."""
    return [name for name in columns if any(row.get(name) is not None for row in rows)]


def composition(contents: Mapping[str, float]) -> str:
    return ", ".join(f"{n}\N{NO-BREAK SPACE}{cell(c)}" for n, c in contents.items() if c)


def series(names: Iterable[str], most: int = 8, last: str = "and") -> str:
    """As in "A, B and C", or "A, B and 5 more"."""
    parts = list(dict.fromkeys(names))
    if len(parts) > most + 1:
        parts[most:] = [f"{len(parts) - most} more"]
    return f"{', '.join(parts[:-1])} {last} {parts[-1]}" if len(parts) > 1 else "".join(parts)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
