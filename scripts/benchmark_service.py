"""Times the commands that review, specify, plan and amend, through the CLI, Python and HTTP.

Run it on a quiet machine. It writes docs/figures/service.json.
"""

import shutil
import subprocess
import tempfile
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from lab_data.tables import write_csv
from planner import Campaign
from scripts.benchmark_commands import simulated_results
from scripts.figures import Figure, save
from scripts.timing import PLANNER, seconds, served

SIZES = (60, 6000)
ALLOY = {"C": 0.62, "Si": 2.1, "Mn": 1.3, "Cr": 1.1, "Al": 0.2, "Mo": 0.25, "V": 0}
STOCK = [ALLOY | {"C": c / 100, "Si": si / 10} for c in range(40, 80) for si in range(10, 35)]
CLIENTS, COMMAND_LINES = 20, 3

Calls = dict[str, Callable[[], object]]


def planner(folder: Path, *words: object) -> None:
    subprocess.run([*PLANNER, "-C", folder, *map(str, words)], check=True, capture_output=True)


def prepared(folder: Path, size: int) -> tuple[str, int]:
    """Makes a campaign with an objective. Gives a cast melt with untested specimens, and its Ms."""
    campaign = Campaign.create(folder)
    settings = folder / "campaign.toml"
    text = settings.read_text("utf-8").replace("[objective]\n", '[objective]\nmaximize = ["Ys"]\n')
    settings.write_text(text, "utf-8")
    campaign.ingest(simulated_results(campaign, size))
    planned = campaign.propose(melts=1, recut=False).rows[0]
    analysis = {name: planned[name] for name in ("melt", *ALLOY)}
    results = campaign.ingest([analysis | {"Ms": planned["predicted_Ms"]}]).results
    return planned["melt"], next(row["id"] for row in results if row["quantity"] == "Ms")


def each_timed(calls: Calls) -> dict[str, float]:
    return {name: seconds(call) for name, call in calls.items()}


def by_command_line(folder: Path, melt: str, result: int) -> dict[str, float]:
    (folder / "stock.csv").write_text(write_csv(STOCK))
    return each_timed(
        {
            "status": lambda: planner(folder, "status"),
            "specify": lambda: planner(folder, "specify"),
            "propose --from": lambda: planner(folder, "propose", "--from", folder / "stock.csv"),
            "next": lambda: planner(folder, "next", melt),
            "edit": lambda: planner(folder, "edit", result, "value=280"),
        }
    )


def by_python(folder: Path, melt: str, result: int) -> dict[str, float]:
    campaign = Campaign(folder)
    campaign.predict(ALLOY)
    return each_timed(
        {
            "status": campaign.status,
            "specify": campaign.specify,
            "propose --from": lambda: campaign.propose(candidates=STOCK),
            "next": lambda: campaign.next(melt),
            "edit": lambda: campaign.edit(result, value=280),
        }
    )


def by_http(folder: Path, melt: str, result: int) -> dict[str, float]:
    with served(folder) as client:
        return each_timed(
            {
                "status": lambda: client.get("/api/status"),
                "specify": lambda: client.post("/api/specify", json={}),
                "propose --from": lambda: client.post("/api/propose", json={"candidates": STOCK}),
                "next": lambda: client.post("/api/next", json={"melt": melt}),
                "edit": lambda: client.patch(f"/api/results/{result}", json={"value": 280}),
            }
        )


def writers_at_once(folder: Path) -> Figure:
    """Each writer sends its own result and its neighbour's, so every result arrives twice."""
    count, campaign = CLIENTS + COMMAND_LINES, Campaign.create(folder)
    sent = [{"melt": f"B{n}", **ALLOY, "C": 0.6 + n / 1000, "Ms": 250 - n} for n in range(count)]

    def write(number: int) -> None:
        rows = [sent[number], sent[number - 1]]
        if number < CLIENTS:
            client.post("/api/results", json=rows)
        else:
            (sheet := folder / f"{number}.csv").write_text(write_csv(rows))
            planner(folder, "ingest", sheet)

    with served(folder) as client, ThreadPoolExecutor(count) as pool:
        list(pool.map(write, range(count)))
    stored = Counter((row["melt"], row["measured"]) for row in campaign.results())
    wanted = Counter((row["melt"], row["Ms"]) for row in sent)
    return Figure(
        "Results lost or doubled",
        str((wanted - stored).total() + (stored - wanted).total()),
        aim="0",
        met=wanted == stored,
        method=f"{CLIENTS} clients and {COMMAND_LINES} command lines write at once.",
    )


def main() -> None:
    figures = []
    with tempfile.TemporaryDirectory() as scratch:
        place = Path(scratch)
        targets = {size: prepared(place / str(size), size) for size in SIZES}
        for interface, by in {"CLI": by_command_line, "Python": by_python, "HTTP": by_http}.items():
            times = [
                by(shutil.copytree(place / str(size), place / f"{interface}{size}"), *targets[size])
                for size in SIZES
            ]
            figures += [
                Figure(
                    f"`{name}` at {size:,} specimens",
                    f"{timed[name]:.1f} s",
                    method="Each is timed once, on a campaign of simulated specimens.",
                    in_view=False,
                    column=interface,
                )
                for name in times[0]
                for size, timed in zip(SIZES, times, strict=True)
            ]
        figures.append(writers_at_once(place / "writers"))
    save("service", figures)


if __name__ == "__main__":
    main()
