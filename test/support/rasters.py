"""Making rasters, warping them, and reading the result."""

import numpy as np
from osgeo import gdal, gdal_array, osr

from shiftfit.core.geometry.pixel_grid import PixelGrid
from tools.session import ROOT

from .layers import run, saved
from .truth import ORIGIN

CASES = ROOT / "test" / "cases"
WITHIN = (ORIGIN[0] + 50, 9, 0, ORIGIN[1] + 950, 0, -9)
OVERHANGING = (ORIGIN[0] + 500, 9, 0, ORIGIN[1] + 950, 0, -9)


def write(path, bands, transform=None, epsg=2393, prepare=lambda dataset: None):
    count, rows, columns = bands.shape
    dataset = gdal.GetDriverByName("GTiff").Create(
        str(path), columns, rows, count, gdal_array.NumericTypeCodeToGDALTypeCode(bands.dtype.type)
    )
    prepare(dataset)
    if transform:
        dataset.SetGeoTransform(transform)
        reference = osr.SpatialReference()
        reference.SetFromUserInput(f"EPSG:{epsg}")
        dataset.SetSpatialRef(reference)
    dataset.WriteRaster(0, 0, columns, rows, bands.tobytes())
    return path


def warp(source, model, **parameters):
    path = source.with_name("out.tif")
    run(
        "transformraster",
        INPUT=source,
        MODEL=saved(model, source.parent),
        OUTPUT=path,
        **parameters,
    )
    return gdal.Open(str(path))


def grid_of(dataset):
    return PixelGrid(dataset.GetGeoTransform(), dataset.RasterXSize, dataset.RasterYSize)


def valid(dataset):
    return dataset.GetRasterBand(1).GetMaskBand().ReadAsArray() > 0


def write_ruler(path, grid, epsg=2393):
    """A raster whose two bands hold each pixel's own place. Without `epsg`, a scan."""
    places = grid.centres().reshape(2, grid.height, grid.width)
    return write(path, places, epsg and grid.transform, epsg)


def scan_grid(width, height):
    return PixelGrid((0, 1, 0, 0, 0, -1), width, height)


def values_at(dataset, places):
    """The first band at (n, 2) places; NaN where it is empty."""
    columns, rows = grid_of(dataset).to_pixels(np.transpose(places)).astype(int)
    return np.where(valid(dataset), dataset.GetRasterBand(1).ReadAsArray(), np.nan)[rows, columns]
