"""The comparison as a table, and the rows that docs/benchmarks.md shows of it."""

from collections.abc import Iterator

import pandas as pd

from scripts.benchmark_loop.runs import HELD_OUT, MELTS, WEEKS, with_error
from scripts.benchmark_planners.peers import RESIDUALS
from scripts.benchmark_planners.speed import SPECIMENS
from scripts.figures import Figure

MEASURES = {
    "find": ("working, %", 0, "`find`: specimens that work, %"),
    "optimize": ("gap", 0, "`optimize`: MPa short of the lab's strongest steel"),
    "map": ("map_error", 2, "`map`: error"),
}
"""By goal: the column, its decimals, and its title."""
_LABELS = {"no learning": "our priors alone", RESIDUALS: "BoFire on their residuals"}


def comparison(weeks: pd.DataFrame) -> pd.DataFrame:
    """Means over all the labs, after 12 and 24 melts."""
    weeks = weeks[weeks["week"] % WEEKS == 0]
    weeks = weeks.assign(**{"working, %": 100 * weeks["working"] / weeks["specimens"]})
    return pd.DataFrame(
        {
            "goal": goal,
            "planner": planner,
            "melts": MELTS * week,
            "labs": len(labs),
            "result": with_error(labs[MEASURES[goal][0]], MEASURES[goal][1]),
            **labs[["distinct_alloys", "lost_to_quench", "lost_castings"]].mean(),
        }
        for (goal, planner, week), labs in weeks.groupby(["goal", "planner", "week"])
    )


def figures(weeks: pd.DataFrame, times: pd.DataFrame) -> Iterator[Figure]:
    table, families = comparison(weeks), sorted(set(weeks["family"]))
    method = (
        f"After 12 / 24 melts, in {table['labs'].max()} labs ({', '.join(families)}), with "
        "[equal evaluations](simulation.md#other-planners)."
    )
    for goal, rows in table.groupby("goal"):
        results = rows.groupby("planner")["result"].agg(" / ".join)
        ours = results.pop("ours")
        named = [*results.index.difference(list(_LABELS)), *_LABELS]
        rivals = "; ".join(f"{results[name]} ({_LABELS.get(name, name)})" for name in named)
        in_view = families != [HELD_OUT]
        yield Figure(MEASURES[goal][2], ours, rivals, "their 24 melts in 12", method, in_view)
    for goal, rows in times.groupby("goal"):
        seconds = rows.set_index("planner")["CPU seconds"]
        ours = seconds.pop("ours")
        yield Figure(
            f"`propose --goal {goal}`",
            f"{ours:.1f} s",
            "; ".join(f"{taken:.1f} s ({peer})" for peer, taken in seconds.items()),
            f"{seconds.min() / 5:.1f} s",
            f"Median CPU time of three processes at {SPECIMENS} specimens.",
        )
