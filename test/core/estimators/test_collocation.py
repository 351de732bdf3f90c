from types import SimpleNamespace

import numpy as np
import pytest

from shiftfit.core import ShiftFitError, fit_curve, fit_surface, fit_transformation
from shiftfit.core.estimators.candidates import Candidate
from shiftfit.core.estimators.collocation import collocate
from shiftfit.core.kriging.posterior import Posterior
from support.truth import (
    ORIGIN,
    bend,
    control,
    findings,
    height,
    inside,
    load,
    noise,
    ripple,
    rippled,
    rmse,
    scattered,
)


def sum_by_hand(section, points):
    """A correction's section of the model file, as the manual defines it."""
    r = np.hypot(*(points.T[:, :, None] - np.array(section["positions"])[:, None]))
    smoothness = section["smoothness"]
    t = r / section["length"] * (1 if smoothness == 1 else np.sqrt(2 * smoothness))
    factor = {0.5: 1, 1.5: 1 + t, 2.5: 1 + t + t * t / 3}.get(smoothness)
    kernel = 1 + t * t * (2 * np.log(t) - 1) if smoothness == 1 else factor * np.exp(-t)
    return kernel @ np.array(section["coefficients"]).T


@pytest.mark.parametrize(("count", "is_mirrored"), [(12, False), (20, True), (300, False)])
def test_a_corrected_model_is_two_polynomials_and_a_sum_near_the_posterior_mean(count, is_mirrored):
    source, target = rippled(count)
    fit = fit_transformation(source, target[:, :: -1 if is_mirrored else 1], correction="smooth")
    (formula, rest, correction), places = fit.model.mapping.terms, inside(200)
    by_hand = (formula(places.T) + rest(places.T)).T + sum_by_hand(correction.to_json(), places)
    assert fit.model.transform(places) == pytest.approx(by_hand, abs=1e-4)
    posterior = fit.expectation.posterior
    gaps = posterior.shifts(places.T, by_hand.T) - posterior.predict(places.T).mean
    assert rmse(np.abs(gaps)) < 0.5 * fit.expected_rmse
    observed = fit.control.target.T - fit.model.transform(source)
    assert fit.points.residuals == pytest.approx(observed, abs=1e-6)


@pytest.mark.parametrize("kind", ["smooth", "exact"])
def test_left_out_errors_are_those_of_refits_with_the_same_covariance(kind):
    grid = np.reshape(np.meshgrid(range(6), range(6)), (2, -1)).T
    source = ORIGIN + 200 * grid + noise(grid.shape, 25)
    target = bend(source) + ripple(source) / 3 + noise(grid.shape)
    fit, plain = (fit_transformation(source, target, correction=c) for c in (kind, "none"))
    whole, formula = fit.expectation.posterior, fit.model.mapping.terms[0]
    chosen = next(score for score in plain.scores if score.chosen)
    estimate = SimpleNamespace(mapping=formula, candidate=Candidate("", chosen.degree, 0, ""))
    for row in range(1, 36, 6):
        rest = Posterior(whole.network.part(np.delete(np.arange(36), row)), None)
        vars(rest.network)["basis"] = whole.network.basis
        vars(rest).update(evidence=whole.evidence, _helmert=whole._helmert)
        predicted = collocate(rest, estimate, kind, lambda _: None).in_full(source[[row]].T)
        assert fit.points.loo[row] == pytest.approx(target[row] - predicted[:, 0], abs=5e-4)


def test_the_parameters_of_a_corrected_helmert_model_are_those_of_its_formula():
    corrected, plain = (
        fit_transformation(*rippled(40), correction=c, kind="helmert") for c in ("smooth", "none")
    )
    assert (corrected.model.name, corrected.parameters) == (
        "helmert + correction",
        plain.parameters,
    )
    (a, b), (c, d) = corrected.model.mapping.terms[0].matrix
    assert (a, b) == pytest.approx((d, -c))
    assert np.hypot(a, c) == pytest.approx(corrected.parameters.scale, abs=1e-12)
    assert corrected.validation_rmse < plain.validation_rmse / 2


@pytest.mark.parametrize(("kind", "repeats"), [("auto", 1), ("smooth", 2), ("exact", 1)])
def test_auto_smooths_a_fold_away_and_a_forced_correction_gets_the_finding(kind, repeats):
    source = scattered(200).repeat(repeats, 0)
    x, y = (source - ORIGIN - 500).T
    pleat = -1.3 * x * np.exp(-(x * x + y * y) / 120**2)
    target = source + np.c_[pleat, 0 * pleat]
    fit = fit_transformation(source, target, correction=kind, blunders="flag")
    assert fit.model.correction_kind != "none"
    assert ("folds" in findings(fit)) == (kind != "auto")
    if kind == "auto":
        moved = fit.model.transform(source)
        assert fit.model.transform(moved, inverse=True) == pytest.approx(source, abs=1e-6)


@pytest.mark.parametrize(("sigma", "is_found"), [(1.5, True), (0.003, False), (1e-5, True)])
def test_sigmas_that_are_far_off_are_found_under_a_correction(sigma, is_found):
    fit = fit_transformation(*rippled(), sigma=sigma, correction="smooth")
    assert ("sigma_mismatch" in findings(fit)) == is_found


def test_auto_keeps_a_correction_that_helps():
    fit, plain = (fit_transformation(*rippled(), correction=c) for c in ("auto", "none"))
    places = inside(2000)
    errors = [rmse(f.model.transform(places) - bend(places) - ripple(places)) for f in (fit, plain)]
    assert errors[0] < errors[1] / 3
    assert [s.model for s in fit.scores if s.chosen] == [fit.model.name] == [fit.scores[-1].model]


def test_auto_seldom_keeps_a_correction_on_white_noise():
    fits = [fit_transformation(*control(60, seed=seed), correction="auto") for seed in range(15)]
    assert sum(fit.model.correction_kind != "none" for fit in fits) <= 1
    assert fit_transformation(*control(sd=0), correction="auto").model.correction_kind == "none"


@pytest.mark.parametrize("count", [6, 150, 600])
def test_exact_passes_through_the_control_and_states_an_honest_error(count):
    source, target = control(count, 1)
    fit = fit_transformation(source, target, correction="exact")
    assert np.abs(fit.model.transform(source) - target).max() < 1e-8
    assert fit.validation_rmse > 0.012 and 0.012 < fit.expected_rmse < 0.04


@pytest.mark.parametrize("correction", ["smooth", "exact"])
@pytest.mark.parametrize("count", [60, 1200])
@pytest.mark.parametrize("gap", [1e-3, 1.0])
def test_marks_that_nearly_coincide_do_not_make_it_ring(correction, count, gap):
    source = scattered(count)
    source[-5:] = source[10:15] + np.array([gap, 0])
    target = bend(source) + ripple(source) / 10
    target[-5:] += 0.05
    model = fit_transformation(source, target, correction=correction, blunders="flag").model
    places = inside(10_000)
    assert np.abs(model.transform(places) - bend(places) - ripple(places) / 10).max() < 0.06


@pytest.mark.parametrize("name", ["pairs/no_ngo48_utm32_zone3", "scalar/fi_n60_n2000"])
def test_the_shortcut_stays_within_its_tolerance_on_real_marks(shared, name):
    source, target = (a[:1000] for a in load(shared / f"{name}.csv"))
    fit = (fit_surface if target.ndim == 1 else fit_transformation)(
        source, target, correction="exact"
    )
    correction = fit.model.mapping.terms[-1]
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
