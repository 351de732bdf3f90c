"""Which of a folder's rasters hold heights. Beside them it may hold images and maps of classes."""

from __future__ import annotations

from osgeo import gdal

from ...core.errors import ShiftFitError
from ...core.units import metres_in
from ..raster.source import FLOATS, Raster


def is_elevation(raster: Raster, values: str) -> bool:
    """`values` decides for one band with no unit: 'auto', 'heights', 'other' or 'by type'."""
    band = raster.bands[0]
    is_image = len(raster.bands) - raster.has_alpha > 1 or raster.has_palette
    if is_image or gdal.DataTypeIsComplex(band.DataType):
        return False
    if unit := band.GetUnitType():
        return metres_in(unit) is not None
    if band.DataType == gdal.GDT_Byte:
        return False
    if raster.frame.height_unit:
        return True
    if values in ("heights", "other"):
        return values == "heights"
    if values == "auto" and band.DataType not in FLOATS:
        raise ShiftFitError(
            f"'{raster.source.name}' may hold heights or classes: it has one band of whole "
            "numbers, with no unit. Set VALUES to heights, to other, or to 'by type', which "
            "shifts only rasters of decimal numbers."
        )
    return band.DataType in FLOATS
