from pathlib import Path

import numpy as np
import pytest

from shiftfit.core import Frame, Frames, fit_curve, fit_surface, fit_transformation
from shiftfit.core.models.folds import has_folds
from support.truth import ORIGIN, control, findings, load, noise, rmse

CASES = Path(__file__).parents[2] / "cases"


def helmert(source):
    moved = (source @ [1, 1j]) * 1.0001 * np.exp(0.3j) + 5000
    return np.c_[moved.real, moved.imag]


def test_true_helmert_control_keeps_its_shape_and_its_marks():
    rng, fits = np.random.default_rng(0), []
    for count in [5, 6, 8, 10, 12] * 20:
        source = rng.uniform(0, 1000, (count, 2))
        fits.append(fit_transformation(source, helmert(source) + rng.normal(0, 0.01, (count, 2))))
    assert sum(fit.model.name == "helmert" for fit in fits) >= 90
    assert not any(fit.excluded for fit in fits)
    assert any("keeps the site's shape" in fit.reason for fit in fits)


def test_the_rounding_of_digits_is_no_reason_to_bend_a_site():
    for seed in range(30):
        source = np.random.default_rng(seed).uniform(0, 1000, (6, 2))
        fit = fit_transformation(source.round(3), helmert(source).round(3))
        assert (fit.model.name, fit.excluded) == ("helmert", [])


def test_round_sources_do_not_hide_distortion_that_the_targets_show():
    source = np.mgrid[:300:100, :300:100].reshape(2, -1).T
    target = (source * [1, 1.0002] + noise((9, 2), 0.001)).round(3)
    assert fit_transformation(source, target).model.name == "polynomial 1"


def test_noise_free_gnss_marks_get_helmert():
    degrees = Frames(Frame(unit="degrees", geographic=True), Frame(unit="m", unit_size=1))
    fit = fit_transformation(*load(CASES / "site_2km.csv"), frames=degrees)
    assert fit.model.name == "helmert" and fit.validation_rmse < 0.001


def test_auto_needs_two_spare_marks_unless_the_degree_is_forced():
    pairs = control(7)
    statuses = {score.model: score.status for score in fit_transformation(*pairs).scores}
    assert "needs 8 points" in statuses["polynomial 2"] and statuses["conformal 4"] == "ok"
    assert fit_transformation(*pairs, min_degree=2, max_degree=2).model.name == "polynomial 2"


def test_a_linear_model_needs_only_one_spare_mark():
    points = np.array([[0, 0], [900, 50], [800, 700], [30, 850]])
    heights = points @ [1e-3, 2e-4] + noise(4, 0.003)
    assert fit_surface(points, heights).model.name == "polynomial 1"
    assert fit_curve(points[:3, 0], heights[:3] + points[:3, 0]).model.name == "polynomial 1"
    mirrored = fit_transformation(points[:3], points[:3, ::-1] + noise((3, 2)))
    assert mirrored.model.name == "conformal 1" and mirrored.expected_rmse < 0.1


def test_a_conformal_model_needs_two_spare_marks_under_every_criterion():
    scores = fit_transformation(*control(7), criterion="bic").scores
    statuses = {score.model: score.status for score in scores}
    assert "needs 8 points" in statuses["conformal 5"] and statuses["polynomial 2"] == "ok"


@pytest.mark.parametrize("criterion", ["auto", "loo", "bic"])
def test_the_best_model_that_does_not_fold_wins(criterion):
    source, target = load(CASES / "fold.csv")
    fit = fit_transformation(source, target, criterion=criterion)
    assert not has_folds(fit.model.mapping, fit.model.hull) and "folds" not in findings(fit)
    assert "folding" in fit.reason
    back = fit.model.transform(fit.model.transform(source), inverse=True, buffer=1e-3)
    assert back == pytest.approx(source, abs=1e-6)


def test_a_forced_degree_that_folds_gets_the_finding():
    fit = fit_transformation(*load(CASES / "fold.csv"), min_degree=3, max_degree=3)
    assert fit.model.name == "polynomial 3" and "folds" in findings(fit)


def test_the_fallback_is_affine_or_the_simpler_model_itself():
    far = np.array([[0.0, 0.0]])
    stretched = fit_transformation(*load(CASES / "stretched.csv")).model
    assert rmse(stretched.transform(far, outside="fallback") - [500_000, 5_200_000]) < 0.2
    source, target = control()
    affine = fit_transformation(source, target, kind="polynomial", max_degree=1).model
    assert fit_transformation(source, target).model.fallback(far.T) == pytest.approx(
        affine.formula(far.T)
    )
    rigid = fit_transformation(source, target, kind="rigid").model
    assert rigid.transform([ORIGIN + 9000], outside="fallback") == pytest.approx(
        rigid.transform([ORIGIN + 9000], outside="extrapolate")
    )


def test_one_pair_gives_a_shift_and_no_accuracy():
    fit = fit_transformation([(1000, 2000)], [(1003, 1996)], tolerance=1)
    assert fit.model.transform([(1010, 2000)], buffer=20).tolist() == [[1013, 1996]]
    assert (fit.model.name, fit.expected_rmse, fit.passed) == ("shift", None, False)


@pytest.mark.parametrize(("count", "least"), [(6, 2.2), (10, 1.2)])
def test_few_real_marks_beat_the_holdout_rule(shared, count, least):
    rng, logs = np.random.default_rng(count), []
    rival = {"criterion": "holdout", "kind": "polynomial", "max_degree": 4, "blunders": "flag"}
    for name in ("fi_ykj_etrs35fin_inner", "no_ngo48_utm32_zone3"):
        source, target = load(shared / "pairs" / f"{name}.csv")
        for _ in range(15):
            used, rest = np.split(rng.permutation(len(source)), [count])
            rest = rest[:500]
            models = (
                fit_transformation(source[used], target[used], **o).model for o in ({}, rival)
            )
            errors = [m.transform(source[rest], outside="skip") - target[rest] for m in models]
            ours, theirs = (rmse(e[np.isfinite(errors[0][:, 0])]) for e in errors)
            logs.append(np.log(theirs / ours))
    assert np.exp(np.mean(logs)) >= least
