"""The campaign for parts that are cooled in one go, with no hold."""

from dataclasses import replace

import click
import numpy as np

from planner import Array, Quantity, Range, Rows, Scores, Template, Variable, hookimpl
from planner_steel import alloys, bars
from planner_steel.cooling import austenite, rates, shares, strength, temperatures
from planner_steel.cooling.commands import cct, jominy, ttt
from planner_steel.fitted import Figures


@hookimpl
def planner_variables() -> list[Variable]:
    rate = Variable(
        "cooling_rate",
        "K/s",
        "Mean cooling rate from 800 to 500 °C",
        plausible=(1e-4, 3000),
        log=True,
        apart=0.2,
        templates=austenite.TEMPLATES,
        follows=("diameter_mm", "medium"),
        rule=_bar_rate,
    )
    diameter = Variable("diameter_mm", "mm", "Diameter of a long round bar", (0.1, 5000), log=True)
    medium = Variable("medium", "", "What the bar cools in", choices=tuple(bars.MEDIA))
    of_bar = (replace(each, templates=austenite.TEMPLATES) for each in (diameter, medium))
    return [rate, *of_bar, *austenite.VARIABLES]


def _bar_rate(rows: Rows) -> Array:
    heat_transfer = np.take(list(bars.MEDIA.values()), rows["medium"].round().astype(int))
    return bars.centre_rate(rows["diameter_mm"], heat_transfer)


def quantities(figures: Figures) -> list[Quantity]:
    """Each with its errors on sources that were left out of a fit, if the figures have them."""
    modules = (rates, temperatures, shares, strength)
    found = {each.name: each for module in modules for each in module.quantities(figures)}
    for name, scores in figures.get("scores", {}).items():
        found[name] = replace(
            found[name], prior=replace(found[name].prior, scores=Scores(**scores))
        )
    return list(found.values())


@hookimpl
def planner_quantities() -> list[Quantity]:
    return quantities(rates.shipped_figures())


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
                *temperatures.TEMPERATURES,
                *shares.SHARES,
                "HV",
                "UTS",
                "Ys",
            ),
            constraints=("austenitization", "ferrite_free"),
            sum_limit=alloys.SUM_LIMIT,
            reference=alloys.REFERENCE,
            prices=alloys.PRICES,
            casting_risk=alloys.casting_risk,
            gained={2: ("HV",), 3: (*shares.SHARES, "UTS", "Ys")},
            usual_most=alloys.USUAL_MOST,
            always_present=alloys.ALWAYS_PRESENT,
            doses=alloys.DOSES,
            residuals=alloys.RESIDUALS,
            check_alloy=alloys.not_a_steel,
        )
    ]
