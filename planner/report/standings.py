"""The best specimen and the worth of one more week, in words. ``status`` prints them too."""

from planner._util.formatting import percent
from planner._util.tables import Record
from planner.problem.study import Study
from planner.report import words

_SLIGHT = 0.05
"""A gain is slight below this share of the span of the results, or of what is undecided."""
_FEWEST = 12
"""Ranked specimens. Fewer say too little about what the space holds to advise stopping."""


def best_specimen(state: Record, study: Study) -> str:
    """What is sought, and which specimen leads. ``state`` is a status with an objective."""
    best, objective = state["best"], state["objective"]
    names, aim = list(state["spans"]), words.objective(objective, study.units)
    if not state["ranked"]:
        return f"The campaign seeks {aim}. No specimen has a result of {words.series(names)} yet."
    if not best:
        return (
            f"The campaign seeks {aim}. No specimen with a result of {words.series(names)} has "
            "been shown to meet the constraints yet."
        )
    found = words.settings(words.stated(best, names), study)
    treatment = words.settings(words.stated(best, study.space.variables), study)
    text = (
        f"The campaign seeks {aim}. {f'In {names[0]}, the' if names[1:] else 'The'} best specimen"
        f"{' that worked' if study.constraints else ''} is {words.owner(best)}, with {found} "
        f"({'; '.join(filter(None, [words.composition(best), treatment]))})."
    )
    if others := [words.owner(row) for row in state["pareto"][1:]]:
        text += f" {words.series(others)} did better in {words.series(names[1:], last='or')}."
    return text


def next_gain(state: Record, study: Study) -> str:
    """What one more week is expected to bring towards the objective, and whether to go on."""
    parts, is_worth = [], []
    for name, gain in state["expected_gain"].items():
        if gain is None or not state["best"]:
            return "It is too early to say what one more week would gain. Go on."
        way = {"maximize": "higher", "minimize": "lower", "match": "nearer to its target"}
        change = next(way[kind] for kind in way if name in state["objective"][kind])
        parts.append(f"{name} that is {words.change(gain, name, study, 2)} {change}")
        is_worth.append(gain > _SLIGHT * state["spans"][name])
    text = f"One more week is expected to bring a best {' or a best '.join(parts)}."
    if state["ranked"] < _FEWEST or any(is_worth):
        return f"{text} Go on, if that is worth a week's work."
    return (
        f"{text} That is slight beside the differences between specimens, so you can stop, "
        "unless you suspect an effect that no result has shown yet."
    )


def next_shrinkage(settled: float | None, undecided: float) -> str:
    """The share of the space that one more week should settle, and whether to go on mapping."""
    if settled is None:
        return "It is too early to say what one more week would settle. Go on."
    text = (
        f"One more week is expected to settle {percent(float(f'{settled:.2g}'))} of the space, "
        f"out of the {percent(undecided)} that is undecided."
    )
    if settled > _SLIGHT * undecided or undecided > 0.5:  # At first, a week settles little.
        return f"{text} Go on, if that is worth a week's work."
    return f"{text} That is slight, so you can stop mapping."
