"""What a file says about one of its layers, and how much of that can be believed."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from osgeo import gdal, ogr

from ...core.control.frame import Frame
from ..gdal_calls import selected
from ..storage.location import SIGNATURE
from . import shapes
from .batch import Schema
from .companions import Companions, table_names
from .fields import Field

SHAPEFILE = "ESRI Shapefile"

NATIVE = "NATIVE_DATA"
"""The metadata item with a GeoJSON file's own members, if it was opened to keep them."""

_DATABASES = ("GPKG", "SQLite")
_WITH_IDS = (*_DATABASES, "OpenFileGDB", "GeoJSON")
_FILE_METADATA = ("GPKG_METADATA_ITEM_", "DBF_DATE_LAST_UPDATE")  # Items that GDAL makes up.
# A GeoPackage may allow Z or M without demanding them, and arcs beside its declared type.
_LOOSE_TYPES = {
    "gpkg_geometry_columns": "SELECT table_name FROM gpkg_geometry_columns WHERE 2 IN (z, m)",
    "gpkg_extensions": (
        "SELECT table_name FROM gpkg_extensions WHERE extension_name LIKE 'gpkg_geom_%'"
    ),
}


def read_schema(path: Path, dataset: gdal.Dataset, layer: ogr.Layer, frame: Frame) -> Schema:
    """A layer's schema. Its domains last as long as the dataset is open."""
    driver, layout = dataset.GetDriver().ShortName, layer.GetLayerDefn()
    fields = [_read_field(definition, driver) for definition in layer.schema]
    # GDAL numbers GeoJSON's features by a property 'id', which keeps those numbers by itself.
    is_by_property = layout.GetFieldIndex(layer.GetFIDColumn()) >= 0
    key = "" if is_by_property else layer.GetFIDColumn()
    shape = shapes.from_gdal(layer.GetGeomType())
    if driver == SHAPEFILE and shapes.family(shape) != "point":
        shape = shapes.multi(shape)  # Any of its lines or polygons may have several parts.
    domains = {each.domain: dataset.GetFieldDomain(each.domain) for each in fields if each.domain}
    geometries = [layout.GetGeomFieldDefn(i).GetName() for i in range(layout.GetGeomFieldCount())]
    # GDAL names a geometry after the column of text that it is made from.
    texts = ("wkt", "".join(geometries[:1]).removeprefix("geom_").lower())
    wkt = [each.name for each in fields if driver == "CSV" and each.name.lower() in texts]
    return Schema(
        [Field(key, ogr.OFTInteger64), *fields] if key else fields,
        shape,
        frame,
        has_ids=driver in _WITH_IDS and not is_by_property and not is_view(dataset, layer),
        key=key or None,
        geometry_name=layer.GetGeometryColumn() if driver in _DATABASES else "",
        other_geometries=geometries[1:],
        wkt_field=wkt[0] if wkt else "",
        domains={name: domain for name, domain in domains.items() if domain is not None},
        metadata=_read_metadata(layer),
        companions=Companions.read(dataset, layer.GetName(), path),
        driver=driver,
        is_decoded=_is_decoded(layer),
    )


def is_view(dataset: gdal.Dataset, layer: ogr.Layer) -> bool:
    """Whether a layer is a view, whose feature ids may repeat or be made up."""
    return layer.GetName().lower() in table_names(dataset, "view")


def declares_types(dataset: gdal.Dataset, layer: ogr.Layer) -> bool:
    """Whether all of a layer's geometries are of the type that it declares."""
    driver, shape = dataset.GetDriver().ShortName, shapes.from_gdal(layer.GetGeomType())
    if shape % 1000 == shapes.MIXED:
        return False
    if driver == "GPKG":
        queries = [_LOOSE_TYPES[name] for name in table_names(dataset) & set(_LOOSE_TYPES)]
        loose = {row[0].lower() for query in queries for row in selected(dataset, query)}
        return layer.GetName().lower() not in loose
    if driver == "GeoJSON":
        return not shapes.has_z(shape)  # One height makes GDAL declare them for all.
    return driver in (SHAPEFILE, "FlatGeobuf")


def _is_decoded(layer: ogr.Layer) -> bool:
    """UTF-8 is only QGIS's guess, for a shapefile that states no code page."""
    items = layer.GetMetadata("SHAPEFILE") or {}
    is_stated = any(key.startswith("ENCODING_FROM_") for key in items)
    is_guessed = items.get("SOURCE_ENCODING") == "UTF-8" and not is_stated
    return bool(layer.TestCapability(ogr.OLCStringsAsUTF8)) and not is_guessed


def _read_field(definition: ogr.FieldDefn, driver: str) -> Field:
    field = Field.from_gdal(definition)
    if field.subtype in (ogr.OFSTFloat32, ogr.OFSTInt16) and driver in _DATABASES:
        # SQLite holds any number in full, whatever size its column declares.
        field = replace(field, subtype=ogr.OFSTNone)
    if field.type in (ogr.OFTReal, ogr.OFTInteger64) and driver != SHAPEFILE:
        return replace(field, width=0, precision=0)  # Other formats do not round to these.
    return field


def _read_metadata(layer: ogr.Layer) -> dict[str, str]:
    """The layer's items, less those that only say how this file was written."""
    items = layer.GetMetadata() or {}
    if members := layer.GetMetadataItem(NATIVE, NATIVE):
        items[NATIVE] = members
    return {
        key: text
        for key, text in items.items()
        if not key.startswith(_FILE_METADATA) and not text.startswith(SIGNATURE)
    }
