"""The independent check: a model against points that it never saw."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Complexes, Floats, Indices, Mask, by_axis, last_decimal, lengths, to_complex
from ..control.control import Control, Role
from ..control.network import Network
from ..control.repeats import TWIN
from ..control.site import split_site
from ..errors import ShiftFitError
from ..models.model import Model
from ..options import require_number
from ..wording import Finding, figure
from .residuals import PointStatistics
from .standards import accuracy_statements


@dataclass(frozen=True, eq=False)
class Check:
    """The result of a check. Errors are observed minus predicted, in the error unit.

    `rows` are the check points' rows in `control` and `points`. The figures rest on the `counted`
    rows: the points inside the hull that are not the model's own control. Where there is no such
    point they rest on all, `independent` is false, and the check cannot pass. `heights` is the
    check of a site's heights.
    """

    model: Model
    control: Control
    rows: Indices
    points: PointStatistics
    counted: Indices
    independent: bool
    rmse: float
    axis_rmse: tuple[float, ...]
    bias: tuple[float, ...]
    worst_id: str
    worst: float
    tolerance: float | None
    statements: tuple[str, ...]
    findings: tuple[Finding, ...]
    heights: Check | None = None

    @property
    def vertical_rmse(self) -> float | None:
        """That of a site's heights, if they were checked."""
        return self.heights.rmse if self.heights else None

    @property
    def meets_tolerance(self) -> bool:
        """Whether `tolerance` is given, and independent points in a known unit meet it."""
        is_sound = self.independent and not self.model.control.looks_like_degrees
        return is_sound and self.tolerance is not None and self.rmse <= self.tolerance

    @property
    def passed(self) -> bool:
        """Whether a tolerance is given, for positions or for heights, and each that is, is met."""
        limited = [part for part in (self, self.heights) if part and part.tolerance is not None]
        return bool(limited) and all(part.meets_tolerance for part in limited)


def check_model(
    model: Model,
    source: ArrayLike,
    target: ArrayLike,
    *,
    ids: Iterable[object] | None = None,
    tolerance: float | None = None,
    vertical_tolerance: float | None = None,
    survey_rmse: float = 0.0,
) -> Check:
    """Compare a model with check points that it was not fitted to.

    Args:
        model: A model of any kind.
        source: The points as the fit takes them. For a site they may be (n, 3).
        target: What was observed at them, likewise. NaN is a missing value.
        ids: A name for each point; by default "1", "2", ...
        tolerance: The greatest RMSE that passes.
        vertical_tolerance: The same for a site's heights.
        survey_rmse: The check survey's own error, for the ASPRS statement. For a site it is that
            of the positions.
    """
    places = by_axis(source, (2, 3) if model.heights else len(model.control.source), "source")
    heights = None
    if len(places) == 3:
        observed = by_axis(target, 3, "target")
        control, heights = split_site(places, observed, ids, frames=model.frames)
    else:
        observed = by_axis(target, len(model.control.target), "target")
        control = Control.validated(places, observed, ids, frames=model.frames)
    return check_control(model, control, tolerance, survey_rmse, heights, vertical_tolerance)


def check_control(
    model: Model,
    control: Control,
    tolerance: float | None,
    survey_rmse: float,
    heights: Control | None = None,
    vertical_tolerance: float | None = None,
) -> Check:
    """Check a model, and a site's `heights`, at every row that is complete and not switched off."""
    check = check_rows(model, control, _rows_to_check(control), tolerance, survey_rmse)
    findings = list(check.findings)
    if message := control.incomplete():
        findings.append(Finding("incomplete", message))
    if model.control.looks_like_degrees:
        message = (
            "The model's target looks like longitude and latitude but has no CRS, so errors are "
            "not in metres and the check cannot pass. Fit it again with SOURCE_CRS and TARGET_CRS "
            "or, for a local grid, UNIT."
        )
        findings.append(Finding("maybe_degrees", message))
    vertical = None
    if model.heights and heights and len(_rows_to_check(heights)):
        vertical = check_control(model.heights, heights, vertical_tolerance, 0)
    elif vertical_tolerance is not None:
        lacking = (
            "no check point has a height on both sides" if model.heights else "the model is no site"
        )
        raise ShiftFitError(
            f"A vertical tolerance is given, but {lacking}. Check a site model at points with "
            "heights, or leave the vertical tolerance empty."
        )
    return replace(check, findings=tuple(findings), heights=vertical)


