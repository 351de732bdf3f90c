"""Geometry types as ISO codes: the kind, plus 1000 with Z and 2000 with M."""

from __future__ import annotations

from collections.abc import Collection

from osgeo import ogr
from qgis.core import QgsWkbTypes

from ...core.apply.wkb import MULTI_KINDS, Geometries

MIXED, NO_GEOMETRY = 0, 100

points = Geometries.of_points
polygon = Geometries.of_rings


def has_z(shape: int) -> bool:
    """Whether a type has heights."""
    return shape // 1000 in (1, 3)


def has_m(shape: int) -> bool:
    """Whether a type has measures."""
    return shape >= 2000


def is_curved(shape: int) -> bool:
    """Whether a type may have arcs."""
    return bool(ogr.GT_IsNonLinear(shape % 1000))


def multi(shape: int) -> int:
    """The type that holds several geometries of a type."""
    kind = shape % 1000
    return shape - kind + MULTI_KINDS.get(kind, kind)


def is_multi(shape: int) -> bool:
    """Whether a type holds several points, lines or polygons."""
    return shape % 1000 in MULTI_KINDS.values()


def common_type(shapes: Collection[int]) -> int:
    """The layer type that holds geometries of all these types without changing their vertices."""
    wide = shapes if len(shapes) == 1 else set(map(multi, shapes))
    return next(iter(wide)) if len(wide) == 1 else MIXED


def family(shape: int) -> str:
    """'point', 'line' or 'polygon'; otherwise empty."""
    kinds = QgsWkbTypes.GeometryType
    names = {
        kinds.PointGeometry: "point",
        kinds.LineGeometry: "line",
        kinds.PolygonGeometry: "polygon",
    }
    return names.get(QgsWkbTypes.geometryType(to_qgis(shape % 1000)), "")


def name_of(shape: int) -> str:
    """As QGIS calls a type."""
    return str(QgsWkbTypes.displayString(to_qgis(shape)))


def from_gdal(code: int) -> int:
    """The ISO code of one of GDAL's types."""
    return int(
        ogr.GT_Flatten(code) + 1000 * bool(ogr.GT_HasZ(code)) + 2000 * bool(ogr.GT_HasM(code))
    )


def to_gdal(shape: int) -> int:
    """GDAL's code of a type."""
    return int(ogr.GT_SetModifier(shape % 1000, has_z(shape), has_m(shape)))


def from_qgis(code: QgsWkbTypes.Type) -> int:
    """The ISO code of one of QGIS's types."""
    flat = int(QgsWkbTypes.flatType(code))
    return int(flat + 1000 * QgsWkbTypes.hasZ(code) + 2000 * QgsWkbTypes.hasM(code))


def to_qgis(shape: int) -> QgsWkbTypes.Type:
    """QGIS's code of a type."""
    return QgsWkbTypes.Type(shape)
