"""What the log, the report and the layers must show alike."""

from __future__ import annotations

import math
from typing import TypeVar

import numpy as np

from ..accuracy.check import Check
from ..accuracy.residuals import PointStatistics
from ..arrays import Floats, Mask
from ..control.control import Role
from ..fitting.result import Fit
from ..geometry.mapping import jacobian
from ..models.model import Model

LABEL_ALL_UP_TO = 15
"""Of more points than this, only the `WORST_LABELLED` are named on a map."""
WORST_LABELLED = 3
_EARTH_RADIUS = 6_371_000.0  # Near enough for drawing.

Result = TypeVar("Result", Fit, Check)


def parts_of(result: Result) -> dict[str, Result]:
    """A site's two parts, or else the one, each by the words that follow its headings."""
    return {" (position)": result, " (height)": result.heights} if result.heights else {"": result}


def draws_left_out(model: Model, points: PointStatistics) -> bool:
    """A correction leaves its control little or no residual, so its left-out errors are drawn."""
    return model.correction_kind != "none" and Role.control in points.roles


def past_limit(result: Fit | Check) -> Mask:
    """Whether each row of the control exceeds the tolerance for one point, which only a fit has."""
    past = np.zeros(result.control.size, bool)
    if isinstance(result, Fit):
        past[[residual.row for residual in result.past_max_residual]] = True
    return past


def source_unit_sizes(model: Model) -> tuple[float, float]:
    """The metres in a unit of longitude and of latitude at the hull; 1 for a plane's units."""
    frame = model.frames.source
    if not frame.geographic:
        return 1.0, 1.0
    metres = _EARTH_RADIUS * frame.radians
    return metres * math.cos(model.hull.bounds[1].mean() * frame.radians), metres


def onto_map(model: Model) -> Floats:
    """The (2, values) matrix that turns an error into the direction to draw on the source's map.

    A transformation's errors lie along the target's axes, which may be turned or mirrored: they
    are turned back by the orthogonal part of its derivative. A single value points up.
    """
    if model.kind != "transformation":
        return np.array([[0.0], [1.0]])
    centre = model.hull.vertices.mean(axis=1, keepdims=True)
    target = model.formula(centre)
    slopes = jacobian(lambda at: -model.misfit(at, target), centre, model.hull.size / 10)[:, :, 0]
    left, _, right = np.linalg.svd(np.nan_to_num(slopes) / source_unit_sizes(model))
    return (left @ right).T
