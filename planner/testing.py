"""The contract that a plugin must keep, as one call for its own test suite."""

from collections.abc import Callable
from importlib.metadata import EntryPoint
from pathlib import Path

import numpy as np

from lab_data.errors import Refusal
from lab_data.records import Contents
from planner.calibration.calibrated import Models
from planner.models.training_data import unmeasured
from planner.problem import config, hookspecs, registry
from planner.problem.starter import starting_config
from planner.problem.study import Study
from planner.region.assessment import Assessment
from planner.spec.quantity import Quantity, Results
from planner.spec.rows import Array, Rows


def check_plugin(module: str, template: str = "austempering") -> None:
    """Raises ``AssertionError``, naming the fault, unless the plugin works in the template.

    ``module`` is its import name; it need not be installed. Its formulas are tried across the
    template's space for shapes, NaN, units, determinism and side effects.
    """
    try:
        study, names = _study_with(module, template)
        models = Models(study, Contents())
        rows = study.space.snap(study.space.sample(512))
        Assessment(models, rows)
        for name in names:
            _check_quantity(study.quantities[name], models.at(rows).posterior(name).rows)
    except Refusal as refusal:
        raise AssertionError(str(refusal)) from refusal


def _study_with(module: str, template: str) -> tuple[Study, list[str]]:
    plugins = registry.discover()
    if module not in (plugin.module for plugin in plugins.plugins):
        plugins.add(EntryPoint(module, module, hookspecs.PROJECT))
    plugin = next(plugin for plugin in plugins.plugins if plugin.module == module)
    _require(not plugin.error, f"{module} does not load: {plugin.error}")
    _require(bool(plugin.provides), f"{module} declares nothing. Is @hookimpl on its hooks?")

    def declared(wanted: str) -> list[str]:
        return [
            name for (kind, name), by in plugins.owners.items() if (kind, by) == (wanted, plugin)
        ]

    shown = [name for name in declared("quantities") if not plugins.quantities[name].hidden]
    base = config.parse(starting_config(plugins, template, (), reference=False), template)
    changes = {
        "quantities": [*base.quantities, *shown],
        "constraints": {name: {} for name in declared("constraints")} | base.constraints,
        "priors": {},
    }
    return Study(base.model_copy(update=changes), plugins, Path()), shown


def _check_quantity(quantity: Quantity, rows: Rows) -> None:
    name, (least, most) = quantity.name, quantity.plausible
    _require(
        bool(quantity.unit and quantity.description), f"{name} needs a unit and a description."
    )
    _require(least < most, f"The plausible range of {name} must rise.")

    if quantity.evidence:
        low, high, uncertainty = unmeasured(rows.count)
        ends = quantity.evidence(Results(rows, low, high, uncertainty))[:2]
        shapes = [np.shape(end) for end in ends]
        _require(
            shapes == [(rows.count,)] * 2, f"The evidence of {name} must give two ends per row."
        )

    if not (prior := quantity.prior):
        return
    for part in (prior.mean, prior.basis, prior.stretch):
        if part:
            _check_pure(part, rows, name)
    mean = prior.mean(rows)
    values = quantity.scale.back(mean, rows)
    inside = (least <= values) & (values <= most)
    _require(
        inside.mean() > 0.25 or np.isfinite(quantity.readable).any(),
        f"The prior of {name} gives about {np.median(values):.4g} {quantity.unit}, outside its "
        f"plausible range of {least:g} to {most:g}. Is it in that unit, and on its scale?",
    )
    again = quantity.scale.forward(values, rows)
    rising = quantity.scale.back(mean + 1e-3, rows) >= values
    _require(
        np.allclose(again[inside], mean[inside], rtol=1e-3, atol=1e-3) and rising.all(),
        f"The scale of {name} must rise, and its two directions must undo each other.",
    )


def _check_pure(formula: Callable[[Rows], Array], rows: Rows, name: str) -> None:
    given = Rows((column, values.copy()) for column, values in rows.items())
    first = formula(given).copy()
    unchanged = given.keys() == rows.keys() and all((given[c] == rows[c]).all() for c in rows)
    _require(unchanged, f"A formula of {name} changes the rows that it is given.")
    _require(np.array_equal(first, formula(given)), f"A formula of {name} is not deterministic.")
    alone = formula(given.take(slice(3, 4)))
    _require(
        np.allclose(alone, first[3:4], rtol=1e-3, atol=1e-3),
        f"A formula of {name} gives a row another value alone than among others.",
    )


def _require(holds: bool | np.bool, fault: str) -> None:
    if not holds:
        raise AssertionError(fault)
