import numpy as np
import pytest
from scipy.optimize import least_squares

from shiftfit.core import ShiftFitError, fit_transformation
from support.truth import control, noise, rmse

TRUE = np.array([0.01, 0.001, -20, 0.0005, 0.02, 60, 2e-5, -2.5e-4])


def ground(pixels, parameters=TRUE):
    """Where the pixels of a made-up oblique photograph lie."""
    matrix = np.append(parameters, 1).reshape(3, 3)
    *numerators, denominator = matrix @ np.c_[pixels, np.ones(len(pixels))].T
    return (numerators / denominator).T


def photograph(seed=0, side=3):
    steps = np.linspace(0, 3000, side)
    pixels = np.stack(np.meshgrid(steps, steps), -1).reshape(-1, 2) + noise((side**2, 2), 60, seed)
    return pixels, ground(pixels) + noise(pixels.shape, 0.01, seed + 1)


def test_it_is_least_squares_in_the_target():
    pixels, target = photograph()
    sigma = np.linspace(0.01, 0.03, 9)

    def errors(shares):
        return ((target - ground(pixels, TRUE * shares)) / sigma[:, None]).ravel()

    peer = least_squares(errors, np.ones(8), xtol=1e-14, ftol=1e-14).x * TRUE
    fit = fit_transformation(pixels, target, sigma=sigma, kind="projective")
    assert fit.points.residuals == pytest.approx(target - ground(pixels, peer), abs=1e-5)


@pytest.mark.parametrize("repeats", [1, 2])
def test_left_out_errors_equal_real_refits(repeats):
    pixels, target = (side.repeat(repeats, axis=0) for side in photograph())
    target += noise(target.shape, 0.003, 7)
    fit = fit_transformation(pixels, target, kind="projective")
    for mark in range(9):
        out = np.arange(len(pixels)) // repeats == mark
        model = fit_transformation(pixels[~out], target[~out], kind="projective").model
        errors = target[out] - model.transform(pixels[out], outside="extrapolate")
        assert fit.points.loo[out] == pytest.approx(errors, abs=2e-4)


def test_nine_marks_on_a_photograph_give_under_two_centimetres():
    places = np.random.default_rng(0).uniform(300, 2700, (200, 2))
    for seed in range(10):
        fit = fit_transformation(*photograph(seed))
        assert (fit.model.name, fit.best_degree, fit.excluded) == ("projective", 1, [])
        assert rmse(fit.model.transform(places) - ground(places)) < 0.02


@pytest.mark.parametrize(("side", "slip"), [(3, 1), (3, 1000), (5, 0.5), (5, 1000)])
def test_a_blunder_on_a_photograph_is_found(side, slip):
    pixels, target = photograph(side=side)
    target[4, 0] += slip
    fit = fit_transformation(pixels, target)
    assert (fit.model.name, fit.excluded) == ("projective", ["5"])


def test_four_marks_determine_it_without_redundancy():
    pixels, target = photograph(side=2)
    fit = fit_transformation(pixels, target, kind="projective")
    assert fit.model.transform(pixels) == pytest.approx(target)
    assert fit.validation_rmse is None and fit.fit_rmse is None


def test_three_of_four_marks_on_a_line_are_refused():
    pixels = np.array([(0, 0), (1000, 0), (2000, 0), (500, 900)])
    with pytest.raises(ShiftFitError, match="cannot determine"):
        fit_transformation(pixels, ground(pixels), kind="projective")


def test_it_never_wins_on_a_flat_sheet():
    for seed in range(20):
        fit = fit_transformation(*control(8, 1, sd=0.05, seed=seed), criterion="loo")
        assert "affine" in next(s.status for s in fit.scores if s.family == "projective")
