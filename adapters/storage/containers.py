"""Changing a GeoPackage or SQLite file in place, through SQLite, so that it may be open elsewhere.

Each change is a context manager. Entering it locks the file and does what can still be undone;
leaving it without an error commits.
"""

from __future__ import annotations

import os
import re
import shutil
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from osgeo import gdal

from ...core.errors import ShiftFitError
from ..compat import close_dataset
from ..file_location import FileLocation
from ..gdal_calls import (
    captured_messages,
    configured,
    gdal_errors_as,
    require_ok,
    require_result,
    selected,
)
from ..gdal_layers import layer_of
from .location import Staged

STYLES = "layer_styles"
_BOOKKEEPING = ("gpkg_", "rtree_", "sqlite_")
_DOCUMENTS = "FROM gpkg_metadata JOIN gpkg_metadata_reference ON id = md_file_id"
_SIGNATURE_ITEM = re.compile('<MDI key="SHIFTFIT_OUTPUT">(.*?)</MDI>')
_WAIT_SECONDS = 5  # For another program's lock.
_IN_USE = "Another program is using it: save the edits or close it there, or choose another file."


@contextmanager
def _database(path: Path) -> Iterator[sqlite3.Connection]:
    """A connection, which also rolls back what a killed writer left in the journal."""
    try:
        with closing(sqlite3.connect(path, _WAIT_SECONDS, isolation_level=None)) as database:
            yield database
    except sqlite3.Error as error:
        remedy = _IN_USE if "locked" in str(error) else "Choose another file."
        raise ShiftFitError(f"Cannot write {path}: {error}. {remedy}") from None


def is_database(path: Path) -> bool:
    """Whether a file exists that must be changed through SQLite."""
    return FileLocation(path).is_container and path.is_file() and path.stat().st_size > 0


def tables_of(path: Path) -> dict[str, str]:
    """The tables of an existing container, in lower case, with their signatures."""
    if not is_database(path):
        return {}
    with _database(path) as database:
        query = "SELECT lower(name), '' FROM sqlite_master WHERE type IN ('table', 'view')"
        found = dict(database.execute(query))
        if "gpkg_contents" in found:
            found.update(database.execute("SELECT table_name, description FROM gpkg_contents"))
        if {"gpkg_metadata", "gpkg_metadata_reference"} <= found.keys():
            for table, document in database.execute(f"SELECT table_name, metadata {_DOCUMENTS}"):
                if table and (item := _SIGNATURE_ITEM.search(str(document))):
                    found[table] = item[1]
        if "geometry_columns" in found:
            del found["geometry_columns"]
            found.pop("spatial_ref_sys", None)
    return {k.lower(): text or "" for k, text in found.items() if not k.startswith(_BOOKKEEPING)}


def count_rows(path: Path, table: str) -> int:
    """The rows that a table really has."""
    with _database(path) as database:
        return int(database.execute(f"SELECT count(*) FROM {_name(table)}").fetchone()[0])  # nosec


def require_unlocked(path: Path, lock: str = "IMMEDIATE") -> None:
    """Refuse a container that another program is writing or, for an EXCLUSIVE lock, reading."""
    with _database(path) as database:
        database.execute(f"BEGIN {lock}")


def _require_room(target: Path, staged: Sequence[Path]) -> None:
    """Meet a full disk now, and not at the commit, when other outputs are already in place."""
    added = sum(path.stat().st_size for path in staged)
    if shutil.disk_usage(target.parent).free < 2 * added:  # The journal takes as much again.
        raise ShiftFitError(f"Cannot write {target}: the disk is full. Make room on it.")
    if os.name == "posix":  # A sparse file shows at no cost whether a file may be that large.
        probe = staged[0].with_name(f"{staged[0].name}-room")
        try:
            with probe.open("wb") as file:
                file.truncate(target.stat().st_size + added)
        finally:
            probe.unlink(missing_ok=True)


@contextmanager
def overwritten(target: Path, new: Path) -> Iterator[None]:
    """Give `target` the whole content of `new`."""

    def refuse_to_wait(status: int, *_: int) -> None:
        if status not in (0, 101):  # SQLITE_OK and SQLITE_DONE.
            raise sqlite3.OperationalError("database is locked")

    with _database(new) as source, _database(target) as database:
        database.execute("BEGIN EXCLUSIVE")
        (size,), (mode,) = (
            database.execute(f"PRAGMA {name}").fetchone() for name in ("page_size", "journal_mode")
        )
        if mode == "wal" and source.execute("PRAGMA page_size").fetchone() != (size,):
            source.executescript(f"PRAGMA journal_mode = DELETE; PRAGMA page_size = {size}; VACUUM")
        _require_room(target, [new])
        yield
        database.execute("ROLLBACK")
        source.backup(database, progress=refuse_to_wait)


