"""The report's maps of residuals and of the expected error, and a curve's charts."""

from __future__ import annotations

from dataclasses import dataclass
from typing import cast

import numpy as np

from ..accuracy.check import Check
from ..accuracy.error_field import ErrorField
from ..arrays import Floats, Indices, Mask, lengths
from ..control.control import Control, Role, Roles
from ..fitting.result import Fit
from ..geometry.hull import Hull
from ..geometry.neighbours import sample
from ..models.model import Model
from ..wording import figure
from .plot import CROSS, DOT, LEFT, RING, SQUARE, TOP, TRIANGLE, Axis, Plot
from .shown import (
    LABEL_ALL_UP_TO,
    WORST_LABELLED,
    draws_left_out,
    onto_map,
    past_limit,
    source_unit_sizes,
)

_MOST_DRAWN = 1200
_WORST_DRAWN = 200
_LONGEST_LABEL = 12
_KEY_LENGTHS = (11.0, 30.0)  # Pixels, for the residual that nine in ten are smaller than.
_ARROW_ROOM = 170.0  # The more points share it, the shorter the arrows.
_MARKERS = {Role.control: DOT, Role.check: TRIANGLE, Role.off: SQUARE, Role.excluded: CROSS}
_ERROR_CLASSES = 6
_ERROR_COLUMNS = 72


@dataclass(frozen=True, eq=False)
class _Drawn:
    """The points on a chart, the worst first. `source` and `errors` have a column for each."""

    control: Control
    rows: Indices
    roles: Roles
    source: Floats
    errors: Floats
    past_limit: Mask

    def mark(self, plot: Plot, pixels: Floats) -> None:
        """A marker by role, and a ring round each point past the limit."""
        for role, marker in _MARKERS.items():
            if role in self.roles:
                plot.markers(role.name, pixels[:, self.roles == role], marker)
                plot.legend.append((role.name, role.name))
        if self.past_limit.any():
            plot.markers("past", pixels[:, self.past_limit], RING)
            plot.legend.append(("", "a ring is over MAX_RESIDUAL"))

    def label(self, plot: Plot, pixels: Floats) -> None:
        """Name a few points, or the worst of many, where there is room."""
        named = self.rows if len(self.rows) <= LABEL_ALL_UP_TO else self.rows[:WORST_LABELLED]
        for row, (x, y) in zip(named.tolist(), (pixels.T + np.array([6, -5])).tolist()):
            name = self.control.id(row)
            if len(name) > _LONGEST_LABEL:
                name = f"…{name[1 - _LONGEST_LABEL :]}"  # Ids mostly differ at their ends.
            if plot.has_room(x, y, name):
                plot.labels.append(("id", x, y, name))


def residual_charts(result: Fit | Check, suffix: str) -> list[Plot]:
    """The residual map or, for a curve, the data with the fit and the residuals."""
    model, control, points = result.model, result.control, result.points
    left_out = draws_left_out(model, points)
    errors = np.nan_to_num(points.loo if left_out else points.residuals).T
    source, sizes = model.reduction.unwrapped(control.source), lengths(errors)
    rows = np.flatnonzero(points.roles != Role.incomplete)
    worst = rows[np.argsort(-sizes[rows])[:_WORST_DRAWN]]
    rows = np.union1d(worst, rows[sample(source[:, rows], _MOST_DRAWN)])
    rows = rows[np.argsort(-sizes[rows])]
    if isinstance(model.hull, Hull):
        # A source that is kilometres astray must not shrink the map to a dot.
        rows = rows[lengths(model.hull.overshoot(source[:, rows])) <= model.hull.size]
    past = past_limit(result)[rows]
    drawn = _Drawn(control, rows, points.roles[rows], source[:, rows], errors[:, rows], past)
    if model.kind == "curve":
        return _curve_charts(model, drawn)
    caption = f"{'Left-out errors' if left_out else 'Residuals'} and hull{suffix}"
    return [_residual_map(model, drawn, caption)]


def _map(model: Model, caption: str, points: Floats) -> Plot:
    """An empty map that holds some source points, true to shape also in longitude and latitude."""
    bounds = np.array([points.min(axis=1), points.max(axis=1)]).T
    x_unit, y_unit = source_unit_sizes(model)
    return Plot.map(caption, bounds, model.frames.source_unit, x_unit / y_unit)


