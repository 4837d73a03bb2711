import gpytorch
import numpy as np
import pytest
import torch
from linear_operator import to_linear_operator
from scipy import stats

from planner import Prior, Rows
from planner.models import inducing, inference
from planner.models.correction import LabCorrection
from planner.models.structure import Structure
from planner.models.training_data import Observations


def observations(rows, targets, censoring=None, uncertainty=0.0, rule=0):
    censoring = np.zeros(len(targets)) if censoring is None else np.array(censoring)
    filled = (np.full(len(targets), each) for each in (uncertainty, rule, 0, 1))
    return Observations(rows, np.array(targets, float), censoring, *filled)


def correction(prior, *arguments, **options):
    return LabCorrection(Structure("Q", prior), observations(*arguments, **options))


def flat(rows):
    return np.zeros(rows.count)


@pytest.fixture
def stated_sizes(monkeypatch):
    """Holds the prior's sizes fixed, as the closed forms do."""
    monkeypatch.setattr(inference, "PRIOR_WEIGHT", 1e12)
    monkeypatch.setattr(inference, "_SETTLED", 1e-6)


class Exact(gpytorch.models.ExactGP):
    """Slope, smooth departure, lab offset and melt effect, for inputs (C, melt)."""

    def forward(self, x):
        carbon, melt = x[:, 0], x[:, 1]
        smooth = torch.exp(-((carbon[:, None] - carbon) ** 2) / (2 * 0.1**2))
        covariance = 9 * carbon[:, None] * carbon + 4 * smooth + 1 + 0.25 * (melt[:, None] == melt)
        return gpytorch.distributions.MultivariateNormal(
            10 * carbon, to_linear_operator(covariance)
        )


def test_the_posterior_is_that_of_an_exact_gp(stated_sizes):
    prior = Prior(
        lambda rows: 10 * rows["C"],
        lambda rows: 3 * rows["C"][:, None],
        residual=2,
        lengthscales={"C": 0.1},
        lab=1,
        melt=0.5,
        noise=0.3,
    )
    rows = Rows.of(C=[0.2, 0.2, 0.4, 0.4, 0.4, 0.7], melt=[0, 0, 1, 1, 1, 2])
    targets = [3.1, 3.4, 2.9, 3.3, 3.0, 9.5]
    asked = Rows.of(C=[0.25, 0.4, 0.4, 0.55, 1.0], melt=[-1, 1, -2, -3, -3])
    posterior = correction(prior, rows, targets).posterior(asked)

    noise = gpytorch.likelihoods.FixedNoiseGaussianLikelihood(torch.full((6,), 0.09).double())
    exact = Exact(torch.tensor(rows.matrix(["C", "melt"])), torch.tensor(targets).double(), noise)
    expected = exact.eval()(torch.tensor(asked.matrix(["C", "melt"])))
    every = np.arange(5)
    np.testing.assert_allclose(posterior.mean, expected.mean, atol=1e-3)
    covariance = posterior.covariance(every, posterior, every)
    np.testing.assert_allclose(covariance, expected.covariance_matrix, atol=1e-3)
    np.testing.assert_allclose(posterior.spread**2, expected.variance + 0.09, atol=1e-3)


class Rough(gpytorch.models.ExactGP):
    """A departure that changes within 0.24 wt.% of each of four elements."""

    def forward(self, x):
        covariance = torch.exp(-(torch.cdist(x, x) ** 2) / (2 * 0.24**2))
        return gpytorch.distributions.MultivariateNormal(
            0 * x[:, 0], to_linear_operator(covariance)
        )


