"""Run as ``python -m scripts.benchmark_campaigns DATA``, where BayBE and BoFire are installed."""

import json
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import click
import pandas as pd

from planner import Campaign
from planner._util.tables import Record
from planner.acquisition.objectives import objectives_of
from planner.acquisition.request import Request
from planner.analysis.simulation.replay import RANDOM, Archive
from planner.workflow.inputs import read_alloys
from scripts.benchmark_campaigns import peers
from scripts.benchmark_campaigns.figures import figures, liang
from scripts.benchmark_campaigns.tasks import TASKS, WEEKLY, WEEKS, Task
from scripts.figures import FOLDER, save

_LIANG_WEEKS = 34  # To pass 100 rows.


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--seeds", default=16, show_default=True, help="Random starts for each table.")
@click.option("--long-seeds", default=3, show_default=True, help="Those for Liang's measure.")
@click.option("--results", "folder", default="build/campaigns", type=Path, help="Of finished runs.")
@click.option("--publish", is_flag=True, help="Write the figures to docs/figures.")
def main(data: Path, seeds: int, long_seeds: int, folder: Path, publish: bool) -> None:
    """Replay the measured tables in the folder DATA."""
    folder.mkdir(parents=True, exist_ok=True)
    weeks, long = [], []
    with tempfile.TemporaryDirectory() as temporary:
        labs = {
            name: _Lab(Path(temporary, str(n)), task, data)
            for n, (name, task) in enumerate(TASKS.items())
        }
        for seed in range(seeds):
            for name, lab in labs.items():
                weeks += [
                    {"table": name, "seed": seed} | row for row in lab.weeks(folder / name, seed)
                ]
        for seed in range(long_seeds):
            path = folder / f"Barrels-long-{seed}.json"
            long += _kept(path, partial(labs["Barrels"].ours, seed, _LIANG_WEEKS))
    runs = pd.DataFrame(weeks)
    print(runs.pivot_table("shortfall", ["rows", "table"], "planner").loc[[12, 24]].round(2))
    if publish:
        save("campaigns", [*figures(runs), *liang(pd.DataFrame(long))])
        means = runs.pivot_table("shortfall", ["table", "rows"], "planner")
        means.to_csv(FOLDER / "campaigns_shortfall.csv", float_format="%.3f")


class _Lab:
    """One task, as a campaign that knows nothing but its ``campaign.toml``."""

    def __init__(self, folder: Path, task: Task, data: Path) -> None:
        self._task, self._table = task, task.table(data)
        self._campaign = Campaign.create(folder, "blank")
        (folder / "campaign.toml").write_text(task.settings(self._table), "utf-8")
        study, sheet = self._campaign.study, read_alloys(self._campaign.workspace, self._table)
        self._archive = Archive(study, sheet, objectives_of(study, Request()))
        assert len(self._archive.rows) == len(self._table)

    def ours(self, seed: int, weeks: int = WEEKS) -> list[Record]:
        return self._campaign.simulate(weeks, 1, table=self._table, seed=seed).curves[seed]

    def weeks(self, stem: Path, seed: int) -> Iterator[Record]:
        """Each planner's shortfall, week by week."""
        task, name = self._task, self._task.objective
        for week in _kept(Path(f"{stem}-ours-{seed}.json"), partial(self.ours, seed)):
            rows, best = week["rows"], week[f"best_{name}"]
            merit = objectives_of(self._campaign.study, Request()).merit(name, best)
            outlook = {
                "merit": merit,
                "foretold": week[f"expected_gain_{name}"],
                "way": self._archive.way(name),
            }
            yield {
                "planner": "ours",
                "rows": rows,
                "shortfall": week[f"shortfall_{name}"],
                **outlook,
            }
            yield {
                "planner": "random",
                "rows": rows,
                "shortfall": week[f"shortfall_{name}{RANDOM}"],
            }
        for peer, choose in peers.PEERS.items():
            picked = _kept(
                Path(f"{stem}-{peer}-{seed}.json"),
                partial(peers.replay, choose, task, self._table, seed),
            )
            for rows in range(WEEKLY, len(picked) + 1, WEEKLY):
                shortfall = self._archive.scores(picked[:rows])[f"shortfall_{name}"]
                yield {"planner": peer, "rows": rows, "shortfall": shortfall}


def _kept(path: Path, work: Callable[[], Any]) -> Any:
    """The result of the work, which is done only if the file does not have it yet."""
    if not path.exists():
        path.write_text(json.dumps(work()))
    return json.loads(path.read_text())


if __name__ == "__main__":
    main()
