"""The styles and metadata documents that are stored with a layer, in its database or beside it."""

from __future__ import annotations

import sqlite3
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from osgeo import gdal, ogr
from qgis.core import QgsMapLayer
from qgis.PyQt.QtXml import QDomDocument

from ..gdal_calls import require_ok, require_result, selected
from .fields import Field

_QGIS_STANDARD, _GDAL_STANDARD = "http://mrcc.com/qgis.dtd", "http://gdal.org"
_STYLES = "layer_styles"
_STYLE_FIELDS = [
    *map(Field, ("f_table_catalog", "f_table_schema", "f_table_name", "f_geometry_column")),
    *map(Field, ("styleName", "styleQML", "styleSLD")),
    Field("useAsDefault", ogr.OFTInteger, ogr.OFSTBoolean),
    *map(Field, ("description", "owner", "ui")),
    Field("update_time", ogr.OFTDateTime, default="CURRENT_TIMESTAMP"),
]
_DOCUMENTS = """
    SELECT md_scope, md_standard_uri, mime_type, metadata,
        reference_scope, column_name, row_id_value, table_name
    FROM gpkg_metadata JOIN gpkg_metadata_reference ON id = md_file_id
"""
_ADD_DOCUMENT = """
    INSERT INTO gpkg_metadata (md_scope, md_standard_uri, mime_type, metadata) VALUES (?, ?, ?, ?)
"""
_ADD_REFERENCE = """
    INSERT INTO gpkg_metadata_reference
        (reference_scope, column_name, row_id_value, table_name, md_file_id)
    VALUES (?, ?, ?, ?, last_insert_rowid())
"""
# GDAL knows a column's alias and description only from 3.7, and its title not at all.
_CAPTIONS = "SELECT name, title, description, column_name, table_name FROM gpkg_data_columns"
_TABLES_FOR_CAPTIONS = """
    CREATE TABLE IF NOT EXISTS gpkg_data_columns (
        table_name TEXT NOT NULL, column_name TEXT NOT NULL, name TEXT, title TEXT,
        description TEXT, mime_type TEXT, constraint_name TEXT,
        CONSTRAINT pk_gdc PRIMARY KEY (table_name, column_name),
        CONSTRAINT gdc_tn UNIQUE (table_name, name));
    CREATE TABLE IF NOT EXISTS gpkg_data_column_constraints (
        constraint_name TEXT NOT NULL, constraint_type TEXT NOT NULL, value TEXT, min NUMERIC,
        min_is_inclusive BOOLEAN, max NUMERIC, max_is_inclusive BOOLEAN, description TEXT,
        CONSTRAINT gdcc_ntv UNIQUE (constraint_name, constraint_type, value));
    INSERT INTO gpkg_extensions
    SELECT name, NULL, 'gpkg_schema', 'http://www.geopackage.org/spec121/#extension_schema',
        'read-write'
    FROM sqlite_master WHERE name IN ('gpkg_data_columns', 'gpkg_data_column_constraints')
        AND name NOT IN (SELECT coalesce(table_name, '') FROM gpkg_extensions)
"""
_ADD_CAPTION = """
    INSERT INTO gpkg_data_columns (name, title, description, column_name, table_name)
    SELECT ?1, ?2, ?3, name, ?5 FROM pragma_table_info(?5) WHERE name = ?4
    ON CONFLICT (table_name, column_name) DO UPDATE SET name = ?1, title = ?2, description = ?3
"""
_LAST_IDS = "SELECT name, CAST(seq AS TEXT) FROM sqlite_sequence"  # GDAL may read 32 bits only.
_RAISE_LAST_ID = "UPDATE sqlite_sequence SET seq = max(seq, ?) WHERE name = ?"


def table_names(dataset: gdal.Dataset, kind: str = "table") -> set[str]:
    """The tables or views of an SQLite database, in lower case; none for another format."""
    if dataset.GetDriver().ShortName not in ("GPKG", "SQLite"):
        return set()
    rows = selected(dataset, "SELECT name, type FROM sqlite_master")
    return {name.lower() for name, own in rows if own == kind}


