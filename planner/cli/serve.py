"""``planner serve``: the web page, the JSON API and the drop folder."""

import gc
import os
from typing import TYPE_CHECKING

import click

from planner._util.extras import require
from planner.cli.options import pass_campaign
from planner.cli.output import note

if TYPE_CHECKING:
    from planner.campaign import Campaign


@click.command()
@click.option(
    "--port",
    default=8000,
    show_default=True,
    type=click.IntRange(0, 65535),
    help="0: any free one.",
)
@click.option(
    "--host",
    default="127.0.0.1",
    show_default=True,
    metavar="ADDRESS",
    help="Any address that other computers can reach needs a token.",
)
@click.option(
    "--token",
    envvar="PLANNER_TOKEN",
    show_envvar=True,
    # click takes an empty variable for none, which would open the service without a password.
    default=lambda: os.environ.get("PLANNER_TOKEN"),
    help="The password of the page and the API, of 16 characters or more.",
)
@pass_campaign
def serve(campaign: "Campaign", port: int, host: str, token: str | None) -> None:
    """Serve the campaign as a web page and a JSON API, and watch its drop folder."""
    for module in ("fastapi", "python_multipart", "uvicorn"):
        require(module, "web")
    from planner.web.server import run

    gc.set_threshold(50_000)  # Unlike a command, a server runs long enough to need the collector.
    run(campaign, host, port, token, note)
