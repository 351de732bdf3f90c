"""Reading a layer of a file with GDAL: by column where Arrow carries it unchanged."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Callable

import numpy as np
from osgeo import gdal, ogr

from ...core.apply.wkb import Geometries
from ...core.arrays import Indices
from ...core.control.frame import Frame
from ...core.errors import ShiftFitError
from ...core.wording import listed
from ..compat import is_generated
from ..crs import read_frame
from ..gdal_calls import captured_messages, gdal_errors_as, require_result, selected
from . import shapes
from .arrow_c import BYTES, IDS, ArrowColumn, format_of, read_columns
from .batch import (
    BATCH_BYTES,
    BY_COLUMN,
    BY_FEATURE,
    MOST_ROWS,
    Batch,
    Column,
    Schema,
    Values,
    sized_batches,
    types_in,
)
from .companions import Companions, table_names
from .fields import Field
from .gdal_rows import GdalColumn, strictly

SHAPEFILE = "ESRI Shapefile"
NATIVE = "NATIVE_DATA"
"""The metadata item with a GeoJSON file's own members, if it was opened to keep them."""

_WITH_IDS = ("GPKG", "SQLite", "OpenFileGDB", "GeoJSON")
_DATABASES = ("GPKG", "SQLite")
_KEPT_BYTES = 2**28  # A text file up to this size is held in memory, and not parsed twice.
_FILE_METADATA = ("GPKG_METADATA_ITEM_", "DBF_DATE_LAST_UPDATE")  # Items that GDAL makes up.
# A GeoPackage may allow Z or M without demanding them, and arcs beside its declared type.
_LOOSE_TYPES = {
    "gpkg_geometry_columns": "SELECT table_name FROM gpkg_geometry_columns WHERE 2 IN (z, m)",
    "gpkg_extensions": (
        "SELECT table_name FROM gpkg_extensions WHERE extension_name LIKE 'gpkg_geom_%'"
    ),
}


