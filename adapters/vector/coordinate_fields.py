"""Fields that repeat a feature's coordinates, and must not keep the old ones."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from osgeo import ogr

from ...core.apply.geometries import apply_to_known, coordinate_fields, positions
from ...core.apply.transformer import Transformer
from ...core.apply.wkb import Geometries
from ...core.arrays import Floats, Indices
from ...core.errors import ShiftFitError
from ...core.wording import listed
from ..tables.batch import Batch, Column, Reader, Schema, Values
from ..tables.fields import NUMBERS, Field

_SAMPLE = 200  # Points enough to tell a field of coordinates from a coincidence.
_DECIMALS = range(13)  # To which a field may have rounded its point's coordinates.


@dataclass(frozen=True)
class CoordinateFields:
    """The places of the fields to update.

    `named` are the x and y that the user names. `built_from` are the x, y and perhaps z from which
    the layer makes its points, and `wkt` is the text from which it makes its geometries.
    """

    schema: Schema
    named: Sequence[int] = ()
    built_from: Sequence[int] = ()
    wkt: int | None = None

    @classmethod
    def of(cls, source: Reader, x: str | None, y: str | None) -> CoordinateFields:
        """Those of a layer, with the fields `x` and `y` if they are given."""
        schema = source.schema
        if bool(x) != bool(y) or (x and x == y):
            raise ShiftFitError("Give both X_FIELD and Y_FIELD, as two fields, or neither.")
        named = [_place(source, x, "X_FIELD"), _place(source, y, "Y_FIELD")] if x and y else []
        built_from = [schema.names.index(name) for name in schema.position_fields]
        wkt = None
        if schema.driver in ("CSV", "OGR_VRT"):
            with source.batches() as batches:
                first = next(batches, None)
            built_from = _equal_to_points(schema, first) if first else []
            wkt = schema.names.index(schema.wkt_field) if schema.wkt_field else None
        return cls(schema, [] if set(named) & set(built_from) else named, built_from, wkt)

    @property
    def hold_the_geometry(self) -> bool:
        """Whether a CSV file needs no further column for the geometry."""
        return bool(self.built_from) or self.wkt is not None

    def widened(self) -> list[Field]:
        """The layer's fields, with room for the new values."""
        fields = enumerate(self.schema.fields)
        return [_widened(field) if place in self._places else field for place, field in fields]

    def updated(
        self, batch: Batch, moved: Geometries, reach: Floats, transformer: Transformer
    ) -> tuple[list[Column], Floats]:
        """A batch's columns with the new coordinates, and how far each row reaches outside."""
        columns, new = list(batch.columns), dict[int, Floats]()
        if self.built_from:
            new.update(zip(self.built_from, positions(moved)))
        if self.named and transformer.moves_positions:
            values, reach = self._moved_values(batch, moved, reach, transformer)
            new.update(zip(self.named, values))
        for place, numbers in new.items():
            columns[place] = _replaced(self.schema.fields[place], columns[place], numbers)
        if self.wkt is not None:
            columns[self.wkt] = Values(list(map(_wkt, moved.split(), columns[self.wkt].values())))
        return columns, reach

    def stale(self, batch: Batch) -> list[str] | None:
        """The other fields that equal the coordinates; None if the batch has no point to tell."""
        xy = positions(batch.geometries)[:2]
        rows = np.flatnonzero(~np.isnan(xy[0]))[:_SAMPLE]
        if not len(rows):
            return None
        others = {
            field.name: _numbers(field, column, rows)
            for place, (field, column) in enumerate(zip(self.schema.fields, batch.columns))
            if place not in self._places and field.name != self.schema.key
        }
        return coordinate_fields(others, xy[:, rows])

    @property
    def _places(self) -> set[int]:
        return {*self.named, *self.built_from, *([] if self.wkt is None else [self.wkt])}

    def _moved_values(
        self, batch: Batch, moved: Geometries, reach: Floats, transformer: Transformer
    ) -> tuple[Floats, Floats]:
        """The named fields go through the model themselves, so they may be any feature's point.

        Those that only round their feature's own position get its new one.
        """
        fields, rows = self.schema.fields, np.arange(len(batch))
        old = np.array([_numbers(fields[i], batch.columns[i], rows) for i in self.named])
        is_broken = np.isnan(old).any(axis=0)
        is_given = np.any(
            [[v not in (None, "") for v in batch.columns[i].values()] for i in self.named], axis=0
        )
        own = positions(batch.geometries)[:2]
        is_own = np.any([(own.round(places) == old).all(axis=0) for places in _DECIMALS], axis=0)
        values, distance = apply_to_known(np.where(is_own | is_broken, np.nan, old), transformer)
        is_astray = (distance > 0) & (reach == 0) & batch.geometries.is_filled
        if (wrong := np.flatnonzero(is_astray | (is_broken & is_given))).size:
            pair = [f"{fields[i].name} = {batch.columns[i].values()[wrong[0]]}" for i in self.named]
            raise ShiftFitError(
                f"Feature {batch.ids[wrong[0]]} has {' and '.join(pair)}, which is no position "
                "within the model's hull. X_FIELD is the easting and Y_FIELD the northing, in the "
                "layer's CRS. Check them, or correct the feature."
            )
        return np.where(is_own, positions(moved)[:2], values), np.maximum(reach, distance)


