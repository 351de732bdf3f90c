"""Reading any layer that QGIS shows, feature by feature."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from typing import Any, Callable

import numpy as np
from osgeo import ogr
from qgis.core import QgsFeature, QgsFields
from qgis.PyQt.QtCore import QByteArray, QDate, QDateTime, Qt, QTime, QUrl, QUrlQuery

from ...core.apply.wkb import Geometries
from ...core.errors import ShiftFitError
from ..compat import is_null
from ..features import VectorSource, take
from . import shapes
from .batch import BY_FEATURE, Batch, Column, Schema, Values, sized_batches, text_of, types_in
from .fields import NUMBERS, TIMES, Field
from .file_reader import FileReader
from .file_schema import NATIVE, SHAPEFILE
from .gdal_rows import GdalColumn
from .stored_values import require_decoded, require_every_digit

_PLAIN = {type(None), bool, int, float, str}
_CLOCK_TIMES = (ogr.OFTTime, ogr.OFTDateTime)
_OWN_PROPERTIES = "shiftfit"  # How the names of those that stand for metadata items begin.


@dataclass(frozen=True, eq=False)
class _Features:
    features: list[QgsFeature]

    @cached_property
    def columns(self) -> list[Sequence[Any]]:
        return list(zip(*map(QgsFeature.attributes, self.features)))


@dataclass(frozen=True, eq=False)
class QgisColumn(Column):
    """One field of some features."""

    rows: _Features
    index: int
    field: Field

    def values(self) -> list[Any]:
        values = self.rows.columns[self.index]
        kinds = set(map(type, values))
        if not kinds <= _PLAIN:
            values = [_plain(value, self.field) for value in values]
        if str in kinds and (self.field.type != ogr.OFTString or self.field.default):
            values = [_or_default(value, self.field) for value in values]
        if self.field.type == ogr.OFTString and not kinds <= {str, type(None)}:
            return list(map(text_of, values))
        return list(values)


def _or_default(value: Any, field: Field) -> Any:
    """A value, unless it is the SQL of a default, which an older QGIS puts in unsaved features."""
    is_sql = field.type not in (ogr.OFTString, *TIMES) or value == field.default
    return _constant(value, field) if is_sql and isinstance(value, str) else value


def _constant(sql: str, field: Field) -> Any:
    """The value of a field's default; None for one that the database computes."""
    is_quoted = sql.startswith("'") and sql.endswith("'")
    text = sql[1:-1].replace("''", "'") if is_quoted else sql
    if field.type in NUMBERS:
        with suppress(ValueError):
            return float(text) if field.type == ogr.OFTReal else int(text)
    elif is_quoted or text[:1].isdigit():
        return text.replace("/", "-") if field.type in TIMES else text
    return None


def _plain(value: Any, field: Field) -> Any:
    """One of Qt's values as `Column.values` gives it."""
    if type(value) in _PLAIN:
        return value
    if is_null(value):
        return None
    if hasattr(value, "defaultValueClause"):  # An unsaved feature's, in a newer QGIS.
        return _constant(field.default or "", field)
    if isinstance(value, (QDate, QTime, QDateTime)):
        return value.toString(Qt.DateFormat.ISODateWithMs).replace(".000", "") or None
    if isinstance(value, QByteArray):
        return None if value.isNull() else bytes(value.data())
    return value


