import numpy as np
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from planner.acquisition.context import Context
from planner.acquisition.objectives import Objectives
from planner.acquisition.spacing import Spacing


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from(range(200, 551, 5)), min_size=2, max_size=8))
def test_crowded_holds_move_apart_on_the_grid_and_the_others_stay(toy, wished):
    with toy.reading() as models:
        context = Context(models, models.study.space, Objectives({}, {}), 0, [], [], 1)
    spacing, column = Spacing(context, context.space), context.columns.index("T_bath")
    melt = spacing.offered[None, : len(wished)].copy()
    melt[0, :, column] = wished
    holds = spacing.spread(melt)[0, :, column]
    assert np.diff(holds).min() >= 15 and not (holds % 5).any() and wished[0] in holds
    assert (holds.tolist() == sorted(wished)) == (np.diff(sorted(wished)).min() >= 15)
