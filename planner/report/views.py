"""A campaign arranged for reading. The report and the web page show the same views."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cached_property, partial
from statistics import median_high
from typing import TYPE_CHECKING
from urllib.parse import quote, unquote

from matplotlib.figure import Figure

from planner._util.formatting import cell
from planner._util.tables import Record
from planner.campaign import Campaign
from planner.report import pages, plots, words
from planner.report.planned import PlannedMelt
from planner.workflow.weeks import local

if TYPE_CHECKING:
    from planner.region.acceptance import Acceptance

SWEEP_POINTS = 71
SURPRISES = {"far outside": 2, "unexpected": 2, "outside": 1}
"""The outcomes of results that were not as predicted, each with how much so."""
_MOST_LISTED = 40
_WINDOW = "window-"


@dataclass
class Plot:
    """A figure that is drawn only when it is looked at, and then only once."""

    name: str
    """Safe as a file's name."""
    title: str
    draw: Callable[[bool], Figure]
    """Takes whether the figure is to be narrow, for a phone."""
    _images: dict[tuple[str, bool], bytes] = field(default_factory=dict, repr=False)

    def image(self, fmt: str, narrow: bool = False) -> bytes:
        if (fmt, narrow) not in self._images:
            self._images[fmt, narrow] = plots.render(self.draw(narrow), fmt)
        return self._images[fmt, narrow]

    def inline(self) -> str:
        """An address that holds the image itself."""
        return pages.data_url(self.image("svg"))


