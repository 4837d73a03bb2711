"""Fits the shipped surrogate of the austenite window, and scores it on held-out alloys."""

from pathlib import Path

import numpy as np

from planner import ELEMENTS, Rows, read_file
from planner_calphad.system import build_system
from planner_calphad.windows import scan_windows
from planner_steel.austenitization.priors import MATCALC_ASSESSED, SURROGATE
from planner_steel.austenitization.retraining import LOWER, PHASE, UPPER, fit, read_windows
from scripts.priors.common import parser, save

_LEAN_ALLOYS = 8000
_OPTIONAL = ("Mn", "Cr", "Al", "Mo", "V")


def training_windows(data: Path) -> Rows:
    """The published table, corrected for graphite, and more alloys where graphite matters.

    One more rival can only narrow a window, and graphite does so from below. So only the alloys
    that form it just above their lower edge are computed again. Those are lean in the carbide
    formers, which few alloys of a uniform draw are, though many proposals.
    """
    table = read_windows(data / "calphad" / "austenite_windows.csv")
    database = read_file(data / "calphad" / "mc_fe_v2.059.pycalphad.tdb")
    system = build_system(database, tuple(name for name in table if name in ELEMENTS))
    contents, opened = table.matrix(system.elements), np.flatnonzero(~table.gaps(LOWER))
    again = opened[system.second_phase(contents[opened], table[LOWER][opened] + 2) == "graphite"]
    thinning = np.random.default_rng(0).uniform(-0.3, 1, contents[:_LEAN_ALLOYS].shape).clip(0) ** 2
    lean = contents[:_LEAN_ALLOYS] * np.where(np.isin(system.elements, _OPTIONAL), thinning, 1)
    kept = table.take(np.delete(np.arange(len(contents)), again))
    fresh = np.vstack([contents[again], lean])
    found = [
        w for part in np.array_split(fresh, 8) for w in scan_windows(system.second_phase, part)
    ]
    edges = np.array([(w.low, w.high) if w else (np.nan, np.nan) for w in found]).T
    phases = np.array([w.low_limit if w else "" for w in found])
    computed = {LOWER: edges[0], UPPER: edges[1], PHASE: phases}
    return Rows.joined([kept, Rows.from_matrix(system.elements, fresh).having(computed)])


def main() -> None:
    figures = fit(training_windows(parser(__doc__).parse_args().data), MATCALC_ASSESSED)
    save(figures, SURROGATE)
    scores = figures["held_out"]
    print(f"{scores['alloys']} held-out alloys")
    print(f"RMS error: lower edge {scores['lower_error']} K, upper edge {scores['upper_error']} K")
    for limit, share in scores["right"].items():
        print(f"furnace limit {limit} °C: {share:.2%} right")


if __name__ == "__main__":
    main()
