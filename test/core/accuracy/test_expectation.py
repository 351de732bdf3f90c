import pickle
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shiftfit.core import ErrorField, fit_curve, fit_surface, fit_transformation, load_model
from support.truth import (
    ORIGIN,
    bend,
    control,
    findings,
    height,
    inside,
    noise,
    ripple,
    rippled,
    rmse,
    scattered,
)

CASES = Path(__file__).parents[2] / "cases"
WHITE = 0.01 * 2**0.5


@pytest.mark.parametrize(("count", "degree"), [(30, 1), (60, 3), (500, 3), (30_000, 2)])
def test_a_true_polynomial_is_expected_to_err_by_its_noise(count, degree):
    fit = fit_transformation(*control(count, degree))
    assert fit.expected_rmse == pytest.approx(WHITE, rel=0.2)
    assert fit.expected_rmse < fit.expected_bound < 1.2 * fit.expected_rmse
    assert fit.corrected_rmse is None


@pytest.mark.parametrize("count", [8, 40, 400])
def test_exact_control_is_expected_to_be_exact(count):
    assert fit_transformation(*control(count, 1, sd=0)).expected_bound < 1e-5
    assert fit_surface(scattered(count), np.full(count, 0.25)).expected_bound < 1e-9


@pytest.mark.parametrize("count", [80, 600])
def test_the_offer_of_a_correction_comes_true(count):
    plain, corrected = (fit_transformation(*rippled(count), correction=c) for c in ("none", "auto"))
    places = inside(1000)
    truth = bend(places) + ripple(places) + noise(places.shape, 0.003)
    for fit in (plain, corrected):
        assert rmse(fit.model.transform(places) - truth) == pytest.approx(
            fit.expected_rmse, rel=0.4
        )
    assert plain.corrected_rmse == pytest.approx(corrected.expected_rmse, rel=0.15)


def test_the_finding_on_correlation_agrees_with_auto():
    kept = []
    for seed in range(10):
        source, target = control(25, seed=seed)
        target += ripple(source) * seed / 30
        plain, auto = (fit_transformation(source, target, correction=c) for c in ("none", "auto"))
        kept.append(auto.model.correction_kind == "smooth")
        assert ("correlated" in findings(plain)) == kept[-1]
    assert 0 < sum(kept) < 10


@pytest.mark.parametrize("correction", ["none", "smooth"])
def test_four_quiet_groups_do_not_vouch_for_the_land_between(correction):
    table = np.loadtxt(CASES / "groups.csv", delimiter=",", skiprows=1)
    fit = fit_transformation(table[:, :2], table[:, 2:], tolerance=0.05, correction=correction)
    assert fit.validation_rmse < 0.02 and not fit.passed and "gaps" in findings(fit)


def test_marks_in_pairs_are_no_groups():
    source = np.vstack([inside(8), inside(8) + 5])
    assert fit_transformation(source, source + noise((16, 2)), tolerance=2 * WHITE).passed


@settings(max_examples=8)
@given(st.floats(0, 6.3), st.floats(-4, 4), st.booleans(), st.integers(0, 99))
def test_the_expected_error_depends_on_neither_frame_nor_row_order(turn, power, mirrors, seed):
    source, target = rippled(20, seed)
    settings = {"kind": "polynomial", "min_degree": 1, "max_degree": 1, "blunders": "flag"}
    before = fit_transformation(source, target, **settings).expected_rmse
    matrix = np.array([[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]])
    target = (target @ matrix * 10**power)[:, :: -1 if mirrors else 1]
    after = fit_transformation(source[::-1], target[::-1], **settings).expected_rmse
    assert after == pytest.approx(before * 10**power, rel=0.02)


def test_a_projective_model_is_expected_to_err_by_its_noise():
    source = scattered(14)
    u, v = ((source - ORIGIN) / 1000).T
    target = 80 * np.c_[u, v] / (1 - 0.6 * v[:, None]) + 1000 + noise((14, 2))
    for correction in ("none", "smooth"):
        fit = fit_transformation(source, target, correction=correction)
        assert fit.model.name.startswith("projective")
        assert fit.expected_rmse == pytest.approx(WHITE, rel=0.5)


def test_repeats_add_their_scatter_and_weights_count():
    points = scattered(30).repeat(4, 0)
    repeated = fit_surface(points, height(points) + noise(120))
    assert repeated.expected_rmse == pytest.approx(0.01, rel=0.2)
    sigma = np.tile([0.01, 0.1], 50)
    weighted = fit_surface(
        scattered(100), height(scattered(100)) + sigma * noise(100, 1), sigma=sigma
    )
    assert weighted.expected_rmse == pytest.approx(np.mean(sigma**-2) ** -0.5, rel=0.25)


def test_a_curve_states_more_where_its_range_has_a_gap():
    even, ends = np.linspace(0, 1, 20), np.r_[np.linspace(0, 0.03, 10), np.linspace(0.97, 1, 10)]
    dense, gapped = (
        fit_curve(x, x * x + noise(20), min_degree=2, max_degree=2) for x in (even, ends)
    )
    assert dense.expected_rmse == dense.validation_rmse < dense.expected_bound
    assert gapped.expected_rmse > 1.5 * gapped.validation_rmse


def test_the_expected_error_survives_saving_and_pickling(tmp_path):
    fit = fit_transformation(*rippled(40), correction="smooth")
    unpickled = pickle.loads(pickle.dumps(fit.model))
    fit.model.save(tmp_path / "model.json")
    for model in (unpickled, load_model(tmp_path / "model.json")):
        expected = model.accuracy.expected
        assert (expected.rmse, expected.bound) == pytest.approx(
            (fit.expected_rmse, fit.expected_bound)
        )
        assert ErrorField(model).rmse(inside(9)) == pytest.approx(fit.error_field.rmse(inside(9)))
