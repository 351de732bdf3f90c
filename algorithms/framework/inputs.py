"""A run's parameters as plain values and snapshots, read before the run leaves the main thread."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from qgis.core import (
    QgsExpressionContext,
    QgsExpressionContextUtils,
    QgsFeatureRequest,
    QgsProcessingContext,
    QgsProcessingFeatureSourceDefinition,
    QgsProcessingOutputLayerDefinition,
    QgsProcessingParameterNumber,
    QgsProcessingUtils,
    QgsProperty,
    QgsRasterLayer,
    QgsVectorLayer,
)

from ...adapters.compat import filter_of, is_null
from ...adapters.crs import frame_of
from ...adapters.features import RasterSource, VectorSource, require_one_layer
from ...adapters.file_location import FileLocation
from ...adapters.lasting_thread import build_crs_of, in_lasting_thread
from ...adapters.storage.loaded import unsaved_layers
from ...core.control.frame import Frame
from ...core.errors import ShiftFitError
from ...core.models.file import load_model
from ...core.models.model import Model
from .protected_inputs import model_inputs, places_behind

_READERS = {"boolean": "Boolean", "file": "File", "distance": "Double"}


class Inputs:
    """`protected` has the files that the run reads, and `unsaved` the project's edited layers.

    No output may overwrite either. Each comes with the words for it in a message.
    """

    def __init__(
        self, algorithm: Any, parameters: dict[str, Any], context: QgsProcessingContext
    ) -> None:
        self.algorithm, self.parameters = algorithm, parameters
        self._values: dict[str, Any] = {}
        self._frames: dict[str, Frame] = {}
        self._plain_files: dict[str, Path] = {}
        self.vectors: dict[str, VectorSource] = {}
        self._rasters: dict[str, RasterSource] = {}
        self._found: list[tuple[str, FileLocation | None]] = []
        for definition in algorithm.parameterDefinitions():
            if not definition.isDestination():
                self._take(definition, context)
                self._found.append(
                    (f"the input {definition.name()}", self.place(definition.name()))
                )
        files = [value for name, value in self._values.items() if self._type(name) == "file"]
        for name, place in model_inputs(context, files):
            self._found.append((f"the Processing model's input {name}", place))
        self.unsaved = unsaved_layers(context.project())
        self.protected = [
            (what, source) for what, place in self._found if place for source in place.sources()
        ]

    def has(self, name: str) -> bool:
        """Whether the algorithm has a parameter."""
        return self.algorithm.parameterDefinition(name) is not None

    def is_given(self, name: str) -> bool:
        """Whether the user set a parameter."""
        value = self.parameters.get(name)
        return not is_null(value) and not (isinstance(value, str) and not value)

    def value(self, name: str) -> Any:
        """A parameter as plain Python: a word for a choice, and None if it is absent or unset."""
        return self._values.get(name)

    def frame(self, name: str) -> Frame | None:
        """The frame of a CRS parameter, if the user gave one."""
        return self._frames.get(name)

    def model(self) -> Model:
        """The model that MODEL names."""
        if not self.is_given("MODEL"):
            raise ShiftFitError("MODEL is not given. Choose the model file that a fit wrote.")
        return load_model(self.value("MODEL"))

    def vector(self, name: str = "INPUT") -> VectorSource:
        """The snapshot of a vector layer."""
        if name in self._plain_files:
            return VectorSource.open(FileLocation(self._plain_files[name]))
        if name not in self.vectors:
            raise ShiftFitError(
                f"{name} ({self.parameters.get(name)}) does not open as a vector layer. Check the "
                "path; for a control file or a coordinate list, run 'Import control' first."
            )
        return self.vectors[name]

    def plain_file(self, name: str = "INPUT") -> Path | None:
        """A layer that QGIS has not opened, since its extension is in `Algorithm.READS_ITSELF`."""
        return self._plain_files.get(name)

    def raster(self, name: str = "INPUT") -> RasterSource:
        """The snapshot of a raster layer."""
        if name not in self._rasters:
            raise ShiftFitError(
                f"{name} ({self.parameters.get(name)}) does not open as a raster. Check the path."
            )
        return self._rasters[name]

    def place(self, name: str) -> FileLocation | None:
        """The file that an input parameter reads, if it reads one."""
        if name in self._plain_files:
            return FileLocation(self._plain_files[name])
        if self._type(name) == "file" and self.value(name):
            return FileLocation(Path(self.value(name)))
        source = self.vectors.get(name) or self._rasters.get(name)
        return source.location if source else None

    def _type(self, name: str) -> str:
        return str(self.algorithm.parameterDefinition(name).type())

    def _take(self, definition: Any, context: QgsProcessingContext) -> None:
        name, kind = definition.name(), definition.type()

        def read(as_type: str) -> Any:
            return getattr(self.algorithm, f"parameterAs{as_type}")(self.parameters, name, context)

        if not self.is_given(name) and is_null(definition.defaultValue()):
            return
        given: Any = self.parameters.get(name)
        if kind == "source" and _is_unloaded_file(given, self.algorithm.READS_ITSELF, context):
            self._plain_files[name] = Path(given)
        elif kind == "raster" and _is_unloaded_file(given, ("",), context):
            require_one_layer(name, given, is_raster=True)
            self._rasters[name] = RasterSource.open(FileLocation(Path(given)))
        elif kind in ("source", "raster"):
            self._take_layer(name, given, context)
        elif kind == "crs":
            crs = in_lasting_thread(read, "Crs")
            if crs.isValid():
                self._frames[name] = frame_of(crs)
            elif isinstance(given, str):
                raise ShiftFitError(
                    f"{name} '{given}' is not a known CRS. Give a code like EPSG:3067."
                )
        elif kind == "enum":
            self._values[name] = _option(definition, read("Enum"))
        elif kind == "number":
            is_whole = definition.dataType() == QgsProcessingParameterNumber.Type.Integer
            self._values[name] = read("Int" if is_whole else "Double")
        elif kind == "string" and isinstance(given, (list, tuple)):  # QGIS would read no text.
            self._values[name] = ",".join(map(str, given))
        else:
            self._values[name] = read(_READERS.get(kind, "String"))

    def _take_layer(self, name: str, given: Any, context: QgsProcessingContext) -> None:
        layer, is_raster = given, self._type(name) == "raster"
        if isinstance(layer, QgsProcessingFeatureSourceDefinition):
            layer = layer.source
        elif isinstance(layer, QgsProcessingOutputLayerDefinition):
            layer = layer.sink
        if isinstance(layer, QgsProperty):
            layer = layer.value(context.expressionContext())[0]
        if isinstance(text := layer, str):
            layer = _layer_named(text, is_raster, context)
            if not is_raster and (layer is None or layer.dataProvider().subLayerCount() > 1):
                require_one_layer(name, text)
        if not isinstance(layer, QgsRasterLayer if is_raster else QgsVectorLayer):
            return
        if not layer.isValid():
            return
        if is_raster:
            self._rasters[name] = RasterSource.of(layer)
            return
        self.vectors[name] = VectorSource.of(layer, _narrowing(given, layer, context))
        behind = places_behind(layer, context)
        self._found += [(f"a layer behind the input {name}", place) for place in behind]


def _is_unloaded_file(given: Any, suffixes: tuple[str, ...], context: QgsProcessingContext) -> bool:
    if not isinstance(given, str) or not given.lower().endswith(suffixes):
        return False
    is_loaded = QgsProcessingUtils.mapLayerFromString(given, context, False) is not None
    return not is_loaded and Path(given).is_file()


def _option(definition: Any, index: int) -> str:
    options = definition.options()
    if not 0 <= index < len(options):  # A Processing model does not check its steps' values.
        raise ShiftFitError(f"{definition.name()} must be from 0 to {len(options) - 1}.")
    return str(options[index])


def _layer_named(text: str, is_raster: bool, context: QgsProcessingContext) -> Any:
    """The layer of an id, a name or a source."""
    hints = QgsProcessingUtils.LayerHint
    hint = hints.Raster if is_raster else hints.Vector
    if QgsProcessingUtils.mapLayerFromString(text, context, False, hint) is None:
        build_crs_of(text)  # QGIS 3.22 prepares a model's steps in its task.
    return QgsProcessingUtils.mapLayerFromString(text, context, True, hint)


def _narrowing(
    given: Any, layer: QgsVectorLayer, context: QgsProcessingContext
) -> QgsFeatureRequest | None:
    """The selection, filter and limit of a layer parameter, if it has any."""
    if not isinstance(given, QgsProcessingFeatureSourceDefinition):
        return None
    expression = filter_of(given)
    if not (given.selectedFeaturesOnly or expression or given.featureLimit >= 0):
        return None
    only = QgsFeatureRequest()
    if expression:
        variables = QgsExpressionContext(context.expressionContext())
        variables.appendScope(QgsExpressionContextUtils.layerScope(layer))
        only.setFilterExpression(expression).setExpressionContext(variables)
    if given.selectedFeaturesOnly:
        ids = set(layer.selectedFeatureIds())
        if expression:  # A request has only one kind of filter.
            ids &= {feature.id() for feature in layer.getFeatures(only)}
        only.setFilterFids(sorted(ids))
    only.setLimit(given.featureLimit)
    return only
