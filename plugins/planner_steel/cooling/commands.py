"""The commands ``planner ttt``, ``planner cct`` and ``planner jominy``."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import takewhile
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click
import numpy as np

from planner import ELEMENTS, Campaign, Refusal, format_option, note, show_table
from planner_steel import bars
from planner_steel.cooling import austenite, diagrams
from planner_steel.cooling.diagrams import Alloy, Diagram
from planner_steel.cooling.evidence import ABSENT

_PLOT_FORMATS = (".png", ".svg", ".pdf")
_USUAL_RATES = (0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300)
_PLOTTED_RATES, _PLOTTED_STEP = 160, 2.0


def _check_plot(_context: click.Context, _: click.Parameter, path: Path | None) -> Path | None:
    if path and path.suffix.lower() not in _PLOT_FORMATS:
        raise click.BadParameter(f"the name must end in {', '.join(_PLOT_FORMATS)}.")
    if path and not path.parent.is_dir():
        raise click.BadParameter(f"there is no folder {path.parent}.")
    return path


def _diagram_options(command: Callable[..., None]) -> Any:
    words = click.argument("words", metavar="ALLOY...", nargs=-1, required=True)
    plot = click.option(
        "--plot",
        type=click.Path(dir_okay=False, path_type=Path),
        callback=_check_plot,
        help="Also draw the diagram, as PNG, SVG or PDF.",
    )
    return words(plot(format_option(click.pass_obj(command))))


@click.command()
@click.option(
    "--step", type=click.IntRange(1, 100), default=25, show_default=True, help="K between rows."
)
@_diagram_options
def ttt(folder: Path, words: tuple[str, ...], plot: Path | None, fmt: str, step: int) -> None:
    """One alloy's isothermal transformation diagram.

    ALLOY is a melt's name, contents such as C=0.4 Si=1.5 Mn=1, or a file of one alloy. Inputs such
    as grain_size=40 may follow.
    """
    with _campaign(folder, words, ("Bs", "Ms", "critical_rate", "t90")) as (campaign, alloy):
        diagram = diagrams.ttt(campaign, alloy, step)
        if plot:
            _draw(plot, "ttt", diagrams.ttt(campaign, alloy, _PLOTTED_STEP), alloy)
    _show(diagram, fmt, "Seconds from the start of a hold (interval)", diagrams.TTT_LINES)


@click.command()
@click.option(
    "--rate",
    "rates",
    type=click.FloatRange(1e-4, 3000),
    multiple=True,
    help="A cooling rate in K/s; repeat it for more. Default: 0.01 to 300.",
)
@click.option(
    "--bar",
    "sections",
    type=(click.FloatRange(1, 2000), click.Choice(list(bars.MEDIA), case_sensitive=False)),
    metavar="MM MEDIUM",
    multiple=True,
    help=f"The rate at the centre of a bar of this diameter in {', '.join(bars.MEDIA)}.",
)
@_diagram_options
def cct(
    folder: Path,
    words: tuple[str, ...],
    plot: Path | None,
    fmt: str,
    rates: tuple[float, ...],
    sections: tuple[tuple[float, str], ...],
) -> None:
    """One alloy's continuous cooling transformation diagram.

    ALLOY is a melt's name, contents such as C=0.4 Si=1.5 Mn=1, or a file of one alloy. Inputs such
    as grain_size=40 or strain=0.3 may follow.
    """
    of_bars = (bars.centre_rate(mm, bars.MEDIA[medium]) for mm, medium in sections)
    rates = (*rates, *(float(f"{rate:.3g}") for rate in of_bars)) or _USUAL_RATES
    if np.isnan(rates).any():
        raise click.BadParameter("nan is not a number.", param_hint="--rate or --bar")
    with _campaign(folder, words, diagrams.CCT_COLUMNS) as (campaign, alloy):
        diagram = diagrams.cct(campaign, alloy, rates)
        if plot:
            shown = [*rates, *(point["cooling_rate"] for point in diagram.measured), 0.1, 10]
            dense = np.geomspace(min(shown), max(shown), _PLOTTED_RATES).tolist()
            _draw(plot, "cct", diagrams.cct(campaign, alloy, dense), diagram.table, alloy)
    if fmt == "table":  # One table of all the columns would be too wide to read.
        show_table(_readable(diagram, diagrams.TEMPERATURES), fmt, "Starts and finishes in °C")
    _show(diagram, fmt, "Shares in %, and hardness (interval)", (*diagrams.SHARES, "HV"))


@click.command()
@_diagram_options
def jominy(folder: Path, words: tuple[str, ...], plot: Path | None, fmt: str) -> None:
    """One alloy's hardness along an end-quenched bar.

    ALLOY is a melt's name, contents such as C=0.4 Si=1.5 Mn=1, or a file of one alloy. Inputs such
    as grain_size=40 or T_soak=860 may follow.
    """
    with _campaign(folder, words, ("no_bainite_rate", "HV")) as (campaign, alloy):
        diagram = diagrams.jominy(campaign, alloy)
        if plot:
            _draw(plot, "jominy", diagram, alloy)
    _show(diagram, fmt, "Hardness at mm from the quenched end (interval)", ("HV", "HRC"))


@contextmanager
def _campaign(
    folder: Path, words: Sequence[str], needed: Sequence[str]
) -> Iterator[tuple[Campaign, Alloy]]:
    """The user's campaign if it has the quantities, or else a fresh one with the shipped priors."""
    own = Campaign(folder) if folder != Path() or Path("campaign.toml").exists() else None
    with TemporaryDirectory() as scratch:
        fresh = Campaign.create(scratch, "continuous-cooling")
        alloy = _read_alloy(words, own, fresh)
        if own and set(needed) <= own.study.quantities.keys():
            yield own, alloy
        else:
            note("There is no continuous-cooling campaign here, so no lab results are used.")
            yield fresh, alloy


