"""Strength, ductility and hardness, as those of a mixture of three constituents.

The *matrix* is bainite with its films of austenite and any martensite that the hold has tempered;
its properties are fitted on published finished holds. *Fresh martensite* is hard and brittle.
*Blocks* of austenite, where too little bainite formed to divide them, are soft.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from planner import LOG, Array, Formula, Prior, Quantity, Results, Rows, hookimpl
from planner_steel import sources, structure
from planner_steel.austempering import evidence, shares, state
from planner_steel.austempering.holds import Holds
from planner_steel.fitted import Terms, load, needs, regression_mean

_FILMS = 1.0
"""The most austenite that counts as films, for each part of bainite."""
_UNTEMPERED, _TEMPERED = 50.0, 200.0
"""°C of a hold that leaves earlier martensite as it is, and of one that makes it matrix."""
_YIELD_RATIO = 0.68
"""The yield strength of untempered martensite over its tensile strength."""
_AUSTENITE_YIELD = 400.0
_HEADROOM = 1.2
"""No specimen is this many times harder than martensite is by its formula."""
_SOAK_EFFECTS = {"MPa": 0.06, "HV": 0.05, "%": 0.5}
"""How much coarser grains may do from the coolest usual soak to the hottest, on each scale."""
_MOSTLY = 0.5
"""From this share of fresh martensite on, a tensile specimen may break before it necks."""
_LENGTHSCALES = load("Ys")["lengthscales"] | {shares.RATIO: 60}
"""The share of martensite is among them: what a lab finds in bainite says little of martensite."""


def constituents(rows: Rows) -> tuple[Array, Array, Array]:
    """The shares of matrix, fresh martensite and blocks of austenite.

    Metallography corrects the martensite. The austenite is the formula's: an X-ray lab's offset
    says nothing of how soft the steel is.
    """
    austenite = shares.after_cooling(rows)[2]
    martensite = (1 - austenite) * rows[shares.RATIO] / 100
    tempered = np.interp(rows["T_iso"], [_UNTEMPERED, _TEMPERED], [0, 1])
    fresh = np.maximum(martensite - tempered * state.martensite_before_hold(rows), 0)
    blocks = np.maximum(austenite - _FILMS * (1 - austenite - fresh), 0)
    return 1 - fresh - blocks, fresh, blocks


def matrix_terms(rows: Rows) -> Terms:
    """The terms of the matrix's Ys and UEL: the alloy's, and the hold, which sets its fineness."""
    hold = np.minimum(rows["T_iso"], rows["Bs"] - state.FULL_BAINITE)
    return state.alloy_terms(rows) | {"hold": hold / 100}


def _martensite_strength(rows: Rows) -> Array:
    return structure.tensile_strength(structure.martensite_hardness(rows["C"]))


def _log_yield(rows: Rows, mixed: tuple[Array, Array, Array], of_matrix: Array) -> Array:
    """log10 Ys of the mixture. It is a mean of logarithms, since the softer part yields first."""
    matrix, fresh, blocks = mixed
    return structure.mixture(
        (matrix, of_matrix),
        (fresh, np.log10(_YIELD_RATIO * _martensite_strength(rows))),
        (blocks, np.log10(_AUSTENITE_YIELD)),
    )


def log_yield_strength(rows: Rows) -> Array:
    return _log_yield(rows, constituents(rows), regression_mean(matrix_terms, load("Ys"), rows))


def _log_tensile_strength(rows: Rows) -> Array:
    """log10 UTS of the mixture. The matrix takes over what the lab has learned of ``Ys``.

    Its retained austenite yields early and hardens much, whatever the level of strength.
    """
    of_matrix = regression_mean(matrix_terms, load("Ys"), rows)
    matrix, fresh, blocks = mixed = constituents(rows)
    matrix_yield = rows["Ys"] * 10 ** (of_matrix - _log_yield(rows, mixed, of_matrix))
    return np.log10(
        structure.mixture(
            (matrix, 520 + 0.95 * matrix_yield),
            (fresh, _martensite_strength(rows)),
            (blocks, structure.tensile_strength(structure.AUSTENITE_HARDNESS)),
        )
    )


def root_elongation(rows: Rows) -> Array:
    """The square root of UEL. Each tenth of fresh martensite costs about 12 % of the matrix's."""
    return regression_mean(matrix_terms, load("UEL"), rows) * (1 - 0.6 * constituents(rows)[1])


