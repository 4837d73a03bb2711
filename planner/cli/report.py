"""``planner report``: the weekly report as one HTML file."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from planner.cli.options import WEB_PAGE, pass_campaign
from planner.cli.output import note
from planner.workflow.weeks import week_of

if TYPE_CHECKING:
    from planner.campaign import Campaign


@click.command()
@click.option(
    "-o",
    "--output",
    type=WEB_PAGE,
    metavar="FILE.html",
    help="Default: reports/YEAR-WEEK.html in the campaign's folder.",
)
@click.option("--melt", "melts", multiple=True, metavar="ID", help="Show this melt's window too.")
@click.option(
    "--plots",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Also save every plot in DIR.",
)
@click.option("--plot-format", type=click.Choice(["png", "svg"]), default="png", show_default=True)
@pass_campaign
def report(
    campaign: "Campaign",
    output: Path | None,
    melts: tuple[str, ...],
    plots: Path | None,
    plot_format: str,
) -> None:
    """Write the weekly report: one HTML file that prints well and needs no network."""
    output = output or campaign.folder / "reports" / f"{week_of()}.html"
    from planner.report.document import compose
    from planner.report.views import Views

    document = compose(Views(campaign), melts)
    document.save(output)
    note(f"Wrote {output}")
    if plots:
        document.save_plots(plots, plot_format)
        note(f"Saved {len(document.plots)} plots in {plots}")
