"""Cross-validates the planner's models and their rivals, on a campaign's rows or on a table."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from lab_data.errors import Refusal
from lab_data.records import File, Value
from planner._util.parallel import parallel_map
from planner._util.progress import track
from planner.analysis.validation.labels import constraint_cases
from planner.analysis.validation.rivals import Comparison
from planner.analysis.validation.scoring import DEFAULT, Validation, pooled
from planner.calibration.calibrated import Models
from planner.models.learned.cases import Cases, check_model, parts_of, quantity_cases, regressors
from planner.models.learned.scale import working_scale, working_unit
from planner.models.learned.table import contents_of, read_table, with_reference
from planner.models.split import Split, groupings
from planner.problem.study import Study
from planner.region.assessment import TOLERANCES, Assessment
from planner.spec.constraint import Interval
from planner.spec.rows import Array, Rows

MAX_ROWS = 3_000
"""Of a larger table, a random choice of this many rows is used."""
MAX_FOLDS = 100
LEAST_ALLOYS = 3
_WORTH_PROCESSES = 5  # Rivals.


def validate(
    current: Models,
    names: Sequence[str],
    table: File | None,
    columns: Mapping[str, str],
    empty_fails: bool,
    model_names: Sequence[str],
    folds: int,
    near: bool,
    skip_rows: Sequence[int],
) -> list[Validation]:
    """One validation for each named quantity or constraint, or for all quantities with rows.

    The name of a whole stands for its parts. They are followed by their rows taken together.
    """
    study, notes = current.study, list[str]()
    names = list(dict.fromkeys(subject for name in names for subject in _subjects(study, name)))
    for model in model_names:
        check_model(study, model, DEFAULT)
    if not LEAST_ALLOYS <= folds <= MAX_FOLDS:
        raise Refusal(f"The number of folds must be from {LEAST_ALLOYS} to {MAX_FOLDS}.")
    if (columns or empty_fails or skip_rows) and not table:
        raise Refusal("--column, --skip-row and --empty-fails are for a table. Name a --table.")
    failing = [name for name in names if empty_fails and name in study.constraints]
    if empty_fails and not failing:
        raise Refusal("--empty-fails is for a constraint. Name one, or leave the option out.")
    if table:
        current, notes = _of_table(study, table, columns, skip_rows, failing)
    where = table.name if table else "The campaign"
    cure = "Say which column holds what, with --column" if table else "Give a --table"

    bench, done = _Bench(current, table, model_names, folds), {}
    for name in names or [column.name for column in study.layout.quantities if not column.yes_no]:
        cases = bench.cases(name)
        for variables in groupings(study, set(cases.inputs.names)):
            split = cases.split(current.data, folds, variables, near)
            if (alloys := split.groups_among(cases.lines[cases.censoring == 0])) >= LEAST_ALLOYS:
                done[name] = bench.run(cases, split, by_treatment=bool(variables))
                break
        else:
            what = "results that decide" if cases.is_constraint else "values of"
            lack = f"{where} has {what} {name} for {alloys} alloys, and {LEAST_ALLOYS} are needed."
            if names:
                raise Refusal(f"{lack} {cure}, or add results.")
            notes += [lack] if cases.rows.count else []
    if not done:
        raise Refusal(f"{where} has no quantity with values for {LEAST_ALLOYS} alloys. {cure}.")
    first, *others = done.values()
    for whole in dict.fromkeys(q.part_of for q in study.quantities.values() if q.part_of):
        if done.keys() >= set(parts := parts_of(study, whole)):
            others.append(pooled(whole, [done[name] for name in parts]))
    return [replace(first, notes=(*notes, *first.notes)), *others]


def _subjects(study: Study, name: str) -> list[str]:
    """The constraint, the quantity or the parts of a whole that a user means by a name."""
    if name in study.constraints or parts_of(study, name):
        return parts_of(study, name) or [name]
    try:
        quantity = study.quantity(name)
    except Refusal as refusal:
        raise Refusal(f"{refusal} Its constraints: {', '.join(study.constraints)}.") from None
    if quantity.exact:
        raise Refusal(f"{quantity.name} is computed exactly, so there is nothing to validate.")
    if quantity.yes_no:
        raise Refusal(f"{quantity.name} is a yes or no. Validate a constraint on it instead.")
    return [quantity.name]


def _of_table(
    study: Study, table: File, columns: Mapping[str, str], skip: Sequence[int], failing: list[str]
) -> tuple[Models, list[str]]:
    """The models of a lab whose only results are the table's, and notes on reading it.

    A row that has no result for one of the constraints ``failing`` fails that constraint.
    """
    try:
        sheet = read_table(table, study, columns, skip)
    except Refusal as refusal:
        cure = "To leave the file as it is, use --skip-row or --column."
        raise Refusal(f"{refusal} {cure}") from refusal
    rows, notes = list(sheet.rows), list(sheet.notes)
    if len(rows) > MAX_ROWS:
        notes.append(f"{table.name} has {len(rows):,} rows. A random {MAX_ROWS:,} are used.")
        chosen = np.random.default_rng(0).choice(len(rows), MAX_ROWS, replace=False)
        rows = [rows[index] for index in np.sort(chosen)]
    for constraint in failing:
        for row in rows:
            if row.values.keys().isdisjoint([constraint, *_quantities(study, constraint)]):
                row.values[constraint] = Value(0)
    return Models(with_reference(study), contents_of(rows, study.layout)), notes


def _quantities(study: Study, name: str) -> list[str]:
    """The quantities that a constraint limits. A quantity's own name stands for itself."""
    limited = (condition.quantity for condition in study.conditions if condition.constraint == name)
    return list(dict.fromkeys(limited)) if name in study.constraints else [name]