class FeatureReader:
    """A layer as QGIS shows it, with its selection, filter, joins and unsaved edits.

    `file` is the layer behind it, if GDAL can open that. It gives the schema, and the values that
    QGIS would change: JSON, which it parses, and times, which an older QGIS rounds.
    """

    route = BY_FEATURE

    def __init__(self, source: VectorSource, file: FileReader | None) -> None:
        self._source, self._file = source, file
        self.name, self.count = source.name, source.count
        properties = source.properties.items()
        items = {k: v for k, v in properties if k.lower().startswith(_OWN_PROPERTIES)}
        stored = file.schema if file else Schema([], metadata=items)
        known = _stored_fields(source, stored)
        fields = [_field(source, i, known) for i in range(source.fields.count())]
        self._reread: list[str] = []
        if file and file.finds_by_id:
            inexact = (f.name for f in fields if f.is_json or f.type in _CLOCK_TIMES)
            self._reread = [name for name in inexact if name in known]
        # A key that has been edited may repeat, so it goes on as a plain field.
        is_keyed = source.fields.names()[:1] == [stored.key] and all(
            name != stored.key for _, name in source.edited
        )
        self.schema = replace(
            stored,
            fields=fields,
            shape=shapes.from_qgis(source.geometry_type),
            frame=source.frame,
            has_ids=stored.has_ids and (is_keyed or stored.key is None),
            key=stored.key if is_keyed else None,
            position_fields=_position_fields(source),
            metadata={key: text for key, text in stored.metadata.items() if key != NATIVE},
            is_decoded=True,
        )

    def types(self, check_cancel: Callable[[], None]) -> set[int]:
        """The geometry types. Where a file declares none, QGIS guesses from its first rows."""
        shape = self.schema.shape
        stored = self._file.schema if self._file else self.schema
        if stored.driver == SHAPEFILE and shapes.has_m(stored.shape) and not shapes.has_m(shape):
            raise ShiftFitError(
                f"The M values of '{self.name}' would be lost: QGIS hides them, as its first shape "
                "has none. Add |option:ADJUST_GEOM_TYPE=ALL_SHAPES to the path of the shapefile."
            )
        is_declared = self._file.declares_types if self._file else shape % 1000 != shapes.MIXED
        return {shape} if is_declared else types_in(self, check_cancel)

    @contextmanager
    def batches(self) -> Iterator[Iterator[Batch]]:
        """The rows, in order."""
        new_ids = self._new_ids()
        with self._source.features() as iterator:
            yield sized_batches(lambda rows: self._batch(take(iterator, rows), new_ids))

    def require_exact(self, batch: Batch) -> None:
        """Refuse a batch with a value that was changed in reading."""
        if self._file and self.schema.key:
            self._file.require_exact(batch)
        if self._file and self._file.schema.driver == SHAPEFILE:
            require_every_digit(self.name, self.schema, batch)
        if self._file and not self._file.schema.is_decoded:
            require_decoded(self.name, self.schema, batch)

    def _batch(self, features: list[QgsFeature], new_ids: dict[int, int]) -> Batch:
        rows, schema = _Features(features), self.schema
        ids = list(map(QgsFeature.id, features))
        columns: list[Column] = [QgisColumn(rows, *each) for each in enumerate(schema.fields)]
        if self._file and self._reread:
            saved = [None if number < 0 else self._file.layer.GetFeature(number) for number in ids]
            for name in self._reread:
                index = schema.names.index(name)
                columns[index] = self._as_saved(name, columns[index], ids, saved)
        numbers = np.array([new_ids.get(i, i) for i in ids] if new_ids else ids, np.intp)
        if schema.key and schema.has_ids:
            columns[0] = Values(numbers)
        packed = [feature.geometry().asWkb().data() for feature in features]
        return Batch(columns, Geometries.join(packed), numbers)

    def _as_saved(self, name: str, shown: Column, ids: list[int], saved: list[Any]) -> Column:
        """A field's values from the file, but for those that are not saved yet."""
        values, edited = shown.values() if ids else [], self._source.edited
        rows = [i for i, f in enumerate(saved) if f is not None and (ids[i], name) not in edited]
        if rows:
            column = GdalColumn([saved[row] for row in rows], saved[rows[0]].GetFieldIndex(name))
            for row, value in zip(rows, column.values()):
                values[row] = value
        return Values(values)

    def _new_ids(self) -> dict[int, int]:
        """Ids for the unsaved features, which QGIS numbers down from -1, after all the others."""
        if not (self._file and self.schema.has_ids and self._source.is_modified):
            return {}
        with self._source.features() as iterator:
            unsaved = sorted((each.id() for each in iterator if each.id() < 0), reverse=True)
        with self._file.batches() as batches:
            last = max((int(batch.ids.max()) for batch in batches), default=0)
        return dict(zip(unsaved, count(last + 1)))


def _is_stored(fields: QgsFields, index: int) -> bool:
    """Whether a field is the provider's, and not joined, virtual or unsaved."""
    return bool(fields.fieldOrigin(index) == QgsFields.FieldOrigin.OriginProvider)


def _stored_fields(source: VectorSource, stored: Schema) -> dict[str, Field]:
    """The file's fields that the layer shows. An unsaved edit can give their names to others."""
    shown = source.fields
    return {
        field.name: field
        for place, field in enumerate(stored.fields)
        if (index := shown.indexOf(field.name)) >= 0
        and _is_stored(shown, index)
        and (not source.is_modified or shown.fieldOriginIndex(index) == place)
    }


def _field(source: VectorSource, index: int, known: dict[str, Field]) -> Field:
    shown = source.fields.at(index)
    if not _is_stored(source.fields, index):  # A join repeats its table's rows, or finds none.
        return replace(Field.from_qgis(shown), is_nullable=True, is_unique=False)
    if shown.name() not in known:
        return Field.from_qgis(shown)
    field = known[shown.name()].shown_as(shown)
    if field.type == ogr.OFTReal and any(name == field.name for _, name in source.edited):
        return replace(field, width=0, precision=0)  # An unsaved value need not fit them.
    return field


def _position_fields(source: VectorSource) -> list[str]:
    """The fields from which QGIS makes the points of a delimited text file."""
    if source.provider != "delimitedtext":
        return []
    query, names = QUrlQuery(QUrl.fromEncoded(source.uri.encode())), source.fields.names()
    decoded = QUrl.ComponentFormattingOption.FullyDecoded
    given = (query.queryItemValue(key, decoded) for key in ("xField", "yField", "zField"))
    return [names[i] for name in given if name and (i := source.fields.lookupField(name)) >= 0]
