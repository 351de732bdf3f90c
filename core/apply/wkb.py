"""Reading and replacing the coordinates of many WKB geometries at once."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Callable

import numpy as np

from ..arrays import Floats, Indices, Mask, blocks, expand, to_complex
from .wkb_runs import (
    COLLECTION,
    COUNT,
    HEADER,
    OLD_M,
    OLD_Z,
    POINT,
    POLYGON,
    TRIANGLE,
    Bytes,
    Runs,
    find_runs,
    read_at,
    write_at,
)

MULTI_KINDS = {1: 4, 2: 5, 3: 6, 8: 11, 9: 11, 10: 12}
"""For each kind of single geometry, the kind that holds several."""

_BLOCK = 16384  # Vertices whose arrays stay in the processor's cache.
_ALL = slice(None)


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
        records["code"], records["values"] = POINT + 1000 * (axes - 2), points.T[is_known]
        return cls(records.view(np.uint8), np.cumsum(np.r_[0, is_known * layout.itemsize]))

    @classmethod
    def of_rings(cls, *rings: Floats) -> Geometries:
        """A polygon from each closed ring, (2, n)."""
        headers = (struct.pack("<BIII", 1, POLYGON, 1, ring.shape[1]) for ring in rings)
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
        return find_runs(self.data, self.offsets)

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
        pairs = read_at(self.data, "<c16", self.places[block], self._swapped[block])
        return pairs.view("<f8").reshape(-1, 2).T

    def z(self, block: slice = _ALL) -> Floats:
        """Their heights; NaN where a vertex has none."""
        places, has_z = self.places[block], self._has_z[block]
        heights = np.full(len(places), np.nan)
        heights[has_z] = read_at(self.data, "<f8", places[has_z] + 16, self._swapped[block][has_z])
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
            write_at(data, places, to_complex(values[:2]), swapped)
            if len(values) == 3:
                has_z = self._has_z[block]
                write_at(data, places[has_z] + 16, values[2, has_z], swapped[has_z])
        copy = Geometries(data, self.offsets)
        vars(copy).update(runs=self.runs, places=self.places)  # It need not be parsed again.
        return copy

    @cached_property
    def codes(self) -> Indices:
        """The ISO code of each geometry's type; 0 where there is no geometry."""
        is_present, codes = np.diff(self.offsets) > 0, np.zeros(len(self), np.intp)
        starts = self.offsets[:-1][is_present]
        own = read_at(self.data, "<u4", starts + 1, self.data[starts] == 0)
        codes[is_present] = (own & 0xFFFF) + 1000 * (own & OLD_Z > 0) + 2000 * (own & OLD_M > 0)
        return codes

    @property
    def is_filled(self) -> Mask:
        """Which geometries have a vertex."""
        runs, is_filled = self.runs, np.zeros(len(self), bool)
        has_vertex = runs.count > 0
        lone = np.flatnonzero(runs.is_point & (runs.count == 1))
        has_vertex[lone] = ~np.isnan(
            read_at(self.data, "<f8", runs.start[lone], runs.swapped[lone])
        )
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
        is_multi = np.isin(self.codes % 1000, [*MULTI_KINDS.values(), COLLECTION])
        starts = self.offsets[:-1][is_multi]
        counts[is_multi] = read_at(self.data, "<u4", starts + HEADER, self.data[starts] == 0)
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
        middle = sum(read_at(self.data, "<f8", end, swapped) for end in ends) / 2
        added = np.where(swapped, middle.byteswap(), middle).view(np.uint8)  # type: ignore[union-attr]

        data, grown = self.data.copy(), np.unique(run)
        counts = runs.count[grown] + np.bincount(run)[grown]
        write_at(data, runs.start[grown] - COUNT, counts.astype("<u4"), runs.swapped[grown])
        growth = np.bincount(runs.owner[run] + 1, strides, len(self.offsets)).astype(np.intp)
        data = np.insert(data, np.repeat(places + strides, strides), added)
        return Geometries(data, self.offsets + np.cumsum(growth))

    def as_multi(self) -> Geometries:
        """The geometries with each single point, line or polygon made a multi-part."""
        kinds = self.codes % 1000
        single = np.flatnonzero(np.isin(kinds, list(MULTI_KINDS)))
        if not len(single):
            return self
        wider = np.array([MULTI_KINDS.get(kind, kind) for kind in range(TRIANGLE + 1)])
        headers = np.ones(len(single), dtype=[("order", "u1"), ("code", "<u4"), ("parts", "<u4")])
        headers["code"] = (self.codes + wider[kinds] - kinds)[single]
        size = headers.itemsize
        data = np.insert(self.data, np.repeat(self.offsets[single], size), headers.view(np.uint8))
        growth = np.bincount(single + 1, minlength=len(self.offsets)) * size
        return Geometries(data, self.offsets + np.cumsum(growth))