def test_beyond_the_cap_on_inducing_points_it_stays_near_an_exact_gp(stated_sizes, monkeypatch):
    monkeypatch.setattr(inference, "_SETTLED", 0.03)
    names, random, known = ["C", "Si", "Mn", "Cr"], np.random.default_rng(0), 1600
    points = torch.tensor(random.random((known + 300, 4)) * 1.4)
    noise = gpytorch.likelihoods.FixedNoiseGaussianLikelihood(torch.full((known,), 0.01).double())
    covariance = Rough(None, None, noise).forward(points).covariance_matrix.numpy()
    root = np.linalg.cholesky(covariance + 1e-8 * np.eye(len(points)))
    truth = root @ random.normal(size=len(points))
    targets, unseen = truth[:known] + random.normal(0, 0.1, known), truth[known:]
    rows = Rows.from_matrix(names, points.numpy()).having({"melt": np.arange(known + 300.0)})

    prior = Prior(flat, residual=1, lengthscales=dict.fromkeys(names, 0.24), noise=0.1)
    model = correction(prior, rows.take(slice(known)), targets)
    posterior = model.posterior(rows.take(slice(known, None)))
    (part,) = posterior.residuals
    assert part.features.shape[1] == inducing._MOST_ALLOWED
    with torch.no_grad(), gpytorch.settings.max_cholesky_size(known):
        exact = Rough(points[:known], torch.tensor(targets), noise).eval()(points[known:]).mean
    ours, best = (
        np.sqrt(np.mean((mean - unseen) ** 2)) for mean in (posterior.mean, exact.numpy())
    )
    assert ours < 1.1 * best
    inside = np.abs(posterior.mean - unseen) < 1.645 * np.sqrt(posterior.variance)
    assert 0.86 < inside.mean() < 0.95


@pytest.mark.parametrize(("bound", "side"), [(1.0, 1), (-3.0, 1), (-0.5, -1), (40.0, -1)])
def test_one_bound_gives_the_moments_of_a_truncated_normal(stated_sizes, bound, side):
    rows = Rows.of(C=0.4, melt=0)
    model = correction(Prior(flat, lab=2, noise=0.04), rows, [bound], [side])
    ends = (bound / 2, np.inf) if side > 0 else (-np.inf, bound / 2)
    expected = stats.truncnorm(*ends, scale=2)
    posterior = model.posterior(rows)
    assert posterior.mean[0] == pytest.approx(expected.mean(), abs=0.01)
    assert posterior.variance[0] == pytest.approx(expected.var(), abs=0.01)


def test_an_outlier_moves_no_other_melt_and_widens_only_nearby():
    prior = Prior(flat, residual=10, lengthscales={"C": 0.5}, lab=20, noise=5)
    rows = Rows.of(C=np.linspace(0.2, 1, 9), melt=np.arange(9))
    targets = np.array([31, 27, 33, 29, 30, 26, 32, 30, 28.0])
    clean = correction(prior, rows, targets).posterior(rows)
    targets[4] -= 270
    slipped = correction(prior, rows, targets).posterior(rows)
    assert np.delete(np.abs(slipped.mean - clean.mean), 4).max() < 1
    assert slipped.spread[4] > 5 * clean.spread[4]
    assert slipped.spread[[0, -1]].max() < 1.2 * clean.spread.max()


def test_a_surprise_that_melts_agree_on_is_learned():
    prior = Prior(flat, residual=10, lengthscales={"C": 0.5}, lab=15, noise=5)
    rows = Rows.of(C=[0.3, 0.5, 0.7], melt=[0, 1, 2])
    assert correction(prior, rows, [120, 115, 124]).posterior(rows).mean.min() > 100


def test_a_stated_uncertainty_adds_to_the_noise(stated_sizes):
    rows = Rows.of(C=0.4, melt=0)
    model = correction(Prior(flat, lab=4, noise=3), rows, [10], uncertainty=4.0)
    assert model.posterior(rows).mean[0] == pytest.approx(10 * 16 / (16 + 9 + 16), rel=1e-4)


