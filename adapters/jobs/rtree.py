"""Filling a GeoPackage's spatial index in bulk, by Sort-Tile-Recursive packing.

Inserting row by row takes several times as long as moving the features. So, as GDAL does, this
writes the nodes into the tables behind SQLite's R*Tree: NAME_node, NAME_rowid and NAME_parent.
A node is its depth (in the root only), its count of cells, and the cells, all big-endian.
"""

from __future__ import annotations

import math
import sqlite3
import struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core.arrays import Floats, Indices
from .sql import identifier, insert_numbers

Cells = NDArray[Any]

_CELL = np.dtype([("id", ">i8"), ("box", ">f4", 4)])
_HEADER = struct.Struct(">HH")
_ROOT = 1
_PACKED_TOGETHER = 250_000  # More would make a slightly better index, and take more memory.


class SpatialIndex:
    """Empties an index, takes the boxes of all features, and is whole again after `finish`."""

    def __init__(self, database: sqlite3.Connection, name: str) -> None:
        self._database = database
        self._nodes, self._rows, self._parents = (
            identifier(f"{name}_{part}") for part in ("node", "rowid", "parent")
        )
        query = f"SELECT length(data) FROM {self._nodes}"  # nosec B608
        self._node_bytes: int = database.execute(query).fetchone()[0]
        self._capacity = (self._node_bytes - _HEADER.size) // _CELL.itemsize
        self._next_node = _ROOT + 1
        self._waiting: list[Cells] = []
        self._leaves: list[Cells] = []
        for table in (self._nodes, self._rows, self._parents):
            database.execute(f"DELETE FROM {table}")  # nosec B608

    def add(self, ids: Indices, boxes: Floats) -> None:
        """Index features by their least x, greatest x, least y and greatest y."""
        if sum(map(len, self._waiting)) > _PACKED_TOGETHER:
            self._leaves.append(self._packed(_joined(self._waiting), 0))
            self._waiting = []
        outwards = np.array([-1, 1, -1, 1], np.float32)
        rounded = boxes.astype(np.float32)
        is_inside = (rounded - boxes) * outwards < 0
        rounded[is_inside] = np.nextafter(rounded, outwards * np.inf)[is_inside]
        self._waiting.append(_cells(ids, rounded))

    def finish(self) -> None:
        """Build the levels above the leaves."""
        cells, depth = _joined(self._waiting), 0
        if self._leaves:
            cells, depth = _joined([*self._leaves, self._packed(cells, 0)]), 1
        while len(cells) > self._capacity:
            cells, depth = self._packed(cells, depth), depth + 1
        self._write(np.array([_ROOT]), cells, depth, depth)

    def _packed(self, cells: Cells, depth: int) -> Cells:
        """Write nodes of neighbouring cells, and return the cells of those nodes."""
        if not len(cells):
            return cells
        capacity, boxes = self._capacity, cells["box"].astype(np.float32)
        strip = np.empty(len(cells), np.uint16)
        per_strip = capacity * math.ceil(math.sqrt(len(cells) / capacity))
        strip[np.argsort(boxes[:, 0] + boxes[:, 1])] = np.arange(len(cells)) // per_strip
        order = np.argsort(boxes[:, 2] + boxes[:, 3])
        order = order[np.argsort(strip[order], kind="stable")]
        firsts = np.arange(0, len(cells), capacity)
        numbers = self._next_node + np.arange(len(firsts))
        self._write(numbers, cells.take(order), depth)
        self._next_node += len(firsts)
        extremes = zip((np.minimum, np.maximum) * 2, boxes.T)
        covers = [extreme.reduceat(edges[order], firsts) for extreme, edges in extremes]
        return _cells(numbers, np.transpose(covers))

    def _write(self, numbers: Indices, cells: Cells, depth: int, stated_depth: int = 0) -> None:
        """Store nodes that are filled with cells in turn, and which node holds each cell."""
        data, size = cells.tobytes(), self._capacity * _CELL.itemsize
        parts = (data[start : start + size] for start in range(0, len(numbers) * size, size))
        nodes = (
            (_HEADER.pack(stated_depth, len(part) // _CELL.itemsize) + part).ljust(
                self._node_bytes, b"\0"
            )
            for part in parts
        )
        insert = f"INSERT INTO {self._nodes} VALUES (?, ?)"  # nosec B608
        self._database.executemany(insert, zip(numbers.tolist(), nodes))
        ids = cells["id"].astype(np.int64)
        order = np.argsort(ids)
        links = np.stack([ids[order], numbers[order // self._capacity]], axis=1)
        insert_numbers(self._database, self._parents if depth else self._rows, links)


def _cells(ids: Indices, boxes: NDArray[Any]) -> Cells:
    cells = np.empty(len(ids), _CELL)
    cells["id"], cells["box"] = ids, boxes
    return cells


def _joined(parts: list[Cells]) -> Cells:
    """Plain concatenation would change the byte order to the machine's."""
    return np.frombuffer(b"".join(part.tobytes() for part in parts), _CELL)
