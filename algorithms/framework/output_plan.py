"""Where each of a run's outputs goes. What would destroy data is refused before the work."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Callable

from qgis.core import (
    QgsProcessing,
    QgsProcessingContext,
    QgsProcessingOutputLayerDefinition,
    QgsProperty,
)

from ...adapters.file_location import FileLocation
from ...adapters.storage.containers import STYLES
from ...adapters.storage.location import SIGNATURE, is_same_table, require_apart
from ...adapters.storage.staging import LayerNamer
from ...core.errors import ShiftFitError
from .inputs import Inputs

LAYER, RASTER, FOLDER = "sink", "rasterDestination", "folderDestination"


@dataclass(frozen=True)
class Plan:
    """One wanted output. `kind` is its parameter's type, and `text` its destination.

    `place` is None for a memory layer, a database and a layer that is appended to.
    `is_package` marks a whole GeoPackage, and `shares_file` a file that another output goes to.
    """

    name: str
    kind: str
    text: str
    place: FileLocation | None
    signature: str
    is_temporary: bool
    is_package: bool
    shares_file: bool = False

    @property
    def is_memory(self) -> bool:
        """Whether the output is a memory layer."""
        return self.text.startswith("memory:")

    @property
    def namer(self) -> LayerNamer | None:
        """What names the layer, if it goes into a container."""
        if self.kind == LAYER and self.place and self.place.is_container:
            return partial(self._layer_name, self.place)
        return None

    def _layer_name(self, place: FileLocation, tables: dict[str, str]) -> str:
        """The file's own name, unless that would replace a layer that the user did not mean."""
        if place.layer:
            return place.layer
        layer = self.name.lower() if self.shares_file else place.path.stem
        # To name a file of one layer is to mean that layer, unless it is another output of ours.
        is_sole = not self.shares_file and tables.keys() - {STYLES} == {layer.lower()}
        if is_sole and not tables[layer.lower()].startswith(SIGNATURE):
            return layer
        while tables.get(layer.lower(), self.signature) != self.signature:
            layer = f"{layer}_{self.name.lower()}"
        return layer


def plan_outputs(
    inputs: Inputs, context: QgsProcessingContext, extension: Callable[[str], str | None]
) -> list[Plan]:
    """The wanted outputs, folders first. `extension` may give that of a temporary file."""
    definitions = inputs.algorithm.destinationParameterDefinitions()
    plans = [plan for each in definitions if (plan := _plan(each, inputs, context, extension))]
    places = [plan.place for plan in plans if plan.place]
    for index, plan in enumerate(plans):
        if plan.place is None:
            _require_other_table(plan, inputs)
            continue
        for what, source in inputs.protected:
            require_apart(plan.name, plan.place, what, source)
            _require_folders_apart(plan, plan.place.path, what, source.path)
        shares_file = sum(other.holds(plan.place.path) for other in places) > 1
        plans[index] = replace(plan, shares_file=shares_file)
    return sorted(plans, key=lambda plan: plan.kind != FOLDER)


def _plan(
    definition: Any,
    inputs: Inputs,
    context: QgsProcessingContext,
    extension: Callable[[str], str | None],
) -> Plan | None:
    name, kind = definition.name(), definition.type()
    value = inputs.parameters.get(name)
    if not inputs.is_given(name):
        # A later step of a Processing model may need the model file, asked for or not.
        if definition.flags() & definition.Flag.FlagOptional and name != "MODEL":
            return None
        value = QgsProcessing.TEMPORARY_OUTPUT
    appends = isinstance(value, QgsProcessingOutputLayerDefinition) and value.useRemapping()
    if isinstance(value, QgsProcessingOutputLayerDefinition):
        value = value.sink
    if isinstance(value, QgsProperty):
        value = value.valueAsString(context.expressionContext())[0]
    if not value:
        return None
    text = str(value)
    if is_temporary := text == QgsProcessing.TEMPORARY_OUTPUT:
        text = "memory:" if kind == LAYER else definition.generateTemporaryDestination()
        if suffix := extension(name):
            text = str(Path(text).with_suffix(suffix))
    signature = f"{SIGNATURE}: {inputs.algorithm.name()} {name}"
    is_package = kind == "fileDestination" and "*.gpkg" in definition.fileFilter()
    place = None if appends else _place(definition, text)
    return Plan(name, kind, text, place, signature, is_temporary, is_package)


def _place(definition: Any, text: str) -> FileLocation | None:
    place, kind = FileLocation.parse(text), definition.type()
    if place is None and kind != LAYER:
        raise ShiftFitError(
            f"{definition.name()} must be a file, and '{text}' is none. Give a path."
        )
    if place is None or kind == FOLDER:
        return place
    if place.suffix == ".shp" != place.path.suffix:
        raise ShiftFitError(f"GDAL cannot write {place.path}. Write .shp in lower case.")
    if not place.suffix and kind in (LAYER, RASTER):
        return replace(place, path=Path(f"{place.path}.{definition.defaultFileExtension()}"))
    return place


def _require_other_table(plan: Plan, inputs: Inputs) -> None:
    for name, source in inputs.vectors.items():
        if is_same_table(plan.text, source.uri):
            raise ShiftFitError(
                f"The output {plan.name} would overwrite the table of {name}. Choose another table."
            )


def _require_folders_apart(plan: Plan, path: Path, what: str, source: Path) -> None:
    """Refuse an output that may overwrite a file of an input folder, or be read as one."""
    if not source.is_dir():
        return
    own, other = path.resolve(), source.resolve()
    is_inside = other in own.parents and (plan.kind == FOLDER or own.exists())
    if is_inside or own in other.parents:
        raise ShiftFitError(
            f"The output {plan.name} ({path}) and {what} ({source}) lie one within the other, so "
            f"the input could be overwritten. Choose a path for {plan.name} outside it."
        )
