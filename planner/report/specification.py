"""A specification for people: as tables of text, and as one page to print."""

from collections.abc import Mapping
from datetime import date
from typing import Any

from lab_data.dilatometry.findings import READINGS
from lab_data.elements import ELEMENTS
from planner._util.formatting import cell, percent, stretch
from planner._util.tables import Record
from planner.analysis.specification.recipe import Specification
from planner.problem.study import Study
from planner.report import pages, words

READING_NOTE = "† A dilatometer's reading, and no acceptance test."


def summary(spec: Specification) -> str:
    """The sentence that says what the specification promises."""
    if not spec.ranges:
        return "This is an aim to test, not yet a specification."
    return (
        "Made anywhere within these ranges and treated as below, the alloy meets every constraint "
        f"with a chance of at least {percent(spec.p_accept)}, by the campaign's calibrated models."
    )


def recipe(spec: Specification) -> list[Record]:
    """A row for each input, with its aim and its range."""
    return [
        {"input": name, "unit": spec.units.get(name, ""), "aim": aim}
        | dict(zip(("min", "max"), spec.ranges.get(name, (None, None)), strict=True))
        for name, aim in spec.aim.items()
    ]


def tables(spec: Specification, study: Study) -> dict[str, list[Record]]:
    """The parts of a specification as tables for people, by their titles."""
    inputs = recipe(spec)
    if elements := sum(name in ELEMENTS for name in spec.aim):
        blank: Record = {"input": "", "unit": "wt.%", "aim": None, "min": None, "max": None}
        for row in (row for row in inputs[:elements] if row["max"] == 0):
            row |= {"aim": "not added", "min": None, "max": None}
        inputs[elements:elements] = [
            *(blank | {"input": name, "max": most} for name, most in spec.residuals.items()),
            blank | {"input": spec.balance, "aim": "balance"},
        ]
    treatment = [
        {"name": n, "unit": spec.units.get(n, ""), "value": words.with_ends(spec.treatment, n)}
        for n in words.without_ends(spec.treatment)
    ]
    known = [row for row in spec.properties if row["centre"] is not None]
    constraints = [
        {"constraint": row["constraint"], "is met when": row["holds_when"], "aim": row["verdict"]}
        | {"worst heat": row["worst"]}
        for row in spec.constraints
    ]
    support = [
        {
            "specimen": words.owner(row) + (f" ({row['lab']})" if row["lab"] else ""),
            "differs in": "within the ranges" if row["within"] else _pairs(row["differs"]),
            "measured": _pairs(row["measured"]),
            "verdict": "missed " + (", ".join(row["missed"]) or "nothing"),
        }
        for row in spec.support
    ]
    return {
        "Recipe": inputs,
        "Treatment": treatment,
        "Expected properties": [_property(spec, row, study) for row in known],
        "Constraints": constraints,
        "Nearest tested melts": support,
    }


def _property(spec: Specification, row: Record, study: Study) -> Record:
    name, values = row["quantity"], (row[end] for end in ("centre", "low", "high"))
    centre, *ends = ("none" if value == row["absent"] is not None else value for value in values)
    line = {"quantity": name, "unit": row["unit"], "aim": centre}
    line[f"{percent(spec.coverage)} interval"] = "unknown" if None in ends else stretch(ends)
    if is_reading(name, study):
        line["quantity"] += " †"
    if spec.ranges:
        line |= zip(("accept min", "accept max"), _acceptance(spec, row, study), strict=True)
    return line


def _acceptance(spec: Specification, row: Record, study: Study) -> list[float | str | None]:
    """The least and the most that a test of a heat may give. None leaves a side open.

    They are the brief's limits where it has some. Otherwise they are the worse end of the interval,
    for an objective and for what the template guarantees.
    """
    name, objective = row["quantity"], spec.objective
    if name not in study.measured or is_reading(name, study):
        return [None, None]
    ends = {-1: row["high"]} if name in objective["minimize"] else {}
    if name in objective["match"]:
        ends = {1: row["low"], -1: row["high"]}
    elif not ends and name in (*objective["maximize"], *study.template.minima):
        ends = {1: row["low"]}
    for condition in (each for each in study.conditions if each.quantity == name):
        if study.quantities[name].yes_no:
            ends[condition.sign] = "yes" if condition.sign > 0 else "no"
        elif not isinstance(condition.limit, str):
            ends[condition.sign] = condition.limit
    return [ends.get(1), ends.get(-1)]


def is_reading(name: str, study: Study) -> bool:
    """Whether it is read on a dilatometer, and so is nothing that a foundry tests."""
    return name in READINGS and name in study.template.quantities


def page(spec: Specification, study: Study) -> str:
    """The specification as one HTML page that needs no other file."""
    template = pages.environment().get_template("specification.html")
    wording = {"summary": summary, "tables": tables, "READING_NOTE": READING_NOTE}
    return template.render(spec=spec, study=study, today=date.today(), wording=wording)


def _pairs(values: Mapping[str, Any]) -> str:
    return ", ".join(f"{name} {cell(value)}" for name, value in values.items())
