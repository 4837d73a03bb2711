"""The state of the austenite before it cools: its grain size, and the energy of its dislocations.

The constants are typical of low-alloy steels. What a soak does to the kinetics is fitted on the CCT
sheets, so the grain size from a soak also stands for the carbides that it dissolves. No data here
have deformation: how much stored energy matters is left for the lab's results to correct.
"""

from functools import partial

import numpy as np

from planner import Array, Rows, Variable
from planner_steel.austenitization.soak import SOAK_S, T_SOAK

TEMPLATES = ("continuous-cooling",)

_optional = partial(Variable, templates=TEMPLATES)
VARIABLES = (
    _optional(
        "grain_size",
        "µm",
        "Austenite grain size; 0: from the soak",
        (0, 5000),
        default=0,
        usual=(5, 150),
    ),
    _optional(
        "strain", "", "True strain of the austenite before cooling", (0, 5), default=0, usual=(0, 1)
    ),
    _optional(
        "strain_rate",
        "1/s",
        "Rate of that strain",
        (1e-4, 1e3),
        log=True,
        default=1,
        usual=(0.1, 50),
    ),
    _optional(
        "T_deform", "°C", "Temperature of that strain", (500, 1400), default=900, usual=(750, 1150)
    ),
)
DEFAULTS = {variable.name: variable.default or 0.0 for variable in (T_SOAK, SOAK_S, *VARIABLES)}
STATE = tuple(DEFAULTS)

_GAS_CONSTANT = 8.314
_USUAL_GRAIN = 22.5
"""µm: the median of the isothermal diagrams that state one."""
_KELVIN_PER_DECADE, _TIME_EXPONENT, _HEATING_S = 300.0, 0.1, 60.0
_SUPERHEAT = 60.0
"""K above Ac3 that an ordinary soak may reach."""

_FLOW_ENERGY, _FLOW_FACTOR, _FLOW_EXPONENT, _FLOW_STRESS = 312e3, 3e12, 5.0, 83e6
"""Of ``Z = A sinh(σ / σ0)^n``: the activation energy in J/mol, A in 1/s, n, and σ0 in Pa."""
_HARDENING_STRAIN = 0.15
_TAYLOR, _SHEAR_MODULUS, _ALPHA = 3.11, 79e9, 0.15
_MOLAR_VOLUME = 7.1e-6


def coarseness(rows: Rows) -> Array:
    """Decades by which the grains are larger than usual: as measured, or else from the soak.

    Grains only grow once there is nothing but austenite, so a steel with a high Ac3 stays fine at
    a soak that coarsens others.
    """
    hotter = _input(rows, "T_soak") - np.maximum(_ac3(rows) + _SUPERHEAT, DEFAULTS["T_soak"])
    longer = (_input(rows, "soak_s") + _HEATING_S) / (DEFAULTS["soak_s"] + _HEATING_S)
    grown = hotter.clip(0, 400) / _KELVIN_PER_DECADE + _TIME_EXPONENT * np.log10(longer)
    measured = _input(rows, "grain_size")
    return np.where(measured > 0, np.log10(measured.clip(1, 1000) / _USUAL_GRAIN), grown)


def _ac3(rows: Rows) -> Array:
    """Roughly, in the form of Andrews' Ae3. Aluminium's slope is that of the computed window."""
    alloying = rows.matrix(["Si", "Mn", "Ni", "Mo", "V", "Al"]) @ [45, -20, -15, 31, 104, 130]
    return 935 - 203 * np.sqrt(rows["C"]) + alloying


def flow_stress(rows: Rows) -> Array:
    """In Pa: the Zener-Hollomon law's steady stress, approached as the strain hardens the steel."""
    kelvin = _input(rows, "T_deform") + 273.15
    z = _input(rows, "strain_rate") * np.exp(_FLOW_ENERGY / (_GAS_CONSTANT * kelvin))
    steady = _FLOW_STRESS * np.arcsinh((z / _FLOW_FACTOR) ** (1 / _FLOW_EXPONENT))
    return steady * np.sqrt(-np.expm1(-_input(rows, "strain") / _HARDENING_STRAIN))


def stored_energy(rows: Rows) -> Array:
    """In J/mol: ``μb²ρ / 2``, with the dislocation density ρ from Taylor's ``σ = Mαμb√ρ``."""
    return _MOLAR_VOLUME * (flow_stress(rows) / (_TAYLOR * _ALPHA)) ** 2 / (2 * _SHEAR_MODULUS)


def _input(rows: Rows, name: str) -> Array:
    return rows[name] if name in rows else np.full(rows.count, DEFAULTS[name], dtype=float)
