"""BayBE, with its preset of the priors of Chen, Fleck and Stuyver.

It has no outcome constraints. Its desirability of sigmoids found weaker steels than constrained
expected improvement on the same models, so only the models are used.
"""

from collections.abc import Mapping

import pandas as pd
from baybe.parameters import NumericalContinuousParameter
from baybe.searchspace import SearchSpace
from baybe.surrogates import GaussianProcessSurrogate
from baybe.targets import NumericalTarget

from planner import Range
from scripts.benchmark_planners.peer_data import OUTCOMES


class BayBE:
    def __init__(self, inputs: Mapping[str, Range], results: pd.DataFrame) -> None:
        space = SearchSpace.from_product(
            [NumericalContinuousParameter(name, (r.low, r.high)) for name, r in inputs.items()]
        )
        self.columns, self.models = list(space.comp_rep_columns), {}
        for name in results.columns.intersection(OUTCOMES):
            surrogate = GaussianProcessSurrogate.from_preset("CHEN")
            surrogate.fit(space, NumericalTarget(name).to_objective(), results.dropna(subset=name))
            self.models[name] = surrogate.to_botorch()
