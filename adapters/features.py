"""Snapshots of input layers, which stay usable in any thread after the layer itself is gone."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from osgeo import gdal
from qgis.core import (
    QgsFeature,
    QgsFeatureIterator,
    QgsFeatureRequest,
    QgsFields,
    QgsMapLayer,
    QgsProviderRegistry,
    QgsRasterLayer,
    QgsVectorLayer,
    QgsVectorLayerFeatureSource,
)

from ..core.control.frame import Frame
from ..core.errors import ShiftFitError
from ..core.wording import listed
from .compat import KNOWS_VERTICAL_CRS
from .crs import frame_of, frame_of_reference, is_same_crs, read_frame
from .crs_definition import wkt_of
from .file_location import FileLocation
from .gdal_calls import captured_messages, gdal_errors_as, require_result
from .gdal_layers import layer_of
from .lasting_thread import in_lasting_thread

_STATE_HEIGHTS = (".gpkg", ".shp", ".fgb", ".tif", ".tiff", ".vrt")  # And are quick to open.


@dataclass(frozen=True, eq=False)
class VectorSource:
    """A vector layer as it was when the run began, with its selection, filter and unsaved edits.

    `edited` has the feature id and field of each unsaved value, and `properties` are the layer's
    custom properties. `is_whole_file` says that GDAL, given only `location`, reads the same.
    `count` is -1 where only reading would tell.
    """

    name: str
    fields: QgsFields
    geometry_type: Any
    frame: Frame
    count: int
    provider: str
    uri: str
    storage: str
    encoding: str
    location: FileLocation | None
    is_narrowed: bool
    is_modified: bool
    is_whole_file: bool
    edited: frozenset[tuple[int, str]]
    properties: Mapping[str, Any]
    _features: QgsVectorLayerFeatureSource
    _request: QgsFeatureRequest

    @classmethod
    def of(cls, layer: QgsVectorLayer, only: QgsFeatureRequest | None = None) -> VectorSource:
        """The snapshot of a layer, or of `only` some features. Call it in the layer's thread."""
        provider = layer.dataProvider()
        location = FileLocation.of_layer(layer.providerType(), layer.source())
        return cls(
            name=layer.name(),
            fields=QgsFields(layer.fields()),
            geometry_type=layer.wkbType(),
            frame=_frame_of_layer(layer),
            count=layer.featureCount() if only is None else _count(layer, only),
            provider=layer.providerType(),
            uri=layer.source(),
            storage=provider.storageType(),
            encoding=provider.encoding(),
            location=location,
            is_narrowed=only is not None,
            is_modified=layer.isModified(),
            is_whole_file=only is None and _is_whole_file(layer, location),
            edited=_edited(layer),
            properties={key: layer.customProperty(key) for key in layer.customPropertyKeys()},
            _features=QgsVectorLayerFeatureSource(layer),
            _request=QgsFeatureRequest() if only is None else only,
        )

    @classmethod
    def open(cls, location: FileLocation) -> VectorSource:
        """The snapshot of a layer in a file. Call it in any thread."""

        def snapshot() -> VectorSource:
            options = QgsVectorLayer.LayerOptions(False)
            options.skipCrsValidation = True
            name = location.layer or location.path.stem
            layer = QgsVectorLayer(location.uri, name, "ogr", options)
            if not layer.isValid():
                raise ShiftFitError(f"{location.uri} does not open as a vector layer. Check it.")
            return cls.of(layer)

        return in_lasting_thread(snapshot)

    @contextmanager
    def features(self, ids: list[int] | None = None) -> Iterator[QgsFeatureIterator]:
        """Every feature, or those with `ids`, valid or not. An open iterator hangs qgis_process."""
        request = QgsFeatureRequest(self._request)
        if ids is not None:
            request.setFilterFids(ids)
        if self.is_narrowed and self.provider != "ogr":
            # Only files give a selection in the layer's order. Unsaved features count down from 0.
            request.addOrderBy("$id < 0").addOrderBy("abs($id)")
        iterator = self._features.getFeatures(request)
        try:
            yield iterator
        finally:
            iterator.close()


