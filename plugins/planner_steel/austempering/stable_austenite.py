"""C5: the austenite left after the hold survives cooling to room temperature.

The further a hold lies below Bs, the more bainite forms and the more carbon it pushes into the
austenite. That austenite's Ms_RA lies ``c·u + k·u²`` below the alloy's Ms, at an undercooling
``u = Bs - T_iso``. The model works on minus the undercooling that a drop corresponds to, so what
it learns is, in effect, each alloy's highest stable hold temperature. An interrupted hold counts as
the finished one, closer to Bs, that forms as much bainite.
"""

from dataclasses import replace

import numpy as np

from planner import Array, Constraint, Inequality, Prior, Quantity, Rows, Scale, Setting, hookimpl
from planner_steel import sources
from planner_steel.austempering import evidence, kinetics, state
from planner_steel.fitted import Figures, features, linear, load
from planner_steel.martensite_start import PLAUSIBLE

_DETECTION_LIMIT = 50.0
_VERY_COLD, _SQUEEZE = -50.0, 30.0
_ABOVE_MS = 2.0
"""K for each unit of the scale above Ms, so that an interval there holds a reading's scatter."""


def _useful_undercooling(rows: Rows) -> Array:
    """The undercooling that enriches the austenite. Carbides cap it where silicon is short."""
    return np.minimum(state.undercooling(rows), 130 * np.exp(-2 * rows["carbides"]))


def _undercooling_reached(rows: Rows, finally_reached: Array) -> Array:
    """The undercooling of the finished hold that leaves the same austenite, by the lever rule."""
    progress, doubling = kinetics.progress(rows), state.doubling(rows)
    return progress * finally_reached * doubling / (doubling + (1 - progress) * finally_reached)


def _on_scale(rows: Rows, finally_reached: Array) -> Array:
    """Ms_RA on its scale. After a hold below Ms, it cannot lie above the hold's temperature."""
    scaled = -_undercooling_reached(rows, finally_reached)
    cold = np.flatnonzero(rows["T_iso"] < rows["Ms"])
    at_hold = SCALE.forward(rows["T_iso"][cold], Rows(Ms=rows["Ms"][cold]))
    scaled[cold] = np.minimum(scaled[cold], at_hold)
    return scaled


def after_hold(rows: Rows, finished: Array) -> Array:
    """Ms_RA after each row's hold, from that after a finished one. Both are in °C."""
    finally_reached = np.maximum(-SCALE.forward(finished, rows), 0)
    return SCALE.back(_on_scale(rows, finally_reached), rows)


def _squeezed(temperature: Array) -> Array:
    """The square law would soon pass absolute zero, so it goes on as a logarithm when very cold."""
    beyond = np.maximum(_VERY_COLD - temperature, 0)
    return np.maximum(temperature, _VERY_COLD) - _SQUEEZE * np.log1p(beyond / _SQUEEZE)


def _unsqueezed(temperature: Array) -> Array:
    beyond = np.maximum(_VERY_COLD - temperature, 0)
    return np.maximum(temperature, _VERY_COLD) - _SQUEEZE * np.expm1(beyond / _SQUEEZE)


def undercooling_scale(c: float, k: float) -> Scale:
    """The scale of Ms_RA. A value above Ms can only be scatter, so there it is a straight line."""

    def forward(ms_ra: Array, rows: Rows) -> Array:
        drop = rows["Ms"] - _unsqueezed(ms_ra)
        root = (np.sqrt(c**2 + 4 * k * np.maximum(drop, 0)) - c) / (2 * k)
        return -np.where(drop > 0, root, drop / _ABOVE_MS)

    def back(scaled: Array, rows: Rows) -> Array:
        change = np.where(scaled < 0, c * scaled - k * scaled**2, _ABOVE_MS * scaled)
        return _squeezed(rows["Ms"] + change)

    return Scale(forward, back)


SCALE = undercooling_scale(load("Ms_RA")["c"], load("Ms_RA")["k"])


def _leverage(rows: Rows) -> Array:
    """How much alloys can differ: not at all above Bs, and 1 where the austenite turns stable."""
    return 1.6 * np.tanh(_undercooling_reached(rows, _useful_undercooling(rows)) / 115)


def terms(rows: Rows) -> dict[str, Array]:
    """What may shift an alloy's highest stable hold."""
    return linear(rows, "C Si Mn Cr Mo Al V Ni Bs")


def prior(figures: Figures) -> Prior:
    plain = Prior.fitted(
        lambda rows: _on_scale(rows, _useful_undercooling(rows)),
        lambda rows: features(terms, rows) * _leverage(rows)[:, None],
        figures,
    )
    return replace(plain, stretch=lambda rows: 0.3 + 0.7 * _leverage(rows))


@hookimpl
def planner_quantities() -> list[Quantity]:
    return [
        Quantity(
            "Ms_RA",
            "°C",
            "Martensite start temperature of the austenite left after the hold",
            plausible=PLAUSIBLE,
            prior=prior(load("Ms_RA")),
            readable=(_DETECTION_LIMIT, np.inf),
            readable_settings=("detection_limit", ""),
            per="specimen",
            inputs=state.INPUTS,
            scale=SCALE,
            needs=state.NEEDS,
            evidence=evidence.stable_austenite,
            at_most="Ms",
            monotone={"T_iso": 1},
            sources=[sources.REFERENCE_MELTS],
        )
    ]


@hookimpl
def planner_constraints() -> list[Constraint]:
    limit = Setting(_DETECTION_LIMIT, "The lowest Ms_RA that the dilatometer can detect, in °C")
    return [
        Constraint(
            "stable_austenite",
            "The austenite left after the hold forms no martensite on cooling",
            [Inequality("Ms_RA", "<", "detection_limit")],
            settings={"detection_limit": limit},
            templates=("austempering",),
        )
    ]