def _rows_to_check(control: Control) -> Indices:
    return np.flatnonzero(control.roles <= Role.check)


def check_rows(
    model: Model, control: Control, rows: Indices, tolerance: float | None, survey_rmse: float = 0.0
) -> Check:
    """Check a model against some complete rows of control."""
    if tolerance is not None:
        require_number("tolerance", tolerance)
    require_number("survey_rmse", survey_rmse)
    if not len(rows):
        raise ShiftFitError("There is no complete check point. Give at least one.")
    source = control.source[:, rows]
    residuals = model.misfit(source, control.target[:, rows])
    if not np.isfinite(residuals).all():
        beyond = control.named(rows[~np.isfinite(residuals).all(axis=0)])
        raise ShiftFitError(
            f"The source of check {beyond} lies past the horizon of the model, and so has no place "
            "on the ground. Correct it, or switch it off."
        )
    outside, coincident = model.distance_outside(source) > 0, _is_own_control(model, source)
    usable = ~outside & ~coincident
    independent = bool(usable.any())
    used = np.flatnonzero(usable) if independent else np.arange(len(rows))
    errors = residuals[:, used]
    sizes, axis_rmse = lengths(errors), np.sqrt((errors**2).mean(axis=1)).tolist()
    unit, marks = model.frames.error_unit, Network.of(control, rows[used]).mark_count

    fate = "left out of the check's figures" if independent else "so the check cannot pass"
    findings = [
        Finding(
            code,
            f"Check points that {fault}, {fate}: {control.listed(rows[which])} "
            f"(RMSE {figure(math.sqrt((lengths(residuals[:, which]) ** 2).mean()), unit)}).",
        )
        for code, which, fault in (
            ("check_coincident", coincident, "coincide with the model's own control"),
            ("check_outside", outside, "lie outside the hull"),
        )
        if which.any()
    ]
    return Check(
        model=model,
        control=control,
        rows=rows,
        points=_points(control, rows, residuals),
        counted=rows[used],
        independent=independent,
        rmse=math.hypot(*axis_rmse),
        axis_rmse=tuple(axis_rmse),
        bias=tuple(errors.mean(axis=1).tolist()),
        worst_id=control.id(rows[used[sizes.argmax()]]),
        worst=float(sizes.max()),
        tolerance=tolerance,
        statements=accuracy_statements(model, axis_rmse, marks if independent else 0, survey_rmse),
        findings=tuple(findings),
    )


def _points(control: Control, rows: Indices, residuals: Floats) -> PointStatistics:
    roles, errors = control.roles.copy(), np.full(control.target.shape, np.nan)
    roles[rows], errors[:, rows] = Role.check, residuals
    undefined = np.full(control.size, np.nan)
    return PointStatistics(
        roles, errors.T, errors.T, undefined, undefined, undefined, np.zeros(control.size, bool)
    )


def _is_own_control(model: Model, source: Floats) -> Mask:
    """Whether each point lies on a control point, to within rounding or a repeat's distance."""
    own = model.control.source[:, model.control.rows(Role.control)]
    spacing = model.hull.size / own.shape[1] ** (1 / len(own))
    rounding = 0.999 * max(last_decimal(own), last_decimal(source))
    cell = max(TWIN * spacing, min(rounding, spacing / 100)) or 1.0

    def keys(points: Floats, shift: tuple[float, float]) -> Complexes:
        return to_complex(np.floor(points[[0, -1]] / cell + np.array(shift)[:, None]))

    # Two close points may fall in different cells of one grid, but not of all four.
    shifts = ((0, 0), (0, 0.5), (0.5, 0), (0.5, 0.5))
    return np.any([np.isin(keys(source, shift), keys(own, shift)) for shift in shifts], axis=0)
