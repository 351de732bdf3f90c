"""What happens to a run's layers when QGIS loads them: their styles, and their group."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Callable

from qgis import utils
from qgis.core import (
    QgsLayerTreeGroup,
    QgsMapLayer,
    QgsProcessingContext,
    QgsProcessingLayerPostProcessorInterface,
    QgsProject,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QModelIndex

Style = Callable[[QgsMapLayer], None]

_IS_FIT = "shiftfit/fit"  # The custom property by which the groups of earlier fits are known.


def present(
    outputs: Mapping[str, str],
    styles: Mapping[str, Style],
    group_title: str | None,
    context: QgsProcessingContext,
) -> None:
    """Style and group the outputs that QGIS is about to load.

    `outputs` and `styles` are keyed by parameter name. Call this in the main thread.
    """
    group = _FitGroup(group_title) if group_title else None
    for name, output in outputs.items():
        style = styles.get(name)
        if (style or group) and context.willLoadLayerOnCompletion(output):
            details = context.layerToLoadOnCompletionDetails(output)
            details.setPostProcessor(_OnLoad(style, group, details.project))


class _FitGroup:
    """The group of one fit's layers. It is made when the first of them is loaded."""

    def __init__(self, title: str) -> None:
        self._title = title
        self._node: QgsLayerTreeGroup | None = None

    def add(self, layer: QgsVectorLayer, project: QgsProject) -> None:
        """Move a loaded layer into the group: points above areas, and tables last."""
        loaded = project.layerTreeRoot().findLayer(layer)
        if loaded is None:
            return
        if self._node is None:
            self._node = self._create(loaded, project.layerTreeRoot())
        above = sum(
            node.layer().geometryType() <= layer.geometryType() for node in self._node.findLayers()
        )
        self._node.insertLayer(above, layer)
        former = loaded.parent()
        former.removeChildNode(loaded)
        # A rerun to the same files takes the layers out of the earlier fit's group.
        if former.customProperty(_IS_FIT) and not former.children():
            former.parent().removeChildNode(former)
        if utils.iface:
            # QGIS loads the next layers beside the current one, which may now be in a hidden group.
            utils.iface.layerTreeView().setCurrentIndex(QModelIndex())

    def _create(self, place: Any, root: QgsLayerTreeGroup) -> QgsLayerTreeGroup:
        """Hide the earlier fits, and make the group where QGIS put the layer, but inside none."""
        for earlier in root.findGroups(True):
            if earlier.customProperty(_IS_FIT):
                earlier.setItemVisibilityChecked(False)
                earlier.setExpanded(False)
        if place.parent().customProperty(_IS_FIT):
            place = place.parent()
        group = place.parent().insertGroup(place.parent().children().index(place), self._title)
        group.setCustomProperty(_IS_FIT, True)
        return group


class _OnLoad(QgsProcessingLayerPostProcessorInterface):
    """Python must keep a reference to each, or it is collected before QGIS calls it."""

    waiting: set[_OnLoad] = set()  # noqa: RUF012

    def __init__(self, style: Style | None, group: _FitGroup | None, project: QgsProject) -> None:
        super().__init__()
        self._style, self._group, self._project = style, group, project
        self.waiting.add(self)

    def postProcessLayer(self, layer: QgsMapLayer, *context: Any) -> None:
        if self._style:
            self._style(layer)
            layer.triggerRepaint()
        if self._group and self._project:
            self._group.add(layer, self._project)
        self.waiting.discard(self)
