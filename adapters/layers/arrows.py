"""The style of the residual layer: each error as an arrow."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from qgis.core import (
    QgsGeometryGeneratorSymbolLayer,
    QgsLineSymbol,
    QgsMarkerSymbol,
    QgsRuleBasedRenderer,
    QgsVectorLayer,
)

from ...core.accuracy.residuals import PointStatistics
from ...core.arrays import lengths
from ...core.control.control import Role
from ...core.models.model import Model
from ...core.report.shown import (
    LABEL_ALL_UP_TO,
    WORST_LABELLED,
    draws_left_out,
    onto_map,
    source_unit_sizes,
)
from .styles import label

_BY_SIZE = ("#35b779", "#26828e", "#3e4989", "#440154")  # In order for the colour-blind too.
_ALARM = "#d55e00"
_OTHER_ROLES = {
    "check": ("triangle", "#0072b2"),
    "excluded": ("cross2", _ALARM),
    "off": ("square", "#999999"),
    "incomplete": ("diamond", "#999999"),
}
_OVER = ("over_max", "over_max_z")
_OF_HULL, _OF_SPACING = 0.07, 0.7  # A large arrow is at most these shares of their lengths.
_BARB_ANGLE = 0.4  # Radians.
_BARB_SHARE = 0.2  # Of the length of a large arrow.


@dataclass(frozen=True)
class Arrows:
    """The style of one fit's residual layer.

    Attributes:
        column: The field of the errors that are drawn: res or loo.
        offsets: The expressions of an error along the map's x and y.
        factor: The exaggeration.
        longest: The length on the ground at which an arrow is cut short.
        barb: The length of an arrow's barbs, in the map's units.
        limits: The sizes that part the colour classes.
        labels: The expression of a point's label.
        rings: The test of whether a point is past the limit; empty where none is.
    """

    column: str
    offsets: tuple[str, str]
    factor: float
    longest: float
    barb: float
    legend: str
    limits: tuple[float, ...]
    unit: str
    labels: str
    rings: str

    @classmethod
    def of(cls, model: Model, points: PointStatistics, columns: Mapping[str, Any]) -> Arrows:
        """Scale the arrows so that a large one is about as long as the points are apart."""
        left_out, frames = draws_left_out(model, points), model.frames
        column, errors = ("loo", points.loo) if left_out else ("res", points.residuals)
        sizes = lengths(errors[points.roles <= Role.check].T)
        sizes = np.sort(sizes[np.isfinite(sizes)]) if np.isfinite(sizes).any() else np.zeros(1)
        unit_sizes, large = source_unit_sizes(model), float(np.quantile(sizes, 0.9))
        share = min(_OF_HULL, _OF_SPACING / math.sqrt(len(sizes)))
        reach = share * model.hull.size * unit_sizes[0]
        factor = float(f"{reach / large:.1g}") if large > 1e-9 * reach else 1.0
        legend = f"{'Left-out errors' if left_out else 'Arrows'} × {factor:,.10g}"
        ground_unit = "m" if frames.source.geographic else frames.source_unit
        if ground_unit != frames.error_unit and (frames.source.unit or frames.target.unit):
            legend += f" {ground_unit} per {frames.error_unit}"
        limits = dict.fromkeys(float(f"{q:.2g}") for q in np.quantile(sizes, [0.5, 0.75, 0.9]))
        worst = None if len(points.roles) <= LABEL_ALL_UP_TO else sizes[-WORST_LABELLED:][0]
        return cls(
            column=column,
            offsets=_offsets(model, column),
            factor=factor,
            longest=3 * reach,
            barb=_BARB_SHARE * reach / unit_sizes[1],
            legend=legend,
            limits=tuple(limits),
            unit=frames.error_unit,
            labels=_labels(column, worst, has_heights="res_z" in columns),
            rings=" OR ".join(f'"{name}" = 1' for name in _OVER if np.any(columns.get(name, 0))),
        )

    def __call__(self, layer: QgsVectorLayer) -> None:
        """Colour the control by the size of its errors, and set the other roles apart."""
        rule, size = QgsRuleBasedRenderer.Rule, f'coalesce(abs("{self.column}"), 0)'
        root, control = rule(None), rule(None, filterExp="\"role\" = 'control'", label=self.legend)
        edges = [-1.0, *self.limits, math.inf]
        for low, high, colour in zip(edges, edges[1:], _BY_SIZE):
            test, text = f"{size} > {low!r}", f"over {low:g} {self.unit}"
            if math.isfinite(high):
                test, text = f"{test} AND {size} <= {high!r}", f"up to {high:g} {self.unit}"
            control.appendChild(rule(self._symbol("circle", colour), filterExp=test, label=text))
        root.appendChild(control)
        for role, look in _OTHER_ROLES.items():
            root.appendChild(
                rule(self._symbol(*look), filterExp=f"\"role\" = '{role}'", label=role)
            )
        if self.rings:
            ring = _marker("circle", _ALARM, 6, fill="transparent")
            root.appendChild(rule(ring, filterExp=self.rings, label="over MAX_RESIDUAL"))
        layer.setRenderer(QgsRuleBasedRenderer(root))
        label(layer, self.labels)

    def _symbol(self, marker: str, colour: str) -> QgsMarkerSymbol:
        """A marker with its arrow, cut short where a blunder would cross the map."""
        scale = f'min({self.factor!r}, {self.longest!r} / max(abs("{self.column}"), 1e-300))'
        dx, dy = self.offsets
        tip = f"translate($geometry, ({dx}) * {scale}, ({dy}) * {scale})"
        barb = f"min(length(@s) / 3, {self.barb!r})"
        left, right = (
            f"project(end_point(@s), {barb}, azimuth(end_point(@s), start_point(@s)) + {turn})"
            for turn in (_BARB_ANGLE, -_BARB_ANGLE)
        )
        arrow = f"make_line(start_point(@s), end_point(@s), {left}, end_point(@s), {right})"
        expression = f"with_variable('s', make_line($geometry, {tip}), {arrow})"
        generator = QgsGeometryGeneratorSymbolLayer.create(
            {"geometryModifier": expression, "SymbolType": "Line"}
        )
        generator.setSubSymbol(QgsLineSymbol.createSimple({"color": colour, "width": "0.4"}))
        symbol = _marker(marker, colour, 1 if marker == "circle" else 3, fill=colour)
        symbol.insertSymbolLayer(0, generator)
        return symbol


def _marker(name: str, colour: str, size: int, fill: str) -> QgsMarkerSymbol:
    look = {"color": fill, "outline_color": colour, "outline_width": "0.5"}
    return QgsMarkerSymbol.createSimple({"name": name, "size": str(size), **look})


def _offsets(model: Model, column: str) -> tuple[str, str]:
    """The expressions of an error along the map's x and y, in the map's units."""
    matrix = onto_map(model) / np.array(source_unit_sizes(model))[:, None]
    fields = [f"{column}_x", f"{column}_y"] if matrix.shape[1] == 2 else [column]
    x, y = (" + ".join(f'{a!r} * "{f}"' for a, f in zip(row, fields)) for row in matrix.tolist())
    return x, y


def _labels(column: str, worst: float | None, has_heights: bool) -> str:
    """The id of every point or, from the size `worst` on, of those that need a look."""
    text = '"id"'
    if has_heights:
        text += " || coalesce('\\nz ' || format_number(round(\"res_z\", 3) + 0, 3), '')"
        text += " || if(\"role_z\" = 'excluded', ' (excluded)', '')"
    if worst is None:
        return text
    flags = ["blunder", "over_max", *(["blunder_z", "over_max_z"] if has_heights else [])]
    tests = [f'abs("{column}") >= {float(worst)!r}', *(f'"{flag}" = 1' for flag in flags)]
    return f"if({' OR '.join(tests)}, {text}, NULL)"
