"""A specification for people: as tables of text, and as one page to print."""

from collections.abc import Mapping
from datetime import date
from typing import Any

from planner._util.formatting import cell, percent, stretch
from planner._util.tables import Record
from planner.analysis.specification.recipe import Specification
from planner.report import pages


def summary(spec: Specification) -> str:
    if not spec.ranges:
        return "This is an aim to test, not yet a specification."
    return (
        "A heat made anywhere within these ranges meets every constraint with a chance of "
        f"at least {percent(spec.p_accept)}, by the campaign's calibrated models."
    )


def tables(spec: Specification) -> dict[str, list[Record]]:
    """By title."""
    recipe = [
        {"input": name, "unit": spec.units[name], "aim": aim}
        | dict(zip(("min", "max"), spec.ranges.get(name, ()), strict=False))
        | dict(zip(("min set by", "max set by"), spec.binding.get(name, ()), strict=False))
        for name, aim in spec.aim.items()
    ]
    treatment = [
        {"name": name, "unit": spec.units.get(name, ""), "aim": value}
        | ({"all ranges": spec.treatment[name]} if spec.ranges else {})
        for name, value in spec.treatment_at_aim.items()
    ]
    reach = f"{percent(spec.coverage)} interval" + (", all ranges" if spec.ranges else "")
    properties = []
    for row in (row for row in spec.properties if row["centre"] is not None):
        values = (row[end] for end in ("centre", "low", "high"))
        centre, *ends = (
            "none" if value == row["absent"] is not None else value for value in values
        )
        interval = "unknown" if None in ends else stretch(ends)
        properties.append(
            {"quantity": row["quantity"], "unit": row["unit"], "aim": centre, reach: interval}
        )
    constraints = [
        {"constraint": row["constraint"], "holds when": row["holds_when"], "aim": row["verdict"]}
        for row in spec.constraints
    ]
    support = [
        {
            "melt": row["melt"] + (f" ({row['lab']})" if row["lab"] else ""),
            "specimen": row["specimen"],
            "differs in": "within the ranges" if row["within"] else _pairs(row["differs"]),
            "measured": _pairs(row["measured"]),
            "verdict": f"missed {', '.join(row['missed'])}" if row["missed"] else row["verdict"],
        }
        for row in spec.support
    ]
    return {
        "Recipe": recipe,
        "Treatment": treatment,
        "Expected properties": properties,
        "Constraints": constraints,
        "Nearest tested melts": support,
    }


def page(spec: Specification, campaign: str) -> str:
    """HTML that needs nothing else."""
    template = pages.environment().get_template("specification.html")
    return template.render(
        spec=spec, campaign=campaign, today=date.today(), summary=summary(spec), tables=tables(spec)
    )


def _pairs(values: Mapping[str, Any]) -> str:
    return ", ".join(f"{name} {cell(value)}" for name, value in values.items())
