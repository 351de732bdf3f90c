"""What differs between QGIS versions, and between Qt 5 and Qt 6."""

from __future__ import annotations

from typing import Any

from qgis.core import Qgis, QgsField
from qgis.PyQt.QtCore import QMetaType, QVariant

if Qgis.QGIS_VERSION_INT >= 33800:
    _TYPES = {
        str: QMetaType.Type.QString,
        float: QMetaType.Type.Double,
        int: QMetaType.Type.Int,
        dict: QMetaType.Type.QVariantMap,
        bytes: QMetaType.Type.QByteArray,
    }
else:
    _TYPES = {
        str: QVariant.String,
        float: QVariant.Double,
        int: QVariant.Int,
        dict: QVariant.Map,
        bytes: QVariant.ByteArray,
    }


WRITES_JSON = Qgis.QGIS_VERSION_INT >= 34000
"""Whether QGIS can write a JSON field to a GeoPackage."""


def is_nested(field: QgsField) -> bool:
    """Whether a field holds JSON objects."""
    return bool(field.type() == _TYPES[dict])


def is_binary(field: QgsField) -> bool:
    """Whether a field holds bytes."""
    return bool(field.type() == _TYPES[bytes])


def new_field(name: str, kind: type) -> QgsField:
    """A field for values of a Python type."""
    return QgsField(name, _TYPES[kind])


def is_null(value: Any) -> bool:
    """NULL is a QVariant on Qt 5 and None on Qt 6."""
    return value is None or (isinstance(value, QVariant) and value.isNull())


def as_text(value: Any) -> str:
    """An attribute as text. A whole number has no decimals, whatever its field's type."""
    if isinstance(value, str):
        return value.strip()
    if is_null(value):
        return ""
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def store_style(layer: Any, name: str) -> None:
    """Save a layer's style in its database, as the default."""
    save = getattr(layer, "saveStyleToDatabaseV2", None) or layer.saveStyleToDatabase
    save(name, "", True, "")
