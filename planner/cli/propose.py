"""Commands that plan work."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from lab_data.errors import Refusal
from planner.acquisition.request import parse_within
from planner.cli.options import assignments, pass_campaign
from planner.cli.output import format_option, note, show_table
from planner.cli.views import LABELS, show_plan

if TYPE_CHECKING:
    from planner.campaign import Campaign
    from planner.workflow.plan import Proposal


def _assigned(read: Callable[[str], Any]) -> Callable[..., dict[str, Any]]:
    """The callback of an option that is given as NAME=VALUE, any number of times."""

    def callback(_: click.Context, __: click.Parameter, pairs: tuple[str, ...]) -> dict[str, Any]:
        try:
            return {name: read(text) for name, text in assignments(pairs).items()}
        except Refusal as refusal:
            raise click.BadParameter(str(refusal)) from refusal

    return callback


def _goals(_: click.Context, __: click.Parameter, typed: str) -> list[str]:
    from planner.problem import registry

    return [name for name in registry.load().goals if name.startswith(typed)]


@click.command()
@click.option("--melts", default=3, show_default=True, type=click.IntRange(1), help="To cast.")
@click.option("--specimens", default=4, show_default=True, type=click.IntRange(1), help="Per melt.")
@click.option(
    "--goal",
    metavar="GOAL",
    shell_complete=_goals,
    help="map the region (the default), find many alloys that work, optimize within it, or a "
    "plugin's goal.",
)
@click.option("--maximize", multiple=True, metavar="Q", help="An objective to raise.")
@click.option("--minimize", multiple=True, metavar="Q", help="An objective to lower.")
@click.option(
    "--match",
    multiple=True,
    metavar="Q=VALUE",
    callback=_assigned(click.FLOAT),
    help="An objective to bring to a value, as in HV=550.",
)
@click.option(
    "--within",
    multiple=True,
    metavar="NAME=VALUES",
    callback=_assigned(lambda text: parse_within(text) and text),
    help="Narrow, fix or list an input: C=0.3:0.5, Mo=0 or T_iso=300,350.",
)
@click.option("--baths", type=click.IntRange(1), help="The most hold temperatures in the batch.")
@click.option(
    "--replicates",
    default=1,
    show_default=True,
    type=click.IntRange(1),
    help="How many of a melt's specimens get the same treatment.",
)
@click.option("--hours", type=float, help="The most hours of instrument time.")
@click.option(
    "--confirm",
    metavar="FILE",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Test a specification: what `specify --format json` printed.",
)
@click.option(
    "--recut/--no-recut",
    default=True,
    help="Whether more specimens of a cast melt may take a new melt's place. Default: yes.",
)
@click.option(
    "--seed", default=0, type=click.IntRange(0), help="The same seed gives the same batch."
)
@click.option(
    "--once-a-week", is_flag=True, help="If this week has a batch, print the pending work instead."
)
@click.option("--dry-run", is_flag=True, help="Show the plan without recording it.")
@format_option
@pass_campaign
def propose(campaign: "Campaign", fmt: str, **options: Any) -> None:
    """Choose the next batch and record it as pending.

    With --format csv, the output is a results sheet to fill in.
    """
    campaign.propose(deliver=partial(show_proposal, campaign, fmt), **options)


_OF_BATCH = ("melts", "specimens", "confirm", "recut", "once_a_week")


@click.command(params=[each for each in propose.params if each.name not in _OF_BATCH])
@click.argument("melt")
@click.option(
    "--specimens",
    type=click.IntRange(1),
    help="Default: as many as are untested; 4 for a melt with none yet.",
)
@pass_campaign
def next(campaign: "Campaign", melt: str, fmt: str, **options: Any) -> None:
    """Plan a cast melt's untested specimens again, from all that is known of it now.

    Options that are not given stay as they were for the melt's batch.
    """
    source = click.get_current_context().get_parameter_source
    given = {n: value for n, value in options.items() if source(n) != ParameterSource.DEFAULT}
    campaign.next(melt, deliver=partial(show_proposal, campaign, fmt), **given)


def show_proposal(campaign: "Campaign", fmt: str, proposal: "Proposal") -> None:
    """Flushes its output, so that a full disk or a closed pipe is known before it is recorded."""
    show_plan(campaign, proposal.rows, fmt)
    show_table(proposal.pareto, title="Best so far (Pareto set)", aside=fmt != "table")
    sys.stdout.flush()
    for text in proposal.notes:
        note(text)


@click.command()
@format_option
@pass_campaign
def pending(campaign: "Campaign", fmt: str) -> None:
    """Print the pending work again, as a sheet to fill in."""
    rows = campaign.pending()
    show_plan(campaign, rows, fmt)
    if not rows:
        note("Nothing is pending.")


@click.command()
@click.argument("names", nargs=-1, metavar="[MELT|SPECIMEN]...")
@click.option("--failed", is_flag=True, help="The casting failed: never propose its like again.")
@click.option("--undo", is_flag=True, help="Bring back cancelled work, or a melt marked as failed.")
@format_option
@pass_campaign
def cancel(
    campaign: "Campaign", names: tuple[str, ...], failed: bool, undo: bool, fmt: str
) -> None:
    """Drop pending work: of the melts or specimens named, or all of it."""
    if undo and failed:
        raise click.UsageError("Give --undo or --failed, not both.")
    rows = campaign.reinstate(*names) if undo else campaign.cancel(*names, failed=failed)
    show_table(rows, fmt, first=LABELS)
    note(f"{'Brought back' if undo else 'Cancelled'} {len(rows)} pending specimen(s).")
    if failed:
        note("The casting is recorded as failed. Melts like it will be avoided.")