@dataclass(frozen=True)
class Companions:
    """Rows of QGIS's table of styles, of `_DOCUMENTS` and of `_CAPTIONS`, less their table.

    `last_id` is the highest id that a feature ever had. It is never given out again.
    """

    styles: Sequence[Mapping[str, Any]] = ()
    documents: Sequence[Sequence[Any]] = ()
    captions: Sequence[Sequence[Any]] = ()
    last_id: int = 0

    @classmethod
    def read(cls, dataset: gdal.Dataset, layer: str, path: Path) -> Companions:
        """Those in the database, or else those in QGIS's .qml and .qmd files."""
        tables = table_names(dataset)
        styles: list[Mapping[str, Any]] = []
        documents: list[Sequence[Any]] = []
        if _STYLES in tables:
            # The table is no layer to GDAL, unless the GeoPackage lists it among its contents.
            table = require_result(dataset.ExecuteSQL("SELECT * FROM layer_styles"))
            rows = [row.items() for row in table]
            dataset.ReleaseResultSet(table)
            styles = [row for row in rows if str(row.get("f_table_name")).lower() == layer.lower()]
        if {"gpkg_metadata", "gpkg_metadata_reference"} <= tables:
            documents = [
                row[:-1]
                for row in selected(dataset, _DOCUMENTS)
                if str(row[-1]).lower() == layer.lower() and row[1] != _GDAL_STANDARD
            ]
        if not styles and (text := _text_beside(path, ".qml")):
            styles = [{"styleName": layer, "styleQML": text, "useAsDefault": True}]
        if not documents and (text := _text_beside(path, ".qmd")):
            documents = [["dataset", _QGIS_STANDARD, "text/xml", text, "table", None, None]]
        rows = selected(dataset, _CAPTIONS) if "gpkg_data_columns" in tables else []
        captions = [row[:-1] for row in rows if any(row[:3]) and row[-1].lower() == layer.lower()]
        rows = selected(dataset, _LAST_IDS) if "sqlite_sequence" in tables else []
        last_id = next((int(last) for name, last in rows if name.lower() == layer.lower()), 0)
        return cls(styles, documents, captions, last_id)

    @property
    def default_style(self) -> str:
        """The QML of the style that QGIS loads with the layer, if one is stored."""
        defaults = (row.get("styleQML") for row in self.styles if row.get("useAsDefault"))
        return next(filter(None, defaults), "")

    @property
    def description(self) -> str:
        """The XML of QGIS's own metadata, if it is stored."""
        return next((row[3] for row in self.documents if row[1] == _QGIS_STANDARD), "")

    def show(self, layer: QgsMapLayer) -> None:
        """Give a loaded layer the default style. Its custom properties stay its own."""
        own = {key: layer.customProperty(key) for key in layer.customPropertyKeys()}
        layer.importNamedStyle(parsed(self.default_style))
        for key, value in own.items():
            layer.setCustomProperty(key, value)

    def add_styles(self, dataset: gdal.Dataset, layer: ogr.Layer) -> None:
        """Store the styles in a new database, for one of its layers."""
        if not self.styles:
            return
        table = require_result(dataset.CreateLayer(_STYLES, None, ogr.wkbNone, ["FID=id"]))
        for field in _STYLE_FIELDS:
            require_ok(table.CreateField(field.to_gdal()))
        owner = ("", "", layer.GetName(), layer.GetGeometryColumn())
        for style in self.styles:
            row = ogr.Feature(table.GetLayerDefn())
            values = [*owner, *(style.get(field.name) for field in _STYLE_FIELDS[len(owner) :])]
            for index, value in enumerate(values):
                if value is not None:
                    row.SetField(index, value)
            require_ok(table.CreateFeature(row))

    def add_records(self, package: Path, layer: str) -> None:
        """Store all but the styles in a closed GeoPackage that has metadata items."""
        if not (self.documents or self.captions or self.last_id):
            return
        try:
            with closing(sqlite3.connect(package)) as database, database:
                if self.captions:
                    database.executescript(_TABLES_FOR_CAPTIONS)
                    database.executemany(_ADD_CAPTION, [[*row, layer] for row in self.captions])
                database.execute(_RAISE_LAST_ID, [self.last_id, layer])
                for row in self.documents:
                    database.execute(_ADD_DOCUMENT, row[:4])
                    database.execute(_ADD_REFERENCE, [*row[4:], layer])
        except sqlite3.Error as error:
            raise RuntimeError(str(error)) from None

    def write_beside(self, path: Path) -> None:
        """Write the .qml and .qmd files that QGIS loads with a file which cannot hold them."""
        held = {".gpkg": (".qml", ".qmd"), ".sqlite": (".qml",)}.get(path.suffix.lower(), ())
        for suffix, text in ((".qml", self.default_style), (".qmd", self.description)):
            if text and suffix not in held:
                path.with_suffix(suffix).write_bytes(text.encode())


def parsed(xml: str) -> QDomDocument:
    """A style or a metadata document, for QGIS to load."""
    document = QDomDocument()
    document.setContent(xml)
    return document


def _text_beside(path: Path, suffix: str) -> str:
    beside = path.with_suffix(suffix)
    return beside.read_bytes().decode(errors="replace") if beside.is_file() else ""
