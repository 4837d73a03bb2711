"""The quantities that a lab declares itself: its properties, its formulas, and the cost."""

import math
from collections.abc import Container, Iterable, Mapping
from graphlib import CycleError, TopologicalSorter

import numpy as np

from lab_data.elements import ELEMENTS
from lab_data.records import REMARKS
from planner.problem.arithmetic import Expression
from planner.problem.config import Config, Property, fault
from planner.problem.process import SMALLEST
from planner.problem.registry import Catalogue
from planner.spec.prior import Prior
from planner.spec.quantity import LINEAR, LOG, Need, Quantity, Variable
from planner.spec.rows import Array, Rows

ENDLESS = 1e15
"""Stands for infinity, as after a division by zero, where the models need a finite number."""

CAVEATS = ("unknown", "uncalibrated", "unused", "withheld")
"""The columns in which a prediction names what it cannot vouch for."""

_RESERVED = ("melt", "specimen", "lab", "cost", "verdict", "p_accept", *CAVEATS, "why", *REMARKS)


def own_quantities(
    config: Config, catalogue: Catalogue, variables: Mapping[str, Variable]
) -> dict[str, Quantity]:
    """The properties and formulas by name. Formulas may read the ``variables``.

    A property that only restates one of the template's quantities is left out, so that the
    quantity keeps its prior.
    """
    built_in = catalogue.templates[config.template].quantities
    own = {
        name: _property(name, spec)
        for name, spec in config.properties.items()
        if not (name in built_in and _restates(spec, catalogue.quantities.get(name)))
    }
    quantities = catalogue.quantities | own
    parsed = {name: _parse(name, config, quantities, variables) for name in config.formulas}
    # A formula within another is written out, so that a shared input's error counts once.
    within = {name: [n for n in each.names if n in parsed] for name, each in parsed.items()}
    steps: dict[str, dict[str, Expression]] = {}
    try:
        for name in TopologicalSorter(within).static_order():
            earlier = {step: parsed[step] for used in within[name] for step in steps[used]}
            steps[name] = earlier | {name: parsed[name]}
    except CycleError as error:
        cycle = " uses ".join(reversed(error.args[1]))
        raise fault("formulas", f"{cycle}. Break the circle.") from error
    return own | {
        name: _formula(steps[name], config, {**quantities, **variables}) for name in parsed
    }


def cost(config: Config) -> Quantity:
    """The price of an alloy, as a quantity like any other."""
    prices = config.prices
    if lacking := [name for name in config.elements if name not in prices]:
        raise fault("prices", f"cost needs a price for {', '.join(lacking)}.")
    base = prices.get(config.balance, 0.0)
    extra = [(price - base) / 100 for price in prices.values()]
    per_kg = Prior(lambda rows: base + rows.matrix(prices) @ extra)
    return Quantity("cost", "per kg", "Price of the elements", (0, math.inf), per_kg)


def check_names(
    config: Config, own: Container[str], others: Iterable[Quantity | Variable], more: Iterable[str]
) -> None:
    """Refuses an ``own`` name that a sheet or a prediction could not tell from another column's."""
    taken = {name.casefold(): name for name in (*_RESERVED, *more)}
    taken |= {n.casefold(): other.name for other in others for n in (other.name, *other.aliases)}
    for section in ("process", "properties", "formulas"):
        for name in (name for name in getattr(config, section) if name in own):
            key, folded = f"{section}.{name}", name.casefold()
            if not name.isidentifier():
                raise fault(key, "a name has letters, digits and _, and a letter first.")
            if folded.startswith("predicted_") or folded.endswith(("_low", "_high")):
                raise fault(key, "predictions have columns named so. Choose another name.")
            # Sheets read headings in any case. A formula is no heading, so CE may stand beside Ce.
            if (symbol := name if section == "formulas" else name.capitalize()) in ELEMENTS:
                raise fault(key, f"{symbol} is an element. Choose another name.")
            if folded in taken:
                cure = "Use that one and remove this line, or choose another name."
                raise fault(key, f"the campaign already has {taken[folded]}. {cure}")
            taken[folded] = name


def _restates(spec: Property, known: Quantity | None) -> bool:
    if not known or spec.log or spec.plausible:
        return False
    return (spec.unit, spec.per, spec.yes_no) == (known.unit, known.per, known.yes_no)


def _property(name: str, spec: Property) -> Quantity:
    least, most = spec.plausible or (-math.inf, math.inf)
    return Quantity(
        name,
        spec.unit,
        spec.description or name,
        (0, 1) if spec.yes_no else (max(least, SMALLEST) if spec.log else least, most),
        per=spec.per,
        scale=LOG if spec.log else LINEAR,
        yes_no=spec.yes_no,
    )


def _parse(
    name: str, config: Config, quantities: Mapping[str, Quantity], variables: Mapping[str, Variable]
) -> Expression:
    """A formula's expression, once it is clear that each name in it stands for a number."""
    key, choices = f"formulas.{name}", {n: v.choices for n, v in variables.items() if v.choices}
    try:
        expression = Expression(config.formulas[name].formula, choices)
    except ValueError as error:
        raise fault(key, f"{error}.") from error
    known = {*variables, *quantities, *config.formulas, config.balance, "cost"}
    for used in expression.names:
        if used not in known and used not in ELEMENTS:
            unfit = {name, *(n for n, q in quantities.items() if q.hidden or q.yes_no)}
            usable = ", ".join(sorted(known - unfit))
            raise fault(key, f"{used} is unknown. Use an element's symbol, or one of {usable}.")
        if used in quantities.keys() - config.formulas and quantities[used].yes_no:
            raise fault(key, f"{used} is a yes or no, not a number. Limit it instead.")
    return expression


def _formula(
    steps: Mapping[str, Expression], config: Config, things: Mapping[str, Quantity | Variable]
) -> Quantity:
    """The quantity of the last of the ``steps``, which are the formulas to work out in turn."""
    name, balance = list(steps)[-1], config.balance
    used = dict.fromkeys(n for each in steps.values() for n in each.names if n not in steps)
    inputs = tuple(n for n in used if isinstance(things.get(n), Variable))

    def mean(rows: Rows) -> Array:
        columns = Rows(rows)
        if balance in used:
            added = [element for element in rows if element in ELEMENTS and element != balance]
            columns[balance] = 100 - rows.matrix(added).sum(axis=1)
        for step, expression in steps.items():
            columns[step] = expression.evaluate(columns) + np.zeros(rows.count)
        return np.nan_to_num(columns[name]).clip(-ENDLESS, ENDLESS)

    return Quantity(
        name,
        config.formulas[name].unit,
        config.formulas[name].description or config.formulas[name].formula,
        (-math.inf, math.inf),
        Prior(mean),
        per="specimen" if any(things[n].per == "specimen" for n in used if n in things) else "melt",
        inputs=inputs,
        needs={n: Need(n) for n in used if n not in inputs and n not in ELEMENTS},
    )
