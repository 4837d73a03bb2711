"""The four results of a hot tensile test, and what is believed of them beforehand."""

import json
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from planner import LOG, Array, Download, Need, Prior, Quantity, Rows, Scale, Source, Variable
from planner_hot_strength.surface import KNOTS, UNSEEN_WIDTHS, Atlas

DATA = Path(__file__).with_name("data")

_FILE = "MatNavi Mechanical properties of low-alloy steels.csv"
TENSILE_TESTS = Source(
    "Hot tensile tests of 95 low-alloy steels",
    "National Institute for Materials Science (NIMS), MatNavi",
    "none stated; NIMS terms",
    [
        Download(
            f"literature/hot-tensile/{_FILE}",
            "naqibasri/Mechanical-properties-prediction-of-low-alloy-steels-based-on-their-"
            "material-compositions-by-weight-",
            "65b40f6e6611e59d729cf7316d95177e43913f20",
            _FILE,
            "fc5a1459915cd00d4e48cedf0d446a93f6e29fbb8ede1f027960bd769c989a48",
        )
    ],
)

_USUAL_GRAIN, _USUAL_INCLUSIONS = 20.0, 0.05
VARIABLES = (
    Variable(
        "T_test",
        "°C",
        "Test temperature",
        plausible=(0, 850),
        aliases=("temperature", "test temperature", "T"),
    ),
    Variable(
        "grain_diameter",
        "µm",
        "Mean grain diameter",
        plausible=(0.5, 2000),
        per="melt",
        log=True,
        default=_USUAL_GRAIN,
        usual=(5, 100),
        aliases=("grain size",),
    ),
    Variable(
        "inclusions",
        "%",
        "Area fraction of inclusions",
        plausible=(0, 5),
        per="melt",
        default=_USUAL_INCLUSIONS,
        usual=(0, 0.3),
        aliases=("inclusion content",),
    ),
)

ODDS = Scale(
    lambda percent, _: np.log10((percent + 1) / (101 - percent)),
    lambda decades, _: 50 + 51 * np.tanh(decades * np.log(10) / 2),
)
"""Log odds of a percentage, with a point of room at both ends so that 0 and 100 are finite."""

# How far a lab's results carry to other steels: about the range of the literature's.
LENGTHSCALES = (
    {"C": 0.25, "Si": 0.6, "Mn": 1, "Ni": 1.5, "Cr": 2, "Mo": 0.8, "Cu": 0.5, "V": 0.15}
    | UNSEEN_WIDTHS
    | {"T_test": 800}
)

_STRENGTH = Quantity(
    "yield_strength",
    "MPa",
    "0.2 % proof stress",
    plausible=(5, 2500),
    per="specimen",
    inputs=tuple(variable.name for variable in VARIABLES),
    scale=LOG,
    aliases=("Ys", "Rp0.2", "Rp0,2", "proof stress", "0.2% proof stress"),
    sources=[TENSILE_TESTS],
    templates=("hot-strength",),
)
PROPERTIES = (
    replace(_STRENGTH, needs={"UTS": Need("tensile_strength")}, at_most="UTS"),
    replace(
        _STRENGTH, name="tensile_strength", description="Tensile strength", aliases=("UTS", "Rm")
    ),
    replace(
        _STRENGTH,
        name="elongation",
        unit="%",
        description="Elongation at fracture",
        plausible=(0.1, 200),
        aliases=("EL", "A", "A5"),
    ),
    replace(
        _STRENGTH,
        name="reduction_of_area",
        unit="%",
        description="Reduction of area",
        plausible=(0, 100),
        scale=ODDS,
        aliases=("reduction in area", "RA", "RoA", "Z"),
    ),
)
"""The four quantities without their priors, which are fitted on these scales."""

# One standard deviation of the effect of a tenfold grain size, and of 0.2 % more inclusions, in
# decades. Hall-Petch alone would give the yield strength at most 0.5.
_ROOM_TO_TEACH = {
    "yield_strength": (0.25, 0.04),
    "tensile_strength": (0.15, 0.04),
    "elongation": (0.15, 0.1),
    "reduction_of_area": (0.25, 0.25),
}


def load(name: str) -> Mapping[str, Any]:
    return json.loads((DATA / f"{name}.json").read_bytes())


def with_priors() -> list[Quantity]:
    curves = {each.name: np.array(load(each.name)["curves"]) for each in PROPERTIES}
    atlas = Atlas(**{key: np.array(value) for key, value in load("atlas").items()}, curves=curves)
    return [replace(each, prior=prior(each.name, atlas)) for each in PROPERTIES]


def prior(name: str, atlas: Atlas) -> Prior:
    """A property's prior. The effects of grain size and inclusions start at 0, for lack of data."""
    figures, (per_grain, per_inclusion) = load(name), _ROOM_TO_TEACH[name]

    def stretch(rows: Rows) -> Array:
        return np.sqrt(1 + figures["growth"] * atlas.remoteness(rows))

    def basis(rows: Rows) -> Array:
        shape = figures["shape"] * stretch(rows) * ripples(rows["T_test"])
        heat = (rows["T_test"] - 350) / 700
        grain = per_grain * np.log10(rows["grain_diameter"] / _USUAL_GRAIN)
        dirt = per_inclusion * np.log((rows["inclusions"] + 0.1) / (_USUAL_INCLUSIONS + 0.1))
        beyond = figures["doubt_per_kelvin"] * (rows["T_test"] - KNOTS[-1]).clip(0)
        return np.array([grain, grain * heat, dirt, dirt * heat, beyond, *shape]).T

    fitted = Prior.fitted(partial(atlas.centre, name), None, figures)
    return replace(fitted, basis=basis, stretch=stretch, lengthscales=LENGTHSCALES)


def ripples(temperature: Array) -> Array:
    """Bumps along the temperature, shape (bumps, rows), for errors such as a misplaced peak."""
    return np.exp(-(((temperature - np.arange(0, 801, 100)[:, None]) / 90) ** 2))
