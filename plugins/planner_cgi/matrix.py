"""What becomes of the matrix as a casting cools: five forks, each with its log odds.

The constants are round figures, reasoned from how each element acts and set with the ten published
melts in view. Each has a doubt (one standard deviation), within which results move it.
"""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from planner import ANGULAR, Array, Prior, Rows


class Term(NamedTuple):
    """One summand of a fork's log odds: ``effect * amount``."""

    amount: Array
    effect: float
    doubt: float


Forks = Mapping[str, Mapping[str, Term]]

PATHS: Mapping[str, Mapping[str, int]] = {
    "ferrite": {"carbides": -1, "hardening": -1, "ferrite": +1},
    "pearlite": {"carbides": -1, "hardening": -1, "ferrite": -1},
    "carbides": {"carbides": +1},
    "martensite": {"carbides": -1, "hardening": +1, "ausferrite": -1, "austenite": -1},
    "ausferrite": {"carbides": -1, "hardening": +1, "ausferrite": +1},
    "austenite": {"carbides": -1, "hardening": +1, "ausferrite": -1, "austenite": +1},
}
"""The forks that lead to each constituent, and whether it takes (+1) or passes (-1) each."""

_OTHER_CARBIDE_FORMERS = ("V", "Ti", "Nb", "W")
_LENGTHSCALES = (
    {"C": 0.8, "Si": 0.8, "Mn": 0.6, "Cr": 0.3, "Sn": 0.07, "Cu": 0.8, "Ni": 2.0, "Mo": 0.7}
    | dict.fromkeys(_OTHER_CARBIDE_FORMERS, 0.2)
    | {"wall": 0.8}
)
"""In wt.%, and for the wall in decades."""
_TANGENT = 0.01  # In log odds.
_SECANT = 1.5  # In standard deviations of the log odds.


def forks(rows: Rows) -> Forks:
    """The terms of each fork's log odds, by name."""
    one = np.ones(rows.count)
    mn, cr, sn, cu, ni, mo = (rows[name] for name in ("Mn", "Cr", "Sn", "Cu", "Ni", "Mo"))
    silicon = rows["Si"] - 2.5
    thickness = np.log10(rows["wall"] / 10)
    # Chill sets in quickly below some 6 mm, and hardly matters above.
    thinness = np.minimum(3 / rows["wall"], 1.5) ** 2
    # In wt.% of nickel. Molybdenum delays pearlite most.
    hardenability = 0.1 + ni + 2.2 * mo + cu + mn + 0.5 * cr
    other_formers = rows.matrix(_OTHER_CARBIDE_FORMERS).sum(axis=1)
    return {
        # Eutectic carbides: from chill, and from carbide formers that segregate.
        "carbides": {
            "constant": Term(one, -6.0, 1.0),
            "thinness": Term(thinness, 1.5, 1.0),
            "chill": Term(thinness * (4.3 - rows["C"] - rows["Si"] / 3), 1.0, 1.0),
            "Si": Term(silicon, -1.0, 1.0),
            "Mn": Term(mn, 0.7, 0.7),
            "Cr": Term(np.sqrt(cr), 3.0, 1.5),
            "other formers": Term(np.sqrt(other_formers), 3.0, 3.0),
            "Sn": Term(sn, 0.0, 8.0),
            "Sn in thin walls": Term(sn * thinness, 15.0, 10.0),
            "Cu": Term(cu, -0.5, 0.5),
            "Ni": Term(np.sqrt(ni), -0.5, 0.5),
            "Mo": Term(np.sqrt(mo), 2.0, 0.7),
        },
        # The austenite gets past the ferrite and pearlite noses.
        "hardening": {
            "constant": Term(one, 0.0, 1.5),
            "hardenability": Term(np.log(hardenability / 3.3), 6.0, 1.5),
            "thickness": Term(thickness, -1.5, 1.0),
            # To first order, doubt about the weights within the hardenability.
            "Mn": Term(mn / hardenability, 0.0, 4.0),
            "Cr": Term(cr / hardenability, 0.0, 4.0),
            "Sn": Term(sn / hardenability, 0.0, 20.0),
            "Cu": Term(cu / hardenability, 0.0, 4.0),
            "Mo": Term(mo / hardenability, 0.0, 3.0),
        },
        # Carbon has the time, and a free path, to reach the graphite. Sn and Cu bar that path.
        "ferrite": {
            "constant": Term(one, 0.0, 0.7),
            "thickness": Term(thickness, 1.5, 0.7),
            "Si": Term(silicon, 1.5, 1.0),
            "Mn": Term(mn, -1.0, 0.7),
            "Cr": Term(cr, -2.0, 1.5),
            "Sn": Term(sn, -20.0, 10.0),
            "Cu": Term(cu, -1.5, 1.0),
            "Ni": Term(ni, 0.0, 0.3),
            "Mo": Term(mo, 0.0, 0.7),
        },
        # It is caught by the bainite nose, which Mo leaves open and the others push back.
        "ausferrite": {
            "constant": Term(one, 5.0, 2.0),
            "thickness": Term(thickness, 1.5, 1.5),
            "Mn": Term(mn, -2.5, 2.0),
            "Cr": Term(cr, -2.0, 2.0),
            "Sn": Term(sn, 0.0, 15.0),
            "Cu": Term(cu, -0.7, 1.0),
            "Ni": Term(ni, -2.0, 0.5),
            "Mo": Term(mo, 0.5, 1.0),
        },
        # What is left stays austenite: the nickel equivalent brings Ms down to room temperature.
        "austenite": {
            "constant": Term(one, 0.0, 1.0),
            "nickel equivalent": Term(ni + 2 * mn + cr + cu + 0.5 * mo - 14, 0.5, 0.15),
            "thickness": Term(thickness, -0.5, 1.0),
        },
    }


