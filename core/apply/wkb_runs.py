"""Finding the vertices of many WKB geometries at once.

WKB lists its parts in order, each after its own header, so one cursor a geometry finds every run
of vertices without a stack. All cursors advance together, a header or a ring at a time.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays import Indices, Mask
from ..errors import ShiftFitError

Bytes = NDArray[np.uint8]

POINT, LINE, POLYGON, MULTIPOINT, COLLECTION, ARC, TRIANGLE = 1, 2, 3, 4, 7, 8, 17
OLD_Z, OLD_M = 0x80000000, 0x40000000
HEADER, COUNT = 5, 4  # Bytes of a type with its byte order, and of a count.


def _at_every_byte(data: Bytes, kind: str) -> NDArray[Any]:
    """A view whose item i starts at byte i, since nothing in WKB is aligned."""
    count = max(len(data) - np.dtype(kind).itemsize + 1, 0)
    return np.ndarray((count,), kind, data, strides=(1,))


def read_at(data: Bytes, kind: str, places: Indices, swapped: Mask) -> NDArray[Any]:
    """The numbers of a kind at some bytes. Those that are `swapped` are big-endian."""
    values = _at_every_byte(data, kind)[places]
    if swapped.any():
        values[swapped] = values[swapped].byteswap()
    return values


def write_at(data: Bytes, places: Indices, values: NDArray[Any], swapped: Mask) -> None:
    """The reverse of `read_at`."""
    if swapped.any():
        values = np.where(swapped, values.byteswap(), values)
    _at_every_byte(data, values.dtype.str)[places] = values


@dataclass(frozen=True, eq=False)
class Runs:
    """Runs of vertices: each ring, line, arc or point. `start` and `stride` are in bytes.

    `straight` runs are joined by straight edges, and have their count just before their start.
    `ring` is 1 for the outer ring of a straight-edged polygon, -1 for its holes, and otherwise 0.
    """

    owner: Indices
    start: Indices
    count: Indices
    stride: Indices
    has_z: Mask
    swapped: Mask
    straight: Mask
    ring: Indices
    is_point: Mask

    def each(self, values: NDArray[Any]) -> NDArray[Any]:
        """A run's value for each of its vertices."""
        return np.repeat(values, self.count)


def _corrupt() -> ShiftFitError:
    return ShiftFitError("A geometry is not valid WKB. Save the layer anew, and try again.")


def find_runs(data: Bytes, offsets: Indices) -> Runs:
    """The runs of the geometries that start at some offsets."""
    try:
        return _walk(data, offsets)
    except IndexError:
        raise _corrupt() from None


def _walk(data: Bytes, offsets: Indices) -> Runs:
    owner = np.flatnonzero(np.diff(offsets))
    cursor, end = offsets[owner], offsets[owner + 1]
    rings = np.zeros(len(owner), np.intp)  # Still to come in the polygon that a cursor is in.
    code, swapped, opens = rings.copy(), rings.astype(bool), rings.astype(bool)
    numbers, flags = owner[:0], swapped[:0]
    found: list[tuple[NDArray[Any], ...]] = [(*[numbers] * 4, *[flags] * 3, numbers, flags)]
    while len(owner):
        fresh = rings == 0
        at = cursor[fresh]
        swapped[fresh] = data[at] == 0
        code[fresh] = read_at(data, "<u4", at + 1, swapped[fresh])
        cursor = cursor + HEADER * fresh
        dimensions, kind = np.divmod(code & 0xFFFF, 1000)
        has_z = (dimensions % 2 == 1) | (code & OLD_Z > 0)
        stride = 16 + 8 * has_z + 8 * ((dimensions >= 2) | (code & OLD_M > 0))

        single = kind == POINT
        count = np.where(single, 1, read_at(data, "<u4", cursor, swapped).astype(np.intp))
        cursor += COUNT * ~single
        # The points of a multipoint are one run, with their headers in between.
        cloud = (kind == MULTIPOINT) & (count > 0)
        if cloud.any():
            swapped[cloud] = data[cursor[cloud]] == 0
            stride += HEADER * cloud
        straight = ~fresh | (kind == LINE)
        is_run = straight | single | cloud | (kind == ARC)
        start, ring = cursor + HEADER * cloud, np.where(fresh, 0, np.where(opens, 1, -1))
        run = (owner, start, count, stride, has_z, swapped, straight, ring, single | cloud)
        found.append(tuple(column[is_run] for column in run))

        cursor += count * stride * is_run
        opens = fresh & ((kind == POLYGON) | (kind == TRIANGLE))
        rings = np.where(opens, count, rings - ~fresh)
        if (cursor > end).any() or ((kind < POINT) | (kind > TRIANGLE)).any():
            raise _corrupt()
        going = cursor < end
        owner, cursor, end, rings, code, swapped, opens = (
            column[going] for column in (owner, cursor, end, rings, code, swapped, opens)
        )
    return Runs(*map(np.concatenate, zip(*found)))
