"""The plain sentences with which the report and the page on the design space open."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby

import numpy as np

from planner._util.formatting import cell, percent, stretch
from planner._util.tables import Record
from planner.problem.study import Study
from planner.report import words
from planner.report.plots.acceptance import NEAR
from planner.report.views import SURPRISES, Views
from planner.report.words import count, series

_PASSING = ("likely", "accepted")
_MOST_MELTS, _MOST_SURPRISES = 6, 3
_SLIVER = 0.05
"""Of an input's range. Less than this may be left only because few points fall there."""


@dataclass(frozen=True)
class Conclusion:
    topic: str
    text: str
    details: list[str] = field(default_factory=list)


def conclusions(views: Views) -> list[Conclusion]:
    found = (part(views) for part in (_worked, _surprises, _tightest, _ruled_out, _untried, _next))
    return [conclusion for conclusion in found if conclusion]


def standing(specimen: Record) -> str:
    """Of a row of ``Campaign.tested``: worked, missed, in doubt, or unsettled."""
    verdicts = set(specimen["supposed"].values())
    if specimen["missed"]:
        return "missed"
    if not specimen["met"] or "rejected" in verdicts:
        return "unsettled"
    return "worked" if verdicts <= {*_PASSING} else "in doubt"


def _worked(views: Views) -> Conclusion:
    study, topic = views.study, "What worked"
    if not views.tested:
        return Conclusion(topic, "No specimen has been tested yet. All below is prediction.")
    standings = {melt: set(map(standing, rows)) for melt, rows in views.tested.items()}
    good = [melt for melt, own in standings.items() if "worked" in own]
    bad = [melt for melt, own in standings.items() if own == {"missed"}]
    rest = [melt for melt in standings if melt not in {*good, *bad}]
    parts = [_how_many_worked(len(good), len(standings))]
    if bad:
        misses = Counter(
            name for melt in bad for row in views.tested[melt] for name in row["missed"]
        )
        cause = _stated(study, misses.most_common(1)[0][0])
        parts.append(f"{series(bad, 4)} failed{', most often' * (len(misses) > 1)} on {cause}.")
    if rest:
        parts.append(f"The results do not yet settle {series(rest, 4)}.")
    worked = (row for melt in good for row in views.tested[melt] if standing(row) == "worked")
    if supposed := series(name for row in worked for name in row["supposed"]):
        parts.append(f"Not always measured, but likely by the models: {supposed}.")
    details = [_melt_that_worked(views, melt) for melt in good[:_MOST_MELTS]]
    if earlier := good[_MOST_MELTS:]:
        details.append(f"Earlier: {series(earlier)}.")
    return Conclusion(topic, " ".join(parts), details)


def _how_many_worked(good: int, tested: int) -> str:
    if not good:
        return "No melt has yet been shown to work."
    share = f"{good:,} of {tested:,} tested melts" if good < tested else "Every tested melt"
    return f"{share} had a specimen that met every limit that was measured."


def _melt_that_worked(views: Views, melt: str) -> str:
    study, rows, along = views.study, views.tested[melt], views.along
    doubted = [row for row in rows if standing(row) == "in doubt"]
    text = f"{melt} worked"
    if places := _places(study, [row for row in rows if standing(row) == "worked"]):
        text += f" at {places}"
    if along and along not in study.judged_at:
        runs = groupby(views.sweep(melt, along), lambda row: row["verdict"] in _PASSING)
        passing = [[row[along] for row in run] for passes, run in runs if passes]
        windows = words.amount(series(stretch((run[0], run[-1])) for run in passing), along, study)
        text += f"; its likely window is {windows}" if windows else "; it has no likely window yet"
    if doubts := _places(study, doubted):
        names = (n for row in doubted for n, v in row["supposed"].items() if v not in _PASSING)
        text += f". At {doubts}, only {series(names)} is in doubt"
    return f"{text}. It has {words.composition(views.melts[melt].composition)} wt.%."


def _places(study: Study, specimens: Sequence[Record]) -> str:
    """As in "T_iso 350 and 375 °C". How a specimen was only tested is no part of it."""
    places = []
    for name in (name for name in study.space.process if name not in study.judged_at):
        if values := sorted({row[name] for row in specimens if name in row}):
            places.append(f"{name} {words.amount(series(map(cell, values), 20), name, study)}")
    return ", ".join(places)


def _surprises(views: Views) -> Conclusion | None:
    study, scored = views.study, [result for result in views.latest if result["outcome"]]
    if not scored:
        return None
    missed = [result for result in views.latest[::-1] if result["outcome"] in SURPRISES]
    far = [result for result in missed if result["outcome"] != "outside"]
    if not missed:
        return Conclusion("Predictions", "Every one of the latest results was as predicted.")
    text = (
        f"{len(scored) - len(missed):,} of the latest {count(len(scored), 'result')} came out as "
        f"predicted; the intervals aim at {percent(study.coverage)}."
    )
    if not far:
        names = series(result["quantity"] for result in missed)
        return Conclusion("Predictions", f"{text} The misses, in {names}, were small.")
    details = [_surprise(study, result) for result in far[:_MOST_SURPRISES]]
    text += " One was a surprise" if len(far) == 1 else f" {len(far):,} were surprises"
    return Conclusion("Predictions", f"{text}{', lately' * (len(far) > len(details))}:", details)


