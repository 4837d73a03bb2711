"""The hooks. A plugin is a module that implements some, with an ``alloy_planner`` entry point."""

from collections.abc import Iterable

import pluggy
from click import Command

from lab_data.dilatometry.curve import Reader
from planner.spec.constraint import Constraint
from planner.spec.goal import Goal
from planner.spec.quantity import Quantity, Variable
from planner.spec.template import Regressor, Template

PROJECT = "alloy_planner"
hookimpl = pluggy.HookimplMarker(PROJECT)
hookspec = pluggy.HookspecMarker(PROJECT)

# mypy: disable-error-code=empty-body


@hookspec
def planner_quantities() -> Iterable[Quantity]:
    """Things that can be measured, with their priors."""


@hookspec
def planner_variables() -> Iterable[Variable]:
    """Inputs other than elements."""


@hookspec
def planner_constraints() -> Iterable[Constraint]:
    """Inequalities that a good alloy meets."""


@hookspec
def planner_templates() -> Iterable[Template]:
    """Kinds of campaign, for ``planner init``."""


@hookspec
def planner_goals() -> Iterable[Goal]:
    """What a batch can be chosen for, with ``planner propose --goal``."""


@hookspec
def planner_regressors() -> Iterable[Regressor]:
    """Models for ``planner validate``, which a campaign can also take as priors."""


@hookspec
def planner_readers() -> Iterable[Reader]:
    """Readers of other dilatometers' files."""


@hookspec
def planner_commands() -> Iterable[Command]:
    """Subcommands of ``planner``."""
