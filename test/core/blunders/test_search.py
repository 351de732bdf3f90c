from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shiftfit.core import fit_curve, fit_surface, fit_transformation
from support.truth import ORIGIN, bend, control, findings, height, load, noise, scattered

CASES = Path(__file__).parents[2] / "cases"


@pytest.mark.parametrize("count", [50, 5000])
def test_blunders_are_excluded_and_the_clean_fit_remains(count):
    source, target = control(count)
    bad = [6, 20, 33]
    target[bad] += [(0.4, 0), (-0.3, 0.3), (0, 2000)]
    fit = fit_transformation(source, target)
    clean = fit_transformation(np.delete(source, bad, 0), np.delete(target, bad, 0))
    assert fit.excluded == ["7", "21", "34"]
    assert fit.validation_rmse == clean.validation_rmse == fit.without_blunders.validation_rmse
    assert fit.with_blunders.validation_rmse > 10
    assert fit.points.residuals[6] == pytest.approx([0.4, 0], abs=0.04)
    assert all(word in findings(fit)["blunders"] for word in ("point 21", "with them", "without"))


def test_flag_only_marks():
    source, target = control()
    target[9] += 1
    fit = fit_transformation(source, target, blunders="flag")
    assert (fit.excluded, fit.model.accuracy.points) == ([], 50)
    assert np.flatnonzero(fit.points.flagged).tolist() == [9]


@settings(max_examples=25)
@given(st.integers(0, 1000), st.integers(12, 80), st.floats(0.5, 7), st.floats(0, 6.28))
def test_a_blunder_in_a_source_is_found_and_does_not_stretch_the_hull(seed, count, power, angle):
    source, target = control(count, 1, seed=seed)
    source[7] += 10**power * np.array([np.cos(angle), np.sin(angle)])
    fit = fit_transformation(source, target)
    assert fit.excluded == ["8"]
    assert fit.model.hull.area == pytest.approx(1e6)


def swap_ids(source, target):
    target[[8, 30]] = target[[30, 8]]


def swap_axes(source, target):
    target[8] = target[8, ::-1].copy()


def swap_source_axes(source, target):
    source[8] = source[8, ::-1].copy()


def slip(source, target):
    target[8, 1] -= 100


def anything(source, target):
    target[8] += (3.3, 4.7)


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (swap_ids, "its id is swapped with that of point 31"),
        (swap_axes, "x and y are swapped in the target"),
        (swap_source_axes, "x and y are swapped in the source"),
        (slip, "a slip of 100 target units in y"),
        (anything, None),
    ],
)
def test_a_plain_cause_is_named(mistake, cause):
    pairs = control()
    mistake(*pairs)
    assert {b.id: b.cause for b in fit_transformation(*pairs).blunders}["9"] == cause


def test_distortion_that_neighbours_share_is_no_blunder():
    source, target = control(300)
    near = np.argsort(np.hypot(*(source - ORIGIN - 500).T))[:5]
    target[near] += (0.25, 0.1)
    fit = fit_transformation(source, target)
    assert fit.excluded == [] and str(near[0] + 1) in findings(fit)["large_errors"]


def test_a_large_error_among_large_errors_of_other_directions_is_no_blunder():
    source, target = control(300)
    near = np.argsort(np.hypot(*(source - ORIGIN - 500).T))[:7]
    errors = np.r_[0.2, [0.09] * 6] * np.exp(1j * np.arange(7))
    target[near] += np.c_[errors.real, errors.imag]
    assert fit_transformation(source, target).excluded == []


def test_at_most_a_fifth_is_excluded():
    source, target = control(40, 1)
    target[10:22] += noise((12, 2), 50)
    fit = fit_transformation(source, target)
    assert len(fit.excluded) == 8 and "At most a fifth" in findings(fit)["blunders"]


@pytest.mark.parametrize("count", [5, 6, 8, 10])
def test_few_points_find_a_plain_blunder_and_lose_no_good_point(count):
    for seed in range(10):
        source = scattered(count, seed)
        target = source + 50 + noise(source.shape, seed=seed)
        assert fit_transformation(source, target).excluded == []
        target[2, 0] += 10
        assert fit_transformation(source, target).excluded == ["3"]


