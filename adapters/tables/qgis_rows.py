"""Rows as QGIS's features: reading any layer that QGIS shows, and filling a memory layer."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import count, repeat
from typing import Any, Callable

import numpy as np
from osgeo import ogr
from qgis.core import (
    QgsFeature,
    QgsFeatureSink,
    QgsFields,
    QgsGeometry,
    QgsLayerMetadata,
    QgsProxyFeatureSink,
)
from qgis.PyQt.QtCore import QByteArray, QDate, QDateTime, Qt, QTime, QUrl, QUrlQuery
from qgis.PyQt.QtXml import QDomDocument

from ...core.apply.wkb import Geometries
from ...core.arrays import Mask
from ...core.errors import ShiftFitError
from ..compat import is_null
from ..features import VectorSource, take
from ..storage.destination import Destination
from . import shapes
from .batch import (
    BY_FEATURE,
    Batch,
    Column,
    Schema,
    Values,
    kept_of,
    sized_batches,
    text_of,
    types_in,
)
from .fields import LISTS, Field
from .file_reader import NATIVE, FileReader
from .gdal_rows import value_of

_PLAIN = {type(None), bool, int, float, str}
_TO_QT: dict[int, Callable[[Any], Any]] = {
    ogr.OFTDate: lambda text: QDate.fromString(text, Qt.DateFormat.ISODate),
    ogr.OFTTime: lambda text: QTime.fromString(text, Qt.DateFormat.ISODateWithMs),
    ogr.OFTDateTime: lambda text: QDateTime.fromString(text, Qt.DateFormat.ISODateWithMs),
    ogr.OFTBinary: QByteArray,
}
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
            values = list(map(_plain, values))
        if self.field.type == ogr.OFTString and not kinds <= {str, type(None)}:
            return list(map(text_of, values))
        return list(values)


def _plain(value: Any) -> Any:
    """One of Qt's values as `Column.values` gives it."""
    if type(value) in _PLAIN:
        return value
    # The last marks a value that the database has yet to give to an unsaved feature.
    if is_null(value) or type(value).__name__ == "QgsUnsetAttributeValue":
        return None
    if isinstance(value, (QDate, QTime, QDateTime)):
        return value.toString(Qt.DateFormat.ISODateWithMs).replace(".000", "") or None
    if isinstance(value, QByteArray):
        return None if value.isNull() else bytes(value.data())
    return value


