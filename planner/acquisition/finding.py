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
    """A melt loses value near the alloys that have worked or are pending."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        done = context.X_done
        self._working = done[torch.from_numpy(context.done.p_accept > 0.5)] if len(done) else done

    def starts(self, count: int) -> Tensor:
        return self.context.draw(2 * self.context.pool.log_chance, count)

    def forward(self, X: Tensor) -> Tensor:
        context, taken = self.context, torch.cat([self._working, self.X_pending])
        penalty = likeness_penalty(context, X, taken) + untested_penalty(context, X)
        each = context.log_chance(X)
        if seconds := context.models.study.template.seconds:
            planned = torch.from_numpy(seconds(context.assess(X).predictions.rows)).view_as(each)
            each = each - _HASTE * planned.clamp_min(1).log2()
        return each.mean(dim=1) + penalty

    def reasons(self, X: Tensor) -> list[str]:
        return [chance(share, "work") for share in self.context.assess(X).p_accept]

    def remarks(self) -> list[str]:
        expected = self.context.assess(self.X_pending).p_accept.sum()
        return [f"About {expected:.0f} of the {len(self.X_pending)} pending specimens should work."]
