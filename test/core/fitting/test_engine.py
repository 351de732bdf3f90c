import doctest
import pickle
import re
from itertools import cycle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shiftfit.core import ShiftFitError, fit_curve, fit_surface, fit_transformation
from shiftfit.core.fitting import api
from shiftfit.core.options import CRITERIA
from support.truth import ORIGIN, bend, control, findings, inside, noise, rmse, scattered

STEEL = np.arange(80, -321, -40), [6.47, 6.24, 6.0, 5.72, 5.43, 5.09, 4.72, 4.3, 3.83, 3.33, 2.76]
NIST = {"Filip": 10, "Norris": 1, "Pontius": 2, **{f"Wampler{n}": 5 for n in range(1, 6)}}


def forced(degree):
    return {"min_degree": degree, "max_degree": degree}


def test_docstring_examples_run():
    result = doctest.testmod(api)
    assert result.attempted and not result.failed


def test_holdout_reproduces_the_reference_surface():
    rng = np.random.default_rng(7)
    e, n = rng.uniform(0, 1000, 40), rng.uniform(0, 1000, 40)
    shift = 0.02 + 3e-5 * e - 4e-5 * n + 1e-7 * e * n + rng.normal(0, 0.003, 40)
    fit = fit_surface(np.c_[e, n], shift, criterion="holdout", seed=7, min_degree=1, max_degree=4)
    assert [round(s.train_rmse, 4) for s in fit.scores] == [0.0096, 0.0020, 0.0016, 0.0012]
    assert [round(s.val_rmse, 4) for s in fit.scores] == [0.0066, 0.0036, 0.0038, 0.0043]
    assert [s.condition for s in fit.scores] == pytest.approx([3.338, 14.596, 89.28, 678.41], 1e-4)
    assert fit.best_degree == fit_surface(np.c_[e, n], shift).best_degree == 2


def test_steel_curve_has_the_textbook_sums_and_coefficients():
    scores = fit_curve(*STEEL, min_degree=1).scores
    sr = [0.31385, 0.003047086, 0.0001916084, 0.0001566434, 0.0001540793, 0.0001299794]
    assert [s.sr for s in scores] == pytest.approx(sr, rel=1e-6)
    assert [s.variance for s in scores] == pytest.approx(np.divide(sr, np.arange(9, 3, -1)), 1e-6)
    powers = fit_curve(*STEEL, **forced(2)).model.mapping.plain_powers()
    assert powers == pytest.approx([6.01585, 6.29283e-3, -1.18954e-5], rel=1e-5)


@pytest.mark.parametrize(
    ("criterion", "gain", "degree"),
    [("variance", 0.1, 3), ("variance", 0, 4), ("ftest", 0, 3), ("bic", 0, 3), ("auto", 0, 3)],
)
def test_criteria_choose_the_steel_curve_order(criterion, gain, degree):
    assert fit_curve(*STEEL, criterion=criterion, min_gain=gain).best_degree == degree


@pytest.mark.parametrize(("name", "degree"), NIST.items())
def test_certified_values_are_met(shared, name, degree):
    lines = (shared / "certified" / f"{name}.dat").read_text().splitlines()
    y, x = np.loadtxt(lines[60:]).T
    coefficients = [float(line.split()[1]) for line in lines if re.match(r"\s+B\d+\s", line)]
    sr = next(float(line.split()[2]) for line in lines if line.startswith("Residual"))
    fit = fit_curve(x, y, **forced(degree))
    assert not fit.excluded
    assert fit.scores[0].sr == pytest.approx(sr, rel=1e-9, abs=0 if sr else 1e-15)
    assert fit.model.mapping.plain_powers() == pytest.approx(coefficients, rel=1e-7, abs=0)


@pytest.mark.parametrize("kind", ["shift", "rigid", "helmert", "polynomial"])
@pytest.mark.parametrize("repeats", [1, 3])
def test_leave_one_out_equals_real_refits(kind, repeats):
    source = np.repeat(scattered(12), repeats, axis=0)
    turn = np.array([[0.8, 0.6], [-0.6, 0.8]]) * 1.001
    target = (bend(source) - ORIGIN) @ turn + noise(source.shape)
    sigma = np.random.default_rng(1).uniform(0.01, 0.03, len(source))
    options = {"kind": kind, "blunders": "flag", **(forced(2) if kind == "polynomial" else {})}
    fit = fit_transformation(source, target, sigma=sigma, **options)
    for mark in range(12):
        out = np.arange(len(source)) // repeats == mark
        model = fit_transformation(source[~out], target[~out], sigma=sigma[~out], **options).model
        errors = target[out] - model.transform(source[out], outside="extrapolate")
        assert fit.points.loo[out] == pytest.approx(errors, abs=1e-7)


