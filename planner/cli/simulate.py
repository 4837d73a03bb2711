"""The command that tries out a budget."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from planner._util.formatting import cell
from planner.cli.options import pass_campaign, plot_option
from planner.cli.output import format_option, note, show_table
from planner.cli.propose import propose

if TYPE_CHECKING:
    from planner.campaign import Campaign

_OF_PROPOSE = ("melts", "specimens", "goal", "maximize", "minimize", "recut")


@click.command(params=[option for option in propose.params if option.name in _OF_PROPOSE])
@click.option("--weeks", default=4, show_default=True, type=click.IntRange(1), help="To simulate.")
@click.option("--labs", default=4, show_default=True, type=click.IntRange(1), help="To average.")
@click.option(
    "--family", metavar="NAME", help="The labs' equations. Default: the template's first."
)
@click.option("--seed", default=0, type=click.IntRange(0), help="Of the first lab. Default: 0.")
@click.option("--fill", is_flag=True, help="Only print one lab's results of the pending work.")
@click.option("--each-lab", is_flag=True, help="Print every lab's curve in place of their mean.")
@plot_option
@click.option("--cluster", metavar="ADDRESS", help="A Dask scheduler to run the labs on.")
@format_option
@pass_campaign
def simulate(
    campaign: "Campaign", fill: bool, each_lab: bool, plot: Path | None, fmt: str, **options: Any
) -> None:
    """See what a budget buys, in simulated labs.

    Each lab continues a copy of this campaign, with its settings and results. The campaign itself
    does not change. The austempering labs come in the families regression, kirkaldy and t0. Their
    analyses miss the aim, and some of their castings and quenches fail.
    """
    if fill:
        sheet = campaign.simulate_pending(options["family"], options["seed"])
        show_table(sheet.rows, "json" if fmt == "json" else "csv", first=["melt"])
        note("These results are simulated. Ingest them only into a campaign for practice.")
        for melt in sheet.lost:
            note(f"The casting of {melt} was lost. Run `planner cancel --failed {melt}`.")
        return
    simulation = campaign.simulate(**options)
    if each_lab:
        curves = simulation.curves.items()
        rows = [{"lab": f"simulated {seed}", **row} for seed, curve in curves for row in curve]
    else:
        rows = [{"lab": "simulated mean", **row} for row in simulation.means()]
    show_table(rows, fmt, title=f"Week by week, in {len(simulation.curves)} simulated lab(s)")
    for text in simulation.notes:
        note(text)
    if plot:
        from planner.analysis.simulation.plot import learning_curves
        from planner.report import plots

        plots.save(learning_curves(simulation), plot)
        note(cell(f"Drew {plot}"))
