"""What ``analyze`` shares with ``ingest``."""

from typing import Any

from planner.campaign import Campaign
from planner.cli.options import params_of, plots_option
from planner.cli.output import save_plots as save_plots


def run_options(command: Any) -> Any:
    command = plots_option(command)
    command.__click_params__ += params_of(Campaign.ingest)[:-3:-1]
    return command
