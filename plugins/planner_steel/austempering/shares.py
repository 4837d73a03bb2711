"""The shares of bainite, martensite and retained austenite at room temperature.

They add up to 100 % whatever a lab measures, because only two things are learned: the retained
austenite, and how much of the rest is martensite. The other two shares follow from these.
"""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from planner import ANGULAR, Array, Formula, Need, Prior, Quantity, Results, Rows, Scale
from planner_steel import sources
from planner_steel.austempering import evidence, stable_austenite, state
from planner_steel.fitted import Form, features, load, needs, remembering

ROOT = Scale(lambda x, _: np.sign(x) * np.sqrt(np.abs(x)), lambda root, _: root * np.abs(root))
"""Small percentages scatter less than large ones, and unlike a logarithm this allows a 0."""

RATIO = "martensite_ratio"

_FINISHED = 6.0
"""A hold of so many times the expected t90 is surely finished."""
_METALLOGRAPHY = 0.06
"""The scatter of a counted share on the angular scale: 6 points at 50 %."""


def _finished_hold(rows: Rows) -> Array:
    return np.maximum(rows["hold_s"], _FINISHED * rows["t90"])


COOLED = {"finished_Ms_RA": Need("Ms_RA", at={"hold_s": _finished_hold})}
"""The need for a finished hold's Ms_RA. With the row's own, a doubt about t90 would enter twice."""
_READ = (*state.ELEMENTS, *state.INPUTS, "hold_s_assumed", *state.NEEDS, *COOLED)


def _martensite(rows: Rows) -> Array:
    return (1 - rows["RA"] / 100) * rows[RATIO] / 100


def _bainite(rows: Rows) -> Array:
    return 1 - rows["RA"] / 100 - _martensite(rows)


def of_specimen(
    name: str, description: str, prior: Prior, more_needs: dict[str, Need], **fields: Any
) -> Quantity:
    """A property that follows the specimen's state. It is in %, unless ``fields`` say otherwise."""
    percentage = Quantity(
        name,
        "%",
        description,
        plausible=(0, 100),
        prior=prior,
        per="specimen",
        inputs=state.OTHER_STRUCTURE_INPUTS,
        needs=state.NEEDS | state.OTHER_STRUCTURE_NEEDS | more_needs,
        evidence=partial(evidence.property_as_written, name),
        withheld=state.other_structure,
        templates=("austempering",),
    )
    return replace(percentage, **fields)


def after_cooling(rows: Rows) -> Array:
    """Bainite, martensite and retained austenite by formula, for rows with the need ``COOLED``."""
    return _cooled(np.array([rows.get(name, np.zeros(rows.count)) for name in _READ]))


@partial(remembering, calls=1 + 2 * len(state.NEEDS | COOLED))
def _cooled(columns: Array) -> Array:
    """Five properties ask for this in turn: at the centres of the needs, and with each moved."""
    rows = Rows(zip(_READ, columns, strict=True))
    return state.after_cooling(rows, stable_austenite.after_hold(rows, rows["finished_Ms_RA"]))


def _root_austenite(rows: Rows) -> Array:
    return np.sqrt(100 * after_cooling(rows)[2])


def _austenite_doubts(rows: Rows) -> Array:
    """The regression's doubts count as far as bainite formed, and martensite's for the rest."""
    formed, fresh, _ = after_cooling(rows)
    # They count in full from 60 % bainite and 12 % austenite (3.5 on the root scale) on.
    weight = np.minimum(formed / 0.6, 1) * _root_austenite(rows).clip(max=3.5) / 3.5
    return np.array([weight, 0.5 * fresh])


def mixed_prior(name: str, mean: Formula, terms: Form, doubts: Formula) -> Prior:
    """The prior of a property whose fitted regression describes only the specimen's bainite.

    ``doubts`` gives the weight of the regression's uncertainty, and martensite's own uncertainty.
    """
    fitted = Prior.fitted(mean, partial(features, terms), load(name))

    def basis(rows: Rows) -> Array:
        assert fitted.basis
        weight, of_martensite = doubts(rows)
        return np.column_stack([fitted.basis(rows) * weight[:, None], of_martensite])

    return replace(fitted, basis=basis)


def _ratio_angle(rows: Rows) -> Array:
    formed, hard, _ = after_cooling(rows)
    return ANGULAR.forward(100 * hard / np.maximum(hard + formed, 1e-9), rows)


def _ratio_doubts(rows: Rows) -> Array:
    """The ratio's basis: a mixture is less sure than a pure structure, as is the curve's shape."""
    angle = _ratio_angle(rows)
    return np.column_stack([0.12 * np.sin(2 * angle), 0.05 * np.sin(4 * angle)])


def _ratio_from(name: str, results: Results) -> evidence.Proof:
    """What a counted share says of the ratio, given the austenite as measured or by formula."""
    low, high = evidence.property_as_written(name, results)
    austenite = (100 * after_cooling(results.rows)[2]).clip(results.low["RA"], results.high["RA"])
    rest = np.maximum(100 - austenite, 1)
    low, high = (100 * end / rest for end in (low, high))
    if name == "f_bainite":
        low, high = 100 - high, 100 - low
    low, high = (np.where(np.isinf(end), end, end.clip(0, 100)) for end in (low, high))
    return low, high


def _share(name: str, phase: str, share: Formula, alias: str) -> Quantity:
    prior = Prior(lambda rows: ANGULAR.forward(100 * share(rows), rows), noise=_METALLOGRAPHY)
    return of_specimen(
        name,
        f"{phase} at room temperature",
        prior,
        needs("RA", RATIO),
        scale=ANGULAR,
        corrected=False,
        teaches={RATIO: partial(_ratio_from, name)},
        aliases=(f"{phase.lower()} fraction", alias),
        is_share=True,
    )


def quantities() -> list[Quantity]:
    ratio = Prior(
        _ratio_angle,
        _ratio_doubts,
        residual=0.04,
        lengthscales=load("RA")["lengthscales"] | {"hold_s": 0.5},
        lab=0.02,
        melt=0.02,
        noise=_METALLOGRAPHY,
    )
    austenite = mixed_prior("RA", _root_austenite, state.austenite_terms, _austenite_doubts)
    return [
        of_specimen(
            "RA",
            "Retained austenite",
            austenite,
            COOLED,
            scale=ROOT,
            aliases=("retained austenite",),
            sources=[sources.TENSILE_TESTS],
            is_share=True,
        ),
        of_specimen(
            RATIO,
            "Martensite, as a share of bainite and martensite together",
            ratio,
            COOLED,
            scale=ANGULAR,
            evidence=evidence.nothing,
            hidden=True,
        ),
        _share("f_bainite", "Bainite", _bainite, "Bainitanteil"),
        _share("f_martensite", "Martensite", _martensite, "Martensitanteil"),
    ]
