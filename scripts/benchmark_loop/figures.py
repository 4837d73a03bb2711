"""The rows that docs/benchmarks.md shows of the loop."""

from collections.abc import Iterator

import pandas as pd

from scripts.benchmark_loop.planners import LIMIT, RANDOM
from scripts.benchmark_loop.runs import HELD_OUT, MELTS, WEEKS, with_error
from scripts.figures import Figure

Frames = dict[str, pd.DataFrame]
_MELTS = MELTS * WEEKS


def figures(results: Frames) -> Iterator[Figure]:
    weeks = results["weeks"]
    for goal, of_goal in {"map": _map, "optimize": _optimize, "find": _find}.items():
        if len(own := weeks[weeks["goal"] == goal]):
            yield from of_goal(own)
    yield from _intervals(results["coverage"])
    if len(results["reliability"]):
        yield _reliability(results["reliability"])


def _at(weeks: pd.DataFrame, planner: str, week: int = WEEKS) -> pd.DataFrame:
    """A row for each lab."""
    return weeks[(weeks["planner"] == planner) & (weeks["week"] == week)].set_index(
        ["family", "seed"]
    )


def _by_family(
    what: str, values: pd.Series, decimals: int, most: float | None = None
) -> Iterator[Figure]:
    """One row, with a column for each family of labs. All must keep to ``most``, if it is given."""
    families = values.groupby("family")
    method = f"{families.size().min()} labs of each family. {HELD_OUT} was not in view."
    aim = "" if most is None else f"at most {most}"
    met = None if most is None else bool(families.mean().max() <= most)
    for family, own in families:
        yield Figure(what, with_error(own, decimals), "", aim, method, met=met, column=str(family))


def _map(weeks: pd.DataFrame) -> Iterator[Figure]:
    ours, half, random = _at(weeks, "ours"), _at(weeks, RANDOM), _at(weeks, RANDOM, 2 * WEEKS)
    yield from _by_family(f"`map`: error after {_MELTS} melts", ours["map_error"], 3)
    yield from _by_family(f"Error after {2 * _MELTS} random melts", random["map_error"], 3)
    behind = (ours["map_error"] - random["map_error"]).dropna()
    yield from _by_family("`map`: the first less the second, lab by lab", behind, 3, most=0)
    method = f"{len(ours)} labs of all families."
    rival = f"{with_error(half['map_error'], 3)} ({_MELTS} random melts)"
    behind = (
        f" Lab by lab, ours less theirs is {with_error(ours['map_error'] - half['map_error'], 3)}."
    )
    yield Figure(
        f"`map`: error after {_MELTS} melts, in all labs",
        with_error(ours["map_error"], 3),
        rival,
        method=method + behind,
    )
    yield _share("`map`: true region that is not rejected", ours["true_kept"].mean(), 0.98, method)
    works = ours["accepted_works"].sum() / ours["accepted"].sum()
    yield _share("`map`: `accepted` points that work", works, 0.95, method)
    yield _foretold(weeks, "`map`: a week's fall in the undecided share, in points", 100, 2)


def _optimize(weeks: pd.DataFrame) -> Iterator[Figure]:
    ours, limit = _at(weeks, "ours"), _at(weeks, LIMIT)
    short = f"MPa short of the strongest steel after {_MELTS} melts"
    yield from _by_family(f"`optimize`: {short}", ours["gap"], 0, most=100)
    yield from _by_family(f"A planner that knows the equations: {short}", limit["gap"], 0)
    method = f"{len(ours)} labs of all families."
    yield Figure(
        "`optimize`: MPa short of a planner that knows the equations",
        with_error(ours["gap"] - limit["gap"], 0),
        method=method,
    )
    lost = ours["lost_to_quench"].sum() / ours["melts"].sum()
    yield Figure(
        "`optimize`: melts lost to the quench",
        f"{lost:.0%}",
        aim="at most 10%",
        method=method,
        met=bool(lost <= 0.1),
    )
    yield _foretold(weeks, "`optimize`: a week's gain, in MPa", 1, 0)


def _find(weeks: pd.DataFrame) -> Iterator[Figure]:
    for what, week, aim in (("in week 1", 1, 0.9), (f"of {_MELTS} melts", WEEKS, 0.95)):
        labs = _at(weeks, "ours", week)
        share = labs["working"].sum() / labs["specimens"].sum()
        yield _share(
            f"`find`: specimens that work, {what}", share, aim, f"{len(labs)} labs of all families."
        )


def _foretold(weeks: pd.DataFrame, what: str, unit: float, decimals: int) -> Figure:
    ours = weeks[weeks["planner"] == "ours"]
    came = ours.groupby(["family", "seed"])["standing"].diff().shift(-1)
    pairs = unit * pd.DataFrame({"foretold": ours["foretold"], "came": came}).dropna()
    off = pairs["foretold"] - pairs["came"]
    return Figure(
        f"{what}, as foretold",
        with_error(pairs["foretold"], decimals),
        f"{with_error(pairs['came'], decimals)} (as it came)",
        "within two standard errors",
        f"The mean of {len(pairs)} weeks.",
        met=bool(abs(off.mean()) <= 2 * off.sem()),
    )


def _intervals(coverage: pd.DataFrame) -> Iterator[Figure]:
    """A bound counts as inside unless it must lie outside."""
    ours = coverage[coverage["planner"] == "ours"]
    counts = ours.groupby(["week", "quantity"])[["results", "inside"]].sum().query("results >= 20")
    shares = counts["inside"] / counts["results"]
    runs = ours.groupby(["family", "goal", "seed"]).ngroups
    method = f"Forecasts frozen before each result, in {runs} runs of all goals."
    for what, share, name, least, most in (
        ("worst quantity", shares[WEEKS].min(), shares[WEEKS].idxmin(), 0.87, 0.95),
        ("most cautious quantity", shares[WEEKS].max(), shares[WEEKS].idxmax(), 0.87, 0.95),
        ("worst quantity in week 1", shares[1].min(), shares[1].idxmin(), 0.85, 1.0),
    ):
        aim, met = f"{least:.0%} to {most:.0%}", bool(least <= share <= most)
        yield Figure(
            f"Results inside their 90 % intervals, {what}",
            f"{share:.0%} (`{name}`)",
            aim=aim,
            method=method,
            met=met,
        )


def _reliability(classes: pd.DataFrame) -> Figure:
    ours = classes[classes["planner"] == "ours"]
    pooled = ours.groupby("from")[["points", "expected", "work"]].sum().query("points >= 100")
    gap = ((pooled["work"] - pooled["expected"]) / pooled["points"]).abs().max()
    what = "`p_accept`: the worst class's gap to the share that works"
    return Figure(what, f"{gap:.2f}", method="Uniform points, after `map`.")


def _share(what: str, share: float, aim: float, method: str) -> Figure:
    return Figure(what, f"{share:.1%}", aim=f"{aim:.0%}", method=method, met=bool(share >= aim))
