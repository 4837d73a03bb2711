"""What is believed of each formula before its fit, and how a lab may depart from it after."""

import numpy as np

from planner import LOG, Array, Rows, Scale
from planner.models.alloys import alloy_groups
from planner_steel import bainite_start
from planner_steel.austempering import kinetics, shares, state, tensile
from planner_steel.fitted import Form
from scripts.priors.bainite.corrections import Corrections
from scripts.priors.bainite.fitting import Recipe
from scripts.priors.common import Normal, same

FLOORS = {"C": 0.1, "Si": 0.5, "Mn": 0.4, "Cr": 0.4, "Mo": 0.5, "Al": 0.5, "V": 0.15, "Ni": 0.5}
LENGTHSCALES = {"C": 0.5, "Si": 2.5, "Mn": 2.0, "Cr": 2.0, "Mo": 2.0, "Al": 2.0, "Ni": 3.0}

# The priors of the coefficients are round figures near those of the usual equations, held loosely.
BS = Recipe(
    "Bs",
    bainite_start.terms,
    priors={
        "constant": Normal(830, 200),
        "carbon": Normal(-270, 110),
        "Si": Normal(-15, 15),
        # The data end at 2.2 wt.%. This is halfway between the slope going on and levelling off.
        "Si above 2": Normal(10, 10),
        "Mn": Normal(-80, 30),
        "Cr": Normal(-65, 30),
        "Mo": Normal(-60, 30),
        "Al": Normal(20, 20),
        "V": Normal(0, 40),
        "Ni": Normal(-35, 20),
        # Both as they act on Ms beside nickel, in Barbier's equation. Few rows have either.
        "Co": Normal(8, 4),
        "Cu": Normal(-28, 15),
        "any B": Normal(0, 10),
        "any Nb": Normal(0, 10),
    },
    # Each source reads Bs its own way, and one of them only to the nearest 50 K.
    errors=lambda rows: 12.0**2 * (np.eye(rows.count) + same(rows["Source"])),
    drifts={"carbon": 35, "Si": 6, "Mn": 7, "Cr": 6, "Mo": 8, "Al": 8, "V": 20, "Co": 7},
    floors=FLOORS,
    # The steels of one source scatter by 16 K about a smooth function, at the greatest likelihood.
    # The usual errors of an analysis explain 7 K of that. The rest is in the reading.
    departures={
        "residual": 21,
        "lengthscales": LENGTHSCALES | {"Mn": 1.5},
        "lab": 15,
        "melt": 7,
        "noise": 14,
    },
    corrections=Corrections(
        {"C": 0.25, "Si": 0.7, "Mn": 0.8, "Cr": 1.2, "Mo": 0.4, "Ni": 3},
        count=32,
        size=22,
        variances=lambda rows: np.full(rows.count, 13.0**2),
        trends=bainite_start.TRENDS,
        # Among the silicon steels, corrections only followed the quirks of single sources.
        silicon_limit=1.0,
    ),
    spans={"Al": (0, 1.5), "Co": (0, 4)},
    # A lab is a new source, and within one source the errors are far smaller. So are those
    # of the handbooks' steels, which have little silicon.
    families=lambda rows: rows["Source"],
    scored=lambda rows: rows["Si"] > 0.9,
)


def _time_errors(rows: Rows) -> Array:
    """The 10 % and 50 % lines teach the effects of composition, but not the level."""
    alloy, percent = same(alloy_groups(rows)), same(rows["percent"])
    scatter = 0.1**2 * np.eye(rows.count) + 0.22**2 * alloy + 0.12**2 * alloy * percent
    # Nearly all the atlases' steels precipitate carbides, so they say little of the trend with
    # temperature in a silicon steel.
    terms = kinetics.terms(rows)
    unknown = [
        rows["percent"] == 10,
        rows["percent"] == 50,
        0.25 * (1 - rows["british"]),
        5 * (terms["1000/T"] - 1.6 - terms["1000/T, with carbides"]),
        5 * terms["cold"],
    ]
    return scatter + sum(np.outer(effect, effect) for effect in unknown)


