"""A GeoPackage as the SQLite database that it is."""

from __future__ import annotations

import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

from osgeo import gdal

from ...core.arrays import Indices, blocks
from ...core.errors import ShiftFitError
from ..gdal_calls import gdal_errors_as, require_result, selected

_MOST_PARAMETERS = 999  # Of one statement, in older SQLite.


def identifier(name: str) -> str:
    """A table's or a column's name, quoted."""
    return '"' + name.replace('"', '""') + '"'


@contextmanager
def connected(path: Path, mode: str, complaint: str) -> Iterator[sqlite3.Connection]:
    """Open a database as 'ro' or 'rwc'. SQLite's errors become the complaint, with their reason."""
    # With its host left empty, the URI also takes a Windows share.
    uri = f"file:///{quote(path.resolve().as_posix().removeprefix('/'), safe='/:')}?mode={mode}"
    try:
        with closing(sqlite3.connect(uri, uri=True, isolation_level=None)) as database:
            yield database
    except sqlite3.Error as error:
        raise ShiftFitError(f"{complaint} SQLite says: {error}.") from None


def rows_of(database: sqlite3.Connection, table: str, columns: str) -> list[tuple[Any, ...]]:
    """Some columns of one of the standard's tables, which need not exist."""
    if not has_table(database, table):
        return []
    return database.execute(f"SELECT {columns} FROM {table}").fetchall()  # nosec B608


def insert_numbers(database: sqlite3.Connection, table: str, rows: Indices) -> None:
    """Add rows to a quoted table. Many to a statement take half the time of one each."""
    row = f"({','.join('?' * rows.shape[1])})"
    for block in blocks(len(rows), _MOST_PARAMETERS // rows.shape[1]):
        values = ",".join([row] * (block.stop - block.start))
        database.execute(f"INSERT INTO {table} VALUES {values}", rows[block].ravel().tolist())  # nosec B608


def has_table(database: sqlite3.Connection, name: str, kind: str = "table") -> bool:
    """Whether there is a table, or a view, of this name."""
    query = "SELECT 1 FROM sqlite_master WHERE type = ? AND name = ? COLLATE NOCASE"
    return database.execute(query, (kind, name)).fetchone() is not None


@contextmanager
def without_triggers(database: sqlite3.Connection) -> Iterator[None]:
    """Set every trigger aside, since a change of datum is no edit that one should answer."""
    query = "SELECT name, sql FROM sqlite_master WHERE type = 'trigger' ORDER BY rowid"
    triggers = database.execute(query).fetchall()
    for name, _ in triggers:
        database.execute(f"DROP TRIGGER {identifier(name)}")
    yield
    for _, definition in triggers:
        database.execute(definition)


def lend_spatial_functions(database: sqlite3.Connection, package: Path) -> None:
    """Let GDAL answer the ST_ functions of generated columns, checks and indexes."""
    query = "SELECT sql FROM sqlite_master WHERE type IN ('table', 'index') AND sql NOT NULL"
    schema = " ".join(definition for (definition,) in database.execute(query))
    names = set(re.findall(r"\b(ST_\w+)\s*\(", schema, re.IGNORECASE))
    if names:
        with gdal_errors_as(f"Cannot read {package}"):
            dataset = require_result(gdal.OpenEx(str(package), gdal.OF_VECTOR))
        for name in names:
            database.create_function(name, -1, partial(_call, dataset, name), deterministic=True)


def _call(dataset: gdal.Dataset, name: str, *arguments: object) -> Any:
    return selected(dataset, f"SELECT {name}({', '.join(map(_literal, arguments))})")[0][0]


def _literal(value: object) -> str:
    if isinstance(value, bytes):
        return f"x'{value.hex()}'"
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    return "NULL" if value is None else repr(value)
