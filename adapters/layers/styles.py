"""How outputs look on the map."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from qgis.core import (
    QgsColorRampShader,
    QgsFillSymbol,
    QgsGeometryGeneratorSymbolLayer,
    QgsLineSymbol,
    QgsMapLayer,
    QgsMarkerSymbol,
    QgsPalLayerSettings,
    QgsProcessingContext,
    QgsProcessingLayerPostProcessorInterface,
    QgsRasterLayer,
    QgsRasterShader,
    QgsRuleBasedRenderer,
    QgsSingleBandPseudoColorRenderer,
    QgsSingleSymbolRenderer,
    QgsVectorLayer,
    QgsVectorLayerSimpleLabeling,
)
from qgis.PyQt.QtGui import QColor

from ...core.accuracy.residuals import PointStatistics
from ...core.arrays import lengths
from ...core.control.control import Role
from ...core.models.model import Model
from ...core.wording import figure
from ..compat import store_style
from ..storage.location import FileLocation

if TYPE_CHECKING:
    from ...algorithms.framework.outputs import Style

# Both ramps keep their order under every kind of colour blindness.
_BY_SIZE = ("#35b779", "#26828e", "#3e4989", "#440154")
_BY_ERROR = ("#ffffd4", "#fed98e", "#fe9929", "#d95f0e", "#993404")
_OTHER_ROLES = {
    "check": ("triangle", "#0072b2"),
    "excluded": ("cross2", "#d55e00"),
    "off": ("square", "#999999"),
    "incomplete": ("diamond", "#999999"),
}
_LABELLED = 3
_STYLE_NAME = "ShiftFit"


@dataclass(frozen=True)
class ArrowDesign:
    """`factor` turns a residual into map units; `limits` part the colour classes."""

    column: str
    two_axes: bool
    factor: float
    exaggeration: str
    longest: float
    limits: tuple[float, ...]
    labelled_from: float
    unit: str

    @classmethod
    def of(cls, model: Model, points: PointStatistics) -> ArrowDesign:
        """Scale the arrows so that a large one is about as long as the points are apart."""
        # A correction leaves little or no residual, so its left-out errors are drawn.
        column, errors = (
            ("loo", points.loo) if model.correction_kind != "none" else ("res", points.residuals)
        )
        sizes = lengths(errors[points.roles <= Role.check].T)
        sizes = np.sort(sizes[np.isfinite(sizes)]) if np.isfinite(sizes).any() else np.zeros(1)
        large, frames = float(np.quantile(sizes, 0.9)), model.frames
        reach = model.hull.size * min(0.07, 0.7 / math.sqrt(len(sizes)))
        factor = float(f"{reach / large:.1g}") if large > 1e-9 * reach else 1.0
        alike = frames.source.unit == frames.target.unit or model.kind == "surface"
        exaggeration = f"× {factor:,.10g}"
        if not alike or frames.source.geographic:
            exaggeration += f" {frames.source_unit} per {frames.error_unit}"
        limits = tuple(
            dict.fromkeys(float(f"{q:.2g}") for q in np.quantile(sizes, [0.5, 0.75, 0.9]))
        )
        worst = float(sizes[-min(_LABELLED, len(sizes))])
        two_axes = errors.shape[1] == 2
        return cls(
            column, two_axes, factor, exaggeration, 3 * reach, limits, worst, frames.error_unit
        )

    @property
    def size(self) -> str:
        """The expression of a point's error."""
        return f'abs("{self.column}")'

    def symbol(self, marker: str, colour: str) -> QgsMarkerSymbol:
        """A marker with its arrow, cut short where a blunder would cross the map."""
        own = {"name": marker, "color": colour, "outline_color": colour, "outline_width": "0.5"}
        symbol = QgsMarkerSymbol.createSimple({**own, "size": "1" if marker == "circle" else "3"})
        scale = f"min({self.factor!r}, {self.longest!r} / max({self.size}, 1e-300))"
        dx, dy = (
            (f'"{self.column}_x"', f'"{self.column}_y"')
            if self.two_axes
            else ("0", f'"{self.column}"')
        )
        shaft = f"make_line($geometry, translate($geometry, {dx} * {scale}, {dy} * {scale}))"
        barbs = (
            f"project(end_point(@s), min(length(@s) / 3, {self.longest / 14!r}), "
            f"azimuth(end_point(@s), start_point(@s)) + {turn})"
            for turn in (0.4, -0.4)
        )
        arrow = "make_line(start_point(@s), end_point(@s), {}, end_point(@s), {})".format(*barbs)
        expression = f"with_variable('s', {shaft}, {arrow})"
        generator = QgsGeometryGeneratorSymbolLayer.create(
            {"geometryModifier": expression, "SymbolType": "Line"}
        )
        generator.setSubSymbol(QgsLineSymbol.createSimple({"color": colour, "width": "0.4"}))
        symbol.insertSymbolLayer(0, generator)
        return symbol


