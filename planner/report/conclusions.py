"""The plain sentences with which the report and the page on the design space open.

Each topic is a function that yields a paragraph and then any details, or nothing if it has no news.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from planner._util.formatting import cell, percent, stretch
from planner._util.tables import Record
from planner.problem.study import Study
from planner.report import standings, words
from planner.report.views import Views
from planner.report.words import count, series
from planner.workflow.review import SURPRISES

_MOST_MELTS, _MOST_SURPRISES = 4, 3
_SLIVER = 0.05
"""Of an input's range. Less than this may be left only because few points fall there."""
_UNTRIED = 0.25
"""Of an element's range. So much beyond the last tested melt is worth a warning."""

Topics = Mapping[str, Callable[[Views], Iterator[str]]]


@dataclass(frozen=True)
class Conclusion:
    topic: str
    text: str
    details: list[str]


def conclusions(views: Views, topics: Topics | None = None) -> list[Conclusion]:
    """What there is to say on these topics, or else on those of the weekly report."""
    said = {topic: list(sentences(views)) for topic, sentences in (topics or WEEKLY).items()}
    return [Conclusion(topic, texts[0], texts[1:]) for topic, texts in said.items() if texts]


def best(views: Views) -> Iterator[str]:
    """The best specimen, and any that did better still but did not work."""
    if not views.standings:
        return
    ranking, study, leader = views.ranking, views.study, views.standings["best"]
    yield standings.best_specimen(views.standings, study)
    if (top := ranking.top) and top is not leader:
        fault = f"missed {series(_stated(study, name) for name in top['missed'])}"
        if not top["missed"]:
            fault = f"is in doubt on {_doubted([top])}, which its results do not settle"
        found = words.settings(words.stated(top, ranking.names[:1]), study)
        yield f"{words.owner(top)} reached {found}, but {fault}."
    if leader and (since := len(ranking.specimens) - leader["turn"]):
        yield f"{words.owner(leader)} has kept its lead through {count(since, 'later specimen')}."


def one_more_week(views: Views) -> Iterator[str]:
    if views.results and views.standings:
        state = views.standings | {"expected_gain": views.expected_gain}
        yield standings.next_gain(state, views.study)
    elif views.results and (undecided := views.shares["high"] - views.shares["low"]):
        yield standings.next_shrinkage(views.expected_gain["undecided"], undecided)


def worked(views: Views) -> Iterator[str]:
    """How many melts worked and why others failed, and then the first few that worked."""
    if not views.tested:
        yield "No specimen has been tested yet. All below is prediction."
    if not (views.tested and views.study.constraints):
        return
    fared = {melt: {row["standing"] for row in rows} for melt, rows in views.tested.items()}
    good = [melt for melt, own in fared.items() if "worked" in own]
    bad = [melt for melt, own in fared.items() if own == {"missed"}]
    text = "No melt has yet been shown to work."
    if good:
        some = f"{len(good):,} of {len(fared):,} tested melts"
        text = some if len(good) < len(fared) else "Every tested melt"
        text += " had a specimen that met every limit that was measured."
    if bad:
        misses = Counter(n for melt in bad for row in views.tested[melt] for n in row["missed"])
        cause = _stated(views.study, misses.most_common(1)[0][0])
        text += f" {series(bad[::-1], 4)} failed{', most often' * (len(misses) > 1)} on {cause}."
    if rest := [melt for melt, own in fared.items() if "in doubt" in own and "worked" not in own]:
        text += f" The results do not yet settle {series(rest[::-1], 4)}."
    rows = (row for melt in good for row in views.tested[melt] if row["standing"] == "worked")
    if supposed := series(name for row in rows for name in row["supposed"]):
        text += f" Not always measured, but likely by the models: {supposed}."
    yield text
    good.sort(key=lambda melt: not (views.leader and views.leader["melt"] == melt))
    yield from (_melt_that_worked(views, melt) for melt in good[:_MOST_MELTS])
    if others := good[_MOST_MELTS:]:
        yield f"{series(others[::-1])} also worked."


