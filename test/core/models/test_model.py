import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from shapely.geometry import MultiPoint, Point

from shiftfit.core import OutsideError, ShiftFitError, fit_curve, fit_transformation
from shiftfit.core.geometry.hull import Hull, distance_outside
from shiftfit.core.models.folds import has_folds
from support.truth import ORIGIN, bend, control, exact_model, height_model, inside, rippled

MODELS = {
    "cubic": exact_model(3),
    "corrected": fit_transformation(*rippled(), correction="exact").model,
}


def east_of_the_hull(*distances):
    return ORIGIN + [(1000 + distance, 400) for distance in distances]


@given(st.integers(0, 10_000), st.sampled_from([3, 10, 5000]), st.floats(0.002, 1))
def test_hull_and_distances_agree_with_shapely(seed, count, width):
    rng = np.random.default_rng(seed)
    points = ORIGIN + rng.normal(0, [100, 100 * width], (count, 2)) @ [[0.8, 0.6], [-0.6, 0.8]]
    hull, peer = Hull.around(points.T), MultiPoint(points.tolist()).convex_hull
    places = ORIGIN + rng.normal(0, 150, (60, 2))
    assert hull.area == pytest.approx(peer.area, rel=1e-6)
    expected = [peer.distance(Point(place)) for place in places]
    assert distance_outside(hull, places.T) == pytest.approx(expected, abs=1e-6)
    assert not distance_outside(
        hull, np.hstack([points.T, hull.outline(99), hull.interior_points(99)])
    ).any()


def test_outside_stops_skips_or_extrapolates():
    model, points = MODELS["cubic"], east_of_the_hull(-1, 0, 0.001, 30)
    with pytest.raises(OutsideError, match=r"2 of 4 points, by up to 30\.0"):
        model.transform(points)
    assert np.isnan(model.transform(points, outside="skip")[:, 0]).tolist() == [
        False,
        False,
        True,
        True,
    ]
    assert model.transform(points, buffer=30) == pytest.approx(bend(points, 3), abs=1e-7)
    assert model.transform(points, outside="extrapolate") == pytest.approx(
        bend(points, 3), abs=1e-7
    )


def test_a_curve_holds_over_its_range_and_its_ends():
    model = fit_curve(range(9), [x * x for x in range(9)]).model
    assert model.predict([0, 2.5, 8]) == pytest.approx([0, 6.25, 64])
    with pytest.raises(OutsideError, match="range"):
        model.predict([8.01])


@pytest.mark.parametrize("buffer", [0, 40])
@pytest.mark.parametrize("name", MODELS)
def test_the_fallback_joins_without_a_jump_and_becomes_affine(name, buffer):
    model, far = MODELS[name], east_of_the_hull(5000)
    near = east_of_the_hull(*(buffer + np.linspace(-1, 600, 6011)))
    shifts = model.transform(near, outside="fallback", buffer=buffer) - near
    assert np.abs(np.diff(shifts, axis=0)).max() < 2e-3
    affine = fit_transformation(
        model.control.source.T, model.control.target.T, kind="polynomial", max_degree=1
    ).model
    assert model.transform(far, outside="fallback", buffer=buffer) == pytest.approx(
        affine.transform(far, outside="extrapolate"), abs=1e-7
    )


def test_the_fallback_of_mirrored_control_is_affine_and_of_a_surface_constant():
    source, target = control(degree=1, sd=0)
    far = east_of_the_hull(9000)
    mirrored = fit_transformation(source, target[:, ::-1]).model
    assert mirrored.transform(far, outside="fallback") == pytest.approx(
        bend(far, 1)[:, ::-1], abs=1e-6
    )
    surface = height_model()
    assert surface.predict(far, outside="fallback") == pytest.approx(surface.control.target.mean())


@pytest.mark.parametrize("outside", ["stop", "fallback", "extrapolate"])
@pytest.mark.parametrize("name", MODELS)
def test_the_inverse_returns_every_point(name, outside):
    model = MODELS[name]
    points = np.vstack([inside(3000), model.control.source.T, model.hull.outline(99).T])
    if outside != "stop":
        points = ORIGIN + 3 * (points - ORIGIN) - 1000
    back = model.transform(model.transform(points, outside=outside), inverse=True, outside=outside)
    assert np.abs(back - points).max() < 1e-7


def test_the_inverse_tests_the_hull_on_its_result():
    targets = bend(east_of_the_hull(-0.01, 0.01, 1e7), 1)
    back = exact_model(1).transform(targets, inverse=True, outside="skip")
    assert np.isnan(back[:, 0]).tolist() == [False, True, True]


def test_a_strongly_bent_model_is_inverted():
    source = np.random.default_rng(0).random((300, 2))
    swept = (1 + source[:, 0]) * np.exp(2.6j * source[:, 1]) * 100
    model = fit_transformation(source, np.c_[swept.real, swept.imag]).model
    assert model.transform(model.transform(source), inverse=True) == pytest.approx(source, abs=1e-9)