def arrows(layer: QgsVectorLayer, design: ArrowDesign) -> None:
    """Residuals as arrows, coloured by size, with the other roles apart and the worst labelled."""
    rule = QgsRuleBasedRenderer.Rule
    what = "Left-out errors" if design.column == "loo" else "Arrows"
    root = rule(None)
    control = rule(None, filterExp="\"role\" = 'control'", label=f"{what} {design.exaggeration}")
    edges = [-1.0, *design.limits, math.inf]
    for low, high, colour in zip(edges, edges[1:], _BY_SIZE):
        test = f"coalesce({design.size}, 0) > {low!r}"
        label = f"over {low:g} {design.unit}"
        if math.isfinite(high):
            test, label = (
                f"{test} AND coalesce({design.size}, 0) <= {high!r}",
                f"up to {high:g} {design.unit}",
            )
        control.appendChild(rule(design.symbol("circle", colour), filterExp=test, label=label))
    root.appendChild(control)
    for role, look in _OTHER_ROLES.items():
        root.appendChild(rule(design.symbol(*look), filterExp=f"\"role\" = '{role}'", label=role))
    layer.setRenderer(QgsRuleBasedRenderer(root))
    _label(layer, f'if("blunder" = 1 OR {design.size} >= {design.labelled_from!r}, "id", NULL)')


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
    _label(layer, '"rank"')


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
    layer.setRenderer(renderer)


def _label(layer: QgsVectorLayer, expression: str) -> None:
    settings = QgsPalLayerSettings()
    settings.fieldName, settings.isExpression, settings.dist = expression, True, 2
    text = settings.format()
    text.buffer().setEnabled(True)
    settings.setFormat(text)
    layer.setLabeling(QgsVectorLayerSimpleLabeling(settings))
    layer.setLabelsEnabled(True)


class StyleOnLoad(QgsProcessingLayerPostProcessorInterface):
    """Styles a layer when QGIS loads it. It must stay referenced until then."""

    waiting: set[StyleOnLoad] = set()  # noqa: RUF012

    def __init__(self, style: Style) -> None:
        super().__init__()
        self._style = style
        self.waiting.add(self)

    def postProcessLayer(self, layer: QgsMapLayer, *context: Any) -> None:
        self._style(layer)
        layer.triggerRepaint()
        self.waiting.discard(self)


def apply_style(output: str, style: Style, context: QgsProcessingContext) -> None:
    """Style an output when it is loaded, and store the style where it is in a GeoPackage."""
    if context.willLoadLayerOnCompletion(output):
        context.layerToLoadOnCompletionDetails(output).setPostProcessor(StyleOnLoad(style))
    place = FileLocation.parse(output)
    if place and place.suffix == ".gpkg":
        options = QgsVectorLayer.LayerOptions(False)
        options.skipCrsValidation = True
        layer = QgsVectorLayer(output, "", "ogr", options)
        if layer.isValid():
            style(layer)
            # Over an earlier run's style, QGIS 3.22 would wait for an answer in a dialog.
            related, ids, names, *_ = layer.listStylesInDatabase()
            for identifier, name in list(zip(ids, names))[: max(related, 0)]:
                if name == _STYLE_NAME:
                    layer.deleteStyleFromDatabase(identifier)
            store_style(layer, _STYLE_NAME)
