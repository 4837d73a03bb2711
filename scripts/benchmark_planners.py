"""Times whole processes that propose a week: ours, BayBE's and BoFire's.

Run as ``python -m scripts.benchmark_planners DATA``, where both peers are installed. DATA is the
folder of the measured tables.
"""

import compileall
import pickle
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from planner import Campaign
from planner.analysis.simulation.loop import carry_out, record
from planner.analysis.simulation.truth import Truth
from planner_steel.labs.kirkaldy_lab import KirkaldyLab
from scripts.benchmark_campaigns.peers import PEERS
from scripts.benchmark_campaigns.tasks import TASKS, Task
from scripts.figures import Figure, save
from scripts.timing import PLANNER, timed

SPECIMENS = 60
_METHOD = f"The median CPU time of three processes, at {SPECIMENS} tested specimens."
_PEER = """
import pickle, sys
from scripts.benchmark_campaigns.peers import PEERS
PEERS[sys.argv[1]](*pickle.load(open(sys.argv[2], "rb")))
"""


def _seconds(command: Sequence[str | Path]) -> float:
    runs = [timed(list(map(str, command)), patience=600)["CPU seconds"] for _ in range(3)]
    return float(np.median(runs))


def _fastest_peer(folder: Path, task: Task, table: pd.DataFrame, count: int) -> tuple[float, str]:
    """Each picks ``count`` rows, given the results of the table's first rows."""
    (job := folder / "job").write_bytes(pickle.dumps((task, table, list(range(SPECIMENS)), count)))
    return min((_seconds([sys.executable, "-c", _PEER, peer, job]), peer) for peer in PEERS)


def _beside(what: str, ours: float, peer: tuple[float, str], method: str) -> Figure:
    rival, met = f"{peer[0]:.1f} s ({peer[1]})", ours <= peer[0] / 2
    return Figure(
        what, f"{ours:.1f} s", rival, "half the faster peer's", f"{_METHOD} {method}", met=met
    )


def on_a_table(folder: Path, data: Path) -> Figure:
    task = TASKS["NIMS fatigue, hardness at most 300"]
    table = task.table(data).sample(frac=1, random_state=0, ignore_index=True)
    campaign = Campaign.create(folder, "blank")
    (folder / "campaign.toml").write_text(task.settings(table), "utf-8")
    campaign.ingest(table[:SPECIMENS])
    table.loc[SPECIMENS:, task.inputs].to_csv(rest := folder / "rest.csv", index=False)
    ours = _seconds(
        [*PLANNER, "-C", folder, "propose", "--dry-run", "--specimens", "1", "--from", rest]
    )
    method = "All choose 3 of 300 NIMS steels, with one objective and one limit."
    return _beside("`propose --from`", ours, _fastest_peer(folder, task, table, 3), method)


def in_the_steel_campaign(folder: Path) -> Iterator[Figure]:
    campaign = Campaign.create(folder)
    space, truth = campaign.study.space, Truth(campaign.study, KirkaldyLab(seed=0))
    pool = pd.DataFrame(space.snap(space.sample(10_000)))
    good = pool[truth.good(space.rows(pool.to_dict("records")))][: SPECIMENS // 4]
    planned = [
        {"melt": f"M{number}", **alloy, "T_iso": alloy["T_iso"] + step}
        for number, alloy in enumerate(good.to_dict("records"))
        for step in (-20, 0, 20, 40)
    ]
    record(campaign.workspace, carry_out(truth, planned), week=1)

    table = pd.concat([pd.DataFrame(planned).drop(columns="melt"), pool[:2048]], ignore_index=True)
    rows = space.rows(table.to_dict("records"))
    table = table.assign(Ys=truth.of("Ys", rows), Ms_RA=truth.of("Ms_RA", rows))
    names = {name: name for name in space.ranges}
    task = Task("", {}, names, {"Ys": "Ys", "Ms_RA": "Ms_RA"}, "maximize", {"max": 50})
    peer = _fastest_peer(folder, task, table, 12)
    method = "The peers have less to do: 12 of 2,048 specimens, by two models."

    botorch, times = _seconds([sys.executable, "-c", "import botorch"]), {}
    propose = [*PLANNER, "-C", folder, "propose", "--dry-run"]
    for options in ("--goal map", "--goal find", "--maximize Ys"):
        times[options] = ours = _seconds([*propose, *options.split()])
        yield _beside(f"`propose {options}`", ours, peer, method)
    for options, ours in times.items():
        what = f"`propose {options}`, in imports of BoTorch"
        yield Figure(
            what, f"{ours / botorch:.2f}", aim="1.7", method=_METHOD, met=ours <= 1.7 * botorch
        )
    pool.drop(columns="T_iso").to_csv(listed := folder / "listed.csv", index=False)
    ours, free = _seconds([*propose, "--maximize", "Ys", "--from", listed]), times["--maximize Ys"]
    what, rival = "`propose --maximize Ys --from`, 10,000 alloys", f"{free:.1f} s (a free search)"
    yield Figure(what, f"{ours:.1f} s", rival, "no slower", _METHOD, met=ours <= free)


if __name__ == "__main__":
    # pip has compiled the peers. An editable install may never have written its bytecode.
    for package in ("planner", "lab_data", "plugins"):
        compileall.compile_dir(Path(__file__).parents[1] / package, quiet=1)
    with tempfile.TemporaryDirectory() as temporary:
        table = on_a_table(Path(temporary, "table"), Path(sys.argv[1]))
        save("planners", [table, *in_the_steel_campaign(Path(temporary, "steel"))])
