"""Moving one table of a GeoPackage in place."""

from __future__ import annotations

import sqlite3
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ...core.apply.geometries import coordinate_fields, move, positions
from ...core.arrays import Floats, Indices
from ...core.errors import ShiftFitError
from ...core.progress import Progress
from ...core.report.handover import MovedLayer
from ...core.wording import listed
from ..applying import Application
from .blobs import Blobs, bounds
from .rtree import SpatialIndex
from .sql import has_table, identifier, insert_numbers, rows_of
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
    transformer, tally = (
        table.application.transformer,
        Tally(shown_as, table.application.transformer),
    )
    name, column = identifier(table.name), identifier(table.column)
    stale = _coordinate_fields(database, table) if transformer.moves_positions else []
    index_name = f"rtree_{table.name}_{table.column}"
    index = SpatialIndex(database, index_name) if has_table(database, index_name) else None
    least, greatest = np.full((2, 2), np.nan)
    database.execute("CREATE TEMP TABLE shiftfit_skipped (id INTEGER PRIMARY KEY)")
    # One statement that asks for each row's blob takes half the time of a statement for each.
    pending: dict[int, bytes] = {}
    database.create_function("shiftfit_moved", 1, pending.pop)
    update = (
        f"UPDATE {name} NOT INDEXED SET {column} = shiftfit_moved(_rowid_) "  # nosec B608
        f"WHERE _rowid_ BETWEEN ? AND ? AND {column} NOT NULL"
    )
    for ids, blobs in _batches(database, table):
        progress(tally.features / count)
        moved, reach = move(blobs.geometries, transformer)
        tally.watch(blobs.geometries, moved, reach, ids)
        if tally.outside and transformer.outside == "stop":
            continue
        boxes, is_kept = bounds(moved), (reach == 0) | transformer.keeps_outside
        pending.update(zip(ids.tolist(), blobs.replaced(moved, boxes, srs_id)))
        database.execute(update, ids[[0, -1]].tolist())
        insert_numbers(database, "shiftfit_skipped", ids[~is_kept, None])
        is_placed = is_kept & ~np.isnan(boxes[:, 0])
        least = np.fmin(least, boxes[is_placed, ::2].min(axis=0, initial=np.inf))
        greatest = np.fmax(greatest, boxes[is_placed, 1::2].max(axis=0, initial=-np.inf))
        if index:
            index.add(ids[is_placed], boxes[is_placed])
    if index:
        index.finish()
    if tally.outside and transformer.outside == "skip":
        _delete_skipped(database, table.name)
    database.execute("DROP TABLE temp.shiftfit_skipped")
    record_extent(database, table.name, np.array([*least, *greatest]), srs_id)
    tally.features = count  # Those without a geometry too.
    return tally.result(stale)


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


def _batches(database: sqlite3.Connection, table: FeatureTable) -> Iterator[tuple[Indices, Blobs]]:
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
            yield np.array(ids), Blobs.parse(blobs)
            ids, blobs, size = [], [], 0
    if ids:
        yield np.array(ids), Blobs.parse(blobs)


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


def _delete_skipped(database: sqlite3.Connection, name: str) -> None:
    """Leave features out, with their links. A row that a foreign key refers to cannot go."""

    def broken_keys() -> Counter[str]:
        return Counter(row[0] for row in database.execute("PRAGMA foreign_key_check"))

    broken = broken_keys()
    columns = (
        "mapping_table_name, base_table_name, base_primary_column, "
        "related_table_name, related_primary_column"
    )
    for mapping, *ends in rows_of(database, "gpkgext_relations", columns):
        for link, end, key in zip(("base_id", "related_id"), ends[::2], ends[1::2]):
            if end.lower() == name.lower():
                database.execute(
                    f"DELETE FROM {identifier(mapping)} WHERE {link} IN (SELECT {identifier(key)} "  # nosec B608
                    f"FROM {identifier(name)} WHERE _rowid_ IN shiftfit_skipped)"
                )
                _recount(database, mapping)
    if has_table(database, "gpkg_metadata_reference"):
        database.execute(
            "DELETE FROM gpkg_metadata_reference "
            "WHERE table_name = ? COLLATE NOCASE AND row_id_value IN shiftfit_skipped",
            (name,),
        )
    database.execute(f"DELETE FROM {identifier(name)} WHERE _rowid_ IN shiftfit_skipped")  # nosec B608
    _recount(database, name)
    if orphans := broken_keys() - broken:
        raise ShiftFitError(
            f"Rows of {listed(list(orphans))} refer to its features outside the hull, so those "
            "cannot be left out. Widen BUFFER, or set OUTSIDE to fallback."
        )


def _recount(database: sqlite3.Connection, name: str) -> None:
    """Bring GDAL's record of a table's number of rows up to date."""
    if has_table(database, "gpkg_ogr_contents"):
        database.execute(
            "UPDATE gpkg_ogr_contents "  # nosec B608
            f"SET feature_count = (SELECT count(*) FROM {identifier(name)}) "
            "WHERE table_name = ? COLLATE NOCASE",
            (name,),
        )
