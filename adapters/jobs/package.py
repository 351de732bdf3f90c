"""Moving a whole GeoPackage.

The database is copied, and only what holds coordinates is rewritten: the geometries, the spatial
indexes, the extents and the records of CRSs. All else stays because nothing touches it.
"""

from __future__ import annotations

import sqlite3
from dataclasses import dataclass
from pathlib import Path

from osgeo import gdal

from ...core.apply.transformer import Transformer
from ...core.control.frame import Frame
from ...core.errors import ShiftFitError
from ...core.progress import Progress
from ...core.report.handover import Handover, MovedLayer
from ...core.wording import listed
from ..applying import prepare
from ..feedback import Feedback
from ..gdal_calls import gdal_errors_as, require_result
from ..gdal_layers import layer_of
from .feature_table import FeatureTable, move_table
from .many_layers import (
    all_or_refusals,
    is_affected,
    layer_facts,
    naming,
    require_any,
    require_inside,
    require_one_crs,
    shares,
)
from .package_records import record_results, record_views
from .sql import connected, has_table, lend_spatial_functions, rows_of, without_triggers

_PAGES_A_STEP = 4096  # Of the copy, between two reports of progress.
_COPYING = 0.1  # The share of the time that the copy takes.
_GEOMETRY_TYPES = ("GEOMETRY", "POINT", "LINESTRING", "POLYGON", "CURVE", "SURFACE", "COLLECTION")


def move_package(
    source: Path, target: Path, transformer: Transformer, feedback: Feedback
) -> Handover:
    """Write the moved package to the staged file `target`."""
    if target.suffix.lower() != ".gpkg":
        raise ShiftFitError(f"{target.name} is no name for a GeoPackage. End it in .gpkg.")
    job = PackageJob.plan(source, transformer, feedback)
    require_any(job.tables, source, "vector layer", transformer)
    require_one_crs(job.frames, transformer)
    layers = job.write(target, feedback)
    require_inside(layers, transformer)
    return Handover(transformer, layers, job.kept, notes=job.notes, flat=job.flat)


@dataclass(frozen=True)
class PackageJob:
    """A planned move. `frames` are the layers' own; `kept` has no coordinates of its own.

    `flat` has no heights for a surface to shift. `prefix` stands before each layer's name in
    messages and in the report.
    """

    path: Path
    tables: list[FeatureTable]
    views: list[FeatureTable]
    frames: dict[str, Frame]
    kept: list[str]
    flat: list[str]
    notes: list[str]
    prefix: str

    @classmethod
    def plan(
        cls, path: Path, transformer: Transformer, feedback: Feedback, prefix: str = ""
    ) -> PackageJob:
        """Read what the package holds, and refuse by name all that cannot be moved."""
        with connected(path, "ro", f"Cannot read {path} as a GeoPackage.") as database:
            contents = database.execute(
                "SELECT table_name, data_type FROM gpkg_contents"
            ).fetchall()
            columns = rows_of(database, "gpkg_geometry_columns", "table_name, column_name, z")
            _require_only_features(database, path, contents, columns)
            views = {name for name, _, _ in columns if has_table(database, name, "view")}
            has_projects = bool(rows_of(database, "qgis_projects", "name"))
        with gdal_errors_as(f"Cannot read {path}"):
            dataset = require_result(gdal.OpenEx(str(path), gdal.OF_VECTOR, ["GPKG"]))
            affected, flat = {}, []
            for name, column, z in columns:
                layer = layer_of(dataset, name)
                own = layer_facts(layer, prefix + name, bool(z))
                if is_affected(own, layer, transformer):
                    affected[name, column] = own
                elif name not in views:
                    flat.append(own.name)
        facts = affected.values()
        applications = all_or_refusals(lambda each: prepare(transformer, each, feedback), facts)
        found = [
            FeatureTable(name, column, application)
            for (name, column), application in zip(affected, applications)
        ]
        notes = []
        if has_projects:
            notes.append(
                f"{path.name} holds a QGIS project, which still gives its layers their old CRS. "
                "Open it, and assign the new CRS to the layers and the project."
            )
        return cls(
            path,
            [table for table in found if table.name not in views],
            [table for table in found if table.name in views],
            {each.name: each.frame for each in facts},
            [prefix + name for name, kind in contents if kind != "features" or name in views],
            flat,
            notes,
            prefix,
        )

    def write(self, target: Path, feedback: Feedback) -> list[MovedLayer]:
        """Write the moved package. Under 'stop' it is void if a layer has anything outside."""
        complaint = f"Cannot write the moved {self.path.name}. Check the input and the free space."
        _copy(self.path, target, complaint, feedback.stage(0, _COPYING))
        srs_ids = record_results(target, self.tables, self.views)
        with connected(target, "rwc", complaint) as database:
            _set_unguarded(database)
            lend_spatial_functions(database, self.path)
            database.execute("BEGIN")
            with without_triggers(database):
                layers = self._moved(database, srs_ids, feedback.part(_COPYING, 1))
            database.execute("COMMIT")
        if all(table.is_kept(layer) for table, layer in zip(self.tables, layers)):
            record_views(target, self.views, srs_ids, complaint)
        return layers

    def _moved(
        self, database: sqlite3.Connection, srs_ids: dict[str, int], feedback: Feedback
    ) -> list[MovedLayer]:
        counts = [table.count(database) for table in self.tables]
        layers: list[MovedLayer] = []
        for table, count, part in zip(self.tables, counts, shares(feedback, counts)):
            name, srs_id = self.prefix + table.name, srs_ids[table.name]
            with naming(name, feedback):
                layers.append(move_table(database, table, name, count, srs_id, part.progress))
        return layers


def _copy(source: Path, target: Path, complaint: str, progress: Progress) -> None:
    """By SQLite's backup, which includes changes that are still in a write-ahead log."""
    with connected(source, "ro", complaint) as old, connected(target, "rwc", complaint) as new:
        _set_unguarded(new)
        old.backup(new, pages=_PAGES_A_STEP, progress=lambda _, left, of: progress(1 - left / of))
        _set_unguarded(new)  # The copy has taken over the original's kind of journal.


def _set_unguarded(database: sqlite3.Connection) -> None:
    """A staged copy is thrown away after a failure, so it needs no journal."""
    database.execute("PRAGMA journal_mode = OFF")
    database.execute("PRAGMA synchronous = OFF")


def _require_only_features(
    database: sqlite3.Connection,
    path: Path,
    contents: list[tuple[str, str]],
    columns: list[tuple[str, str, int]],
) -> None:
    """Refuse coordinates that would be left unmoved among moved ones."""
    tiles = [name for name, kind in contents if "tiles" in kind or "coverage" in kind]
    if tiles:
        raise ShiftFitError(
            f"{path.name} holds raster tiles, which cannot be moved in place: {listed(tiles)}. "
            "Save them as GeoTIFF for 'Transform raster', and remove them from a copy of this file."
        )
    registered = {(name.lower(), column.lower()) for name, column, _ in columns}
    query = (
        "SELECT t.name, c.name, upper(c.type) FROM sqlite_master t, pragma_table_info(t.name) c "
        "WHERE t.type = 'table' AND t.rootpage > 0"
    )
    strays = [
        f"{name}.{column}"
        for name, column, kind in database.execute(query)
        if kind.endswith(_GEOMETRY_TYPES) and (name.lower(), column.lower()) not in registered
    ]
    if strays:
        raise ShiftFitError(
            f"{path.name} has geometry columns that it does not register, and whose CRS is "
            f"therefore not known: {listed(strays)}. Make them layers of their own, or remove them."
        )