class FeatureReader:
    """A layer as QGIS shows it, with its selection, filter, joins and unsaved edits.

    `file` is the layer behind it, if GDAL can open that. It gives the schema, and the values that
    QGIS would change: JSON, which it parses, and times, whose zones an older QGIS drops.
    """

    route = BY_FEATURE

    def __init__(self, source: VectorSource, file: FileReader | None) -> None:
        self._source, self._file = source, file
        self.name, self.count = source.name, source.count
        properties = source.properties.items()
        items = {k: v for k, v in properties if k.lower().startswith(_OWN_PROPERTIES)}
        stored = file.schema if file else Schema([], metadata=items)
        known = {field.name: field for field in stored.fields}
        fields = [
            replace(known[each.name()], shown=each)
            if each.name() in known
            else Field.from_qgis(each)
            for each in source.fields
        ]
        self._reread = {
            field.name
            for field in fields
            if field.name in known and (field.is_json or field.type == ogr.OFTDateTime)
        }
        is_keyed = stored.key is not None and source.fields.names()[:1] == [stored.key]
        self.schema = replace(
            stored,
            fields=[replace(f, shown=None) if f.is_json and f.name in known else f for f in fields],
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
        if self._file is None or self._file.declares_types:
            return {self.schema.shape}
        with self.batches() as batches:
            return types_in(batches, check_cancel) or {self.schema.shape}

    @contextmanager
    def batches(self) -> Iterator[Iterator[Batch]]:
        """The rows, in order."""
        new_ids = self._new_ids()
        with self._source.features() as iterator:
            yield sized_batches(lambda rows: self._batch(take(iterator, rows), new_ids))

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
        values = shown.values() if ids else []
        for row, (number, feature) in enumerate(zip(ids, saved)):
            if feature is not None and (number, name) not in self._source.edited:
                values[row] = value_of(feature, feature.GetFieldIndex(name))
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


def _position_fields(source: VectorSource) -> list[str]:
    """The fields from which QGIS makes the points of a delimited text file."""
    if source.provider != "delimitedtext":
        return []
    query, names = QUrlQuery(QUrl.fromEncoded(source.uri.encode())), source.fields.names()
    decoded = QUrl.ComponentFormattingOption.FullyDecoded
    given = (query.queryItemValue(key, decoded) for key in ("xField", "yField", "zField"))
    return [names[i] for name in given if name and (i := source.fields.lookupField(name)) >= 0]


class MemoryWriter:
    """Fills the memory layer of a destination that is no file."""

    def __init__(self, destination: Destination, schema: Schema) -> None:
        self._name, self._fields = destination.name, schema.fields
        fields = QgsFields()
        for field in schema.fields:
            fields.append(field.to_qgis())
        layer = destination.new_layer(fields, shapes.to_qgis(schema.shape), schema.frame)
        # The provider itself would hand a copy of each feature back.
        self._sink, self._pool = QgsProxyFeatureSink(layer.dataProvider()), list[QgsFeature]()
        for index, field in enumerate(fields):
            layer.setFieldAlias(index, field.alias())
            layer.setEditorWidgetSetup(index, field.editorWidgetSetup())
            layer.setDefaultValueDefinition(index, field.defaultValueDefinition())
        for key, text in schema.metadata.items():
            layer.setCustomProperty(key, text)
        if description := schema.companions.description:
            metadata = QgsLayerMetadata()
            metadata.readMetadataXml(_parsed(description).documentElement())
            layer.setMetadata(metadata)
        if style := schema.companions.default_style:
            destination.style = partial(_load_style, style)

    def write(self, batch: Batch, kept: Mask | None = None) -> None:
        """Add the rows of a batch, or those that are `kept`."""
        features, geometry = self._features(batch), QgsGeometry()
        for feature, shape in zip(features, batch.geometries.split()):
            if shape:
                geometry.fromWkb(shape)
                feature.setGeometry(geometry)
            else:
                feature.clearGeometry()
        chosen = list(kept_of(iter(features), kept))
        if not self._sink.addFeatures(chosen, QgsFeatureSink.Flag.FastInsert):
            raise ShiftFitError(
                f"Cannot write {self._name}: {self._sink.lastError()} Try a GeoPackage."
            )

    def _features(self, batch: Batch) -> list[QgsFeature]:
        """Features with the batch's attributes: those that it was read from, if they have them."""
        own = [c for i, c in enumerate(batch.columns) if isinstance(c, QgisColumn) and c.index == i]
        if own and len(own) == len(batch.columns) == own[0].rows.features[0].fields().count():
            return own[0].rows.features
        # A layer copies its features, and making them is half the work.
        self._pool += [QgsFeature() for _ in range(len(batch) - len(self._pool))]
        columns = list(map(_shown_values, self._fields, batch.columns))
        for feature, row in zip(self._pool, zip(*columns) if columns else repeat(())):
            feature.setAttributes(list(row))
        return self._pool[: len(batch)]


def _shown_values(field: Field, column: Column) -> Sequence[Any]:
    """A column's values as QGIS holds them."""
    if isinstance(column, QgisColumn) and field.shown is not None:
        return column.rows.columns[column.index]
    if field.type in LISTS and field.shown is None:
        return list(map(text_of, column.values()))
    if convert := _TO_QT.get(field.type):
        return [None if value is None else convert(value) for value in column.values()]
    return column.values()


def _parsed(xml: str) -> QDomDocument:
    document = QDomDocument()
    document.setContent(xml)
    return document


def _load_style(qml: str, layer: Any) -> None:
    layer.importNamedStyle(_parsed(qml))
