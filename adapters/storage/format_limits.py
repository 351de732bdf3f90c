"""Whether a moved layer's destination can hold it unchanged."""

from __future__ import annotations

from typing import Any

from qgis.core import QgsFields, QgsGeometry, QgsWkbTypes

from ...core.control.frame import Frame
from ...core.errors import ShiftFitError
from ...core.wording import listed
from ..compat import is_binary
from .file_sinks import LOST_CRS, has_z_or_m, loses_crs
from .location import Staged

MIXED = QgsWkbTypes.Type.Unknown

# What each format lacks. Those not listed round or reproject coordinates, or invent some.
_LACKS: dict[str, tuple[str, ...]] = {
    ".gpkg": (),
    ".sqlite": (),
    ".fgb": ("mixed dimensions",),
    ".csv": ("mixed dimensions", "field WKT"),
    ".shp": ("arcs", "mixed geometry types"),
    ".geojson": ("arcs", "M values", "mixed dimensions"),
    ".gml": ("M values", "mixed dimensions", "binary fields"),
}


def require_held(staged: Staged, frame: Frame, types: set[Any], fields: QgsFields) -> None:
    """Refuse a file that would lose part of a layer."""
    path, suffix = staged.place.path, staged.place.suffix
    if suffix not in _LACKS:
        raise ShiftFitError(
            f"{path} may not keep the coordinates as they are. Use "
            f"{listed(list(_LACKS)).replace(' and ', ' or ')}."
        )
    if loses_crs(staged, frame):
        raise ShiftFitError(f"{path}: {LOST_CRS}")
    has = {
        "arcs": any(map(QgsWkbTypes.isCurvedType, types)),
        "M values": any(map(QgsWkbTypes.hasM, types)),
        "mixed geometry types": common_type(types) == MIXED,
        "mixed dimensions": common_type(types) == MIXED and any(map(has_z_or_m, types)),
        "field WKT": "wkt" in map(str.lower, fields.names()),  # It would be read as the geometry.
        "binary fields": any(map(is_binary, fields)),
    }
    for what in _LACKS[suffix]:
        if has[what]:
            raise ShiftFitError(f"{path} cannot hold the layer's {what}. Use a GeoPackage.")


def require_as_declared(declared: Any, shapes: list[bytes]) -> None:
    """Refuse geometries that a file of the declared type would flatten, straighten or give a Z."""
    if declared == MIXED:
        return
    geometry = QgsGeometry()
    # Bytes 1 to 4 hold the type, and the longest of each type is not empty.
    for code in {shape[1:5] for shape in shapes if shape}:
        geometry.fromWkb(max((shape for shape in shapes if shape[1:5] == code), key=len))
        own = geometry.wkbType()
        is_bent = QgsWkbTypes.isCurvedType(own) and not QgsWkbTypes.isCurvedType(declared)
        differs = any(has(own) != has(declared) for has in (QgsWkbTypes.hasZ, QgsWkbTypes.hasM))
        if (is_bent or differs) and not geometry.isEmpty():
            raise ShiftFitError(
                f"The layer is declared as {QgsWkbTypes.displayString(declared)} but holds a "
                f"{QgsWkbTypes.displayString(own)}, which the file cannot hold as it is. Make them "
                "alike with 'Set Z value', 'Drop M/Z values' or 'Segmentize'."
            )


def common_type(types: set[Any]) -> Any:
    """The layer type that holds geometries of all these types without changing their vertices."""
    wide = types if len(types) == 1 else set(map(QgsWkbTypes.multiType, types))
    return next(iter(wide)) if len(wide) == 1 else MIXED
