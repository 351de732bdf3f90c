import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shiftfit.core import fit_transformation
from support.truth import ORIGIN, bend, control, inside, noise, rmse, scattered


def as_z(points):
    return (points - ORIGIN) @ [1, 1j] / 1000 - (0.5 + 0.5j)


def reprojected(points, degree=2):
    """A made-up change of projection, which keeps angles."""
    moved = np.polyval([0.7 - 2j, 1.5j, 0.8 + 0.6j, 990 + 50j, 0][-degree - 1 :], as_z(points))
    return np.c_[moved.real, moved.imag] + 5e5


@pytest.mark.parametrize("mirror", [1, -1])
@pytest.mark.parametrize("repeats", [1, 2])
def test_a_weighted_conformal_fit_equals_complex_least_squares(mirror, repeats):
    source = (ORIGIN + (scattered(15) - ORIGIN) * [1, 0.4]).repeat(repeats, axis=0)
    sigma = np.random.default_rng(0).uniform(0.01, 0.05, len(source))
    target = (reprojected(source, 3) + noise(source.shape)) * [1, mirror]
    fit = fit_transformation(
        source, target, sigma=sigma, kind="conformal", min_degree=3, max_degree=3, blunders="flag"
    )
    design = np.vander(as_z(source) if mirror > 0 else as_z(source).conj(), 4)

    def errors(used):
        observed, weighted = target @ [1, 1j], design / sigma[:, None]
        solution = np.linalg.lstsq(weighted[used], (observed / sigma)[used], rcond=None)[0]
        return observed - design @ solution

    marks = np.arange(len(source)) // repeats
    left_out = np.concatenate([errors(marks != mark)[marks == mark] for mark in range(15)])
    assert (fit.model.name, fit.best_degree) == ("conformal 3", 3)
    assert fit.points.residuals @ [1, 1j] == pytest.approx(errors(marks >= 0), abs=1e-8)
    assert fit.points.loo @ [1, 1j] == pytest.approx(left_out, abs=1e-7)
    weighted_rmse = np.average(np.abs(left_out) ** 2, weights=sigma**-2) ** 0.5
    assert fit.validation_rmse == pytest.approx(weighted_rmse)


def test_six_marks_follow_a_change_of_projection():
    source, places = scattered(6), inside(100)
    target = reprojected(source) + noise((6, 2), 0.002)
    conformal, plain = (fit_transformation(source, target, kind=k) for k in ("auto", "polynomial"))
    assert conformal.model.name == "conformal 2"
    assert rmse(conformal.model.transform(places) - reprojected(places)) < 0.004
    assert rmse(plain.model.transform(places) - reprojected(places)) > 0.1


@pytest.mark.parametrize("criterion", ["auto", "holdout", "kfold", "loo", "ftest", "aicc", "bic"])
def test_every_criterion_finds_conformal_terms_on_top_of_an_affine_model(criterion):
    source = scattered(40)
    target = reprojected(source, 4) + (source - ORIGIN) * [0, 1e-3]
    fit = fit_transformation(source, target, criterion=criterion)
    assert (fit.model.name, fit.best_degree) == ("polynomial 1 + conformal 4", 4)
    assert sum(score.family == "mixed" for score in fit.scores) <= 3


@settings(max_examples=15)
@given(st.integers(0, 1000), st.integers(6, 30))
def test_a_mirrored_target_gets_the_mirrored_model(seed, count):
    source = scattered(count, seed)
    target = reprojected(source, 3) + noise(source.shape, seed=seed)
    direct, mirrored = (fit_transformation(source, target * [1, s]).model for s in (1, -1))
    assert mirrored.transform(inside(5)) * [1, -1] == pytest.approx(
        direct.transform(inside(5)), abs=1e-6
    )


def test_the_options_say_which_families_compete():
    def families(**options):
        return {score.family for score in fit_transformation(*control(30), **options).scores}

    assert families(kind="polynomial") == families(min_degree=3, max_degree=3) == {"polynomial"}
    assert families(kind="conformal") == {"helmert", "conformal"}
    assert families() >= {"polynomial", "conformal", "mixed", "projective"}
    source = scattered(30)
    assert fit_transformation(source, reprojected(source, 4), max_degree=3).best_degree == 3
    assert fit_transformation(source, bend(source, 3)).model.name == "polynomial 3"
