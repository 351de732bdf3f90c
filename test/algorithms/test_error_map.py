from dataclasses import replace

import numpy as np
import pytest
from osgeo import gdal
from qgis.core import QgsProcessingException

from shiftfit.core import ErrorField, fit_surface, fit_transformation
from shiftfit.core.geometry.pixel_grid import PixelGrid
from support.layers import column, frames, opened, run, saved, vertices
from support.truth import control, height, inside, noise


def mapped(model, folder, **parameters):
    """The result, the bands with NaN for nodata, and the pixels' centres."""
    result = run("errormap", MODEL=saved(model, folder), OUTPUT=folder / "error.tif", **parameters)
    raster = gdal.Open(result["OUTPUT"])
    bands = raster.ReadAsArray().reshape(raster.RasterCount, -1)
    grid = PixelGrid(raster.GetGeoTransform(), raster.RasterXSize, raster.RasterYSize)
    return result, np.where(bands < 0, np.nan, bands), grid.centres().T


@pytest.mark.parametrize("correction", ["none", "smooth"])
def test_the_map_holds_the_error_field_inside_the_hull(correction, tmp_path):
    pairs = (side[4:] for side in control())
    model = fit_transformation(*pairs, correction=correction, frames=frames()).model
    result, (error, bound), centres = mapped(
        model, tmp_path, RESOLUTION=20, SUGGEST=3, SUGGESTED=tmp_path / "places.gpkg"
    )
    expected = ErrorField(model).rmse(centres)
    assert error == pytest.approx(expected, rel=1e-5, nan_ok=True) and np.isnan(error).any()
    assert bound == pytest.approx(expected * result["BOUND_FACTOR"], rel=1e-5, nan_ok=True)
    assert column(result["SUGGESTED"], "rank") == [1, 2, 3]
    assert not model.distance_outside(vertices(result["SUGGESTED"])[:, :2].T).any()


def test_a_site_gets_two_more_bands_for_its_heights(tmp_path):
    heights = fit_surface(inside(30), height(inside(30)) + noise(30, 0.1)).model
    model = replace(fit_transformation(*control()).model, heights=heights)
    result, bands, centres = mapped(model, tmp_path, RESOLUTION=50, SUGGESTED="TEMPORARY_OUTPUT")
    assert bands[2] == pytest.approx(ErrorField(heights).rmse(centres), rel=1e-5, nan_ok=True)
    assert np.nanmedian(bands[::2], axis=1) == pytest.approx((0.01 * 2**0.5, 0.1), rel=0.3)
    assert opened(result["SUGGESTED"]).featureCount() == 0


def test_pixels_that_miss_the_hull_are_refused(tmp_path):
    with pytest.raises(QgsProcessingException, match="smaller RESOLUTION"):
        mapped(fit_transformation(*control()).model, tmp_path, RESOLUTION=1e5)
    assert not (tmp_path / "error.tif").exists()
