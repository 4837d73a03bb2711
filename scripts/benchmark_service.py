"""Times the commands that amend, list and specify, through the CLI, Python and HTTP.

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
from planner import Campaign, File
from scripts.benchmark_commands import simulated_results
from scripts.figures import Figure, save
from scripts.simulated_runs import Instrument, Steel, Treatment, as_dil805, simulate
from scripts.timing import PLANNER, seconds, served

SIZES = (60, 6000)
ALLOY = {"C": 0.62, "Si": 2.1, "Mn": 1.3, "Cr": 1.1, "Al": 0.2, "Mo": 0.25, "V": 0}
CLIENTS, COMMAND_LINES = 20, 3

Calls = dict[str, Callable[[], object]]


def planner(folder: Path, *words: object) -> None:
    subprocess.run([*PLANNER, "-C", folder, *map(str, words)], check=True, capture_output=True)


def prepared(folder: Path, size: int) -> tuple[str, int]:
    """Makes a campaign with a stored run. Gives a cast melt with untested specimens, and its Ms."""
    campaign = Campaign.create(folder)
    campaign.ingest(simulated_results(campaign, size))
    planned = campaign.propose(melts=1, recut=False).rows[0]
    analysis = {name: planned[name] for name in ("melt", *ALLOY)}
    run = as_dil805(simulate(Steel(t90=2000), Treatment(holds=((325, 9000),)), Instrument()))
    sheet = [analysis | {"Ms": planned["predicted_Ms"]}, {"melt": "R1", **ALLOY}]
    results = campaign.ingest(sheet, File("R1.asc", run)).results
    return planned["melt"], next(row["id"] for row in results if row["quantity"] == "Ms")


def each_timed(calls: Calls) -> dict[str, float]:
    return {name: seconds(call) for name, call in calls.items()}


def by_command_line(folder: Path, melt: str, result: int) -> dict[str, float]:
    pairs = [f"{name}={content}" for name, content in ALLOY.items()]
    return each_timed(
        {
            "next": lambda: planner(folder, "next", melt),
            "specify": lambda: planner(folder, "specify", *pairs),
            "edit": lambda: planner(folder, "edit", result, "value=280"),
            "reread": lambda: planner(folder, "reread", "R1.asc", "--method", "offset"),
            "results": lambda: planner(folder, "results"),
            "jominy": lambda: planner(folder, "jominy", melt),
        }
    )


def by_python(folder: Path, melt: str, result: int) -> dict[str, float]:
    campaign = Campaign(folder)
    campaign.predict(ALLOY)
    return each_timed(
        {
            "next": lambda: campaign.next(melt),
            "specify": lambda: campaign.specify(ALLOY),
            "edit": lambda: campaign.edit(result, value=280),
            "reread": lambda: campaign.reread("R1.asc", "offset"),
            "results": campaign.results,
        }
    )


def by_http(folder: Path, melt: str, result: int) -> dict[str, float]:
    again = {"file": "R1.asc", "method": "offset"}
    with served(folder) as client:
        return each_timed(
            {
                "next": lambda: client.post("/api/next", json={"melt": melt}),
                "specify": lambda: client.post("/api/specify", json={"alloy": ALLOY}),
                "edit": lambda: client.patch(f"/api/results/{result}", json={"value": 280}),
                "reread": lambda: client.post("/api/reread", json=again),
                "results": lambda: client.get("/api/results"),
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
        "Results lost, doubled",
        f"{(wanted - stored).total()}, {(stored - wanted).total()}",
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
            figures.append(
                Figure(
                    f"{interface}: {', '.join(f'`{name}`' for name in times[0])}",
                    "; ".join(", ".join(f"{s:.1f}" for s in t.values()) + " s" for t in times),
                    method=f"Once, at {SIZES[0]} and at {SIZES[1]:,} simulated specimens.",
                    in_view=False,
                )
            )
        figures.append(writers_at_once(place / "writers"))
    save("service", figures)


if __name__ == "__main__":
    main()
