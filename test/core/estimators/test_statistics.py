import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from shiftfit.core import ErrorField, Frame, Frames, fit_surface, fit_transformation
from shiftfit.core.distributions import f_tail
from shiftfit.core.report.parameters import parameter_lines
from support.truth import (
    ORIGIN,
    bend,
    control,
    design,
    findings,
    height,
    noise,
    rippled,
    rmse,
    scattered,
)

DEGREES = Frame(unit="degrees", geographic=True)
METRES, FEET = Frame(unit="m", unit_size=1), Frame(unit="ft", unit_size=0.3048)


@given(st.floats(1e-3, 1e3), st.sampled_from([0.5, 1, 2, 7, 60]), st.sampled_from([1, 3, 50, 2e6]))
def test_f_distribution_agrees_with_scipy(f, numerator, denominator):
    expected = stats.f.sf(f, numerator, denominator)
    assert f_tail(f, numerator, denominator) == pytest.approx(expected, rel=1e-6, abs=1e-12)


def test_weighted_fit_and_tests_agree_with_statsmodels():
    points, sigma = scattered(40), np.random.default_rng(3).uniform(0.005, 0.05, 40)
    values = height(points) + sigma * noise(40, 1)
    fit = fit_surface(points, values, sigma=sigma, max_degree=2)
    plane, bent = (sm.WLS(values, design(points, d), sigma**-2).fit() for d in (1, 2))
    score = fit.scores[-1]
    assert score.chosen
    assert (score.sr, score.variance) == pytest.approx((bent.ssr, bent.scale))
    assert score.f_pvalue == pytest.approx(bent.compare_f_test(plane)[1], rel=1e-6)
    assert score.bic - fit.scores[-2].bic == pytest.approx(bent.bic - plane.bic)
    assert fit.points.residuals[:, 0] == pytest.approx(bent.resid, abs=1e-12)
    whitened = sm.OLS(values / sigma, design(points, 2) / sigma[:, None]).fit().get_influence()
    redundancy = 1 - whitened.hat_matrix_diag
    assert fit.points.redundancy == pytest.approx(redundancy)
    assert fit.points.w_test == pytest.approx(np.abs(bent.resid) / sigma / redundancy**0.5)
    assert fit.points.mdb == pytest.approx(4.13 * sigma / redundancy**0.5)
    assert fit.validation_rmse == pytest.approx(np.sqrt(whitened.ess_press / (sigma**-2).sum()))


def test_without_sigmas_the_w_test_is_the_studentised_residual():
    points = scattered(40)
    values = height(points) + noise(40)
    peer = sm.OLS(values, design(points, 2)).fit().get_influence().resid_studentized_internal
    assert fit_surface(points, values).points.w_test == pytest.approx(np.abs(peer))


def test_kfold_equals_real_refits():
    source, target = control()
    errors = []
    for fold in np.array_split(np.random.default_rng(4).permutation(50), 5):
        train = np.setdiff1d(np.arange(50), fold)
        solution = np.linalg.lstsq(design(source[train], 2), target[train], rcond=None)[0]
        errors += list(target[fold] - design(source[fold], 2) @ solution)
    fit = fit_transformation(source, target, criterion="kfold", seed=4)
    assert fit.validation_rmse == pytest.approx(rmse(errors), rel=1e-6)


def test_helmert_parameters_and_their_deviations_agree_with_statsmodels():
    x, y = (scattered(12) - ORIGIN + 2000).T
    moved = 1.00005 * np.exp(-0.3j) * (x + 1j * y) + (100 - 50j)
    target = np.c_[moved.real, moved.imag] + noise((12, 2))
    one, zero = np.ones(12), np.zeros(12)
    rows = np.r_[np.c_[one, zero, x, -y], np.c_[zero, one, y, x]]
    peer = sm.OLS(target.T.ravel(), rows).fit()
    fit = fit_transformation(np.c_[x, y], target, kind="helmert")
    found = fit.parameters
    factor = complex(*peer.params[2:])
    assert (found.shift_x, found.shift_y, found.shift_sd) == pytest.approx(
        (*peer.params[:2], peer.bse[0])
    )
    assert (found.scale_ppm, found.scale_ppm_sd) == pytest.approx(
        ((abs(factor) - 1) * 1e6, peer.bse[2] * 1e6)
    )
    assert found.rotation == pytest.approx(np.angle(factor, deg=True))
    assert found.rotation_sd == pytest.approx(np.degrees(peer.bse[2] / abs(factor)))
    rotation = parameter_lines(fit)["Rotation"]
    assert (
        rotation.startswith("17.18") and "19.09" in rotation and rotation.endswith("gon clockwise")
    )