def _doubted(specimens: Sequence[Record]) -> str:
    """The constraints that were not measured on these specimens, and that are less than likely."""
    verdicts = (pair for specimen in specimens for pair in specimen["supposed"].items())
    return series(name for name, verdict in verdicts if verdict not in ("likely", "accepted"))


def _melt_that_worked(views: Views, melt: str) -> str:
    study, rows = views.study, views.tested[melt]
    contents = words.composition(views.melts[melt].composition)
    text = f"{melt} ({contents}) worked" if contents else f"{melt} worked"
    if places := _places(study, [row for row in rows if row["standing"] == "worked"]):
        text += f" at {places}"
    doubted = [row for row in rows if row["standing"] == "in doubt"]
    if doubts := _places(study, doubted):
        text += f". At {doubts}, only {_doubted(doubted)} is in doubt"
    if not (window := views.window_of(melt)):
        return f"{text}."
    fixed = {n: value for n, value in views.treatment(melt).items() if n in study.space.process}
    return f"{text}. {words.window(window, study, fixed)}"


def _places(study: Study, specimens: Sequence[Record]) -> str:
    """The specimens' treatments, as in "T_iso 350 and 375 °C", without any test conditions."""
    names = [name for name in study.space.process if name not in study.judged_at]
    stated = [words.stated(row, names) for row in specimens]
    if len(names) != 1:  # Values of several variables worked only in the combinations tried.
        return series((f"({words.settings(each, study)})" for each in stated if each), 3)
    values = sorted({value for each in stated for value in each.values()})
    listed = series(map(cell, values), 20)
    return listed and f"{names[0]} {words.amount(listed, names[0], study)}"


def predictions(views: Views, of_all: bool = False) -> Iterator[str]:
    """How many of the latest results, or of all, came out as predicted, and the worst misses."""
    study, results = views.study, views.results if of_all else views.latest
    if not (scored := [r for r in results if r["outcome"] and r["quantity"] in study.quantities]):
        return
    missed = [result for result in scored if result["outcome"] in SURPRISES]
    missed.sort(key=lambda result: (-SURPRISES[result["outcome"]], -_overshoot(study, result)))
    lead = " The worst misses:" if len(missed) > _MOST_SURPRISES else " Not so:" if missed else ""
    yield (
        f"{len(scored) - len(missed):,} of {'' if of_all else 'the latest '}"
        f"{count(len(scored), 'result')} with a forecast came out as predicted; "
        f"the intervals aim at {percent(study.coverage)}.{lead}"
    )
    yield from (_surprise(study, result) for result in missed[:_MOST_SURPRISES])


def _overshoot(study: Study, result: Record) -> float:
    """How far a result lay outside its interval, in widths of that interval."""
    if result["low"] is None:
        return 0.0
    _, value = words.reading(result, study)
    width = max(result["high"] - result["low"], 1e-9)
    return max(result["low"] - value, value - result["high"]) / width


def _surprise(study: Study, result: Record) -> str:
    name, process = result["quantity"], words.stated(result, study.space.process)
    where = result["melt"] + f" at {words.settings(process, study)}" * bool(process)
    ends = words.interval(result["low"], result["high"], name, study)
    expected = words.amount(ends or words.predicted(result["predicted"], name, study), name, study)
    measured = words.amount(cell(result["measured"]), name, study)
    return f"{where}: {name} was {measured}, against a prediction of {expected}."


def _tightest(views: Views) -> Iterator[str]:
    shares = {name: own["mid"] for name, own in views.shares["constraints"].items()}
    if not shares:
        return
    first, *others = sorted(shares, key=shares.__getitem__)
    text = f"{_stated(views.study, first)} is likely in {_share(shares[first])} of the space."
    if others and shares[others[0]] < 1:
        text += (
            f" Next is {_stated(views.study, others[0])}, with {_share(shares[others[0]])}."
            f" Together, all of them leave {_share(views.shares['mid'])}."
        )
    if views.unknown:
        text += f" Too few results of {series(views.unknown)} are in to judge its limit."
    yield text


