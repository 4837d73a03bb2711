"""Commands that make, copy, inspect and serve a set-up."""

import gc
import os
import tempfile
from functools import partial
from pathlib import Path

import click

from planner._util.extras import require
from planner.campaign import Campaign
from planner.cli.options import FOLDER, PATH, command
from planner.cli.output import format_option, note, show_table
from planner.cli.planning import show_proposal
from planner.cli.recording import show_ingested
from planner.problem import registry
from planner.problem.sources import GITHUB, credits, download
from planner.workflow.inputs import weekly_sheets


@click.command()
@click.argument("folder", metavar="[DIR]", required=False, type=PATH)
@format_option
def demo(folder: Path | None, fmt: str) -> None:
    """Replay seven real melts as a campaign, and propose the next week.

    The campaign is kept if DIR is given. With --format csv or json, only the proposal is printed.
    """

    def say(text: str) -> None:
        click.secho(f"== {text}\n", bold=True, err=fmt != "table")

    with tempfile.TemporaryDirectory() as scratch:
        campaign = Campaign.create(folder or scratch, reference=False)
        say("A new campaign, with the literature priors only")
        for week, sheet in enumerate(weekly_sheets(campaign.study), 1):
            outcome = campaign.ingest(sheet)
            melts = ", ".join(dict.fromkeys(row["melt"] for row in outcome.results))
            say(f"Week {week}: melts {melts} of Schuscha et al. (2025)")
            if fmt == "table":
                show_ingested(outcome, fmt)
        say("Next week: three new steels that should work")
        campaign.propose(goal="find", deliver=partial(show_proposal, campaign, fmt))
    note(f"Go on with: planner -C {folder} status" if folder else "To keep it: planner demo DIR")


def _templates() -> list[dict[str, str]]:
    templates = registry.load().templates.values()
    return [{"template": t.name, "description": t.description} for t in templates]


class _Init(click.Command):
    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Templates"):
            formatter.write_dl([(row["template"], row["description"]) for row in _templates()])


@click.command(cls=_Init)
@click.argument("folder", metavar="[DIR]", required=False, type=PATH)
@click.option("--template", default="austempering", show_default=True, help="Kind of campaign.")
@click.option("--without", multiple=True, metavar="CONSTRAINT", help="Leave a constraint out.")
@click.option("--no-reference", is_flag=True, help="Leave out the published melts.")
@format_option
def init(
    folder: Path | None, template: str, without: list[str], no_reference: bool, fmt: str
) -> None:
    """Make a campaign in DIR. Without DIR, list the templates."""
    if folder is None:
        show_table(_templates(), fmt)
        note("Make a campaign with: planner init DIR --template TEMPLATE")
        return
    place = click.get_current_context().obj / folder
    Campaign.create(place, template, without, not no_reference)
    note(f"Look over {place / 'campaign.toml'}, then: planner -C {place} propose")


@command()
@click.argument("folder", metavar="DIR", type=PATH)
def export(campaign: Campaign, folder: Path) -> None:
    """Write the whole campaign to open files in DIR."""
    campaign.export(folder)
    note(f"Exported to {folder}. results.csv has the results; `planner restore` rebuilds it all.")


@click.command()
@click.argument("source", metavar="EXPORT", type=PATH)
@click.argument("folder", metavar="DIR", type=PATH)
def restore(source: Path, folder: Path) -> None:
    """Rebuild a campaign in DIR from an export."""
    Campaign.restore(source, folder)
    note(f"Restored to {folder}.")


@click.command()
@format_option
def plugins(fmt: str) -> None:
    """List what is installed, from where, and whether it loads."""
    rows = [
        {name: getattr(plugin, name) for name in ("name", "distribution", "version", "module")}
        | {"status": f"failed: {plugin.error}" if plugin.error else "ok"}
        | {"provides": ", ".join(plugin.provides)}
        for plugin in registry.load().plugins
    ]
    show_table(rows, fmt)


@click.command()
@click.argument("quantities", nargs=-1, metavar="[QUANTITY]...")
@click.option(
    "--download",
    "folder",
    type=FOLDER,
    metavar="DIR",
    help="Fetch the public files into DIR, each checked against its pinned checksum.",
)
@click.option("--mirror", default=GITHUB, show_default=True, metavar="URL", help="Where from.")
@format_option
def sources(quantities: tuple[str, ...], folder: Path | None, mirror: str, fmt: str) -> None:
    """List the data behind each prior, with its credit. Needs no campaign."""
    records = credits(registry.load(), quantities)
    if folder:
        fetched, present = download(registry.load(), folder, quantities, mirror)
        note(f"Files in {folder}: {fetched} downloaded, {present} there already.")
    if not records:
        note("No published data is listed for this.")
    if fmt != "table":
        show_table(records, fmt)
        return
    for record in records:
        click.secho(record["source"], bold=True)
        for name, value in list(record.items())[1:]:
            if value:
                click.echo(f"  {name:<11} {value}")
        click.echo()


@command()
@click.option("--port", default=8000, type=click.IntRange(0, 65535), help="Default: 8000. 0: any.")
@click.option("--host", default="127.0.0.1", show_default=True, help="Any other needs a token.")
@click.option(
    "--token",
    envvar="PLANNER_TOKEN",
    show_envvar=True,
    # click takes an empty variable for none, which would open the service without a password.
    default=lambda: os.environ.get("PLANNER_TOKEN"),
    help="The password of the page and the API, of 16 characters or more.",
)
def serve(campaign: Campaign, port: int, host: str, token: str | None) -> None:
    """Serve the campaign as a web page and a JSON API, and watch its drop folder."""
    for module in ("fastapi", "python_multipart", "uvicorn"):
        require(module, "web")
    from planner.web.server import run  # It needs that extra.

    gc.set_threshold(50_000)  # Unlike a command, a server runs long enough to need the collector.
    run(campaign, host, port, token, note)
