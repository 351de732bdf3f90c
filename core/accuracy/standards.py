"""Accuracy at check points, stated as the NSSDA (1998) and the ASPRS (2023) standards ask."""

from __future__ import annotations

import math

from ..models.model import Model
from ..wording import figure

NSSDA_POINTS, ASPRS_POINTS = 20, 30
_NSSDA_RATIO = 0.6  # Of the axes' RMSEs, below which the standard's formula does not hold.
_NSSDA_FACTORS = {1: 1.96, 2: 2.4477}  # From an axis's RMSE to the 95% bound, by values.


def accuracy_statements(
    model: Model, axis_rmse: list[float], count: int, survey_rmse: float
) -> tuple[str, ...]:
    """The NSSDA and ASPRS statements, or why one cannot be made."""
    if model.kind == "curve":
        return ()
    unit, rmse = model.frames.error_unit, math.hypot(*axis_rmse)
    direction = "horizontal" if len(axis_rmse) == 2 else "vertical"
    have = f"and there {'is' if count == 1 else 'are'} {count}"
    if count < NSSDA_POINTS:
        nssda = f"No NSSDA statement: it needs {NSSDA_POINTS} independent check points, {have}."
    elif min(axis_rmse) < _NSSDA_RATIO * max(axis_rmse):
        nssda = (
            "No NSSDA statement: the RMSE of one axis is under 0.6 of the other's, "
            "where the standard's formula does not hold."
        )
    else:
        bound = _NSSDA_FACTORS[len(axis_rmse)] * sum(axis_rmse) / len(axis_rmse)
        nssda = f"NSSDA: tested {figure(bound, unit)} {direction} accuracy at 95% confidence level."
    if count < ASPRS_POINTS:
        return (
            nssda,
            f"No ASPRS statement: it needs {ASPRS_POINTS} independent check points, {have}.",
        )
    own = (
        f"including the check survey's own error of {figure(survey_rmse, unit)}"
        if survey_rmse
        else "taking the check survey as free of error"
    )
    total = figure(math.hypot(rmse, survey_rmse), unit)
    return nssda, f"ASPRS 2023: {direction} RMSE {total} from {count:,} check points, {own}."