class _Bench:
    """Compares the named models on one quantity or constraint after another."""

    def __init__(
        self, models: Models, table: File | None, names: Sequence[str], folds: int
    ) -> None:
        self.models, self.study, self.table, self.names = models, models.study, table, names
        # Quantities that hold out the same rows share the planner's models without them.
        self._refit = lru_cache(folds)(
            lambda lines: Models(models.study, models.contents, models.data.without(lines))
        )

    def cases(self, name: str) -> Cases:
        models, study = self.models, self.study
        if name in study.constraints:
            return constraint_cases(models, name)
        quantity, scale = study.quantities[name], working_scale(study, name)
        seen = models.observe(models.data, quantity)
        return quantity_cases(study, models.data, quantity, seen, scale)

    def run(self, cases: Cases, split: Split, by_treatment: bool) -> Validation:
        study, name, folds = self.study, cases.name, split.folds[cases.lines]
        unit = "" if cases.is_constraint else working_unit(study, name)
        offered, held_out = regressors(study, cases), {}
        wanted = list(dict.fromkeys(self.names)) or [DEFAULT, *offered]
        notes = list(self._caveats(cases, by_treatment, DEFAULT in wanted))
        if DEFAULT in wanted:
            ends = np.zeros((3, len(folds)))
            for fold, lines in enumerate(track(split.left_outs, f"{name}: refitting {DEFAULT}")):
                ends[:, folds == fold] = self._default(lines, name, cases.rows.take(folds == fold))
            held_out[DEFAULT] = Interval(*ends)
        for model in sorted(set(wanted) - {DEFAULT, *offered}):
            notes.append(f"The model {model} is for the parts of a whole, and {name} is not one.")
        rivals, task = [offered[n] for n in wanted if n in offered], f"{name}: comparing models"
        limits = np.array(
            [0, 1] if cases.is_constraint else study.quantities[name].plausible, float
        )
        limits = np.log10(limits.clip(1e-300)) if unit == "decades" else limits
        comparison = Comparison(cases, split, study.coverage, limits)
        if len(rivals) >= _WORTH_PROCESSES:
            outcomes = parallel_map(comparison.intervals, rivals, description=task)
        else:
            outcomes = list(map(comparison.intervals, track(rivals, task)))
        for rival, outcome in zip(rivals, outcomes, strict=True):
            if isinstance(outcome, Refusal):
                notes.append(f"{name}: {outcome}")
            else:
                held_out[rival.name] = outcome
        if not held_out:
            raise Refusal(f"{notes[-1]} Choose another model.")
        distances = comparison.distances[folds, np.arange(len(folds))]
        rows = cases.targets, cases.censoring, split.groups[cases.lines], folds, distances
        return Validation(
            name, unit, cases.is_constraint, study.coverage, *rows, held_out, (*notes,)
        )

    def _default(self, without: tuple[int, ...], name: str, rows: Rows) -> list[Array]:
        """The centre and the ends that the planner's models predict, without some lines."""
        study, predicted = self.study, self._refit(without).at(rows)
        if name in study.constraints:
            conditions = [c for c in study.conditions if c.constraint == name]
            judged = Assessment(predicted.models, predicted, conditions)
            sure, possible = (judged.grade >= TOLERANCES[each] for each in ("low", "high"))
            return [np.exp(judged.log_chance), sure, possible]
        ends, scale = vars(predicted.interval(name)).values(), working_scale(study, name)
        with np.errstate(divide="ignore", invalid="ignore"):
            return [np.where(np.isinf(end), end, scale.forward(end, rows)) for end in ends]

    def _caveats(self, cases: Cases, by_treatment: bool, has_default: bool) -> Iterator[str]:
        """What a reader must know before trusting the figures."""
        study, names = self.study, _quantities(self.study, cases.name)
        if by_treatment:
            yield (
                f"{cases.name} has too few alloys, so treatments are held out and counted in their "
                "place. The figures say nothing of other alloys."
            )
        lacking = [name for name in names if name not in self.models.data.readings]
        for name in lacking if lacking != names else ():
            yield f"{cases.name}: no row gives {name}, so the labels rest on the other results."
        if cases.is_constraint and len(np.unique(cases.targets)) == 1:
            outcome = "meets" if cases.targets[0] else "fails"
            yield f"Every row {outcome} {cases.name}, so these figures say little."
        # Only the lab correction is refitted in each fold. A prior may know the rows already.
        flatters = f"That flatters '{DEFAULT}', and not the other models."
        for quantity in map(study.quantity, names if has_default else ()):
            choice, name = study.config.priors.get(quantity.name), quantity.part_of or quantity.name
            if choice and (origin := choice.table or choice.file):
                yield f"The prior of {name} has seen all rows that {origin} has. {flatters}"
            elif quantity.prior and not choice and (self.table or study.template.reference):
                yield f"The shipped prior of {name} may have seen any published rows. {flatters}"
