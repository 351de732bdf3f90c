"""Writing a layer to a new file with GDAL: by column where Arrow carries it unchanged."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

import numpy as np
from osgeo import gdal, ogr

from ...core.apply.wkb import Geometries
from ...core.arrays import Mask
from ...core.errors import ShiftFitError
from ...core.lists.formulas import escape_formula
from ..compat import FLATGEOBUF_KEEPS_NULL, close_dataset
from ..feedback import Feedback
from ..gdal_calls import configured, gdal_errors_as, require_ok, require_result
from ..storage.location import Staged
from .arrow_c import IDS, TEXT, ArrowColumn, all_carried, format_of, write_columns
from .batch import Batch, Column, Schema, Values, text_of
from .fields import Field, unused_name
from .file_schema import SHAPEFILE
from .formats import Format
from .gdal_rows import strictly, write_features
from .layer_plan import LayerPlan

_END_OF_DBF = b"\x1a"
_TUNING = {"OGR_SQLITE_PRAGMA": "page_size=16384"}  # A sixth faster to write.
# A shapefile says this also where it drops only zeros. `formats` refuses what it cannot hold.
_HARMLESS = "with respect to field width"


class FileWriter:
    """A context manager. The file is complete, flushed and checked at the end of its block."""

    def __init__(self, staged: Staged, schema: Schema, feedback: Feedback | None) -> None:
        self._staged, self._schema, self._feedback = staged, schema, feedback
        self._format = Format.of(staged.place)
        self._complaint = f"Cannot write {staged.place.path}"
        self._has_warned = False
        self._plan = plan = LayerPlan(self._format, schema)
        self._keeps_ids, self._first, self._fields = plan.keeps_ids, plan.first_field, plan.fields()
        driver = gdal.GetDriverByName(self._format.driver)
        with gdal_errors_as(self._complaint), configured(_TUNING):
            self._dataset = require_result(
                driver.Create(str(staged.path), 0, 0, 0, gdal.GDT_Unknown)
            )

    def __enter__(self) -> FileWriter:
        try:
            self._create_layer()
        except BaseException:
            self._abandon()
            raise
        return self

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        try:
            if kind is None:
                self._finish()
        finally:
            self._abandon()

    def _create_layer(self) -> None:
        schema, dataset, place = self._schema, self._dataset, self._staged.place
        with gdal_errors_as(self._complaint):
            self._layer = layer = require_result(
                dataset.CreateLayer(
                    place.layer or place.path.stem,
                    self._plan.reference(),
                    self._plan.geometry_type(),
                    self._plan.options(),
                )
            )
            layer.SetMetadata(self._plan.metadata(self._staged.signature))
            holds_domains = dataset.TestCapability(ogr.ODsCAddFieldDomain)
            domains = [
                name
                for name, domain in schema.domains.items()
                if holds_domains and dataset.AddFieldDomain(domain)
            ]
            self._places = []
            for field in self._fields:
                held = field if field.domain in domains else replace(field, domain="")
                require_ok(layer.CreateField(held.to_gdal()))
                self._places.append(layer.GetLayerDefn().GetFieldCount() - 1)
            self._names = [layer.GetLayerDefn().GetFieldDefn(i).GetName() for i in self._places]
            require_ok(layer.StartTransaction())
        pairs = zip(schema.fields[self._first :], self._names)
        if renamed := [
            f"'{field.name}' to '{name}'" for field, name in pairs if field.name != name
        ]:
            self._warn(f"The format renames the fields {', '.join(renamed)}.")

    def write(self, batch: Batch, kept: Mask | None = None) -> None:
        """Add the rows of a batch, or those that are `kept`."""
        kept = np.ones(len(batch), bool) if kept is None else kept
        if self._format.driver == "FlatGeobuf":
            batch = replace(batch, geometries=self._for_flatgeobuf(batch.geometries, kept))
        given = zip(self._schema.fields[self._first :], self._fields, batch.columns[self._first :])
        columns = [self._converted(*each) for each in given]
        with self._writing():
            if batch.originals or not all_carried(self._fields):
                ids = batch.ids if self._keeps_ids else None
                places = dict(zip(self._places, columns))
                write_features(self._layer, places, batch.geometries.split(), ids, kept)
            else:
                self._write_columns(batch, columns, kept)

    def _finish(self) -> None:
        companions, path, driver = self._schema.companions, self._staged.path, self._format.driver
        name = self._layer.GetName()
        with self._writing():
            require_ok(self._layer.CommitTransaction())
            if self._format.own_names:
                companions.add_styles(self._dataset, self._layer)
            require_ok(self._layer.SyncToDisk())
            require_ok(self._close())
            if driver == "GPKG":
                companions.add_records(path, name)
        if driver == SHAPEFILE:
            with path.with_suffix(".dbf").open("ab") as table:
                table.write(_END_OF_DBF)

    def _abandon(self) -> None:
        """Close a file that has failed. The first error is the one to tell."""
        with suppress(ShiftFitError), gdal_errors_as(self._complaint):
            self._close()

    def _close(self) -> int | None:
        dataset, self._dataset, self._layer = self._dataset, None, None
        return None if dataset is None else close_dataset(dataset)

    def _converted(self, given: Field, held: Field, column: Column) -> Column:
        is_text = isinstance(column, ArrowColumn) and column.format == TEXT
        if held.type != given.type and not is_text:
            column = Values(list(map(text_of, column.values())))
        if self._format.driver == "CSV" and held.type == ogr.OFTString:
            return Values([text and escape_formula(text) for text in column.values()])
        return column

    def _write_columns(self, batch: Batch, columns: list[Column], kept: Mask) -> None:
        named = {
            name: ArrowColumn.of(column, format_of(field) or TEXT)
            for name, field, column in zip(self._names, self._fields, columns)
        }
        ids, geometry = (unused_name(name, list(named), suffix="_") for name in ("id", "wkb"))
        if self._keeps_ids:
            named[ids] = ArrowColumn.of(Values(batch.ids), IDS)
        if self._layer.GetGeomType() != ogr.wkbNone:
            named[geometry] = ArrowColumn.of_geometries(batch.geometries)
        write_columns(self._layer, named, kept, [f"FID={ids}", f"GEOMETRY_NAME={geometry}"])

    def _for_flatgeobuf(self, geometries: Geometries, kept: Mask) -> Geometries:
        """It holds an empty geometry as none, yet refuses one that is not of the layer's type."""
        is_filled = geometries.is_filled
        if is_filled[kept].all():
            return geometries
        if not FLATGEOBUF_KEEPS_NULL:
            raise ShiftFitError(
                f"This GDAL drops features without geometry from {self._staged.place.path}. "
                "Use a GeoPackage."
            )
        pairs = zip(geometries.split(), is_filled)
        return Geometries.join([shape if has_vertex else b"" for shape, has_vertex in pairs])

    @contextmanager
    def _writing(self) -> Iterator[None]:
        """Text that is cut short is an error; any other warning of GDAL's is logged once."""
        with strictly(self._complaint) as warnings:
            yield
        for warning in warnings:
            if "truncated" in warning:
                raise ShiftFitError(
                    f"{self._staged.place.path} cannot hold every value: "
                    f"{warning.splitlines()[0]} Use a GeoPackage."
                )
            if _HARMLESS not in warning and not self._has_warned:
                self._has_warned = True
                self._warn(warning)

    def _warn(self, message: str) -> None:
        if self._feedback:
            self._feedback.warn(f"{self._staged.place.path}: {message}")
