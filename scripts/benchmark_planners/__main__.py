"""Run as ``python -m scripts.benchmark_planners``, where BayBE and BoFire are installed."""

from functools import partial
from pathlib import Path

import click
import pandas as pd

from scripts.benchmark_loop.judging import judged, our_map
from scripts.benchmark_loop.planners import ours, without_learning
from scripts.benchmark_loop.runs import (
    WEEKS,
    Run,
    Tables,
    family_option,
    publish,
    publish_option,
    results_of,
    results_option,
    seeds_option,
)
from scripts.benchmark_planners.figures import MEASURES, comparison, figures
from scripts.benchmark_planners.peers import PEERS, peers_map, peers_way
from scripts.benchmark_planners.speed import timings

PLANNERS = {"ours": ours, "no learning": without_learning} | dict.fromkeys(PEERS, peers_way)
_LEFT_OUT = {("map", "BayBE")}
"""Neither peer maps a region by itself, so one of them stands for their Gaussian processes."""


@click.command()
@family_option("kirkaldy")
@seeds_option
@click.option("--goal", "goals", multiple=True, type=click.Choice(list(MEASURES)))
@click.option("--planner", "planners", multiple=True, type=click.Choice(list(PLANNERS)))
@results_option
@publish_option
def main(
    families: list[str],
    seeds: range,
    goals: list[str],
    planners: list[str],
    folder: Path | None,
    publishing: bool,
) -> None:
    """Compare planners in simulated labs: over 24 melts, or 12 without learning."""
    if publishing:
        goals, planners = [], []
    runs = [
        Run(family, goal, planner, seed, WEEKS if planner == "no learning" else 2 * WEEKS)
        for seed in seeds
        for family in families
        for goal in goals or MEASURES
        for planner in planners or PLANNERS
        if (goal, planner) not in _LEFT_OUT
    ]
    weeks = results_of(runs, _carry_out, folder)["weeks"]
    print(f"Simulated\n{comparison(weeks).round(2).to_string(index=False)}")
    if publishing:
        times = pd.DataFrame(timings())
        print(times.to_string(index=False))
        tables = {"runs": weeks[weeks["week"] % WEEKS == 0], "times": times}
        publish("planners", figures(weeks, times), tables)


def _carry_out(run: Run) -> Tables:
    if run.planner not in PEERS:
        return judged(PLANNERS, run, our_map)
    return judged(PLANNERS, run, partial(peers_map, run.planner) if run.goal == "map" else None)


if __name__ == "__main__":
    main()
