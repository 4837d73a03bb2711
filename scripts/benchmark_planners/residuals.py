"""A peer's Gaussian processes on what a mean function leaves unexplained."""

from collections.abc import Callable, Mapping
from functools import cache

import numpy as np
import pandas as pd
import torch
from botorch.acquisition.analytic import _log_ei_helper
from scipy.special import log_ndtr

from lab_data.records import Contents
from planner import Array, Range, Rows
from planner.calibration.calibrated import Models
from scripts.benchmark_loop.runs import HOLD, OBJECTIVE, new_campaign
from scripts.benchmark_planners.peer_batches import Score
from scripts.benchmark_planners.peer_data import (
    BEYOND,
    MARGINS,
    OUTCOMES,
    OWN,
    QUANTITIES,
    Peer,
    margins,
)

Mean = Callable[[pd.DataFrame], pd.DataFrame]
"""Gives each specimen's outcomes."""

_OF_MELT = ["below_Bs", "above_Ms"]
_STRENGTH_ERROR = 150.0
"""MPa, until there are strengths to learn from."""
_CHUNK = 256
"""Of candidates, since BoTorch predicts them jointly."""


def hold_alone(specimens: pd.DataFrame) -> pd.DataFrame:
    """What is known without metallurgy: a margin to Bs or Ms moves with the hold."""
    hold = specimens[HOLD].to_numpy()
    return pd.DataFrame(dict.fromkeys(OUTCOMES, 0.0) | {"below_Bs": -hold, "above_Ms": hold})


def our_priors(specimens: pd.DataFrame) -> pd.DataFrame:
    predictions = _unlearned().at(Rows.of(**specimens))
    centres = {name: predictions.interval(name).centre for name in QUANTITIES}
    return margins(specimens[HOLD].to_numpy(), centres)


class OnResiduals:
    """Bs and Ms are entered once a melt. Repeated for its specimens, they would look exact."""

    def __init__(
        self, kind: type[Peer], mean: Mean, inputs: Mapping[str, Range], results: pd.DataFrame
    ) -> None:
        self._mean = mean
        residuals = (results - mean(results[list(inputs)]))[list(OUTCOMES)]
        # A bound that the mean already meets leaves no residual.
        for name, side in BEYOND.items():
            residuals.loc[results[f"{name}_is_bound"] & (side * residuals[name] < 0), name] = 0.0
        residuals = results[list(inputs)].join(residuals.loc[:, residuals.count() > 1])
        of_melt = {name: span for name, span in inputs.items() if name != HOLD}
        melts = residuals[[*of_melt, *_OF_MELT]].drop_duplicates(list(of_melt))
        self._peers = kind(of_melt, melts), kind(inputs, residuals.drop(columns=_OF_MELT))
        working = results[(results[list(MARGINS)] > 0).all(axis=1)]
        self._best = working[OBJECTIVE].fillna(0).max()

    @torch.no_grad()
    def predict(self, candidates: pd.DataFrame) -> tuple[Array, Array]:
        """Means and standard deviations of a measurement, shape (candidates, outcomes)."""
        mean = self._mean(candidates).to_numpy(copy=True)
        sd = np.full_like(mean, _STRENGTH_ERROR)
        candidates = candidates.assign(**{OWN: 1.0})
        for peer in self._peers:
            chunks = torch.tensor(candidates[peer.columns].to_numpy()).split(_CHUNK)
            for name, model in peer.models.items():
                parts = (model.posterior(chunk, observation_noise=True) for chunk in chunks)
                found = torch.cat([torch.hstack([p.mean, p.variance.sqrt()]) for p in parts])
                mean[:, OUTCOMES.index(name)] += found[:, 0].numpy()
                sd[:, OUTCOMES.index(name)] = found[:, 1].numpy()
        return mean, sd

    def z(self, candidates: pd.DataFrame) -> Array:
        """The margins, in standard deviations."""
        return np.divide(*self.predict(candidates))[:, : len(MARGINS)]

    def log_chance(self, candidates: pd.DataFrame) -> Array:
        return log_ndtr(self.z(candidates)).sum(axis=1)

    def log_doubt(self, candidates: pd.DataFrame) -> Array:
        """The variance of the verdict."""
        log_chance = np.minimum(self.log_chance(candidates), -1e-12)
        return log_chance + np.log(-np.expm1(log_chance))

    def log_improvement(self, pending: list[pd.DataFrame]) -> Score:
        """Constrained expected improvement. It ignores what is pending."""

        def score(candidates: pd.DataFrame) -> Array:
            mean, sd = self.predict(candidates)
            gain = _log_ei_helper(torch.from_numpy((mean[:, -1] - self._best) / sd[:, -1])).numpy()
            return gain + np.log(sd[:, -1]) + log_ndtr(mean / sd)[:, :-1].sum(axis=1)

        return score


@cache
def _unlearned() -> Models:
    with new_campaign(reference=False) as campaign:
        return Models(campaign.study, Contents())
