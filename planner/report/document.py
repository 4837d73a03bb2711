"""The weekly report and the final write-up. Each is one HTML file that needs nothing else."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

from lab_data.errors import Refusal
from lab_data.tables import write_csv
from planner._util.formatting import cell, percent
from planner._util.tables import Record
from planner.report import conclusions, pages, words
from planner.report.plots.canvas import Plot
from planner.report.views import Views
from planner.workflow.weeks import local, week_of

MOST_PLANNED_WINDOWS, MOST_CAST_WINDOWS = 12, 6


class Document(NamedTuple):
    html: str
    plots: list[Plot]
    """Those that it shows."""


def compose(views: Views, melts: Sequence[str] = ()) -> Document:
    """The weekly report, with the windows of the planned and the latest melts, and of ``melts``."""
    planned = list(views.pending)[:MOST_PLANNED_WINDOWS]
    latest = list(dict.fromkeys(result["melt"] for result in views.latest[::-1]))
    context = {
        "conclusions": conclusions.conclusions(views),
        "windows": _windows(views, [*planned, *latest[:MOST_CAST_WINDOWS]], melts),
        "sheet": write_csv(views.status["pending_work"]).encode(),
        "waiting": [file for file in views.campaign.drop_folder.files() if file.state == "waiting"],
    }
    return _rendered("report.html", views, week=week_of(), **context)


def write_up(views: Views, melts: Sequence[str] = ()) -> Document:
    """The whole campaign for an outsider, with the windows of the best melt and of ``melts``."""
    if not views.results:
        raise Refusal("There is nothing to write up yet, since the campaign has no results.")
    windows = _windows(views, [views.leader["melt"]] if views.leader else [], melts)
    return _rendered("final.html", views, writeup=WriteUp(views), windows=windows)


def _windows(views: Views, usual: Sequence[str], asked: Sequence[str]) -> dict[str, Plot]:
    for name in (name for name in asked if not views.window(name)):
        raise Refusal(f"There is no window of a melt {name}. `planner history` lists the melts.")
    return {name: window for name in (*usual, *asked) if (window := views.window(name))}


def _rendered(template: str, views: Views, **context: Any) -> Document:
    shown: dict[str, Plot] = {}

    def source(plot: Plot) -> str:
        return shown.setdefault(plot.name, plot).inline()

    context |= {"views": views, "study": views.study, "now": local()}
    context |= {"source": source, "narrow_source": None, "is_editable": False}
    return Document(
        pages.environment().get_template(template).render(context), list(shown.values())
    )


@dataclass(frozen=True)
class WriteUp:
    """The tables and sentences that only the write-up has. All follow from the results."""

    views: Views

    @property
    def summary(self) -> list[conclusions.Conclusion]:
        topics: conclusions.Topics = {
            "The best": conclusions.best,
            "A repeat": self._repeat,
            "What worked": conclusions.worked,
            "Effects": self._clear_effects,
            "Predictions": partial(conclusions.predictions, of_all=True),
            "One more week": conclusions.one_more_week,
            "Not yet tried": conclusions.untried,
        }
        return conclusions.conclusions(self.views, topics)

    def _repeat(self, views: Views) -> Iterator[str]:
        """The best of many results is partly luck, so the models say what a repeat would give."""
        if not (best := views.standings.get("best")):
            return
        study = views.study
        (row,) = views.campaign.predict(views.as_new_melt(best, study.space.variables))
        names = [n for n in views.ranking.names if n in study.quantities and not study.is_rule(n)]
        expected = words.series(
            f"{name} {words.amount(words.predicted(row[name], name, study), name, study)} "
            f"({words.interval(row[f'{name}_low'], row[f'{name}_high'], name, study)})"
            for name in words.filled([row], names)
        )
        chance = f", and to meet every constraint with a chance of {words.chance(row['p_accept'])}"
        if expected:
            yield (
                f"The best of many results is partly luck. Made again, {words.owner(best)} is "
                f"predicted to give {expected}"
                f"{chance if study.constraints and not row.get('unknown') else ''}."
            )

    @cached_property
    def effects(self) -> dict[str, dict[str, Record]]:
        """The effects by quantity and step. The objectives come first, then what is limited."""
        study, sought = self.views.study, self.views.ranking.names
        limited = [condition.quantity for condition in study.conditions]
        # A bound such as "<50" says little of an effect, so most results must be values.
        values: Counter[str] = Counter()
        for result in self.views.results:
            values[result["quantity"]] += -1 if isinstance(result["measured"], str) else 1
        names = [name for name in study.predictable if values[name] > 0 or name in sought]
        names.sort(key=lambda name: (name not in sought, name not in limited))
        found = {name: self.views.campaign.effects(name) for name in names}
        return {n: {self._step(row): row for row in rows} for n, rows in found.items() if rows}

    def _step(self, effect: Record) -> str:
        name, step = effect["input"], effect["step"]
        if isinstance(step, str):
            return f"{name}, {step}"
        return f"{name}, +{words.change(step, name, self.views.study)}"

    def _clear_effects(self, views: Views) -> Iterator[str]:
        study, names = views.study, [name for name in views.ranking.names if name in self.effects]
        if names:
            yield f"Among tested alloys, where the {percent(study.coverage)} interval excludes 0:"
        for name in names:
            clear = [
                f"{'rises' if row['effect'] > 0 else 'falls'} by "
                f"{words.change(abs(row['effect']), name, study, 2)} with "
                + step.replace(",", "", 1)
                for step, row in self.effects[name].items()
                if row["low"] is not None and row["low"] * row["high"] > 0
            ]
            yield f"{name} {words.series(clear, 20) or 'shows no clear effect of any input'}."

    @cached_property
    def _readings(self) -> dict[tuple[str, str | None], dict[str, str]]:
        """The results as cells, by melt and specimen and then by quantity. Repeats share a cell."""
        cells: dict[tuple[str, str | None], dict[str, str]] = defaultdict(dict)
        for result in self.views.results:
            line, name = cells[result["melt"], result["specimen"]], result["quantity"]
            text = cell(result["measured"]) + (f" ({result['lab']})" if result.get("lab") else "")
            line[name] = f"{line[name]}; {text}" if name in line else text
        return cells

    @property
    def alloys(self) -> list[Record]:
        """Every melt that was cast or failed, with the results that belong to it as a whole."""
        return [
            {"melt": name, **melt.composition, **melt.process}
            | self._readings.get((name, None), {})
            | ({"outcome": "the casting failed"} if melt.status == "failed" else {})
            for name, melt in self.views.melts.items()
            if melt.status in ("cast", "failed")
        ]

    @cached_property
    def specimens(self) -> list[Record]:
        """Every tested specimen, with its treatment, its results and how it fared."""
        study = self.views.study
        return [
            {"specimen": words.owner(row), **{n: row[n] for n in study.space.variables if n in row}}
            | self._readings.get((melt, row["specimen"]), {})
            | {"outcome": f"{row['standing']} {', '.join(row['missed'])}" * bool(study.constraints)}
            for melt in self.views.melts
            for row in self.views.tested.get(melt, ())
        ]

    @property
    def sources(self) -> dict[str, list[str]]:
        """The credit and licence of the data behind the priors, with the quantities of each."""
        credited = defaultdict(list)
        for name, quantity in self.views.study.quantities.items():
            for source in quantity.sources:
                credited[f"{source.credit.rstrip('.')}. Licence: {source.licence}"].append(name)
        return credited
