"""Results in plain words, for the log and the report alike."""

from __future__ import annotations

import numpy as np

from ..accuracy.check import Check
from ..accuracy.residuals import W_CRITICAL
from ..fitting.result import Fit
from ..geometry.hull import Hull
from ..models.model import Model
from ..wording import counted, figure, listed
from .parameters import site_line
from .shown import Result, parts_of

_MOST_NAMED = 5
_DESCRIPTIONS = {
    "shift": "a plain shift (degree 0)",
    "rigid": "a rigid transformation (shift and rotation)",
    "helmert": "a Helmert transformation (shift, rotation and scale)",
    "projective": "a projective transformation",
    "conformal": "a conformal polynomial of degree {}",
    "polynomial": "a polynomial of degree {}",
}
_CORRECTIONS = {
    "none": "",
    "smooth": " with a smooth correction",
    "exact": " with an exact correction",
}


def describe(model: Model) -> str:
    """The model as a noun phrase."""
    terms = [term.split() for term in model.name.split(" + ") if term != "correction"]
    text = " plus ".join(_DESCRIPTIONS[family].format(*degree) for family, *degree in terms)
    if terms == [["conformal", "1"]]:
        text += " (a mirrored Helmert transformation)"
    if terms == [["polynomial", "1"]] and model.kind == "transformation":
        text += " (affine)"
    return text + _CORRECTIONS[model.correction_kind]


def title(fit: Fit) -> str:
    """A few words that tell one fit from another, such as 'helmert, 0.0123 m'."""
    return "; ".join(
        f"{part.model.name}, {figure(part.expected_rmse, part.model.frames.error_unit)}"
        if part.expected_rmse is not None
        else f"{part.model.name}, no redundancy"
        for part in parts_of(fit).values()
    )


def verdict(fit: Fit) -> dict[str, str]:
    """Which model, why it won, what error to expect, where it is valid, and pass or fail."""
    lines = {}
    for suffix, part in parts_of(fit).items():
        own = {
            "Model": f"ShiftFit chose {describe(part.model)}, fitted to "
            f"{counted(part.model.accuracy.points, 'point')}.",
            "Why": part.reason,
            "Expected error": _expectation(part),
            "Correction": _offer(part),
            "Largest residual": _largest(part),
            "w-test": _suspects(part),
            "Check": _check_error(part.check) if part.check else None,
        }
        lines.update({label + suffix: text for label, text in own.items() if text})
    if fit.heights:
        lines["Site"] = site_line(fit)
    return {**lines, "Valid": _validity(fit.model), "Tolerance": _judgement(fit)}


def check_verdict(check: Check) -> dict[str, str]:
    """The model, its error at the check points, and pass or fail."""
    lines, parts = {}, parts_of(check)
    for suffix, part in parts.items():
        lines[f"Model{suffix}"] = f"The model is {describe(part.model)}."
        lines[f"Check{suffix}"] = _check_error(part)
    judged = [_comparison(p, suffix) for suffix, p in parts.items() if p.tolerance is not None]
    if not judged:
        lines["Tolerance"] = "Not judged. PASSED is false because no TOLERANCE was given."
    else:
        outcome = "PASSED" if check.passed else "FAILED"
        unjudged = _unjudged({suffix: part.tolerance for suffix, part in parts.items()})
        lines["Tolerance"] = f"{outcome}: {'; '.join(judged)}.{unjudged}"
    return lines


def finding_lines(result: Result) -> list[str]:
    """The findings' messages. Those that only a site's heights have say so."""
    messages = [finding.message for finding in result.findings]
    of_heights = result.heights.findings if result.heights else ()
    return messages + [f"Heights: {f.message}" for f in of_heights if f.message not in messages]


def _expectation(fit: Fit) -> str:
    unit, expected, bound = fit.model.frames.error_unit, fit.expected_rmse, fit.expected_bound
    if expected is None or bound is None or fit.fit_rmse is None:
        return "No accuracy can be stated, because there is no redundancy."
    text = (
        f"About {figure(expected, unit)} (RMSE) at points that the fit has not seen. It may be "
        f"as large as {figure(bound, unit)}, the bound that PASSED uses."
    )
    if fit.validation_rmse is not None:
        text += f" By {fit.validation_method} validation it is {figure(fit.validation_rmse, unit)}."
    remark = ", which flatters" if fit.fit_rmse < expected else ""
    return f"{text} At the control itself it is {figure(fit.fit_rmse, unit)}{remark}."


