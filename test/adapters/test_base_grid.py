import numpy as np
import pyproj
import pytest
from osgeo import gdal
from qgis.core import QgsProcessingFeedback

from shiftfit.adapters.base_grid import read_base_grid
from shiftfit.adapters.crs import read_frame
from shiftfit.adapters.features import RasterSource
from shiftfit.adapters.feedback import Feedback
from shiftfit.core import Frame, Frames, ShiftFitError, fit_surface, load_model
from shiftfit.core.control.control import Control

TO_ANGLES = pyproj.Proj(proj="utm", zone=31, ellps="GRS80")
CORNERS = [[0, 0], [1, 0], [1, 1], [0, 1]]
SHARES = np.vstack([CORNERS, np.random.default_rng(0).random((108, 2))])
MARKS, PLACES = np.split(SHARES * 60_000 + [260_000, 5_500_000], [12])  # Across Greenwich.


def geoid(longitude, latitude):
    return 45 + 0.3 * np.sin(9 * np.radians(longitude * 60)) * np.cos(11 * latitude) + latitude / 9


def at(points):
    return geoid(*TO_ANGLES(*points.T, inverse=True))


def raster(path, west=-2.0, columns=400, code="EPSG:4258", hole=None):
    """Nodes 0.01 degrees apart. A hole is a longitude and a latitude."""
    longitude, latitude = np.meshgrid(
        west + 0.01 * np.arange(columns), 50.5 - 0.01 * np.arange(120)
    )
    nodes = geoid(longitude, latitude)
    if hole:
        nodes[np.hypot(longitude - hole[0], latitude - hole[1]) < 0.02] = -88.8888
    dataset = gdal.GetDriverByName("GTiff").Create(str(path), columns, 120, 1, gdal.GDT_Float32)
    dataset.SetGeoTransform((west - 0.005, 0.01, 0, 50.505, 0, -0.01))
    dataset.GetRasterBand(1).SetNoDataValue(-88.8888)
    dataset.GetRasterBand(1).WriteRaster(0, 0, columns, 120, nodes.astype("f4").tobytes())
    return RasterSource(str(path), read_frame(code, "The test"), "geoid")


def fitted(source, values, unit="m", code="EPSG:25831"):
    frames = Frames(read_frame(code, "The test"), Frame(unit=unit))
    control = Control.validated(MARKS.T, values[None], frames=frames)
    grid = read_base_grid(source, control, Feedback(QgsProcessingFeedback()))
    return fit_surface(MARKS, values, frames=frames, base_grid=grid).model


@pytest.mark.parametrize(
    ("factor", "offset", "unit"), [(-1, 0.4, "m"), (1, 0.4, "m"), (-1000, 0, "mm"), (1, 460, "m")]
)
def test_the_model_keeps_the_geoid_with_the_controls_sign_and_unit(factor, offset, unit, tmp_path):
    source = raster(tmp_path / "geoid.tif")
    fitted(source, factor * at(MARKS) + offset, unit).save(tmp_path / "model.json")
    (tmp_path / "geoid.tif").unlink()
    model, within = load_model(tmp_path / "model.json"), 0.002 * abs(factor)
    assert model.predict(PLACES) == pytest.approx(factor * at(PLACES) + offset, abs=within)
    beyond = MARKS[2:3] + 5000
    found = model.predict(beyond, outside="fallback")
    assert found == pytest.approx(factor * at(beyond) + offset, abs=within)


def test_a_grid_of_the_whole_earth_has_no_seam(tmp_path):
    model = fitted(raster(tmp_path / "world.tif", west=0, columns=36_000), -at(MARKS))
    assert model.predict(PLACES) == pytest.approx(-at(PLACES), abs=0.002)


def test_a_hole_outside_the_hull_does_no_harm(tmp_path):
    model = fitted(raster(tmp_path / "coast.tif", hole=(-0.45, 49.9)), -at(MARKS))
    assert model.predict(PLACES) == pytest.approx(-at(PLACES), abs=0.002)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"code": ""}, "has no CRS"),
        ({"west": 0.1}, "does not cover points 1"),
        ({"west": 20}, "does not cover the control"),
        ({"hole": (0.05, 49.8)}, "has holes"),
    ],
)
def test_a_grid_that_cannot_serve_is_refused(settings, message, tmp_path):
    with pytest.raises(ShiftFitError, match=message):
        fitted(raster(tmp_path / "bad.tif", **settings), -at(MARKS))


def test_control_without_a_crs_cannot_place_a_grid(tmp_path):
    with pytest.raises(ShiftFitError, match="Set SOURCE_CRS"):
        fitted(raster(tmp_path / "geoid.tif"), -at(MARKS), code="")
