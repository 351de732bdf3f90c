"""Writing features to files through QGIS's writer, and mending what that would lose."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from osgeo import gdal, ogr
from qgis.core import QgsFeature, QgsFields, QgsVectorFileWriter, QgsWkbTypes

from ...core.control.frame import Frame
from ...core.errors import ShiftFitError
from ...core.lists.formulas import escape_formula
from ..compat import WRITES_JSON, is_nested, is_null, new_field
from ..crs import crs_of
from ..gdal_calls import captured_messages, gdal_errors_as, require_ok, require_result
from .location import Staged
from .sinks import Sink, unused_name

if TYPE_CHECKING:
    from ...algorithms.framework.run import Run

LOST_CRS = (
    "GeoJSON cannot record this layer's CRS, which is unknown or has no code, so it would be read "
    "back as EPSG:4326. Use a GeoPackage."
)
_FGB_KEEPS_NULL = 3_080_000


def loses_crs(staged: Staged, frame: Frame) -> bool:
    """Whether the file would be read back as EPSG:4326 though it is not."""
    return staged.place.suffix in (".geojson", ".json", ".geojsonl") and not frame.code


def driver_for(staged: Staged) -> str:
    """The OGR driver that a destination's extension stands for."""
    driver = QgsVectorFileWriter.driverForExtension(staged.place.suffix)
    if not driver:
        raise ShiftFitError(f"{staged.place.path} has no known vector format. Use .gpkg.")
    return str(driver)


def layer_options(staged: Staged, names: Collection[str], key: str | None) -> list[str]:
    """The creation options that keep every row, its order and its values.

    `key` is the field that holds the input's own feature ids, if one does. Any other field called
    fid stays a plain field, since its values may repeat.
    """
    return {
        "GPKG": [
            f"FID={key or unused_name('fid', names, suffix='_1')}",
            f"GEOMETRY_NAME={unused_name('geom', names, suffix='_1')}",
            f"DESCRIPTION={staged.signature}",
        ],
        "SQLite": [
            f"FID={unused_name('ogc_fid', names, suffix='_1')}",
            f"GEOMETRY_NAME={unused_name('geometry', names, suffix='_1')}",
            "LAUNDER=NO",
        ],
        # The index would sort the features, and drop those without geometry.
        "FlatGeobuf": ["SPATIAL_INDEX=NO"],
        "ESRI Shapefile": ["ENCODING=UTF-8"],
    }.get(driver_for(staged), [])


@dataclass
class ValueWatch:
    """Hears of values that a format changes. Cut text is an error; the rest is logged once."""

    run: Run
    staged: Staged
    _warned: bool = False

    @contextmanager
    def listening(self) -> Iterator[None]:
        """Round a call that writes features."""
        with captured_messages(gdal.CE_Warning) as warnings:
            yield
        for warning in warnings:
            if "truncated" in warning:
                raise ShiftFitError(self._complaint(warning.splitlines()[0]))
        if warnings and not self._warned:
            self._warned = True
            self.run.feedback.warn(self._complaint(warnings[0]))

    def _complaint(self, warning: str) -> str:
        place = self.staged.place
        if place.suffix == ".gpkg":
            return f"Writing {place.path}: {warning}"
        return f"{place.path} cannot hold every value: {warning} Use a GeoPackage."


