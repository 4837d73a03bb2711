"""What a request, or else the campaign, wants raised, lowered or matched."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from lab_data.errors import Refusal
from planner.acquisition.request import Request
from planner.calibration.calibrated import Predictions
from planner.problem.study import Study
from planner.spec.rows import Array


@dataclass(frozen=True)
class Objectives:
    """What is sought. It may be nothing, as under the goal ``map``."""

    signs: Mapping[str, int]
    """Quantities or inputs, each with +1 to maximize or -1 to minimize."""
    targets: Mapping[str, float]
    """Quantities, each with the value to match."""

    @property
    def names(self) -> list[str]:
        return [*self.signs, *self.targets]

    def only(self, name: str) -> "Objectives":
        """One of the objectives, alone."""
        if name in self.signs:
            return Objectives({name: self.signs[name]}, {})
        return Objectives({}, {name: self.targets[name]})

    def withheld(self, predictions: Predictions) -> Array:
        """The rows that would be of a kind for which some objective cannot be predicted."""
        names = predictions.models.study.quantities.keys() & self.names
        none = np.zeros(predictions.rows.count, dtype=bool)
        return np.any([none, *map(predictions.as_judged.withheld, names)], axis=0)

    def merit(self, name: str, values: Array) -> Array:
        """An objective's values, turned so that more is better."""
        return (
            self.signs[name] * values if name in self.signs else -abs(values - self.targets[name])
        )


def objectives_of(study: Study, request: Request) -> Objectives:
    """The request's objectives or, if it names none, the campaign's, by the campaign's names."""
    is_stated = request.maximize or request.minimize or request.match
    wanted = request if is_stated else study.config.objective
    signs: dict[str, int] = {}
    for names, sign in ((wanted.maximize, 1), (wanted.minimize, -1)):
        for name in map(study.objective, names):
            if signs.setdefault(name, sign) != sign:
                raise Refusal(f"{name} cannot be both maximized and minimized.")
    targets = {study.objective(name): value for name, value in wanted.match.items()}
    for name, value in targets.items():
        if name in signs:
            raise Refusal(f"{name} cannot be matched, and maximized or minimized too.")
        if name not in study.quantities:
            raise Refusal(f"{name} is an input. Set it with --within {name}={value:g}.")
        least, most = study.quantities[name].plausible
        if study.quantities[name].yes_no:
            raise Refusal(f"{name} is yes or no. Maximize or minimize its chance instead.")
        if not least <= value <= most:
            raise Refusal(f"{name} lies from {least:g} to {most:g}, so it cannot match {value:g}.")
    return Objectives(signs, targets)
