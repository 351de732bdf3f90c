"""The report's charts and maps."""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

import numpy as np

from ..accuracy.error_field import ErrorField
from ..arrays import Floats, Indices, lengths
from ..control.control import Control, Role, Roles
from ..fitting.result import Fit
from ..geometry.hull import Hull
from ..geometry.neighbours import sample
from ..models.model import Model
from ..selection.choice import OK, Score
from ..wording import figure
from .plot import Axis, Plot

_MOST_DRAWN = 1200
_LABELLED = 3
_ARROW = 22.0  # Pixels, for the residual that nine in ten are smaller than.
_CROSS = "m-4 -4l8 8m0 -8l-8 8"
_SHAPES = {
    Role.control: "h0",
    Role.check: "m0 -4l4 7h-8z",
    Role.off: "m-3 -3h6v6h-6z",
    Role.excluded: _CROSS,
}
_CLASSES = 6


def score_charts(fit: Fit) -> list[Plot]:
    """Fit and validation error, and the variance, against the degree."""
    unit = fit.model.frames.error_unit
    errors = {"fit error": "train_rmse", "validation error": "val_rmse"}
    variance = "weighted variance" if fit.control.sigma is not None else f"variance ({unit}²)"
    return [
        _by_degree("Fit and validation error against degree", f"RMSE ({unit})", fit.scores, errors),
        _by_degree(
            "Variance, Sr / (n - k), against degree", variance, fit.scores, {"variance": "variance"}
        ),
    ]


def _by_degree(caption: str, label: str, scores: Sequence[Score], series: dict[str, str]) -> Plot:
    table = np.array([[getattr(s, key) for s in scores] for key in series.values()], dtype=float)
    ticks = [(float(place), _short_name(score)) for place, score in enumerate(scores)]
    plot = Plot(
        caption,
        Axis("degree", -0.5, len(scores) - 0.5, ticks),
        Axis.logarithmic(label, table[table > 1e-12 * np.nansum(table)].tolist()),
    )
    chosen = next(place for place, score in enumerate(scores) if score.chosen)
    ends = plot.place(np.array([chosen, chosen]), np.array([plot.y.low, plot.y.high]))
    plot.line("choice", ends)
    vetoed = np.array([score.status != OK for score in scores])
    for name, style, values in zip(series, ("first", "second"), table):
        known = np.flatnonzero(np.isfinite(values))
        pixels = plot.place(known.astype(float), values[known])
        plot.line(style, pixels)
        plot.marks(f"{style} dot", pixels[:, ~vetoed[known]])
        plot.marks(style, pixels[:, vetoed[known]], _CROSS)
        plot.legend.append((style, name))
    plot.legend.append(("choice", "chosen"))
    if vetoed.any():
        plot.legend.append(("", "a cross is vetoed or not kept"))
    return plot


def _short_name(score: Score) -> str:
    if score.model.endswith("correction"):
        return f"{score.degree}+corr."
    return {"rigid": "rigid", "helmert": "Helm."}.get(score.model, str(score.degree))


