"""Filling the memory layer of a destination that is no file."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import repeat
from typing import Any, Callable

from osgeo import ogr
from qgis.core import (
    QgsFeature,
    QgsFeatureSink,
    QgsFieldConstraints,
    QgsFields,
    QgsGeometry,
    QgsProxyFeatureSink,
)
from qgis.PyQt.QtCore import QByteArray, QDate, QDateTime, Qt, QTime

from ...core.arrays import Mask
from ...core.errors import ShiftFitError
from ..storage.destination import Destination
from . import shapes
from .batch import Batch, Column, Schema, kept_of, text_of
from .companions import parsed
from .feature_reader import QgisColumn
from .fields import LISTS, Field

_Rule = QgsFieldConstraints.Constraint
_TO_QT: dict[int, Callable[[Any], Any]] = {
    ogr.OFTDate: lambda text: QDate.fromString(text, Qt.DateFormat.ISODate),
    ogr.OFTTime: lambda text: QTime.fromString(text, Qt.DateFormat.ISODateWithMs),
    ogr.OFTDateTime: lambda text: QDateTime.fromString(text, Qt.DateFormat.ISODateWithMs),
    ogr.OFTBinary: QByteArray,
}


class MemoryWriter:
    """The layer gets the fields' aliases, widgets, defaults and constraints."""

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
            for rule in (_Rule.ConstraintNotNull, _Rule.ConstraintUnique):
                if field.constraints().constraints() & rule:
                    layer.setFieldConstraint(
                        index, rule, field.constraints().constraintStrength(rule)
                    )
        for key, text in schema.metadata.items():
            layer.setCustomProperty(key, text)
        if description := schema.companions.description:
            layer.importNamedMetadata(parsed(description), "")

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
