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
from ..gdal_calls import captured_messages, gdal_errors_as, require_result
from ..gdal_layers import layer_of
from .arrow_c import BYTES, IDS, ArrowColumn, all_carried, format_of, read_columns
from .batch import (
    BATCH_BYTES,
    BY_COLUMN,
    BY_FEATURE,
    MOST_ROWS,
    Batch,
    Column,
    Values,
    sized_batches,
    types_in,
    uncancelled,
)
from .fields import NUMBERS
from .file_schema import NATIVE, SHAPEFILE, declares_types, is_view, read_schema
from .gdal_rows import GdalColumn, strictly
from .stored_values import StoredValues, has_only_real_dates, require_every_digit

_OPTIONS = {
    ".shp": ["ADJUST_GEOM_TYPE=ALL_SHAPES"],  # Else the first shape decides whether any has M.
    ".gml": ["@WRITE_GFS=NO"],  # Nothing is written beside the input.
}
_KEPT_BYTES = 2**27  # A text file up to this size is held in memory, and not parsed twice.
_BLIND_ROWS = 2000  # In a batch of a file whose features have not been counted.


class FileReader:
    """One layer of an open dataset."""

    def __init__(self, path: Path, dataset: gdal.Dataset, layer: ogr.Layer, frame: Frame) -> None:
        self.path, self.layer, self._dataset = path, layer, dataset
        self.name, self.count = str(layer.GetName()), int(layer.GetFeatureCount(force=False))
        self.schema = read_schema(path, dataset, layer, frame)
        self.declares_types = declares_types(dataset, layer)
        self.route = BY_COLUMN if self._suits_arrow() else BY_FEATURE
        self._kept: list[Batch] | None = None
        self._stored = None
        if self.schema.is_package_table:
            self._stored = StoredValues(path, self.name, self.schema.fields)
        elif self.schema.driver == "SQLite" and self.schema.has_ids and self.schema.key:
            numbers = [field for field in self.schema.fields if field.type in NUMBERS]
            self._stored = StoredValues(path, self.name, numbers)  # Its dates have many forms.

    @classmethod
    def open(
        cls,
        path: Path,
        layer: str | int | None = None,
        options: Sequence[str] = (),
        frame: Frame | None = None,
    ) -> FileReader:
        """Open a layer, with GDAL's open `options`. `frame` replaces the file's own CRS."""
        options = [*options, *_OPTIONS.get(path.suffix.lower(), ())]
        with gdal_errors_as(f"Cannot read {path}"), captured_messages(gdal.CE_Warning) as warnings:
            dataset = require_result(gdal.OpenEx(str(path), gdal.OF_VECTOR, [], options))
            if any("64bit integer range" in warning for warning in warnings):
                raise RuntimeError(
                    "GDAL would change its whole numbers of over 18 digits. Quote them."
                )
            own = layer_of(dataset, _only_layer(dataset, path) if layer is None else layer)
            if frame is None:
                reference = own.GetSpatialRef()
                wkt = reference.ExportToWkt(["FORMAT=WKT2"]) if reference else ""
                frame = read_frame(wkt, str(path))
            return cls(path, dataset, own, frame)

    @property
    def finds_by_id(self) -> bool:
        """Whether a feature's id leads to it, and quickly."""
        is_quick = self.layer.TestCapability(ogr.OLCRandomRead)
        return bool(is_quick) and not is_view(self._dataset, self.layer)

    def types(self, check_cancel: Callable[[], None]) -> set[int]:
        """The geometry types that the layer really holds."""
        if self.declares_types:
            return {self.schema.shape}
        is_text = not self.layer.TestCapability(ogr.OLCFastSpatialFilter)
        if is_text and self.path.stat().st_size < _KEPT_BYTES:
            with self.batches() as batches:
                self._kept = list(uncancelled(batches, check_cancel))
        return types_in(self, check_cancel)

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

    def require_exact(self, batch: Batch) -> None:
        """Refuse a batch with a value that was changed in reading."""
        if self._stored:
            self._stored.require_typed(batch.ids)
        if self.schema.driver == SHAPEFILE:
            require_every_digit(self.name, self.schema, batch)

    def _suits_arrow(self) -> bool:
        """Arrow would misnumber a view, empty a generated column and drop GeoJSON's own members."""
        fields = self.schema.fields[bool(self.schema.key) :]
        if not all_carried(fields) or NATIVE in self.schema.metadata:
            return False
        if is_view(self._dataset, self.layer) or any(map(is_generated, self.layer.schema)):
            return False
        has_dates = any(field.type == ogr.OFTDate for field in fields)
        if has_dates and self.schema.driver == SHAPEFILE and not has_only_real_dates(self.path):
            return False
        geometries = [BYTES] * self.layer.GetLayerDefn().GetGeomFieldCount()
        with read_columns(self.layer, 1) as (formats, _):
            return formats == [IDS, *map(format_of, fields), *geometries]

    @property
    def _batch_rows(self) -> int:
        if self.count <= 0:
            return _BLIND_ROWS
        files = {self.path, self.path.with_suffix(".dbf")}  # A shapefile's fields lie apart.
        size = sum(file.stat().st_size for file in files if file.exists())
        return min(BATCH_BYTES * self.count // (size + 1) + 1, MOST_ROWS)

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


def _only_layer(dataset: gdal.Dataset, path: Path) -> str | int:
    names = [dataset.GetLayer(i).GetName() for i in range(dataset.GetLayerCount())]
    names = [name for name in names if name != "layer_styles"]
    if len(names) > 1:
        raise ShiftFitError(
            f"{path} has several layers: {listed(names)}. Name one, as in "
            f"{path.name}|layername={names[0]}."
        )
    return names[0] if names else 0