def _drawn(control: Control, roles: Roles, sizes: Floats) -> Indices:
    """The rows that fit on a map: the worst, and an even sample of the rest; the worst first."""
    rows = np.flatnonzero(roles != Role.incomplete)
    worst = rows[np.argsort(-sizes[rows])[: _MOST_DRAWN // 6]]
    rows = np.union1d(worst, rows[sample(control.source[:, rows], _MOST_DRAWN)])
    return rows[np.argsort(-sizes[rows])]


def _points(plot: Plot, pixels: Floats, roles: Roles) -> None:
    for role, shape in _SHAPES.items():
        if (roles == role).any():
            plot.marks(role.name, pixels[:, roles == role], shape)
            plot.legend.append((role.name, role.name))


def _label_worst(plot: Plot, control: Control, rows: Indices, pixels: Floats) -> None:
    """Name the worst points, where there is room."""
    for row, (x, y) in zip(rows[:_LABELLED].tolist(), (pixels.T + np.array([6, -5])).tolist()):
        if all(abs(x - left) > 40 or abs(y - top) > 12 for _, left, top, _ in plot.labels):
            plot.labels.append(("id", x, y, control.id(row)[:16]))


def _aspect(model: Model) -> float:
    frame = model.frames.source
    return float(np.cos(model.hull.bounds[1].mean() * frame.radians)) if frame.geographic else 1.0


def residual_charts(model: Model, control: Control, roles: Roles, residuals: Floats) -> list[Plot]:
    """The residual map or, for a curve, the data with the fit and the residuals."""
    rows = _drawn(control, roles, lengths(residuals.T))
    draw = _curve if model.kind == "curve" else _residual_map
    return draw(model, control, rows, roles[rows], residuals[rows].T)


def _residual_map(
    model: Model, control: Control, rows: Indices, roles: Roles, residuals: Floats
) -> list[Plot]:
    hull, source = cast(Hull, model.hull), control.source[:, rows]
    # A source that is kilometres astray must not shrink the map to a dot.
    near = lengths(hull.overshoot(source)) <= hull.size
    rows, roles, residuals, source = rows[near], roles[near], residuals[:, near], source[:, near]
    shown = np.concatenate([hull.vertices, source], axis=1)
    bounds = np.array([shown.min(axis=1), shown.max(axis=1)]).T
    plot = Plot.map("Residuals and hull", bounds, model.frames.source_unit, _aspect(model))
    plot.line("hull", plot.place(*hull.vertices), closed=True)
    pixels, sizes = plot.place(*source), lengths(residuals)
    sound = sizes[roles == Role.control] if (roles == Role.control).any() else sizes
    reference = float(f"{np.quantile(sound, 0.9) if len(sound) else 0:.1g}")
    if reference > 0:
        east, north = residuals if len(residuals) == 2 else (0 * sizes, residuals[0])
        length = _ARROW / (1 + len(rows) / 1200)
        vectors = np.array([east, -north]) * length / np.maximum(reference, sizes / 3)
        plot.arrows("arrow", pixels[:, roles != Role.excluded], vectors[:, roles != Role.excluded])
        plot.arrows(
            "excluded", pixels[:, roles == Role.excluded], vectors[:, roles == Role.excluded]
        )
        plot.arrows("arrow", np.array([[70.0], [24.0]]), np.array([[length], [0.0]]))
        plot.labels.append(("", 75 + length, 28, f"{reference:g} {model.frames.error_unit}"))
    _points(plot, pixels, roles)
    _label_worst(plot, control, rows, pixels)
    direction = "up is positive; " * (len(residuals) == 1)
    plot.legend.append(("", f"{direction}arrows stop at three times the key"))
    return [plot]


def _curve(
    model: Model, control: Control, rows: Indices, roles: Roles, residuals: Floats
) -> list[Plot]:
    x, y = control.source[0, rows], control.target[0, rows]
    along = np.linspace(model.hull.vertices.min(), model.hull.vertices.max(), 200)
    fitted = model.formula(along[None])[0]
    across = Axis.linear("x", min(x.min(), along[0]), max(x.max(), along[-1]))
    heights = Axis.linear("y", min(y.min(), fitted.min()), max(y.max(), fitted.max()))
    data = Plot("The data and the fit", across, heights)
    data.line("second", data.place(along, fitted))
    data.legend.append(("second", model.name))
    _points(data, data.place(x, y), roles)
    reach = float(np.abs(residuals).max())
    rest = Plot(
        "Residuals", across, Axis.linear(f"residual ({model.frames.error_unit})", -reach, reach)
    )
    rest.line("second", rest.place(along[[0, -1]], 0.0))
    _points(rest, rest.place(x, residuals[0]), roles)
    _label_worst(rest, control, rows, rest.place(x, residuals[0]))
    return [data, rest]


def error_chart(field: ErrorField) -> Plot:
    """The map of the expected error, in classes."""
    model = field.model
    hull = cast(Hull, model.hull)
    plot = Plot.map(
        f"Expected error (RMSE); 95% of errors are under {field.bound_factor:.1f} times this",
        hull.bounds,
        model.frames.source_unit,
        _aspect(model),
    )
    columns = 72
    (left, right), (bottom, top) = plot.place(
        *np.array([[a.low, a.high] for a in (plot.x, plot.y)])
    )
    lines = round(columns * (bottom - top) / (right - left))
    axes = [
        np.linspace(a.low, a.high, 2 * n + 1)[1::2] for a, n in ((plot.x, columns), (plot.y, lines))
    ]
    centres = np.array(np.meshgrid(*axes)).reshape(2, -1)
    errors = field.rmse(centres.T)
    centres, errors = centres[:, np.isfinite(errors)], errors[np.isfinite(errors)]
    if len(errors):
        # At least a threefold range, or an even error would look patchy.
        limits = np.geomspace(
            errors.min(), max(1.001 * errors.max(), 3 * errors.min()), _CLASSES + 1
        )
        classes = np.searchsorted(limits, errors, side="right") - 1
        w, h = (right - left) / columns + 0.2, (bottom - top) / lines + 0.2
        cell = f"m{-w / 2:.1f} {-h / 2:.1f}h{w:.1f}v{h:.1f}h{-w:.1f}z"
        for number in range(classes.max() + 1):
            plot.marks(f"class{number}", plot.place(*centres[:, classes == number]), cell)
            limit = figure(limits[number + 1], model.frames.error_unit)
            plot.legend.append((f"class{number}", f"to {limit}"))
    plot.line("hull", plot.place(*hull.vertices), closed=True)
    marks = model.control.source[:, model.control.rows(Role.control)]
    if marks.shape[1] <= _MOST_DRAWN:
        plot.marks("control", plot.place(*marks))
    return plot
