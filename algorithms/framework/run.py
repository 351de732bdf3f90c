"""One run of an algorithm: its parameter values, its log and its outputs."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from qgis.core import (
    QgsExpressionContextUtils,
    QgsFeatureIterator,
    QgsFeatureRequest,
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingFeatureSource,
    QgsProcessingFeatureSourceDefinition,
    QgsProcessingFeedback,
    QgsProcessingParameterNumber,
    QgsProcessingUtils,
    QgsProperty,
)

from ...adapters.compat import is_null
from ...adapters.crs import frame_of
from ...adapters.features import RasterSource, VectorSource
from ...adapters.feedback import Feedback
from ...adapters.storage.location import FileLocation
from ...core.control.frame import Frame
from ...core.errors import ShiftFitError
from ...core.models.file import load_model
from ...core.models.model import Model
from .outputs import Outputs


class Run:
    """All that `Algorithm.execute` needs."""

    def __init__(
        self,
        algorithm: QgsProcessingAlgorithm,
        parameters: dict[str, Any],
        context: QgsProcessingContext,
        feedback: QgsProcessingFeedback,
    ) -> None:
        self.algorithm, self.parameters = algorithm, parameters
        self.context, self.feedback = context, Feedback(feedback)
        self.outputs = Outputs(self)
        self._sources: dict[str, QgsProcessingFeatureSource] = {}

    def _read(self, kind: str, name: str) -> Any:
        return getattr(self.algorithm, f"parameterAs{kind}")(self.parameters, name, self.context)

    def has(self, name: str) -> bool:
        """Whether the algorithm has a parameter."""
        return self.algorithm.parameterDefinition(name) is not None

    def is_given(self, name: str) -> bool:
        """Whether the user set a parameter."""
        value = self.parameters.get(name)
        return not is_null(value) and not (isinstance(value, str) and not value)

    def value(self, name: str) -> Any:
        """A parameter as plain Python: a word for a choice, and None if it is absent or unset."""
        definition = self.algorithm.parameterDefinition(name)
        if not definition or not (self.is_given(name) or not is_null(definition.defaultValue())):
            return None
        kind = definition.type()
        if kind == "enum":
            return definition.options()[self._read("Enum", name)]
        if kind == "number":
            whole = definition.dataType() == QgsProcessingParameterNumber.Type.Integer
            return self._read("Int" if whole else "Double", name)
        return self._read({"boolean": "Boolean", "file": "File"}.get(kind, "String"), name)

    def frame(self, name: str) -> Frame | None:
        """The frame of a CRS parameter, if the user gave one."""
        if not self.algorithm.parameterDefinition(name) or not self.is_given(name):
            return None
        crs, given = self._read("Crs", name), self.parameters[name]
        if not crs.isValid() and isinstance(given, str):
            raise ShiftFitError(f"{name} '{given}' is not a known CRS. Give a code like EPSG:3067.")
        return frame_of(crs) if crs.isValid() else None

    def model(self) -> Model:
        """The model that MODEL names."""
        if not self.is_given("MODEL"):
            raise ShiftFitError("MODEL is not given. Choose the model file that a fit wrote.")
        return load_model(self.value("MODEL"))

    def vector(self, name: str = "INPUT") -> VectorSource:
        """The snapshot of a vector layer parameter."""
        self.source(name)
        layer, value = self.layer(name), self.parameters[name]
        if not self.is_narrowed(name):
            return VectorSource.of(layer)
        only = QgsFeatureRequest()
        ids = set(layer.selectedFeatureIds())
        if expression := getattr(value, "filterExpression", ""):
            context = self.context.expressionContext()
            context = type(context)(context)
            context.appendScope(QgsExpressionContextUtils.layerScope(layer))
            only.setFilterExpression(expression).setExpressionContext(context)
            if value.selectedFeaturesOnly:
                ids &= {feature.id() for feature in layer.getFeatures(only)}
        if value.selectedFeaturesOnly:
            only.setFilterFids(sorted(ids))
        return VectorSource.of(layer, only.setLimit(value.featureLimit))

    def raster(self, name: str = "INPUT") -> RasterSource:
        """The snapshot of a raster layer parameter."""
        layer = self.layer(name)
        if layer is None:
            raise ShiftFitError(f"{name} does not open as a raster. Check the path.")
        return RasterSource.of(layer)

    def source(self, name: str = "INPUT") -> QgsProcessingFeatureSource:
        """The features of a layer parameter, with its selection, filter and unsaved edits."""
        source = self._sources[name] if name in self._sources else self._read("Source", name)
        if source is None:
            raise ShiftFitError(
                f"{name} ({self.parameters.get(name)}) does not open as a vector layer. Check the "
                "path; for a control file or a coordinate list, run 'Import control' first."
            )
        self._sources[name] = source
        return source

    def layer(self, name: str = "INPUT") -> Any:
        """The layer behind a parameter, if there is one."""
        value = self.parameters.get(name)
        if isinstance(value, QgsProcessingFeatureSourceDefinition):
            value = value.source
        if isinstance(value, QgsProperty):
            value = value.value(self.context.expressionContext())[0]
        if isinstance(value, str):
            hints = QgsProcessingUtils.LayerHint
            is_raster = self.algorithm.parameterDefinition(name).type() == "raster"
            hint = hints.Raster if is_raster else hints.Vector
            return QgsProcessingUtils.mapLayerFromString(value, self.context, True, hint)
        return value if hasattr(value, "providerType") else None

    def place(self, name: str) -> FileLocation | None:
        """The file that an input parameter reads, if it reads one."""
        kind = self.algorithm.parameterDefinition(name).type()
        if kind == "file" and self.is_given(name):
            return FileLocation(Path(self.value(name)))
        layer = self.layer(name) if kind in ("source", "raster") else None
        return (
            None if layer is None else FileLocation.of_layer(layer.providerType(), layer.source())
        )

    def is_narrowed(self, name: str = "INPUT") -> bool:
        """Whether a parameter takes only some of its layer's features."""
        value = self.parameters.get(name)
        return isinstance(value, QgsProcessingFeatureSourceDefinition) and bool(
            value.selectedFeaturesOnly
            or getattr(value, "filterExpression", "")
            or value.featureLimit >= 0
        )

    @contextmanager
    def features(
        self, name: str = "INPUT", ids: list[int] | None = None
    ) -> Iterator[QgsFeatureIterator]:
        """Every feature, or those with `ids`, valid or not. An open iterator hangs qgis_process."""
        request = QgsFeatureRequest() if ids is None else QgsFeatureRequest().setFilterFids(ids)
        if self.is_narrowed(name) and self.layer(name).providerType() != "ogr":
            # Only files give a selection in the layer's order. Unsaved features count down from 0.
            request.addOrderBy("$id < 0").addOrderBy("abs($id)")
        skip_checks = QgsProcessingFeatureSource.Flag.FlagSkipGeometryValidityChecks
        iterator = self.source(name).getFeatures(request, skip_checks)
        try:
            yield iterator
        finally:
            iterator.close()
