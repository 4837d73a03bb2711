"""What is believed of each figure of the cooling model before the fit."""

from collections.abc import Iterator, Mapping

from scripts.priors.common import Normal

Key = tuple[str, ...]
"""The path to a figure within the nested dictionaries."""
Beliefs = Mapping[str, "tuple[float, float] | Beliefs"]
"""Nested as the figures are, with a mean and a standard deviation for each."""

EFFECTS = {
    "both": (0.25, 0.2),
    "ferrite": (0.2, 0.15),
    "pearlite": (0.2, 0.15),
    "bainite": (0.3, 0.25),
    "Bs": (22, 10),
    "HV": (0.04, 0.03),
}
"""How far heats, and sources, differ: in decades of rate, in K, and in ln HV."""
NOMINAL = {"stahlwissen": 1.5}
"""This atlas gives a grade's nominal contents, so its heats differ so many times more from them."""

# Of log10 of a rate, in the terms of ``critical_rate.hardenability``.
_HARDENABILITY = {
    "constant": (3, 5),
    "C": (0, 2),
    "excess C": (0, 1),
    "log C": (0, 2),
    # Silicon raises Ae1 and Ae3. In US Steel's atlas, that cancels what more than 2 % would gain.
    "Si": (0.07, 0.05),
    "first Si": (0, 0.4),
    "Mn": (-1, 0.5),
    "Cr": (-0.15, 0.06),
    "first Cr": (-1.5, 1),
    "Mo": (-0.2, 0.08),
    "first Mo": (-1.5, 1),
    "Ni and Cu": (-0.5, 0.3),
    "Cu": (0, 0.05),
    "V": (0, 0.5),
    "W": (-0.2, 0.3),
    # It raises Ae3, so it is taken to hasten ferrite. Five of the steels have 0.5 % or more.
    "Al": (0.3, 0.25),
    # It hastens pearlite (Chandhok, Hirth and Dulis, Trans. AIME, 1962). The size is a judgement.
    "Co": (0.1, 0.05),
    "unalloyed": (0, 0.3),
    "first Nb": (0, 0.2),
    "B": (-0.4, 0.2),
    "B with Ti": (-0.3, 0.3),
}
_WIDTH = {"constant": (3.5, 0.5), "root C": (0, 0.3), "first Cr": (0, 0.15), "first Mo": (0, 0.3)}
_ON_HEATING = {"constant": (20, 40), "root C": (0, 50), "first Cr": (0, 20), "first Mo": (0, 20)}


def _near(spread: float, **means: float) -> dict[str, tuple[float, float]]:
    return {name.replace("_", " "): (mean, spread) for name, mean in means.items()}


# Tops start from Andrews' Ae3 and Ae1, and hardness from Maynier's formulas at 1 K/s.
_NESTED: Beliefs = {
    "critical_rate": {
        "ferrite": _HARDENABILITY,
        "pearlite": _HARDENABILITY,
        "grain_exponent": (0.7, 0.3),
    },
    "no_bainite_rate": {
        "log_span": {"constant": (3.5, 1), "C": (0, 1), "Si": (0, 0.17)}
        | {"Mn": (0, 0.15), "Cr": (0, 0.05), "Al": (0, 0.25)},
        "grain_exponent": (0.3, 0.2),
    },
    "ferrite": {
        "top": _near(8, Si=45, Mn=-25, first_Cr=0, Ni=-15, first_Mo=10)
        | {"constant": (900, 30), "root C": (-230, 25), "Al": (80, 25)},
        "on_heating": _ON_HEATING,
        "width": _WIDTH | {"C with Cr": (0, 0.5)},
        "avrami": (1.3, 0.3),
        "overtaken": (0.5, 0.3),
        "stall": (0.3, 0.15),
        # Of ln wt.% C. The eutectoid lies at 0.77, and every addition lowers it.
        "eutectoid": {"constant": (-0.26, 0.03), "Si": (-0.1, 0.04), "first Cr": (-0.3, 0.1)}
        | _near(0.1, Mn=-0.1, Ni=-0.1),
        "hardness": _near(10, constant=80, Si=35, Mn=25, Ni=15, first_Cr=0, log_rate=5)
        | {"V": (200, 80), "log rate above 1 K/s": (10, 15)},
    },
    "pearlite": {
        "top": _near(8, Si=20, Mn=-18, first_Cr=20, Ni=-19, Al=15, first_Mo=0)
        | {"constant": (720, 30)},
        "on_heating": _ON_HEATING,
        "width": _WIDTH,
        "avrami": (2, 0.4),
        "stall": (0.3, 0.15),
        "hardness": _near(15, Si=30, Mn=30, Ni=10, first_Cr=20, log_rate=5)
        | _near(60, constant=100, carbon=100, fineness=200, V=200, first_Mo=20),
    },
    "bainite": {
        # Of ln K. The activation energy of ``t90`` makes it some 110 K at the nose.
        "width": {"constant": (4.7, 0.2), "C less 0.35": (0, 1)},
        "avrami": (1.8, 0.4),
        "stall": (0.1, 0.1),
        "drag": (0.5, 0.3),
        "room": (60, 20),
        "per_ferrite": (100, 60),
        "hardness": _near(15, Si=30, Mn=40, Ni=20)
        | _near(60, constant=80, carbon=400, first_Cr=100, first_Mo=40, V=50),
    },
    "martensite": {
        "enrichment": (0.6, 0.1),
        "per_carbon": (330, 60),
        "hardness": _near(10, Si=15, Mn=10, Ni=5, first_Cr=20, log_rate=20)
        | _near(60, constant=-60, carbon=0),
    },
}


def _flattened(nested: Beliefs, path: Key = ()) -> Iterator[tuple[Key, Normal]]:
    for name, belief in nested.items():
        if isinstance(belief, tuple):
            yield (*path, name), Normal(*belief)
        else:
            yield from _flattened(belief, (*path, name))


BELIEFS = dict(_flattened(_NESTED))
