"""The goal ``find``: many different alloys that will work.

A melt's value is the geometric mean of its specimens' probabilities of feasibility. BoTorch's
``qLogProbabilityOfFeasibility`` asks that at least one passes, which saturates after one pick.
"""

import torch
from torch import Tensor

from planner.acquisition.base import MeltAcquisition, chance, likeness_penalty, untested_penalty
from planner.acquisition.context import Context

# The chance that is given up to halve a specimen's hours on the instrument. A judgement.
_HASTE = 0.01


class DiverseFeasibility(MeltAcquisition):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        done = context.X_done
        self._working = done[torch.from_numpy(context.done.p_accept > 0.5)] if len(done) else done

    def set_X_pending(self, X_pending: Tensor) -> None:
        super().set_X_pending(X_pending)
        self._taken = torch.cat([self._working, X_pending])

    def starts(self, count: int) -> Tensor:
        return self.context.draw(2 * self.context.pool.log_chance, count)

    def forward(self, X: Tensor) -> Tensor:
        context = self.context
        penalty = likeness_penalty(context, X, self._taken) + untested_penalty(context, X)
        each = context.log_chance(X)
        if seconds := context.models.study.template.seconds:
            planned = torch.from_numpy(seconds(context.assess(X).predictions.rows)).view_as(each)
            each = each - _HASTE * planned.clamp_min(1).log2()
        return each.mean(dim=1) + penalty

    def reasons(self, X: Tensor) -> list[str]:
        reasons = []
        for point, share in zip(X, self.context.assess(X).p_accept, strict=True):
            others = self._taken[self._taken[:, -1] != point[-1]]
            differs = len(others) and not likeness_penalty(self.context, point[None, None], others)
            reasons.append(chance(share, "work") + (", and unlike the others" if differs else ""))
        return reasons

    def remarks(self) -> list[str]:
        expected = self.context.assess(self.X_pending).p_accept.sum()
        return [f"About {expected:.0f} of the {len(self.X_pending)} pending specimens should work."]