def log_odds(terms: Mapping[str, Term]) -> Array:
    return sum((term.effect * term.amount for term in terms.values()), np.zeros(1))


def percentage(constituent: str, odds: Mapping[str, Array]) -> Array:
    """A constituent's % of the matrix, from each fork's log odds. All six sum to 100."""
    return 100 * np.prod([expit(way * odds[f]) for f, way in PATHS[constituent].items()], axis=0)


def prior(constituent: str, forks: Callable[[Rows], Forks] = forks) -> Prior:
    """A constituent's prior. Results move the constants everywhere, and a residual near by."""
    path = PATHS[constituent]
    # Carbides are a few per cent where the others are tens.
    size = 0.5 if constituent == "carbides" else 1.0
    residual = 0.12 * size

    def angle(odds: Mapping[str, Array]) -> Array:
        return ANGULAR.forward(percentage(constituent, odds), Rows())

    def at_forks(rows: Rows) -> tuple[dict[str, Array], dict[str, Array]]:
        """Each fork's log odds, and the doubts in it, shape (constants, rows)."""
        terms = forks(rows)
        return (
            {fork: log_odds(terms[fork]) for fork in path},
            {fork: np.array([t.doubt * t.amount for t in terms[fork].values()]) for fork in path},
        )

    def basis(rows: Rows) -> Array:
        odds, doubts = at_forks(rows)
        centre = angle(odds)
        slopes = {f: (angle(odds | {f: odds[f] + _TANGENT}) - centre) / _TANGENT for f in path}
        return np.vstack([slopes[fork] * doubts[fork] for fork in path]).T

    def stretch(rows: Rows) -> Array:
        # The tangents claim certainty wherever a fork is saturated, even if it may well tip the
        # other way. Secants see that.
        odds, doubts = at_forks(rows)
        centre, variance = angle(odds), np.zeros(rows.count)
        for fork in path:
            step = _SECANT * np.linalg.norm(doubts[fork], axis=0)
            ends = np.array([angle(odds | {fork: odds[fork] + shift}) for shift in (step, -step)])
            variance += np.square((ends - centre) / _SECANT).max(axis=0)
        return np.sqrt(1 + variance / residual**2)

    return Prior(
        lambda rows: angle(at_forks(rows)[0]),
        basis,
        residual=residual,
        lengthscales=_LENGTHSCALES,
        stretch=stretch,
        lab=0.04 * size,
        melt=0.04 * size,
        noise=0.035,
    )
