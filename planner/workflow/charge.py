"""What to weigh in for a melt, from the raw materials and recoveries in ``campaign.toml``."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import scipy

from lab_data.records import Melt
from planner._util.tables import Table
from planner.problem.config import FILE_NAME, Config
from planner.spec.rows import Array
from planner.workflow import review
from planner.workflow.workspace import Workspace

# Weights in the fit, beside a miss of one weighing step. The mass must be met; an element that
# the campaign does not set only decides between materials that are otherwise as good.
_MASS_WEIGHT, _STRAY_WEIGHT = 1e4, 0.1


@dataclass(frozen=True)
class ChargeSheet:
    """One melt's raw materials. If they cannot make it, there is only a ``problem``."""

    melt: str
    mass: float
    grams: dict[str, float] = field(default_factory=dict)
    composition: dict[str, float] = field(default_factory=dict)
    """What these grams should give, in wt.%, with any other element that they bring."""
    problem: str = ""


def charges(workspace: Workspace) -> Table[ChargeSheet]:
    """What to weigh in for each melt that is still to be cast."""
    config, melts = workspace.config, review.melts(workspace)
    return Table(charge_sheet(config, melt) for melt in melts if melt.status == "pending")


def charge_sheet(config: Config, melt: Melt) -> ChargeSheet:
    """The grams that come closest to the melt, if each element is then within its step."""
    charge, aim = config.charge, melt.composition
    if not (charge.materials and aim):
        problem = f"{FILE_NAME} lists no raw materials. Add them under [charge.materials]."
        if charge.materials:
            problem = f"{FILE_NAME} lists no elements to weigh in. Add them under [elements]."
        return ChargeSheet(melt.name, charge.mass, problem=problem)
    named = (element for contents in charge.materials.values() for element in contents)
    elements = [name for name in dict.fromkeys([*aim, *named]) if name != config.balance]
    table = pd.DataFrame(charge.materials, [*elements, config.balance], dtype=float)
    rest = (100 - table.sum()).clip(lower=0)
    table.loc[config.balance] = table.loc[config.balance].fillna(rest)
    recovery = [charge.recovery.get(element, 100) for element in table.index]
    # Grams of each element (rows, the balance last) that a gram of each material yields.
    yields = table.fillna(0).mul(recovery, axis=0).to_numpy() / 1e4
    steps = {n: config.elements[n].step if n in config.elements else 0.01 for n in aim}
    weights = np.array([100 / steps[n] if n in aim else _STRAY_WEIGHT for n in elements])
    wanted = np.array([aim.get(name, 0.0) / 100 for name in elements])
    shares = scipy.optimize.nnls(
        np.vstack([weights[:, None] * yields[:-1], 100 * _MASS_WEIGHT * yields.sum(axis=0)]),
        np.append(weights * wanted, 100 * _MASS_WEIGHT),
    )[0]
    grams = (charge.mass * shares).round(3)
    reached = dict(zip(elements, (100 * yields[:-1] @ grams / charge.mass).tolist(), strict=True))

    misses = {name: abs(reached[name] - aim[name]) / steps[name] for name in aim}
    worst = max(misses, key=misses.__getitem__)
    if misses[worst] > 1:
        brought = yields[elements.index(worst)] * grams
        problem = _problem(config, worst, aim[worst], reached[worst], brought)
        return ChargeSheet(melt.name, charge.mass, problem=problem)
    return ChargeSheet(
        melt.name,
        charge.mass,
        {name: g for name, g in zip(charge.materials, grams.tolist(), strict=True) if g},
        {name: round(c, 4) for name, c in reached.items() if name in aim or c >= 0.001},
    )


def _problem(config: Config, element: str, aim: float, reached: float, brought: Array) -> str:
    if reached < aim:
        cure = f"Add a material with more {element} and less of the other elements"
    else:
        source = list(config.charge.materials)[int(brought.argmax())]
        cure = f"Most of it comes from {source}. Add a material to use in its place"
    return (
        f"The raw materials give {reached:.3g} wt.% {element} at best, where {aim:g} is wanted. "
        f"{cure}, under [charge.materials] in {FILE_NAME}."
    )
