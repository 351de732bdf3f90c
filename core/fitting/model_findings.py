"""Findings about the model. Each gives its message, or None where it does not apply."""

from __future__ import annotations

import math
from typing import cast

import numpy as np

from ..distributions import f_tail
from ..estimators.collocation import Collocation
from ..geometry.hull import Hull
from ..geometry.neighbours import cell_means, cells, distance_to_nearest
from ..models.folds import has_folds
from ..wording import counted, figure
from .case import Case

COLLAPSED = 1e-6
_MARKS_A_TERM = 10 / 3  # Practice asks for 10 marks for an affine model, and 20 for degree 2.
_GAP_PLACES = 256
_GAP_SPACINGS, _GAP_SHARE = 1.9, 0.2  # A gap is wider than random marks leave, and large too.
_RANGE_SPACINGS, _RANGE_SHARE = 3, 0.15  # The same along a curve.
_SIGMA_LEVEL = 0.001


def no_redundancy(case: Case) -> str | None:
    fit = case.fit
    if fit.validation_rmse is not None:
        return None
    cause = (
        "There is no redundancy: the model passes through the control whatever its errors"
        if fit.fit_rmse is None
        else "There is no redundancy at some points: the model cannot be fitted without them"
    )
    return f"{cause}, so no accuracy can be stated. Add control points."


def folds(case: Case) -> str | None:
    estimate, hull = case.estimate, cast(Hull, case.network.hull)
    if case.network.values < 2:
        return None
    if not (
        estimate.folds if isinstance(estimate, Collocation) else has_folds(estimate.mapping, hull)
    ):
        return None
    return (
        "The model folds over itself inside the hull, so some places swap sides, and it can "
        "neither be inverted nor warp a raster there. Check the control, or let ShiftFit choose "
        "the model and the correction."
    )


def loses_to_baseline(case: Case) -> str | None:
    baseline, own = case.fit.baseline_rmse, case.fit.validation_rmse
    if baseline is None or own is None:
        return None
    if not baseline + case.network.rounding < own:
        return None
    return (
        f"The chosen model loses to the linear baseline on validation: {case.error(own)} against "
        f"{case.error(baseline)} for polynomial 1. Consider degree 1."
    )


def collapsed(case: Case) -> str | None:
    fit = case.fit
    if fit.fit_rmse is None or fit.fit_rmse >= COLLAPSED or case.estimate is not case.formula:
        return None
    return (
        f"The fit error has collapsed below 1e-6 {fit.model.frames.error_unit}: either the model "
        "has memorised the control, or the data are exact (computed, not measured). Trust the "
        "validation error, not the fit error."
    )


def condition(case: Case) -> str | None:
    limit = case.fit.options.max_condition
    condition = next(score.condition for score in case.fit.scores if score.chosen) or 0
    if condition <= max(limit / 100, math.sqrt(limit)):
        return None
    return (
        f"The condition number, {condition:.3g}, is near its limit of {limit:g}: small changes in "
        "the control can change the coefficients much. Prefer a lower degree."
    )


def thin_control(case: Case) -> str | None:
    candidate, marks = case.formula.candidate, case.network.mark_count
    needed = math.ceil(_MARKS_A_TERM * candidate.terms)
    if case.fit.model.kind == "curve":
        needed = round(2 * candidate.terms) + 2
    if marks >= needed:
        return None
    return (
        f"The control is thin for {candidate.name}: {counted(marks, 'distinct point')}, where "
        f"practice asks for {needed}. The stated accuracy is itself uncertain."
    )


def high_degree(case: Case) -> str | None:
    model = case.fit.model
    if model.degree < 4 or case.estimate is not case.formula:
        return None
    remedy = "a spline or a table" if model.kind == "curve" else "try CORRECTION=auto"
    return f"Degree {model.degree} won, so a grid-like model may serve better ({remedy})."


def gaps(case: Case) -> str | None:
    """Of the places far from all control, names the one whose expected error is greatest."""
    network, model, field = case.network, case.fit.model, case.fit.error_field
    hull, source, count = network.hull, network.source, network.mark_count
    if count < 5 or network.thin:
        return None
    if network.size > 1000:
        source = cell_means(cells(source, 32), source)[0]
    places = model.hull.interior_points(_GAP_PLACES)
    distances = distance_to_nearest(model.reduction.positions(places), source)
    if isinstance(hull, Hull):
        side = math.sqrt(hull.area)
        spacing = max(side / math.sqrt(count), hull.size / count)
        area, wide = "hull", max(_GAP_SPACINGS * spacing, _GAP_SHARE * side)
    else:
        area, wide = "range", hull.size * max(_RANGE_SPACINGS / count, _RANGE_SHARE)
    far = np.flatnonzero(distances > wide)
    if not len(far):
        return None
    errors = field.rmse(places[:, far].T, outside=True) if field else distances[far]
    worst = far[errors.argmax()]
    where = ", ".join(f"{value:.8g}" for value in places[:, worst])
    expected = f", and the expected error is {case.error(errors.max())}" if field else ""
    return (
        f"The {area} has a gap that no control supports: at ({where}) the nearest point is "
        f"{figure(distances[worst], network.frames.source_unit)} away{expected}. Add control there."
    )


def sigma_mismatch(case: Case) -> str | None:
    network, estimate = case.network, case.estimate
    freedom = network.values * case.formula.freedom
    if network.weights is None or freedom <= 0:
        return None
    factor = estimate.sr / freedom
    if estimate is not case.formula:
        # A correction cannot tell noise from fine distortion. The noise is at least what it
        # filters out, and at most the left-out errors.
        filtered = network.sum_of_squares(estimate.left_out * estimate.redundancy)
        least = filtered / (network.values * estimate.redundancy.sum())
        most = network.sum_of_squares(estimate.left_out) / (network.values * network.size)
        factor = float(max(least, min(most, 1)))
    if not math.isfinite(factor) or 0.5 < factor < 2:
        return None
    if _SIGMA_LEVEL < f_tail(factor, freedom, 1e6) < 1 - _SIGMA_LEVEL:
        return None
    return (
        f"The residuals are {figure(math.sqrt(factor))} times as large as the sigmas lead to "
        "expect. The w-tests and detectable blunders take the sigmas as true."
    )


def correlated(case: Case) -> str | None:
    """Made exactly where CORRECTION=auto would keep a correction."""
    fit = case.fit
    if fit.corrected_rmse is None or fit.expected_rmse is None:
        return None
    return (
        "The residuals are spatially correlated: neighbours err alike. A correction can follow "
        f"such distortion: with CORRECTION=auto, expect about {case.error(fit.corrected_rmse)} "
        f"instead of {case.error(fit.expected_rmse)}."
    )