def _place(source: Reader, name: str, parameter: str) -> int:
    names = source.schema.names
    found = [i for i, own in enumerate(names) if own == name]
    found = found or [i for i, own in enumerate(names) if own.lower() == name.lower()]
    if not found or names[found[0]] == source.schema.key:
        raise ShiftFitError(
            f"The layer '{source.name}' has no field of coordinates '{name}' ({parameter}). Its "
            f"fields are: {listed(names)}. Choose one of them."
        )
    return found[0]


def _equal_to_points(schema: Schema, batch: Batch) -> list[int]:
    """The first field that equals each axis of the points. GDAL does not name those it uses."""
    points, found = positions(batch.geometries), list[int]()
    rows = np.flatnonzero(~np.isnan(points[0]))[:_SAMPLE]
    if not len(rows) or schema.wkt_field:
        return []
    columns = [_numbers(*each, rows) for each in zip(schema.fields, batch.columns)]
    for axis in points[:, rows]:
        equal = (i for i, v in enumerate(columns) if i not in found and np.array_equal(v, axis))
        if (place := next(equal, None)) is None:
            break
        found.append(place)
    return found if len(found) > 1 else []


def _numbers(field: Field, column: Column, rows: Indices) -> Floats:
    """Some rows of a column as numbers; NaN for anything else."""
    if field.type in NUMBERS:
        return column.numbers()[rows]
    values = column.values()
    return np.array([_number(values[row]) for row in rows.tolist()])


def _number(text: Any) -> float:
    try:
        return float(text.replace(",", "."))
    except (AttributeError, TypeError, ValueError):
        return math.nan


def _widened(field: Field) -> Field:
    kind = ogr.OFTReal if field.type in NUMBERS else ogr.OFTString
    return replace(
        field, type=kind, subtype=ogr.OFSTNone, width=0, precision=0, domain="", shown=None
    )


def _replaced(field: Field, column: Column, numbers: Floats) -> Column:
    """A column with new numbers, where there are any. Text keeps its decimal mark."""
    if field.type in NUMBERS:
        return Values(np.where(np.isnan(numbers), column.numbers(), numbers))
    return Values(
        [
            old if math.isnan(new) else repr(new).replace(".", "," if "," in (old or "") else ".")
            for old, new in zip(column.values(), numbers.tolist())
        ]
    )


def _wkt(shape: bytes, old: str | None) -> str | None:
    return str(ogr.CreateGeometryFromWkb(shape).ExportToIsoWkt()) if shape else old
