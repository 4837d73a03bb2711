"""Constraints with a campaign's settings filled in, and in words."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from lab_data.errors import Refusal
from planner.problem.config import FILE_NAME, Limit, fault
from planner.spec.constraint import Constraint, Inequality
from planner.spec.quantity import Quantity, Variable
from planner.spec.rows import Array, Rows

MARGIN = "margin"
"""The setting that every constraint takes. ``margin_Q`` is for its inequalities on Q alone."""
_ROUNDING = 1e-9
"""By how much a value may miss a limit of ``[limits]``: 0.1 + 0.2 is at most 0.3."""


@dataclass(frozen=True)
class Condition:
    """One inequality with its settings filled in. A name as the limit is a process variable."""

    constraint: str
    quantity: str
    sign: int
    """+1 if the quantity must lie above the limit, -1 if below."""
    limit: float | str
    at: Mapping[str, float] = field(default_factory=dict)
    margin: float = 0.0
    """By how much the quantity must clear the limit, in its own unit."""
    fixed: float | None = None
    """A number that it must pass as well as a variable: ``longest_hold`` beside ``hold_s``."""

    def threshold(self, rows: Rows) -> Array:
        """What the quantity must pass in each row: the stricter limit, and the margin beyond it.

        A variable that a row leaves open sets no limit.
        """
        limits = [rows.get(self.limit) if isinstance(self.limit, str) else self.limit, self.fixed]
        strictest = np.full(rows.count, -np.inf)
        for limit in (limit for limit in limits if limit is not None):
            strictest = np.fmax(strictest, self.sign * limit)
        return self.sign * (strictest + self.margin)

    def outcome(self, low: Array, high: Array, threshold: Array | float) -> Array:
        """+1 where results that lie from ``low`` to ``high`` meet it, -1 where they miss, or 0."""
        worst, best = np.sort(self.sign * np.array([low, high]), axis=0)
        needed = self.sign * threshold
        return np.where(best <= needed, -1, (worst >= needed) & np.isfinite(worst))

    def in_words(
        self, quantity: Quantity, variables: Mapping[str, Variable], row: Mapping[str, Any]
    ) -> str:
        """As in "yield_strength above 300 MPa at T_test 550 °C".

        A variable that serves as the limit is followed by its value, if ``row`` has one. A hidden
        quantity goes by its description, since no user knows its name.
        """

        def amount(value: float | str, unit: str = quantity.unit) -> str:
            return value if isinstance(value, str) else f"{value:g} {unit}".strip()

        def stated(name: str, number: float) -> str:
            variable = variables.get(name, Variable(name, "wt.%", "An element"))
            return amount(variable.value(number), variable.unit)

        limit = amount(self.limit)
        if isinstance(self.limit, str) and row.get(limit) is not None:
            limit += f" ({stated(limit, row[limit])})"
        if self.fixed is not None:
            limit += f" and {amount(self.fixed)}"
        sides = ("at least", "at most") if self.margin < 0 else ("above", "below")
        subject = quantity.description if quantity.hidden else quantity.name
        text = f"{subject} {sides[self.sign < 0]} {limit}"
        if quantity.yes_no:
            text = f"{subject} is {'yes' if self.sign > 0 else 'no'}"
        if self.margin > 0:
            text += f" by {amount(self.margin, difference(quantity.unit))}"
        at = ", ".join(f"{name} {stated(name, value)}" for name, value in self.at.items())
        return f"{text} at {at}" if at else text


def difference(unit: str) -> str:
    """The unit of a difference between two values."""
    return "K" if unit == "°C" else unit


def limit_constraint(name: str, limit: Limit, variables: Mapping[str, Variable]) -> Constraint:
    """The constraint that a line of ``[limits]`` asks for."""
    try:
        at = {n: variables.get(n, Variable(n, "", "")).number(v) for n, v in limit.at.items()}
    except Refusal as refusal:
        raise fault(f"limits.{name}.at", str(refusal)) from refusal
    ends: dict[Any, Any] = {">": limit.min, "<": limit.max, "=": limit.equals}
    inequalities = [Inequality(name, way, end, at) for way, end in ends.items() if end is not None]
    return Constraint(f"{name}_limit", f"The lab's own limit on {name}", inequalities)


def settings_of(constraint: Constraint, section: Mapping[str, float]) -> dict[str, float]:
    """The defaults, what the constraint's section gives, and what is derived from that.

    The section's margins are checked too, but they are no settings. A yes or no has no margin.
    """
    declared, numeric = constraint.settings, _numeric(constraint)
    margins = [MARGIN] * bool(numeric) + [f"{MARGIN}_{name}" for name in numeric if numeric[1:]]
    for name, value in section.items():
        key = f"constraints.{constraint.name}.{name}"
        if setting := declared.get(name):
            least, most = setting.plausible
            if not least <= value <= most:
                raise fault(key, f"keep it within {least:g} to {most:g} ({setting.comment}).")
        elif name not in margins:
            takes = ", ".join([*declared, *margins]) or "none"
            raise fault(key, f"unknown setting. This constraint takes: {takes}.")
        elif value < 0:
            raise fault(key, "a margin makes a constraint stricter; give 0 or more.")
    given = {name: value for name, value in section.items() if name in declared}
    defaults = {name: s.default for name, s in declared.items() if s.default is not None}
    return defaults | given | dict(constraint.derive(given) if constraint.derive else {})


def conditions_of(
    constraint: Constraint,
    section: Mapping[str, float] | Limit,
    quantities: Mapping[str, Quantity],
    inputs: Collection[str],
    origin: str,
) -> list[Condition]:
    """The constraint's inequalities under its section of the file, or its line of ``[limits]``.

    A limit that names one of the ``inputs`` is read from each row, even if a setting has that name.
    ``origin`` says who declared the constraint.
    """
    if isinstance(section, Limit):
        key, settings = f"limits.{constraint.inequalities[0].quantity}", {}
        margins = dict.fromkeys(_numeric(constraint), section.margin - _ROUNDING)
    else:
        key, settings = f"constraints.{constraint.name}", settings_of(constraint, section)
        margins = _margins(constraint, section, quantities)

    def filled(value: float | str) -> float:
        if isinstance(value, str) and value not in settings:
            raise Refusal(
                f"{origin} makes {constraint.name} depend on {value}, "
                f"which is neither one of its settings nor under [process] in {FILE_NAME}."
            )
        return settings[value] if isinstance(value, str) else value

    conditions = []
    for inequality in constraint.inequalities:
        quantity, limit = quantities[inequality.quantity], inequality.limit
        if quantity.yes_no != (inequality.relation == "="):
            kind = 'a yes or no: give equals = "yes" or "no"' if quantity.yes_no else "a number"
            raise Refusal(f"{origin} limits {quantity.name} wrongly. It is {kind}.")
        sign = 1 if inequality.relation == ">" or limit == "yes" else -1
        margin = margins.get(quantity.name, 0.0)
        if limit not in inputs:
            limit = 0.0 if quantity.yes_no else filled(limit)
            edge = limit + sign * margin
            if margin > 0 and sign * edge >= sign * quantity.plausible[sign > 0]:
                raise fault(
                    key,
                    f"with a margin of {margin:g}, {quantity.name} would have to lie beyond "
                    f"{edge:g} {quantity.unit}, which it cannot. Make the margin smaller.",
                )
        at = {name: filled(value) for name, value in inequality.at.items()}
        conditions.append(Condition(constraint.name, quantity.name, sign, limit, at, margin))
    return _merged(conditions)


def _numeric(constraint: Constraint) -> list[str]:
    """The quantities that the constraint limits, other than yes or no."""
    return list(dict.fromkeys(i.quantity for i in constraint.inequalities if i.relation != "="))


def _margins(
    constraint: Constraint, section: Mapping[str, float], quantities: Mapping[str, Quantity]
) -> dict[str, float]:
    """Each quantity's margin. One figure serves them all only if they share a unit."""
    given = {name: value for name, value in section.items() if name not in constraint.settings}
    units = {name: difference(quantities[name].unit) for name in _numeric(constraint)}
    if given.get(MARGIN) and len({*units.values()}) > 1:
        choices = " or ".join(f"{MARGIN}_{name} (in {unit})" for name, unit in units.items())
        key = f"constraints.{constraint.name}.{MARGIN}"
        raise fault(key, f"its quantities differ in unit. Give {choices}.")
    return {name: given.get(f"{MARGIN}_{name}", given.get(MARGIN, 0.0)) for name in units}


def _merged(conditions: list[Condition]) -> list[Condition]:
    """Makes one condition of a variable and a number that limit a quantity on the same side.

    Apart, they would count the same risk twice in the chance of passing.
    """
    merged = list(conditions)
    for variable in (each for each in conditions if isinstance(each.limit, str)):
        for number in merged:
            alike = replace(number, limit=variable.limit) == variable
            if alike and not isinstance(number.limit, str):
                merged[merged.index(variable)] = replace(variable, fixed=number.limit)
                merged.remove(number)
                break
    return merged
