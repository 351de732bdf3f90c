"""The files that a run draws on indirectly, which no output may overwrite."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from qgis.core import (
    QgsExpression,
    QgsMapLayer,
    QgsProcessingContext,
    QgsProcessingUtils,
    QgsVectorLayer,
    QgsVirtualLayerDefinition,
)
from qgis.PyQt.QtCore import QUrl

from ...adapters.file_location import FileLocation

_MOST_HOPS = 4  # Joins may run in a circle.
_MODEL_SCOPE = "algorithm_inputs"
_READ = "shiftfit_files_read"


def places_behind(
    layer: Any, context: QgsProcessingContext, hops: int = _MOST_HOPS
) -> Iterator[FileLocation | None]:
    """The files of a layer's joined tables, and of what a virtual layer selects from."""
    if not hops or not isinstance(layer, QgsVectorLayer):
        return
    if layer.providerType() == "virtual":
        definition = QgsVirtualLayerDefinition.fromUrl(QUrl.fromEncoded(layer.source().encode()))
        yield from (
            FileLocation.of_layer(each.provider(), each.source())
            for each in definition.sourceLayers()
        )
    others = [join.joinLayer() for join in layer.vectorJoins()]
    others += [_loaded(context, dependency.layerId()) for dependency in layer.dependencies()]
    for other in others:
        if other is not None:
            yield FileLocation.of_layer(other.providerType(), other.source())
            yield from places_behind(other, context, hops - 1)


def _loaded(context: QgsProcessingContext, name: str) -> Any:
    return QgsProcessingUtils.mapLayerFromString(name, context, False)


def is_model_step(context: QgsProcessingContext) -> bool:
    """Whether a run is a step in a Processing model."""
    return bool(context.expressionContext().indexOfScope(_MODEL_SCOPE) >= 0)


def model_inputs(
    context: QgsProcessingContext, files: list[str]
) -> Iterator[tuple[str, FileLocation | None]]:
    """The inputs of the Processing model, if any, of a step that takes `files` as parameters."""
    store, variables = context.temporaryLayerStore(), context.expressionContext()
    read = sorted({*(store.property(_READ) or ()), *files})
    store.setProperty(_READ, read)
    if not is_model_step(context):
        return
    for name in variables.scope(variables.indexOfScope(_MODEL_SCOPE)).variableNames():
        # The results of earlier steps are variables too, but no parameters.
        if not QgsExpression(f"parameter({QgsExpression.quotedString(name)})").evaluate(variables):
            continue
        value = variables.variable(name)
        if variables.hasVariable(f"{name}_minx"):
            layer = _loaded(context, value) if isinstance(value, str) else value
            if isinstance(layer, QgsMapLayer):
                yield name, FileLocation.of_layer(layer.providerType(), layer.source())
        # Text may as well name an output. It is an input if this step or an earlier one reads it.
        elif isinstance(value, str) and value in read:
            yield name, FileLocation(Path(value))
