"""Findings about the model. Each gives its message, or None where it does not apply."""

from __future__ import annotations

import math

import numpy as np

from ..arrays import lengths
from ..geometry.neighbours import nearest, sample
from ..geometry.polynomial import term_count
from ..wording import counted
from .case import Case

COLLAPSED = 1e-6
_POINTS_FOR_DEGREE = {1: 10, 2: 20, 3: 35, 4: 50}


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
    model = case.fit.model
    if model.kind != "transformation" or model.degree < 2:
        return None
    # Most models bend far too little for their slopes to overturn the linear part's.
    coefficients = model.trend.coefficients
    (a, b), (c, d) = coefficients[:, 1:3].tolist()
    bend = model.degree * np.abs(coefficients[:, 3:]).sum()
    if bend * math.hypot(a, b, c, d) < abs(a * d - b * c) or not model.inverse(0).has_folds:
        return None
    return (
        "The model folds over itself inside the hull, so some places swap sides, and it can "
        "neither be inverted nor warp a raster there. Check the control, or try a correction."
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
    if fit.fit_rmse is None or fit.fit_rmse >= COLLAPSED or fit.model.correction:
        return None
    return (
        f"The fit error has collapsed below 1e-6 {fit.model.frames.error_unit}: either the model "
        "has "
        "memorised the control, or the data are exact (computed, not measured). Trust the "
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
    degree, marks = case.fit.best_degree, case.network.mark_count
    needed = _POINTS_FOR_DEGREE.get(degree, 3 * term_count(2, degree))
    if case.fit.model.kind == "curve":
        needed = 2 * (degree + 1) + 2
    if marks >= needed:
        return None
    return (
        f"The control is thin for degree {degree}: {counted(marks, 'distinct point')}, where "
        f"practice asks for {needed}. The stated accuracy is itself uncertain."
    )


def high_degree(case: Case) -> str | None:
    model = case.fit.model
    if model.degree < 4 or model.correction:
        return None
    remedy = "a spline or a table" if model.kind == "curve" else "try CORRECTION=auto"
    return f"Degree {model.degree} won, so a grid-like model may serve better ({remedy})."


def correlated(case: Case) -> str | None:
    fit, network = case.fit, case.network
    if fit.options.correction != "none" or fit.model.kind == "curve" or network.mark_count < 12:
        return None
    if (fit.fit_rmse or 0) <= 10 * network.rounding:
        return None
    rows = sample(network.positions, 1000)
    residuals = network.mark_means(case.formula.residuals)[:, rows]
    asking = np.arange(0, len(rows), 1 + len(rows) // 300)
    partners = nearest(network.positions[:, rows], asking, 1)[0][:, 0]
    # Directions only, so that a few large residuals do not decide.
    directions = residuals / np.maximum(lengths(residuals), 1e-300)
    agreement = (directions[:, asking] * directions[:, partners]).sum(axis=0).mean()
    # Most neighbours are mutual, which halves the evidence; a fit leaves a negative bias.
    bias = case.formula.candidate.terms / network.mark_count
    if agreement + bias / 2 < max(0.15, 2.5 * math.sqrt(1.6 / (len(asking) * network.values))):
        return None
    return (
        "The residuals are spatially correlated: neighbours err alike. A correction can follow "
        "such local distortion; try CORRECTION=auto."
    )
