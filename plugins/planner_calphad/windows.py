"""The austenite window of one alloy or of many, from a TDB database."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from planner import ELEMENTS, Array, Refusal, Rows, parallel_map, read_file
from planner_calphad.system import build_system

SCAN = np.arange(700.0, 1501.0, 10.0)
"""°C. A window that lies wholly between two of these temperatures is missed."""
END_OF_SCAN = "end of scan"
_BISECTIONS = 7
_JOB = 1000
"""Alloys in one job. They take about as long as a new process needs to read the database."""
_MOST_ALLOYING, _MOST_INTERSTITIAL = 50.0, 7.0

SecondPhase = Callable[[Array, Array], Array]
"""From rows of wt.% and their °C to a phase that is present besides austenite, or ""."""


class AusteniteWindow(NamedTuple):
    """Where austenite is the only phase, in °C, and what appears beyond each edge."""

    low: float
    high: float
    low_limit: str
    high_limit: str


def austenite_window(database: Path | str, **contents: float) -> AusteniteWindow | None:
    """The window of one alloy, given in wt.%, or None if austenite is never its only phase."""
    for name in sorted(contents.keys() - ELEMENTS):
        raise Refusal(f"{name} is not a chemical element. Write symbols such as C and Si.")
    return austenite_windows(database, Rows.of(**{"C": 0.0} | contents))[0]


def austenite_windows(
    database: Path | str,
    alloys: Rows,
    rivals: Sequence[str] = (),
    cluster: str | None = None,
    tell: Callable[[str], object] = lambda _: None,
) -> list[AusteniteWindow | None]:
    """The window of each row, on all cores or on the Dask cluster at the address ``cluster``.

    ``rivals`` names phases to consider besides the usual ones, and ``tell`` gets a sentence that
    lists them all. Iron is the balance, and columns that are not elements are ignored.
    """
    elements = _elements(alloys)
    # The file travels with the jobs, so a cluster needs no shared disk.
    recipe = read_file(database), elements, tuple(rivals)
    system = build_system(*recipe)  # Any refusal comes now, before other processes start.
    phases = dict.fromkeys(phase.name for phase, _ in system.searches())
    tell(f"Testing austenite against {', '.join(phases)}.")
    jobs = [part.matrix(elements) for part in alloys.chunks(_JOB) if part.count]
    done = parallel_map(partial(_job, recipe), jobs, cluster, "Computing windows")
    return [window for windows in done for window in windows]


def _job(recipe: tuple[Any, ...], contents: Array) -> list[AusteniteWindow | None]:
    return scan_windows(build_system(*recipe).second_phase, contents)


def scan_windows(second_phase: SecondPhase, contents: Array) -> list[AusteniteWindow | None]:
    """The coolest window of each row of wt.%, or None: a scan in temperature, then bisection."""
    count = len(contents)
    found = second_phase(contents.repeat(len(SCAN), axis=0), np.tile(SCAN, count))
    # Padding closes every window, at the first or last temperature of the scan.
    found = np.pad(found.reshape(count, -1), ((0, 0), (1, 1)), constant_values=END_OF_SCAN)
    scan = np.pad(SCAN, 1, mode="edge")
    windows: list[AusteniteWindow | None] = [None] * count
    alloys = np.flatnonzero((found == "").any(axis=1))
    if not len(alloys):
        return windows

    alone = found[alloys] == ""
    first = alone.argmax(axis=1)
    last = (alone[:, :-1] & ~alone[:, 1:]).argmax(axis=1)
    # All lower edges, then all upper edges.
    both, beyond = np.tile(alloys, 2), np.append(first - 1, last + 1)
    inside, outside, limits = scan[np.append(first, last)], scan[beyond], found[both, beyond]
    for _ in range(_BISECTIONS):
        middle = (inside + outside) / 2
        phases = second_phase(contents[both], middle)
        within = phases == ""
        inside, outside = np.where(within, middle, inside), np.where(within, outside, middle)
        limits = np.where(within, limits, phases)

    edges = ((inside + outside) / 2).round(1).reshape(2, -1).tolist()
    for alloy, *fields in zip(alloys, *edges, *limits.reshape(2, -1), strict=True):
        windows[alloy] = AusteniteWindow(*fields)
    return windows


def _elements(alloys: Rows) -> tuple[str, ...]:
    """The elements that some alloy contains, once it is clear that all of them are iron-based."""
    elements = tuple(n for n in alloys if n in ELEMENTS and n != "Fe" and alloys[n].any())
    contents = alloys.matrix(elements)
    interstitial = alloys.matrix(["C", "N", "B", "H", "O"]).sum(axis=1)
    valid = (contents >= 0).all(axis=1) & (contents.sum(axis=1) <= _MOST_ALLOYING)
    valid &= interstitial <= _MOST_INTERSTITIAL
    if not valid.all():
        row = valid.argmin()
        stated = " ".join(f"{name}={alloys[name][row]:g}" for name in elements)
        raise Refusal(
            f"Alloy {row + 1} ({stated}) is no steel or iron. Give wt.%: none negative, at most "
            f"{_MOST_ALLOYING:g} in all, and at most {_MOST_INTERSTITIAL:g} of C, N, B, H and O."
        )
    return elements