@pytest.mark.parametrize("surprise", [3.4, 4, 6, 20, -3.4, -5])
def test_a_lone_surprise_only_widens(surprise):
    prior = Prior(flat, residual=11, lengthscales={"C": 0.5}, lab=16, noise=9)
    rows, asked = Rows.of(C=0.4, melt=0), Rows.of(C=[0.4, 0.4, 0.5, 1], melt=[0, -1, -2, -3])
    spread = prior.spread(rows)[0]
    after = correction(prior, rows, [surprise * spread]).posterior(asked)
    assert abs(after.mean[1:]).max() < 1e-6
    assert 0.1 < after.mean[0] / (surprise * spread) <= 0.5 + 1e-6
    assert (abs(after.mean) + 1.645 * spread <= 1.646 * after.spread).all()
    assert after.spread.min() >= spread - 1e-3 and after.spread[:2].min() > 2 * spread


@pytest.mark.parametrize("agreeing", [[55, 56], [55, 56, 54, 57]])
def test_a_wild_reading_does_not_take_those_that_agree_with_it(agreeing):
    prior = Prior(flat, residual=11, lengthscales={"C": 0.5}, lab=16, noise=9)
    rows = Rows.of(C=0.4, melt=[0] * (len(agreeing) + 1))
    posterior = correction(prior, rows, [*agreeing, -150]).posterior(rows.having({"melt": -1}))
    assert posterior.mean[0] == pytest.approx(52, abs=4)


def test_derived_readings_share_the_error_of_their_rule():
    rows, prior = Rows.of(C=0.4, melt=np.arange(100)), Prior(flat, lab=10, noise=1)
    measured, derived = (
        correction(prior, rows, [20] * 100, uncertainty=10.0, rule=rule).posterior(rows)
        for rule in (0, 1)
    )
    assert measured.mean[0] == pytest.approx(20, abs=0.3)
    assert derived.mean[0] == pytest.approx(20 * 100 / 150, abs=0.3)


def test_bounds_that_agree_on_a_surprise_are_learned():
    prior = Prior(flat, residual=0.3, lengthscales={"C": 0.5}, lab=0.2, noise=0.12)
    rows = Rows.of(C=[0.3, 0.4, 0.5], melt=[0, 1, 2])
    assert correction(prior, rows, [1.8] * 3, [1] * 3).posterior(rows).mean.min() > 1.5


def test_noise_is_learned_from_many_rows():
    random = np.random.default_rng(0)
    rows = Rows.of(C=random.random(400), melt=np.arange(400))
    model = correction(Prior(flat, lab=1, noise=2), rows, random.normal(0, 3, 400))
    assert model.posterior(rows).noise_variance ** 0.5 == pytest.approx(3, rel=0.1)


def test_two_melts_that_contradict_each_other_do_not_keep_the_noise_from_being_learned():
    random = np.random.default_rng(0)
    prior = Prior(flat, residual=30, lengthscales={"C": 0.1}, noise=2)
    rows = Rows.of(C=[*random.uniform(0.2, 0.4, 60), 1, 1], melt=np.arange(62))
    model = correction(prior, rows, [*random.normal(0, 0.8, 60), 20, -20])
    posterior = model.posterior(Rows.of(C=1, melt=-1))
    assert posterior.noise_variance**0.5 < 1.2
    assert 1.645 * posterior.spread[0] > 20 + abs(posterior.mean[0])


def test_a_need_with_many_weights_propagates_few_but_all_of_its_variance():
    random = np.random.default_rng(0)
    rows = Rows.of(C=random.random(300), Mn=random.random(300), melt=np.arange(300))
    rough = Prior(flat, residual=1, lengthscales={"C": 0.08, "Mn": 0.08}, noise=0.5)
    need = correction(rough, rows, random.normal(size=300))
    none, asked = rows.take(slice(0)), Rows.of(C=random.random(9), Mn=0.5, melt=-1)

    def doubled(at):
        return need.posterior(at).truncated(64).times(np.full(at.count, 2.0))

    built_on = LabCorrection(Structure("R", Prior(flat)), observations(none, []), doubled(none))
    assert built_on.weights < need.weights / 2
    posterior, needed = built_on.posterior(asked, doubled(asked)), need.posterior(asked)
    variance = posterior.row_covariance(posterior)
    np.testing.assert_allclose(variance, 4 * needed.row_covariance(needed), rtol=1e-4)
