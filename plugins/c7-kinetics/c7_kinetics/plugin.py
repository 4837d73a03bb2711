"""The constraint ``bainite_on_cooling``, and the fastest cooling that can meet it."""

import numpy as np

from planner import (
    LOG,
    Array,
    Constraint,
    Inequality,
    Need,
    Prior,
    Quantity,
    Rows,
    Setting,
    Variable,
    hookimpl,
)

_TEMPLATES = ("continuous-cooling",)
_USUAL_SHARE, _SHARES = 70.0, (1.0, 99.0)
_WANTED = "The share of bainite that a specimen must reach"
_EXPONENT, _AT_THE_START = 2.0, 0.01
_SLOWEST = 1e-4
"""K/s. At this rate, the bainite reaction gets as far as it ever does."""


def _most_bainite(rows: Rows) -> Array:
    """In %, were there no ferrite or pearlite."""
    return -100 * np.expm1(-(10 ** rows["final_extent"]))


def _log_bainite_rate(rows: Rows) -> Array:
    """Austin and Rickett's law, from the rate that just starts bainite to one that gives enough."""
    progress = np.minimum(rows["least_bainite"] / _most_bainite(rows), 0.999)
    slower = np.log10(progress / (1 - progress) / _AT_THE_START) / _EXPONENT
    return np.log10(rows["no_bainite_rate"]) - slower


@hookimpl
def planner_variables() -> list[Variable]:
    """The constraint's setting of the same name replaces the default."""
    return [
        Variable("least_bainite", "%", _WANTED, _SHARES, default=_USUAL_SHARE, templates=_TEMPLATES)
    ]


@hookimpl
def planner_quantities() -> list[Quantity]:
    return [
        Quantity(
            "bainite_rate",
            "K/s",
            "Fastest cooling that leaves time for the required bainite, ferrite and pearlite aside",
            plausible=(1e-12, 1e4),
            # The rest of its uncertainty comes with the needs.
            prior=Prior(_log_bainite_rate, lab=0.1, noise=0.12),
            per="specimen",
            inputs=("least_bainite",),
            scale=LOG,
            needs={
                "no_bainite_rate": Need("no_bainite_rate"),
                "final_extent": Need("bainite_extent", at={"cooling_rate": _SLOWEST}),
            },
            withheld=lambda rows: _most_bainite(rows) <= rows["least_bainite"],
            templates=_TEMPLATES,
        )
    ]


@hookimpl
def planner_constraints() -> list[Constraint]:
    return [
        Constraint(
            "bainite_on_cooling",
            "The cooling forms the share of bainite that the lab requires",
            [Inequality("f_bainite", ">", "least_bainite")],
            settings={"least_bainite": Setting(_USUAL_SHARE, f"{_WANTED}, in %", _SHARES)},
            joins=_TEMPLATES,
            # Most air-cooled bainitic steels have a little ferrite, and the share limits it.
            replaces=("ferrite_free",),
            templates=_TEMPLATES,
        )
    ]
