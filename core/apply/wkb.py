"""Finding, reading and replacing the coordinates of many WKB geometries at once.

WKB lists its parts in order, each after its own header, so one cursor a geometry finds every run
of vertices without a stack. All cursors advance together, a header or a ring at a time.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Indices, Mask, expand
from ..errors import ShiftFitError

Bytes = NDArray[np.uint8]

_POINT, _LINE, _POLYGON, _MULTIPOINT, _ARC, _TRIANGLE = 1, 2, 3, 4, 8, 17
_OLD_Z, _OLD_M = 0x80000000, 0x40000000
_HEADER, _COUNT = 5, 4


def _at_every_byte(data: Bytes, kind: str) -> NDArray[Any]:
    """A view whose item i starts at byte i, since nothing in WKB is aligned."""
    count = max(len(data) - np.dtype(kind).itemsize + 1, 0)
    return np.ndarray((count,), kind, data, strides=(1,))


def _read(data: Bytes, kind: str, places: Indices, swapped: Mask) -> NDArray[Any]:
    values = _at_every_byte(data, kind)[places]
    if swapped.any():
        values[swapped] = values[swapped].byteswap()
    return values


def _write(data: Bytes, places: Indices, values: NDArray[Any], swapped: Mask) -> None:
    if swapped.any():
        values = np.where(swapped, values.byteswap(), values)
    _at_every_byte(data, values.dtype.str)[places] = values


@dataclass(frozen=True, eq=False)
class Runs:
    """Runs of vertices: each ring, line, arc or point. `start` and `stride` are in bytes.

    `straight` runs are joined by straight edges, and have their count just before their start.
    """

    owner: Indices
    start: Indices
    count: Indices
    stride: Indices
    has_z: Mask
    swapped: Mask
    straight: Mask

    def each(self, values: NDArray[Any]) -> NDArray[Any]:
        """A run's value for each of its vertices."""
        return np.repeat(values, self.count)


