"""Finding, reading and replacing the coordinates of many WKB geometries at once.

WKB lists its parts in order, each after its own header, so one cursor a geometry finds every run
of vertices without a stack. All cursors advance together, a header or a ring at a time.
"""

from __future__ import annotations

import struct
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Callable

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Indices, Mask, blocks, expand, to_complex
from ..errors import ShiftFitError

Bytes = NDArray[np.uint8]

MULTI_KINDS = {1: 4, 2: 5, 3: 6, 8: 11, 9: 11, 10: 12}
"""For each kind of single geometry, the kind that holds several."""

_POINT, _LINE, _POLYGON, _MULTIPOINT, _COLLECTION, _ARC, _TRIANGLE = 1, 2, 3, 4, 7, 8, 17
_OLD_Z, _OLD_M = 0x80000000, 0x40000000
_HEADER, _COUNT = 5, 4
_BLOCK = 16384  # Vertices whose arrays stay in the processor's cache.
_ALL = slice(None)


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

    @classmethod
    def of_points(cls, points: Floats) -> Geometries:
        """From (2 or 3, n) coordinates. A point whose x or y is NaN has no geometry."""
        axes, is_known = len(points), ~np.isnan(points[:2]).any(axis=0)
        layout = np.dtype([("order", "u1"), ("code", "<u4"), ("values", "<f8", axes)])
        records = np.ones(np.count_nonzero(is_known), layout)
        records["code"], records["values"] = _POINT + 1000 * (axes - 2), points.T[is_known]
        return cls(records.view(np.uint8), np.cumsum(np.r_[0, is_known * layout.itemsize]))

    @classmethod
    def of_rings(cls, *rings: Floats) -> Geometries:
        """A polygon from each closed ring, (2, n)."""
        headers = (struct.pack("<BIII", 1, _POLYGON, 1, ring.shape[1]) for ring in rings)
        return cls.join([h + ring.T.astype("<f8").tobytes() for h, ring in zip(headers, rings)])

    @classmethod
    def absent(cls, count: int) -> Geometries:
        """For rows without geometry."""
        return cls(np.empty(0, np.uint8), np.zeros(count + 1, np.intp))

    def part(self, rows: slice) -> Geometries:
        """A stretch of the geometries."""
        offsets = self.offsets[rows.start : rows.stop + 1]
        return Geometries(self.data[offsets[0] : offsets[-1]], offsets - offsets[0])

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
        start, count, stride = (v[runs.count > 0] for v in (runs.start, runs.count, runs.stride))
        steps, last = np.repeat(stride, count), start + (count - 1) * stride
        steps[np.cumsum(count) - count] = start - np.r_[0, last][:-1]  # The jumps between runs.
        return np.cumsum(steps, out=steps)

    @cached_property
    def _swapped(self) -> Mask:
        runs = self.runs
        return runs.each(runs.swapped) if runs.swapped.any() else np.zeros(len(self.places), bool)

    @cached_property
    def _has_z(self) -> Mask:
        return self.runs.each(self.runs.has_z)

    def xy(self, block: slice = _ALL) -> Floats:
        """Every vertex, or a block of them, (2, n). An empty point is NaN."""
        pairs = _read(self.data, "<c16", self.places[block], self._swapped[block])
        return pairs.view("<f8").reshape(-1, 2).T

    def z(self, block: slice = _ALL) -> Floats:
        """Their heights; NaN where a vertex has none."""
        places, has_z = self.places[block], self._has_z[block]
        heights = np.full(len(places), np.nan)
        heights[has_z] = _read(self.data, "<f8", places[has_z] + 16, self._swapped[block][has_z])
        return heights

    def xyz(self, block: slice = _ALL) -> Floats:
        """Both, (3, n)."""
        return np.vstack([self.xy(block), self.z(block)])

    def with_values(self, values: Floats) -> Geometries:
        """A copy with new coordinates, (2 or 3, n). A vertex without a height gets none."""
        return self.with_values_from(lambda block: values[:, block])

    def with_values_from(self, values_of: Callable[[slice], Floats]) -> Geometries:
        """The same, from a function that is asked for a block of vertices at a time."""
        data = self.data.copy()
        for block in blocks(len(self.places), _BLOCK):
            values, places, swapped = values_of(block), self.places[block], self._swapped[block]
            _write(data, places, to_complex(values[:2]), swapped)
            if len(values) == 3:
                has_z = self._has_z[block]
                _write(data, places[has_z] + 16, values[2, has_z], swapped[has_z])
        copy = Geometries(data, self.offsets)
        vars(copy).update(runs=self.runs, places=self.places)  # It need not be parsed again.
        return copy

    @cached_property
    def codes(self) -> Indices:
        """The ISO code of each geometry's type; 0 where there is no geometry."""
        is_present, codes = np.diff(self.offsets) > 0, np.zeros(len(self), np.intp)
        starts = self.offsets[:-1][is_present]
        own = _read(self.data, "<u4", starts + 1, self.data[starts] == 0)
        codes[is_present] = (own & 0xFFFF) + 1000 * (own & _OLD_Z > 0) + 2000 * (own & _OLD_M > 0)
        return codes

    @property
    def is_filled(self) -> Mask:
        """Which geometries have a vertex."""
        runs, is_filled = self.runs, np.zeros(len(self), bool)
        has_vertex = runs.count > 0
        lone = np.flatnonzero(runs.is_point & (runs.count == 1))
        has_vertex[lone] = ~np.isnan(_read(self.data, "<f8", runs.start[lone], runs.swapped[lone]))
        is_filled[runs.owner[has_vertex]] = True
        return is_filled

    @cached_property
    def types(self) -> set[int]:
        """The ISO codes that occur, those of empty geometries aside."""
        return set(np.flatnonzero(np.bincount(self.codes[self.is_filled])).tolist())

    @property
    def part_counts(self) -> Indices:
        """How many parts each geometry has."""
        counts = (self.codes > 0).astype(np.intp)
        is_multi = np.isin(self.codes % 1000, [*MULTI_KINDS.values(), _COLLECTION])
        starts = self.offsets[:-1][is_multi]
        counts[is_multi] = _read(self.data, "<u4", starts + _HEADER, self.data[starts] == 0)
        return counts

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
        """The geometries with each single point, line or polygon made a multi-part."""
        kinds = self.codes % 1000
        single = np.flatnonzero(np.isin(kinds, list(MULTI_KINDS)))
        if not len(single):
            return self
        wider = np.array([MULTI_KINDS.get(kind, kind) for kind in range(_TRIANGLE + 1)])
        headers = np.ones(len(single), dtype=[("order", "u1"), ("code", "<u4"), ("parts", "<u4")])
        headers["code"] = (self.codes + wider[kinds] - kinds)[single]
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
    code, swapped, opens = rings.copy(), rings.astype(bool), rings.astype(bool)
    numbers, flags = owner[:0], swapped[:0]
    found: list[tuple[NDArray[Any], ...]] = [(*[numbers] * 4, *[flags] * 3, numbers, flags)]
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
        start, ring = cursor + _HEADER * cloud, np.where(fresh, 0, np.where(opens, 1, -1))
        run = (owner, start, count, stride, has_z, swapped, straight, ring, single | cloud)
        found.append(tuple(column[is_run] for column in run))

        cursor += count * stride * is_run
        opens = fresh & ((kind == _POLYGON) | (kind == _TRIANGLE))
        rings = np.where(opens, count, rings - ~fresh)
        if (cursor > end).any() or ((kind < _POINT) | (kind > _TRIANGLE)).any():
            raise _corrupt()
        going = cursor < end
        owner, cursor, end, rings, code, swapped, opens = (
            column[going] for column in (owner, cursor, end, rings, code, swapped, opens)
        )
    return Runs(*map(np.concatenate, zip(*found)))
