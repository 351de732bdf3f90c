"""Warping a raster through GDAL, a window at a time, by meshes of source pixels."""

from __future__ import annotations

import uuid
from pathlib import Path

import numpy as np
from osgeo import gdal, ogr

from ...core.arrays import Floats, Mask
from ...core.frame import Frame
from ...core.grid import Grid
from ...core.warp import Mesh, Warp
from .gdal_calls import done, made
from .raster_files import Raster, add_mask, bands_of, copy_band_details, new_raster, windows
from .run import Run

_RGB = [gdal.GCI_RedBand, gdal.GCI_GreenBand, gdal.GCI_BlueBand]
_WINDOW_BYTES = 2**26


def warp_raster(
    run: Run, raster: Raster, warp: Warp, resampling: str, path: Path, frame: Frame
) -> None:
    """Write the warped raster."""
    bands = raster.bands
    if resampling != "nearest" and any(band.GetColorTable() for band in bands):
        run.info("The raster has a colour table, so the nearest pixel is taken.")
        resampling = "nearest"
    data_type = bands[0].DataType
    for band in bands:
        data_type = gdal.DataTypeUnion(data_type, band.DataType)
    is_rgb = [band.GetColorInterpretation() for band in bands[:3]] == _RGB
    options = ["PHOTOMETRIC=RGB"] if is_rgb else ["PHOTOMETRIC=MINISBLACK"] * (len(bands) > 1)
    outline = _Outline(warp.valid_ring)
    side = 1024 if len(bands) * 8 * 1024**2 <= _WINDOW_BYTES else 256
    with new_raster(path, warp.output, frame, len(bands), data_type, options) as output:
        copy_band_details(raster, output)
        is_masked = raster.nodata(data_type) is None and not raster.has_alpha
        mask = add_mask(output) if is_masked else None
        # The input's own mask is warped as one more band.
        extra = is_masked and bands[0].GetMaskFlags() != gdal.GMF_ALL_VALID
        for column, row, window in windows(run, warp.output, side):
            valid = outline.covers(window)
            part = _in_memory(window, len(bands) + extra, data_type)
            copy_band_details(raster, part)
            if extra:
                bands_of(part)[-1].SetColorInterpretation(gdal.GCI_AlphaBand)
            if valid.any():
                _resample(raster, part, warp.mesh(window), resampling, warp)
            pixels = part.ReadAsArray().reshape(-1, *valid.shape)
            if extra:
                pixels, valid = pixels[:-1], valid & (pixels[-1] > 0)
            if not valid.all():
                np.copyto(pixels, raster.nodata(data_type) or 0, "unsafe", ~valid)
            area = (column, row, window.width, window.height)
            done(output.WriteRaster(*area, pixels.data.cast("B")))
            if mask:
                done(mask.WriteRaster(*area, (valid * np.uint8(255)).tobytes()))
            done(output.FlushCache())


def _in_memory(grid: Grid, bands: int, data_type: int) -> gdal.Dataset:
    return made(gdal.GetDriverByName("MEM").Create("", grid.width, grid.height, bands, data_type))


class _Outline:
    """A polygon that tells which pixel centres it covers."""

    def __init__(self, ring: Floats) -> None:
        points = ",".join(f"{x!r} {y!r}" for x, y in [*ring.T.tolist(), ring[:, 0].tolist()])
        driver = ogr.GetDriverByName("MEM") or ogr.GetDriverByName("Memory")
        self._dataset = driver.CreateDataSource("") or ogr.GetDriverByName(
            "Memory"
        ).CreateDataSource("")
        self._layer = self._dataset.CreateLayer("outline")
        feature = ogr.Feature(self._layer.GetLayerDefn())
        feature.SetGeometry(ogr.CreateGeometryFromWkt(f"POLYGON(({points}))"))
        self._layer.CreateFeature(feature)

    def covers(self, window: Grid) -> Mask:
        burnt = _in_memory(window, 1, gdal.GDT_Byte)
        burnt.SetGeoTransform(window.transform)
        done(gdal.RasterizeLayer(burnt, [1], self._layer, burn_values=[1]))
        return burnt.ReadAsArray().view(bool)


def _resample(raster: Raster, part: gdal.Dataset, mesh: Mesh, resampling: str, warp: Warp) -> None:
    """Fill a window. The mesh is its geolocation array, and input pixels are its 'ground'.

    No error threshold is set: GDAL would test it only in the middle of each row.
    """
    name = f"/vsimem/shiftfit-{uuid.uuid4().hex}.tif"
    _, height, width = mesh.nodes.shape
    nodes = made(gdal.GetDriverByName("GTiff").Create(name, width, height, 2, gdal.GDT_Float64))
    done(nodes.WriteRaster(0, 0, width, height, mesh.nodes.tobytes()))
    del nodes
    geolocation = {"X_DATASET": name, "X_BAND": 1, "Y_DATASET": name, "Y_BAND": 2}
    for axis in ("PIXEL", "LINE"):
        geolocation.update({f"{axis}_OFFSET": mesh.offset, f"{axis}_STEP": mesh.step})
    part.SetMetadata({key: str(value) for key, value in geolocation.items()}, "GEOLOCATION")
    # One scale for all windows, or each would blur by its own amount.
    scale = min(1.0, warp.natural_size / warp.output.pixel_size)
    is_empty = "NO_DATA" if part.GetRasterBand(1).GetNoDataValue() is not None else "0"
    try:
        options = gdal.WarpOptions(
            resampleAlg={"nearest": "near"}.get(resampling, resampling),
            errorThreshold=0,
            transformerOptions=["SRC_METHOD=NO_GEOTRANSFORM", "DST_METHOD=GEOLOC_ARRAY"],
            warpOptions=[
                "NUM_THREADS=ALL_CPUS",
                f"INIT_DEST={is_empty}",
                f"XSCALE={scale}",
                f"YSCALE={scale}",
                "SAMPLE_GRID=YES",
                "SAMPLE_STEPS=65",
                "SOURCE_EXTRA=8",
            ],
        )
        made(gdal.Warp(part, raster.dataset, options=options) or None)
    finally:
        gdal.Unlink(name)
