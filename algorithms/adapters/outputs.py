"""A run's outputs. Each is written aside, and all take their places only if the run succeeds."""

from __future__ import annotations

import shutil
import tempfile
from dataclasses import dataclass, replace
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
)

from ...core.errors import ShiftFitError
from ...core.frame import Frame
from .destinations import Place, require_apart
from .frames import crs_of
from .sinks import FileSink, ProviderSink, Sink

if TYPE_CHECKING:
    from .run import Run

Style = Callable[[QgsMapLayer], None]


@dataclass(frozen=True)
class Staged:
    """A file being written at `path`, which will become `place`."""

    path: Path
    place: Place


class Outputs:
    """A context manager. `results` holds the finished outputs by parameter name."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._files: dict[str, Staged] = {}
        self._providers: set[str] = set()
        self._sinks: dict[str, Sink] = {}
        self.results: dict[str, str] = {}
        self.styles: dict[str, Style] = {}

    def __enter__(self) -> None:
        try:
            for name, place in self._plan().items():
                self._files[name] = Staged(_scratch_folder(name, place) / place.path.name, place)
        except BaseException:
            self._discard()
            raise

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        try:
            if kind is None:
                self._commit()
        finally:
            self._discard()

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
        staged = self._files.get(name)
        if staged:
            sink: Sink = FileSink(self._run, staged, fields, geometry, frame, **file_options)
        else:
            sink = ProviderSink(self._run, name, fields, geometry, crs_of(frame))
        self._sinks[name] = sink
        return sink

    def protect(self, what: str, path: Path) -> None:
        """Refuse outputs that would overwrite a file which the input turns out to need."""
        for name, staged in self._files.items():
            require_apart(name, staged.place, what, Place(path))

    def _plan(self) -> dict[str, Place]:
        """Settle where each file goes, and refuse what would destroy data."""
        run = self._run
        asked = {
            definition.name(): place
            for definition in run.algorithm.destinationParameterDefinitions()
            if (place := self._destination(definition))
        }
        inputs = {
            f"the input {definition.name()}": place
            for definition in run.algorithm.parameterDefinitions()
            if (place := run.place(definition.name()))
        }
        planned: dict[str, Place] = {}
        for name, place in asked.items():
            for what, source in inputs.items():
                require_apart(name, place, what, source)
            planned[name] = place
            if run.algorithm.parameterDefinition(name).type() == "sink":
                shared = sum(other.holds(place.path) for other in asked.values()) > 1
                planned[name] = replace(
                    place, layer=place.layer or _layer_name(name, place, shared)
                )
            elif place.tables():
                raise ShiftFitError(
                    f"{name} would replace the layers of {place.path}. Choose a new file."
                )
            for other in list(planned)[:-1]:
                require_apart(name, planned[name], f"the output {other}", planned[other])
        return planned

    def _destination(self, definition: Any) -> Place | None:
        run, name = self._run, definition.name()
        value = run.parameters.get(name)
        if not run.is_given(name):
            if definition.flags() & definition.Flag.FlagOptional:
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
        place = None if appends else Place.parse(str(value))
        if place is None and definition.type() != "sink":
            raise ShiftFitError(f"{name} must be a file, and '{value}' is none. Give a path.")
        if place is None:
            self._providers.add(name)
        elif not place.suffix and definition.type() != "fileDestination":
            return replace(place, path=Path(f"{place.path}.{definition.defaultFileExtension()}"))
        return place

    def _commit(self) -> None:
        for name, sink in self._sinks.items():
            if identifier := sink.finish():
                self.results[name] = identifier
        written = {name: staged for name, staged in self._files.items() if staged.path.exists()}
        for name, staged in written.items():
            place = staged.place
            crowded = (
                place.receive(staged.path) or (place.layer or place.path.stem) != place.path.stem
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


def _layer_name(name: str, place: Place, shared: bool) -> str:
    """The file's own name, unless that would replace a layer that the user did not name."""
    tables = place.tables()
    tables.pop("layer_styles", None)
    stem = place.path.stem
    layer = name.lower() if shared else stem
    if not shared and list(tables) == [stem.lower()]:
        return stem
    while not tables.get(layer.lower(), True):
        layer = f"{layer}_{name.lower()}"
    return layer


def _scratch_folder(name: str, place: Place) -> Path:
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
