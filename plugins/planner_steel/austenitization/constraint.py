"""C1: the furnace can turn the alloy into austenite and nothing else."""

import click

from planner import Constraint, Inequality, Prior, Quantity, Setting, Variable, hookimpl
from planner_steel.austenitization import soak
from planner_steel.austenitization.priors import shipped_priors, window_priors
from planner_steel.austenitization.retraining import fit_window
from planner_steel.fitted import needs
from planner_steel.sources import MATCALC


@hookimpl
def planner_variables() -> list[Variable]:
    return [soak.UNDISSOLVED, soak.T_SOAK, soak.SOAK_S]


@hookimpl
def planner_quantities() -> list[Quantity]:
    lower_edge, width = shipped_priors()
    return [
        Quantity(
            "T_austenite",
            "°C",
            "Lowest temperature at which austenite is the only phase, microalloy carbides apart",
            plausible=(500, 1600),
            prior=lower_edge,
            inputs=("undissolved", "soak_s"),
            refit=lambda figures: window_priors(figures)[0],
            sources=[MATCALC],
        ),
        Quantity(
            "austenite_window",
            "K",
            "Width of the single-phase austenite range; below 0 if the alloy has none",
            plausible=(-1000, 1000),
            prior=width,
            inputs=("undissolved", "soak_s"),
            refit=lambda figures: window_priors(figures)[1],
            sources=[MATCALC],
        ),
        Quantity(
            "T_austenite_end",
            "°C",
            "Upper end of that range, where ferrite returns or the alloy starts to melt",
            plausible=(-500, 2600),
            prior=Prior(lambda rows: rows["T_austenite"] + rows["austenite_window"]),
            needs=needs("T_austenite", "austenite_window"),
        ),
        Quantity(
            "soak_temperature",
            "°C",
            "the soak",
            plausible=(0, 2000),
            # A hair less, so that a soak at the limit itself passes.
            prior=Prior(lambda rows: rows["T_soak"] - 0.001),
            per="specimen",
            inputs=("T_soak",),
            hidden=True,
        ),
    ]


@hookimpl
def planner_constraints() -> list[Constraint]:
    furnace = Setting(1200, "°C, the hottest that the furnace can hold", (0, 1450))
    allowed = soak.UNDISSOLVED
    particles = Setting(allowed.default, allowed.description, allowed.plausible)
    return [
        Constraint(
            "austenitization",
            "The soak leaves nothing but austenite, and the furnace can reach it",
            [
                Inequality("T_austenite", "<", "furnace_limit"),
                Inequality("T_austenite", "<", "T_soak"),
                Inequality("T_austenite_end", ">", "T_soak"),
                Inequality("austenite_window", ">", 0),
                Inequality("soak_temperature", "<", "furnace_limit"),
            ],
            settings={"furnace_limit": furnace, "undissolved": particles},
            advice={"T_soak": soak.planned_temperature},
        )
    ]


@hookimpl
def planner_commands() -> list[click.Command]:
    return [fit_window]
