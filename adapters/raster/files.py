"""Opening a raster, and making one with the same bands."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, reduce
from pathlib import Path

from osgeo import gdal

from ...algorithms.framework.run import Run
from ...core.arrays import Floats, blocks
from ...core.control.frame import Frame
from ...core.errors import ShiftFitError
from ...core.geometry.pixel_grid import PixelGrid
from ..crs import frame_of
from ..gdal_calls import configured, gdal_errors_as, require_ok, require_result

FLOATS = (gdal.GDT_Float32, gdal.GDT_Float64)
_LOSSLESS = {".tif": "GTiff", ".tiff": "GTiff", ".img": "HFA", ".png": "PNG"}


@dataclass(frozen=True)
class Raster:
    """An open input."""

    source: str
    dataset: gdal.Dataset
    stated_frame: Frame = field(default_factory=Frame)

    @classmethod
    def open(cls, run: Run) -> Raster:
        """Open INPUT."""
        layer = run.layer()
        if layer is None or layer.providerType() != "gdal":
            raise ShiftFitError("INPUT does not open as a raster file. Save it as a GeoTIFF first.")
        with gdal_errors_as(f"Cannot read {layer.source()}"):
            dataset = require_result(gdal.Open(layer.source()))
        for path in dataset.GetFileList() or ():
            run.outputs.protect("the input INPUT", Path(path))
        values = {repr(band.GetNoDataValue()) for band in bands_of(dataset)}
        if len(values) > 1 or layer.dataProvider().userNoDataValues(1):
            raise ShiftFitError(
                "The raster's nodata differs between its bands, or is set only in the layer's "
                "properties. Give the file one value with 'Translate (convert format)'."
            )
        structure = dataset.GetRasterBand(1).GetMetadata("IMAGE_STRUCTURE")
        if structure.get("PIXELTYPE") == "SIGNEDBYTE":
            raise ShiftFitError(
                "The raster holds signed bytes, which this GDAL takes as unsigned. Use a QGIS with "
                "GDAL 3.7 or later."
            )
        return cls(layer.source(), dataset, frame_of(layer.crs()))

    @property
    def _is_scan(self) -> bool:
        return self.dataset.GetGeoTransform(can_return_null=True) in (None, (0, 1, 0, 0, 0, 1))

    @property
    def grid(self) -> PixelGrid:
        """A plain scan has x = column and y = minus the row."""
        transform = (0, 1, 0, 0, 0, -1) if self._is_scan else self.dataset.GetGeoTransform()
        return PixelGrid(transform, self.dataset.RasterXSize, self.dataset.RasterYSize)

    @property
    def frame(self) -> Frame:
        """The frame of the grid. A scan's pixels have none, whatever its GCPs have."""
        return Frame() if self._is_scan else self.stated_frame

    @property
    def data_type(self) -> int:
        """The type that holds every band."""
        return reduce(gdal.DataTypeUnion, (band.DataType for band in self.bands))

    @property
    def needs_mask(self) -> bool:
        """Whether only a mask can mark a result's empty pixels."""
        return self.nodata(self.data_type) is None and not self.has_alpha

    @property
    def bands(self) -> list[gdal.Band]:
        """The bands, in order."""
        return bands_of(self.dataset)

    @property
    def has_alpha(self) -> bool:
        """Whether the last band is transparency."""
        return len(self.bands) > 1 and self.bands[-1].GetColorInterpretation() == gdal.GCI_AlphaBand

    @property
    def has_own_mask(self) -> bool:
        """Whether a mask, rather than alpha or nodata, marks empty pixels."""
        flags = self.bands[0].GetMaskFlags()
        return not self.has_alpha and flags not in (gdal.GMF_ALL_VALID, gdal.GMF_NODATA)

    @property
    def has_holes(self) -> bool:
        """Whether any pixel may be empty."""
        return self.has_alpha or self.bands[0].GetMaskFlags() != gdal.GMF_ALL_VALID

    @property
    def is_tied(self) -> bool:
        """Whether only GCPs or RPCs place the raster, so that QGIS shows it on the ground."""
        return self._is_scan and bool(self.dataset.GetGCPCount() or self.dataset.GetMetadata("RPC"))

    @cached_property
    def to_warp(self) -> gdal.Dataset:
        """The dataset. GDAL's warper heeds no mask beside nodata, unless the mask is alpha."""
        band = self.bands[0]
        has_nodata = band.GetNoDataValue() is not None or band.GetMaskFlags() & gdal.GMF_NODATA
        if not (self.has_own_mask and has_nodata):
            return self.dataset
        numbers = [*range(1, len(self.bands) + 1), "mask"]
        view = require_result(gdal.Translate("", self.dataset, format="VRT", bandList=numbers))
        bands_of(view)[-1].SetColorInterpretation(gdal.GCI_AlphaBand)
        return view

    def nodata(self, data_type: int) -> float | None:
        """The nodata value of a result: the input's, else NaN where the type has it."""
        # A value that the type cannot hold marks nothing.
        own = self.bands[0].GetNoDataValue() if self.has_holes else None
        return math.nan if own is None and data_type in FLOATS and not self.has_alpha else own


