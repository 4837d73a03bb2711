"""A campaign arranged for reading. The report and the web page show the same views."""

from collections import defaultdict
from collections.abc import Container, Iterable
from datetime import timedelta
from functools import cache, cached_property, partial
from itertools import chain
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

from matplotlib.figure import Figure

from lab_data.elements import ELEMENTS
from lab_data.records import Melt
from planner._util.formatting import cell
from planner._util.tables import Record
from planner.analysis.window import window_axis
from planner.campaign import Campaign
from planner.region.best import Ranking
from planner.report import words
from planner.report.plots.canvas import Plot
from planner.report.plots.regions import slices_figure
from planner.report.plots.review import best_figure, forecasts_figure, progress_figure
from planner.report.plots.sweep import foremost, sweep_figure
from planner.workflow import review
from planner.workflow.charge import ChargeSheet
from planner.workflow.review import SURPRISES
from planner.workflow.weeks import local

SWEEP_POINTS = 71
_MOST_LISTED = 40
_WINDOW = "window-"


class PlannedMelt(NamedTuple):
    """A melt with pending work, arranged for the people who cast and test it."""

    melt: Melt
    programme: Record
    """The treatment and the advice that its specimens share."""
    expected: Record
    """The predictions of the melt's own quantities."""
    specimens: list[Record]
    """What to do with each, and why."""
    predictions: list[Record]
    """What is predicted for each specimen."""
    charge: ChargeSheet | None
    """None for a melt that is already cast."""


