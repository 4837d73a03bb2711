"""A campaign's settings joined with the installed plugins: what is sought, and where."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from lab_data.errors import Refusal
from lab_data.layout import Layout
from lab_data.notebook import contents_of
from lab_data.records import Contents
from lab_data.sheets import read_sheet
from lab_data.tables import read_file
from planner.problem import guards, own, process
from planner.problem.conditions import Condition, conditions_of, limit_constraint, settings_of
from planner.problem.config import FILE_NAME, Config, fault
from planner.problem.registry import Catalogue
from planner.problem.undeclared import advise
from planner.spec.constraint import Constraint
from planner.spec.quantity import Quantity, Variable, columns
from planner.spec.space import Space
from planner.spec.template import Range, Template


class Study:
    """A campaign's quantities, constraints and space. It is checked once, when it is made."""

    def __init__(self, config: Config, registry: Catalogue, folder: Path) -> None:
        self.config, self.folder = config, folder
        self.template: Template = registry.find("templates", config.template, FILE_NAME)
        self.registry = registry.within(self.template)
        self._check_template()
        known = self.registry.variables
        listed = {
            n: process.variable_of(n, line, known.get(n)) for n, line in config.process.items()
        }
        self._derived = process.derived_variables(listed, known)
        stated = {n: each for n, each in known.items() if each.default is not None} | listed

        self.constraints: dict[str, Constraint] = {
            name: self.registry.find("constraints", name, FILE_NAME) for name in config.constraints
        }
        sections: dict[str, Any] = dict(config.constraints)
        for name, limit in config.limits.items():
            constraint = limit_constraint(name, limit, known | listed)
            self.constraints[constraint.name], sections[constraint.name] = constraint, limit

        self._own = own.own_quantities(config, self.registry, stated)
        self.quantities: dict[str, Quantity] = {}
        """Each comes after those that it needs."""
        self._inputs: dict[str, frozenset[str]] = {}
        self._gather_quantities(listed)
        self.conditions = [
            condition
            for name, each in self.constraints.items()
            for condition in conditions_of(
                each, sections[name], self.quantities, stated | self._derived, self._origin(name)
            )
        ]
        self.space = self._space(listed)
        self._check_inputs()
        self._check_names()
        try:
            for name in config.objective.names:
                self.objective(name)
        except Refusal as refusal:
            raise fault("objective", str(refusal)) from refusal

    @property
    def coverage(self) -> float:
        return self.config.coverage

    @property
    def measured(self) -> list[str]:
        return self.config.measured

    @cached_property
    def shown(self) -> list[str]:
        """The quantities that concern a user, result columns first."""
        others = (name for name, quantity in self.quantities.items() if not quantity.hidden)
        return list(dict.fromkeys([*self.measured, *others]))

    @property
    def of_interest(self) -> list[str]:
        """The predictable quantities that the lab measures, limits, defines or pays for."""
        wanted = {*self.measured, *self.config.formulas, "cost"}
        wanted |= {condition.quantity for condition in self.conditions}
        return [name for name in self.predictable if name in wanted]

    def quantity(self, name: str) -> Quantity:
        """The quantity that a user names, in any letter case or by an alias."""
        if name in self.quantities:
            return self.quantities[name]
        if name == "cost":
            return own.cost(self.config)
        for quantity in self.quantities.values():
            if name.casefold() in map(str.casefold, (quantity.name, *quantity.aliases)):
                return quantity
        raise Refusal(
            f"{name} is not a quantity of this campaign. Choose from {', '.join(self.shown)}, "
            f"or add it to quantities in {FILE_NAME}."
        )

    def objective(self, name: str) -> str:
        """The proper name of an input or a quantity that a user wants more or less of."""
        if self.space.choices(name):
            raise Refusal(f"{name} is a choice of names, so it has no more or less. Use --within.")
        if name in self.space.elements or name in self.space.variables:
            return name
        if (name := self.quantity(name).name) not in self.predictable:
            raise Refusal(f"{name} depends on a process variable that this campaign lacks.")
        return name

    def settings(self, constraint: str) -> dict[str, float]:
        """The settings of one constraint, with its defaults for those that the file leaves out."""
        return settings_of(
            self.constraints[constraint], self.config.constraints.get(constraint, {})
        )

    def statement(self, constraint: str, row: Mapping[str, Any] | None = None) -> str:
        """A constraint in words, with its limits as they are set, or as the ``row`` states them."""
        parts = [self.in_words(c, row) for c in self.conditions if c.constraint == constraint]
        return ("; " if parts[2:] else " and ").join(parts)

    def in_words(self, condition: Condition, row: Mapping[str, Any] | None = None) -> str:
        quantity, values = self.quantities[condition.quantity], self.all_settings | dict(row or {})
        return condition.in_words(quantity, self.space.all_variables, values)

    @cached_property
    def units(self) -> dict[str, str]:
        """The unit of every input, quantity and piece of advice."""
        things: dict[str, Variable | Quantity] = {**self.space.all_variables, **self.quantities}
        units = {n: unit for c in self.constraints.values() for n, unit in c.units.items()}
        units |= dict.fromkeys(self.space.elements, "wt.%")
        return units | {name: thing.unit for name, thing in things.items()}

    @cached_property
    def all_settings(self) -> dict[str, float]:
        return {n: v for name in self.constraints for n, v in self.settings(name).items()}

    @cached_property
    def layout(self) -> Layout:
        """The columns that the campaign's sheets may have."""
        variables = self.space.variables.values()
        # Advice that plans an input is read back as that input.
        advice = [name for name in self._advice if name not in self.space.variables]
        shown = (quantity for name, quantity in self.quantities.items() if name in self.shown)
        return Layout(
            elements=tuple(self.space.elements),
            process=columns(v for v in variables if v.default is None),
            optional=columns(v for v in variables if v.default is not None)
            + columns(self.space.unplanned.values()),
            quantities=columns(q for q in shown if not q.exact),
            advice=("p_accept", *own.CAVEATS, "why", *advice),
            computed=tuple(n for n, q in self.quantities.items() if q.exact),
            balance=self.config.balance,
            ranges={name: (span.low, span.high) for name, span in self.space.elements.items()},
            usual_most=self.template.usual_most,
            always_present=self.template.always_present,
            advise=advise,
            check_alloy=self.template.check_alloy,
        )

    @cached_property
    def published(self) -> Contents:
        """The template's melts, read on their own terms so that no edit makes them unreadable."""
        if not self.template.reference:
            return Contents()
        known = self.registry
        layout = Layout(
            (), (), columns(known.quantities.values()), columns(known.variables.values())
        )
        return contents_of(read_sheet(read_file(self.template.reference), layout))

    @cached_property
    def reference(self) -> Contents:
        """The published melts, if the campaign uses them."""
        return self.published if self.config.reference else Contents()

    def fingerprint(self) -> str:
        """A digest that changes when a setting, a plugin's version or a prior's file does."""
        used = [("constraints", name) for name in self.constraints]
        used += [("quantities", name) for name in self.quantities]
        owners = (self.registry.owners[key] for key in used if key in self.registry.owners)
        versions = sorted({(plugin.distribution, plugin.version) for plugin in owners})
        settings = self.config.model_dump_json(exclude={"charge", "service"})
        digest = hashlib.sha256(f"{settings}{versions}".encode())
        for name in self.config.files():
            digest.update(read_file(self.folder / name).content)
        return digest.hexdigest()[:16]

    def inputs(self, name: str) -> set[str]:
        """The variables that a row must give for this quantity, also through its needs."""
        if name not in self._inputs:
            quantity = self.quantities[name]
            through = (self.inputs(n.quantity).difference(n.at) for n in quantity.needs.values())
            self._inputs[name] = frozenset(quantity.inputs).union(*through)
        return set(self._inputs[name])

    def is_rule(self, name: str) -> bool:
        """Whether a quantity follows from the inputs with no uncertainty at all."""
        quantity = self.quantities[name]
        return quantity.exact and all(self.is_rule(n.quantity) for n in quantity.needs.values())

    @cached_property
    def judged_at(self) -> dict[str, float]:
        """Process variables that say how a specimen is tested, not how the alloy is made.

        Every condition reads them at a value of its own, such as a service temperature. Objectives
        are read there too.
        """
        of_rows = [self.inputs(c.quantity) - c.at.keys() | {c.limit} for c in self.conditions]
        return {
            name: value
            for condition in reversed(self.conditions)
            for name, value in condition.at.items()
            if name in self.space.process and not any(name in inputs for inputs in of_rows)
        }

    @cached_property
    def predictable(self) -> list[str]:
        """The quantities whose inputs this campaign's rows have."""
        return [name for name in self.shown if self.inputs(name) <= self.space.variables.keys()]

    @property
    def _advice(self) -> list[str]:
        return [name for constraint in self.constraints.values() for name in constraint.advice]

    def _origin(self, constraint: str) -> str:
        """Who declared a constraint, as the subject of a refusal."""
        plugin = self.registry.owners.get(("constraints", constraint))
        return f"The plugin {plugin.name}" if plugin else f"{FILE_NAME}, key limits,"

    def _gather_quantities(self, listed: Mapping[str, Variable]) -> None:
        """Includes all that the file names, and lets them learn the ``listed`` variables."""
        config = self.config
        for name in config.constraints:
            self._borrow([each.quantity for each in self.constraints[name].inequalities], name)
        for name in [*config.measured, *config.formulas]:
            self._include(name, f"{FILE_NAME}, key quantities,")
        for name, constraint in self.constraints.items():
            for inequality in constraint.inequalities:
                self._include(inequality.quantity, self._origin(name))
        if config.prices and config.prices.keys() >= config.elements.keys():
            self._include("cost", FILE_NAME)
        for name in config.priors.keys() - self.quantities.keys():
            raise fault(f"priors.{name}", f"add {name} to quantities first.")
        affected = {
            name: process.affected_by(variable, self.quantities, config.measured)
            for name, variable in listed.items()
        }
        for name, quantity in self.quantities.items():
            more = [n for n in listed if name in affected[n] and n not in quantity.inputs]
            self.quantities[name] = replace(quantity, learns=(*quantity.learns, *more))

    def _borrow(self, names: list[str], wanted_by: str) -> None:
        """A plugin may build on any other's quantities, but not on one that the lab redefines."""
        for name in self._own.keys() & names:
            raise Refusal(
                f"{FILE_NAME}: the campaign already has {name}, which {wanted_by} builds on. "
                "Choose another name for your own."
            )
        self.registry.borrow("quantities", *names)

    def _include(self, name: str, wanted_by: str, chain: tuple[str, ...] = ()) -> None:
        """Adds a quantity after its needs. ``chain`` has the quantities that wait for it."""
        if name in self.quantities:
            return
        if name == "cost" or name in self._own:
            quantity = own.cost(self.config) if name == "cost" else self._own[name]
            for used in quantity.needs:
                self._include(used, f"{FILE_NAME}, key formulas.{name},")
            self.quantities[name] = self._as_set(quantity)
            return
        if name in self.config.elements or name in self.config.process:
            cure = "Set its range under [elements] or [process]."
            raise Refusal(f"{wanted_by} names {name}, which is an input. {cure}")
        quantity = self.registry.find("quantities", name, wanted_by)
        plugin = self.registry.owners["quantities", name].name
        if name in chain:
            cycle = " needs ".join((*chain[chain.index(name) :], name))
            raise Refusal(f"The plugin {plugin} has quantities that need each other: {cycle}.")
        for need in quantity.needs.values():
            self._borrow([need.quantity], name)
            self._include(need.quantity, f"The plugin {plugin}", (*chain, name))
        self.quantities[name] = guards.guarded(self._as_set(quantity), plugin)

    def _as_set(self, quantity: Quantity) -> Quantity:
        """The quantity with this campaign's prior file, detection limits and inputs."""
        name, prior = quantity.name, quantity.prior
        if (choice := self.config.priors.get(name)) and choice.file:
            key = f"priors.{name}.file"
            if not (refit := quantity.refit):
                raise fault(key, f"{name} takes no prior file. Give a table instead.")
            culprit = f"{FILE_NAME}, key {key}: {choice.file}"
            load = guards.blamed(lambda text: refit(json.loads(text)), culprit)
            prior = load(read_file(self.folder / choice.file).content)
        least, most = map(self.all_settings.get, quantity.readable_settings, quantity.readable)
        follows = {name: variable.follows for name, variable in self._derived.items()}
        inputs = tuple(each for name in quantity.inputs for each in follows.get(name, [name]))
        return replace(quantity, prior=prior, readable=(least, most), inputs=inputs)

    def _space(self, listed: Mapping[str, Variable]) -> Space:
        """The file's ranges, with the other variables that quantities, advice and limits read."""
        config, registry, used = self.config, self.registry, {}
        for quantity in self.quantities.values():
            registry.borrow("variables", *quantity.inputs)
            for name in (name for name in quantity.inputs if name not in listed):
                used[name] = registry.find("variables", name, f"The quantity {quantity.name}")
        variables = dict(listed)
        for name in [*used, *self._advice, *(str(each.limit) for each in self.conditions)]:
            if (variable := registry.variables.get(name)) and variable.default is not None:
                default = self.all_settings.get(name, variable.default)
                variables.setdefault(name, replace(variable, default=default))
        elements = {name: Range(**span.model_dump()) for name, span in config.elements.items()}
        ranges = {
            name: process.range_of(listed[name], line) for name, line in config.process.items()
        }
        unplanned = {name: each for name, each in used.items() if name not in variables}
        try:
            return Space(elements, ranges, variables, config.sum_limit, unplanned, self._derived)
        except Refusal as refusal:
            raise Refusal(f"{FILE_NAME}: {refusal}") from refusal

    def _check_template(self) -> None:
        template, balance = self.template, self.config.balance
        if template.balance not in (None, balance):
            cause = f"the template {template.name} is for alloys of {template.balance}"
            raise fault("balance", f'{cause}. For {balance}, use template = "blank".')
        if balance in self.config.elements:
            cure = 'Remove it, or name another base metal, as in balance = "Al".'
            raise fault(
                f"elements.{balance}", f"it is the balance, which makes up the rest. {cure}"
            )
        if template.quantities and "quantities" not in self.config.model_fields_set:
            raise fault("quantities", "this key is missing; add it.")

    def _check_inputs(self) -> None:
        """Refuses a quantity that is read at an input that it lacks, or without one that it has."""
        for condition in self.conditions:
            inputs = self.inputs(condition.quantity) | self.space.elements.keys()
            for name in condition.at.keys() - inputs:
                raise Refusal(
                    f"{self._origin(condition.constraint)} reads {condition.quantity} at {name}, "
                    f"but {name} is not an input of it. Choose from {', '.join(sorted(inputs))}."
                )
        asked: list[tuple[str, Mapping[str, float]]] = [(name, {}) for name in self.measured]
        for name, at in asked + [(c.quantity, c.at) for c in self.conditions]:
            for missing in self.inputs(name) - self.space.variables.keys() - at.keys():
                raise Refusal(
                    f"{FILE_NAME}: {name} depends on {missing}. Add {missing} under [process], "
                    f"or take {name} out of the campaign."
                )

    def _check_names(self) -> None:
        """Refuses a name of the lab's own that something else in the campaign has."""
        known = self.registry
        # The template's own quantities keep their names, also while the campaign does without.
        names = [*self.template.quantities, *(n for n in self.quantities if n not in self._own)]
        others: list[Quantity | Variable] = list(filter(None, map(known.quantities.get, names)))
        others += filter(None, map(known.variables.get, self.space.all_variables))
        declared = (self.config.process.keys() - known.variables.keys()) | self._own.keys()
        own.check_names(self.config, declared, others, [*self.constraints, *self._advice])
