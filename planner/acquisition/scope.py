"""The part of a campaign's space that one request searches."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from lab_data.elements import ELEMENTS
from lab_data.errors import Refusal
from planner._util.formatting import cell
from planner.acquisition.request import Request, as_text
from planner.acquisition.scatter import Scatter
from planner.problem.process import range_between
from planner.problem.study import Study
from planner.spec.quantity import Variable
from planner.spec.space import Space
from planner.spec.template import Range

# Standard deviations of an analysis that an aim keeps from the ends of a specification. Nineteen
# melts in twenty then lie inside in all of seven elements.
_INSIDE = 2.5


def searched_space(
    study: Study, request: Request, objectives: Collection[str] = (), scatter: Scatter | None = None
) -> Space:
    """The campaign's space or the specification to confirm, as ``within`` narrows it.

    An optional input, which is otherwise planned or left at its default, becomes a process variable
    if ``within`` or the ``objectives`` name it. With the lab's ``scatter``, aims keep far enough
    inside a specification for their analyses to lie in it.
    """
    space, specification = study.space, request.confirm or {}
    specified = _specified(space, specification, scatter) if specification else {}
    ranges = space.ranges | specified
    for name in (name for name in objectives if name in space.variables.keys() - ranges.keys()):
        variable = space.variables[name]
        ranges[name] = range_between(variable, *(variable.usual or variable.plausible))
    for name, limit in request.within.items():
        if name not in ranges and name not in space.variables:
            inputs = dict.fromkeys([*ranges, *space.variables])
            raise Refusal(f"{name} is not an input here. Choose from {', '.join(inputs)}.")
        text = as_text(limit)
        whole = specified.get(name) or space.ranges.get(name) or _anywhere(space.variables[name])
        asked = _asked(space, name, whole, text)
        part = _shared(whole, asked)
        if name not in specified:
            part = part if part == asked else None
        elif ends := specification["ranges"].get(name):
            # If the aim is not among what is asked for, anything within the ranges will do.
            whole = replace(whole, low=ends[0], high=ends[1])
            part = part or _shared(whole, asked)
        if not part:
            ends = space.named({name: np.unique(whole.only or (whole.low, whole.high))})[name]
            shown = (", " if whole.only else " to ").join(map(cell, ends.tolist()))
            allowed = "the specification" if name in specified else "its range"
            raise Refusal(f"{name}={text} is not within {allowed}, {shown}.")
        ranges[name] = part
    return replace(
        space,
        elements={name: span for name, span in ranges.items() if name not in space.variables},
        process={name: span for name, span in ranges.items() if name in space.variables},
        sum_limit=100.0 if request.confirm else space.sum_limit,
    )


def _specified(
    space: Space, specification: Mapping[str, Any], scatter: Scatter | None
) -> dict[str, Range]:
    """The treatment exactly as it is specified, and each element's range or else its aim."""
    aim, ranges = specification["aim"], specification["ranges"]
    for name in {*aim, *ranges} - ELEMENTS - space.variables.keys():
        raise Refusal(f"The specification gives {name}, which is not an input of this campaign.")
    treatment = {n: v for n, v in specification["treatment"].items() if n in space.variables}
    exact = space.numbers(aim | treatment)
    ends = {name: (value, value) for name, value in exact.items()}
    ends |= {name: pair for name, pair in ranges.items() if name in ELEMENTS or name not in exact}
    specified = {
        name: Range(low, high, space.ranges[name].step if name in space.ranges else 0.001)
        for name, (low, high) in ends.items()
    }
    if scatter:
        specified |= {
            n: _inside(specified[n], n, aim.get(n), scatter) for n in ranges if n in ELEMENTS
        }
    return specified


def _inside(span: Range, name: str, aim: float | None, scatter: Scatter) -> Range:
    """The aims whose analyses will lie in the range. Without room, the best is the middle."""
    ends = np.array([span.low, span.high])
    bias = scatter.mean(name, ends) - ends
    low, high = ends - bias + _INSIDE * scatter.sd(name, ends) * [1, -1]
    if high - low >= span.step:
        return replace(span, low=low, high=high)
    middle = ends.mean() if aim is None else aim
    middle = max(round(middle - round(bias.mean() / span.step) * span.step, 10), 0.0)
    return replace(span, low=middle, high=middle)


def _anywhere(variable: Variable) -> Range:
    """All the values that an optional input may be given."""
    if variable.choices:
        return Range.among(range(len(variable.choices)))
    whole = range_between(variable, *variable.plausible)
    return replace(whole, step=min(whole.step, 1.0))


def _asked(space: Space, name: str, whole: Range, text: str) -> Range:
    """The range that ``0.4``, ``0.3:0.5``, ``300,350`` or ``salt,lead`` asks for."""
    is_list = bool(space.choices(name)) or "," in text
    if is_list and name not in space.variables:
        raise Refusal(
            f"{name} takes one value or LOW:HIGH, with a point for decimals. "
            "Only a process variable takes a list."
        )
    if space.choices(name):
        names = [text] if text in space.choices(name) else text.split(",")
        values = [space.variables[name].number(each.strip()) for each in names]
    else:
        try:
            values = [float(part) for part in (text.split(",") if is_list else text.split(":", 1))]
            np.asarray_chkfinite(values)
        except ValueError:
            raise Refusal(
                f"{name} takes a number, LOW:HIGH or a list like 300,350, not {text!r}."
            ) from None
    if is_list:
        return Range.among(values, whole.step)
    return replace(whole, low=values[0], high=values[-1], only=())


def _shared(whole: Range, asked: Range) -> Range | None:
    """What is asked for, as far as it lies in the whole range; None if nothing does."""
    low, high = max(asked.low, whole.low), min(asked.high, whole.high)
    if not (asked.only and low <= high):
        return replace(asked, low=low, high=high) if low <= high else None
    values = [v for v in asked.only if low <= v <= high and v in (whole.only or asked.only)]
    return Range.among(values, asked.step) if values else None
