"""Elevation rasters: telling one from an image, and shifting its values."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from osgeo import gdal

from ...core.apply.transformer import Transformer
from ...core.arrays import Floats, Mask
from ...core.errors import ShiftFitError
from ...core.units import metres_in
from .source import FLOATS, Pixels, Raster

_SMALL_INTEGERS = (gdal.GDT_Byte, gdal.GDT_Int16, gdal.GDT_UInt16)


def holds_heights(raster: Raster, transformer: Transformer, values: str) -> bool:
    """Whether the model shifts the raster's values. `values` is 'auto', 'heights' or 'other'."""
    if not transformer.shifts_heights:
        return False
    band, name = raster.bands[0], raster.source.uri
    has_one_value = len(raster.bands) - raster.has_alpha == 1 and not raster.has_palette
    if values == "heights" or not transformer.moves_positions:
        if not has_one_value or gdal.DataTypeIsComplex(band.DataType) or values == "other":
            raise ShiftFitError(
                f"The model is to shift heights, but {name} is no elevation raster, which has one "
                "band and no colour table. Choose such a raster, or a transformation."
            )
        return True
    if values == "other" or raster.is_scan:
        return False
    return is_elevation(raster, "heights" if transformer.height_unit else values)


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
            f"'{raster.source.name or raster.source.uri}' may hold heights, classes or a grey "
            "image: it has one band of whole numbers, with no unit. Set VALUES to say which."
        )
    return band.DataType in FLOATS


def shifted_type(data_type: int) -> int:
    """The floating-point type that holds a type's values; whole numbers would round the shift."""
    if data_type in FLOATS:
        return data_type
    return int(gdal.GDT_Float32 if data_type in _SMALL_INTEGERS else gdal.GDT_Float64)


@dataclass(frozen=True)
class HeightShift:
    """Shifts a band whose heights are its stored values times `scale`, plus `offset`."""

    transformer: Transformer
    scale: float
    offset: float

    @classmethod
    def of(cls, raster: Raster, transformer: Transformer) -> HeightShift:
        """The shift of a raster's first band."""
        band = raster.bands[0]
        return cls(transformer, band.GetScale() or 1.0, band.GetOffset() or 0.0)

    def apply(self, pixels: Pixels, valid: Mask, places: Floats) -> Mask:
        """Shift the valid pixels, which lie at (2, n) places. Returns which are still valid."""
        heights = pixels[0][valid].astype(float) * self.scale + self.offset
        shifted = self.transformer.apply(np.vstack([places, heights]))[0][2]
        pixels[0][valid] = (shifted - self.offset) / self.scale
        return valid & ~np.isnan(pixels[0])
