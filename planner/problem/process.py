"""The lines of ``[process]``: a lab's own variables, and the ranges of its plugins' variables."""

import math
from collections.abc import Collection, Mapping
from dataclasses import replace

from lab_data.errors import Refusal
from planner.problem.config import Process, fault
from planner.spec.quantity import Quantity, Variable
from planner.spec.template import Range

SMALLEST = 1e-30
"""Stands for 0 at the lower end of a logarithmic scale."""

_DIGITS = 3  # To which a variable without a step is planned.


def variable_of(name: str, line: Process, declared: Variable | None) -> Variable:
    """The variable as its line describes it, together with any plugin that has ``declared`` it."""
    key = f"process.{name}"
    variable = declared or Variable(
        name, line.unit or "", name, per=line.per or "specimen", choices=tuple(line.choices or ())
    )
    # A plugin's formulas read its variable in one way, which a campaign cannot change.
    kind = "a choice of names" if variable.choices else "a number"
    for fact, agrees in {
        f"it is in {variable.unit or 'no unit'}": line.unit in (None, variable.unit),
        f"it has one value a {variable.per}": line.per in (None, variable.per),
        f"it is {kind}": bool(line.choices) == bool(variable.choices),
    }.items():
        if not agrees:
            cause = f"the template already has this variable ({variable.description}), and {fact}"
            raise fault(key, f"{cause}. Declare it so, or give your own another name.")
    try:
        listed = [variable.number(choice) for choice in line.choices or ()]
        default = variable.default if line.default is None else variable.number(line.default)
    except Refusal:
        wanted = f"among {', '.join(variable.choices)}" if variable.choices else "a number"
        what = "its choices and default" if declared and line.choices else "its default"
        raise fault(key, f"{what} must be {wanted}.") from None
    least, most = line.plausible or variable.plausible
    log = variable.log if line.log is None else line.log
    for number in () if listed else (line.low, line.high, default):
        if number is not None and log and number <= 0:
            raise fault(key, "on a logarithmic scale, low and default must be above 0.")
        if number is not None and not least <= number <= most:
            raise fault(key, f"keep the range within {least:g} to {most:g} {variable.unit}.")
    return replace(
        variable,
        description=line.description or variable.description,
        plausible=(max(least, SMALLEST) if log else least, most),
        log=log,
        default=default,
        affects=variable.affects if line.affects is None else tuple(line.affects),
    )


def range_of(variable: Variable, line: Process) -> Range:
    """Where the planner may look."""
    if line.choices:
        return Range.among(map(variable.number, line.choices))
    low, high = line.low or 0.0, line.high or 0.0
    return Range(low, high, line.step) if line.step else range_between(variable, low, high)


def range_between(variable: Variable, low: float, high: float) -> Range:
    """The range of a variable that has no step. Its values are rounded to about three digits."""
    size = low if variable.log else min(high - low, 1e9) or 1.0
    step = 10.0 ** (math.floor(math.log10(size)) + 1 - _DIGITS)
    return Range(low, high, step, digits=_DIGITS if variable.log else None)


def derived_variables(
    listed: Collection[str], known: Mapping[str, Variable]
) -> dict[str, Variable]:
    """The variables in whose place others are listed, as a bar and its medium for a rate."""
    derived = {name: each for name, each in known.items() if {*each.follows} & {*listed}}
    for name, variable in derived.items():
        if name in listed or not {*variable.follows} <= {*listed}:
            others = " and ".join(variable.follows)
            raise fault("process", f"give either {name}, or in its place {others}.")
    return derived


def affected_by(
    variable: Variable, quantities: Mapping[str, Quantity], measured: Collection[str]
) -> list[str]:
    """The quantities that learn the variable's effect from the lab's results.

    Unless it names them, these are all that are measured. But if some prior's formula reads the
    variable, the priors are taken to know its effects, and only the lab's own properties learn it.
    """
    inexact = {name: each for name, each in quantities.items() if not each.exact}
    possible = {n: q for n, q in inexact.items() if variable.per == "melt" or q.per == "specimen"}
    if variable.affects is None:
        is_read = any(each.prior and variable.name in each.inputs for each in inexact.values())
        return [n for n, q in possible.items() if n in measured and not (q.prior and is_read)]
    for name in (name for name in variable.affects if name not in possible):
        cause = "is not measured in this campaign"
        if name in inexact:
            cause = f'has one value a melt, so give {variable.name} per = "melt"'
        shown = ", ".join(n for n, each in possible.items() if not each.hidden) or "nothing"
        key = f"process.{variable.name}.affects"
        raise fault(key, f"{name} {cause}. As it stands, it can affect {shown}.")
    return list(variable.affects)
