"""Goals from plugins, and ours against BoTorch's own."""

import subprocess
import sys

import numpy as np
import pytest
import torch
from botorch.acquisition import (
    LogExpectedImprovement,
    qLogExpectedImprovement,
    qNegIntegratedPosteriorVariance,
)
from botorch.models import SingleTaskGP
from botorch.sampling import SobolQMCNormalSampler
from gpytorch.distributions import MultivariateNormal
from linear_operator import to_linear_operator

from planner import Refusal
from planner.acquisition.finding import DiverseFeasibility
from planner.acquisition.request import Request
from planner.workflow.proposing import chooser, settled

DARING = """
def upper_confidence_bound(context):
    import torch
    from botorch.acquisition import qUpperConfidenceBound
    from botorch.acquisition.objective import LinearMCObjective
    from botorch.sampling import SobolQMCNormalSampler

    signs = context.objectives.signs
    return qUpperConfidenceBound(
        context.model(*signs),
        beta=4.0,
        sampler=SobolQMCNormalSampler(torch.Size([64]), seed=0),
        objective=LinearMCObjective(torch.tensor(list(signs.values())).double()),
    )

@hookimpl
def planner_goals():
    about = "The best that a likely alloy could turn out to be"
    return [Goal("daring", about, upper_confidence_bound, takes_objectives=True, verdict="likely")]
"""

OTHERS = """
from botorch.acquisition import PosteriorMean

@hookimpl
def planner_goals():
    return [
        Goal("slowest", "", lambda context: PosteriorMean(context.model("took"))),
        Goal("broken", "", lambda context: 1 / 0),
    ]
"""

SCALED = """
import torch
from botorch.acquisition import qExpectedImprovement, qLogExpectedImprovement, qUpperConfidenceBound
from botorch.acquisition.objective import GenericMCObjective
from botorch.sampling import SobolQMCNormalSampler

def goal(name, kind, unit, **options):
    objective = GenericMCObjective(lambda draws, X=None: unit * draws[..., 0])
    sampler = SobolQMCNormalSampler(torch.Size([64]), seed=0)
    return Goal(
        name, "", lambda c: kind(c.model("took"), objective=objective, sampler=sampler, **options)
    )

@hookimpl
def planner_goals():
    return [
        goal("log", qLogExpectedImprovement, 1, best_f=3),
        goal("small", qExpectedImprovement, 1e-3, best_f=3e-3),
        goal("bound", qUpperConfidenceBound, 1e-3, beta=1),
    ]
"""


@pytest.mark.filterwarnings("ignore:qExpectedImprovement")
@pytest.mark.parametrize("goal", ["log", "small", "bound"])
def test_a_goal_may_be_in_any_unit_and_need_not_be_logarithmic(toy, install_plugin, goal):
    assert not install_plugin(SCALED, "scaled").error
    assert toy.propose(1, 2, goal).rows[0]["Mn"] > 1.9


def test_a_stock_botorch_function_is_a_goal(toy, install_plugin):
    assert not install_plugin(DARING, "daring").error
    rows = toy.propose(2, 2, "daring", minimize="took").rows
    assert rows[0]["Mn"] < 0.2 and min(row["p_accept"] for row in rows) > 0.4
    assert toy.propose(1, 2, "daring", maximize="took").rows[0]["Mn"] > 1.8


def test_an_analytic_function_keeps_its_melts_apart_and_a_broken_one_is_named(toy, install_plugin):
    assert not install_plugin(OTHERS, "others").error
    first, second = toy.propose(2, 1, "slowest").rows
    assert first["Mn"] > 1.9 and abs(first["C"] - second["C"]) > 0.1
    with pytest.raises(Refusal, match="The goal broken failed: ZeroDivisionError"):
        toy.propose(goal="broken")


def goal_of(campaign, **options):
    """The acquisition function with its context, and a few melts of three specimens."""
    with campaign.workspace.reading() as models:
        request = settled(campaign.workspace, Request.of(**options))
        context = chooser(models, request, models.specimens("pending")).context
    function = models.study.registry.goals[request.goal].acquisition(context)
    function.set_X_pending(context.X_pending)
    likely = np.flatnonzero(context.pool.log_chance > -0.1)[:8]
    melts = context.encode(context.pool.rows.take(likely))[:, None].repeat(1, 3, 1)
    melts[..., context.columns.index("T_bath")] += torch.tensor([0, 15, 30])
    return function, context, melts


def test_map_has_the_values_of_botorchs_integrated_variance(toy):
    toy.propose(2, 2, "find")
    function, _, melts = goal_of(toy)
    model = function.model
    assert isinstance(model, SingleTaskGP) and len(model.train_inputs[0]) == 4
    with torch.no_grad():
        fall, model = function.fall(melts), model.double().train().eval()
        before = model.posterior(function.reference).variance.mean()
        after = -qNegIntegratedPosteriorVariance(model, function.reference)(function.centred(melts))
    assert fall == pytest.approx((before - after).numpy(), rel=1e-3)


def test_optimize_has_the_values_of_botorchs_monte_carlo_improvement(toy):
    function, context, melts = goal_of(toy, maximize="floor")
    points, model = melts[:, :1], context.model("floor")
    usual = model.posterior(context.encode(context.pool.rows.take(slice(500)))[:, None]).mean
    best = function.incumbents.max()
    sampled = qLogExpectedImprovement(
        model, best, SobolQMCNormalSampler(torch.Size([4096]), seed=0)
    )
    expected, found = sampled(points), function.log_improvement(points)[:, 0]
    assert usual.min() < best < usual.max() and (telling := expected > -2).sum() > 2
    # The goal works in a unit of its own, which shifts every logarithm alike.
    assert np.ptp((found - expected)[telling].numpy()) < 0.02


@pytest.mark.parametrize("carbon", [0.35, 0.65])
def test_botorchs_posterior_decides_the_default_batch(toy, monkeypatch, carbon):
    """If BoTorch's model is uncertain only about one content, that is what gets cast."""
    original = SingleTaskGP.posterior

    def narrowed(model, X):
        posterior = original(model, X)
        size = torch.exp(-(((0.5 + 0.3 * X[:, 0] - carbon) / 0.05) ** 2))
        covariance = size[:, None] * posterior.distribution.covariance_matrix * size
        posterior.distribution = MultivariateNormal(0 * size, to_linear_operator(covariance))
        return posterior

    monkeypatch.setattr(SingleTaskGP, "posterior", narrowed)
    assert [row["C"] for row in toy.propose(2, 2).rows] == pytest.approx([carbon] * 4, abs=0.04)


@pytest.mark.parametrize(
    ("function", "options"),
    [(LogExpectedImprovement, {"maximize": "floor"}), (DiverseFeasibility, {"goal": "find"})],
)
def test_the_acquisition_function_decides_the_batch(toy, monkeypatch, function, options):
    """With its peak moved, the batch moves there."""
    (usual,) = toy.propose(1, 1, dry_run=True, **options).rows
    monkeypatch.setattr(function, "forward", lambda _, X: -100 * (X[:, 0, 0] - 0.44).abs())
    (moved,) = toy.propose(1, 1, **options).rows
    assert abs(usual["C"] - 0.44) > 0.1 and moved["C"] == pytest.approx(0.44, abs=0.03)


def test_listing_the_goals_loads_no_torch():
    program = (
        "import sys; from planner.problem import registry; "
        "assert {'map', 'find', 'optimize'} <= registry.load().goals.keys(); "
        "assert 'torch' not in sys.modules"
    )
    assert subprocess.call([sys.executable, "-c", program]) == 0
