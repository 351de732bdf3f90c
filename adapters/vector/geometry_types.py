"""What a layer really holds, where its file declares too little or cannot be believed."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from osgeo import gdal, ogr
from qgis.core import QgsProcessingFeatureSource, QgsProviderRegistry

from ...algorithms.framework.run import Run
from ..features import take
from ..gdal_calls import gdal_errors_as, require_result, selected


def geometry_types(run: Run, source: QgsProcessingFeatureSource) -> set[Any]:
    """The types in a layer. Where a file declares none, QGIS's is a guess from its first rows."""
    types = set()
    if not _is_declared(run):
        with run.features() as iterator:
            while batch := take(iterator, 2000):
                run.feedback.check_cancel()
                types |= {
                    feature.geometry().wkbType() for feature in batch if feature.hasGeometry()
                }
    return types or {source.wkbType()}


def _is_declared(run: Run) -> bool:
    layer, place = run.layer(), run.place("INPUT")
    if layer is None or layer.providerType() != "ogr" or not place or not place.path.is_file():
        return True
    if layer.dataProvider().storageType() not in ("GPKG", "FlatGeobuf"):
        return place.suffix == ".shp"
    with gdal_errors_as(f"Cannot read {place.path}"):
        dataset, own = open_in_gdal(layer)
        if ogr.GT_Flatten(own.GetGeomType()) == ogr.wkbUnknown:
            return False
        if place.suffix != ".gpkg":
            return True
        # A GeoPackage may allow Z or M without demanding them, and arcs beside its declared type.
        loose = "SELECT table_name FROM gpkg_geometry_columns WHERE 2 IN (z, m)"
        curved = "SELECT table_name FROM gpkg_extensions WHERE extension_name LIKE 'gpkg_geom_%'"
        has_extensions = "gpkg_extensions" in _names(dataset, "SELECT name FROM sqlite_master")
        queries = [loose, curved] if has_extensions else [loose]
        return not any(own.GetName().lower() in _names(dataset, query) for query in queries)


def is_view(layer: Any) -> bool:
    """Whether a GeoPackage's layer is a view, whose feature ids may repeat or be made up."""
    with gdal_errors_as(f"Cannot read {layer.source()}"):
        dataset, own = open_in_gdal(layer)
        views = _names(dataset, "SELECT name FROM sqlite_master WHERE type = 'view'")
        return own.GetName().lower() in views


def open_in_gdal(layer: Any, options: Sequence[str] = ()) -> tuple[gdal.Dataset, ogr.Layer]:
    """The file of a QGIS layer, and the layer in it that its source names or numbers."""
    parts = QgsProviderRegistry.instance().decodeUri("ogr", layer.source())
    dataset = require_result(gdal.OpenEx(parts["path"], gdal.OF_VECTOR, open_options=list(options)))
    name, number = parts.get("layerName"), parts.get("layerId")
    return dataset, require_result(
        dataset.GetLayerByName(name) if name else dataset.GetLayer(number or 0)
    )


def _names(dataset: gdal.Dataset, query: str) -> set[str]:
    return {name.lower() for name, *_ in selected(dataset, query)}
