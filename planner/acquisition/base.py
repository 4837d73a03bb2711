"""What the search asks of an acquisition function beyond its values, and terms that goals share."""

import numpy as np
import torch
from botorch.acquisition import AcquisitionFunction, AnalyticAcquisitionFunction
from botorch.utils.safe_math import log_fatplus
from torch import Tensor

from planner._util.formatting import percent
from planner.acquisition.context import Context
from planner.problem.conditions import Condition
from planner.problem.guards import blamed

# Alloys differ from this distance on, with each input's range as its unit and no input counting
# for more than the cap, so that three must differ. Judgements.
_DIFFERENT, _CAP = 0.32, 0.2
_STEEP = 10.0  # The slope of a penalty that no gain in a logarithmic value should outweigh.
_ORDINARY = 128  # Likely specimens, against whose values those of a plugin's goal are measured.


class MeltAcquisition(AcquisitionFunction):
    """Maps melts (batch, specimens, columns) to the logarithm of their acquisition values."""

    def __init__(self, context: Context) -> None:
        torch.nn.Module.__init__(self)  # BoTorch's own wants one model, and a goal may read many.
        self.context = context

    def set_X_pending(self, X_pending: Tensor) -> None:
        """Takes note of the specimens (n, columns) whose results are on their way."""
        self.X_pending = X_pending

    def starts(self, count: int) -> Tensor:
        """Points (count, columns) from which the search for a melt sets out."""
        return self.context.draw(self.context.pool.log_chance, count)

    def reasons(self, X: Tensor) -> list[str]:
        """A few words for each specimen (n, columns) of the batch, once all of it is pending."""
        return [chance(p, "pass") for p in self.context.assess(X).p_accept]

    def remarks(self) -> list[str]:
        """What to tell the lab about the batch, once all of it is pending."""
        return []


class PluginAcquisition(MeltAcquisition):
    """Any BoTorch acquisition function. A melt's specimens are its ``q`` points.

    The search weighs a value against chances, such as that of losing the casting, so it needs the
    logarithm of a gain. The gain is by how much a melt's value exceeds that of an ordinary likely
    specimen. Neither the function's unit nor its zero matters then.

    An analytic function takes single points and no pending ones. A melt then has the value of its
    best specimen, and is kept apart from the pending melts by distance.
    """

    def __init__(self, context: Context, function: AcquisitionFunction, culprit: str) -> None:
        """``culprit`` is named in the refusal, if the function raises an exception."""
        super().__init__(context)
        self._function, self._culprit = function, culprit
        self._is_analytic = isinstance(function, AnalyticAcquisitionFunction)
        self._ordinary = self.starts(_ORDINARY)[:, None]

    def set_X_pending(self, X_pending: Tensor) -> None:
        super().set_X_pending(X_pending)
        if len(X_pending) and not self._is_analytic:
            blamed(self._function.set_X_pending, self._culprit)(X_pending)
        self._usual = blamed(self._function, self._culprit)(self._ordinary).nan_to_num()

    def forward(self, X: Tensor) -> Tensor:
        function, usual = blamed(self._function, self._culprit), self._usual
        values = function(X[:, :, None]).amax(dim=1) if self._is_analytic else function(X)
        if self._function._log:
            values, usual = ((each - usual.max()).clamp(max=300).exp() for each in (values, usual))
        gain = log_fatplus((values - usual.median()) / usual.std().clamp(min=1e-100), tau=1e-6)
        return gain + self._is_analytic * likeness_penalty(self.context, X, self.X_pending)


def likeness_penalty(context: Context, X: Tensor, taken: Tensor) -> Tensor:
    """A log penalty for each melt: 0 if it differs from all ``taken`` points, else below 0."""
    space = context.space
    here, there = (context.positions(points, space.of_melt) for points in (X[:, 0], taken))
    varied = len(set(space.free) & set(space.of_melt))
    enough = min(_DIFFERENT, _CAP * np.sqrt(max(varied, 1)))
    differences = np.abs(here[:, None] - np.unique(there, axis=0)).clip(max=_CAP)
    nearest = np.linalg.norm(differences, axis=2).min(axis=1, initial=enough)
    return torch.from_numpy(_STEEP * (nearest / enough - 1))


def untested_penalty(context: Context, X: Tensor) -> Tensor:
    """A log penalty for melts that are tested elsewhere than at, say, the service temperature."""
    study, apart = context.models.study, np.zeros(X.shape[:2])
    for name, value in study.judged_at.items():
        tested = study.space.to_unit(name, X[..., context.columns.index(name)].numpy())
        apart += np.abs(tested - study.space.to_unit(name, np.array(value)))
    return torch.from_numpy(-_STEEP * (apart.min(axis=1) + apart.mean(axis=1)))


def is_of_whole_melt(context: Context, condition: Condition) -> bool:
    """Whether a melt passes or fails a template's condition whatever is done to its specimens.

    Such a failure loses the melt, where one that misses a lab's own limit still gives its results.
    """
    study = context.models.study
    return (
        study.quantities[condition.quantity].per == "melt"
        and condition.limit not in context.space.of_specimen
        and condition.constraint in study.config.constraints
    )


def chance(share: float, verb: str) -> str:
    """As in "87 % likely to pass". It never claims more than 99 %."""
    return f"{percent(min(round(share, 2), 0.99))} likely to {verb}"
