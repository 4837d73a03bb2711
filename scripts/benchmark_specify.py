"""How often steel drawn within a specification's ranges works, in simulated labs.

``python -m scripts.benchmark_specify [FIRST_SEED]`` writes docs/figures/specification.json.
"""

import sys
import tempfile
from collections.abc import Iterator
from typing import Any

import numpy as np

from planner import Campaign, Rows
from planner.acquisition.request import Request
from planner.analysis.simulation.loop import our_proposer, work_weeks
from planner.analysis.simulation.truth import Truth
from planner_steel.labs.families import FAMILIES
from scripts.figures import Figure, save

LABS, WEEKS, DRAWS = 4, 3, 2000
AIMS: dict[str, dict[str, Any]] = {
    "the likeliest alloy": {},
    "the strongest alloy": {"maximize": "Ys"},
    "the cheapest alloy": {"minimize": "cost"},
}


def trials(family: str, seed: int) -> Iterator[dict[str, Any]]:
    """One lab's specifications, each with the share of uniform draws that truly works."""
    with tempfile.TemporaryDirectory() as folder:
        campaign, lab = Campaign.create(folder), FAMILIES[family](seed)
        proposer = our_proposer(campaign.workspace, Request(goal="find"))
        for _ in zip(range(WEEKS), work_weeks(campaign.workspace, lab, proposer), strict=False):
            pass
        random, truth = np.random.default_rng(seed), Truth(campaign.study, lab)
        variables = campaign.study.space.variables
        for aim, objectives in AIMS.items():
            spec = campaign.specify(**objectives)
            trial: dict[str, Any] = {"aim": aim, "stated": spec.p_accept, "true": None}
            if spec.ranges:
                drawn = Rows((n, random.uniform(*ends, DRAWS)) for n, ends in spec.ranges.items())
                programme = {n: v for n, v in spec.treatment.items() if n in variables}
                trial["true"] = truth.good(drawn.having(programme)).mean()
            print(family, seed, trial, file=sys.stderr)
            yield trial


def figures(aim: str, every: list[dict[str, Any]]) -> list[Figure]:
    tried = [trial for trial in every if trial["aim"] == aim]
    given = [trial for trial in tried if trial["true"] is not None]
    method = (
        f"After {WEEKS} weeks of find in {len(tried)} simulated labs of two families: uniform "
        "draws within the default tolerances, at the printed treatment."
    )
    found = [Figure(f"Labs that get ranges for {aim}", str(len(given)), method=method)]
    if given:
        worst = min(trial["true"] for trial in given)
        what = f"Heats that work within the ranges for {aim}, in the worst lab"
        found.append(
            Figure(what, f"{100 * worst:.1f} %", "", "90 %", method, met=bool(worst >= 0.9))
        )
    return found


def main(first: int) -> None:
    every = [
        trial
        for family in ("regression", "kirkaldy")
        for seed in range(first, first + LABS)
        for trial in trials(family, seed)
    ]
    save("specification", [figure for aim in AIMS for figure in figures(aim, every)])


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 400)
