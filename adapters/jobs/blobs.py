"""GeoPackage geometry blobs, many at a time.

A blob is 'GP', a version, flags, the CRS's id, an envelope of 0 to 8 numbers, and then WKB
(OGC GeoPackage 1.4, clause 2.1.3).
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from osgeo import ogr

from ...core.apply.wkb import Geometries
from ...core.arrays import Floats, Indices, Mask
from ...core.errors import ShiftFitError

_FLAGS, _SRS_ID, _ENVELOPE = 3, 4, 8  # Where each starts.
_LITTLE_ENDIAN, _EXTENDED = 0b1, 0b100000
# By the envelope's code in the flags: none, xy, xyz, xym, xyzm.
_ENVELOPE_BYTES = np.array([0, 32, 48, 48, 64])
_ENVELOPE_HAS_Z = np.array([False, False, True, False, True])


@dataclass(frozen=True, eq=False)
class Blobs:
    """`whole` holds the blobs end to end, and `is_wkb` says which of its bytes are geometry."""

    whole: Geometries
    codes: Indices
    is_wkb: Mask
    geometries: Geometries

    @classmethod
    def parse(cls, blobs: Sequence[bytes]) -> Blobs:
        """Take the WKB out of its blobs."""
        whole = Geometries.join(blobs)
        data, starts, sizes = whole.data, whole.offsets[:-1], np.diff(whole.offsets)
        _require(sizes > _ENVELOPE)
        flags = data[starts + _FLAGS]
        codes = (flags >> 1 & 0b111).astype(np.intp)
        is_plain = (flags & _EXTENDED == 0) & (codes < len(_ENVELOPE_BYTES))
        _require((data[starts] == ord("G")) & (data[starts + 1] == ord("P")) & is_plain)
        headers = _ENVELOPE + _ENVELOPE_BYTES[codes]
        _require(sizes > headers)
        lengths = np.stack([headers, sizes - headers], axis=1)
        is_wkb = np.repeat(np.tile([False, True], len(blobs)), lengths.ravel())
        offsets = np.concatenate([[0], np.cumsum(lengths[:, 1])])
        return cls(whole, codes, is_wkb, Geometries(data[is_wkb], offsets))

    def replaced(self, moved: Geometries, boxes: Floats, srs_id: int) -> list[bytes]:
        """The blobs with geometries of the same structure, their `bounds`, and another CRS."""
        data, starts = self.whole.data.copy(), self.whole.offsets[:-1]
        data[self.is_wkb] = moved.data
        is_big_endian = data[starts + _FLAGS] & _LITTLE_ENDIAN == 0

        def put(rows: Mask, place: int, values: Floats) -> None:
            """Write one row of numbers into each chosen header, in its byte order."""
            values = np.ascontiguousarray(values[rows])
            values[is_big_endian[rows]] = values[is_big_endian[rows]].byteswap()
            item = f"V{values.shape[1] * values.itemsize}"
            at_every_byte = np.ndarray(
                (len(data) - np.dtype(item).itemsize + 1,), item, data, strides=(1,)
            )
            at_every_byte[starts[rows] + place] = values.view(item)[:, 0]

        put(np.ones(len(starts), bool), _SRS_ID, np.full((len(starts), 1), srs_id, "<i4"))
        if self.codes.any():
            put(self.codes > 0, _ENVELOPE, boxes)
        if (has_z := _ENVELOPE_HAS_Z[self.codes]).any():
            put(has_z, _ENVELOPE + _ENVELOPE_BYTES[1], _ranges(moved, moved.z()))
        return Geometries(data, self.whole.offsets).split()


def bounds(geometries: Geometries) -> Floats:
    """Each geometry's least x, greatest x, least y and greatest y, (n, 4); NaN if it is empty."""
    runs = geometries.runs
    boxes = np.hstack([_ranges(geometries, axis) for axis in geometries.xy()])
    # An arc can bulge past its vertices.
    for row in np.unique(runs.owner[~runs.straight & ~runs.is_point & (runs.count > 0)]):
        boxes[row] = as_ogr(geometries, row).GetEnvelope()
    return boxes


def as_ogr(geometries: Geometries, row: int) -> ogr.Geometry:
    """One of the geometries, for GDAL."""
    start, end = geometries.offsets[row : row + 2]
    return ogr.CreateGeometryFromWkb(geometries.data[start:end].tobytes())


def _ranges(geometries: Geometries, values: Floats) -> Floats:
    """The least and the greatest of each geometry's values, given for every vertex."""
    runs, ranges = geometries.runs, np.full((2, len(geometries)), np.nan)
    filled = runs.count > 0
    firsts = (np.cumsum(runs.count) - runs.count)[filled]
    for extreme, found in zip((np.fmin, np.fmax), ranges):
        extreme.at(found, runs.owner[filled], extreme.reduceat(values, firsts))
    return ranges.T


def _require(is_valid: Mask) -> None:
    if not is_valid.all():
        raise ShiftFitError(
            "A geometry is not a standard GeoPackage geometry. Save the layer anew, and try again."
        )
