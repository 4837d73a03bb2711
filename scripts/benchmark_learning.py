"""Measures how well a lab's own property is learned, and writes docs/figures/learning.json.

Each measured table stands for a lab that has tested a few of its alloys. The planner, BoTorch's
``SingleTaskGP`` and extra trees learn from the same rows, and predict the other alloys.
"""

import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from botorch.fit import fit_gpytorch_mll
from botorch.models import SingleTaskGP
from gpytorch.mlls import ExactMarginalLogLikelihood
from joblib import Memory
from sklearn.ensemble import ExtraTreesRegressor

from lab_data.records import Contents, Measurement, Melt, Specimen, Value
from planner import Array, Campaign, Rows
from planner.calibration.calibrated import Models
from planner.calibration.conformal import normal_width
from planner.models.alloys import alloy_groups
from planner.problem.study import Study
from scripts.benchmark_campaigns.tasks import TASKS, Task
from scripts.figures import Figure, save
from scripts.priors.common import parser

SIZES = (12, 24, 60)
MOST_TREATMENTS, MOST_TESTED, FEWEST_UNSEEN = 8, 400, 8
METHOD = (
    "{seeds} random draws of the known alloys, each with up to 8 of its rows; in a table without "
    "elements every row is an alloy. Near-equal alloys are kept together. The error is the RMSE "
    "on other alloys over the table's standard deviation. All models know each input's range."
)
COVERAGE = "In the same draws, the share of the other alloys' results inside their 90 % intervals."


def draws(task: Task, table: pd.DataFrame, size: int, seeds: int) -> Iterator[tuple[Array, Array]]:
    """The known rows and the rows to predict. Nothing, if the table has too few alloys."""
    contents = Rows({name: table[name].to_numpy(float) for name in task.elements.values()})
    alloys = alloy_groups(contents, chained=False) if contents else np.arange(len(table))
    for seed in range(seeds if alloys.max() + 1 >= size + FEWEST_UNSEEN else 0):
        random = np.random.default_rng([1, size, seed])
        chosen = random.permutation(alloys.max() + 1)[:size]
        known = [random.permutation(np.flatnonzero(alloys == n))[:MOST_TREATMENTS] for n in chosen]
        others = random.permutation(np.flatnonzero(~np.isin(alloys, chosen)))
        yield np.concatenate(known), others[:MOST_TESTED]


def ours(task: Task, study: Study, known: pd.DataFrame, asked: pd.DataFrame) -> Array:
    """The centres, and the two ends of the 90 % intervals."""
    melts, specimens, results = {}, [], []
    for number, row in enumerate(known.to_dict("records")):
        composition = {name: row[name] for name in task.elements.values()}
        melt, specimen = repr(composition), str(number)
        melts[melt] = Melt(melt, composition, "cast")
        specimens.append(
            Specimen(specimen, melt, {n: row[n] for n in task.process.values()}, "done")
        )
        value = Value(row[task.objective])
        results.append(Measurement(number, melt, specimen, task.objective, value, "", ""))
    models = Models(study, Contents(melts, tuple(specimens), tuple(results)))
    interval = models.at(Rows.of(**asked[task.inputs])).interval(task.objective)
    return np.array([interval.centre, interval.low, interval.high])


def rivals(known: Array, values: Array, asked: Array) -> tuple[Array, Array]:
    """The stock Gaussian process's centres and 90 % intervals, and the extra trees' centres."""
    process = SingleTaskGP(torch.tensor(known), torch.tensor(values[:, None]))
    with warnings.catch_warnings(action="ignore"):
        fit_gpytorch_mll(ExactMarginalLogLikelihood(process.likelihood, process))
        posterior = process.posterior(torch.tensor(asked), observation_noise=True)
    mean, variance = (each.detach().numpy()[:, 0] for each in (posterior.mean, posterior.variance))
    trees = ExtraTreesRegressor(random_state=0).fit(known, values).predict(asked)
    return mean + np.outer([0, -1, 1], normal_width(0.9) * np.sqrt(variance)), trees


def scores(task: Task, table: pd.DataFrame, size: int, seeds: int, cache: Memory) -> pd.DataFrame:
    """A row for each draw, with each model's error and coverage."""
    with tempfile.TemporaryDirectory() as folder:
        campaign = Campaign.create(folder, template="blank")
        Path(folder, "campaign.toml").write_text(task.settings(table), "utf-8")
        study = campaign.study
    points = np.transpose([study.space.to_unit(n, table[n].to_numpy(float)) for n in task.inputs])
    values, rows = table[task.objective].to_numpy(float), []
    for known, asked in draws(task, table, size, seeds):
        own = ours(task, study, table.iloc[known], table.iloc[asked])
        stock, trees = cache.cache(rivals)(points[known], values[known], points[asked])
        truth, centres = (
            values[asked],
            {"ours": own[0], "SingleTaskGP": stock[0], "extra trees": trees},
        )
        row = {
            name: np.sqrt(np.mean((c - truth) ** 2)) / values.std() for name, c in centres.items()
        }
        for name, (_, low, high) in (("coverage", own), ("stock coverage", stock)):
            row[name] = 100 * np.mean((low <= truth) & (truth <= high))
        rows.append(row)
    return pd.DataFrame(rows)


def figures(what: str, found: pd.DataFrame, in_view: bool) -> list[Figure]:
    mean, error, method = found.mean(), found.sem(), METHOD.format(seeds=len(found))
    best = mean[["SingleTaskGP", "extra trees"]].idxmin()
    return [
        Figure(
            what,
            f"{mean['ours']:.2f} ± {error['ours']:.2f}",
            f"{mean[best]:.2f} ({best}, the better rival)",
            "at most 5 % above it",
            method,
            in_view,
            met=bool(mean["ours"] <= 1.05 * mean[best]),
            column="Our error",
        ),
        Figure(
            what,
            f"{mean['coverage']:.0f} ± {error['coverage']:.0f} %",
            f"{mean['stock coverage']:.0f} % (SingleTaskGP)",
            "87 to 95 %",
            COVERAGE,
            in_view,
            met=87 <= round(mean["coverage"]) <= 95,
            column="Our coverage",
        ),
    ]


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--seeds", type=int, default=16)
    options.add_argument("--cache", help="A folder in which to keep the rivals' predictions.")
    arguments = options.parse_args()
    cache, found = Memory(arguments.cache, verbose=0), []
    for name, task in TASKS.items():
        table = task.table(arguments.data / "literature" / "campaigns")
        for size in () if task.limit else SIZES:
            if len(each := scores(task, table, size, arguments.seeds, cache)):
                found += figures(f"{name}, {size} alloys", each, not task.set_aside)
    save("learning", sorted(found, key=lambda figure: figure.method == COVERAGE))


if __name__ == "__main__":
    main()