def _mixed(mean: Formula, name: str, martensite_doubt: float) -> Prior:
    """The regression's doubts count by the share of matrix, and martensite has one of its own."""
    sizes = np.array([[1], [martensite_doubt]])
    return shares.mixed_prior(name, mean, matrix_terms, lambda rows: sizes * constituents(rows)[:2])


def _strength_doubts(rows: Rows) -> Array:
    """Decades by which the tensile strength may depart from what Ys suggests."""
    matrix, fresh, blocks = constituents(rows)
    of_matrix = [
        0.08 * (rows["C"] - 0.5),
        0.025 * (rows["T_iso"] - 330) / 100,
        0.012 * (rows["Si"] - 1.6),
        0.012 * (rows["Mn"] + rows["Cr"] - 2.3),
        0.02 * rows["Mo"],
        0.015 * rows["Al"],
        np.full(rows.count, 0.025),
    ]
    return np.array([*(matrix * doubt for doubt in of_matrix), 0.02 * fresh, 0.15 * blocks]).T


def _strength_withheld(rows: Rows) -> Array:
    """Where the specimen is mostly martensite that is too hard for a tensile test."""
    hard = structure.martensite_hardness(rows["C"]) > structure.HARDEST_TESTED
    return state.other_structure(rows) | (hard & (constituents(rows)[1] > _MOSTLY))


def _elongation_withheld(rows: Rows) -> Array:
    """The formula is the matrix's. Martensite breaks far sooner, and austenite far later."""
    return state.other_structure(rows) | (constituents(rows)[0] < 1 - _MOSTLY)


def _elongation_evidence(results: Results) -> evidence.Proof:
    """UEL counts as written, unless the hold is known to have left mostly brittle martensite."""
    holds = Holds(results)
    brittle = (holds.interrupted | holds.above_bs) & (constituents(results.rows)[1] > _MOSTLY)
    return evidence.only(~brittle, *evidence.property_as_written("UEL", results))


def _property(
    name: str, unit: str, description: str, prior: Prior, on: Sequence[str] = (), **fields: Any
) -> Quantity:
    """A mechanical property that builds ``on`` other quantities, and learns the soak's effect."""
    prior = replace(prior, lengthscales=_LENGTHSCALES, effects={"T_soak": _SOAK_EFFECTS[unit]})
    fields = {"unit": unit, "scale": LOG, "sources": [sources.TENSILE_TESTS]} | fields
    more = shares.COOLED | needs(shares.RATIO, *on)
    return shares.of_specimen(name, description, prior, more, learns=("T_soak",), **fields)


def _log_hardness(rows: Rows) -> Array:
    return np.log10(structure.hardness(rows["UTS"]))


@hookimpl
def planner_quantities() -> list[Quantity]:
    return [
        _property(
            "Ys",
            "MPa",
            "Yield strength",
            _mixed(log_yield_strength, "Ys", 0.06),
            plausible=(100, 3500),
            aliases=("yield strength", "Rp0.2", "Re"),
            withheld=_strength_withheld,
        ),
        _property(
            "UTS",
            "MPa",
            "Tensile strength",
            Prior(
                _log_tensile_strength, _strength_doubts, 0.02, lab=0.015, melt=0.008, noise=0.012
            ),
            on=["Ys"],
            plausible=(150, 4000),
            aliases=("tensile strength", "Rm"),
            withheld=_strength_withheld,
        ),
        _property(
            "HV",
            "HV",
            "Vickers hardness",
            Prior(_log_hardness, residual=0.012, lab=0.015, noise=0.012),
            # With the shares among its needs, every campaign that has hardness predicts them.
            on=["UTS", "HV_ceiling", "f_bainite", "f_martensite"],
            plausible=(80, 1200),
            aliases=("hardness", "Härte", "Vickers"),
            at_most="HV_ceiling",
        ),
        Quantity(
            "HV_ceiling",
            "HV",
            "The hardness that no treatment exceeds",
            plausible=(80, 1200),
            prior=Prior(lambda rows: _HEADROOM * structure.martensite_hardness(rows["C"])),
            hidden=True,
            templates=("austempering",),
        ),
        _property(
            "UEL",
            "%",
            "Uniform elongation",
            _mixed(root_elongation, "UEL", 1.0),
            scale=shares.ROOT,
            aliases=("uniform elongation", "Ag"),
            evidence=_elongation_evidence,
            withheld=_elongation_withheld,
        ),
    ]
