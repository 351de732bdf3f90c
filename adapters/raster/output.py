"""Writing a raster: its format and creation options, its bands, and the proof that it is whole."""

from __future__ import annotations

import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from osgeo import gdal

from ...core.arrays import Floats, Mask
from ...core.control.frame import Frame
from ...core.errors import ShiftFitError
from ...core.geometry.pixel_grid import PixelGrid, Window
from ...core.units import metres_in
from ...core.wording import counted
from ..applying import Application
from ..compat import close_dataset
from ..crs_definition import reference_of
from ..gdal_calls import (
    captured_messages,
    configured,
    gdal_errors_as,
    require_ok,
    require_result,
)
from .source import FLOATS, Pixels, Raster, bands_of

LOSSLESS = {".tif": "GTiff", ".tiff": "GTiff", ".img": "HFA", ".png": "PNG"}

TILE = 256
"""A window that is written should be a multiple of this, or its tiles are compressed twice."""

_LAYOUT = {"TILED": "YES", "BLOCKXSIZE": str(TILE), "BLOCKYSIZE": str(TILE)}
_RGB = [gdal.GCI_RedBand, gdal.GCI_GreenBand, gdal.GCI_BlueBand]
_BAND_DETAILS = ("Description", "UnitType", "Scale", "Offset", "CategoryNames", "DefaultRAT")