T90 = Recipe(
    "t90",
    kinetics.terms,
    priors={
        "constant": Normal(0, 10),
        "C": Normal(2, 1.5, sign=1),
        "Mn": Normal(0.5, 0.3, sign=1),
        "Cr": Normal(0.35, 0.3, sign=1),
        "Mo": Normal(0.15, 0.3),
        "Al": Normal(-0.05, 0.15),
        "V": Normal(0, 0.4),
        "Ni": Normal(0.2, 0.2),
        # Cobalt raises the driving force; copper acts as a weaker nickel; boron slows nucleation.
        "Co": Normal(-0.12, 0.1),
        "Cu": Normal(0.15, 0.15),
        "any B": Normal(0.15, 0.2),
        "any Nb": Normal(0.05, 0.15),
        # These come from the scans of silicon steels; see docs/bainite.md.
        "Si": Normal(0.12, 0.07),
        "Si above 2": Normal(-0.15, 0.15),
        "1000/T": Normal(2, 0.3),
        "1000/T, with carbides": Normal(0, 2),
        "1000/T, unalloyed": Normal(0, 2),
        "C above 0.5, with carbides": Normal(0, 2),
        # From 300 to 200 °C, the atlases' high-carbon steels slow down by 2.8 decades per 1000/T.
        # They do so at any temperature, so their curves say nothing of this bend.
        "cold": Normal(0.8, 0.2),
        "log drive": Normal(-1, 0.01),
    },
    errors=_time_errors,
    drifts={"C": 0.4, "Mn": 0.1, "Cr": 0.08, "1000/T": 0.45, "cold": 0.3, "log drive": 0.2},
    floors=FLOORS | {"Si": 0.9},
    departures={
        "residual": 0.13,
        "lengthscales": LENGTHSCALES | {"T_iso": 200},
        "lab": 0.2,
        "melt": 0.07,
        "noise": 0.08,
    },
    scale=LOG,
    # Only what would speed the reaction up levels off. More Mn, Cr or Mo must go on slowing it.
    spans={"Al": (0, 1.5), "V": (0, 0.2), "Co": (0, 4)},
    scored=lambda rows: rows["percent"] == 90,
    one_lab=True,
)


def _property(quantity: str, terms: Form, scale: Scale, error: float, alloying: float) -> Recipe:
    """A recipe for one column of the tensile tests. All figures are on the quantity's scale.

    ``error`` is the miss on a new alloy and ``alloying`` the likely effect of 1 wt.% of an element.
    """

    def errors(rows: Rows) -> Array:
        return error**2 * (0.7 * same(alloy_groups(rows)) + 0.3 * np.eye(rows.count))

    elements = ["Si", "Mn", "Cr", "Mo", "Al", "V", "Ni"]
    others = ["hold", "log undercooling", "any Mo", "prior martensite", "Si × C"]
    return Recipe(
        quantity,
        terms,
        priors={
            "constant": Normal(0, 200 * error),
            "C": Normal(0, 5 * error),
            **dict.fromkeys(elements, Normal(0, alloying)),
            **dict.fromkeys(others, Normal(0, 2 * error)),
        },
        errors=errors,
        # Few of the tests have much Mo, Al or V.
        drifts=dict.fromkeys(elements, 0.3 * error)
        | {
            "C": error,
            "hold": 0.5 * error,
            "Mo": 0.7 * error,
            "Al": 0.5 * error,
            "V": 2 * error,
        },
        floors=FLOORS | {"T_iso": 30},
        departures={
            "residual": 0.5 * error,
            "lengthscales": LENGTHSCALES | {"T_iso": 120},
            # A judgement: castings' ductility and X-rays' austenite differ most between labs.
            "lab": (0.5 if quantity == "Ys" else 1.0) * error,
            "melt": 0.25 * error,
            "noise": 0.45 * error,
        },
        scale=scale,
        levels_off=True,
        # The tests' errors do not show how a casting lab's strength and ductility may differ.
        one_lab=True,
    )


TENSILE = [
    _property("Ys", tensile.matrix_terms, LOG, error=0.048, alloying=0.03),
    _property("UEL", tensile.matrix_terms, shares.ROOT, error=0.48, alloying=0.35),
    _property("RA", state.austenite_terms, shares.ROOT, error=0.9, alloying=0.05),
]
