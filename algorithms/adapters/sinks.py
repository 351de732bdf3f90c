"""Writing features, with every failure noticed."""

from __future__ import annotations

from collections.abc import Collection
from functools import partial
from typing import TYPE_CHECKING, Any

from osgeo import gdal
from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsFeature,
    QgsFeatureSink,
    QgsFields,
    QgsMemoryProviderUtils,
    QgsProcessing,
    QgsProcessingOutputLayerDefinition,
    QgsVectorFileWriter,
    QgsWkbTypes,
)

from ...core.errors import ShiftFitError
from ...core.frame import Frame
from ...core.spreadsheet import inert
from .destinations import SIGNATURE
from .frames import crs_of
from .gdal_calls import done, failing_as, made

if TYPE_CHECKING:
    from .outputs import Staged
    from .run import Run


def unused_name(name: str, taken: Collection[str], prefix: str = "", suffix: str = "") -> str:
    """Lengthen a field name until it differs from those taken, in any letter case."""
    lowered = {other.lower() for other in taken}
    while name.lower() in lowered:
        name = prefix + name + suffix
    return name


def layer_options(driver: str, names: Collection[str], key: str | None) -> list[str]:
    """The creation options that keep every row, its order and its values.

    `key` is the field that holds the input's own feature ids, if one does. Any other field called
    fid stays a plain field, since its values may repeat.
    """
    if driver == "GPKG":
        return [
            f"FID={key or unused_name('fid', names, suffix='_1')}",
            f"GEOMETRY_NAME={unused_name('geom', names, suffix='_1')}",
            f"DESCRIPTION={SIGNATURE}",
        ]
    return {
        # The index would sort the features, and drop those without geometry.
        "FlatGeobuf": ["SPATIAL_INDEX=NO"],
        "ESRI Shapefile": ["ENCODING=UTF-8"],
    }.get(driver, [])


def driver_for(staged: Staged) -> str:
    """The OGR driver that a destination's extension stands for."""
    driver = QgsVectorFileWriter.driverForExtension(staged.place.suffix)
    if not driver:
        raise ShiftFitError(f"{staged.place.path} has no known vector format. Use .gpkg.")
    return str(driver)


class Sink:
    """Takes features until it is finished or closed."""

    _target: Any = None
    _name = ""

    def add(self, features: list[QgsFeature]) -> None:
        """Write features."""
        outcome = self._target.addFeatures(features, QgsFeatureSink.Flag.FastInsert)
        if not (outcome[0] if isinstance(outcome, tuple) else outcome):
            raise self._failure()

    def finish(self) -> str | None:
        """Complete the layer. Returns its identifier, unless it is a file."""
        if not self._target.flushBuffer():
            raise self._failure()
        self.close()
        return None

    def close(self) -> None:
        """Let go of the layer."""
        self._target = None

    def _failure(self) -> ShiftFitError:
        return ShiftFitError(
            f"Cannot write {self._name}: {self._target.lastError()} Try a GeoPackage."
        )


class FileSink(Sink):
    """A layer in a staged file."""

    def __init__(
        self,
        run: Run,
        staged: Staged,
        fields: QgsFields,
        geometry: Any,
        frame: Frame,
        key: str | None = None,
        csv_geometry: bool = False,
    ) -> None:
        self._name, self._staged = str(staged.place.path), staged
        self._key = fields.indexOf(key) if key else None
        self._written, self._without_geometry = 0, list[int]()
        self._notes_nulls = staged.place.is_container and geometry != QgsWkbTypes.Type.NoGeometry
        options = QgsVectorFileWriter.SaveVectorOptions()
        options.driverName, options.fileEncoding = driver_for(staged), "UTF-8"
        options.layerName = staged.place.layer
        self._is_csv = options.driverName == "CSV"
        options.layerOptions = layer_options(options.driverName, fields.names(), key) + (
            ["GEOMETRY=AS_WKT"] if self._is_csv and csv_geometry else []
        )
        if self._is_csv:
            fields = QgsFields(fields)
            for index, name in enumerate(fields.names()):
                fields.rename(index, inert(name))
        if loses_crs(staged, frame) and geometry != QgsWkbTypes.Type.NoGeometry:
            run.warn(f"{self._name}: {LOST_CRS}")
        self._target = QgsVectorFileWriter.create(
            str(staged.path),
            fields,
            geometry,
            crs_of(frame),
            run.context.transformContext(),
            options,
        )
        if self._target.hasError():
            raise ShiftFitError(f"Cannot create {self._name}: {self._target.errorMessage()}")

    def add(self, features: list[QgsFeature]) -> None:
        if self._is_csv:
            for feature in features:
                values = feature.attributes()
                feature.setAttributes([inert(v) if isinstance(v, str) else v for v in values])
        if self._notes_nulls:
            self._without_geometry += [
                number if self._key is None else feature[self._key]
                for number, feature in enumerate(features, self._written + 1)
                if not feature.hasGeometry()
            ]
        self._written += len(features)
        super().add(features)

    def finish(self) -> None:
        """QGIS's writer turns a null geometry into an empty one, which is put right here."""
        super().finish()
        if not self._without_geometry:
            return
        with failing_as(f"Cannot write {self._name}"):
            dataset = made(gdal.OpenEx(str(self._staged.path), gdal.OF_VECTOR | gdal.OF_UPDATE))
            layer = dataset.GetLayer(0)
            layer.StartTransaction()
            for feature in map(layer.GetFeature, self._without_geometry):
                made(feature).SetGeometry(None)
                done(layer.SetFeature(feature))
            done(layer.CommitTransaction())


LOST_CRS = (
    "GeoJSON cannot record this layer's CRS, which is unknown or has no code, so it would be read "
    "back as EPSG:4326. Use a GeoPackage."
)


def loses_crs(staged: Staged, frame: Frame) -> bool:
    """Whether the file would be read back as EPSG:4326 though it is not."""
    return staged.place.suffix in (".geojson", ".json", ".geojsonl") and not frame.code


class ProviderSink(Sink):
    """A memory layer, or a database table, which is filled only when the run has succeeded."""

    def __init__(
        self,
        run: Run,
        name: str,
        fields: QgsFields,
        geometry: Any,
        crs: QgsCoordinateReferenceSystem,
    ) -> None:
        self._name = name
        parameters = (
            run.parameters if run.is_given(name) else {name: QgsProcessing.TEMPORARY_OUTPUT}
        )
        self._open = partial(
            run.algorithm.parameterAsSink, parameters, name, run.context, fields, geometry, crs
        )
        value = parameters[name]
        if isinstance(value, QgsProcessingOutputLayerDefinition):
            value = value.sink.staticValue()
        self._held = None
        if str(value).startswith(("memory:", QgsProcessing.TEMPORARY_OUTPUT)):
            self._target, self._identifier = self._open()
        else:
            self._held = QgsMemoryProviderUtils.createMemoryLayer(name, fields, geometry, crs)
            self._target = self._held.dataProvider()

    def finish(self) -> str | None:
        if self._held is not None:
            self._target, self._identifier = self._open()
            self.add(list(self._held.getFeatures()))
        super().finish()
        return str(self._identifier)
