import numpy as np
import pyproj
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shiftfit.core import Frame, Frames, ShiftFitError, fit_surface, fit_transformation, load_model
from tools.session import ROOT

DEGREES, METRES = Frame(geographic=True, unit="degrees"), Frame(unit="m", unit_size=1.0)
MARKS = np.array([[0, 0], [1, 0], [1, 1], [0, 1], [0.5, 0], [0.5, 0.55]])
INSIDE = np.random.default_rng(0).uniform(0.01, 0.99, (200, 2))


def site(shares, longitude, latitude, side, ellipsoid="GRS80"):
    """Longitudes and latitudes, and their places on a turned and scaled site grid."""
    grid = pyproj.Proj(proj="tmerc", lon_0=longitude, lat_0=latitude, ellps=ellipsoid)
    plane = (shares - 0.4) * side
    turned = plane @ (1.0002 * np.array([[0.8, 0.6], [-0.6, 0.8]])) + [1000, 5000]
    return np.transpose(grid(*plane.T, inverse=True)), turned


@given(
    st.sampled_from([-179.999, -70, 0, 11.5, 180]),
    st.floats(-80, 80),
    st.sampled_from([300, 2000, 5000]),
)
def test_six_gnss_points_give_helmert_within_a_millimetre(longitude, latitude, side):
    angles, grid = site(MARKS, longitude, latitude, side)
    model = fit_transformation(angles.round(9), grid.round(3), frames=Frames(DEGREES, METRES)).model
    places, truth = site(INSIDE, longitude, latitude, side)
    assert model.name == "helmert"
    assert np.abs(model.transform(places) - truth).max() < 1e-3
    assert np.abs((model.transform(truth, inverse=True) - places + 180) % 360 - 180).max() < 5e-8


@pytest.mark.parametrize("lowest", [-180, 0])
@pytest.mark.parametrize("longitude", [0, 180])
def test_longitudes_come_back_in_the_range_of_the_control(longitude, lowest, tmp_path):
    (angles, grid), (truth, places) = (site(at, longitude, -17, 5000) for at in (MARKS, INSIDE))
    for points in (angles, truth):
        points[:, 0] = (points[:, 0] - lowest) % 360 + lowest
    fit = fit_transformation(grid, angles, frames=Frames(METRES, DEGREES))
    fit.model.save(tmp_path / "model.json")
    model = load_model(tmp_path / "model.json")
    assert fit.validation_rmse < 1e-3
    assert np.abs(model.transform(places) - truth).max() < 1e-8
    assert np.abs(model.transform(truth, inverse=True) - places).max() < 1e-3


def test_the_plane_is_on_the_frames_own_ellipsoid():
    nad27 = Frame(pyproj.CRS(4267).to_wkt(), geographic=True, unit="degrees")
    model = fit_transformation(
        *site(MARKS, -100, 30, 5000, "clrk66"), kind="helmert", frames=Frames(nad27, METRES)
    ).model
    places, truth = site(INSIDE, -100, 30, 5000, "clrk66")
    assert np.abs(model.transform(places) - truth).max() < 1e-3


def test_lengths_are_not_taken_for_angles_outside_the_hull():
    model = fit_transformation(*site(MARKS, 11, 48, 2000), frames=Frames(DEGREES, METRES)).model
    with pytest.raises(ShiftFitError, match=r"\(1000, 5000\) is none.*INVERSE"):
        model.transform([(1000, 5000)], outside="fallback")


def test_the_two_kilometre_site_is_helmert():
    table = np.loadtxt(ROOT / "test/cases/site_2km.csv", delimiter=",", skiprows=1)
    fit = fit_transformation(table[:, 1:3], table[:, 3:], frames=Frames(DEGREES, METRES))
    assert fit.model.name == "helmert" and fit.validation_rmse < 1e-3


def test_a_surface_runs_across_the_180th_meridian():
    (angles, grid), (places, truth) = (site(at, 180, -17, 5000) for at in (MARKS, INSIDE))
    model = fit_surface(angles, 1e-5 * grid[:, 0], frames=Frames(DEGREES, METRES)).model
    assert model.predict(places) == pytest.approx(1e-5 * truth[:, 0], abs=1e-6)


def test_control_round_a_pole_is_refused():
    with pytest.raises(ShiftFitError, match="surrounds a pole"):
        fit_transformation(*site(MARKS, 0, -90, 2000), frames=Frames(DEGREES, METRES))


def test_a_map_of_the_world_is_fitted_in_degrees():
    pixels = np.vstack([MARKS, INSIDE[:6]]) * [3400, 1500]
    angles = pixels / 10 - [170, 75]
    model = fit_transformation(pixels, angles, frames=Frames(Frame(), DEGREES)).model
    assert model.transform([(100, 100)])[0] == pytest.approx([-160, -65], abs=1e-9)
