"""Whether a staged file is whole. Some of GDAL's writers pass over a full disk in silence."""

from __future__ import annotations

import os
import re
from pathlib import Path

from osgeo import gdal

from ..gdal_calls import captured_messages, gdal_errors_as, require_result
from ..gdal_layers import layer_of
from .containers import count_rows
from .location import Staged

_BLOCK = 2**16  # Bytes: more than the unused end of a file's last block on the disk.
# Opening these parses all of them, which takes longer than writing them did.
_ENDINGS = {
    ".geojson": rb"\n\s*\]\s*\}\s*$",
    ".json": rb"\n\s*\]\s*\}\s*$",
    ".gml": rb"FeatureCollection>\s*$",
}


def require_room_left(path: Path) -> None:
    """Raise OSError if a file cannot grow, for then the writes before may have failed too."""
    size = path.stat().st_size
    with path.open("ab") as file:
        file.write(bytes(_BLOCK))
    os.truncate(path, size)


def _complaint(staged: Staged) -> str:
    return (
        f"{staged.place.path} was not written whole, so nothing was changed. Check the free space"
    )


def read_back_layer(staged: Staged, count: int | None) -> None:
    """Refuse a file that lacks some of its `count` rows, or whose last row cannot be read."""
    with gdal_errors_as(_complaint(staged)), captured_messages(gdal.CE_Failure) as failures:
        if ending := _ENDINGS.get(staged.place.suffix):
            with staged.path.open("rb") as file:
                file.seek(max(staged.path.stat().st_size - 64, 0))
                if not re.search(ending, file.read()):
                    raise RuntimeError("it is cut short")
            return
        if count == 0 and not staged.place.is_container:
            return  # Some formats do not open without a row.
        dataset = require_result(gdal.OpenEx(str(staged.path), gdal.OF_VECTOR))
        if staged.place.is_container:
            name = layer_of(dataset, str(staged.place.layer)).GetName()
            found = count_rows(staged.path, name)
        else:
            layer = layer_of(dataset, 0)
            found = layer.GetFeatureCount()
            if found and staged.place.suffix != ".csv":  # Counting has read all of a CSV file.
                layer.SetNextByIndex(found - 1)
                require_result(layer.GetNextFeature())
        if failures:
            raise RuntimeError(failures[0])
        if count is not None and found != count:
            raise RuntimeError(f"it holds {found:,} of {count:,} rows")


def read_back_raster(staged: Staged) -> None:
    """Refuse a raster whose last pixel cannot be read in every band."""
    with gdal_errors_as(_complaint(staged)):
        dataset = require_result(gdal.Open(str(staged.path)))
        require_result(dataset.ReadRaster(dataset.RasterXSize - 1, dataset.RasterYSize - 1, 1, 1))
