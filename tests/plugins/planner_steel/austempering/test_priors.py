import hashlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics.pairwise import rbf_kernel

from planner import Rows
from planner_steel import bainite_start, critical_rate, martensite_start
from planner_steel.austempering import (
    bainite_time,
    carbide_free,
    quenchable,
    stable_austenite,
    tensile,
)
from planner_steel.austempering import template as austempering
from planner_steel.austenitization import constraint
from planner_steel.fitted import bumps, in_widths, remembering
from scripts.priors.bainite.tables import bainite_starts
from scripts.priors.common import same
from scripts.priors.ttt import read_diagrams

MODULES = [bainite_start, martensite_start, critical_rate, constraint, carbide_free, bainite_time]
MODULES += [stable_austenite, quenchable, austempering, tensile]
QUANTITIES = {q.name: q for module in MODULES for q in module.planner_quantities()}
WITH_PRIORS = ["Bs", "Ms", "t90", "Ms_RA", "carbides_seen", "Ys", "UTS", "UEL", "RA"]
(TEMPLATE,) = austempering.planner_templates()
TYPICAL = {"C": 0.4, "Si": 1.5, "Mn": 0.9, "Cr": 1.2, "Mo": 0.6, "T_iso": 375}


def with_needs(rows):
    """Of finished holds."""
    rows = rows.having({"hold_s": 3600, "hold_s_assumed": 1})
    rows = rows.having({"carbides": carbide_free.shortage(rows)})
    for name in ("Bs", "Ms", "t90", "Ms_RA", "RA", "martensite_ratio", "Ys", "UTS"):
        if name not in rows:
            rows[name] = centre(name, rows)
        if name == "Ms_RA":
            rows["finished_Ms_RA"] = rows[name]
    return rows


def centre(name, rows):
    return QUANTITIES[name].scale.back(QUANTITIES[name].prior.mean(rows), rows)


def predicted(name, **changes):
    return centre(name, with_needs(Rows.of(**TYPICAL | changes)))


@pytest.fixture(scope="module")
def space():
    """Crowded toward lean alloys and the faces, where the data and their corrections lie."""
    random = np.random.default_rng(0)
    return with_needs(
        Rows(
            (name, span.low + (span.high - span.low) * random.beta(0.4, 0.8, 200_000))
            for name, span in {**TEMPLATE.elements, **TEMPLATE.process}.items()
        )
    )


@pytest.mark.parametrize("element", ["C", "Mn", "Cr"])
def test_more_carbon_manganese_or_chromium_never_raises_bs(space, element):
    richer = space.having({element: space[element] + 0.01})
    assert (QUANTITIES["Bs"].prior.mean(richer) < space["Bs"]).all()


@pytest.mark.parametrize("name", WITH_PRIORS)
def test_priors_are_finite_all_over_the_space(space, name):
    prior, rows = QUANTITIES[name].prior, space.take(slice(20_000))
    assert np.isfinite(prior.mean(rows)).all()
    assert np.isfinite(prior.spread(rows)).all()
    assert prior.basis(rows).shape[1] <= 20


@pytest.mark.parametrize("name", WITH_PRIORS)
def test_priors_take_no_rows(space, name):
    assert QUANTITIES[name].prior.spread(space.take(slice(0))).shape == (0,)


@pytest.mark.parametrize("name", ["Bs", "t90", "Ys", "UEL", "RA"])
@pytest.mark.parametrize("element", ["Al", "Mo"])
def test_priors_are_less_sure_far_from_their_data(name, element):
    rows = Rows.of(**TYPICAL | {element: [0.5, 4], "Bs": 490, "Ms": 300, "carbides": -0.5})
    near, far = QUANTITIES[name].prior.spread(with_needs(rows))
    assert far > 1.4 * near


@pytest.mark.parametrize(
    ("name", "least", "most"), [("Ys", 600, 2200), ("UEL", 0, 18), ("RA", 0, 42), ("HV", 300, 900)]
)
def test_the_properties_of_bainite_level_off_near_the_ends_of_their_data(space, name, least, most):
    found = centre(name, space.take((space["Bs"] - space["T_iso"] > 100) & (space["Ms_RA"] < 20)))
    assert least < found.min() < found.max() < most


def test_bs_is_not_far_below_the_bainite_in_the_atlases_hot_work_steels(shared_data):
    """Their diagrams are not among the data of the fit, and are richer in Cr, Mo and V."""
    prior = QUANTITIES["Bs"].prior
    rich = [
        d
        for d in read_diagrams(shared_data)
        if Rows.of(**d.composition).matrix(["Cr", "Mo"]).sum() > 4.5
    ]
    assert len(rich) >= 3
    for diagram in rich:
        rows, hottest = (
            Rows.of(**diagram.composition),
            diagram.lines["Bainite", 1].temperature.max(),
        )
        assert prior.mean(rows) == pytest.approx(hottest, abs=50), diagram.name


