"""The three grid files. Values come as (rows, columns) from the south-west, positive east."""

from __future__ import annotations

import re
import struct
import uuid
from collections.abc import Mapping
from datetime import date
from pathlib import Path

import numpy as np
from osgeo import gdal

from ..core.arrays import Floats
from .crs import Datum
from .grid_lattice import SECONDS, Lattice

_GTX_NODATA = np.float32(-88.8888)
_UNITS = {"latitude_offset": "arc-second", "longitude_offset": "arc-second"}


def write_ntv2(
    path: Path,
    lattice: Lattice,
    datums: tuple[Datum, Datum],
    shifts: Floats,
    accuracies: Floats,
    name: str,
) -> None:
    """Little-endian. Longitudes and their shifts are positive west, and rows run east to west."""
    source, target = datums
    today = date.today().strftime("%Y%m%d")
    header: dict[str, int | float | str] = {
        "NUM_OREC": 11,
        "NUM_SREC": 11,
        "NUM_FILE": 1,
        "GS_TYPE": "SECONDS",
        "VERSION": "NTv2.0",
        "SYSTEM_F": source.name,
        "SYSTEM_T": target.name,
        "MAJOR_F": source.semi_major,
        "MINOR_F": source.semi_minor,
        "MAJOR_T": target.semi_major,
        "MINOR_T": target.semi_minor,
        "SUB_NAME": name,
        "PARENT": "NONE",
        "CREATED": today,
        "UPDATED": today,
        "S_LAT": lattice.south,
        "N_LAT": lattice.north,
        "E_LONG": -lattice.east,
        "W_LONG": -lattice.west,
        "LAT_INC": lattice.latitude_step,
        "LONG_INC": lattice.longitude_step,
        "GS_COUNT": lattice.size,
    }
    with path.open("wb") as file:
        file.writelines(_record(key, value) for key, value in header.items())
        for east, north, accuracy in zip(*shifts, accuracies):
            nodes = np.stack([north, -east, accuracy, accuracy], axis=1)
            file.write(nodes[::-1].astype("<f4").tobytes())
        file.write(_record("END", 0))


def _record(key: str, value: int | float | str) -> bytes:
    start = key.ljust(8).encode()
    if isinstance(value, str):
        return start + re.sub(r"[^\w.]", "", value, flags=re.ASCII)[:8].ljust(8).encode()
    return start + struct.pack("<i4x" if isinstance(value, int) else "<d", value)


def write_gtx(path: Path, lattice: Lattice, heights: Floats) -> None:
    """Big-endian, in degrees and metres."""
    angles = (lattice.south, lattice.west, lattice.latitude_step, lattice.longitude_step)
    # A geoid can pass through the very height that means "no value"; 0.008 mm avoids it.
    heights = np.where(heights == _GTX_NODATA, np.nextafter(_GTX_NODATA, np.float32(0)), heights)
    with path.open("wb") as file:
        file.write(
            struct.pack(">4d2i", *(a / SECONDS for a in angles), lattice.rows, lattice.columns)
        )
        file.write(heights.astype(">f4").tobytes())


def write_geotiff(
    path: Path, lattice: Lattice, wkt: str, bands: Mapping[str, Floats], metadata: Mapping[str, str]
) -> None:
    """PROJ's Geodetic TIFF grid: north-up, with each band known by its description."""
    width, height = lattice.longitude_step / SECONDS, lattice.latitude_step / SECONDS
    left, top = lattice.west / SECONDS - width / 2, lattice.north / SECONDS + height / 2
    options = ["COMPRESS=DEFLATE", "PREDICTOR=3", "TILED=YES", "INTERLEAVE=BAND"]
    size = lattice.columns, lattice.rows
    grid = gdal.GetDriverByName("MEM").Create("", *size, len(bands), gdal.GDT_Float32)
    grid.SetProjection(wkt)
    grid.SetGeoTransform((left, width, 0, top, 0, -height))
    grid.SetMetadata({"AREA_OR_POINT": "Point", **metadata})
    for number, (description, values) in enumerate(bands.items(), 1):
        band = grid.GetRasterBand(number)
        band.SetDescription(description)
        band.SetUnitType(_UNITS.get(description, "metre"))
        if description == "longitude_offset":
            band.SetMetadataItem("positive_value", "east")
        band.WriteRaster(0, 0, *size, values[::-1].astype(np.float32).tobytes())
    # GDAL would meet a full disk only as it closes the file, and Python reports it properly.
    in_memory = f"/vsimem/shiftfit-{uuid.uuid4().hex}.tif"
    try:
        gdal.GetDriverByName("GTiff").CreateCopy(in_memory, grid, options=options)
        file = gdal.VSIFOpenL(in_memory, "rb")
        data = gdal.VSIFReadL(1, gdal.VSIStatL(in_memory).size, file)
        gdal.VSIFCloseL(file)
    finally:
        gdal.Unlink(in_memory)
    path.write_bytes(data)
