"""The layers of the open project whose files a run rewrites."""

from __future__ import annotations

import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from qgis.core import QgsDataProvider, QgsMapLayer, QgsProject, QgsVectorLayer
from qgis.PyQt.QtCore import QCoreApplication, QObject, pyqtSignal, pyqtSlot

from ..file_location import FileLocation

Changes = dict[Path, set[str]]
"""Rewritten files, each with the lower-case names of its new layers, or none if all is new."""


def _file_layers(project: QgsProject) -> Iterator[tuple[QgsMapLayer, FileLocation]]:
    for layer in project.mapLayers().values():
        if location := FileLocation.of_layer(layer.providerType(), layer.source()):
            yield layer, location


def unsaved_layers(project: QgsProject | None) -> list[tuple[str, FileLocation]]:
    """The layers whose edits would be saved to other features if their data were replaced."""
    return [
        (f"the layer '{layer.name()}', which has unsaved edits,", location)
        for layer, location in (_file_layers(project) if project else ())
        if isinstance(layer, QgsVectorLayer) and layer.isModified()
    ]


class _Reloader(QObject):
    """Lives in the main thread, to which a signal from any other is queued."""

    rewritten = pyqtSignal(object)

    @pyqtSlot(object)  # type: ignore[untyped-decorator]
    def reload(self, changed: Changes) -> None:
        for layer, location in _file_layers(QgsProject.instance()):
            path = Path(os.path.realpath(location.path))
            if path not in changed:
                continue
            if changed[path] and location.layer and location.layer.lower() not in changed[path]:
                continue
            if layer.isValid():
                layer.dataProvider().reloadData()
            if layer.isEditable():
                continue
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


def reload_layers(changed: Changes) -> None:
    """Have the project's layers show the new content of some files. Call it in any thread."""
    _reloader().rewritten.emit(changed)
