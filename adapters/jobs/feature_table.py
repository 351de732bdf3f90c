"""Moving one table of a GeoPackage in place."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ...core.apply.geometries import coordinate_fields, move, positions
from ...core.arrays import Floats, Indices, Mask
from ...core.progress import Progress, prefetched
from ...core.report.handover import MovedLayer
from ..applying import Application
from .blobs import Blobs, bounds
from .rtree import SpatialIndex
from .skipping import SKIPPED, delete_skipped
from .sql import has_table, identifier, insert_numbers
from .tally import Tally

_BATCH_BYTES, _BATCH_ROWS = 2**20, 20_000
_FETCHED_ROWS = 256  # At most, and fewer at first, so that huge geometries cannot fill the memory.
_LONGEST_POINT = 128  # Bytes of a blob, with Z, M and an envelope.
_SAMPLED_ROWS = 500  # In which fields are compared with the coordinates.


@dataclass(frozen=True)
class FeatureTable:
    """A table or view, its geometry column, and what is applied to it."""

    name: str
    column: str
    application: Application

    def count(self, database: sqlite3.Connection) -> int:
        """The number of rows."""
        query = f"SELECT count(*) FROM {identifier(self.name)}"  # nosec B608
        return int(database.execute(query).fetchone()[0])

    def is_kept(self, layer: MovedLayer) -> bool:
        """Whether a layer's result stands, and is not refused for what lies outside."""
        return not (layer.outside and self.application.transformer.outside == "stop")


def move_table(
    database: sqlite3.Connection,
    table: FeatureTable,
    shown_as: str,
    count: int,
    srs_id: int,
    progress: Progress,
) -> MovedLayer:
    """Rewrite a table's geometries, its spatial index and its extent."""
    transformer = table.application.transformer
    stale = _coordinate_fields(database, table) if transformer.moves_positions else []
    tally, writer = Tally(shown_as, transformer), _Writer(database, table)

    def moved(rows: tuple[Indices, list[bytes]]) -> tuple[list[bytes], Floats, Mask]:
        blobs = Blobs.parse(rows[1])
        geometries, reach = move(blobs.geometries, transformer)
        tally.watch(blobs.geometries, geometries, reach, rows[0])
        boxes, is_kept = bounds(geometries), (reach == 0) | transformer.keeps_outside
        return blobs.replaced(geometries, boxes, srs_id), boxes, is_kept

    # Another thread moves the next batch while this one is written.
    with prefetched(moved, _batches(database, table), 1) as batches:
        for (ids, _), results in batches:
            progress(tally.features / count)
            if not (tally.outside and transformer.outside == "stop"):
                writer.write(ids, *results)
    writer.finish(srs_id, has_skipped=bool(tally.outside) and transformer.outside == "skip")
    tally.features = count  # Those without a geometry too.
    return tally.result(stale)


class _Writer:
    """Stores moved geometries, and keeps the index and the extent in step."""

    def __init__(self, database: sqlite3.Connection, table: FeatureTable) -> None:
        self._database, self._name = database, table.name
        index = f"rtree_{table.name}_{table.column}"
        self._index = SpatialIndex(database, index) if has_table(database, index) else None
        self._least, self._greatest = np.full(2, np.inf), np.full(2, -np.inf)
        # One statement that asks for each row's blob takes half the time of a statement for each.
        self._blobs: dict[int, bytes] = {}
        database.create_function("shiftfit_moved", 1, self._blobs.pop)
        name, column = identifier(table.name), identifier(table.column)
        self._update = (
            f"UPDATE {name} NOT INDEXED SET {column} = shiftfit_moved(_rowid_) "  # nosec B608
            f"WHERE _rowid_ BETWEEN ? AND ? AND {column} NOT NULL"
        )
        database.execute(f"CREATE TEMP TABLE {SKIPPED} (id INTEGER PRIMARY KEY)")

    def write(self, ids: Indices, blobs: list[bytes], boxes: Floats, is_kept: Mask) -> None:
        self._blobs.update(zip(ids.tolist(), blobs))
        self._database.execute(self._update, ids[[0, -1]].tolist())
        insert_numbers(self._database, SKIPPED, ids[~is_kept, None])
        is_placed = is_kept & ~np.isnan(boxes[:, 0])
        if is_placed.any():
            left, right, bottom, top = boxes.T[:, is_placed]
            self._least = np.minimum(self._least, [left.min(), bottom.min()])
            self._greatest = np.maximum(self._greatest, [right.max(), top.max()])
            if self._index:
                self._index.add(ids[is_placed], boxes[is_placed])

    def finish(self, srs_id: int, has_skipped: bool) -> None:
        if self._index:
            self._index.finish()
        if has_skipped:
            delete_skipped(self._database, self._name)
        self._database.execute(f"DROP TABLE temp.{SKIPPED}")
        record_extent(self._database, self._name, np.r_[self._least, self._greatest], srs_id)


