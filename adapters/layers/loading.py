"""What happens to a run's layers when QGIS loads them: their styles, and their group."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Callable

from qgis import utils
from qgis.core import (
    QgsLayerTreeGroup,
    QgsLayerTreeLayer,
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
        if context.willLoadLayerOnCompletion(output):
            details = context.layerToLoadOnCompletionDetails(output)
            details.setPostProcessor(_OnLoad(styles.get(name), group, details.project))


class _FitGroup:
    """The group of one fit's layers. It is made when the first of them is loaded."""

    def __init__(self, title: str) -> None:
        self._title = title
        self._node: QgsLayerTreeGroup | None = None

    def add(self, node: QgsLayerTreeLayer, root: QgsLayerTreeGroup) -> None:
        """Move a loaded layer into the group: points above areas, and tables last."""
        if self._node is None:
            self._node = self._create(node, root)
        kind = node.layer().geometryType()
        above = sum(other.layer().geometryType() <= kind for other in self._node.findLayers())
        _move(node, self._node, above)

    def _create(self, place: Any, root: QgsLayerTreeGroup) -> QgsLayerTreeGroup:
        """Hide the earlier fits, and make the group where QGIS put the layer, but inside none."""
        for earlier in root.findGroups(True):
            if earlier.customProperty(_IS_FIT):
                earlier.setItemVisibilityChecked(False)
                earlier.setExpanded(False)
        if place.parent().customProperty(_IS_FIT):
            place = place.parent()
        group = place.parent().insertGroup(_position(place), self._title)
        group.setCustomProperty(_IS_FIT, True)
        return group


def _position(node: Any) -> int:
    return int(node.parent().children().index(node))


def _move(node: QgsLayerTreeLayer, group: QgsLayerTreeGroup, position: int) -> None:
    former = node.parent()
    group.insertLayer(position, node.layer())
    former.removeChildNode(node)
    # A rerun to the same files takes the layers out of the earlier fit's group.
    if former.customProperty(_IS_FIT) and not former.children():
        former.parent().removeChildNode(former)
    if utils.iface:
        # QGIS loads the next layers beside the current one, which may now be in a hidden group.
        utils.iface.layerTreeView().setCurrentIndex(QModelIndex())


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
        node = self._project.layerTreeRoot().findLayer(layer) if self._project else None
        if node is not None and self._group:
            self._group.add(node, self._project.layerTreeRoot())
        elif node is not None and node.parent().customProperty(_IS_FIT):
            # The next fit will hide that group, and must not hide the user's data with it.
            position = 0 if isinstance(layer, QgsVectorLayer) else _position(node.parent())
            _move(node, node.parent().parent(), position)
        self.waiting.discard(self)
