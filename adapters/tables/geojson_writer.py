"""Writing GeoJSON. GDAL's writer would round numbers, and give each property one type."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import repeat
from typing import Any, TextIO

from osgeo import ogr

from ...core.arrays import Mask
from ...core.errors import ShiftFitError
from ..gdal_calls import gdal_errors_as, require_result
from ..storage.location import Staged
from .batch import Batch, Column, Schema, Writer, kept_of, text_of
from .fields import Field
from .file_schema import NATIVE
from .gdal_rows import GdalColumn

_OUTDATED = ("type", "features", "geometry", "bbox", "crs")  # Members that are not copied.
_LONGITUDE_FIRST = "urn:ogc:def:crs:OGC:1.3:CRS84"
_dumps = json.JSONEncoder(ensure_ascii=False, default=text_of).encode


@contextmanager
def open_geojson(staged: Staged, schema: Schema) -> Iterator[Writer]:
    """A new file, which is complete at the end of the block."""
    try:
        with staged.path.open("w", encoding="utf-8", newline="\n") as file:
            yield _GeoJsonWriter(file, staged.place.path.stem, schema)
            file.write("\n]\n}\n")
    except OSError as error:
        raise ShiftFitError(f"Cannot write {staged.place.path}: {error.strerror}.") from None


class _GeoJsonWriter:
    """A feature that was read from GeoJSON keeps its own members, as they were typed."""

    def __init__(self, file: TextIO, name: str, schema: Schema) -> None:
        self._file, self._schema, self._separator = file, schema, ""
        head = {"type": "FeatureCollection", "name": name, **_members(schema.metadata.get(NATIVE))}
        if description := schema.metadata.get("DESCRIPTION"):
            head["description"] = description
        if code := schema.frame.code:
            urn = f"urn:ogc:def:crs:{code.replace(':', '::')}"
            urn = _LONGITUDE_FIRST if code in ("EPSG:4326", "OGC:CRS84") else urn
            head["crs"] = {"type": "name", "properties": {"name": urn}}
        file.write(f'{_dumps(head)[:-1]}, "features": [')

    def write(self, batch: Batch, kept: Mask | None = None) -> None:
        """Add the rows of a batch, or those that are `kept`."""
        own = batch.originals if NATIVE in self._schema.metadata else ()
        new = {
            field.name: self._values(field, column)
            for field, column in zip(self._schema.fields, batch.columns)
            if not (own and isinstance(column, GdalColumn))
        }
        texts = (feature.GetNativeData() for feature in own) if own else repeat(None)
        shapes, is_filled = batch.geometries.split(), batch.geometries.is_filled.tolist()
        rows = zip(texts, batch.ids.tolist(), shapes, is_filled, *new.values())
        with gdal_errors_as("GeoJSON cannot hold a geometry"):
            for text, number, shape, has_vertices, *values in kept_of(rows, kept):
                feature = {"type": "Feature", **_members(text)}
                if self._schema.has_ids and not own:
                    feature["id"] = number
                if new or not own:
                    given = feature.get("properties") or {}
                    feature["properties"] = {**given, **dict(zip(new, values))}
                geometry = _geometry(shape) if has_vertices else "null"
                self._file.write(
                    f'{self._separator}\n{_dumps(feature)[:-1]}, "geometry": {geometry}}}'
                )
                self._separator = ","

    def _values(self, field: Field, column: Column) -> list[Any]:
        values = column.values()
        if field.type == ogr.OFTReal:
            return [value if value is None or math.isfinite(value) else None for value in values]
        return list(map(self._parsed, values)) if field.is_json else values

    def _parsed(self, text: str | None) -> Any:
        # From GeoJSON, GDAL gives the words and numbers of a mixed property alike, without quotes.
        if text and (self._schema.driver != "GeoJSON" or text[0] in "[{"):
            with suppress(ValueError):
                return json.loads(text)
        return text


def _members(text: str | None) -> dict[str, Any]:
    return {key: value for key, value in json.loads(text or "{}").items() if key not in _OUTDATED}


def _geometry(shape: bytes) -> str:
    geometry = require_result(ogr.CreateGeometryFromWkb(shape))
    if geometry.HasCurveGeometry():  # By its type only: arcs are refused.
        geometry = geometry.GetLinearGeometry()
    return str(require_result(geometry.ExportToJson(["SIGNIFICANT_FIGURES=17"])))