def record_extent(database: sqlite3.Connection, name: str, extent: Floats, srs_id: int) -> None:
    """Give a layer its CRS, and its least x and y and greatest x and y if they are finite."""
    corners = extent.tolist() if np.isfinite(extent).all() else [None] * 4
    database.execute(
        "UPDATE gpkg_contents SET min_x = ?, min_y = ?, max_x = ?, max_y = ?, srs_id = ?, "
        "last_change = strftime('%Y-%m-%dT%H:%M:%fZ', 'now') WHERE table_name = ? COLLATE NOCASE",
        (*corners, srs_id, name),
    )
    query = "UPDATE gpkg_geometry_columns SET srs_id = ? WHERE table_name = ?"
    database.execute(query, (srs_id, name))


def _batches(
    database: sqlite3.Connection, table: FeatureTable
) -> Iterator[tuple[Indices, list[bytes]]]:
    """The rows that have a geometry. SQLite lets a scan's earlier rows be updated meanwhile."""
    name, column = identifier(table.name), identifier(table.column)
    cursor = database.execute(
        f"SELECT _rowid_, CAST({column} AS BLOB) FROM {name} NOT INDEXED "  # nosec B608
        f"WHERE {column} NOT NULL"
    )
    ids: list[int] = []
    blobs: list[bytes] = []
    size = 0
    while rows := cursor.fetchmany(min(len(ids) + 1, _FETCHED_ROWS)):
        new_ids, new_blobs = zip(*rows)
        ids += new_ids
        blobs += new_blobs
        size += sum(map(len, new_blobs))
        if size > _BATCH_BYTES or len(ids) >= _BATCH_ROWS:
            yield np.array(ids), blobs
            ids, blobs, size = [], [], 0
    if ids:
        yield np.array(ids), blobs


def _coordinate_fields(database: sqlite3.Connection, table: FeatureTable) -> list[str]:
    """The fields that equal the coordinates of the table's first points."""
    query = "SELECT name FROM pragma_table_info(?) WHERE NOT pk AND name != ? COLLATE NOCASE"
    names = [name for (name,) in database.execute(query, (table.name, table.column))]
    column = identifier(table.column)
    numbers = "".join(f", nullif(CAST({identifier(name)} AS REAL), 0)" for name in names)
    rows = database.execute(
        f"SELECT CAST({column} AS BLOB){numbers} FROM {identifier(table.name)} "  # nosec B608
        f"WHERE length({column}) < {_LONGEST_POINT} AND _rowid_ IN "
        f"(SELECT _rowid_ FROM {identifier(table.name)} LIMIT {_SAMPLED_ROWS})"
    ).fetchall()
    if not rows:
        return []
    blobs, *columns = zip(*rows)
    values = {name: np.array(found, float) for name, found in zip(names, columns)}
    return coordinate_fields(values, positions(Blobs.parse(blobs).geometries)[:2])
