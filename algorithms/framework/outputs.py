"""A run's outputs. Each is written aside, and all take their places only if the run succeeds."""

from __future__ import annotations

import shutil
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Callable

from qgis.core import (
    QgsFields,
    QgsMapLayer,
    QgsProcessing,
    QgsProcessingContext,
    QgsProcessingOutputLayerDefinition,
    QgsProcessingUtils,
    QgsProperty,
    QgsWkbTypes,
)

from ...adapters.crs import crs_of
from ...adapters.storage.destination import Destination
from ...adapters.storage.file_sinks import sink_class
from ...adapters.storage.location import (
    SIGNATURE,
    FileLocation,
    Staged,
    is_same_table,
    require_apart,
)
from ...adapters.storage.sinks import ProviderSink, Sink
from ...core.control.frame import Frame
from ...core.errors import ShiftFitError
from .protected_inputs import input_places

if TYPE_CHECKING:
    from .run import Run

Style = Callable[[QgsMapLayer], None]


class Outputs:
    """A context manager. `results` holds the finished outputs by parameter name."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._files: dict[str, Staged] = {}
        self._providers: dict[str, str] = {}
        self._sinks: dict[str, Sink] = {}
        self._destinations: dict[str, Destination] = {}
        self.group: str | None = None
        self.results: dict[str, str] = {}
        self.styles: dict[str, Style] = {}

    def __enter__(self) -> None:
        try:
            for name, place in self._plan().items():
                self._stage(name, place)
        except BaseException:
            self._discard()
            raise

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        try:
            if kind is None:
                self._commit()
        finally:
            self._discard()

    def destination(self, name: str) -> Destination | None:
        """Where to write a layer, if it is wanted."""
        if self.wanted(name) and name not in self._destinations:
            is_memory = self._providers.get(name, "").startswith("memory:")
            self._destinations[name] = Destination(name, self._files.get(name), is_memory)
        return self._destinations.get(name)

    def wanted(self, name: str) -> bool:
        """Whether the user asked for an output."""
        return name in self._files or name in self._providers

    def staged(self, name: str) -> Staged | None:
        """The file that an output goes to, if it goes to one."""
        return self._files.get(name)

    def file(self, name: str) -> Path | None:
        """Where to write an optional file, if it is wanted."""
        return self.path(name) if name in self._files else None

    def path(self, name: str) -> Path:
        """Where to write a required file."""
        return self._files[name].path

    def sink(
        self,
        name: str,
        fields: QgsFields,
        geometry: Any,
        frame: Frame,
        style: Style | None = None,
        **file_options: Any,
    ) -> Sink:
        """Open a wanted layer output."""
        if style:
            self.styles[name] = style
        if geometry == QgsWkbTypes.Type.Unknown and self._providers.get(name, "")[:7] == "memory:":
            # A memory layer cannot mix points, lines and polygons.
            path = Path(QgsProcessingUtils.generateTempFilename(f"{name.lower()}.gpkg"))
            self._stage(name, FileLocation(path, path.stem))
        staged = self._files.get(name)
        if staged:
            sink: Sink = sink_class(staged)(
                self._run, staged, fields, geometry, frame, **file_options
            )
        else:
            sink = ProviderSink(self._run, name, fields, geometry, crs_of(frame))
        self._sinks[name] = sink
        return sink

    def protect(self, what: str, path: Path) -> None:
        """Refuse outputs that would overwrite a file which the input turns out to need."""
        for name, staged in self._files.items():
            require_apart(name, staged.place, what, FileLocation(path))

    def _stage(self, name: str, place: FileLocation) -> None:
        path = _scratch_folder(name, place) / place.path.name
        self._files[name] = Staged(path, place, self._signature(name))

    def _signature(self, name: str) -> str:
        return f"{SIGNATURE}: {self._run.algorithm.name()} {name}"

    def _require_other_table(self, name: str, destination: str) -> None:
        run = self._run
        for definition in run.algorithm.parameterDefinitions():
            layer = run.layer(definition.name()) if definition.type() == "source" else None
            if layer is not None and is_same_table(destination, layer.source()):
                raise ShiftFitError(
                    f"The output {name} would overwrite the table of {definition.name()}. Choose "
                    "another table."
                )

    def _plan(self) -> dict[str, FileLocation]:
        """Settle where each file goes, and refuse what would destroy data."""
        run = self._run
        asked = {
            definition.name(): place
            for definition in run.algorithm.destinationParameterDefinitions()
            if (place := self._destination(definition))
        }
        inputs = input_places(run)
        planned: dict[str, FileLocation] = {}
        for name, place in asked.items():
            for what, source in inputs:
                require_apart(name, place, what, source)
            planned[name] = place
            if run.algorithm.parameterDefinition(name).type() == "sink":
                shared = sum(other.holds(place.path) for other in asked.values()) > 1
                planned[name] = replace(
                    place,
                    layer=place.layer or _layer_name(name, place, shared, self._signature(name)),
                )
            elif place.tables():
                raise ShiftFitError(
                    f"{name} would replace the layers of {place.path}. Choose a new file."
                )
            for other in list(planned)[:-1]:
                require_apart(name, planned[name], f"the output {other}", planned[other])
        return planned

    def _destination(self, definition: Any) -> FileLocation | None:
        run, name = self._run, definition.name()
        value = run.parameters.get(name)
        if not run.is_given(name):
            # A later step of a Processing model may need the model file, asked for or not.
            if definition.flags() & definition.Flag.FlagOptional and name != "MODEL":
                return None
            value = QgsProcessing.TEMPORARY_OUTPUT
        appends = isinstance(value, QgsProcessingOutputLayerDefinition) and value.useRemapping()
        if isinstance(value, QgsProcessingOutputLayerDefinition):
            value = value.sink
        if isinstance(value, QgsProperty):
            value = value.valueAsString(run.context.expressionContext())[0]
        if not value or definition.type() == "folderDestination":
            return None
        if value == QgsProcessing.TEMPORARY_OUTPUT:
            value = (
                "memory:"
                if definition.type() == "sink"
                else definition.generateTemporaryDestination()
            )
        place = None if appends else FileLocation.parse(str(value))
        if place is None and definition.type() != "sink":
            raise ShiftFitError(f"{name} must be a file, and '{value}' is none. Give a path.")
        if place is None:
            self._require_other_table(name, str(value))
            self._providers[name] = str(value)
        elif place.suffix == ".shp" != place.path.suffix:
            raise ShiftFitError(f"GDAL cannot write {place.path}. Write .shp in lower case.")
        elif not place.suffix and definition.type() != "fileDestination":
            return replace(place, path=Path(f"{place.path}.{definition.defaultFileExtension()}"))
        return place

    def _commit(self) -> None:
        for name, destination in self._destinations.items():
            if destination.style:
                self.styles[name] = destination.style
            if destination.is_memory and destination.layer is not None:
                self._run.context.temporaryLayerStore().addMapLayer(destination.layer)
                self.results[name] = destination.layer.id()
                self._load_later(name)
            elif (layer := destination.layer) is not None:
                sink = ProviderSink(self._run, name, layer.fields(), layer.wkbType(), layer.crs())
                sink.add(list(layer.getFeatures()))
                self._sinks[name] = sink
            elif destination.staged and name not in self._files:
                self.results[name] = str(destination.staged.path)
                self._load_later(name)
        for name, sink in self._sinks.items():
            if identifier := sink.finish():
                self.results[name] = identifier
        for staged in self._files.values():
            if not staged.path.exists():
                raise ShiftFitError(f"{staged.place.path} was not written. Choose another format.")
        for name, staged in self._files.items():
            place = staged.place
            crowded = (
                place.receive(staged.path, staged.signature)
                or (place.layer or place.path.stem) != place.path.stem
            )
            suffix = f"|layername={place.layer}" if crowded and place.is_container else ""
            self.results[name] = f"{place.path}{suffix}"
            self._load_later(name)

    def _load_later(self, name: str) -> None:
        run, value = self._run, self._run.parameters.get(name)
        if isinstance(value, QgsProcessingOutputLayerDefinition) and value.destinationProject:
            definition, hints = (
                run.algorithm.parameterDefinition(name),
                QgsProcessingUtils.LayerHint,
            )
            hint = {"sink": hints.Vector, "rasterDestination": hints.Raster}.get(definition.type())
            if hint is not None:
                title = value.destinationName or definition.description()
                details = QgsProcessingContext.LayerDetails(
                    title, value.destinationProject, name, hint
                )
                run.context.addLayerToLoadOnCompletion(self.results[name], details)

    def _discard(self) -> None:
        for sink in self._sinks.values():
            sink.close()
        for staged in self._files.values():
            shutil.rmtree(staged.path.parent, ignore_errors=True)


def _layer_name(name: str, place: FileLocation, shared: bool, signature: str) -> str:
    """The file's own name, unless that would replace a layer that the user did not mean."""
    tables = place.tables()
    tables.pop("layer_styles", None)
    layer = name.lower() if shared else place.path.stem
    # To name a file of one layer is to mean that layer, unless it is another output of ours.
    if (
        not shared
        and list(tables) == [layer.lower()]
        and not tables[layer.lower()].startswith(SIGNATURE)
    ):
        return layer
    while tables.get(layer.lower(), signature) != signature:
        layer = f"{layer}_{name.lower()}"
    return layer


def _scratch_folder(name: str, place: FileLocation) -> Path:
    """A folder beside the destination, from which moving a file cannot fail half way."""
    try:
        if place.path.is_dir():
            raise IsADirectoryError(0, "it is a folder")
        return Path(tempfile.mkdtemp(prefix=".shiftfit-", dir=place.path.parent))
    except OSError as error:
        raise ShiftFitError(
            f"Cannot write {name} to {place.path}: {error.strerror}. Choose a file in a folder "
            "that exists and that you may write to."
        ) from error
