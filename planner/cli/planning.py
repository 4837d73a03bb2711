"""Commands that plan work or try out a budget, and the plan as tables."""

import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import click

from lab_data.errors import Refusal
from planner._util.formatting import cell
from planner._util.tables import Record
from planner.campaign import Campaign
from planner.cli.options import command, plot_option
from planner.cli.output import LABELS, note, show_table
from planner.report import words
from planner.workflow.plan import Proposal


@command(Campaign.propose)
def propose(campaign: Campaign, fmt: str, **options: Any) -> None:
    """Choose the next batch and record it as pending.

    With --format csv, the output is a results sheet to fill in.
    """
    campaign.propose(deliver=partial(show_proposal, campaign, fmt), **options)


@command(Campaign.next)
@click.argument("melt")
def next(campaign: Campaign, melt: str, fmt: str, **options: Any) -> None:
    """Plan a cast melt's untested specimens again, from all that is known of it now.

    Options that are not given stay as they were for the melt's batch.
    """
    campaign.next(melt, deliver=partial(show_proposal, campaign, fmt), **options)


@command()
def pending(campaign: Campaign, fmt: str) -> None:
    """Print the pending work again, as a sheet to fill in."""
    rows = campaign.pending()
    show_plan(campaign, rows, fmt)
    if not rows:
        note("Nothing is pending.")


@command(Campaign.cancel)
@click.argument("names", nargs=-1, metavar="[MELT|SPECIMEN]...")
@click.option("--undo", is_flag=True, help="Bring back cancelled work, or a melt marked as failed.")
def cancel(campaign: Campaign, names: Sequence[str], failed: bool, undo: bool, fmt: str) -> None:
    """Drop pending work: of the melts or specimens named, or all of it."""
    if undo and failed:
        raise click.UsageError("Give --undo or --failed, not both.")
    rows = campaign.reinstate(*names) if undo else campaign.cancel(*names, failed=failed)
    show_table(rows, fmt, first=LABELS)
    note(f"{'Brought back' if undo else 'Cancelled'} {len(rows)} pending specimen(s).")
    if failed:
        note("The casting is recorded as failed. Melts like it will be avoided.")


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
        from planner.analysis.simulation.plot import learning_curves  # Both load matplotlib.
        from planner.report import plots

        plots.save(learning_curves(simulation), plot)
        note(cell(f"Drew {plot}"))


def show_proposal(campaign: Campaign, fmt: str, proposal: Proposal) -> None:
    """Flushes its output, so that a full disk or a closed pipe is known before it is recorded."""
    show_plan(campaign, proposal.rows, fmt)
    show_table(proposal.pareto, title="Best so far (Pareto set)", aside=fmt != "table")
    sys.stdout.flush()
    note(*proposal.notes)


def show_plan(campaign: Campaign, rows: Sequence[Record], fmt: str) -> None:
    """Prints the sheet to fill in. As a table, it gives each melt's own columns only once."""
    if fmt != "table" or not rows:
        show_table(rows, fmt, first=LABELS)
        return
    absent = {}
    with suppress(Refusal):  # Pending work is shown also while a plugin is missing.
        absent = {f"predicted_{name}": q.absent for name, q in campaign.study.quantities.items()}
    rows = [row | {n: "none" for n in row if row[n] == absent.get(n) is not None} for row in rows]
    names = words.filled(rows, dict.fromkeys(name for row in rows for name in row))
    names.sort(key="why".__eq__)
    first = {row["melt"]: row for row in reversed(rows)}
    own = {"specimen", "p_accept", "why"}
    own |= {name for row in rows for name in names if row.get(name) != first[row["melt"]].get(name)}

    def show(part: Sequence[Record], columns: Sequence[str], title: str) -> None:
        shown = [{n.replace("predicted_", "~"): row.get(n) for n in columns} for row in part]
        show_table(shown, title=title)

    legend = "(~ as predicted when planned)"
    if len(first) == len(rows):
        show(rows, names, f"Specimens {legend}")
    else:
        show([*first.values()][::-1], [n for n in names if n not in own], f"Melts {legend}")
        show(rows, [name for name in names if name in own], "Specimens")