def ruled_out(views: Views) -> Iterator[str]:
    if not views.study.constraints:
        return
    study, shares, first = views.study, views.shares, views.status["calibrations"][:1]
    now = _share(1 - shares["high"])
    then = _share(1 - first[0]["high"]) if first and not first[0]["measurements"] else now
    text = f"{now} of the space" + f", against {then} before any result" * (then != now)
    reach = {name: own["open"] for name, own in shares["ranges"].items() if own["open"]}
    reach = {name: ends for name, ends in reach.items() if not study.space.choices(name)}
    beyond = (
        f"{name} {side} {words.amount(cell(end), name, study)}"
        for name, ends in reach.items()
        for side, end in _short_ends(study, name, ends, _SLIVER)
    )
    if barred := series(beyond, last="or"):
        text += f". Nothing passes with {barred}"
    accepted = _share(shares["low"]) if shares["low"] else "No new alloy"
    undecided = _share(shares["high"] - shares["low"])
    yield f"{text}. {accepted} is accepted, and {undecided} is undecided."


def untried(views: Views) -> Iterator[str]:
    published = list(views.study.reference.melts.values())
    melts = [m.composition for m in (*map(views.melts.__getitem__, views.results_of), *published)]
    contents = {n: [melt.get(n, 0.0) for melt in melts] for n in views.study.space.elements}
    reach = {name: [min(values), max(values)] for name, values in contents.items() if values}
    short = [name for name, ends in reach.items() if _short_ends(views.study, name, ends, _UNTRIED)]
    if covered := series((f"{name} {stretch(reach[name])}" for name in short), 12):
        yield (
            f"Tested {'and published ' * bool(published)}melts cover only {covered} wt.%. "
            "Beyond that, predictions are extrapolations, however good they look."
        )


def _short_ends(
    study: Study, name: str, ends: Sequence[float], least: float
) -> list[tuple[str, float]]:
    """Those of two ends that stop short of an input's range by more than this share of it."""
    span = study.space.ranges[name]
    low, high = study.space.to_unit(name, np.array(ends))
    gaps = {("below", ends[0]): low, ("above", ends[1]): 1 - high}
    return [end for end, gap in gaps.items() if gap > least and span.low < span.high]


def _next(views: Views) -> Iterator[str]:
    def specimens(melts: Sequence[str]) -> str:
        return count(sum(len(views.pending[melt]) for melt in melts), "specimen")

    parts = []
    if new := [melt for melt in views.pending if views.melts[melt].status != "cast"]:
        parts.append(f"Cast {series(new)}, and test {specimens(new)}.")
    if cast := [melt for melt in views.pending if melt not in new]:
        parts.append(f"Test {specimens(cast)} of {series(cast)}, already cast.")
    if hours := views.status["hours"]:
        parts.append(f"That takes {hours:.1f} h of instrument time.")
    can_specify = bool(views.shares["low"] and views.tested)
    other = ", or specify a recipe from what is accepted" * can_specify
    yield " ".join(parts) or f"Nothing is planned. Propose a batch{other}."


def _share(share: float) -> str:
    """A share in per cent to two digits, or to three where two would round it to 100."""
    rounded = float(f"{share:.2g}")
    return percent(share if rounded == 1 else rounded)


def _stated(study: Study, constraint: str) -> str:
    return f"{constraint} ({study.statement(constraint)})"


LEAD: Topics = {"The best": best, "One more week": one_more_week}
WEEKLY: Topics = {
    **LEAD,
    "What worked": worked,
    "Predictions": predictions,
    "What cuts most": _tightest,
    "Ruled out": ruled_out,
    "Not yet tried": untried,
    "Next": _next,
}
