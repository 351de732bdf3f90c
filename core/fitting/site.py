"""A site calibration: a transformation and a height surface, fitted apart and kept as one model."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Callable, cast

import numpy as np

from ..arrays import Floats
from ..control.control import Control, Role
from ..errors import ShiftFitError
from ..geometry.hull import Hull
from ..geometry.mapping import Mapping, determinant
from ..geometry.polynomial import Polynomial
from ..models.model import Model
from ..options import Options
from ..progress import Progress, stage, unwatched
from ..units import FOOT, metres_in
from ..wording import Finding
from .engine import fit_control
from .result import Fit

_SAME_SCALE = 0.01  # No site grid's scale is further than this from that of its unit.
_COVERED = 0.9  # Where the heights' hull holds less of the positions', the user is told.
_SAMPLES = 400


@dataclass(frozen=True)
class SiteCalibration:
    """A site's mean rotation (degrees, anticlockwise), scale and tilt over its hull.

    The scale is net of any change of unit. The tilt is that of the height shift along the source's
    axes, less any base grid's.
    """

    rotation: float
    scale_ppm: float
    tilt_east_ppm: float
    tilt_north_ppm: float


def fit_site_control(
    control: Control,
    heights: Control,
    options: Options,
    vertical_tolerance: float | None = None,
    base_grid: Mapping | None = None,
    progress: Progress = unwatched,
) -> Fit:
    """The fit of the positions, with that of the `heights`, each chosen and screened on its own.

    The kind and the degrees in `options` are those of the positions.
    """
    if not len(heights.rows(Role.control)):
        raise ShiftFitError(
            "No control point has a height on both sides. Check the fields of the heights, or fit "
            "a transformation alone."
        )
    positions = fit_control(control, options, stage(progress, 0, 0.6))
    _require_units_stated(positions.model)
    usual = Options()
    vertical = replace(
        options,
        kind=usual.kind,
        min_degree=usual.min_degree,
        max_degree=usual.max_degree,
        tolerance=vertical_tolerance,
    )
    try:
        surface = fit_control(heights, vertical, stage(progress, 0.6, 1), base_grid)
    except ShiftFitError as error:
        raise ShiftFitError(f"Heights: {error}") from error
    return replace(
        positions,
        model=replace(positions.model, heights=surface.model),
        heights=surface,
        diagnose=partial(_with_coverage, positions.diagnose),
    )


def calibration(fit: Fit) -> SiteCalibration:
    """The figures that a surveyor reads first, whichever models won."""
    model, heights = fit.model, cast(Model, fit.model.heights)
    frames = model.reduction.control.frames
    (a, b), (c, d) = matrix = _mean_slopes(model)
    scale = math.sqrt(abs(determinant(matrix))) / frames.unit_ratio
    run, rise = frames.source.unit_size, metres_in(heights.frames.target.unit)
    east, north = _mean_slopes(heights)[0] * 1e6 * (rise / run if rise and run else 1)
    # A mirrored target has no rotation of its own. That of the x axis stands for it.
    turn = math.atan2(c - b, a + d) if determinant(matrix) > 0 else math.atan2(c, a)
    return SiteCalibration(math.degrees(turn), (scale - 1) * 1e6, float(east), float(north))


def _mean_slopes(model: Model) -> Floats:
    """The derivatives of the plane that fits a model best over its hull, (values, 2)."""
    places, reduction = model.hull.interior_points(_SAMPLES), model.reduction
    values = reduction.values(model.formula(places), places)
    return Polynomial.approximating(reduction.positions(places), values, 1).matrix


def _require_units_stated(model: Model) -> None:
    """Heights in an unstated unit are added as they are, which is wrong between feet and metres."""
    frames = model.frames
    if all(metres_in(frame.unit_of_heights) for frame in (frames.source, frames.target)):
        return
    scale = math.sqrt(abs(determinant(_mean_slopes(model))))
    if any(abs(scale / ratio - 1) < _SAME_SCALE for ratio in (FOOT, 1 / FOOT)):
        raise ShiftFitError(
            f"The positions are scaled by {scale:.4g}, as between feet and metres, and the unit of "
            "one side is not stated. Give its CRS or, for a local target, UNIT."
        )


def _with_coverage(diagnose: Callable[[Fit], tuple[Finding, ...]], fit: Fit) -> tuple[Finding, ...]:
    places = cast(Hull, fit.model.hull).interior_points(_SAMPLES)
    share = float(np.mean(cast(Model, fit.model.heights).distance_outside(places) == 0))
    if share >= _COVERED:
        return diagnose(fit)
    message = (
        f"The marks with heights cover only {share:.0%} of the positions' hull, and a point with a "
        "height must lie inside both. Add heights round the edge of the site."
    )
    return (*diagnose(fit), Finding("heights_cover_less", message))