class FileReader:
    """One layer of an open dataset."""

    def __init__(self, path: Path, dataset: gdal.Dataset, layer: ogr.Layer, frame: Frame) -> None:
        self.path, self.layer, self._dataset = path, layer, dataset
        self.name: str = layer.GetName()
        self._driver = dataset.GetDriver().ShortName
        self._is_view = self.name.lower() in table_names(dataset, "view")
        self._kept: list[Batch] | None = None
        self.count = int(layer.GetFeatureCount(force=False))
        self.schema = self._read_schema(frame)
        # Only a feature carries what GeoJSON has beside its properties.
        is_native = NATIVE in self.schema.metadata
        self.route = BY_COLUMN if not is_native and self._suits_arrow() else BY_FEATURE

    @classmethod
    def open(
        cls,
        path: Path,
        layer: str | int | None = None,
        options: Sequence[str] = (),
        frame: Frame | None = None,
    ) -> FileReader:
        """Open a layer, with GDAL's open `options`. `frame` replaces the file's own CRS."""
        if path.suffix.lower() == ".shp":
            options = [*options, "ADJUST_GEOM_TYPE=ALL_SHAPES"]  # Else the first decides on M.
        with gdal_errors_as(f"Cannot read {path}"), captured_messages(gdal.CE_Warning) as warnings:
            dataset = require_result(gdal.OpenEx(str(path), gdal.OF_VECTOR, [], list(options)))
            if any("64bit integer range" in warning for warning in warnings):
                raise RuntimeError(
                    "GDAL would change its whole numbers of over 18 digits. Quote them."
                )
            own = _only_layer(dataset, path) if layer is None else dataset.GetLayer(layer)
            if frame is None:
                reference = require_result(own).GetSpatialRef()
                wkt = reference.ExportToWkt(["FORMAT=WKT2"]) if reference else ""
                frame = read_frame(wkt, str(path))
            return cls(path, dataset, require_result(own), frame)

    @property
    def declares_types(self) -> bool:
        """Whether the declared geometry type can be believed."""
        shape, dataset = self.schema.shape, self._dataset
        if shape % 1000 == shapes.MIXED:
            return False
        if self._driver == "GPKG":
            queries = [_LOOSE_TYPES[name] for name in table_names(dataset) & set(_LOOSE_TYPES)]
            loose = {row[0].lower() for query in queries for row in selected(dataset, query)}
            return self.name.lower() not in loose
        if self._driver == "GeoJSON":
            return not shapes.has_z(shape)  # One height makes GDAL declare them for all.
        return self._driver in (SHAPEFILE, "FlatGeobuf")

    def types(self, check_cancel: Callable[[], None]) -> set[int]:
        """The geometry types that the layer really holds."""
        if self.declares_types:
            return {self.schema.shape}
        is_text = not self.layer.TestCapability(ogr.OLCFastSpatialFilter)
        kept: list[Batch] = []
        with self.batches() as batches:
            if is_text and self.path.stat().st_size < _KEPT_BYTES:
                batches = (kept.append(batch) or batch for batch in batches)  # type: ignore[func-returns-value]
            found = types_in(batches, check_cancel)
        self._kept = kept or None
        return found or {self.schema.shape}

    @contextmanager
    def batches(self) -> Iterator[Iterator[Batch]]:
        """The rows, in order. Another thread reads each batch of columns ahead."""
        with ExitStack() as stack:
            if self._kept is not None:
                yield iter(self._kept)
            elif self.route == BY_COLUMN:
                with self._reading():
                    _, columns = stack.enter_context(read_columns(self.layer, self._batch_rows))
                yield self._read_ahead(columns, stack.enter_context(ThreadPoolExecutor(1)))
            else:
                self.layer.ResetReading()
                yield sized_batches(self._next_features)

    def _read_schema(self, frame: Frame) -> Schema:
        layer, driver = self.layer, self._driver
        fields = [self._read_field(definition) for definition in layer.schema]
        key = layer.GetFIDColumn()
        if layer.GetLayerDefn().GetFieldIndex(key) >= 0:
            key = ""
        shape = shapes.from_gdal(layer.GetGeomType())
        if driver == SHAPEFILE and shapes.family(shape) != "point":
            shape = shapes.multi(shape)  # Any of its lines or polygons may have several parts.
        domains = {f.domain: self._dataset.GetFieldDomain(f.domain) for f in fields if f.domain}
        items, layout = layer.GetMetadata() or {}, layer.GetLayerDefn()
        if members := layer.GetMetadataItem(NATIVE, NATIVE):
            items[NATIVE] = members
        columns = [layout.GetGeomFieldDefn(i).GetName() for i in range(layout.GetGeomFieldCount())]
        # GDAL names a geometry after the column of text that it is made from.
        texts = ("wkt", "".join(columns[:1]).removeprefix("geom_").lower())
        wkt = [f.name for f in fields if driver == "CSV" and f.name.lower() in texts]
        return Schema(
            [Field(key, ogr.OFTInteger64), *fields] if key else fields,
            shape,
            frame,
            has_ids=driver in _WITH_IDS and not self._is_view,
            key=key or None,
            geometry_name=layer.GetGeometryColumn() if driver in _DATABASES else "",
            other_geometries=columns[1:],
            wkt_field=wkt[0] if wkt else "",
            domains={name: domain for name, domain in domains.items() if domain is not None},
            metadata={k: v for k, v in items.items() if not k.startswith(_FILE_METADATA)},
            companions=Companions.read(self._dataset, self.name, self.path),
            driver=driver,
            is_decoded=bool(layer.TestCapability(ogr.OLCStringsAsUTF8)),
        )

    def _read_field(self, definition: ogr.FieldDefn) -> Field:
        field = Field.from_gdal(definition)
        if self._is_narrow(definition):
            return replace(field, subtype=ogr.OFSTNone)
        if field.type == ogr.OFTReal and self._driver != SHAPEFILE:
            return replace(field, width=0, precision=0)  # Other formats do not round to these.
        return field

    def _is_narrow(self, definition: ogr.FieldDefn) -> bool:
        """SQLite holds any number in full, whatever size its column declares."""
        is_small = definition.GetSubType() in (ogr.OFSTFloat32, ogr.OFSTInt16)
        return is_small and self._driver in _DATABASES

    def _suits_arrow(self) -> bool:
        """Arrow would narrow a number, empty a generated column and misnumber a view."""
        fields = self.schema.fields[bool(self.schema.key) :]
        wanted = [
            IDS,
            *map(format_of, fields),
            *[BYTES] * self.layer.GetLayerDefn().GetGeomFieldCount(),
        ]
        if not format_of(Field("")) or None in wanted or self._is_view:
            return False
        if any(map(is_generated, self.layer.schema)):
            return False
        with read_columns(self.layer, 1) as (formats, _):
            return formats == wanted

    @property
    def _batch_rows(self) -> int:
        if self.count <= 0:
            return MOST_ROWS // 10
        return min(BATCH_BYTES * self.count // (self.path.stat().st_size + 1) + 1, MOST_ROWS)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        """GDAL would end early, or skip a geometry, where a file is damaged."""
        with strictly(f"{self.path} cannot be read whole. Repair or restore it"):
            yield

    def _read_ahead(
        self, columns: Iterator[list[ArrowColumn]], thread: ThreadPoolExecutor
    ) -> Iterator[Batch]:
        def read() -> list[ArrowColumn] | None:
            with self._reading():
                return next(columns, None)

        count = self.layer.GetLayerDefn().GetFieldCount()
        coming = thread.submit(read)
        while found := coming.result():
            coming = thread.submit(read)
            ids, *others = found
            numbers = ids.plain().astype(np.intp)
            geometries = others[count].geometries() if others[count:] else None
            yield self._batch(numbers, others[:count], geometries)

    def _next_features(self, count: int) -> Batch:
        with self._reading():
            features = list(islice(iter(self.layer.GetNextFeature, None), count))
        found = [feature.GetGeometryRef() for feature in features]
        packed = [b"" if each is None else each.ExportToIsoWkb(ogr.wkbNDR) for each in found]
        batch = self._batch(
            np.array([feature.GetFID() for feature in features], np.intp),
            [GdalColumn(features, i) for i in range(self.layer.GetLayerDefn().GetFieldCount())],
            Geometries.join(packed),
        )
        return replace(batch, originals=features)

    def _batch(self, ids: Indices, columns: Sequence[Column], found: Geometries | None) -> Batch:
        keys = [Values(ids)] if self.schema.key else []
        return Batch([*keys, *columns], found or Geometries.absent(len(ids)), ids)


def _only_layer(dataset: gdal.Dataset, path: Path) -> ogr.Layer | None:
    names = [dataset.GetLayer(i).GetName() for i in range(dataset.GetLayerCount())]
    names = [name for name in names if name != "layer_styles"]
    if len(names) > 1:
        raise ShiftFitError(
            f"{path} has several layers: {listed(names)}. Name one, as in "
            f"{path.name}|layername={names[0]}."
        )
    return dataset.GetLayerByName(names[0]) if names else None
