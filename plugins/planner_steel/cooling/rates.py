"""The slowest coolings that keep one specimen's austenite from ferrite and pearlite, or bainite.

``critical_rate`` is a melt's, after an ordinary soak. Fine grains or deformation raise it, and
coarse grains lower it, to that specimen's ``no_ferrite_rate``.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from planner import LOG, Array, Need, Prior, Quantity, Results, Rows
from planner_steel import critical_rate
from planner_steel.austenitization import soak
from planner_steel.cooling import austenite, evidence
from planner_steel.cooling.austenite import STATE, TEMPLATES
from planner_steel.fitted import Figures, linear, load, needs, weighted_sum
from planner_steel.sources import ATLASES, COOLING_DIAGRAMS

_PER_ENERGY = 0.04
"""Decades by which 1 J/mol of stored energy is assumed to speed ferrite and pearlite up."""
_NOSE_DEPTH, _WARMEST_NOSE = 70.0, 490.0
_SEEN = {"C": (0.15, 0.6), "Si": (0, 2), "Mn": (0, 4), "Cr": (0, 2), "Al": (0, 1.8)}
"""wt.% in most steels in which the start of bainite was measured."""
_GRAIN_DOUBT, _ENERGY_DOUBT = 0.25, 0.04
"""Of the grain exponent and of ``_PER_ENERGY``."""


def shipped_figures() -> Figures:
    """All that is fitted for a cooling. Austempering shares the part under ``critical_rate``."""
    return {**load("cct"), "critical_rate": load("critical_rate")}


def hastening(rows: Rows, figures: Figures) -> Array:
    """Decades by which the state of the austenite speeds ferrite and pearlite up."""
    finer = -figures["grain_exponent"] * austenite.coarseness(rows)
    return finer + _PER_ENERGY * austenite.stored_energy(rows)


def _doubts(rows: Rows) -> Array:
    grain, energy = austenite.coarseness(rows), austenite.stored_energy(rows)
    return np.column_stack([_GRAIN_DOUBT * grain, _ENERGY_DOUBT * energy])


def log_ferrite_rate(rows: Rows, figures: Figures) -> Array:
    """log10 of a specimen's ``no_ferrite_rate``, from its melt's ``critical_rate``."""
    return np.log10(rows["critical_rate"]) + hastening(rows, figures)


def nose(rows: Rows) -> Array:
    """°C near which bainite is fastest, but no warmer than the holds that ``t90`` is fitted on."""
    return np.minimum(rows["Bs"] - _NOSE_DEPTH, _WARMEST_NOSE)


def log_bainite_rate(rows: Rows, figures: Figures) -> Array:
    """log10 of the slowest cooling without bainite, from ``t90`` at the ``nose``.

    By Scheil's rule that rate is a span of kelvin over a time. Carbon delays the reaction's end
    more than its start and manganese does the reverse, so the fitted span depends on the alloy.
    """
    contents = rows.having({name: rows[name].clip(*span) for name, span in _SEEN.items()})
    log_span = weighted_sum(linear(contents, " ".join(_SEEN)), figures["log_span"])
    finer = -figures["grain_exponent"] * austenite.coarseness(rows)
    return log_span - np.log10(rows["t90"]) + finer


def _run_rate(results: Results) -> Array:
    """NaN for a run that bounds no rate, because it has none or was soaked too cold."""
    rows = results.rows
    too_cold = soak.too_cold(rows, rows["T_austenite"])
    return np.where(too_cold, np.nan, rows.get("cooling_rate", np.nan))


def _evidence(name: str, results: Results) -> tuple[Array, Array]:
    shown = evidence.bainite if name == "no_bainite_rate" else evidence.ferrite_or_pearlite
    return evidence.bounded(name, results, _run_rate(results), *shown(results))


def _of_melt(figures: Figures, results: Results) -> tuple[Array, Array, Array]:
    """A run's bound, as it would be with ordinary grains.

    Deformation hastens ferrite by an unknown amount, so it can only show a rate to be fast enough.
    """
    coarseness = austenite.coarseness(results.rows)
    rate = _run_rate(results) * 10 ** (figures["grain_exponent"] * coarseness)
    formed, avoided = evidence.ferrite_or_pearlite(results)
    formed &= ~(austenite.stored_energy(results.rows) > 0)
    low, high = evidence.bounded("critical_rate", results, rate, formed, avoided)
    doubt = np.nan_to_num(rate) * np.log(10) * _GRAIN_DOUBT * np.abs(coarseness)
    return np.where(low == rate, low, -np.inf), np.where(high == rate, high, np.inf), doubt


def quantities(figures: Figures) -> list[Quantity]:
    ferrite, bainite = figures["critical_rate"], figures["no_bainite_rate"]
    of_melt = critical_rate.prior(ferrite)
    of_bainite = Prior.fitted(partial(log_bainite_rate, figures=bainite), None, bainite)
    rate = partial(
        Quantity,
        unit="K/s",
        plausible=(1e-9, 1e6),
        per="specimen",
        inputs=STATE,
        scale=LOG,
        sources=[COOLING_DIAGRAMS, ATLASES],
        templates=TEMPLATES,
    )
    return [
        rate(
            "no_ferrite_rate",
            description="Slowest cooling without ferrite or pearlite, for this soak and strain",
            prior=Prior(
                partial(log_ferrite_rate, figures=ferrite),
                _doubts,
                noise=of_melt.noise,
                scores=of_melt.scores,
            ),
            needs=needs("critical_rate", "Bs", "T_austenite"),
            evidence=partial(_evidence, "no_ferrite_rate"),
            teaches={"critical_rate": partial(_of_melt, ferrite)},
        ),
        rate(
            "no_bainite_rate",
            description="Slowest cooling without bainite, for this soak and strain",
            # Deformation is not assumed to matter, but the lab's results can show that it does.
            prior=replace(of_bainite, basis=_doubts),
            needs=needs("Bs", "Ms", "T_austenite") | {"t90": Need("t90", at={"T_iso": nose})},
            evidence=partial(_evidence, "no_bainite_rate"),
        ),
    ]
