"""The constraint ``bainite_on_cooling`` and its quantity, ``bainite_rate``."""

import numpy as np

from c7_kinetics import kinetics
from planner import LOG, Array, Constraint, Inequality, Prior, Quantity, Results, hookimpl

_UNCLEAR = 30.0
"""K. A start this close to Bs or Ms could belong to the phase on either side."""


def evidence(results: Results) -> tuple[Array, Array]:
    """Martensite at the end of a run says that it was too fast; bainite without any, slow enough.

    Ferrite or pearlite leaves another austenite than the alloy's, so such a run says neither.
    """
    rows, low, high = results.rows, results.low, results.high
    rate = rows.get("cooling_rate", np.full(rows.count, np.nan))
    bs, ms = (np.clip(rows[name], low[name], high[name]) for name in ("Bs", "Ms"))
    ferrite = (np.maximum(low["Fs"], low["Ps"]) > 0) | (low["cooling_start"] > bs + _UNCLEAR)
    bainite = (low["Bs_cct"] > 0) | (low["cooling_start"] > ms + _UNCLEAR)
    too_fast = low["Ms_cct"] > kinetics.STABLE_BELOW
    slow_enough = bainite & (high["Ms_cct"] <= kinetics.STABLE_BELOW)
    # What the sheet says of bainite_rate itself stands.
    counts = ~ferrite & (rate > low["bainite_rate"]) & (rate < high["bainite_rate"])
    return (
        np.where(counts & slow_enough, rate, low["bainite_rate"]),
        np.where(counts & too_fast, rate, high["bainite_rate"]),
    )


@hookimpl
def planner_quantities() -> list[Quantity]:
    # The needs bring their own uncertainty, which is taken to be half of the sheets' variance.
    prior = Prior(
        kinetics.log_rate,
        residual=kinetics.FIT["scatter"] / np.sqrt(2),
        lengthscales={"C": 0.4, "Si": 2.5, "Mn": 2, "Cr": 2, "Mo": 2, "Al": 2},
        lab=0.2,
        noise=0.12,
    )
    return [
        Quantity(
            "T_probe",
            "°C",
            "The hold at which Ms_RA is read, which an error in Bs must not move",
            plausible=(-273, 1500),
            prior=Prior(lambda rows: rows["T_iso"]),
            per="specimen",
            inputs=("T_iso",),
            hidden=True,
            templates=("continuous-cooling",),
        ),
        Quantity(
            "bainite_rate",
            "K/s",
            "Fastest cooling at which bainite completes and leaves stable austenite",
            plausible=(1e-12, 1e4),
            prior=prior,
            scale=LOG,
            needs=kinetics.needs(),
            evidence=evidence,
            templates=("continuous-cooling",),
        ),
    ]


@hookimpl
def planner_constraints() -> list[Constraint]:
    return [
        Constraint(
            "bainite_on_cooling",
            "Bainite completes during the cooling and leaves stable austenite",
            [Inequality("bainite_rate", ">", "cooling_rate")],
            joins=("continuous-cooling",),
            templates=("continuous-cooling",),
        )
    ]
