"""Parity and calibration plots: one row of panels for each validation."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from planner.analysis.validation.scoring import DEFAULT, Validation
from planner.calibration.conformal import normal_width

_COLOURS = ("#1f5fa8", "#d9731a")
_GREY = "#b5b5b5"


def plot(validations: Sequence[Validation]) -> Figure:
    """The planner's model and its best rival are in colour, the other models grey."""
    figure = Figure(figsize=(16, 4.2 * len(validations)), layout="constrained")
    for row, validation in zip(
        figure.subplots(len(validations), 4, squeeze=False), validations, strict=True
    ):
        ranked = [record["model"] for record in validation.scores()]
        shown = sorted(ranked, key=lambda model: model != DEFAULT)
        colours = dict(zip(shown, _COLOURS, strict=False))
        _ranking(row[0], validation, colours)
        panels = (_chances, _reliability) if validation.is_constraint else (_parity, _calibration)
        for axes, panel in zip(row[1:], (*panels, _by_distance), strict=True):
            panel(axes, validation, colours)
    return figure


def _line(axes: Axes, x: object, y: object, model: str, colours: dict[str, str]) -> None:
    if model in colours:
        axes.plot(np.array(x), np.array(y), "o-", color=colours[model], ms=3, zorder=3)
    else:
        axes.plot(np.array(x), np.array(y), color=_GREY, lw=0.7)


def _ranking(axes: Axes, validation: Validation, colours: dict[str, str]) -> None:
    loss = "wrong" if validation.is_constraint else "MAE"
    records = validation.scores()[::-1]
    models = [record["model"] for record in records]
    losses = np.array([record[loss] for record in records], dtype=float)
    bars = axes.barh(models, losses, color=[colours.get(model, _GREY) for model in models])
    axes.bar_label(bars, fmt="%.3g", padding=2, fontsize=8)
    axes.margins(x=0.2)
    label = "share classed wrongly" if validation.is_constraint else f"MAE ({validation.unit})"
    axes.set(title=f"{validation.name}, on unseen alloys", xlabel=label)


def _parity(axes: Axes, validation: Validation, colours: dict[str, str]) -> None:
    measured, size = validation.measured, 18 if len(validation.measured) < 200 else 5
    for model, colour in reversed(colours.items()):
        centre = validation.held_out[model].centre
        for side, marker in ((0, "o"), (1, ">"), (-1, "<")):
            which, label = validation.censoring == side, None if side else model
            axes.scatter(
                measured[which], centre[which], size, colour, marker=marker, alpha=0.6, label=label
            )
    axes.axline((measured.mean(), measured.mean()), slope=1, color="black", lw=0.8)
    title = "Parity (triangles are bounds)" if validation.censoring.any() else "Parity"
    unit = validation.unit
    axes.set(title=title, xlabel=f"measured ({unit})", ylabel=f"predicted ({unit})")
    axes.legend()


def _calibration(axes: Axes, validation: Validation, colours: dict[str, str]) -> None:
    """The intervals are scaled to other levels as a normal's would be, as for ``p_accept``."""
    levels = np.array([*np.linspace(0.1, 0.9, 9), 0.95, 0.99])
    factors = np.array([normal_width(level) for level in levels])
    factors /= normal_width(validation.coverage)
    for model, interval in validation.held_out.items():
        errors = validation.measured - interval.centre
        reach = np.abs(np.where(errors > 0, interval.high, interval.low) - interval.centre)
        which = (validation.censoring == 0) & np.isfinite(reach)
        if which.any():
            inside = np.abs(errors[which]) <= factors[:, None] * reach[which]
            _line(axes, levels, inside.mean(axis=1), model, colours)
    axes.plot([0, 1], [0, 1], color="black", lw=0.8)
    axes.set(title="Calibration", xlabel="promised coverage", ylabel="share of values covered")


def _chances(axes: Axes, validation: Validation, colours: dict[str, str]) -> None:
    model = next(iter(colours))
    chance = validation.held_out[model].centre
    by_label = [chance[validation.measured == label] for label in (0, 1)]
    axes.hist(
        by_label, bins=10, range=(0, 1), color=["#b03a3a", "#3a8f5a"], label=["fails", "passes"]
    )
    axes.set(title=f"Separation by {model}", xlabel="predicted chance of passing", ylabel="rows")
    axes.legend()


def _reliability(axes: Axes, validation: Validation, colours: dict[str, str]) -> None:
    for model, interval in validation.held_out.items():
        bins = np.minimum(interval.centre // 0.2, 4)
        parts = [bins == number for number in np.unique(bins)]
        chances = [interval.centre[part].mean() for part in parts]
        _line(axes, chances, [validation.measured[part].mean() for part in parts], model, colours)
    axes.plot([0, 1], [0, 1], color="black", lw=0.8)
    axes.set(title="Calibration", xlabel="predicted chance of passing", ylabel="share that passes")


def _by_distance(axes: Axes, validation: Validation, colours: dict[str, str]) -> None:
    records = validation.by_distance()
    for model in validation.held_out:
        own = [record for record in records if record["model"] == model]
        covered = np.array([record["coverage"] for record in own], dtype=float)
        _line(axes, [record["distance"] for record in own], covered, model, colours)
    axes.axhline(validation.coverage, color="black", lw=0.8)
    axes.set_ylim(min(0.6, axes.get_ylim()[0]), 1.02)
    label = "distance from the training rows"
    axes.set(title="Coverage by distance", xlabel=label, ylabel="coverage")
