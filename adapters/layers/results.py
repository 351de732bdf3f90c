"""The layers that present a fit or a check: residuals, hull and scores."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import fields
from typing import Any, cast

import numpy as np

from ...core.accuracy.check import Check
from ...core.apply.footprint import along
from ...core.arrays import lengths
from ...core.fitting.result import Fit
from ...core.geometry.hull import Hull
from ...core.models.model import Model
from ...core.report.shown import past_limit
from ...core.selection.scores import Score
from ..feedback import Feedback
from ..storage.destination import Destination
from ..tables.shapes import points, polygon
from ..tables.table import Table, write_table
from .arrows import Arrows
from .styles import outline

# The columns of a site's heights. A shapefile allows ten characters.
_OF_HEIGHTS = {"redundancy": "redund_z"}
_EDGE_POINTS = 200  # A straight edge of the hull may be curved in the target.
_SCORE_TYPES = {"model": str, "degree": int, "status": str, "chosen": int, "family": str}


def write_residuals(
    destination: Destination, result: Fit | Check, inherited: Table, feedback: Feedback
) -> None:
    """Every input row at its source position, or a curve's at (x, y), with its own attributes."""
    model, control = result.model, result.control
    ids = control.ids or [str(number) for number in range(1, control.size + 1)]
    columns = {"id": ids, **_point_columns(result)}
    if result.heights:
        for name, values in _point_columns(result.heights).items():
            columns[_OF_HEIGHTS.get(name, f"{name}_z")] = values
    positions = np.concatenate([model.reduction.unwrapped(control.source), control.target])[:2]
    destination.style = Arrows.of(model, result.points, columns)
    write_table(destination, columns, points(positions), model.frames.source, feedback, inherited)


def _point_columns(result: Fit | Check) -> dict[str, Any]:
    figures = result.points
    columns: dict[str, Any] = {"role": figures.role_names}
    for name, errors in (("res", figures.residuals.T), ("loo", figures.loo.T)):
        if len(errors) == 2:
            columns[f"{name}_x"], columns[f"{name}_y"] = errors
        columns[name] = lengths(errors) if len(errors) == 2 else errors[0]
    return {
        **columns,
        "redundancy": figures.redundancy,
        "w_test": figures.w_test,
        "mdb": figures.mdb,
        "blunder": figures.flagged,
        "over_max": past_limit(result),
    }


def write_hull(
    destination: Destination,
    model: Model,
    on_target: bool = False,
    feedback: Feedback | None = None,
) -> None:
    """The polygon of valid use, in the source's frame or the target's. A site has two."""
    parts = [model, model.heights] if model.heights else [model]
    columns: dict[str, Any] = {
        "model": [part.name for part in parts],
        "degree": np.array([part.degree for part in parts]),
        "points": np.array([part.accuracy.points for part in parts]),
        "val_rmse": np.array([part.accuracy.validation_rmse for part in parts], float),
        "fit_rmse": np.array([part.accuracy.fit_rmse for part in parts], float),
        "unit": [part.frames.error_unit for part in parts],
        "exp_rmse": np.array([part.accuracy.expected_rmse for part in parts], float),
    }
    if model.heights:
        columns["part"] = ["position", "height"]
    hulls = [cast(Hull, part.hull) for part in parts]
    corners = [model.formula(along(h, _EDGE_POINTS)) if on_target else h.vertices for h in hulls]
    rings = [np.hstack([ring, ring[:, :1]]) for ring in corners]
    frame = model.frames.target if on_target else model.frames.source
    destination.style = outline
    write_table(destination, columns, polygon(*rings), frame, feedback)


def write_scores(destination: Destination, fit: Fit) -> None:
    """A row for each candidate. A site has those of its position, then those of its height."""
    scores = [*fit.scores, *(fit.heights.scores if fit.heights else ())]
    columns = {field.name: _score_column(scores, field.name) for field in fields(Score)}
    if fit.heights:
        columns["part"] = ["position"] * len(fit.scores) + ["height"] * len(fit.heights.scores)
    write_table(destination, columns)


def _score_column(scores: Sequence[Score], name: str) -> Any:
    values, kind = [getattr(score, name) for score in scores], _SCORE_TYPES.get(name, float)
    return values if kind is str else np.array(values, kind)