@dataclass(frozen=True, eq=False)
class Geometries:
    """Geometry i is `data[offsets[i]:offsets[i + 1]]`; a null geometry has no bytes."""

    data: Bytes
    offsets: Indices

    @classmethod
    def join(cls, parts: Sequence[bytes]) -> Geometries:
        """From one WKB a geometry."""
        offsets = np.cumsum([0, *map(len, parts)])
        return cls(np.frombuffer(b"".join(parts), np.uint8), offsets)

    def split(self) -> list[bytes]:
        """To one WKB a geometry."""
        data, offsets = self.data.tobytes(), self.offsets.tolist()
        return [data[start:end] for start, end in zip(offsets, offsets[1:])]

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @cached_property
    def runs(self) -> Runs:
        """Where the vertices are."""
        try:
            return _find_runs(self.data, self.offsets)
        except IndexError:
            raise _corrupt() from None

    @cached_property
    def places(self) -> Indices:
        """The byte at which each vertex starts."""
        runs = self.runs
        return expand(runs.start, runs.count, runs.stride)

    @cached_property
    def _swapped(self) -> Mask:
        runs = self.runs
        return runs.each(runs.swapped) if runs.swapped.any() else np.zeros(len(self.places), bool)

    def xy(self) -> Floats:
        """Every vertex, (2, n). An empty point is NaN."""
        return _read(self.data, "<c16", self.places, self._swapped).view("<f8").reshape(-1, 2).T

    def z(self) -> Floats:
        """Every vertex's height. All must have one."""
        return _read(self.data, "<f8", self.places + 16, self._swapped)

    def with_values(self, values: Floats, first_axis: int = 0) -> Geometries:
        """A copy in which every vertex has new x and y or, from `first_axis` 2, a new z."""
        data = self.data.copy()
        kind = "<c16" if len(values) == 2 else "<f8"
        packed = np.stack(list(values), axis=1).astype("<f8", copy=False).view(kind)[:, 0]
        _write(
            data, self.places + 8 * first_axis if first_axis else self.places, packed, self._swapped
        )
        return Geometries(data, self.offsets)

    def with_midpoints(self, vertices: Indices) -> Geometries:
        """A copy with a vertex added halfway along the edges that start at some vertices.

        Z and M are halved too. The midpoint is the same to the last bit from either end.
        """
        runs = self.runs
        run = runs.each(np.arange(len(runs.count)))[vertices]
        order = np.argsort(self.places[vertices])
        run, places = run[order], self.places[vertices[order]]
        strides = runs.stride[run]
        numbers = expand(places, strides // 8, 8)
        swapped = np.repeat(runs.swapped[run], strides // 8)
        ends = (numbers, numbers + np.repeat(strides, strides // 8))
        middle = sum(_read(self.data, "<f8", end, swapped) for end in ends) / 2
        added = np.where(swapped, middle.byteswap(), middle).view(np.uint8)  # type: ignore[union-attr]

        data, grown = self.data.copy(), np.unique(run)
        counts = runs.count[grown] + np.bincount(run)[grown]
        _write(data, runs.start[grown] - _COUNT, counts.astype("<u4"), runs.swapped[grown])
        growth = np.bincount(runs.owner[run] + 1, strides, len(self.offsets)).astype(np.intp)
        data = np.insert(data, np.repeat(places + strides, strides), added)
        return Geometries(data, self.offsets + np.cumsum(growth))

    def as_multi(self) -> Geometries:
        """A copy of little-endian ISO WKB in which each line or polygon is a multi-part."""
        present = np.flatnonzero(np.diff(self.offsets))
        codes = _at_every_byte(self.data, "<u4")[self.offsets[present] + 1]
        is_single = np.isin(codes % 1000, (_LINE, _POLYGON))
        single = present[is_single]
        headers = np.ones(len(single), dtype=[("order", "u1"), ("code", "<u4"), ("parts", "<u4")])
        headers["code"] = codes[is_single] + 3
        size = headers.itemsize
        data = np.insert(self.data, np.repeat(self.offsets[single], size), headers.view(np.uint8))
        growth = np.bincount(single + 1, minlength=len(self.offsets)) * size
        return Geometries(data, self.offsets + np.cumsum(growth))


def _corrupt() -> ShiftFitError:
    return ShiftFitError("A geometry is not valid WKB. Save the layer anew, and try again.")


def _find_runs(data: Bytes, offsets: Indices) -> Runs:
    owner = np.flatnonzero(np.diff(offsets))
    cursor, end = offsets[owner], offsets[owner + 1]
    rings = np.zeros(len(owner), np.intp)  # Still to come in the polygon that a cursor is in.
    code, swapped = rings.copy(), rings.astype(bool)
    found: list[tuple[NDArray[Any], ...]] = [(*[owner[:0]] * 4, *[swapped[:0]] * 3)]
    while len(owner):
        fresh = rings == 0
        at = cursor[fresh]
        swapped[fresh] = data[at] == 0
        code[fresh] = _read(data, "<u4", at + 1, swapped[fresh])
        cursor = cursor + _HEADER * fresh
        dimensions, kind = np.divmod(code & 0xFFFF, 1000)
        has_z = (dimensions % 2 == 1) | (code & _OLD_Z > 0)
        stride = 16 + 8 * has_z + 8 * ((dimensions >= 2) | (code & _OLD_M > 0))

        single = kind == _POINT
        count = np.where(single, 1, _read(data, "<u4", cursor, swapped).astype(np.intp))
        cursor += _COUNT * ~single
        # The points of a multipoint are one run, with their headers in between.
        cloud = (kind == _MULTIPOINT) & (count > 0)
        if cloud.any():
            swapped[cloud] = data[cursor[cloud]] == 0
            stride += _HEADER * cloud
        straight = ~fresh | (kind == _LINE)
        is_run = straight | single | cloud | (kind == _ARC)
        run = (owner, cursor + _HEADER * cloud, count, stride, has_z, swapped, straight)
        found.append(tuple(column[is_run] for column in run))

        cursor += count * stride * is_run
        opens = fresh & ((kind == _POLYGON) | (kind == _TRIANGLE))
        rings = np.where(opens, count, rings - ~fresh)
        if (cursor > end).any() or ((kind < _POINT) | (kind > _TRIANGLE)).any():
            raise _corrupt()
        going = cursor < end
        owner, cursor, end, rings, code, swapped = (
            column[going] for column in (owner, cursor, end, rings, code, swapped)
        )
    return Runs(*map(np.concatenate, zip(*found)))
