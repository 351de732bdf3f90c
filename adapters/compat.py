"""What differs between QGIS versions, between GDAL versions, and between Qt 5 and Qt 6."""

from __future__ import annotations

from contextlib import AbstractContextManager, nullcontext
from typing import Any

from osgeo import gdal, ogr, osr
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


KNOWS_VERTICAL_CRS = Qgis.QGIS_VERSION_INT >= 33800
"""Whether a layer has a vertical CRS. Before, QGIS drops that of a compound CRS without a code."""

_GDAL = int(gdal.VersionInfo())

FLATGEOBUF_KEEPS_NULL = _GDAL >= 3_080_000
"""Whether GDAL writes a feature without geometry to a FlatGeobuf file."""

WRITES_ARROW = _GDAL >= 3_080_000
"""Whether GDAL can write a batch of Arrow columns."""

WRITES_UNKNOWN_CRS = _GDAL >= 3_090_000
"""Whether GDAL leaves a GeoPackage layer without a CRS. Before, it declared degrees."""

KNOWS_FIELD_COMMENTS = _GDAL >= 3_070_000
"""Whether GDAL reads and writes a field's comment."""

ARROW_KEEPS_TIME_ZONES = _GDAL >= 3_110_000
"""Whether a time keeps its zone in an Arrow batch."""


def is_generated(field: ogr.FieldDefn) -> bool:
    """Whether a database computes a field. GDAL tells from 3.11."""
    return bool(hasattr(field, "IsGenerated") and field.IsGenerated())


def without_exceptions() -> AbstractContextManager[Any]:
    """Keep osr from raising in this block and thread, which GDAL allows from 3.7."""
    return osr.ExceptionMgr(False) if hasattr(osr, "ExceptionMgr") else nullcontext()


def close_dataset(dataset: gdal.Dataset) -> int | None:
    """Close a dataset that others still refer to. GDAL gives an error code from 3.8."""
    return dataset.Close() if hasattr(dataset, "Close") else dataset.__swig_destroy__(dataset)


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


def filter_of(source: Any) -> str:
    """The filter expression of a layer parameter's value, which QGIS has from 3.32."""
    return str(getattr(source, "filterExpression", ""))
