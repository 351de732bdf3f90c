import inspect
import pickle
from dataclasses import fields
from pathlib import Path

import numpy as np
import pytest

from shiftfit.core import (
    Frame,
    Frames,
    ShiftFitError,
    fit_curve,
    fit_site,
    fit_surface,
    fit_transformation,
)
from shiftfit.core.options import Options
from support.truth import ORIGIN, bend, control, findings, inside, load, noise, scattered

CASES = Path(__file__).parents[2] / "cases"


@pytest.mark.parametrize("fitter", [fit_transformation, fit_surface, fit_curve, fit_site])
def test_every_option_is_a_documented_keyword(fitter):
    keywords = {
        name
        for name, parameter in inspect.signature(fitter).parameters.items()
        if parameter.kind is parameter.KEYWORD_ONLY
    }
    assert keywords >= {field.name for field in fields(Options)} - {"relative"}
    for name in keywords:
        assert f"{name}:" in fit_transformation.__doc__ or f"`{name}`" in fitter.__doc__


def test_degrees_without_a_crs_never_pass():
    table = np.loadtxt(CASES / "geo_bad.csv", delimiter=",", skiprows=1)
    fit = fit_transformation(table[:, :2], table[:, 2:], tolerance=0.05)
    assert not fit.passed and "TARGET_CRS" in fit.failures[0] and "maybe_degrees" in findings(fit)


def test_a_source_in_degrees_without_a_crs_never_passes():
    metres = Frames(target=Frame(unit="m"))
    fit = fit_transformation(*load(CASES / "site_2km.csv"), tolerance=5, frames=metres)
    assert fit.failures == (findings(fit)["maybe_degrees"],) and "SOURCE_CRS" in fit.failures[0]


@pytest.mark.parametrize(("origin", "unit"), [(0, ""), (40, "m")])
def test_a_small_local_grid_passes(origin, unit):
    source = origin + (scattered(12) - ORIGIN) / 50
    frames = Frames(target=Frame(unit=unit))
    assert fit_transformation(source, source + noise((12, 2)), tolerance=0.1, frames=frames).passed


def test_one_lucky_check_point_does_not_pass_a_fit():
    rows = np.loadtxt(CASES / "onecheck.csv", str, delimiter=",", skiprows=1)
    source, target = np.split(rows[:, :4].astype(float), 2, axis=1)
    fit = fit_transformation(source, target, roles=rows[:, 4], tolerance=0.05)
    assert fit.check.rmse < 0.05 and not fit.passed and "Fewer than 20" in fit.failures[0]


@pytest.mark.parametrize(
    ("marks", "repeats", "passed"), [(20, 1, True), (19, 1, False), (5, 4, False)]
)
def test_twenty_check_marks_decide_alone(marks, repeats, passed):
    source, target = control(60, sd=0.05)
    checks = inside(marks).repeat(repeats, axis=0)
    roles = ["control"] * 60 + ["check"] * len(checks)
    fit = fit_transformation(
        np.r_[source, checks], np.r_[target, bend(checks)], roles=roles, tolerance=0.04
    )
    assert fit.check.rmse < 0.04 < fit.expected_rmse and fit.passed == passed


def test_without_a_tolerance_the_failure_says_so():
    fit = fit_transformation(*control())
    assert not fit.passed and not fit.has_limits and "Set TOLERANCE" in fit.failures[0]


@pytest.mark.parametrize("correction", ["none", "exact"])
def test_a_point_past_the_greatest_residual_fails_the_fit(correction):
    source, target = control(30)
    target[[7, 12, 20]] += [(0.08, 0), (5, 0), (0, 0.1)]
    options = {"tolerance": 1, "check_ids": [21], "correction": correction}
    fit = fit_transformation(source, target, max_residual=0.055, **options)
    assert [each.id for each in fit.past_max_residual] == ["21", "8"]
    assert (fit.worst_residual.id, fit.excluded, fit.passed) == ("8", ["13"], False)
    assert "points 21 and 8" in fit.failures[0]
    assert fit_transformation(source, target, max_residual=0.2, **options).passed


def test_ids_switch_points_as_roles_do():
    pairs, ids = control(12), [f"P{n}" for n in range(12)]
    roles = ["control"] * 9 + ["check", "off", "off"]
    by_id = fit_transformation(*pairs, ids=ids, off_ids="P10, P11,", check_ids=["P9"])
    assert by_id.points.role_names == roles
    assert by_id.scores == fit_transformation(*pairs, roles=roles).scores


@pytest.mark.parametrize(
    ("ids", "message"),
    [
        ({"off_ids": "7 9"}, "OFF_IDS names 7 9, but the control has no such id"),
        ({"check_ids": [51]}, "CHECK_IDS names 51"),
        ({"off_ids": [3], "check_ids": "3"}, "both name 3"),
    ],
)
def test_an_id_that_cannot_be_switched_is_an_error(ids, message):
    with pytest.raises(ShiftFitError, match=message):
        fit_transformation(*control(), **ids)


def test_one_id_on_two_distinct_points_is_two_marks():
    source = scattered(30)
    source[9] = source[8] + (100, 100)
    target, ids = bend(source) + noise((30, 2)), [*range(9), 8, *range(10, 30)]
    fit = fit_transformation(source, target, ids=ids)
    assert fit.scores == fit_transformation(source, target).scores
    assert "lie apart: 8." in findings(fit)["namesakes"]


def test_one_target_with_two_sources_is_named_as_that():
    table = np.loadtxt(CASES / "same_target.csv", delimiter=",", skiprows=1)
    message = findings(fit_transformation(table[:, 1:3], table[:, 3:]))["conflicting_repeats"]
    assert message.startswith("Points 5 and 13 have the same target but sources 2.83 source units")


def test_a_fit_can_be_pickled():
    fit = fit_transformation(*control(12))
    copy = pickle.loads(pickle.dumps(fit))
    assert (copy.findings, copy.alternatives()) == (fit.findings, fit.alternatives())
