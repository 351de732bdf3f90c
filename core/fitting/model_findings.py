"""Findings about the model. Each gives its message, or None where it does not apply."""

from __future__ import annotations

import math
from typing import cast

import numpy as np

from ..accuracy.gaps import distance_to_control, gap_width
from ..distributions import f_tail
from ..estimators.collocation import Collocation
from ..geometry.hull import Hull
from ..models.folds import has_folds
from ..wording import counted, figure
from .case import Case

COLLAPSED = 1e-6
_MARKS_A_TERM = 10 / 3  # Practice asks for 10 marks for an affine model, and 20 for degree 2.
_GAP_PLACES = 256
_TELLS_NOISE, _CLEAR_ODDS = 12, 1.25  # With fewer marks, noise often looks like distortion.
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
    needed = int(_MARKS_A_TERM * candidate.terms)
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
    network, model = case.network, case.fit.model
    places = model.hull.interior_points(_GAP_PLACES)
    distances = distance_to_control(network, model.reduction.positions(places))
    far = np.flatnonzero(distances > gap_width(network))
    if not len(far):
        return None
    field, area = case.fit.error_field, "range" if model.kind == "curve" else "hull"
    errors = field.rmse(places[:, far].T, outside=True) if field else distances[far]
    worst = far[errors.argmax()]
    where = ", ".join(f"{value:.8g}" for value in places[:, worst])
    expected = (
        f", and the error may exceed the {case.error(errors.max())} expected" if field else ""
    )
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
        factor = max(float(least), min(float(most), 1))
    if not math.isfinite(factor) or 0.5 < factor < 2:
        return None
    if _SIGMA_LEVEL < f_tail(factor, freedom, 1e6) < 1 - _SIGMA_LEVEL:
        return None
    return (
        f"The residuals are {figure(math.sqrt(factor))} times as large as the sigmas lead to "
        "expect. The w-tests and detectable blunders take the sigmas as true."
    )


def correlated(case: Case) -> str | None:
    """Made where CORRECTION=auto would keep a correction, unless few marks leave it in doubt."""
    fit = case.fit
    if fit.corrected_rmse is None or fit.expected_rmse is None:
        return None
    odds = fit.expectation.posterior.evidence.distortion_odds
    if case.network.mark_count < _TELLS_NOISE and odds < _CLEAR_ODDS:
        return None
    return (
        "The residuals look spatially correlated, as distortion is. A correction can follow "
        f"that: with CORRECTION=auto, expect about {case.error(fit.corrected_rmse)} "
        f"instead of {case.error(fit.expected_rmse)}."
    )
