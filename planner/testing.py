"""The contract that a plugin must keep, as one call for its own test suite."""

from functools import partial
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
from planner.spec.rows import Formula, Rows

_close = partial(np.allclose, rtol=1e-3, atol=1e-3)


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
    assert not plugin.error, f"{module} does not load: {plugin.error}"
    assert plugin.provides, f"{module} declares nothing. Is @hookimpl on its hooks?"

    def declared(kind: str) -> list[str]:
        return [e.name for e in plugins.entries if e.kind == kind and e.plugin is plugin]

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
    assert quantity.description, f"{name} needs a description."
    assert quantity.unit or quantity.yes_no, f"{name} needs a unit."
    assert least < most, f"The plausible range of {name} must rise."
    if quantity.evidence:
        low, high, uncertainty = unmeasured(rows.count)
        ends = quantity.evidence(Results(rows, low, high, uncertainty))[:2]
        shapes = [np.shape(end) for end in ends]
        assert shapes == [(rows.count,)] * 2, f"The evidence of {name} must give two ends per row."
    if not (prior := quantity.prior):
        return
    for formula in filter(None, (prior.mean, prior.basis, prior.stretch)):
        _check_pure(formula, rows, f"A formula of {name}")
    mean = prior.mean(rows)
    values = quantity.scale.back(mean, rows)
    inside = (least <= values) & (values <= most)
    assert inside.mean() > 0.25 or np.isfinite(quantity.readable).any() or quantity.yes_no, (
        f"The prior of {name} gives about {np.median(values):.4g} {quantity.unit}, outside its "
        f"plausible range of {least:g} to {most:g}. Is it in that unit, and on its scale?"
    )
    inverts = _close(quantity.scale.forward(values, rows)[inside], mean[inside])
    rises = (quantity.scale.back(mean + 1e-3, rows) >= values).all()
    assert inverts and rises, f"The scale of {name} must rise, and each way must undo the other."


def _check_pure(formula: Formula, rows: Rows, subject: str) -> None:
    given = Rows((column, values.copy()) for column, values in rows.items())
    first = formula(given).copy()
    unchanged = given.keys() == rows.keys() and all((given[c] == rows[c]).all() for c in rows)
    assert unchanged, f"{subject} changes the rows that it is given."
    assert np.array_equal(first, formula(given)), f"{subject} is not deterministic."
    alone = formula(given.take(slice(3, 4)))
    assert _close(alone, first[3:4]), (
        f"{subject} gives a row another value alone than among others."
    )
