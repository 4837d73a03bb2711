"""BoFire, with the priors of Chen, Fleck and Stuyver, which it ships."""

from collections.abc import Mapping

import pandas as pd
import torch
from bofire.data_models.acquisition_functions.api import qLogNEI, qLogPF
from bofire.data_models.domain.api import Domain, Outputs
from bofire.data_models.features.api import ContinuousInput, ContinuousOutput
from bofire.data_models.kernels.api import MaternKernel, ScaleKernel
from bofire.data_models.objectives.api import MaximizeObjective, MaximizeSigmoidObjective
from bofire.data_models.priors.api import CHEN_LENGTHSCALE_PRIOR, CHEN_OUTPUTSCALE_PRIOR
from bofire.data_models.surrogates.api import BotorchSurrogates, SingleTaskGPSurrogate
from bofire.strategies.api import SoboStrategy

from planner import Range
from scripts.benchmark_loop.runs import OBJECTIVE
from scripts.benchmark_planners.peer_batches import Score
from scripts.benchmark_planners.peer_data import MARGINS, OUTCOMES, OWN

_DRAWS = 64
"""Its default, 512, takes several times as long."""
_KERNEL = ScaleKernel(
    base_kernel=MaternKernel(lengthscale_prior=CHEN_LENGTHSCALE_PRIOR()),
    outputscale_prior=CHEN_OUTPUTSCALE_PRIOR(),
)


class BoFire:
    """Each margin is an outcome constraint."""

    def __init__(self, inputs: Mapping[str, Range], results: pd.DataFrame) -> None:
        names = [name for name in OUTCOMES if name in results]
        outputs = [ContinuousOutput(key=name, objective=_objective(name)) for name in names]
        domain = Domain.from_lists(
            [ContinuousInput(key=name, bounds=(r.low, r.high)) for name, r in inputs.items()],
            outputs,
        )
        surrogates = [
            SingleTaskGPSurrogate(
                inputs=domain.inputs, outputs=Outputs(features=[output]), kernel=_KERNEL
            )
            for output in outputs
        ]
        self._strategy = SoboStrategy.make(
            domain=domain,
            acquisition_function=(qLogNEI if OBJECTIVE in results else qLogPF)(n_mc_samples=_DRAWS),
            surrogate_specs=BotorchSurrogates(surrogates=surrogates),
            seed=int(torch.randint(2**31, ())),
        )
        self._strategy.tell(results[[*inputs, *names]])
        self.columns = domain.inputs.get_keys()
        self.models = dict(zip(domain.outputs.get_keys(), self._strategy.model.models, strict=True))

    def log_improvement(self, pending: list[pd.DataFrame]) -> Score:
        """Its own qLogNEI, of each candidate alone."""
        if pending:
            self._strategy.set_candidates(
                pd.concat(pending, ignore_index=True).assign(**{OWN: 1.0})
            )
        return lambda candidates: self._strategy.calc_acquisition(candidates.assign(**{OWN: 1.0}))


def _objective(name: str) -> MaximizeObjective | MaximizeSigmoidObjective:
    if name == OBJECTIVE:
        return MaximizeObjective()
    return MaximizeSigmoidObjective(tp=0, steepness=3 / MARGINS[name])