def _read_alloy(words: Sequence[str], own: Campaign | None, reader: Campaign) -> Alloy:
    names = [word for word in words if "=" not in word]
    pairs = [word.split("=", 1) for word in words if "=" in word]
    if len(names) > 1 or len(dict(pairs)) < len(pairs):
        raise click.UsageError("Expected one melt or file, then NAME=VALUE with each name once.")
    # A diagram is often wanted of a plain steel, so an element that is not named is absent.
    given: dict[str, Any] = {name: 0 for name in reader.study.space.elements if name != "C"}
    if names:
        given = _named_alloy(names[0], own, reader)
    spelt = {name.casefold(): name for name in given}
    given |= {spelt.get(name.casefold(), name): value for name, value in pairs}
    if "c" not in map(str.casefold, given):
        raise Refusal("The alloy has no carbon content. Give one, such as C=0.4.")
    row = reader.read_alloys(given).rows[0]
    if row.other:
        inputs = ", ".join(austenite.STATE)
        raise Refusal(f"{', '.join(row.other)} is neither an element nor one of {inputs}.")
    treatment = {name: float(row.process[name]) for name in austenite.STATE if name in row.process}
    is_altered = any(name.title() in ELEMENTS for name, _ in pairs)
    return Alloy(diagrams.present(row.composition), treatment, "" if is_altered else row.melt)


def _named_alloy(name: str, own: Campaign | None, reader: Campaign) -> dict[str, Any]:
    absent = dict.fromkeys(reader.study.space.elements, 0)
    for melt in own.melts() if own else ():
        if melt.name.casefold() == name.casefold():
            return {"melt": melt.name, **absent, **melt.composition}
    if not Path(name).is_file():
        raise Refusal(f"{name} is neither a melt nor a file. Name one, or give C=0.4 Si=1.5 ...")
    first, *others = reader.read_alloys(name).rows
    if any(row.composition != first.composition for row in others):
        raise Refusal(f"{name} has several alloys, and a diagram is of one. Keep only that one.")
    return {"melt": first.melt, **first.composition, **first.process}


def _draw(path: Path, kind: str, *shown: Any) -> None:
    from planner_steel.cooling.plots import FIGURES  # It loads matplotlib.

    FIGURES[kind](*shown).savefig(path, dpi=150)
    note(f"Drew {path}.")


def _readable(diagram: Diagram, lines: Sequence[str]) -> list[dict[str, Any]]:
    """The rows in which one of these lines is drawn, with each interval in its line's cell."""
    along = list(takewhile(lambda name: f"{name}_low" not in diagram.table[0], diagram.table[0]))
    cells = [(row, {name: _cell(row, name) for name in lines}) for row in diagram.table]
    return [{n: row[n] for n in along} | shown for row, shown in cells if any(shown.values())]


def _show(diagram: Diagram, fmt: str, title: str, lines: Sequence[str]) -> None:
    show_table(_readable(diagram, lines) if fmt == "table" else diagram.table, fmt, title)
    found = diagram.properties
    rate = "no_ferrite_rate" if "no_ferrite_rate" in found else "critical_rate"
    note(
        f"Ac1 {found['Ac1']:.0f} °C, Ac3 {found['Ac3']:.0f} °C, "
        f"Bs {_cell(found, 'Bs')} °C, Ms {_cell(found, 'Ms')} °C, "
        f"no ferrite or pearlite from {_cell(found, rate)} K/s"
    )


def _cell(row: dict[str, Any], name: str) -> str:
    centre, low, high = (row[name + end] for end in diagrams.ENDS)
    if centre is None:
        return ""
    if low == high:
        return _short(centre, name)
    return f"{_short(centre, name)} ({_short(low, name)} to {_short(high, name)})"


def _short(number: float | None, name: str) -> str:
    if number is None:
        return "off scale" if name == "HRC" else "never"
    is_absent = number == ABSENT and name in diagrams.TEMPERATURES
    return "none" if is_absent else f"{float(f'{number:.3g}'):g}"
