"""Warping a raster through GDAL, window by window, on all processors."""

from __future__ import annotations

import os
import threading
import uuid
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from osgeo import gdal

from ...algorithms.framework.run import Run
from ...core.apply.warp import Mesh, Warp
from ...core.arrays import Mask
from ...core.control.frame import Frame
from ...core.geometry.pixel_grid import PixelGrid
from ...core.progress import prefetched
from ..gdal_calls import gdal_errors_as, require_ok, require_result
from .files import (
    Raster,
    add_mask,
    bands_of,
    copy_band_details,
    copy_pixel_meanings,
    new_raster,
    windows,
)

_RGB = [gdal.GCI_RedBand, gdal.GCI_GreenBand, gdal.GCI_BlueBand]
_MANY_BANDS = 8
_MOST_THREADS = 8


def warp_raster(
    run: Run, raster: Raster, warp: Warp, resampling: str, path: Path, frame: Frame
) -> None:
    """Write the warped raster."""
    bands = raster.bands
    if resampling != "nearest" and any(band.GetColorTable() for band in bands):
        run.feedback.info("The raster has a colour table, so the nearest pixel is taken.")
        resampling = "nearest"
    is_rgb = [band.GetColorInterpretation() for band in bands[:3]] == _RGB
    options = ["PHOTOMETRIC=RGB"] if is_rgb else ["PHOTOMETRIC=MINISBLACK"] * (len(bands) > 1)
    painter = WindowWarper(raster.source, warp, resampling)
    # A window of the output should not draw on much more of the input than its own size. It is
    # narrow, so that its rows are simple enough for GDAL's shortcut.
    size = (768, 1536) if len(bands) <= _MANY_BANDS and warp.scale > 0.5 else (256, 256)
    threads = min(os.cpu_count() or 1, _MOST_THREADS)
    with new_raster(path, warp.output, frame, len(bands), raster.data_type, options) as output:
        copy_band_details(raster, output)
        mask = add_mask(output) if raster.needs_mask else None
        parts = windows(run, warp.output, *size)
        with prefetched(lambda part: painter.paint(part[2]), parts, threads) as painted:
            for (column, row, window), (pixels, valid) in painted:
                area = (column, row, window.width, window.height)
                require_ok(output.WriteRaster(*area, pixels.data.cast("B")))
                if mask:
                    require_ok(mask.WriteRaster(*area, (valid * np.uint8(255)).tobytes()))
                require_ok(output.FlushCache())


@dataclass(frozen=True)
class WindowWarper:
    """Fills windows. A GDAL dataset serves one thread, so each opens the input anew."""

    source: str
    warp: Warp
    resampling: str
    _own: threading.local = field(default_factory=threading.local)

    def paint(self, window: PixelGrid) -> tuple[NDArray[Any], Mask]:
        """The pixels of a window, and which of them are valid."""
        with gdal_errors_as(f"Cannot warp {self.source}"):
            if not hasattr(self._own, "raster"):
                self._own.raster = Raster(self.source, require_result(gdal.Open(self.source)))
            raster, valid = self._own.raster, self.warp.valid_pixels(window)
            # The input's own mask is warped as one more band.
            extra = raster.has_own_mask
            size = window.width, window.height, len(raster.bands) + extra
            part = require_result(gdal.GetDriverByName("MEM").Create("", *size, raster.data_type))
            copy_pixel_meanings(raster, part)
            if extra:
                bands_of(part)[-1].SetColorInterpretation(gdal.GCI_AlphaBand)
            if valid.any():
                self._resample(raster, part, self.warp.mesh(window))
            pixels = part.ReadAsArray().reshape(-1, *valid.shape)
        if extra:
            pixels, valid = pixels[:-1], valid & (pixels[-1] > 0)
        if not valid.all():
            np.copyto(pixels, raster.nodata(raster.data_type) or 0, "unsafe", ~valid)
        return pixels, valid

    def _resample(self, raster: Raster, part: gdal.Dataset, mesh: Mesh) -> None:
        """The mesh is the window's geolocation array, and the input's pixels are its 'ground'."""
        name = f"/vsimem/shiftfit-{uuid.uuid4().hex}.tif"
        _, height, width = mesh.nodes.shape
        nodes = require_result(
            gdal.GetDriverByName("GTiff").Create(name, width, height, 2, gdal.GDT_Float64)
        )
        require_ok(nodes.WriteRaster(0, 0, width, height, mesh.nodes.tobytes()))
        del nodes
        geolocation = {"X_DATASET": name, "X_BAND": "1", "Y_DATASET": name, "Y_BAND": "2"}
        for axis in ("PIXEL", "LINE"):
            geolocation[f"{axis}_OFFSET"], geolocation[f"{axis}_STEP"] = (
                str(mesh.offset),
                str(mesh.step),
            )
        part.SetMetadata(geolocation, "GEOLOCATION")
        has_nodata = raster.nodata(raster.data_type) is not None
        options = gdal.WarpOptions(
            # The mesh holds the pixels of the full image, so no overview may stand in for it.
            ["-ovr", "NONE"],
            resampleAlg={"nearest": "near"}.get(self.resampling, self.resampling),
            errorThreshold=mesh.threshold,
            transformerOptions=[
                "SRC_METHOD=NO_GEOTRANSFORM",
                "DST_METHOD=GEOLOC_ARRAY",
                # The way back serves only at the edge of nodata, where a coarser one would err.
                f"GEOLOC_BACKMAP_OVERSAMPLE_FACTOR={1 if raster.has_holes else 0.1}",
            ],
            warpOptions=[
                f"INIT_DEST={'NO_DATA' if has_nodata else 0}",
                # One scale for all windows, or each would blur by its own amount.
                f"XSCALE={self.warp.scale}",
                f"YSCALE={self.warp.scale}",
                "SAMPLE_GRID=YES",
                "SAMPLE_STEPS=65",
                "SOURCE_EXTRA=8",
            ],
        )
        try:
            require_result(gdal.Warp(part, raster.to_warp, options=options) or None)
        finally:
            gdal.Unlink(name)