def _surprise(study: Study, result: Record) -> str:
    name = result["quantity"]
    process = {n: result[n] for n in study.space.process if result.get(n) is not None}
    where = result["melt"] + f" at {words.settings(process, study)}" * bool(process)
    expected = words.interval(result["low"], result["high"], name, study)
    expected = words.amount(
        expected or words.predicted(result["predicted"], name, study), name, study
    )
    measured = words.amount(cell(result["measured"]), name, study)
    return f"{where}: {name} was {measured}, against a prediction of {expected}."


def _tightest(views: Views) -> Conclusion | None:
    shares = {name: own["mid"] for name, own in views.shares["constraints"].items()}
    if not shares:
        return None
    first, *others = sorted(shares, key=shares.__getitem__)
    text = (
        f"{_stated(views.study, first)} is likely to hold in {_share(shares[first])} of the space."
    )
    if others and shares[others[0]] < 1:
        text += (
            f" Next is {_stated(views.study, others[0])}, with {_share(shares[others[0]])}."
            f" Together, all of them leave {_share(views.shares['mid'])}."
        )
    if views.unknown:
        text += f" Too few results of {series(views.unknown)} are in to judge its limit."
    return Conclusion("What cuts most", text)


def _ruled_out(views: Views) -> Conclusion:
    shares, first = views.shares, views.status["calibrations"][:1]
    now = _share(1 - shares["high"])
    then = _share(1 - first[0]["high"]) if first and not first[0]["measurements"] else now
    text = f"{now} of the space" + f", against {then} before any result" * (then != now)
    reach = {name: own["open"] for name, own in shares["ranges"].items() if own["open"]}
    study = views.study
    beyond = (
        f"{name} {side} {words.amount(cell(end), name, study)}"
        for name, ends in reach.items()
        for side, end in _short_ends(study, name, ends, _SLIVER)
    )
    if barred := series(beyond, last="or"):
        text += f". Nothing passes with {barred}"
    accepted = _share(shares["low"]) if shares["low"] else "No new alloy"
    undecided = _share(shares["high"] - shares["low"])
    return Conclusion("Ruled out", f"{text}. {accepted} is accepted, and {undecided} is undecided.")


def _untried(views: Views) -> Conclusion | None:
    melts = [*views.measured, *views.published]
    contents = {n: [melt.get(n, 0.0) for melt in melts] for n in views.study.space.elements}
    reach = {name: [min(values), max(values)] for name, values in contents.items() if values}
    short = [name for name, ends in reach.items() if _short_ends(views.study, name, ends, NEAR)]
    if not short:
        return None
    covered = series((f"{name} {stretch(reach[name])}" for name in short), 12)
    return Conclusion(
        "Not yet tried",
        f"Measured and published melts cover only {covered} wt.%. "
        "Beyond that, chances rest on the priors, however good they look.",
    )


def _short_ends(
    study: Study, name: str, ends: Sequence[float], least: float
) -> list[tuple[str, float]]:
    """Those that stop short of an input's range by more than this share of it."""
    span = study.space.ranges[name]
    low, high = study.space.to_unit(name, np.array(ends))
    gaps = {("below", ends[0]): low, ("above", ends[1]): 1 - high}
    return [end for end, gap in gaps.items() if gap > least and span.low < span.high]


def _next(views: Views) -> Conclusion:
    if not views.pending:
        text = "Nothing is planned. Propose a batch"
        if views.shares["low"] and views.tested:
            return Conclusion("Next", f"{text}, or specify a recipe from what is accepted.")
        return Conclusion("Next", f"{text}.")
    new = [melt for melt in views.pending if views.melts[melt].status != "cast"]
    cast = [melt for melt in views.pending if melt not in new]

    def specimens(melts: Sequence[str]) -> str:
        return count(sum(len(views.pending[melt]) for melt in melts), "specimen")

    parts = [f"Cast {series(new)}, and test {specimens(new)}."] if new else []
    if cast:
        parts.append(f"Test {specimens(cast)} of {series(cast)}, already cast.")
    if hours := views.status["hours"]:
        parts.append(f"That takes {hours:.1f} h of instrument time.")
    return Conclusion("Next", " ".join(parts))


def _share(share: float) -> str:
    """Two digits, unless that would make it everything."""
    rounded = float(f"{share:.2g}")
    return percent(share if rounded == 1 else rounded)


def _stated(study: Study, constraint: str) -> str:
    return f"{constraint} ({study.statement(constraint)})"
