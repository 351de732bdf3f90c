"""Leaving features out of a GeoPackage without breaking what refers to them."""

from __future__ import annotations

import sqlite3
from collections import Counter

from ...core.errors import ShiftFitError
from ...core.wording import listed
from .sql import has_table, identifier, rows_of

SKIPPED = "shiftfit_skipped"
"""The temporary table of the ids to leave out."""


def delete_skipped(database: sqlite3.Connection, name: str) -> None:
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
                    f"FROM {identifier(name)} WHERE _rowid_ IN {SKIPPED})"
                )
                _recount(database, mapping)
    if has_table(database, "gpkg_metadata_reference"):
        database.execute(
            "DELETE FROM gpkg_metadata_reference "  # nosec B608
            f"WHERE table_name = ? COLLATE NOCASE AND row_id_value IN {SKIPPED}",
            (name,),
        )
    database.execute(f"DELETE FROM {identifier(name)} WHERE _rowid_ IN {SKIPPED}")  # nosec B608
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