@pytest.mark.parametrize(("count", "wrong"), [(12, 1), (15, 1), (15, 3)])
def test_a_richer_formula_does_not_hide_blunders_of_30_sigma(count, wrong):
    rng, found = np.random.default_rng(count), 0
    for seed in range(15):
        source = rng.uniform(0, 1000, (count, 2))
        target = source + 50 + noise(source.shape, seed=seed)
        errors = 0.3 * np.exp(2j * np.pi * rng.random(wrong))
        target[:wrong] += np.c_[errors.real, errors.imag]
        excluded = fit_transformation(source, target).excluded
        assert all(int(name) <= wrong for name in excluded)
        found += len(excluded)
    assert found >= (15 if wrong == 1 else 0.85 * 45)


def test_four_points_lose_none_and_say_why():
    source = scattered(4)
    target = bend(source, 1) + noise((4, 2))
    target[1] += 5
    fit = fit_transformation(source, target)
    assert fit.excluded == [] and "cannot tell which" in findings(fit)["undecided"]


def test_two_points_that_only_check_each_other_are_both_kept():
    line = np.c_[np.arange(18) * 55, noise(18, 0.3)]
    points = ORIGIN + np.r_[line, [(500, 900), (505, 900)]]
    values = (points - ORIGIN) @ [1e-3, 2e-3] + noise(20, 0.005, seed=1)
    values[-1] += 1
    fit = fit_surface(points, values)
    assert fit.excluded == [] and "points 19 and 20" in findings(fit)["undecided"]


def test_surfaces_and_curves_are_screened_too():
    points, x = scattered(40), np.linspace(0, 1, 40)
    errors = noise(40) + (np.arange(40) == 17)
    assert fit_surface(points, height(points) + errors).excluded == ["18"]
    assert fit_curve(x, x * x + errors).excluded == ["18"]


def test_a_step_in_the_last_written_decimal_is_no_blunder():
    assert fit_surface(scattered(40), 0.032 + 0.001 * (np.arange(40) == 9)).excluded == []
    levelled = noise(40, 100).round(3)
    ellipsoidal = (levelled + 18.5 + 0.001 * (np.arange(40) == 9)).round(3)
    assert fit_surface(scattered(40), ellipsoidal - levelled).excluded == []


@pytest.mark.parametrize("shape", [np.sqrt, np.exp, np.log1p, lambda x: 1 / (x + 0.3)])
def test_a_smooth_curve_that_no_polynomial_follows_loses_no_point(shape):
    x = np.linspace(0, 5, 60)
    assert fit_curve(x, shape(x) + noise(60, 1e-3)).excluded == []


@pytest.mark.parametrize("name", ["fi_ykj_etrs35fin_inner", "no_ngo48_utm32_zone3"])
def test_real_blunders_are_found_and_real_marks_are_kept(shared, name):
    sources, targets = load(shared / "pairs" / f"{name}.csv")
    rng, found, lost = np.random.default_rng(8), 0, 0
    for _ in range(40):
        rows = rng.choice(len(sources), 50, replace=False)
        clean, target = fit_transformation(sources[rows], targets[rows]), targets[rows]
        errors = rng.uniform(15, 40, 3) * np.exp(2j * np.pi * rng.random(3)) * clean.validation_rmse
        target[:3] += np.c_[errors.real, errors.imag]
        found += len({"1", "2", "3"} & set(fit_transformation(sources[rows], target).excluded))
        lost += len(clean.excluded)
    assert found / 120 >= 0.95 and lost / 2000 <= 0.005


@pytest.mark.parametrize("spoil", [lambda t: t + 1000, lambda t: t[:, ::-1], lambda t: 0 * t])
def test_neighbours_that_share_an_absurd_error_are_blunders(spoil):
    source, target = control()
    near = np.sort(np.argsort(np.hypot(*(source - source[20]).T))[:3])
    target[near] = spoil(target[near].copy())
    assert fit_transformation(source, target).excluded == [str(row + 1) for row in near]


