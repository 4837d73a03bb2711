"""The rows that docs/benchmarks.md shows of the replays."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from scripts.benchmark_campaigns.peers import PEERS
from scripts.benchmark_campaigns.tasks import TASKS
from scripts.benchmark_loop.runs import with_error
from scripts.figures import Figure

_HALF, _ALL = 12, 24
_LIANG = {50: 0.33, 100: 0.60}
"""The median share of the barrels' top 5 % that Liang et al.'s own 50 runs held, by rows."""


def figures(runs: pd.DataFrame) -> Iterator[Figure]:
    shortfalls = runs.pivot_table("shortfall", ["rows", "table", "seed"], "planner")
    starts = f"{runs['seed'].nunique()} random starts, the same for all."
    plain = [name for name, task in TASKS.items() if not task.limit]
    aside = [name for name in plain if TASKS[name].set_aside]
    for what, tables in (("all seven tables", plain), ("the two tables set aside", aside)):
        half, whole = (shortfalls.loc[n].loc[tables].groupby("seed").mean() for n in (_HALF, _ALL))
        peer, in_view = whole[list(PEERS)].mean().idxmin(), tables != aside
        method = f"The mean over the tables. {starts}"
        yield Figure(
            f"Shortfall after {_HALF} rows, {what}",
            with_error(half["ours"], 2),
            "",
            f"{whole[peer].mean():.2f}, which {peer} reaches after {_ALL} rows",
            method,
            in_view,
            met=bool(half["ours"].mean() <= whole[peer].mean()),
        )
        for rows, found in ((_HALF, half), (_ALL, whole)):
            for rival in (*PEERS, "random"):
                ours, theirs = (
                    with_error(found["ours"], 2),
                    f"{with_error(found[rival], 2)} ({rival})",
                )
                yield Figure(
                    f"Shortfall after {rows} rows, {what}", ours, theirs, "", method, in_view
                )
    for name, task in TASKS.items():
        for rows in (_HALF, _ALL):
            found, what = shortfalls.loc[rows, name], f"{name}: shortfall after {rows} rows"
            ours, aim = with_error(found["ours"], 2), "no worse than random"
            met = bool(found["ours"].mean() <= found["random"].mean())
            for rival in (*PEERS, "random"):
                theirs = f"{with_error(found[rival], 2)} ({rival})"
                yield Figure(what, ours, theirs, aim, starts, not task.set_aside, met)
    yield from _foretold(runs[runs["planner"] == "ours"])


def _foretold(ours: pd.DataFrame) -> Iterator[Figure]:
    """Gains are shares of each table's way from its median to its best, so that they add up."""
    came = ours.groupby(["table", "seed"])["merit"].diff().shift(-1)
    pairs = (
        pd.DataFrame({"foretold": ours["foretold"], "came": came}).div(ours["way"], axis=0).dropna()
    )
    thirds = pd.qcut(pairs["foretold"].rank(method="first"), 3, ["lowest", "middle", "highest"])
    groups = {"all weeks": pairs} | {
        f"the {n} third": g for n, g in pairs.groupby(thirds, observed=True)
    }
    for what, weeks in groups.items():
        off = weeks["foretold"] - weeks["came"]
        yield Figure(
            f"A week's gain as foretold, {what}",
            with_error(weeks["foretold"], 3),
            f"{with_error(weeks['came'], 3)} (as it came)",
            "within two standard errors",
            f"As a fall in the shortfall, in {len(pairs)} weeks of all tasks, by forecast.",
            met=bool(abs(off.mean()) <= 2 * off.sem()),
        )


def liang(weeks: pd.DataFrame) -> Iterator[Figure]:
    """Ours picks three rows at a time, so it is read at the last week within their rows."""
    for rows, theirs in _LIANG.items() if len(weeks) else ():
        last = weeks["rows"][weeks["rows"] <= rows].max()
        found = weeks.loc[weeks["rows"] == last, "top_found_toughness"]
        yield Figure(
            f"Barrels: the top 5 % found within {rows} rows",
            f"{np.median(found):.0%}",
            f"{theirs:.0%} (Liang et al.)",
            method=f"The median of {len(found)} starts, at {last} rows; theirs picked singly.",
        )
