"""An open input raster: its grid, its bands, and how it flags empty pixels."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray
from osgeo import gdal

from ...core.arrays import Mask
from ...core.control.frame import Frame
from ...core.errors import ShiftFitError
from ...core.geometry.pixel_grid import PixelGrid, Window
from ...core.wording import listed
from ..features import RasterSource
from ..gdal_calls import captured_messages, gdal_errors_as, require_result

FLOATS = (gdal.GDT_Float32, gdal.GDT_Float64)

Pixels = NDArray[Any]
"""(bands, rows, columns), of any type."""


@dataclass(frozen=True)
class Raster:
    """The dataset serves one thread at a time. With `in_pixels`, any georeference is ignored."""

    source: RasterSource
    dataset: gdal.Dataset
    in_pixels: bool = False

    @classmethod
    def open(cls, source: RasterSource, in_pixels: bool = False) -> Raster:
        """Open a raster, and refuse one that could not be moved as it is."""
        if source.provider != "gdal":
            raise ShiftFitError(f"'{source.name}' is no raster file. Save it as a GeoTIFF first.")
        with gdal_errors_as(f"Cannot read {source.uri}"):
            dataset = require_result(gdal.Open(source.uri))
            images = [name for name, _ in dataset.GetSubDatasets()]
        if len(images) > 1 or not dataset.RasterCount:
            raise ShiftFitError(f"{source.uri} holds several images. Give one of {listed(images)}.")
        bands = bands_of(dataset)
        if len({repr(band.GetNoDataValue()) for band in bands}) > 1 or source.has_user_nodata:
            raise ShiftFitError(
                f"The nodata of {source.uri} differs between its bands, or is set only in the "
                "layer's properties. Give the file one value with 'Translate (convert format)'."
            )
        if bands[0].GetMetadata("IMAGE_STRUCTURE").get("PIXELTYPE") == "SIGNEDBYTE":
            raise ShiftFitError(
                f"{source.uri} holds signed bytes, which this GDAL takes as unsigned. Use a QGIS "
                "with GDAL 3.7 or later."
            )
        return cls(source, dataset, in_pixels)

    @cached_property
    def is_scan(self) -> bool:
        """Whether the raster is taken in its pixels, as one is that has no geotransform."""
        transform = self.dataset.GetGeoTransform(can_return_null=True)
        return self.in_pixels or transform in (None, (0, 1, 0, 0, 0, 1))

    @property
    def is_tied(self) -> bool:
        """Whether only GCPs or RPCs place the raster, so that QGIS shows it on the ground."""
        return self.is_scan and bool(self.dataset.GetGCPCount() or self.dataset.GetMetadata("RPC"))

    @cached_property
    def grid(self) -> PixelGrid:
        """A scan has x = column and y = minus the row."""
        transform = (0, 1, 0, 0, 0, -1) if self.is_scan else self.dataset.GetGeoTransform()
        return PixelGrid(transform, self.dataset.RasterXSize, self.dataset.RasterYSize)

    @property
    def frame(self) -> Frame:
        """The frame of the grid. A scan's pixels have none, whatever its GCPs have."""
        return Frame() if self.is_scan else self.source.frame

    @cached_property
    def bands(self) -> list[gdal.Band]:
        """The bands, in order."""
        return bands_of(self.dataset)

    @cached_property
    def data_type(self) -> int:
        """The type that holds every band."""
        return reduce(gdal.DataTypeUnion, (band.DataType for band in self.bands))

    @cached_property
    def has_palette(self) -> bool:
        """Whether values are the numbers of colours in a table."""
        return any(band.GetColorTable() for band in self.bands) and not self.is_negative

    @cached_property
    def is_negative(self) -> bool:
        """Whether values are greys from white to black. GDAL makes up a colour table for those."""
        is_index = self.bands[0].GetColorInterpretation() == gdal.GCI_PaletteIndex
        return bool(self.dataset.GetMetadataItem("MINISWHITE", "IMAGE_STRUCTURE")) and not is_index

    @cached_property
    def has_alpha(self) -> bool:
        """Whether the last band is transparency."""
        return len(self.bands) > 1 and self.bands[-1].GetColorInterpretation() == gdal.GCI_AlphaBand

    @cached_property
    def has_own_mask(self) -> bool:
        """Whether a mask, rather than alpha or nodata, flags empty pixels."""
        flags = self.bands[0].GetMaskFlags()
        return not self.has_alpha and flags not in (gdal.GMF_ALL_VALID, gdal.GMF_NODATA)

    @cached_property
    def has_holes(self) -> bool:
        """Whether any pixel may be empty."""
        return self.has_alpha or self.bands[0].GetMaskFlags() != gdal.GMF_ALL_VALID

    @cached_property
    def own_nodata(self) -> float | None:
        """The nodata value. One that the type cannot hold flags nothing."""
        return self.bands[0].GetNoDataValue() if self.has_holes else None

    def nodata(self, data_type: int) -> float | None:
        """The nodata value of a result: the input's, else NaN where the type has it."""
        if self.own_nodata is None and data_type in FLOATS and not self.has_alpha:
            return math.nan
        return self.own_nodata

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Refuse a damaged file. Of a JPEG that is cut short, GDAL 3.6 only warns."""
        with (
            gdal_errors_as(f"Cannot read {self.source.uri}"),
            captured_messages(gdal.CE_Warning) as warnings,
        ):
            yield
            if any("premature end" in warning.lower() for warning in warnings):
                raise RuntimeError("the file is cut short. Restore it.")

    def read(self, window: Window, data_type: int) -> tuple[Pixels, Mask]:
        """The pixels of a window as floating-point numbers, and which of them are valid."""
        with self.reading():
            pixels = require_result(self.dataset.ReadAsArray(*window.box, buf_type=data_type))
            valid = require_result(self.bands[0].GetMaskBand().ReadAsArray(*window.box)) > 0
        pixels = pixels.reshape(-1, *valid.shape)
        return pixels, valid & self.holds_values(pixels)

    def holds_values(self, pixels: Pixels) -> Mask:
        """Which pixels of one value, perhaps with alpha, are neither nodata nor transparent."""
        empty = np.isnan(pixels[0])
        if self.own_nodata is not None:
            empty |= pixels[0] == pixels.dtype.type(self.own_nodata)
        return ~(empty | (pixels[-1] == 0)) if self.has_alpha else ~empty


def bands_of(dataset: gdal.Dataset) -> list[gdal.Band]:
    """A dataset's bands, in order."""
    return [dataset.GetRasterBand(number + 1) for number in range(dataset.RasterCount)]