@contextmanager
def new_raster(
    path: Path,
    grid: PixelGrid,
    frame: Frame,
    bands: int,
    data_type: int,
    options: Sequence[str] = (),
    photometric: str = "MINISBLACK",
) -> Iterator[gdal.Dataset]:
    """A tiled GeoTIFF to fill. It is copied afterwards if another format or layout is asked for.

    `options` are the user's creation options, as NAME=VALUE. `photometric` is TIFF's word for
    what the bands are.
    """
    driver, asked = _driver(path, bands, data_type), _parsed(options)
    tiff = {"TILED": "YES", "BIGTIFF": "IF_SAFER", "PHOTOMETRIC": photometric}
    # With bands beside the colours, GDAL's threads now and then print an error on ExtraSamples.
    if bands == (3 if photometric == "RGB" else 1):
        tiff["NUM_THREADS"] = "ALL_CPUS"
    final = _with_compression({**tiff, **asked}, data_type) if driver == "GTiff" else asked
    is_direct = driver == "GTiff" and all(final.get(k, v) == v for k, v in _LAYOUT.items())
    first = path if is_direct else path.with_name(f"{path.name}.tif")
    with _writing(path):
        if asked:
            _try_options(driver, bands, data_type, final)
        # GDAL crashes if there is no room for the header, which has an entry for each tile.
        first.write_bytes(bytes(2**16 + 32 * grid.width * grid.height // TILE**2))
        create = gdal.GetDriverByName("GTiff").Create
        size = grid.width, grid.height, bands
        output = require_result(
            create(str(first), *size, data_type, _words(final if is_direct else tiff))
        )
        try:
            output.SetGeoTransform(grid.transform)
            if frame.wkt:
                output.SetSpatialRef(reference_of(frame.wkt, frame.code))
            yield output
            require_ok(output.FlushCache())
            if not is_direct:
                copy = gdal.GetDriverByName(driver).CreateCopy
                require_ok(close_dataset(require_result(copy(str(path), output, 1, _words(final)))))
            mask_flags = output.GetRasterBand(1).GetMaskFlags()
        finally:
            closed = close_dataset(output)
        require_ok(closed)
        if not is_direct:
            gdal.GetDriverByName("GTiff").Delete(str(first))
        _require_whole(path, frame, mask_flags)


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    """On a full disk GDAL often only logs that it failed."""
    with (
        gdal_errors_as(f"Cannot write {path.name}"),
        configured({"GDAL_TIFF_INTERNAL_MASK": "YES"}),
        captured_messages(gdal.CE_Failure) as failures,
    ):
        yield
        if failures:
            raise RuntimeError(failures[0])


def _driver(path: Path, bands: int, data_type: int) -> str:
    driver = LOSSLESS.get(path.suffix.lower())
    if not driver:
        raise ShiftFitError(
            f"{path.name} may not keep every pixel. Write a .tif, and convert that."
        )
    kind = gdal.GetDataTypeName(data_type)
    types = gdal.GetDriverByName(driver).GetMetadataItem("DMD_CREATIONDATATYPES").split()
    if driver != "GTiff" and (kind not in types or (driver == "PNG" and bands not in range(1, 5))):
        raise ShiftFitError(
            f"{path.name} cannot hold {counted(bands, 'band')} of {kind}. Write a .tif."
        )
    return driver


def _parsed(options: Sequence[str]) -> dict[str, str]:
    pairs = [option.partition("=") for option in options]
    return {name.strip().upper(): value.strip() for name, _, value in pairs}


def _words(options: Mapping[str, str]) -> list[str]:
    return [f"{name}={value}" for name, value in options.items()]


def _with_compression(options: Mapping[str, str], data_type: int) -> dict[str, str]:
    """On a scan, level 1 is five times as fast as GDAL's level 6, and 4% larger."""
    if "COMPRESS" in options:
        return dict(options)
    predictor = "3" if data_type in FLOATS else "2"
    if gdal.DataTypeIsComplex(data_type) or options.get("PHOTOMETRIC") == "PALETTE":
        predictor = "1"
    return {"COMPRESS": "DEFLATE", "ZLEVEL": "1", "PREDICTOR": predictor, **options}


def _try_options(driver: str, bands: int, data_type: int, options: Mapping[str, str]) -> None:
    """Write a tiny file. GDAL only warns of an option that it does not know, and ignores it."""
    folder = f"/vsimem/shiftfit-{uuid.uuid4().hex}"
    tiny = gdal.GetDriverByName("MEM").Create("", 16, 16, bands, data_type)
    with captured_messages(gdal.CE_Warning) as complaints:
        gdal.GetDriverByName(driver).CreateCopy(f"{folder}/trial", tiny, 1, _words(options))
    gdal.RmdirRecursive(folder)
    if complaints:
        raise ShiftFitError(
            f"CREATION_OPTIONS: {complaints[0].rstrip('.')}. Give options of GDAL's {driver} "
            "driver, as in COMPRESS=LZW|PREDICTOR=2."
        )


def _require_whole(path: Path, frame: Frame, mask_flags: int) -> None:
    """Read back what is written last, and what some formats keep in files beside the image."""
    written = require_result(gdal.Open(str(path)))
    band = written.GetRasterBand(1)
    require_result(band.ReadRaster(0, written.RasterYSize - 1, written.RasterXSize, 1))
    has_crs = bool(written.GetProjection()) or not frame.wkt
    is_placed = written.GetGeoTransform(can_return_null=True) and has_crs
    if not is_placed or band.GetMaskFlags() != mask_flags:
        raise RuntimeError("its georeference or its mask was lost. Check the free space.")


def write_array(band: gdal.Band, values: Floats, column: int, row: int) -> None:
    """Write doubles, which GDAL converts to the band's type."""
    height, width = values.shape
    data = values.astype(float).tobytes()
    require_ok(band.WriteRaster(column, row, width, height, data, buf_type=gdal.GDT_Float64))


@dataclass(frozen=True)
class Output:
    """A raster that is being written. `mask` is there where no nodata or alpha can serve."""

    dataset: gdal.Dataset
    mask: gdal.Band | None
    nodata: float | None

    def write(self, window: Window, pixels: Pixels, valid: Mask) -> None:
        """Write pixels of the output's type, and flag those that are not valid as empty."""
        if not valid.all():
            np.copyto(pixels, self.nodata or 0, "unsafe", ~valid)
        require_ok(self.dataset.WriteRaster(*window.box, pixels.data.cast("B")))
        if self.mask:
            require_ok(self.mask.WriteRaster(*window.box, (valid * np.uint8(255)).tobytes()))
        # Left in GDAL's cache, the tiles would be written by whichever thread next needs room.
        require_ok(self.dataset.FlushCache())


@contextmanager
def new_raster_like(
    raster: Raster,
    path: Path,
    grid: PixelGrid,
    application: Application,
    data_type: int,
    options: Sequence[str],
) -> Iterator[Output]:
    """A raster to fill, with the input's colours, names, scales, nodata and metadata."""
    if raster.has_alpha and LOSSLESS.get(path.suffix.lower()) == "HFA":
        raise ShiftFitError(f"{path.name} cannot keep the alpha band. Write a .tif.")
    bands, nodata = raster.bands, raster.nodata(data_type)
    frame, photometric = application.frame, _photometric(raster)
    with new_raster(path, grid, frame, len(bands), data_type, options, photometric) as output:
        output.SetMetadata({**_lasting_metadata(raster.dataset), **application.metadata})
        for own, band in zip(bands, bands_of(output)):
            band.SetMetadata(_lasting_metadata(own))
            if raster.has_palette and own.GetColorTable():
                band.SetColorTable(own.GetColorTable())
            if not raster.is_negative:
                band.SetColorInterpretation(own.GetColorInterpretation())
            if nodata is not None:
                band.SetNoDataValue(nodata)
            for detail in _BAND_DETAILS:
                if value := getattr(own, f"Get{detail}")():
                    getattr(band, f"Set{detail}")(value)
        if metres_in(application.height_unit) != metres_in(bands[0].GetUnitType()):
            output.GetRasterBand(1).SetUnitType(application.height_unit)
        # The mask comes last. After it, a change of metadata makes GDAL forget its ZLEVEL.
        mask = None
        if nodata is None and not raster.has_alpha:
            # A nodata value would cost the image one of its colours.
            require_ok(output.CreateMaskBand(gdal.GMF_PER_DATASET))
            mask = output.GetRasterBand(1).GetMaskBand()
        yield Output(output, mask, nodata)


def _photometric(raster: Raster) -> str:
    if [band.GetColorInterpretation() for band in raster.bands[:3]] == _RGB:
        return "RGB"
    if raster.has_palette and len(raster.bands) == 1:
        return "PALETTE"
    return "MINISWHITE" if raster.is_negative else "MINISBLACK"


def _lasting_metadata(owner: gdal.MajorObject) -> dict[str, str]:
    items = owner.GetMetadata().items()
    return {key: value for key, value in items if not key.startswith("STATISTICS_")}
