"""Learning curves."""

import math

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from planner.analysis.simulation.budget import Simulation
from planner.analysis.simulation.replay import RANDOM

_SHARES = {
    "map_error": "Map error (1 − IoU)",
    "undecided": "Space undecided",
    "true_kept": "True region not rejected",
    "good_share": "Specimens that meet every constraint",
    "shortfall_": "Shortfall in {}, from the table's best",
    "top_found_": "The table's top 5 % in {}, found",
}
_OTHERS = {"best_": "Best {} that works", "distinct_alloys": "Distinct alloys that work"}
_COLUMNS = 3


def learning_curves(simulation: Simulation) -> Figure:
    """One panel for each measure, with a thin line for each run and a thick one for their mean."""
    means, along = simulation.means(), "rows" if simulation.table else "week"
    titles = _SHARES | _OTHERS
    ours = (name for name in means[0] if not name.endswith(RANDOM))
    panels = {name: kind for name in ours for kind in titles if name.startswith(kind)}
    columns = min(len(panels), 2 if len(panels) == 4 else _COLUMNS) or 1
    rows = math.ceil(len(panels) / columns) or 1
    figure = Figure(figsize=(max(4 * columns, 8), 3.2 * rows + 0.3), layout="constrained")
    steps = [record[along] for record in means]
    for place, (name, kind) in enumerate(panels.items(), start=1):
        axes = figure.add_subplot(rows, columns, place)
        for curve in simulation.curves.values():
            axes.plot([r[along] for r in curve], [r[name] for r in curve], color="0.8", lw=0.8)
        if name + RANDOM in means[0]:
            at_random = [record[name + RANDOM] for record in means]
            axes.plot(steps, at_random, "C1s--", markersize=4, label="Random picks")
        axes.plot(steps, [r[name] for r in means], "C0o-", lw=2, markersize=4, label="The planner")
        objective = name.removeprefix(kind)
        unit = simulation.units.get(objective) if kind == "best_" else None
        title = titles[kind].format(objective) + (f" ({unit})" if unit else "")
        axes.set_title(title, loc="left", fontsize=11, parse_math=False)
        axes.set_xlabel("Rows tested" if simulation.table else "Week")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.spines[["top", "right"]].set_visible(False)
        if kind in _SHARES:
            axes.yaxis.set_major_formatter(lambda share, _: f"{100 * share:.3g} %")
            axes.set_ylim(0, 1.05 * axes.get_ylim()[1])  # So that a small change looks small.
        if simulation.table and place == 1:
            axes.legend(frameon=False)
    runs = len(simulation.curves)
    if simulation.table:
        heading = f"Replayed on {simulation.table}: {runs} start(s) in grey, and their mean"
    else:
        heading = f"Simulated: {runs} lab(s) in grey and their mean, {means[-1]['melts']:.3g} melts"
    figure.suptitle(heading, parse_math=False)
    return figure