class FileSink(Sink):
    """A layer in a staged file. With `csv_geometry`, a CSV file gets the geometry as WKT."""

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
        self._run, self._staged, self._name = run, staged, str(staged.place.path)
        self._geometry, self._key, self._watch = geometry, key, ValueWatch(run, staged)
        writes_json = staged.place.suffix == ".gpkg" and WRITES_JSON
        self._nested = [i for i, field in enumerate(fields) if is_nested(field) and not writes_json]
        options = QgsVectorFileWriter.SaveVectorOptions()
        options.driverName, options.fileEncoding = driver_for(staged), "UTF-8"
        options.layerName = staged.place.layer
        as_wkt = ["GEOMETRY=AS_WKT"] * (csv_geometry and options.driverName == "CSV")
        options.layerOptions = layer_options(staged, fields.names(), key) + as_wkt
        if loses_crs(staged, frame) and geometry != QgsWkbTypes.Type.NoGeometry:
            run.feedback.warn(f"{self._name}: {LOST_CRS}")
        context = run.context.transformContext()
        self._target = QgsVectorFileWriter.create(
            str(staged.path),
            self._written_fields(fields),
            geometry,
            crs_of(frame),
            context,
            options,
        )
        if self._target.hasError():
            raise ShiftFitError(f"Cannot create {self._name}: {self._target.errorMessage()}")

    def _written_fields(self, fields: QgsFields) -> QgsFields:
        written = QgsFields()
        for index, field in enumerate(fields):
            written.append(new_field(field.name(), str) if index in self._nested else field)
        return written

    def add(self, features: list[QgsFeature]) -> None:
        for index in self._nested:
            for feature in features:
                if not is_null(value := feature[index]):
                    feature[index] = json.dumps(value, ensure_ascii=False, default=str)
        with self._watch.listening():
            super().add(features)


class _CsvSink(FileSink):
    """Keeps a spreadsheet from running text as a formula."""

    def _written_fields(self, fields: QgsFields) -> QgsFields:
        written = super()._written_fields(fields)
        for index, name in enumerate(written.names()):
            written.rename(index, escape_formula(name))
        return written

    def add(self, features: list[QgsFeature]) -> None:
        for feature in features:
            values = feature.attributes()
            feature.setAttributes([escape_formula(v) if isinstance(v, str) else v for v in values])
        super().add(features)


class _FlatGeobufSink(FileSink):
    """Refuses the features that an older GDAL would drop."""

    def add(self, features: list[QgsFeature]) -> None:
        is_old = int(gdal.VersionInfo()) < _FGB_KEEPS_NULL
        if is_old and any(feature.geometry().isEmpty() for feature in features):
            raise ShiftFitError(
                f"This GDAL drops features without geometry from {self._name}. Use a GeoPackage."
            )
        super().add(features)


class _SqliteSink(FileSink):
    """Puts back null geometries, which the writer makes empty, and Z and M in a mixed layer."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._count = 0
        self._altered: dict[int, bytes] = {}

    def add(self, features: list[QgsFeature]) -> None:
        if self._geometry != QgsWkbTypes.Type.NoGeometry:
            is_mixed = self._geometry == QgsWkbTypes.Type.Unknown
            is_keyed = self._key and self._staged.place.suffix == ".gpkg"
            for number, feature in enumerate(features, self._count + 1):
                if not feature.hasGeometry() or (
                    is_mixed and has_z_or_m(feature.geometry().wkbType())
                ):
                    shape = feature.geometry().asWkb().data()
                    self._altered[feature.attributes()[0] if is_keyed else number] = shape
        self._count += len(features)
        super().add(features)

    def finish(self) -> None:
        super().finish()
        if not self._altered:
            return
        with gdal_errors_as(f"Cannot write {self._name}"):
            dataset = require_result(
                gdal.OpenEx(str(self._staged.path), gdal.OF_VECTOR | gdal.OF_UPDATE)
            )
            layer = dataset.GetLayer(0)
            layer.StartTransaction()
            for number, shape in self._altered.items():
                feature = require_result(layer.GetFeature(number))
                feature.SetGeometry(ogr.CreateGeometryFromWkb(shape) if shape else None)
                require_ok(layer.SetFeature(feature))
            require_ok(layer.CommitTransaction())


def has_z_or_m(geometry: Any) -> bool:
    """Whether a geometry type has more than x and y."""
    return bool(QgsWkbTypes.hasZ(geometry) or QgsWkbTypes.hasM(geometry))


def sink_class(staged: Staged) -> type[FileSink]:
    """The sink for a destination's format."""
    special = {
        ".csv": _CsvSink,
        ".fgb": _FlatGeobufSink,
        ".gpkg": _SqliteSink,
        ".sqlite": _SqliteSink,
    }
    return special.get(staged.place.suffix, FileSink)