def _residual_map(model: Model, drawn: _Drawn, caption: str) -> Plot:
    plot = _map(model, caption, np.concatenate([model.hull.vertices, drawn.source], axis=1))
    plot.line("hull", plot.place(*model.hull.vertices), closed=True)
    pixels, sizes = plot.place(*drawn.source), lengths(drawn.errors)
    sound = sizes[drawn.roles == Role.control] if Role.control in drawn.roles else sizes
    key = float(f"{np.quantile(sound, 0.9) if len(sound) else 0:.1g}")
    if key > 0:
        east, north = onto_map(model) @ drawn.errors
        length = float(np.clip(_ARROW_ROOM / len(sizes) ** 0.5, *_KEY_LENGTHS))
        vectors = np.array([east, -north]) * length / np.maximum(key, sizes / 3)
        excluded = drawn.roles == Role.excluded
        plot.arrows("arrow", pixels[:, ~excluded], vectors[:, ~excluded])
        plot.arrows("excluded", pixels[:, excluded], vectors[:, excluded])
        left, top = LEFT + 8.0, TOP + 4.0
        plot.arrows("arrow", np.array([[left], [top]]), np.array([[length], [0.0]]))
        plot.labels.append(("", left + length + 5, top + 4, f"{key:g} {model.frames.error_unit}"))
    drawn.mark(plot, pixels)
    drawn.label(plot, pixels)
    if len(drawn.errors) == 1:
        plot.legend.append(("", "up is positive"))
    plot.legend.append(("", "arrows stop at three times the key"))
    return plot


def _curve_charts(model: Model, drawn: _Drawn) -> list[Plot]:
    x, y = drawn.source[0], drawn.control.target[0, drawn.rows]
    along = np.linspace(model.hull.vertices.min(), model.hull.vertices.max(), 200)
    fitted = model.predict(along, "extrapolate")
    across = Axis.linear("x", min(x.min(), along[0]), max(x.max(), along[-1]))
    heights = Axis.linear("y", min(y.min(), fitted.min()), max(y.max(), fitted.max()))
    data = Plot("The data and the fit", across, heights)
    data.line("second", data.place(along, fitted))
    data.legend.append(("second", model.name))
    drawn.mark(data, data.place(x, y))

    reach, label = float(np.abs(drawn.errors).max()), f"residual ({model.frames.error_unit})"
    residuals = Plot("Residuals", across, Axis.linear(label, -reach, reach))
    residuals.line("second", residuals.place(along[[0, -1]], 0.0))
    pixels = residuals.place(x, drawn.errors[0])
    drawn.mark(residuals, pixels)
    drawn.label(residuals, pixels)
    return [data, residuals]


def error_map(field: ErrorField, suffix: str) -> Plot:
    """The map of the expected error, in classes."""
    model = field.model
    hull, unit = cast(Hull, model.hull), model.frames.error_unit
    caption = f"Expected RMSE{suffix}"
    plot = _map(model, caption, hull.vertices)
    corners = np.array([[axis.low, axis.high] for axis in (plot.x, plot.y)])
    (left, right), (bottom, top) = plot.place(*corners)
    counts = _ERROR_COLUMNS, round(_ERROR_COLUMNS * (bottom - top) / (right - left))
    axes = [np.linspace(low, high, 2 * n + 1)[1::2] for (low, high), n in zip(corners, counts)]
    centres = np.array(np.meshgrid(*axes)).reshape(2, -1)
    errors = field.rmse(centres.T)
    centres, errors = centres[:, errors > 0], errors[errors > 0]
    if len(errors):
        # At least a threefold range, or an even error would look patchy.
        highest = max(1.001 * errors.max(), 3 * errors.min())
        limits = np.geomspace(errors.min(), highest, _ERROR_CLASSES + 1)
        classes = np.searchsorted(limits, errors, side="right") - 1
        w, h = (right - left) / counts[0] + 0.2, (bottom - top) / counts[1] + 0.2
        cell = f"m{-w / 2:.1f} {-h / 2:.1f}h{w:.1f}v{h:.1f}h{-w:.1f}z"
        for number in range(classes.max() + 1):
            plot.markers(f"class{number}", plot.place(*centres[:, classes == number]), cell)
            plot.legend.append((f"class{number}", f"to {figure(limits[number + 1], unit)}"))
    plot.legend.append(("", f"95% of errors are under {field.bound_factor:.1f} times this"))
    plot.line("hull", plot.place(*hull.vertices), closed=True)
    control = model.control.source[:, model.control.rows(Role.control)]
    if control.shape[1] <= _MOST_DRAWN:
        plot.markers("control", plot.place(*model.reduction.unwrapped(control)))
    return plot