def test_the_scatter_of_bs_covers_a_published_steel_given_all_the_others(shared_data):
    """A lab's intervals shrink towards this scatter as its results come in."""
    prior, rows = QUANTITIES["Bs"].prior, bainite_starts(shared_data)
    basis, smooth = prior.basis(rows), rbf_kernel(in_widths(rows, prior.lengthscales).T, gamma=0.5)
    shared = basis @ basis.T + prior.residual**2 * smooth + prior.lab**2 * same(rows["Source"])
    precision = np.linalg.inv(shared + (prior.melt**2 + prior.noise**2) * np.eye(rows.count))
    left_out = precision @ (rows["Bs"] - prior.mean(rows)) / np.sqrt(np.diag(precision))
    assert np.mean(np.abs(left_out) < 1.645) > 0.87


def test_aluminium_gains_nothing_beyond_the_data():
    some, much = predicted("t90", Al=[2, 4])
    assert much == pytest.approx(some, rel=0.02)


@pytest.mark.parametrize(("element", "content"), [("B", 0.002), ("Ni", 1), ("Cu", 1), ("Co", -1)])
def test_boron_nickel_and_copper_slow_bainite_and_cobalt_hastens_it(element, content):
    faster, slower = predicted("t90", **{element: np.maximum([-content, content], 0)})
    assert slower > 1.2 * faster


def test_t90_is_a_c_curve_that_runs_off_above_bs():
    (bs,), holds = predicted("Bs"), np.arange(250, 600, 5)
    time = predicted("t90", T_iso=holds)
    nose = time.argmin()
    assert 50 < bs - holds[nose] < 130
    assert (np.diff(time[: nose + 1]) < 0).all()
    assert (np.diff(time[nose:]) > 0).all()
    assert time[holds > bs + 40].min() > 10_800


def test_ms_ra_falls_from_ms_as_the_hold_drops_below_bs():
    (bs,), (ms,) = predicted("Bs"), predicted("Ms")
    above, close, far = predicted("Ms_RA", T_iso=[bs + 50, bs - 40, bs - 100])
    assert above == pytest.approx(ms, abs=1)
    assert far < 50 < close < ms - 50


def test_a_colder_hold_is_stronger_and_less_ductile():
    holds = [320, 360, 400]
    assert (np.diff(predicted("Ys", T_iso=holds)) < 0).all()
    assert (np.diff(predicted("UEL", T_iso=holds)) > 0).all()


@given(st.floats(-800, 300), st.floats(0, 500))
def test_the_scale_of_ms_ra_rises_and_inverts(scaled, ms):
    scale, rows = QUANTITIES["Ms_RA"].scale, Rows.of(Ms=[ms, ms])
    ms_ra = scale.back(np.array([scaled, scaled + 1]), rows)
    assert -273 < ms_ra[0] < ms_ra[1]
    assert scale.forward(ms_ra, rows) == pytest.approx([scaled, scaled + 1], abs=1e-6)


def test_the_drop_below_ms_is_quadratic_in_the_undercooling():
    scale = stable_austenite.undercooling_scale(c=1.0, k=0.03)
    assert scale.back(np.array([-50.0]), Rows.of(Ms=320)) == pytest.approx(320 - 50 - 75)


def test_bumps_are_gaussian():
    centres = np.array([[1.0, 2.0], [3.0, 0.5]])
    rows = Rows.of(C=[0.2, 0.5, 0.9], Mn=[2, 1, 0])
    expected = rbf_kernel(centres, rows.matrix(["C", "Mn"]) / [0.25, 2], gamma=0.5)
    assert bumps(in_widths(rows, {"C": 0.25, "Mn": 2}), centres) == pytest.approx(expected)


def test_a_remembered_result_survives_changes_to_its_argument_and_to_itself():
    calls = []
    doubled = remembering(lambda x: calls.append(1) or 2 * x)
    argument = np.array([1.0, 2.0])
    doubled(argument)[:] = 0
    assert doubled(argument).tolist() == [2, 4]
    argument[1] = 3
    assert doubled(argument).tolist() == [2, 6]
    assert len(calls) == 2


def test_every_download_is_pinned_to_its_checksum(shared_data):
    sources = [source for name in WITH_PRIORS for source in QUANTITIES[name].sources]
    downloads = {download for source in sources for download in source.downloads}
    assert len(downloads) >= 250
    for download in downloads:
        content = (shared_data / download.file).read_bytes()
        assert hashlib.sha256(content).hexdigest() == download.sha256
