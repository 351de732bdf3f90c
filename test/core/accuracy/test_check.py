from dataclasses import replace

import numpy as np
import pytest

from shiftfit.core import ShiftFitError, check_model, fit_transformation
from support.truth import (
    ORIGIN,
    bend,
    control,
    exact_model,
    findings,
    height,
    height_model,
    inside,
    noise,
)

MODEL = exact_model()


def checked(count, errors, **keywords):
    return check_model(MODEL, inside(count), bend(inside(count)) + errors, **keywords)


def test_figures_and_statements_follow_the_standards():
    errors = np.tile([(0.03, 0.04), (0.03, -0.04)], (15, 1))
    check = checked(30, errors, tolerance=0.051, survey_rmse=0.12)
    assert (check.rmse, *check.axis_rmse, *check.bias) == pytest.approx(
        (0.05, 0.03, 0.04, 0.03, 0), abs=1e-8
    )
    nssda, asprs = check.statements
    assert "0.0857 target units horizontal" in nssda and "RMSE 0.130" in asprs
    assert check.passed and not checked(30, errors, tolerance=0.049).passed
    assert not checked(30, errors).passed


@pytest.mark.parametrize(("count", "errors"), [(19, (0.1, 0.1)), (29, (0.1, 0.05))])
def test_no_statement_is_made_where_a_standard_does_not_hold(count, errors):
    assert all(statement.startswith("No ") for statement in checked(count, errors).statements)


def test_a_surface_gets_the_vertical_statement():
    check = check_model(height_model(), inside(20), height(inside(20)) + 0.1)
    assert "0.196 target units vertical" in check.statements[0]


def test_points_on_the_control_or_outside_are_named_and_not_counted():
    points = np.vstack([inside(5), MODEL.control.source.T[[9]], [ORIGIN - 20]])
    check = check_model(
        MODEL, points, bend(points) + np.array([[0.1]] * 5 + [[0], [9]]), ids="abcdefg"
    )
    assert check.rmse == pytest.approx(0.1 * 2**0.5)
    assert (
        ": f " in findings(check)["check_coincident"] and ": g " in findings(check)["check_outside"]
    )


def test_the_control_itself_cannot_pass():
    check = check_model(MODEL, MODEL.control.source.T, MODEL.control.target.T, tolerance=1)
    assert not check.passed


@pytest.mark.parametrize(("scale", "decimals"), [(1, 2), (1, 1), (0.1, 3), (0.1, 2)])
def test_the_control_cannot_pass_when_it_is_rounded_either(scale, decimals):
    source, target = (side * scale for side in control())
    model = fit_transformation(source, target).model
    assert not check_model(model, source.round(decimals), target, tolerance=1).passed


def test_repeats_of_one_check_point_earn_no_statement():
    points = np.repeat(inside(3), 12, axis=0)
    check = check_model(MODEL, points, bend(points) + noise(points.shape))
    assert all(statement.endswith("there are 3.") for statement in check.statements)


def site_points(count, seed, height_error=0.0):
    source = np.c_[inside(count, seed), np.linspace(5, 90, count)]
    return source, np.c_[bend(source[:, :2]), source[:, 2] + height(source[:, :2]) + height_error]


def site_model():
    return replace(MODEL, heights=height_model())


@pytest.mark.parametrize(
    ("tolerances", "passes"),
    [
        ({"tolerance": 0.01, "vertical_tolerance": 0.05}, True),
        ({"tolerance": 0.01, "vertical_tolerance": 0.03}, False),
        ({"vertical_tolerance": 0.05}, True),
        ({}, False),
    ],
)
def test_a_site_passes_if_each_tolerance_that_is_given_is_met(tolerances, passes):
    source, target = site_points(9, 1, 0.04)
    target[0, 2] = np.nan
    check = check_model(site_model(), source, target, **tolerances)
    assert (check.rmse, check.vertical_rmse) == pytest.approx((0, 0.04), abs=1e-7)
    assert (len(check.counted), len(check.heights.counted), check.passed) == (9, 8, passes)


def test_a_vertical_tolerance_needs_heights():
    source, target = (side[:, :2] for side in site_points(9, 1))
    assert check_model(site_model(), source, target, tolerance=0.01).passed
    with pytest.raises(ShiftFitError, match="no check point has a height"):
        check_model(site_model(), source, target, vertical_tolerance=1)
    with pytest.raises(ShiftFitError, match="is no site"):
        check_model(MODEL, source, target, vertical_tolerance=1)


def test_a_model_in_unlabelled_degrees_cannot_pass():
    def degrees(points):
        return (points - ORIGIN) / 1e5 + (24.9, 60.2)

    source = control()[0]
    model = fit_transformation(source, degrees(source)).model
    check = check_model(model, inside(30), degrees(inside(30)) + 1e-4, tolerance=0.05)
    assert not check.passed and "SOURCE_CRS" in findings(check)["maybe_degrees"]