@pytest.mark.parametrize("count", [30, 100])
@pytest.mark.parametrize("degree", [1, 2, 3])
def test_a_known_degree_is_recovered(count, degree):
    hits = np.zeros(3)
    for seed in range(20):
        source, target = control(count, degree, seed=seed)
        x = np.random.default_rng(seed).random(count)
        y = np.polyval([2, -3, 1, 4][-degree - 1 :], x) + noise(count, seed=seed)
        fits = fit_transformation(source, target), fit_surface(source, (target - source)[:, 0])
        hits += [fit.best_degree == degree for fit in (*fits, fit_curve(x, y))]
    assert (hits / 20 >= [0.9, 0.9, 0.8]).all()


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("degree", [1, 2, 3])
def test_exact_data_gets_its_true_degree(criterion, degree):
    fit = fit_transformation(*control(80, degree, sd=0), criterion=criterion)
    assert (fit.model.name, fit.excluded) == (f"polynomial {degree}", [])
    assert "collapsed" in findings(fit)


@pytest.mark.parametrize(
    ("name", "factor"), [("shift", 1), ("rigid", np.exp(2j)), ("helmert", 0.3 * np.exp(2j))]
)
def test_the_simplest_true_model_wins(name, factor):
    source = scattered(20)
    moved = factor * (source @ [1, 1j]) + (5000 - 700j)
    assert fit_transformation(source, np.c_[moved.real, moved.imag]).model.name == name


def test_large_coordinates_over_a_small_site_lose_no_precision():
    local = np.random.default_rng(0).uniform(0, 10, (40, 2))
    source = 1e7 + local
    fit = fit_transformation(source, source + 1e-3 * (source - 1e7) ** 2)
    assert fit.best_degree == 2
    assert fit.validation_rmse < 1e-8


ANGLES = np.linspace(0, 2 * np.pi, 40, endpoint=False)
ALONG = np.linspace(0, 1000, 40)
LAYOUTS = {
    "line": (np.c_[ALONG, 0.5 * ALONG], "helmert"),
    "two lines": (np.c_[ALONG, 600 * (np.arange(40) % 2)], "polynomial 1"),
    "circle": (500 + 500 * np.c_[np.cos(ANGLES), np.sin(ANGLES)], "polynomial 1"),
}


@pytest.mark.parametrize(("jitter", "criterion"), list(zip(cycle([0, 1e-3, 0.1]), CRITERIA)))
@pytest.mark.parametrize("layout", LAYOUTS)
def test_degenerate_control_yields_only_what_it_determines(layout, jitter, criterion):
    places, richest = LAYOUTS[layout]
    source = ORIGIN + places + noise((40, 2), jitter, seed=5)
    fit = fit_transformation(source, bend(source) + noise((40, 2)), criterion=criterion)
    # On two lines or a circle, conformal and projective models are determined.
    scores = [s for s in fit.scores if layout == "line" or s.family == "polynomial"]
    for score in scores[[score.model for score in scores].index(richest) + 1 :]:
        assert score.status.startswith("vetoed") and not score.chosen
    centre = source.mean(axis=0, keepdims=True)
    assert rmse(fit.model.transform(centre, buffer=1) - bend(centre)) < 0.5


def test_a_forced_degree_that_the_control_cannot_determine_is_refused():
    source = ORIGIN + LAYOUTS["circle"][0]
    with pytest.raises(ShiftFitError, match="circle"):
        fit_transformation(source, bend(source), **forced(2))


@pytest.mark.parametrize(("count", "degree"), [(3, 1), (6, 2)])
def test_no_redundancy_is_never_shown_as_zero_error(count, degree):
    fit = fit_transformation(
        *(a[-count:] for a in control(10)), kind="polynomial", tolerance=1, **forced(degree)
    )
    assert fit.validation_rmse is None and fit.fit_rmse is None and not fit.passed
    assert "no accuracy can be stated" in findings(fit)["no_redundancy"]