class Views:
    """One state of a campaign. Each view is worked out when it is first asked for."""

    def __init__(self, campaign: Campaign, **objective: Any) -> None:
        """An ``objective`` takes the place of the campaign's own, as for ``Campaign.status``."""
        self.campaign, self.study, self._objective = campaign, campaign.study, objective
        self.stamp, self.status = campaign.stamp(), review.status(campaign)
        if self.status["notes"]:
            # Asking the models anything brings the calibration up to date with the settings.
            campaign.space(points=1)
            self.stamp, self.status = campaign.stamp(), review.status(campaign)
        self.name = campaign.folder.resolve().name
        self.melts = {melt.name: melt for melt in campaign.melts()}
        self.pending = by_melt(self.status["pending_work"])
        self.window = cache(self._window)
        self.window_of = cache(lambda melt: campaign.window(self.alloy(melt)))

    @cached_property
    def results(self) -> list[Record]:
        return self.campaign.results()

    @cached_property
    def results_of(self) -> dict[str, list[Record]]:
        return by_melt(self.results)

    @cached_property
    def shares(self) -> Record:
        """The design space as the last calibration counted it, which saves counting again."""
        return self.campaign.space(self.campaign.share_points)

    @cached_property
    def tested(self) -> dict[str, list[Record]]:
        """The tested specimens by melt, with the newest melt first."""
        found = by_melt(self.campaign.tested())
        return {name: found[name] for name in reversed(self.melts) if name in found}

    @cached_property
    def ranking(self) -> Ranking:
        return self.campaign.ranking(**self._objective)

    @cached_property
    def standings(self) -> Record:
        """The best specimen and the way there. Empty for a campaign without an objective."""
        return self.ranking.summary() if self.ranking.names else {}

    @cached_property
    def expected_gain(self) -> dict[str, float | None]:
        return self.campaign.expected_gain(**self._objective)

    @cached_property
    def leader(self) -> Record | None:
        """The best specimen with its composition.

        Without one, it is the newest that worked, or else the planned one likeliest to.
        """
        if (best := self.standings.get("best")) or not self.study.constraints:
            return best
        rows = (row for rows in self.tested.values() for row in rows if row["standing"] == "worked")
        planned = sorted(self.status["pending_work"], key=lambda row: -(row.get("p_accept") or 0))
        row = next(chain(rows, planned), None)
        return row and {**self.melts[row["melt"]].composition, **row}

    @property
    def unknown(self) -> list[str]:
        """The limited quantities that have too few results to count in a chance to pass."""
        bases, limited = self.status["intervals"], (c.quantity for c in self.study.conditions)
        return [name for name in dict.fromkeys(limited) if bases.get(name) == "unknown"]

    @cached_property
    def plan(self) -> list[PlannedMelt]:
        charges = {sheet.melt: sheet for sheet in self.campaign.charges()}
        return [self._planned(self.melts[name], charges.get(name)) for name in self.pending]

    def _planned(self, melt: Melt, charge: ChargeSheet | None) -> PlannedMelt:
        """Parts a melt's rows of the sheet into what all its specimens share, and what differs."""
        space, quantities, rows = self.study.space, self.study.quantities, self.pending[melt.name]
        rows = [{n: words.with_ends(row, n) for n in words.without_ends(row)} for row in rows]
        names = words.filled(rows, dict.fromkeys(chain(*rows)))
        names = [n for n in names if n not in ("melt", *space.elements, *melt.composition)]
        own = {"specimen", *space.of_specimen, "p_accept", "why"}
        own |= {f"predicted_{name}" for name, q in quantities.items() if q.per == "specimen"}
        shared = words.shared(rows).keys() - own
        predicted = [name for name in names if name.startswith("predicted_")]
        to_do = sorted((name for name in names if name not in predicted), key="why".__eq__)
        programme = {name: rows[0][name] for name in to_do if name in shared}
        expected = {name: rows[0][name] for name in predicted if name in shared}
        specimens = [{name: row.get(name) for name in to_do if name not in shared} for row in rows]
        columns = ["specimen", *(name for name in predicted if name not in shared)]
        predictions = [{name: row.get(name) for name in columns} for row in rows if columns[1:]]
        return PlannedMelt(melt, programme, expected, specimens, predictions, charge)

    @property
    def overview(self) -> list[Record]:
        """The plan in one line per melt."""
        space, lines = self.study.space, []
        for name, rows in self.pending.items():
            casting = "to cast" if self.melts[name].status == "pending" else "already cast"
            values = {n: dict.fromkeys(cell(row.get(n)) for row in rows) for n in space.process}
            line = {"melt": name, "casting": casting} | {n: rows[0][n] for n in space.elements}
            lines.append(line | {n: ", ".join(each) for n, each in values.items()})
        return lines

    @cached_property
    def latest(self) -> list[Record]:
        """The results of the seven days that end with the newest one."""
        times = {moment: local(moment) for moment in {r["recorded"] for r in self.results}}
        since = max(times.values(), default=local()) - timedelta(days=7)
        return [result for result in self.results if times[result["recorded"]] > since]

    @property
    def listed(self) -> list[Record]:
        """As many of the latest results as a person reads: surprises first, then the newest."""
        rows = sorted(self.latest, key=lambda row: SURPRISES.get(row["outcome"], 0))[-_MOST_LISTED:]
        return sorted(rows, key=lambda row: -SURPRISES.get(row["outcome"], 0))

    def treatment(self, melt: str) -> Record:
        """What a melt's window holds fixed.

        Of a searched variable it is the value in the melt's best or newest specimen. Of the others
        it is what all its specimens share, since the rest is planned anew at each point.
        """
        study = self.study
        tested = sorted(self.tested.get(melt, ()), key=lambda row: row["standing"] == "worked")
        best = [row for row in self.ranking.pareto[:1] if row["melt"] == melt]
        rows = [*self.pending.get(melt, ()), *tested, *best]
        fixed, varied = {}, {window_axis(study), *(study.template.window or ())}
        for name in (name for name in study.space.variables if name not in varied):
            values = [row[name] for row in rows if row.get(name) is not None]
            if values and (name in study.space.process or len({*values}) == 1):
                fixed[name] = values[-1]
        return fixed

    def alloy(self, melt: str) -> Record:
        """A melt as ``Campaign.predict`` takes it, with its ``treatment``."""
        found, absent = self.melts[melt], dict.fromkeys(self.study.space.elements, 0.0)
        return {"melt": melt, **absent, **found.composition, **found.process} | self.treatment(melt)

    def as_new_melt(self, specimen: Record, variables: Container[str]) -> Record:
        """A new melt with a specimen's analysis, and with its values of these variables."""
        absent = dict.fromkeys(self.study.space.elements, 0.0)
        return absent | {n: v for n, v in specimen.items() if n in ELEMENTS or n in variables}

    def _window(self, melt: str) -> Plot | None:
        """A melt's process window, above its quantities along the same variable."""
        along = window_axis(self.study)
        is_usable = melt in self.melts and self.melts[melt].status in ("pending", "cast")
        if not (along and is_usable and self.study.predictable):
            return None
        fixed = words.settings(self.treatment(melt), self.study)
        title = f"{melt} along {along}" + f", at {fixed}" * bool(fixed)
        return Plot(_WINDOW + quote(melt, safe=""), title, partial(self._draw_window, melt, along))

    def plot(self, name: str) -> Plot | None:
        if name.startswith(_WINDOW):
            return self.window(unquote(name.removeprefix(_WINDOW)))
        return self.charts.get(name)

    def _draw_window(self, melt: str, along: str, narrow: bool) -> Figure:
        results, planned = self.results_of.get(melt, ()), self.pending.get(melt, ())
        measured = {result["quantity"] for result in results}
        limited = {condition.quantity for condition in self.study.conditions}
        names = foremost(self.study, along, self.ranking.names, limited, measured)
        swept = self.campaign.sweep(self.alloy(melt), along, None, SWEEP_POINTS, names)
        window = self.window_of(melt)
        return sweep_figure(self.study, swept, along, results, window, planned, narrow)

    def _draw_slices(self, narrow: bool) -> Figure:
        """Slices through a new melt of the leader's analysis, with its treatment planned anew."""
        assert self.leader
        objective = next(iter(self.ranking.names), "")
        alloy = self.as_new_melt(self.leader, self.study.space.process)
        planes = self.campaign.slices(alloy, objective)
        return slices_figure(self.study, planes, alloy | self.leader, objective, narrow)

    def forecasts(self, results: Iterable[Record]) -> Plot | None:
        """The plot of results against their frozen intervals, if any of them had one."""
        absent = {name: quantity.absent for name, quantity in self.study.quantities.items()}
        scored = [
            r
            for r in results
            if r["quantity"] in absent and r["low"] is not None
            if (r["measured"], r["high"]) != ("none", absent[r["quantity"]])
        ]
        title = "Predicted (≈) against measured. A triangle is a bound"
        draw = partial(forecasts_figure, self.study, scored)
        return Plot("forecasts", title, draw) if scored else None

    @cached_property
    def charts(self) -> dict[str, Plot]:
        """The plots of the whole campaign, less those for which it has nothing to show."""
        study, calibrations = self.study, self.status["calibrations"]
        varied = {*study.space.free} - {*study.judged_at}
        charts = [self.forecasts(self.latest)]
        if self.ranking.specimens:
            title = "Every measured specimen, and the best so far among those that worked"
            charts += [Plot("best", title, partial(best_figure, study, self.ranking))]
        if study.constraints and len(calibrations) > 1:
            title = "The design space, week by week"
            charts += [Plot("progress", title, partial(progress_figure, calibrations))]
        if self.leader and len(varied) > 1:
            title = f"New melts around {words.owner(self.leader)}, changed in two inputs at a time"
            charts += [Plot("slices", title, self._draw_slices)]
        return {chart.name: chart for chart in charts if chart}


def by_melt(rows: Iterable[Record]) -> dict[str, list[Record]]:
    groups = defaultdict(list)
    for row in rows:
        groups[row["melt"]].append(row)
    return dict(groups)
