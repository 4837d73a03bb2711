"""The quench brings the whole austenite to the hold: no ferrite, pearlite or bainite on the way."""

from collections.abc import Mapping
from functools import partial

import numpy as np

from planner import (
    LOG,
    Array,
    Constraint,
    Inequality,
    Interval,
    Need,
    Prior,
    Quantity,
    Refusal,
    Rows,
    Setting,
    Variable,
    hookimpl,
)
from planner_steel.alloys import bar_time_constant
from planner_steel.austempering import evidence, kinetics
from planner_steel.austempering.holds import DILATOMETER_QUENCH
from planner_steel.austempering.programme import as_set

_CRITICAL_RATES = ("critical_rate", "bainite_free_rate")
_RATES, _SECTIONS = (0.01, 3000.0), (1.0, 500.0)
_AGITATED_SALT = 2000.0
"""W/(m² K). It gives the sections that are austempered in practice. Baths differ twofold."""
_BATH_LINGERS = 3.0
"""About how much longer a bar spends in the bainite range than a steady quench at its rate."""


def bar_rate(diameter_mm: Array | float, heat_transfer: float = _AGITATED_SALT) -> Array:
    """Mean K/s from 800 to 500 °C at the centre of a long round bar, in a bath at 350 °C."""
    return kinetics.BATH_EXCESS / bar_time_constant(diameter_mm, heat_transfer)


def _from_section(given: Mapping[str, float]) -> dict[str, float]:
    where = "campaign.toml, key constraints.quenchable"
    if "section_mm" not in given:
        if "heat_transfer" in given:
            raise Refusal(f"{where}: heat_transfer is that of a bar's bath. Give section_mm too.")
        return {}
    if "quench_rate" in given:
        raise Refusal(f"{where}: section_mm sets the quench_rate. Give only one of the two.")
    rate = bar_rate(given["section_mm"], given.get("heat_transfer", _AGITATED_SALT))
    return {"quench_rate": float(f"{rate:.3g}"), "salt_bath": 1.0}


def largest_section(
    end: str, intervals: Mapping[str, Interval], settings: Mapping[str, float]
) -> Array:
    """The thickest bar, in mm, that a salt bath quenches, at one ``end`` of the critical rates."""
    lingering = 1.0 if settings.get("salt_bath") else _BATH_LINGERS
    ferrite, bainite = (getattr(intervals[name], end) for name in _CRITICAL_RATES)
    needed = np.maximum(ferrite, lingering * bainite)
    diameters = np.geomspace(_SECTIONS[1], _SECTIONS[0], 30)
    rates = bar_rate(diameters, settings.get("heat_transfer", _AGITATED_SALT))
    thickest = np.exp(np.interp(np.log(needed), np.log(rates), np.log(diameters)))
    return thickest.round() * (needed < rates[-1])


_LARGEST_SECTION = {
    "largest_section_mm": partial(largest_section, "centre"),
    "largest_section_mm_low": partial(largest_section, "high"),
    "largest_section_mm_high": partial(largest_section, "low"),
}


def _pearlite_margin(rows: Rows) -> Array:
    return np.log10(rows["critical_rate"] / rows["quench_rate"])


@hookimpl
def planner_variables() -> list[Variable]:
    return [
        Variable(
            "quench_rate",
            "K/s",
            "Rate of the quench to the hold",
            _RATES,
            log=True,
            default=DILATOMETER_QUENCH,
            usual=(2, 200),
            templates=("austempering",),
        ),
        Variable(
            "salt_bath",
            "",
            "1 if quenched in a bath at T_iso, else 0",
            (0, 1),
            default=0,
            templates=("austempering",),
        ),
    ]


@hookimpl
def planner_quantities() -> list[Quantity]:
    return [
        Quantity(
            "pearlite_seen",
            "",
            "Ferrite or pearlite in the austempered specimen",
            plausible=(0, 1),
            prior=Prior(_pearlite_margin, noise=0.12),
            per="specimen",
            inputs=("quench_rate",),
            needs={"critical_rate": Need("critical_rate")},
            evidence=evidence.nothing,
            yes_no=True,
            aliases=("pearlite",),
            teaches={"critical_rate": evidence.critical_rate},
            templates=("austempering",),
        ),
        Quantity(
            "bainite_free_rate",
            "K/s",
            "Slowest quench that forms no bainite above the hold",
            plausible=(1e-12, 1e6),
            # The scatter is that of the start's share of t90. The rest comes with the needs.
            prior=Prior(kinetics.log_bainite_free_rate, noise=0.15),
            per="specimen",
            inputs=("T_iso", "salt_bath"),
            scale=LOG,
            needs={"Bs": Need("Bs", above="T_iso"), "t90": Need("t90")},
            templates=("austempering",),
        ),
    ]


@hookimpl
def planner_constraints() -> list[Constraint]:
    return [
        Constraint(
            "quenchable",
            "No ferrite, pearlite or bainite forms on the way down to the hold",
            [Inequality(name, "<", "quench_rate") for name in _CRITICAL_RATES],
            settings={
                "quench_rate": Setting(DILATOMETER_QUENCH, "The lab's quench, in K/s", _RATES),
                "section_mm": Setting(
                    None, "In place of quench_rate: the diameter of a bar in a salt bath", _SECTIONS
                ),
                "heat_transfer": Setting(
                    None, f"Of that bath, in W/(m² K); {_AGITATED_SALT:g} if absent", (50, 10_000)
                ),
            },
            advice={"quench_rate": as_set("quench_rate"), **_LARGEST_SECTION},
            units=dict.fromkeys(_LARGEST_SECTION, "mm"),
            derive=_from_section,
            templates=("austempering",),
        )
    ]
