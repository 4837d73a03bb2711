"""The command that tries out a budget."""

from pathlib import Path
from typing import Any

import click

from planner._util.formatting import cell
from planner.campaign import Campaign
from planner.cli.options import command, plot_option
from planner.cli.output import note, show_table


@command(Campaign.simulate)
@click.option("--fill", is_flag=True, help="Only print one lab's results of the pending work.")
@click.option("--each-lab", is_flag=True, help="Print every lab's curve in place of their mean.")
@plot_option
def simulate(
    campaign: Campaign, fill: bool, each_lab: bool, plot: Path | None, fmt: str, **options: Any
) -> None:
    """See what a budget buys, in simulated labs or on a measured table.

    Each lab continues a copy of this campaign, with its settings and results. The campaign itself
    does not change. A replay starts without results: its first week's rows are random, and then
    the planner picks --melts rows a week.
    """
    if fill and "table" in options:
        raise click.UsageError("Give --fill or --table, not both.")
    if fill:
        sheet = campaign.simulate_pending(options.get("family"), options.get("seed", 0))
        show_table(sheet.rows, "json" if fmt == "json" else "csv", first=["melt"])
        note("These results are simulated. Ingest them only into a campaign for practice.")
        for melt in sheet.lost:
            note(f"The casting of {melt} was lost. Run `planner cancel --failed {melt}`.")
        return
    simulation = campaign.simulate(**options)
    kind = "replay" if simulation.table else "simulated"
    if each_lab:
        curves = simulation.curves.items()
        rows = [{"lab": f"{kind} {seed}", **row} for seed, curve in curves for row in curve]
    else:
        rows = [{"lab": f"{kind} mean", **row} for row in simulation.means()]
    show_table(rows, fmt, title=f"Week by week, in {len(simulation.curves)} {kind} run(s)")
    note(*simulation.notes)
    if plot:
        from planner.analysis.simulation.plot import learning_curves
        from planner.report import plots

        plots.save(learning_curves(simulation), plot)
        note(cell(f"Drew {plot}"))
