import numpy as np
import pytest

from shiftfit.core import (
    ErrorField,
    Frame,
    Frames,
    ShiftFitError,
    fit_surface,
    fit_transformation,
    load_model,
)
from support.truth import ORIGIN, bend, control, inside, load, noise, ripple, rippled, rmse

SETS = ["pairs/fi_ykj_etrs35fin_inner", "pairs/no_ngo48_utm32_zone3", "scalar/fi_n60_n2000"]


@pytest.mark.parametrize("correction", ["none", "auto"])
@pytest.mark.parametrize("count", [50, 150])
@pytest.mark.parametrize("name", SETS)
def test_the_95_percent_bound_covers_unseen_real_marks(shared, name, count, correction):
    source, target = load(shared / f"{name}.csv")
    fitter = fit_surface if target.ndim == 1 else fit_transformation
    rng, covered = np.random.default_rng(5), []
    for _ in range(4):
        used, unseen = np.split(rng.permutation(len(source))[:500], [count])
        model = fitter(source[used], target[used], correction=correction).model
        field = ErrorField(model)
        bound = field.rmse(source[unseen]) * field.bound_factor
        errors = np.linalg.norm(model.formula(source[unseen].T) - target[unseen].T, axis=0)
        covered += list((errors <= bound)[np.isfinite(bound)])
    assert 0.9 <= np.mean(covered) <= 0.99


def grouped(source, seed):
    """Eight groups of four neighbouring marks."""
    centres = source[np.random.default_rng(seed).choice(len(source), 8, replace=False)]
    return np.unique([np.argsort(np.hypot(*(source - c).T))[:4] for c in centres])


@pytest.mark.parametrize("correction", ["none", "auto"])
@pytest.mark.parametrize("name", ["made up", *SETS[:2]])
def test_control_in_groups_does_not_flatter_the_land_between(name, correction, request):
    if name == "made up":
        source, target = rippled(1500)
    else:
        source, target = load(request.getfixturevalue("shared") / f"{name}.csv")
    covered, stated, validated = [], [], []
    for used in (grouped(source, seed) for seed in range(10)):
        fit = fit_transformation(source[used], target[used], correction=correction)
        field, rest = ErrorField(fit.model), np.delete(np.arange(len(source)), used)[::3]
        errors = np.hypot(*(fit.model.transform(source[rest], outside="skip") - target[rest]).T)
        errors, bound = errors[errors >= 0], field.rmse(source[rest][errors >= 0])
        covered.append((errors <= bound * field.bound_factor).mean())
        stated.append(rmse(errors) / fit.expected_rmse)
        validated.append(rmse(errors) / fit.validation_rmse)
    assert np.mean(covered) > 0.85
    assert 0.6 < np.median(stated) < 1.4 < np.median(validated)


def test_a_tolerance_that_only_the_groups_meet_is_not_passed():
    source, target = rippled(1500)
    used = grouped(source, 0)
    fit = fit_transformation(source[used], target[used], correction="smooth", tolerance=0.05)
    assert fit.validation_rmse < 0.05 < fit.expected_rmse and not fit.passed


def test_white_noise_gives_its_own_size():
    field = ErrorField(fit_transformation(*control(400)).model)
    assert np.median(field.rmse(inside(200))) == pytest.approx(0.01 * 2**0.5, rel=0.1)
    assert np.isnan(field.rmse([ORIGIN - 1])).all()


def test_a_polynomials_misfit_counts_where_it_occurs():
    source, target = control(400)
    target += ripple(source) * (source[:, :1] > ORIGIN[0] + 700)
    field = ErrorField(fit_transformation(source, target, max_degree=2, blunders="flag").model)
    calm, rough = field.rmse(ORIGIN + np.array([(150, 500), (880, 500)]))
    assert rough > 1.5 * calm


@pytest.mark.parametrize("count", [150, 900])
def test_the_first_suggestion_fills_the_gap(count):
    source, target = rippled(count)
    gap = ORIGIN + np.array([600, 400])
    kept = np.hypot(*(source - gap).T) > 250
    field = ErrorField(fit_transformation(source[kept], target[kept], correction="smooth").model)
    first, second = field.suggest(2)
    assert np.hypot(first.x - gap[0], first.y - gap[1]) < 120
    assert first.gain > second.gain > 0


def test_the_error_grows_past_the_hull_and_does_not_depend_on_the_batch():
    field = ErrorField(fit_transformation(*rippled(300), correction="smooth").model)
    places = ORIGIN + np.array([(500, 500), (1100, 500), (2000, 500)])
    errors = field.rmse(places, outside=True)
    assert errors[0] < errors[1] / 2 < errors[2] / 4
    assert [field.rmse([place], outside=True)[0] for place in places] == pytest.approx(errors)


def test_longitude_and_latitude_give_errors_in_metres(tmp_path):
    source, target = control(60, 1)
    degrees = Frame(geographic=True, unit="degrees")
    per_metre = np.degrees(1 / 6_378_137) * np.array([2, 1])
    source, target = ((side - side[0]) * per_metre + (25, 60) for side in (source, target))
    fit_transformation(source, target, frames=Frames(degrees, degrees)).model.save(tmp_path / "m")
    field = ErrorField(load_model(tmp_path / "m"))
    assert np.median(field.rmse(source[4:])) == pytest.approx(0.01 * 2**0.5, rel=0.2)
    assert 60 <= field.suggest(1)[0].y < 60.01


def test_no_redundancy_gives_no_map():
    source = inside(3)
    model = fit_transformation(source, bend(source) + noise((3, 2)), kind="polynomial").model
    with pytest.raises(ShiftFitError, match="no redundancy"):
        ErrorField(model)
