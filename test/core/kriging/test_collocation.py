import numpy as np
import pytest

from shiftfit.core import ShiftFitError, fit_curve, fit_surface, fit_transformation
from shiftfit.core.kriging.covariance import SMOOTHNESS, Covariance
from support.truth import (
    ORIGIN,
    bend,
    control,
    design,
    height,
    inside,
    load,
    noise,
    ripple,
    rippled,
    rmse,
    scattered,
)


def kriged(correction, source, target, places, degree):
    """Universal kriging by one dense solve, with the model's covariance."""
    covariance, trend = correction.covariance, design(source, degree)
    weights = correction.weights[
        [np.argmin(np.hypot(*(correction.positions.T - p).T)) for p in source]
    ]
    signal = covariance.between(source.T, source.T) + np.diag(covariance.noise / weights)
    system = np.block([[signal, trend], [trend.T, np.zeros((trend.shape[1],) * 2)]])
    centre = target.mean(axis=0)
    solution = np.linalg.solve(system, np.pad(target - centre, ((0, trend.shape[1]), (0, 0))))
    return (
        np.hstack([covariance.between(places.T, source.T), design(places, degree)]) @ solution
        + centre
    )


@pytest.mark.parametrize("smoothness", SMOOTHNESS)
def test_covariance_is_matern(smoothness):
    from scipy.special import gamma, kv

    distances = np.array([0.5, 3, 20])
    t = np.sqrt(2 * smoothness) * distances / 7
    expected = 2 ** (1 - smoothness) / gamma(smoothness) * t**smoothness * kv(smoothness, t)
    assert Covariance(smoothness, 7)(distances) == pytest.approx(expected)


def test_a_smooth_correction_is_kriging_and_its_left_out_errors_are_those_of_refits():
    source, target = rippled(300)
    fit = fit_transformation(source, target, correction="smooth")
    model, places = fit.model, inside(50)
    expected = kriged(model.correction, source, target, places, model.degree)
    assert model.transform(places) == pytest.approx(expected, abs=1e-4)
    for row in range(0, 300, 37):
        rest = np.delete(source, row, 0), np.delete(target, row, 0)
        predicted = kriged(model.correction, *rest, source[[row]], model.degree)
        assert fit.points.loo[row] == pytest.approx((target[row] - predicted)[0], abs=1e-6)


def test_left_out_errors_over_a_helmert_trend_are_those_of_refits():
    source, target = rippled(40)
    fit = fit_transformation(source, target, correction="smooth", kind="helmert")
    for row in range(0, 40, 7):
        rest = np.delete(source, row, 0), np.delete(target, row, 0)
        helmert = fit_transformation(*rest, kind="helmert").model
        left = rest[1] - helmert.transform(rest[0])
        predicted = helmert.transform(source[[row]], outside="extrapolate")
        predicted += kriged(fit.model.correction, rest[0], left, source[[row]], 0)
        assert fit.points.loo[row] == pytest.approx((target[row] - predicted)[0], abs=1e-6)


def test_auto_keeps_a_correction_that_helps():
    fit, plain = (fit_transformation(*rippled(), correction=c) for c in ("auto", "none"))
    places = inside(2000)
    errors = [rmse(f.model.transform(places) - bend(places) - ripple(places)) for f in (fit, plain)]
    assert errors[0] < errors[1] / 3
    assert [s.model for s in fit.scores if s.chosen] == [fit.model.name] == [fit.scores[-1].model]


def test_auto_seldom_keeps_a_correction_on_white_noise():
    fits = [fit_transformation(*control(60, seed=seed), correction="auto") for seed in range(30)]
    assert sum(fit.model.correction is not None for fit in fits) <= 2
    assert fit_transformation(*control(sd=0), correction="auto").model.correction is None


@pytest.mark.parametrize("count", [6, 150, 1500])
def test_exact_passes_through_the_control_and_states_an_honest_error(count):
    source, target = control(count, 1)
    fit = fit_transformation(source, target, correction="exact")
    assert np.abs(fit.model.transform(source) - target).max() < 1e-8
    assert 0.012 < fit.validation_rmse < 0.04


@pytest.mark.parametrize("correction", ["smooth", "exact"])
@pytest.mark.parametrize("count", [60, 3000])
@pytest.mark.parametrize("gap", [1e-3, 1.0])
def test_marks_that_nearly_coincide_do_not_make_it_ring(correction, count, gap):
    source = scattered(count)
    source[-5:] = source[10:15] + np.array([gap, 0])
    target = bend(source) + ripple(source) / 10
    target[-5:] += 0.05
    model = fit_transformation(source, target, correction=correction, blunders="flag").model
    places = inside(20_000)
    assert np.abs(model.transform(places) - bend(places) - ripple(places) / 10).max() < 0.06


@pytest.mark.parametrize("name", ["pairs/no_ngo48_utm32_zone3", "scalar/fi_n60_n2000"])
def test_the_shortcut_stays_within_its_tolerance_on_real_marks(shared, name):
    source, target = (a[:2000] for a in load(shared / f"{name}.csv"))
    fit = (fit_surface if target.ndim == 1 else fit_transformation)(
        source, target, correction="exact"
    )
    correction = fit.model.correction
    near = np.vstack([source + noise(source.shape, sd) for sd in (30, 300, 3000, 300_000)]).T
    gaps = np.linalg.norm(correction(near) - correction.in_full(near), axis=0)
    assert 0 < gaps.max() < max(1e-4, fit.validation_rmse / 100)


def test_weights_repeats_and_blunders_work_with_a_correction():
    points = scattered(80).repeat(2, 0)
    sigma = np.tile([0.002, 0.2], 80)
    values = height(points) + ripple(points)[:, 0] + sigma * noise(160, 1)
    values[40] += 50
    fit = fit_surface(points, values, sigma=sigma, correction="exact")
    assert fit.excluded == ["41"]
    assert fit.model.predict(points[:40:2]) == pytest.approx(values[:40:2], abs=1e-4)


def test_a_correction_is_refused_past_its_limits():
    many = ORIGIN + np.random.default_rng(0).random((15_001, 2))
    with pytest.raises(ShiftFitError, match="at most 15,000"):
        fit_transformation(many, many, correction="auto")
    with pytest.raises(ShiftFitError, match="at least 4"):
        fit_transformation(many[:3], many[:3], correction="exact")
    with pytest.raises(ShiftFitError, match="curve takes no correction"):
        fit_curve(*many[:9].T, correction="smooth")