def test_adjacent_missing_value_codes_in_a_curve_are_blunders():
    x = np.arange(20.0)
    assert fit_curve(x, np.where((x == 5) | (x == 6), -9999, 2 * x + noise(20))).excluded == [
        "6",
        "7",
    ]


def test_the_steep_end_of_an_exact_curve_is_kept():
    assert fit_curve(range(30), np.sqrt(range(30))).excluded == []


def test_a_surfaces_position_far_astray_is_a_blunder():
    points = scattered(40)
    values = height(points) + noise(40, 0.002)
    points[9, 0] += 1e5
    assert fit_surface(points, values).excluded == ["10"]


@settings(max_examples=20)
@given(
    st.integers(0, 1000), st.integers(6, 7), st.sampled_from([10, 1000]), st.sampled_from([1, -1])
)
def test_a_gross_slip_among_few_points_is_found_mirrored_or_not(seed, count, size, sense):
    source = scattered(count, seed)
    target = (source - ORIGIN) * [1, sense] @ [[0.8, 0.6], [-0.6, 0.8]] + noise(
        (count, 2), seed=seed
    )
    target[1, 0] += size
    fit = fit_transformation(source, target)
    assert fit.excluded == ["2"] and ("mirrored" in findings(fit)) == (sense < 0)


@pytest.mark.parametrize(
    ("spoil", "cause"), [(np.zeros_like, "zeros stand for missing"), (np.flip, "in both source")]
)
def test_a_point_misplaced_on_both_sides_does_not_stretch_the_hull(spoil, cause):
    source = scattered(20)
    target = source + np.array([0.5, 1.4]) + noise(source.shape)
    source[5], target[5] = spoil(source[5].copy()), spoil(target[5].copy())
    fit = fit_transformation(source, target)
    assert fit.excluded == ["6"] and cause in fit.blunders[0].cause
    assert fit.model.hull.area == pytest.approx(1e6)


def test_a_far_mark_at_the_origin_of_a_site_grid_is_kept():
    source = np.vstack([(0, 0), (scattered(15) - ORIGIN) / 10 + 5000])
    assert fit_transformation(source, source + ORIGIN + noise(source.shape)).excluded == []


def test_rounded_values_that_fit_by_chance_convict_no_other_point():
    points = [(0, 0), (200, 0), (400, 0), (0, 200), (200, 200)]
    fit = fit_surface(points, [29.996, 30.030, 30.027, 30.026, 30.060], tolerance=0.005)
    assert fit.excluded == [] and not fit.passed


def test_a_flagged_blunder_that_the_model_cannot_do_without_still_has_a_size():
    source, target = control(12, degree=1)
    source[5] *= 1000
    fit = fit_transformation(source, target, blunders="flag", kind="helmert")
    assert np.isnan(fit.points.loo[5]).all()
    assert [np.isfinite(blunder.size) for blunder in fit.blunders] == [True]


def test_a_point_that_a_forced_degree_needs_stays():
    source, target = load(CASES / "six.csv")
    for slip in (0, 100):
        target[1, 0] += slip
        fit = fit_transformation(source, target, min_degree=2, max_degree=2)
        assert (fit.model.accuracy.points, fit.excluded) == (6, [])
    assert [(b.id, round(b.size, -1)) for b in fit.blunders] == [("2", 100)]


def test_an_error_within_whole_numbers_is_no_blunder():
    fit = fit_surface(*load(CASES / "whole_mm.csv"))
    assert fit.excluded == [] and fit.expected_rmse > 0.1


@pytest.mark.parametrize("count", [6, 10])
def test_few_real_marks_are_kept_even_in_groups(shared, count):
    sources, targets = load(shared / "pairs" / "fi_ykj_etrs35fin_inner.csv")
    rng, lost = np.random.default_rng(count), 0
    for _ in range(40):
        apart = np.linalg.norm(sources - rng.choice(sources, count // 2 - 1)[:, None], axis=2)
        rows = apart.argsort().argsort().min(axis=0).argsort()[:count]
        lost += len(fit_transformation(sources[rows], targets[rows]).excluded)
    assert lost <= 0.005 * 40 * count
