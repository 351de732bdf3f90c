"""Writing features, with every failure noticed."""

from __future__ import annotations

from collections.abc import Collection
from functools import partial
from typing import TYPE_CHECKING, Any, Callable

from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsFeature,
    QgsFeatureSink,
    QgsFields,
    QgsMemoryProviderUtils,
    QgsProcessing,
    QgsProcessingOutputLayerDefinition,
)

from ...core.errors import ShiftFitError

if TYPE_CHECKING:
    from ...algorithms.framework.run import Run


def unused_name(name: str, taken: Collection[str], prefix: str = "", suffix: str = "") -> str:
    """Lengthen a field name until it differs from those taken, in any letter case."""
    lowered = {other.lower() for other in taken}
    while name.lower() in lowered:
        name = prefix + name + suffix
    return name


class Sink:
    """Takes features until it is finished or closed."""

    _run: Run
    _target: Any = None
    _name = ""

    def add(self, features: list[QgsFeature]) -> None:
        """Write features."""
        self._run.feedback.check_cancel()
        outcome = self._target.addFeatures(features, QgsFeatureSink.Flag.FastInsert)
        if not (outcome[0] if isinstance(outcome, tuple) else outcome):
            raise self._failure()

    def finish(self) -> str | None:
        """Complete the layer. Returns its identifier, unless it is a file."""
        if not self._target.flushBuffer():
            raise self._failure()
        self.close()
        return None

    def annotate(self, key: str, text: Callable[[], str]) -> None:
        """Set a custom property, if this is a memory layer."""

    def close(self) -> None:
        """Let go of the layer."""
        self._target = None

    def _failure(self) -> ShiftFitError:
        remedy = "Check the feature." if self._name.endswith(".gpkg") else "Try a GeoPackage."
        return ShiftFitError(f"Cannot write {self._name}: {self._target.lastError()} {remedy}")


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
        self._run, self._name = run, name
        temporary = {name: QgsProcessing.TEMPORARY_OUTPUT}
        parameters = run.parameters if run.is_given(name) else temporary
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

    def annotate(self, key: str, text: Callable[[], str]) -> None:
        if self._held is None:
            self._run.context.getMapLayer(self._identifier).setCustomProperty(key, text())

    def finish(self) -> str | None:
        if self._held is not None:
            self._target, self._identifier = self._open()
            self.add(list(self._held.getFeatures()))
        super().finish()
        return str(self._identifier)
