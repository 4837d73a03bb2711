"""The campaign for parts that are cooled in one go, with no hold."""

import click

from planner import Quantity, Range, Template, Variable, hookimpl
from planner_steel import alloys
from planner_steel.cooling import austenite, finishes, hardness, rates, starts
from planner_steel.cooling.commands import cct, jominy, ttt
from planner_steel.cooling.diagrams import EIGHT
from planner_steel.cooling.temperatures import with_scores
from planner_steel.fitted import Figures, load


@hookimpl
def planner_variables() -> list[Variable]:
    description = "Mean cooling rate from 800 to 500 °C"
    rate = Variable("cooling_rate", "K/s", description, plausible=(1e-4, 3000), log=True, apart=0.2)
    return [rate, *austenite.VARIABLES]


def quantities(ferrite: Figures, bainite: Figures, cct: Figures) -> list[Quantity]:
    """From the figures of ``critical_rate``, of ``no_bainite_rate``, and of all the rest."""
    rest = [*starts.quantities(cct), *finishes.quantities(cct), hardness.quantity(cct)]
    return [*rates.quantities(ferrite, bainite), *(with_scores(each, cct) for each in rest)]


@hookimpl
def planner_quantities() -> list[Quantity]:
    return quantities(load("critical_rate"), load("no_bainite_rate"), load("cct"))


@hookimpl
def planner_commands() -> list[click.Command]:
    return [ttt, cct, jominy]


@hookimpl
def planner_templates() -> list[Template]:
    return [
        Template(
            "continuous-cooling",
            "Steels that cool past ferrite and pearlite; to bainite, with the plugin c7-kinetics",
            elements=alloys.ELEMENTS,
            process={"cooling_rate": Range(0.1, 25, step=0.05)},
            quantities=(
                "critical_rate",
                "Ms",
                "Bs",
                "cooling_start",
                "cooling_finish",
                *EIGHT,
                "HV",
            ),
            constraints=("austenitization", "ferrite_free"),
            sum_limit=alloys.SUM_LIMIT,
            reference=alloys.REFERENCE,
            prices=alloys.PRICES,
            casting_risk=alloys.casting_risk,
            gained={2: ("HV",)},
        )
    ]