@contextmanager
def layers_added(target: Path, layers: dict[str, Staged]) -> Iterator[None]:
    """Copy staged layers into `target` under the given names, over any tables of those names."""
    complaint = f"Cannot add a layer to {next(iter(layers.values())).place.path}"
    _require_room(target, [staged.path for staged in layers.values()])
    require_unlocked(target, "EXCLUSIVE")
    with gdal_errors_as(complaint):
        dataset = require_result(gdal.OpenEx(str(target), gdal.OF_VECTOR | gdal.OF_UPDATE))
    try:
        # GDAL's threads would build the spatial index outside the transaction.
        with gdal_errors_as(complaint), configured({"OGR_GPKG_ALLOW_THREADED_RTREE": "NO"}):
            require_ok(dataset.StartTransaction())
            # GDAL's own BEGIN takes no lock, so a reader could still make the commit fail.
            _execute(dataset, "END", "BEGIN EXCLUSIVE")
            for name, staged in layers.items():
                _copy_layer(dataset, name, staged)
            with captured_messages(gdal.CE_Failure) as failures:
                dataset.FlushCache()
            if failures:
                raise RuntimeError(failures[0])
        yield
        with gdal_errors_as(complaint):
            require_ok(dataset.CommitTransaction())
    finally:
        with gdal_errors_as(complaint):
            close_dataset(dataset)  # SQLite rolls back what was not committed.


def _copy_layer(dataset: gdal.Dataset, name: str, staged: Staged) -> None:
    def copy(*options: str) -> None:
        in_our_transaction = ["-gt", "0", "-lyr_transaction"]  # It then begins and commits none.
        require_result(
            gdal.VectorTranslate(dataset, str(staged.path), options=[*in_our_transaction, *options])
        )

    is_package = staged.place.suffix == ".gpkg"
    if is_package:
        _drop_taken_title(dataset, name, staged)
    creation = [] if is_package else ["-lco", "LAUNDER=NO"]
    copy("-overwrite", "-preserve_fid", "-nln", name, *creation, str(staged.place.layer))
    require_ok(layer_of(dataset, name).SyncToDisk())
    with _database(staged.path) as source:
        tables = {table for (table,) in source.execute("SELECT name FROM sqlite_master")}
        if "gpkg_metadata" in tables:
            _copy_metadata(source, dataset, name)
        if "sqlite_sequence" in tables:
            _copy_last_id(source, dataset, name, str(staged.place.layer))
        if STYLES in tables:
            _make_way_for_styles(source, dataset, name)
            copy("-append", "-unsetFid", STYLES)


def _copy_last_id(source: sqlite3.Connection, dataset: gdal.Dataset, name: str, own: str) -> None:
    """The ids of deleted features are not to be given out again."""
    for (last,) in source.execute("SELECT seq FROM sqlite_sequence WHERE name = ?", [own]):
        _execute(dataset, f"UPDATE sqlite_sequence SET seq = {last:d} WHERE name = {_text(name)}")  # nosec


def _drop_taken_title(dataset: gdal.Dataset, name: str, staged: Staged) -> None:
    """Titles are unique in a GeoPackage, and a moved layer has that of its input."""
    taken = selected(dataset, "SELECT identifier, table_name FROM gpkg_contents")
    with _database(staged.path) as source:
        source.executemany(
            "UPDATE gpkg_contents SET identifier = NULL WHERE identifier = ?",
            [[title] for title, table in taken if table.lower() != name.lower()],
        )


def _make_way_for_styles(source: sqlite3.Connection, dataset: gdal.Dataset, name: str) -> None:
    """The new styles replace those of their names. The user's others stay, but not as default."""
    source.execute("UPDATE layer_styles SET f_table_name = ?", [name])
    styles = source.execute("SELECT styleName, useAsDefault FROM layer_styles").fetchall()
    if dataset.GetLayerByName(STYLES):
        own = f"f_table_name = {_text(name)} COLLATE NOCASE"
        for style, is_default in styles:
            _execute(dataset, f"DELETE FROM {STYLES} WHERE {own} AND styleName = {_text(style)}")  # nosec
            if is_default:
                _execute(dataset, f"UPDATE {STYLES} SET useAsDefault = 0 WHERE {own}")  # nosec


def _copy_metadata(source: sqlite3.Connection, dataset: gdal.Dataset, name: str) -> None:
    """Copy the layer's metadata documents, such as QGIS's, which GDAL has turned into items."""
    layer = layer_of(dataset, name)
    items = layer.GetMetadata()
    layer.SetMetadata({k: v for k, v in items.items() if not k.startswith("GPKG_METADATA_ITEM_")})
    dataset.FlushCache()  # GDAL makes the tables for metadata when it writes its items.
    document = "md_scope, md_standard_uri, mime_type, metadata"
    reference = "reference_scope, column_name, row_id_value"
    query = (
        f"SELECT {document}, {reference} {_DOCUMENTS} WHERE md_standard_uri != 'http://gdal.org'"
    )
    for row in source.execute(query).fetchall():
        _execute(
            dataset,
            f"INSERT INTO gpkg_metadata ({document}) VALUES ({_text(*row[:4])})",  # nosec
            f"INSERT INTO gpkg_metadata_reference ({reference}, table_name, md_file_id) "  # nosec
            f"VALUES ({_text(*row[4:], name)}, last_insert_rowid())",
        )


def _execute(dataset: gdal.Dataset, *statements: str) -> None:
    for statement in statements:
        gdal.ErrorReset()
        dataset.ExecuteSQL(statement)
        require_result(gdal.GetLastErrorType() < gdal.CE_Failure)


def _text(*values: object) -> str:
    """A list of SQL literals. GDAL's statements take no parameters."""
    return ", ".join("NULL" if v is None else "'" + str(v).replace("'", "''") + "'" for v in values)


def _name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
