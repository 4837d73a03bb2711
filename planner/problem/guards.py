"""Checks a plugin's formulas as they run, so that a fault is named and never becomes a result."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from lab_data.errors import Refusal
from planner.spec.quantity import Quantity
from planner.spec.rows import Array, Formula, Rows


def blamed(function: Callable[..., Any], culprit: str) -> Callable[..., Any]:
    """The function, with any exception turned into a refusal that names the culprit."""

    def call(*arguments: Any) -> Any:
        try:
            return function(*arguments)
        except Refusal:
            raise
        except Exception as error:
            raise Refusal(f"{culprit} failed: {type(error).__name__}: {error}") from error

    return call


def checked(formula: Formula, culprit: str, dimensions: int = 1) -> Formula:
    """The formula, with a refusal in place of a result of the wrong shape or a NaN."""

    def call(rows: Rows) -> Array:
        # Many libraries refuse empty input; one made-up row still tells the shape.
        given = rows if rows.count else Rows.of(**dict.fromkeys(rows, 1.0))
        with np.errstate(all="ignore"):
            values = np.asarray(formula(given), dtype=float)
        if values.ndim != dimensions or len(values) != given.count:
            raise ValueError(f"it gave the shape {values.shape} for {given.count} row(s)")
        values = values[: rows.count]
        if not np.isfinite(values).all():
            row = np.argwhere(~np.isfinite(values))[0, 0]
            where = ", ".join(f"{name} = {column[row]:g}" for name, column in rows.items())
            raise ValueError(f"it gave NaN or infinity at {where}")
        return values

    return blamed(call, culprit)


def guarded(quantity: Quantity, plugin: str) -> Quantity:
    """The quantity with all its formulas checked."""

    def culprit(part: str) -> str:
        return f"The {part} of {quantity.name} in the plugin {plugin}"

    def each_checked(formulas: Mapping[str, Any], part: str = "") -> dict[str, Any]:
        return {
            name: checked(f, culprit(part or name), 2 if name == "basis" else 1)
            for name, f in formulas.items()
            if callable(f)
        }

    prior, scale = quantity.prior, quantity.scale
    forward, back = (blamed(way, culprit("scale")) for way in (scale.forward, scale.back))
    return replace(
        quantity,
        prior=prior and replace(prior, **each_checked(vars(prior))),
        scale=replace(scale, forward=forward, back=back),
        needs={
            alias: replace(need, at={**need.at, **each_checked(need.at, f"need {alias}")})
            for alias, need in quantity.needs.items()
        },
        evidence=quantity.evidence and blamed(quantity.evidence, culprit("evidence")),
        teaches={n: blamed(rule, culprit("evidence")) for n, rule in quantity.teaches.items()},
    )
