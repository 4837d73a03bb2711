"""Writes the ``campaign.toml`` of a new campaign."""

from collections.abc import Collection
from importlib import resources

import jinja2

from lab_data.errors import Refusal
from planner.problem.registry import Catalogue


def starting_config(
    registry: Catalogue, template_name: str, without: Collection[str], reference: bool
) -> str:
    """The text of the file, with the constraints of the template and those that join it."""
    template = registry.find("templates", template_name, "--template")
    registry = registry.within(template)
    joining = [name for name, c in registry.constraints.items() if template.name in c.joins]
    names = list(dict.fromkeys([*template.constraints, *joining]))
    for name in set(without) - set(names):
        raise Refusal(
            f"The template {template.name} has no constraint {name}. It has: {', '.join(names)}."
        )
    wanted_by = f"The template {template.name}"
    constraints = [registry.find("constraints", n, wanted_by) for n in names if n not in without]
    replaced = {name for constraint in constraints for name in constraint.replaces}
    constraints = [constraint for constraint in constraints if constraint.name not in replaced]
    registry.borrow("quantities", *(i.quantity for each in constraints for i in each.inequalities))
    # What a joining constraint reads becomes a result column too, unless it cannot be measured.
    brought = [
        inequality.quantity
        for constraint in constraints
        if constraint.name in joining
        for inequality in constraint.inequalities
        if not registry.find("quantities", inequality.quantity, constraint.name).exact
    ]
    text = resources.files(__package__).joinpath("campaign.toml.jinja").read_text("utf-8")
    return jinja2.Template(text, trim_blocks=True, keep_trailing_newline=True).render(
        template=template,
        quantities=list(dict.fromkeys([*template.quantities, *brought])),
        constraints=constraints,
        variables={name: registry.find("variables", name, wanted_by) for name in template.process},
        reference=reference,
    )
