"""A run's outputs. Each is written aside, and all take their places only if the run succeeds."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from qgis.core import (
    QgsFeatureSink,
    QgsProcessingContext,
    QgsProcessingOutputLayerDefinition,
    QgsProcessingUtils,
    QgsVectorLayer,
)

from ...adapters.features import take
from ...adapters.feedback import Feedback
from ...adapters.file_location import FileLocation
from ...adapters.lasting_thread import build_crs_of, in_lasting_thread
from ...adapters.layers.loading import Style, present
from ...adapters.layers.stored_style import store_style
from ...adapters.storage.containers import STYLES, tables_of
from ...adapters.storage.destination import Destination
from ...adapters.storage.loaded import reload_layers
from ...adapters.storage.location import Staged, require_apart
from ...adapters.storage.read_back import read_back_layer, read_back_raster
from ...adapters.storage.staging import Staging, require_no_layer_lost
from ...core.errors import ShiftFitError
from .inputs import Inputs
from .output_plan import FOLDER, LAYER, RASTER, Plan
from .parameters import offer_model
from .protected_inputs import is_model_step

_BATCH = 5000


class Outputs:
    """`results` holds the finished outputs, and `styles` how they look, by parameter name.

    `group` is the title under which the loaded layers are gathered, if they are.
    """

    def __init__(
        self, inputs: Inputs, plans: list[Plan], context: QgsProcessingContext, feedback: Feedback
    ) -> None:
        self._algorithm, self._parameters = inputs.algorithm, inputs.parameters
        self._protected = [*inputs.protected, *inputs.unsaved]
        self._plans = {plan.name: plan for plan in plans}
        self._context, self._feedback = context, feedback
        self._staging = Staging()
        self._files: dict[str, Staged] = {}
        self._layers: dict[str, Destination] = {}
        self.results: dict[str, str] = {}
        self.styles: dict[str, Style] = {}
        self.group: str | None = None

    def destination(self, name: str) -> Destination | None:
        """Where to write a layer, if it is wanted."""
        return self._layers.get(name)

    def staged(self, name: str) -> Staged | None:
        """The file or folder that an output goes to, if it goes to one."""
        return self._files.get(name)

    def required(self, name: str) -> Staged:
        """The file or folder of an output that is not optional."""
        if name not in self._files:
            raise ShiftFitError(f"{name} is not given. Choose where to write it.")
        return self._files[name]

    def file(self, name: str) -> Path | None:
        """Where to write an optional file, if it is wanted."""
        return self.path(name) if name in self._files else None

    def path(self, name: str) -> Path:
        """Where to write a required file, or the empty folder to fill."""
        return self.required(name).path

    def protect(self, what: str, path: Path) -> None:
        """Refuse outputs that would overwrite a file which the input turns out to need."""
        self._protected.append((what, FileLocation(path)))
        for name, staged in self._files.items():
            require_apart(name, staged.place, what, FileLocation(path))

    def stage(self) -> None:
        """Test every destination, and make room beside it."""
        for name, plan in self._plans.items():
            if plan.place:
                staged = self._stage(plan, plan.place)
                earlier = [(f"the output {key}", each.place) for key, each in self._files.items()]
                for what, other in [*self._protected, *earlier]:
                    require_apart(name, staged.place, what, other)
                self._files[name] = staged
            if plan.kind == LAYER:
                self._layers[name] = Destination(
                    name, self.staged(name), plan.is_memory, is_temporary=plan.is_temporary
                )

    def commit(self) -> None:
        """Read back what was written, and put it all in place."""
        for destination in self._layers.values():
            staged = destination.staged
            if destination.style and staged and staged.place.suffix == ".gpkg":
                store_style(staged, destination.style)
        self._read_back()
        with self._staging.placed():
            for name, destination in self._layers.items():
                if destination.layer is not None and not destination.is_memory:
                    self.results[name] = self._copy_to_provider(name, destination.layer)
        for note in self._staging.notes:
            self._feedback.info(note)
        for name, staged in self._files.items():
            self._announce(name, self._source(staged))
        for name, destination in self._layers.items():
            if name not in self.results and (layer := _temporary_layer(destination)) is not None:
                self._context.temporaryLayerStore().addMapLayer(layer)
                self._announce(name, layer.id())
            if destination.style:
                self.styles[name] = destination.style

    def discard(self) -> None:
        """Remove what is still aside."""
        self._staging.close()

    def show(self, context: QgsProcessingContext) -> None:
        """Style the results, and have the layers and dialogs of this session take them up."""
        if "MODEL" in self.results:
            offer_model(self.results["MODEL"])
        in_lasting_thread(present, self.results, self.styles, self.group, context)
        reload_layers(self._staging.changed)

    def _stage(self, plan: Plan, place: FileLocation) -> Staged:
        if plan.kind == FOLDER:
            return self._staging.add_folder(place.path)
        if plan.kind == LAYER and not place.is_container:
            place = replace(place, layer=place.layer or place.path.stem)
        staged = self._staging.add_file(place, plan.signature, plan.namer)
        if plan.is_package:  # It will have the tables of the input.
            require_no_layer_lost(place.path, *(each.path for _, each in self._protected))
        elif plan.kind != LAYER:
            require_no_layer_lost(place.path)
        return staged

    def _read_back(self) -> None:
        self._staging.require_written()
        self._staging.require_apart_from(self._protected)
        for destination in self._layers.values():
            if destination.staged:
                read_back_layer(destination.staged, destination.written)
        for name, staged in self._files.items():
            if self._plans[name].kind == RASTER:
                read_back_raster(staged)

    def _copy_to_provider(self, name: str, layer: QgsVectorLayer) -> str:
        """Copy a layer to a database, or append it to a layer."""
        sink, identifier = self._algorithm.parameterAsSink(
            self._parameters, name, self._context, layer.fields(), layer.wkbType(), layer.crs()
        )
        features, is_written = layer.getFeatures(), True
        while is_written and (batch := take(features, _BATCH)):
            outcome = sink.addFeatures(batch, QgsFeatureSink.Flag.FastInsert)
            is_written = outcome[0] if isinstance(outcome, tuple) else outcome
        features.close()
        if not (is_written and sink.flushBuffer()):
            raise ShiftFitError(f"Cannot write {name}: {sink.lastError()} Try a GeoPackage.")
        return str(identifier)

    def _source(self, staged: Staged) -> str:
        """A file's path, with the layer's name unless the path alone means that layer."""
        path, layer = staged.place.path, self._staging.layers.get(staged.path)
        if layer and (layer != path.stem or tables_of(path).keys() - {layer.lower(), STYLES}):
            return FileLocation(path, layer).uri
        return str(path)

    def _announce(self, name: str, result: str) -> None:
        """Record a result, and have QGIS load it if the user asked for that."""
        self.results[name], value, hints = (
            result,
            self._parameters.get(name),
            QgsProcessingUtils.LayerHint,
        )
        hint = {LAYER: hints.Vector, RASTER: hints.Raster}.get(self._plans[name].kind)
        if hint is None:
            return
        if name in self._files and is_model_step(self._context):
            build_crs_of(result)  # The model opens it in its task, for the next step.
        if isinstance(value, QgsProcessingOutputLayerDefinition) and value.destinationProject:
            title = value.destinationName or self._algorithm.parameterDefinition(name).description()
            details = QgsProcessingContext.LayerDetails(title, value.destinationProject, name, hint)
            self._context.addLayerToLoadOnCompletion(result, details)


def _temporary_layer(destination: Destination) -> QgsVectorLayer | None:
    """A memory layer, or the layer of the temporary file that was written in its place."""
    if destination.staged is None:
        return destination.layer
    source = str(destination.staged.path)
    build_crs_of(source)
    options = QgsVectorLayer.LayerOptions()
    options.skipCrsValidation = True
    return QgsVectorLayer(source, destination.name, "ogr", options)
