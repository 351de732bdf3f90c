"""What each file format can hold, and the options with which it holds the most."""

from __future__ import annotations

import math
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from osgeo import gdal, ogr
from qgis.core import QgsVectorFileWriter

from ...core.errors import ShiftFitError
from ...core.wording import listed
from ..file_location import FileLocation
from ..storage.destination import Destination
from . import shapes
from .batch import Batch, Column, Schema
from .fields import LISTS, NUMBERS, Field

LOST_CRS = (
    "GeoJSON cannot record this layer's CRS, which is unknown or has no code, so it would be read "
    "back as EPSG:4326. Use a GeoPackage."
)
# A shapefile writes a number as text, with 15 decimals in 24 places, or whole in 18.
_DBF_RANGES = {ogr.OFTReal: (1e-9, 1e22), ogr.OFTInteger64: (1, 1e18)}


@dataclass(frozen=True)
class Format:
    """`lacks` is None for a format that may round or reproject coordinates, or invent some.

    `options` create the layer. `own_names` are those of the columns for ids and geometry.
    """

    driver: str
    lacks: Collection[str] | None = None
    options: Collection[str] = ()
    own_names: tuple[str, str] | None = None
    types: Collection[int] = field(default_factory=tuple)
    holds_arcs: bool = True

    @classmethod
    def of(cls, place: FileLocation) -> Format:
        """The format that a file's extension stands for."""
        form = _FORMATS.get(place.suffix)
        form = form or cls(QgsVectorFileWriter.driverForExtension(place.suffix))
        if not form.driver or (driver := gdal.GetDriverByName(form.driver)) is None:
            raise ShiftFitError(f"{place.path} has no known vector format. Use .gpkg.")
        names = (driver.GetMetadataItem("DMD_CREATIONFIELDDATATYPES") or "Integer Real").split()
        stated = [kind for kind in range(14) if ogr.GetFieldTypeName(kind) in names]
        return replace(form, types=form.types or stated)

    def holding(self, given: Field) -> Field:
        """A field as this format holds it: as text, if it lacks the type."""
        if given.type in self.types or given.type == ogr.OFTString:
            return given
        subtype = ogr.OFSTJSON if given.type in LISTS else ogr.OFSTNone
        return replace(given, type=ogr.OFTString, subtype=subtype, width=0, default=None)


_FORMATS = {
    ".gpkg": Format("GPKG", (), own_names=("fid", "geom")),
    ".sqlite": Format("SQLite", (), ["LAUNDER=NO"], ("ogc_fid", "geometry")),
    # The index would sort the features, and drop those without geometry.
    ".fgb": Format("FlatGeobuf", ["mixed geometry types with Z or M"], ["SPATIAL_INDEX=NO"]),
    ".csv": Format(
        "CSV",
        ["mixed dimensions", "field WKT", "binary fields"],
        ["STRING_QUOTING=IF_NEEDED"],
        types=NUMBERS,
    ),
    ".shp": Format("ESRI Shapefile", ["mixed geometry types", "binary fields"], holds_arcs=False),
    ".geojson": Format("GeoJSON", ["M values", "binary fields"], holds_arcs=False),
    ".gml": Format("GML", ["M values", "mixed dimensions", "binary fields"]),
}


def read_options(destination: Destination) -> list[str]:
    """The options with which to open a GeoJSON file whose features go to a destination.

    From GeoJSON to GeoJSON, a feature keeps its id and further members, and dates stay as typed.
    """
    is_json = destination.staged and destination.staged.place.suffix == ".geojson"
    return ["@NATIVE_DATA=YES"] if is_json else []


def loses_crs(place: FileLocation, schema: Schema) -> bool:
    """Whether the file would be read back as EPSG:4326 though it is not."""
    is_json = place.suffix in (".geojson", ".json", ".geojsonl")
    return is_json and schema.shape != shapes.NO_GEOMETRY and not schema.frame.code


def require_held(place: FileLocation, schema: Schema, types: Collection[int]) -> None:
    """Refuse a file that would lose part of a layer whose geometries have these types."""
    lacks = Format.of(place).lacks
    if lacks is None:
        raise ShiftFitError(
            f"{place.path} may not keep the coordinates as they are. Use "
            f"{listed(list(_FORMATS)).replace(' and ', ' or ')}."
        )
    if loses_crs(place, schema):
        raise ShiftFitError(f"{place.path}: {LOST_CRS}")
    is_mixed = schema.shape % 1000 == shapes.MIXED
    has = {
        "M values": any(map(shapes.has_m, types)),
        "mixed geometry types": is_mixed,
        "mixed geometry types with Z or M": is_mixed and max(types) >= 1000,
        "mixed dimensions": len({own // 1000 for own in types}) > 1,
        # It would be read as the geometry.
        "field WKT": schema.needs_wkt and "wkt" in map(str.lower, schema.names),
        "binary fields": any(each.type == ogr.OFTBinary for each in schema.fields),
    }
    for what in lacks:
        if has[what]:
            raise ShiftFitError(f"{place.path} cannot hold the layer's {what}. Use a GeoPackage.")


def require_unchanged(place: FileLocation, schema: Schema, batch: Batch) -> None:
    """Refuse a batch of which a file would change something without a word."""
    _require_as_declared(place, schema.shape, batch.geometries.types)
    runs = batch.geometries.runs  # Many layers are of a curved type, and have only straight edges.
    if not _FORMATS[place.suffix].holds_arcs and runs.count[~runs.straight & ~runs.is_point].any():
        raise ShiftFitError(f"{place.path} cannot hold the layer's arcs. Use a GeoPackage.")
    for given, column in zip(schema.fields, batch.columns):
        if changed := _changed_values(place.suffix, given, column):
            raise ShiftFitError(
                f"{place.path} cannot hold every value: it would change {changed[0]} in the field "
                f"'{given.name}'. Use a GeoPackage."
            )


def _changed_values(suffix: str, given: Field, column: Column) -> list[Any]:
    if suffix == ".shp" and given.type in _DBF_RANGES and not given.width:
        (least, most), values = _DBF_RANGES[given.type], column.numbers()
        size = np.abs(values)
        return list(values[(size >= most) | ((size < least) & (size > 0))].tolist())
    if suffix == ".geojson" and given.type == ogr.OFTReal:
        return [value for value in column.values() if value and not math.isfinite(value)]
    return []


def _require_as_declared(place: FileLocation, declared: int, types: Collection[int]) -> None:
    """Refuse geometries that a file of the declared type would flatten, straighten or merge."""
    if declared % 1000 == shapes.MIXED or declared == shapes.NO_GEOMETRY:
        return
    for own in types:
        is_bent = shapes.is_curved(own) and not shapes.is_curved(declared)
        has_parts = shapes.is_multi(own) and not shapes.is_multi(declared)
        is_merged = has_parts and place.suffix in (".fgb", ".gml")
        if is_bent or is_merged or own // 1000 != declared // 1000:
            raise ShiftFitError(
                f"The layer is declared as {shapes.name_of(declared)} but holds a "
                f"{shapes.name_of(own)}, which the file cannot hold as it is. Make them "
                "alike with 'Set Z value', 'Drop M/Z values', 'Segmentize' or 'Promote to "
                "multipart'."
            )
