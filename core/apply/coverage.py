"""What a model does to a raster: how much lies outside the hull, and how far it moves."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..accuracy.error_field import ErrorField
from ..arrays import Floats, lengths
from ..geometry.hull import Hull
from ..geometry.pixel_grid import PixelGrid
from .footprint import Footprint, along
from .transformer import Transformer

_SAMPLES = 4000  # Evenly spread, they give a share to about 0.2%.


@dataclass(frozen=True)
class RasterSummary:
    """`share_outside` of the pixels lies past the hull plus buffer, by up to `farthest`.

    `corner_rmse` is the error to expect at the worst corner, where the outside is kept.
    Shifts are of positions, or of heights under a surface. `area_change` is the new area over the
    old, less one. Those are None where the two frames cannot be compared, as for a scan.
    """

    pixels: int
    share_outside: float
    farthest: float
    corner_rmse: float | None = None
    least_shift: float | None = None
    greatest_shift: float | None = None
    area_change: float | None = None


def distances_outside(
    transformer: Transformer, grid: PixelGrid, axes: int
) -> tuple[Floats, Floats]:
    """How far places lie outside: all over a raster, and on its edge. With heights, 3 `axes`."""
    skipping = replace(transformer, outside="skip")
    centres = Hull.around(grid.corners(0.5))
    inner, edge = (
        skipping.apply(np.pad(points, [(0, axes - 2), (0, 0)]))[1]
        for points in (centres.interior_points(_SAMPLES), along(centres))
    )
    return inner, edge


def corner_rmse(transformer: Transformer, grid: PixelGrid) -> float | None:
    """The error to expect at the worst corner under the fallback; None if that is not known."""
    field = ErrorField.of(transformer.model)
    if transformer.outside != "fallback" or not field:
        return None
    corners = grid.corners()
    if transformer.moves_positions:
        footprint = Footprint.of(transformer, grid)
        corners = footprint.visible.vertices
        corners = footprint.to_output(corners) if transformer.inverse else corners
    elif transformer.to_model:
        corners = transformer.to_model(corners)
    return float(field.rmse(corners.T, outside=True).max())


def with_shifts(summary: RasterSummary, footprint: Footprint) -> RasterSummary:
    """The summary with the shifts of a transformation, in the unit of its errors."""
    frames = footprint.transformer.model.frames
    if frames.source.geographic != frames.target.geographic or frames.unit_ratio != 1:
        return summary
    points = _in_and_round(Hull.around(footprint.input_ring))
    shifts = lengths(frames.target.on_ground(footprint.to_output(points) - points, points))
    return replace(_with_range(summary, shifts), area_change=footprint.area_ratio - 1)


def with_height_shifts(
    summary: RasterSummary, transformer: Transformer, grid: PixelGrid
) -> RasterSummary:
    """The summary with the shifts of a surface, in the raster's unit."""
    points = _in_and_round(Hull.around(grid.corners(0.5)))
    shifts = transformer.apply(np.pad(points, [(0, 1), (0, 0)]))[0][2]
    return _with_range(summary, shifts[np.isfinite(shifts)])


def _in_and_round(hull: Hull) -> Floats:
    return np.hstack([hull.interior_points(_SAMPLES // 4), hull.outline(_SAMPLES // 16)])


def _with_range(summary: RasterSummary, shifts: Floats) -> RasterSummary:
    if not shifts.size:
        return summary
    return replace(summary, least_shift=float(shifts.min()), greatest_shift=float(shifts.max()))