def bands_of(dataset: gdal.Dataset) -> list[gdal.Band]:
    """A dataset's bands, in order."""
    return [dataset.GetRasterBand(number + 1) for number in range(dataset.RasterCount)]


def require_alpha_kept(raster: Raster, path: Path) -> None:
    """Refuse a format in which an alpha band becomes a plain one."""
    is_alpha = raster.bands[-1].GetColorInterpretation() == gdal.GCI_AlphaBand
    if is_alpha and _LOSSLESS.get(path.suffix.lower()) == "HFA":
        raise ShiftFitError(f"{path.name} cannot keep the alpha band. Write a .tif.")


def copy_pixel_meanings(raster: Raster, output: gdal.Dataset) -> None:
    """Give a dataset the input's colours and nodata, which is all that warping into it needs."""
    for own, band in zip(raster.bands, bands_of(output)):
        if own.GetColorTable():
            band.SetColorTable(own.GetColorTable())
        band.SetColorInterpretation(own.GetColorInterpretation())
        if (nodata := raster.nodata(band.DataType)) is not None:
            band.SetNoDataValue(nodata)


def copy_band_details(raster: Raster, output: gdal.Dataset) -> None:
    """Give an output the input's colours, names, scales, nodata and metadata."""
    for own, copy in zip([raster.dataset, *raster.bands], [output, *bands_of(output)]):
        copy.SetMetadata(
            {k: v for k, v in own.GetMetadata().items() if not k.startswith("STATISTICS_")}
        )
    copy_pixel_meanings(raster, output)
    for own, band in zip(raster.bands, bands_of(output)):
        for detail in ("Description", "UnitType", "Scale", "Offset", "CategoryNames", "DefaultRAT"):
            if value := getattr(own, f"Get{detail}")():
                getattr(band, f"Set{detail}")(value)


def add_mask(output: gdal.Dataset) -> gdal.Band:
    """Mark empty pixels without a nodata value, which would cost the image one of its colours."""
    with configured({"GDAL_TIFF_INTERNAL_MASK": "YES"}):
        require_ok(output.CreateMaskBand(gdal.GMF_PER_DATASET))
    return output.GetRasterBand(1).GetMaskBand()


def windows(
    run: Run, grid: PixelGrid, width: int, height: int
) -> Iterator[tuple[int, int, PixelGrid]]:
    """The first column, first row and grid of each window, with progress."""
    parts = [(x, y) for y in blocks(grid.height, height) for x in blocks(grid.width, width)]
    for count, (columns, rows) in enumerate(parts):
        run.feedback.progress(count / len(parts))
        yield columns.start, rows.start, grid.window(columns, rows)


def write_array(band: gdal.Band, values: Floats, column: int, row: int) -> None:
    """Write doubles, which GDAL converts to the band's type."""
    height, width = values.shape
    data = values.astype(float).tobytes()
    require_ok(band.WriteRaster(column, row, width, height, data, buf_type=gdal.GDT_Float64))


@contextmanager
def new_raster(
    path: Path, grid: PixelGrid, frame: Frame, bands: int, data_type: int, options: list[str]
) -> Iterator[gdal.Dataset]:
    """A GeoTIFF to fill, which is converted afterwards if `path` asks for another format."""
    driver = _LOSSLESS.get(path.suffix.lower())
    if not driver:
        raise ShiftFitError(
            f"{path.name} may not keep every pixel. Write a .tif, and convert that."
        )
    first = path if driver == "GTiff" else path.with_name(f"{path.name}.tif")
    tiff = gdal.GetDriverByName("GTiff")
    with gdal_errors_as(f"Cannot write {path.name}"):
        settings = ["TILED=YES", "BIGTIFF=IF_SAFER", *options]
        output = require_result(
            tiff.Create(str(first), grid.width, grid.height, bands, data_type, settings)
        )
        try:
            output.SetGeoTransform(grid.transform)
            if frame.wkt:
                output.SetProjection(frame.wkt)
            yield output
            require_ok(output.FlushCache())
            if first != path:
                require_result(gdal.Translate(str(path), output, format=driver, strict=True))
        finally:
            # Before GDAL 3.7 a dataset closes only with its last reference, which the caller holds.
            output.Close() if hasattr(output, "Close") else output.__swig_destroy__(output)
        if first != path:
            tiff.Delete(str(first))