class Views:
    """One state of a campaign. Each view is worked out when it is first asked for."""

    def __init__(self, campaign: Campaign) -> None:
        self.stamp = campaign.stamp()
        self.campaign, self.study, self.status = campaign, campaign.study, campaign.status()
        if self.status["notes"]:
            # Asking the models anything brings the calibration up to date with the settings.
            campaign.space(points=1)
            self.stamp, self.status = campaign.stamp(), campaign.status()
        self.name = campaign.folder.resolve().name
        self.melts = {melt.name: melt for melt in campaign.melts()}
        self.pending = by_melt(self.status["pending_work"])
        self._sweeps: dict[str, list[Record]] = {}
        self._windows: dict[str, Plot] = {}

    @cached_property
    def results(self) -> list[Record]:
        return self.campaign.results()

    @cached_property
    def results_of(self) -> dict[str, list[Record]]:
        return by_melt(self.results)

    @cached_property
    def shares(self) -> Record:
        return self.campaign.space()

    @cached_property
    def tested(self) -> dict[str, list[Record]]:
        """By melt, the newest first."""
        found = by_melt(self.campaign.tested())
        return {name: found[name] for name in reversed(self.melts) if name in found}

    @property
    def unknown(self) -> list[str]:
        """The limited quantities with too few results for a chance, which chances leave out."""
        bases, limited = self.status["intervals"], (c.quantity for c in self.study.conditions)
        return [name for name in dict.fromkeys(limited) if bases.get(name) == "unknown"]

    @cached_property
    def plan(self) -> list[PlannedMelt]:
        charges = {sheet.melt: sheet for sheet in self.campaign.charges()}
        return [
            PlannedMelt.of(self.study, self.melts[name], rows, charges.get(name))
            for name, rows in self.pending.items()
        ]

    @property
    def overview(self) -> list[Record]:
        """The plan in one line per melt."""
        space = self.study.space
        return [
            {
                "melt": each.melt.name,
                "casting": "to cast" if each.charge else "already cast",
                **{name: each.melt.composition.get(name, 0.0) for name in space.elements},
                **{
                    name: ", ".join(cell(row.get(name)) for row in each.specimens)
                    for name in space.of_specimen
                },
            }
            for each in self.plan
        ]

    @cached_property
    def latest(self) -> list[Record]:
        """The results of the seven days that end with the newest one."""
        times = {moment: local(moment) for moment in {r["recorded"] for r in self.results}}
        since = max(times.values(), default=local()) - timedelta(days=7)
        return [result for result in self.results if times[result["recorded"]] > since]

    @property
    def listed(self) -> list[Record]:
        """As many of the latest results as a person reads: surprises first, then the newest."""
        places = sorted(
            range(len(self.latest)), key=lambda at: SURPRISES.get(self.latest[at]["outcome"], 0)
        )
        rows = (self.latest[at] for at in sorted(places[-_MOST_LISTED:]))
        return sorted(rows, key=lambda row: -SURPRISES.get(row["outcome"], 0))

    @property
    def latest_melts(self) -> list[str]:
        return list(dict.fromkeys(result["melt"] for result in self.latest[::-1]))

    @property
    def measured(self) -> list[Mapping[str, float]]:
        """The compositions of the melts that have results."""
        return [self.melts[name].composition for name in self.results_of]

    @property
    def published(self) -> list[Mapping[str, float]]:
        return [melt.composition for melt in self.study.reference.melts.values()]

    @cached_property
    def along(self) -> str | None:
        """The variable in which a melt's specimens differ."""
        space = self.study.space
        varied = [name for name, span in space.process.items() if span.low < span.high]
        return min(varied, key=space.of_melt.__contains__, default=None)

    def treatment(self, melt: str) -> Record:
        """What a window holds fixed, other than defaults: what all the melt's specimens share.

        Where they differ in an input that bears on a constraint, it is their median.
        """
        study, variables = self.study, self.study.space.variables
        rows = [row for row in self.results_of.get(melt, ()) if row["specimen"]]
        rows = [*{row["specimen"]: row for row in rows}.values(), *self.pending.get(melt, ())]
        bearing = {name for c in study.conditions for name in (*study.inputs(c.quantity), c.limit)}
        fixed = {}
        for name, variable in variables.items():
            given = (variable.default if row.get(name) is None else row[name] for row in rows)
            values = [value for value in given if value is not None]
            if name != self.along and values and (name in bearing or len({*values}) == 1):
                fixed[name] = median_high(values)
        return {name: value for name, value in fixed.items() if value != variables[name].default}

    def sweep(self, melt: str, along: str) -> list[Record]:
        if melt not in self._sweeps:
            alloy = {**(self.campaign.alloy_of(melt) or {}), **self.treatment(melt)}
            measured = {result["quantity"] for result in self.results_of.get(melt, ())}
            names = plots.foremost(self.study, along, measured)
            self._sweeps[melt] = self.campaign.sweep(alloy, along, None, SWEEP_POINTS, names)
        return self._sweeps[melt]

    def window(self, melt: str) -> Plot | None:
        """A melt's quantities along the variable in which its specimens differ."""
        if not (
            self.along and melt in self.melts and self.melts[melt].status in ("pending", "cast")
        ):
            return None
        if melt not in self._windows:
            fixed = words.settings(self.treatment(melt), self.study)
            self._windows[melt] = Plot(
                _WINDOW + quote(melt, safe=""),
                f"{melt} along {self.along}" + f", at {fixed}" * bool(fixed),
                partial(self._window, melt, self.along),
            )
        return self._windows[melt]

    def plot(self, name: str) -> Plot | None:
        if name.startswith(_WINDOW):
            return self.window(unquote(name.removeprefix(_WINDOW)))
        return self.charts.get(name)

    def _window(self, melt: str, along: str, narrow: bool) -> Figure:
        planned = [row[along] for row in self.pending.get(melt, ()) if along in row]
        results, swept = self.results_of.get(melt, ()), self.sweep(melt, along)
        return plots.sweep_figure(self.study, swept, along, results, planned, True, narrow)

    @cached_property
    def _acceptance(self) -> "Acceptance":
        return self.campaign.acceptance()

    @cached_property
    def charts(self) -> dict[str, Plot]:
        """The plots of the whole campaign, less those for which it has nothing to show."""
        study, calibrations = self.study, self.status["calibrations"]
        absent = {name: quantity.absent for name, quantity in study.quantities.items()}
        scored = [
            r
            for r in self.latest
            if r["quantity"] in absent and r["low"] is not None
            if (r["measured"], r["high"]) != ("none", absent[r["quantity"]])
        ]
        varied = {name for name, span in study.space.ranges.items() if span.low < span.high}
        offered: list[tuple[object, str, str, Callable[[bool], Figure]]] = [
            (
                scored,
                "forecasts",
                "Predicted (≈) against measured. A triangle is a bound",
                partial(plots.forecasts_figure, study, scored),
            ),
            (
                len(calibrations) > 1,
                "progress",
                "The design space, week by week",
                partial(plots.progress_figure, calibrations),
            ),
            (
                varied,
                "profiles",
                "The share that is likely to pass, along each input",
                lambda narrow: plots.profiles_figure(study, self._acceptance, narrow),
            ),
            (
                len(varied & study.space.elements.keys()) > 1,
                "maps",
                "By pairs of elements. Hatched parts rest on the priors alone; "
                "white lies beyond the sum limit",
                lambda narrow: plots.maps_figure(
                    study, self._acceptance, self.measured, self.published, narrow
                ),
            ),
        ]
        return {name: Plot(name, title, draw) for shown, name, title, draw in offered if shown}


def by_melt(rows: Iterable[Record]) -> dict[str, list[Record]]:
    groups = defaultdict(list)
    for row in rows:
        groups[row["melt"]].append(row)
    return dict(groups)