def _frame_of_layer(layer: QgsMapLayer) -> Frame:
    """A layer's CRS, with the vertical one that the user assigned or that its file states."""
    if KNOWS_VERTICAL_CRS:
        return frame_of(layer.crs3D() if layer.crs3D().isValid() else layer.crs())
    frame = frame_of(layer.crs())
    location = FileLocation.of_layer(layer.providerType(), layer.source())
    if not (
        frame.wkt and location and location.suffix in _STATE_HEIGHTS and location.path.is_file()
    ):
        return frame
    with suppress(RuntimeError), captured_messages(gdal.CE_Failure):
        dataset = require_result(gdal.OpenEx(str(location.path)))
        holder = dataset if dataset.RasterCount else layer_of(dataset, location.layer or 0)
        reference = require_result(holder.GetSpatialRef())
        if reference.IsCompound() and is_same_crs(stated := frame_of_reference(reference), frame):
            return stated
    return frame


def _count(layer: QgsVectorLayer, only: QgsFeatureRequest) -> int:
    """The number of features that a request gives; -1 for an expression, which must be run."""
    kinds = QgsFeatureRequest.FilterType
    if only.filterType() == kinds.FilterExpression:
        return -1
    count = (
        len(only.filterFids()) if only.filterType() == kinds.FilterFids else layer.featureCount()
    )
    return int(count if only.limit() < 0 else min(count, only.limit()))


def _edited(layer: QgsVectorLayer) -> frozenset[tuple[int, str]]:
    changes = (
        layer.editBuffer().changedAttributeValues()
        if layer.isEditable() and layer.editBuffer()
        else {}
    )
    names = layer.fields().names()
    return frozenset((key, names[index]) for key, values in changes.items() for index in values)


def _is_whole_file(layer: QgsVectorLayer, location: FileLocation | None) -> bool:
    if layer.providerType() != "ogr" or layer.isEditable() or layer.subsetString():
        return False
    parts = QgsProviderRegistry.instance().decodeUri("ogr", layer.source())
    has_options = any(parts[key] for key in parts.keys() - {"path", "layerName", "layerId"})
    return not has_options and location is not None and location.path.is_file()


@dataclass(frozen=True)
class RasterSource:
    """A raster layer as it was when the run began. GDAL opens `uri`, if it is the provider."""

    uri: str
    frame: Frame = field(default_factory=Frame)
    name: str = ""
    provider: str = "gdal"
    has_user_nodata: bool = False

    @classmethod
    def of(cls, layer: QgsRasterLayer) -> RasterSource:
        """The snapshot of a layer. Call it in the layer's thread."""
        has_user_nodata = bool(layer.dataProvider().userNoDataValues(1))
        return cls(
            layer.source(),
            _frame_of_layer(layer),
            layer.name(),
            layer.providerType(),
            has_user_nodata,
        )

    @classmethod
    def open(cls, location: FileLocation) -> RasterSource:
        """The snapshot of a raster file. QGIS would decode a scan to open it, and log errors."""
        with gdal_errors_as(f"{location.path} does not open as a raster"):
            reference = require_result(gdal.Open(str(location.path))).GetSpatialRef()
        frame = read_frame(wkt_of(reference) if reference else "", location.path.name)
        return cls(str(location.path), frame, location.path.stem)

    @property
    def location(self) -> FileLocation | None:
        """The file, if the raster is one."""
        return FileLocation.of_layer(self.provider, self.uri)


def take(iterator: Iterator[QgsFeature], count: int) -> list[QgsFeature]:
    """The next features. QGIS would end early, or skip geometry, where a file is damaged."""
    with captured_messages(gdal.CE_Failure) as failures:
        batch = list(islice(iterator, count))
    if failures:
        raise ShiftFitError(f"The input cannot be read whole: {failures[0]} Repair or restore it.")
    return batch


def require_one_layer(name: str, text: str, is_raster: bool = False) -> None:
    """Refuse a plain path to a file or folder of several layers, of which QGIS takes the first."""
    if "|" in text or not os.path.exists(text):  # noqa: PTH110 (Path raises on a long source)
        return
    with suppress(RuntimeError), captured_messages(gdal.CE_Failure):
        dataset = require_result(gdal.OpenEx(text, gdal.OF_RASTER if is_raster else gdal.OF_VECTOR))
        if is_raster:
            names = [source for source, _ in dataset.GetSubDatasets()]
        else:
            names = [dataset.GetLayer(i).GetName() for i in range(dataset.GetLayerCount())]
        names = [own for own in names if own != "layer_styles"]
        if len(names) > 1:
            example = names[0] if is_raster else f"{text}|layername={names[0]}"
            raise ShiftFitError(
                f"{name} ({text}) holds {len(names):,} layers: {listed(names)}. Name one, as in "
                f"\"{example}\". 'Transform GeoPackage' and 'Transform folder' move all at once."
            )