def test_a_rigid_model_from_feet_to_metres_keeps_lengths():
    source = scattered(10)
    fit = fit_transformation(source, 0.3048 * source + 7, frames=Frames(FEET, METRES), kind="rigid")
    assert fit.fit_rmse < 1e-8 and fit.parameters.scale_ppm == 0


@pytest.mark.parametrize("criterion", ["auto", "holdout", "kfold"])
def test_repeating_every_observation_does_not_flatter(criterion):
    source, target = control(25)
    once = fit_transformation(source, target, criterion=criterion)
    often = fit_transformation(source.repeat(4, 0), target.repeat(4, 0), criterion=criterion)
    assert often.model.name == once.model.name
    assert often.validation_rmse == pytest.approx(once.validation_rmse, rel=1e-6)


def test_rows_of_one_id_that_nearly_coincide_are_one_mark():
    source = scattered(4).repeat(10, 0) + noise((40, 2), 2)
    fit = fit_transformation(source, bend(source) + noise((40, 2)), ids=np.arange(40) // 10)
    assert max(score.n_terms for score in fit.scores) == 4


def test_one_source_with_targets_far_apart_is_named_with_both_ids():
    source, target = control()
    source[30], target[30] = source[13], target[13] + (2.31, 0)
    message = findings(fit_transformation(source, target))["conflicting_repeats"]
    assert message.startswith("Points 14 and 31 have the same source position but targets 2.31")


def test_check_and_off_points_take_no_part():
    source, target = control(60)
    roles = ["control"] * 40 + ["Check"] * 15 + ["off"] * 5
    target[40:] += (0.3, 0.4)
    source[59] += 5000
    fit = fit_transformation(source, target, roles=roles, tolerance=0.1)
    alone = fit_transformation(source[:40], target[:40], tolerance=0.1)
    assert fit.scores == alone.scores
    assert (fit.model.hull.vertices == alone.model.hull.vertices).all()
    assert fit.check.rmse == pytest.approx(0.5, abs=0.02)
    assert alone.passed and not fit.passed
    assert fit.points.residuals[55] == pytest.approx([0.3, 0.4], abs=0.05)


def test_longitude_and_latitude_are_judged_in_metres():
    source = [25, 60] + (scattered(200) - ORIGIN) * 1e-4
    errors = noise((200, 2), 0.1)
    fit = fit_transformation(
        source, source + errors / [55_700, 111_400], frames=Frames(DEGREES, DEGREES)
    )
    assert fit.validation_rmse == pytest.approx(rmse(errors), rel=0.02)
    assert fit.model.frames.error_unit == "m"


@pytest.mark.parametrize("correction", ["smooth", "exact"])
def test_repeats_a_millimetre_apart_do_not_flatter_a_correction(correction):
    source, target = rippled(60)
    once = fit_transformation(source, target, correction=correction)
    source, target = (
        np.r_[side, side + noise((60, 2), 1e-3, seed)] for seed, side in enumerate((source, target))
    )
    twice = fit_transformation(source, target, correction=correction)
    assert twice.validation_rmse == pytest.approx(once.validation_rmse, rel=0.1)
    assert (np.abs(twice.model.transform(source) - target).max() < 1e-7) == (correction == "exact")


def test_scattered_fixes_of_one_target_are_one_mark():
    corners = scattered(4).repeat(10, 0)
    assert (
        max(s.n_terms for s in fit_transformation(corners + noise((40, 2), 20), corners).scores)
        == 4
    )


def test_listing_the_marks_again_makes_nothing_look_surer():
    source, target = control(8, degree=1)
    once, often = (
        fit_transformation(np.repeat(source, k, 0), np.repeat(target, k, 0), kind="helmert")
        for k in (1, 10)
    )
    assert often.parameters.scale_ppm_sd == pytest.approx(once.parameters.scale_ppm_sd)
    fields = [ErrorField(fit.model) for fit in (once, often)]
    bounds = [field.rmse([ORIGIN + 500]) * field.bound_factor for field in fields]
    assert bounds[1] == pytest.approx(bounds[0])


@pytest.mark.parametrize("correction", ["none", "exact"])
def test_precise_points_in_one_corner_do_not_pass_the_whole_site(correction):
    source = np.r_[scattered(14), ORIGIN + (scattered(6) - ORIGIN) / 100]
    sigma = np.r_[[0.5] * 14, [0.002] * 6]
    fit = fit_transformation(
        source,
        source + sigma[:, None] * noise((20, 2), 1),
        sigma=sigma,
        tolerance=0.02,
        correction=correction,
    )
    assert fit.validation_rmse < 0.02 < fit.expected_rmse and not fit.passed
    assert "uneven_weights" in findings(fit)


def test_masked_values_are_missing():
    values = np.ma.masked_equal([1.0, 1, -9999, 1, 1], -9999)
    assert fit_surface(scattered(5), values).points.role_names[2] == "incomplete"