def test_two_points_at_another_scale_get_helmert():
    fit = fit_transformation([(0, 0), (100, 0)], [(5, 5), (5, 55)])
    assert (fit.model.name, fit.validation_rmse) == ("helmert", None)
    assert fit.model.transform([(50, 0)]) == pytest.approx(np.array([[5, 30]]))


def test_an_incomplete_row_is_named_and_left_out():
    source, target = control()
    target[7, 1] = np.nan
    fit = fit_transformation(source, target, ids=[f"P{n}" for n in range(50)])
    assert fit.points.role_names[7] == "incomplete" and "P7" in findings(fit)["incomplete"]
    clean = fit_transformation(np.delete(source, 7, 0), np.delete(target, 7, 0))
    assert fit.validation_rmse == clean.validation_rmse


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"source": [], "target": []}, "Too few points"),
        ({"source": [(0, 0)] * 9, "target": [(1, 1)] * 9}, "Too few points"),
        ({"source": np.zeros((1_000_001, 2))}, "limit is 1,000,000"),
        ({"source": [("a", 1)] * 50}, "'source' must hold numbers"),
        ({"source": np.zeros((50, 3))}, r"shape \(n, 2\)"),
        ({"target": np.zeros((49, 2))}, "50 source points but 49 targets"),
        (
            {"target": np.where(np.arange(100).reshape(50, 2) == 6, np.inf, 1)},
            "point 4 is infinite",
        ),
        ({"sigma": np.arange(50)}, "sigma of point 1 is zero"),
        ({"roles": ["ctrl"] * 50}, "Point 1 has the role 'ctrl'"),
        ({"criterion": "best"}, "choices are auto"),
        ({"max_degree": 11}, "from 0 to 10"),
        ({"min_degree": 3, "max_degree": 2}, "exceeds max_degree"),
        ({"kind": "helmert", "min_degree": 2}, "No model of the kind"),
        (forced(10), "needs at least 66"),
    ],
)
def test_bad_input_is_refused_with_its_cause(change, message):
    source, target = control()
    with pytest.raises(ShiftFitError, match=message):
        fit_transformation(**{"source": source, "target": target, **change})


@settings(max_examples=15)
@given(
    st.integers(0, 10_000), st.integers(8, 700), st.sampled_from(["auto", "loo", "ftest", "bic"])
)
def test_row_order_does_not_matter(seed, count, criterion):
    source, target = control(count, seed=seed)
    target[5] += 3
    order = np.random.default_rng(seed).permutation(count)
    one = fit_transformation(source, target, criterion=criterion)
    other = fit_transformation(source[order], target[order], ids=order + 1, criterion=criterion)
    assert (one.model.name, sorted(one.excluded)) == (other.model.name, sorted(other.excluded))
    assert one.validation_rmse == pytest.approx(other.validation_rmse, rel=1e-5)


GRID_POINTS = st.lists(st.tuples(*[st.integers(-3, 3)] * 4), min_size=1, max_size=25)


@given(GRID_POINTS, st.sampled_from(CRITERIA), st.sampled_from(["none", "auto", "exact"]))
def test_any_small_control_gives_a_true_fit_or_a_clear_error(rows, criterion, correction):
    table = np.array(rows, dtype=float)
    for fitter, apply, target in (
        (fit_transformation, "transform", table[:, 2:]),
        (fit_surface, "predict", table[:, 2]),
    ):
        try:
            fit = fitter(table[:, :2], target, criterion=criterion, correction=correction)
        except ShiftFitError:
            continue
        used = fit.points.roles == 0
        errors = target[used] - getattr(fit.model, apply)(table[used, :2])
        assert errors.ravel() == pytest.approx(fit.points.residuals[used].ravel(), abs=1e-4)


def test_a_model_is_immutable_and_picklable_and_the_input_untouched():
    source, target = control()
    model = fit_transformation(source, target).model
    source += 1
    assert model.control.source[0, 0] == ORIGIN[0]
    with pytest.raises(ValueError, match="read-only"):
        model.mapping.coefficients[0, 0] = 0
    copy = pickle.loads(pickle.dumps(model))
    assert (copy.transform(inside(9)) == model.transform(inside(9))).all()
