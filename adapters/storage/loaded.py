"""The layers of the open project whose files a run rewrites."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator
from functools import cache
from pathlib import Path

from qgis.core import QgsDataProvider, QgsMapLayer, QgsProject, QgsVectorLayer
from qgis.PyQt.QtCore import QCoreApplication, QObject, pyqtSignal, pyqtSlot

from ...core.errors import ShiftFitError
from ..file_location import FileLocation


def _layers_of(
    paths: Collection[Path], project: QgsProject
) -> Iterator[tuple[QgsMapLayer, FileLocation]]:
    for layer in project.mapLayers().values():
        location = FileLocation.of_layer(layer.providerType(), layer.source())
        if location and Path(os.path.realpath(location.path)) in paths:
            yield layer, location


def require_no_unsaved_edits(place: FileLocation, project: QgsProject | None) -> None:
    """Refuse to replace a layer whose unsaved edits would then be saved to other features."""
    if project is None:
        return
    for layer, own in _layers_of([Path(os.path.realpath(place.path))], project):
        is_meant = (own.layer or place.path.stem).lower() == (
            place.layer or place.path.stem
        ).lower()
        if is_meant and isinstance(layer, QgsVectorLayer) and layer.isModified():
            raise ShiftFitError(
                f"The layer '{layer.name()}' has unsaved edits, and the run would replace its data "
                f"in {place.path}. Save or discard the edits, or choose another file."
            )


class _Reloader(QObject):
    """Lives in the main thread, to which a signal from any other is queued."""

    rewritten = pyqtSignal(object)

    @pyqtSlot(object)
    def reload(self, paths: Collection[Path]) -> None:
        for layer, _ in _layers_of(paths, QgsProject.instance()):
            if layer.isEditable():
                continue
            if layer.isValid():
                layer.dataProvider().reloadData()
            # The fields, the extent and the CRS may all be new. The style stays.
            options = QgsDataProvider.ProviderOptions()
            options.transformContext = layer.transformContext()
            layer.setDataSource(layer.source(), layer.name(), layer.providerType(), options)
            layer.triggerRepaint()


@cache
def _reloader() -> _Reloader:
    reloader = _Reloader()
    reloader.moveToThread(QCoreApplication.instance().thread())
    reloader.rewritten.connect(reloader.reload)
    return reloader


def reload_layers(paths: Collection[Path]) -> None:
    """Have the project's layers show the new content of some files. Call it in any thread."""
    _reloader().rewritten.emit(paths)
