"""Adding a surface to an elevation raster."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from osgeo import gdal

from ...algorithms.framework.run import Run
from ...core.apply.transformer import Transformer
from ...core.control.frame import Frame
from ...core.errors import ShiftFitError
from ..gdal_calls import require_result
from .files import FLOATS, Raster, copy_band_details, new_raster, windows, write_array

_SMALL_INTEGERS = (gdal.GDT_Byte, gdal.GDT_Int16, gdal.GDT_UInt16)


def shift_raster(
    run: Run, raster: Raster, transformer: Transformer, path: Path, frame: Frame
) -> None:
    """Write the raster with the surface added at each pixel's centre, on the same grid."""
    band, *others = raster.bands
    if others or band.GetColorTable():
        raise ShiftFitError(
            "The model is a surface, which shifts heights, but the raster has several bands or a "
            "colour table. Choose an elevation raster of one band, or a transformation."
        )
    data_type = band.DataType
    if data_type not in FLOATS:
        data_type = gdal.GDT_Float32 if data_type in _SMALL_INTEGERS else gdal.GDT_Float64
        run.feedback.info(
            f"The output is {gdal.GetDataTypeName(data_type)}: whole numbers would round the shift."
        )
    gain = (-1 if transformer.inverse else 1) / (band.GetScale() or 1)
    reached = False
    with new_raster(path, raster.grid, frame, 1, data_type, []) as output:
        copy_band_details(raster, output)
        for column, row, window in windows(run, raster.grid, 512, 512):
            area = (column, row, window.width, window.height)
            shift = transformer.model.evaluate(
                window.centres(), False, transformer.outside, transformer.buffer
            )[0]
            stored = require_result(band.ReadAsArray(*area))
            heights = stored + gain * shift.reshape(window.height, -1)
            empty = np.isnan(heights) | (require_result(band.GetMaskBand().ReadAsArray(*area)) == 0)
            if raster.has_own_mask:
                empty |= stored == raster.nodata(data_type)
            heights[empty] = raster.nodata(data_type)
            write_array(output.GetRasterBand(1), heights, column, row)
            reached = reached or not np.isnan(shift).all()
        if not reached:
            raise ShiftFitError(
                "No pixel of the raster lies inside the model's hull. Check that both are in one "
                "frame."
            )
