"""The files that a run draws on, directly or not, which no output may overwrite."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from qgis.core import (
    QgsExpression,
    QgsMapLayer,
    QgsProcessingUtils,
    QgsVectorLayer,
    QgsVirtualLayerDefinition,
)
from qgis.PyQt.QtCore import QUrl

from ...adapters.storage.location import FileLocation

if TYPE_CHECKING:
    from .run import Run

_MOST_HOPS = 4  # Joins may run in a circle.
_READ = "shiftfit_files_read"


def input_places(run: Run) -> list[tuple[str, FileLocation]]:
    """Each file, with the words for it in a message."""
    found: list[tuple[str, FileLocation | None]] = []
    for definition in run.algorithm.parameterDefinitions():
        name = definition.name()
        found.append((f"the input {name}", run.place(name)))
        if definition.type() == "source":
            behind = _places_behind(run, run.layer(name), _MOST_HOPS)
            found += [(f"a layer behind the input {name}", place) for place in behind]
    found += [(f"the Processing model's input {name}", place) for name, place in _of_model(run)]
    return [(what, source) for what, place in found if place for source in place.sources()]


def _places_behind(run: Run, layer: Any, hops: int) -> Iterator[FileLocation | None]:
    """Those of a layer's joined tables, and of what a virtual layer selects from."""
    if not hops or not isinstance(layer, QgsVectorLayer):
        return
    if layer.providerType() == "virtual":
        definition = QgsVirtualLayerDefinition.fromUrl(QUrl.fromEncoded(layer.source().encode()))
        yield from (
            FileLocation.of_layer(each.provider(), each.source())
            for each in definition.sourceLayers()
        )
    others = [join.joinLayer() for join in layer.vectorJoins()]
    others += [_loaded(run, dependency.layerId()) for dependency in layer.dependencies()]
    for other in others:
        if other is not None:
            yield FileLocation.of_layer(other.providerType(), other.source())
            yield from _places_behind(run, other, hops - 1)


def _loaded(run: Run, name: str) -> Any:
    return QgsProcessingUtils.mapLayerFromString(name, run.context, False)


def _of_model(run: Run) -> Iterator[tuple[str, FileLocation | None]]:
    """The inputs of the Processing model in which this run is a step, if it is one."""
    context, read = run.context.expressionContext(), _files_read(run)
    place = context.indexOfScope("algorithm_inputs")
    for name in context.scope(place).variableNames() if place >= 0 else ():
        # The results of earlier steps are variables too, but no parameters.
        if not QgsExpression(f"parameter({QgsExpression.quotedString(name)})").evaluate(context):
            continue
        value = context.variable(name)
        if context.hasVariable(f"{name}_minx"):
            layer = _loaded(run, value) if isinstance(value, str) else value
            if isinstance(layer, QgsMapLayer):
                yield name, FileLocation.of_layer(layer.providerType(), layer.source())
        # Text may as well name an output. It is an input if a step has read it.
        elif isinstance(value, str) and value in read:
            yield name, FileLocation(Path(value))


def _files_read(run: Run) -> list[str]:
    """The files that this run and the earlier ones in its context take as parameters."""
    store = run.context.temporaryLayerStore()
    own = (each.name() for each in run.algorithm.parameterDefinitions() if each.type() == "file")
    read = [
        *(store.property(_READ) or ()),
        *(run.value(name) for name in own if run.is_given(name)),
    ]
    store.setProperty(_READ, sorted(set(read)))
    return read
