"""How the hull, the suggested places and the error map look."""

from __future__ import annotations

import numpy as np
from qgis.core import (
    QgsColorRampShader,
    QgsFillSymbol,
    QgsMarkerSymbol,
    QgsPalLayerSettings,
    QgsRasterLayer,
    QgsRasterShader,
    QgsSingleBandPseudoColorRenderer,
    QgsSingleSymbolRenderer,
    QgsVectorLayer,
    QgsVectorLayerSimpleLabeling,
)
from qgis.PyQt.QtGui import QColor

from ...core.wording import figure

# The ramp keeps its order under every kind of colour blindness.
_BY_ERROR = ("#ffffd4", "#fed98e", "#fe9929", "#d95f0e", "#993404")


def outline(layer: QgsVectorLayer) -> None:
    """The hull as a dashed outline."""
    look = {
        "style": "no",
        "outline_color": "#0072b2",
        "outline_width": "0.5",
        "outline_style": "dash",
    }
    layer.setRenderer(QgsSingleSymbolRenderer(QgsFillSymbol.createSimple(look)))


def numbered(layer: QgsVectorLayer) -> None:
    """Suggested places as stars with their rank."""
    look = {"name": "star", "color": "#0072b2", "outline_color": "white", "size": "5"}
    layer.setRenderer(QgsSingleSymbolRenderer(QgsMarkerSymbol.createSimple(look)))
    label(layer, '"rank"')


def ramp(layer: QgsRasterLayer, low: float, high: float, unit: str) -> None:
    """The expected error as a ramp whose labels carry the unit."""
    levels = np.linspace(low, max(high, 2 * low), len(_BY_ERROR)).tolist()
    colours = QgsColorRampShader(levels[0], levels[-1])
    colours.setColorRampItemList(
        [
            QgsColorRampShader.ColorRampItem(v, QColor(c), figure(v, unit))
            for v, c in zip(levels, _BY_ERROR)
        ]
    )
    legend = type(colours.legendSettings())()
    legend.setUseContinuousLegend(False)
    colours.setLegendSettings(legend)
    shader = QgsRasterShader(levels[0], levels[-1])
    shader.setRasterShaderFunction(colours)
    renderer = QgsSingleBandPseudoColorRenderer(layer.dataProvider(), 1, shader)
    renderer.setClassificationMin(levels[0])
    renderer.setClassificationMax(levels[-1])
    renderer.setOpacity(0.6)  # The marks and arrows beneath must show.
    layer.setRenderer(renderer)


def label(layer: QgsVectorLayer, expression: str) -> None:
    """Label the features for which an expression gives text."""
    settings = QgsPalLayerSettings()
    settings.fieldName, settings.isExpression, settings.dist = expression, True, 2
    text = settings.format()
    text.buffer().setEnabled(True)
    settings.setFormat(text)
    layer.setLabeling(QgsVectorLayerSimpleLabeling(settings))
    layer.setLabelsEnabled(True)