def _offer(fit: Fit) -> str | None:
    if fit.corrected_rmse is None or fit.expected_rmse is None:
        return None
    unit = fit.model.frames.error_unit
    return (
        f"With CORRECTION=auto, about {figure(fit.corrected_rmse, unit)} instead of "
        f"{figure(fit.expected_rmse, unit)}."
    )


def _largest(fit: Fit) -> str | None:
    worst, unit = fit.worst_residual, fit.model.frames.error_unit
    if worst is None:
        return None
    text = f"{figure(worst.size, unit)}, at point {worst.id}"
    if fit.model.correction_kind == "exact":
        text += " when it is left out; the correction itself passes through the control"
    return f"{text}."


def _suspects(fit: Fit) -> str | None:
    """The points in the fit whose w-test exceeds its limit, the greatest first."""
    tests = fit.points.w_test
    rows = np.flatnonzero(tests > W_CRITICAL)
    if not len(rows):
        return None
    worst = rows[np.argsort(-tests[rows])[:_MOST_NAMED]].tolist()
    names = [f"{fit.control.id(row)} ({tests[row]:.1f})" for row in worst]
    return (
        f"Above the limit of {W_CRITICAL} at point{'s' if len(rows) > 1 else ''} "
        f"{listed(names, len(rows))}. Chance alone does that to one residual in a thousand."
    )


def _validity(model: Model) -> str:
    spans = [
        f"{axis} from {low:.10g} to {high:.10g}"
        for axis, (low, high) in zip("xy", model.hull.bounds)
    ]
    if not isinstance(model.hull, Hull):
        return f"Only for {spans[0]}. Outside that range it is refused by default."
    heights = " Heights hold inside the hull of the marks that have them." if model.heights else ""
    return (
        f"Only inside the hull of the control, within {' and '.join(spans)} "
        f"({model.frames.source_unit}).{heights}"
    )


def _judgement(fit: Fit) -> str:
    if fit.passed:
        met = [text for suffix, part in parts_of(fit).items() for text in _limits_met(part, suffix)]
        tolerances = {suffix: part.options.tolerance for suffix, part in parts_of(fit).items()}
        return f"PASSED: {'; '.join(met)}.{_unjudged(tolerances)}"
    return f"{'FAILED:' if fit.has_limits else 'Not judged.'} {' '.join(fit.failures)}"


def _unjudged(tolerances: dict[str, float | None]) -> str:
    """A site that passes on one part alone must not seem to have passed on both."""
    without = [suffix for suffix, tolerance in tolerances.items() if tolerance is None]
    if len(tolerances) == 1 or len(without) != 1:
        return ""
    return f" The RMSE{without[0]} was not judged, as it has no tolerance."


def _limits_met(fit: Fit, suffix: str) -> list[str]:
    unit, tolerance, met = fit.model.frames.error_unit, fit.options.tolerance, []
    if tolerance is not None and fit.check and fit.check.independent:
        met.append(_comparison(fit.check, suffix))
    if tolerance is not None and fit.expected_bound is not None and fit.expected_bound <= tolerance:
        met.append(
            f"the bound of the expected error{suffix}, {figure(fit.expected_bound, unit)}, meets "
            f"the tolerance of {tolerance:g} {unit}"
        )
    if fit.options.max_residual is not None:
        aside = ", the excluded blunders aside" if fit.excluded else ""
        met.append(f"no residual{suffix} exceeds {fit.options.max_residual:g} {unit}{aside}")
    return met


def _check_error(check: Check) -> str:
    unit, points = check.model.frames.error_unit, counted(len(check.counted), "check point")
    if not check.independent:
        points += " (none of them independent and inside the hull)"
    return (
        f"RMSE {figure(check.rmse, unit)} at {points}; "
        f"the worst is point {check.worst_id}, at {figure(check.worst, unit)}."
    )


def _comparison(check: Check, suffix: str) -> str:
    unit = check.model.frames.error_unit
    limit = f"the tolerance of {check.tolerance:g} {unit}"
    if not check.independent:
        return f"there is no independent check RMSE{suffix} to hold against {limit}"
    if check.model.control.looks_like_degrees:
        return f"the errors{suffix} seem to be in degrees, so fit the model again with its CRSs"
    outcome = "meets" if check.meets_tolerance else "exceeds"
    return f"the independent check RMSE{suffix} of {figure(check.rmse, unit)} {outcome} {limit}"