def test_where_the_model_folds_the_inverse_is_an_error_and_never_a_wrong_point():
    source = np.random.default_rng(0).uniform(-2, 2, (80, 2))
    x, y = source.T
    model = fit_transformation(source, np.c_[x**3 - x, y], min_degree=3, max_degree=3).model
    refused = 0
    for point in source:
        try:
            back = model.transform(model.transform([point]), inverse=True)
        except ShiftFitError as error:
            refused += "folds" in str(error)
        else:
            assert back[0] == pytest.approx(point, abs=1e-9)
    assert (np.abs(x) < 1.15).sum() <= refused < (np.abs(x) < 1.35).sum()


@given(st.sampled_from(list(MODELS)), st.booleans(), st.integers(0, 10_000), st.integers(1, 70))
def test_a_point_moves_alike_to_the_last_bit_in_any_batch(name, inverse, seed, count):
    points = ORIGIN + np.random.default_rng(seed).uniform(-300, 1300, (count + 300, 2))
    points = bend(points) if inverse else points
    everyone = MODELS[name].transform(points, inverse, "fallback")
    assert (MODELS[name].transform(points[-count:], inverse, "fallback") == everyone[-count:]).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: m.transform([(np.nan, 1)], outside="skip"), "not a finite position"),
        (lambda m: m.transform([(1e200, 1)], outside="extrapolate"), "too far away"),
        (lambda m: m.transform(inside(2), outside="ignore"), "choices are stop"),
        (lambda m: m.transform(inside(2), buffer=-1), "buffer is -1"),
        (lambda m: m.predict(inside(2)), "is a transformation"),
    ],
)
def test_bad_requests_are_refused(call, message):
    with pytest.raises(ShiftFitError, match=message):
        call(MODELS["cubic"])


def test_no_points_give_no_points():
    assert MODELS["corrected"].transform([]).shape == (0, 2)


@settings(max_examples=15)
@given(st.integers(0, 10_000), st.sampled_from([6, 12, 40]))
def test_the_control_counts_as_inside_in_both_directions(seed, count):
    source, target = control(count, sd=0.05, seed=seed)
    fit = fit_transformation(source, target, blunders="flag")
    back = fit.model.transform(target.round(3), inverse=True)
    assert back == pytest.approx(source, abs=2)
    assert fit.model.transform(back) == pytest.approx(target.round(3), abs=1e-7, rel=0)
    there = fit.model.transform(source + 0.002).round(3)
    assert fit.model.transform(there, inverse=True) == pytest.approx(source, abs=0.003, rel=0)
    with pytest.raises(OutsideError):
        fit.model.transform(east_of_the_hull(0.001))
    with pytest.raises(OutsideError):
        fit.model.transform(bend(east_of_the_hull(5)), inverse=True)


@given(st.integers(0, 10_000))
@settings(max_examples=15)
def test_the_join_of_a_strongly_bent_model_never_folds(seed):
    rng = np.random.default_rng(seed)
    source = rng.random((30, 2))
    u, v = source.T - 0.5
    target = source + np.c_[u * u, u * v, v * v, u**3, u * v * v] @ rng.normal(0, 0.25, (5, 2))
    model = fit_transformation(source, target, min_degree=3, max_degree=3).model
    assume(not has_folds(model.mapping, model.hull))
    points = rng.uniform(-2, 3, (400, 2))
    moved = model.transform(points, outside="fallback")
    assert model.transform(moved, True, "fallback") == pytest.approx(points, abs=1e-9)


def test_a_projective_model_holds_up_to_its_horizon():
    def seen(points):
        return 100 * points / (1 - 0.6 * points[:, 1:])

    source = np.random.default_rng(0).random((12, 2))
    model = fit_transformation(source, seen(source), kind="projective").model
    points = np.array([[0.5, 0.5], [-3, -4], [2, 1.6]])
    assert model.transform(points, outside="fallback") == pytest.approx(seen(points))
    assert model.transform(seen(points), True, "fallback") == pytest.approx(points)
    with pytest.raises(ShiftFitError, match="horizon"):
        model.transform([(0.5, 1.7)], outside="fallback")
    assert np.isnan(model.transform([(0, -500)], True, "skip")).all()


def test_a_conformal_model_round_a_branch_point_has_no_inverse_there():
    source = np.random.default_rng(0).uniform([-0.5, -1], [2, 1], (60, 2))
    squared = (source @ [1, 1j]) ** 2
    settings = {"kind": "conformal", "min_degree": 2, "max_degree": 2}
    model = fit_transformation(source, np.c_[squared.real, squared.imag], **settings).model
    assert has_folds(model.mapping, model.hull)
    assert model.transform([(2.25, 0)], inverse=True)[0] == pytest.approx([1.5, 0])
    with pytest.raises(ShiftFitError, match="folds"):
        model.transform([(0.04, 0)], inverse=True)
