"""Results in plain words, for the log and the report alike."""

from __future__ import annotations

from ..accuracy.check import Check
from ..estimators.similarity import SimilarityParameters
from ..fitting.result import Fit
from ..geometry.hull import Hull
from ..models.model import Model
from ..selection.choice import OK
from ..wording import counted, figure

_DESCRIPTIONS = {
    "shift": "a plain shift (degree 0)",
    "rigid": "a rigid transformation (shift and rotation)",
    "helmert": "a Helmert transformation (shift, rotation and scale)",
}


def describe(model: Model) -> str:
    """The model as a noun phrase."""
    text = _DESCRIPTIONS.get(model.name.split()[0], f"a polynomial of degree {model.degree}")
    if model.name == "polynomial 1" and model.kind == "transformation":
        text += " (affine)"
    if model.correction:
        text += f" with {'an exact' if model.correction.exact else 'a smooth'} correction"
    return text


def verdict(fit: Fit) -> dict[str, str]:
    """Which model, why it won, what error to expect, where it is valid, and pass or fail."""
    lines = {
        "Model": f"ShiftFit chose {describe(fit.model)}, fitted to "
        f"{counted(fit.model.accuracy.points, 'point')}.",
        "Why": _reason(fit),
        "Expected error": _expectation(fit),
        "Valid": _validity(fit.model),
    }
    if fit.check:
        lines.update(check_verdict(fit.check))
    elif fit.options.tolerance is not None:
        unit = fit.model.frames.error_unit
        basis = "validation" if fit.expected_rmse == fit.validation_rmse else "expected"
        lines["Tolerance"] = _judgement(
            basis, fit.expected_rmse, fit.options.tolerance, fit.passed, unit
        )
    return lines


def check_verdict(check: Check) -> dict[str, str]:
    """The error at check points, and pass or fail."""
    unit = check.model.frames.error_unit
    points = counted(len(check.counted), "check point")
    points += " (none of them independent and inside the hull)" * (not check.independent)
    lines = {
        "Check": f"RMSE {figure(check.rmse, unit)} at {points}; "
        f"the worst is point {check.worst_id}, at {figure(check.worst, unit)}."
    }
    if check.tolerance is not None:
        error = check.rmse if check.independent else None
        lines["Tolerance"] = _judgement(
            "independent check", error, check.tolerance, check.passed, unit
        )
    return lines


def parameter_lines(parameters: SimilarityParameters, unit: str) -> dict[str, str]:
    """A shift, rigid or Helmert model as surveyors read it."""

    def spread(sd: float | None, suffix: str, factor: float = 1) -> str:
        return "" if sd is None else f" ± {figure(sd * factor)}{suffix}"

    p = parameters
    lines = {
        f"{label} {axis}": f"{value:.4f} {unit}{spread(sd, ' ' + unit)}"
        for label, values, sd in (
            ("Shift at the origin,", (p.shift_x, p.shift_y), p.shift_sd),
            ("Shift at the centroid,", (p.centre_shift_x, p.centre_shift_y), p.centre_shift_sd),
        )
        for axis, value in zip("xy", values)
    }
    sense = "anticlockwise" if p.rotation > 0 else "clockwise" if p.rotation else ""
    lines["Rotation"] = (
        f"{abs(p.rotation):.8f}°{spread(p.rotation_sd, '°')} = {abs(p.rotation_gon):.8f} gon"
        f"{spread(p.rotation_sd, ' gon', 1 / 0.9)} {sense}"
    ).rstrip()
    lines["Scale"] = f"{p.scale:.10f} = {p.scale_ppm:+.3f} ppm{spread(p.scale_ppm_sd, ' ppm')}"
    return lines


def _reason(fit: Fit) -> str:
    options = fit.options
    if fit.model.correction:
        if options.correction != "auto":
            return (
                f"The correction '{options.correction}' was asked for; validation chose its trend."
            )
        selection = fit.selection
        plain = selection.assessment.loo_rmse[selection.chosen]
        return (
            "It won because it predicts left-out points better than the best uncorrected model, "
            f"{selection.candidate.name} ({figure(plain, fit.model.frames.error_unit)})."
        )
    rivals = sum(status == OK for status in fit.selection.statuses.values())
    if len(fit.selection.statuses) == 1:
        return "It is the only model that the settings and the number of points allow."
    if rivals <= 1:
        return "It won because every other candidate was vetoed or could not be scored."
    return (
        f"It won among {rivals} candidates because {fit.selection.rule.reason} "
        f"(criterion: {options.criterion})."
    )


def _expectation(fit: Fit) -> str:
    unit, validation, expected = fit.model.frames.error_unit, fit.validation_rmse, fit.expected_rmse
    if validation is None or expected is None or fit.fit_rmse is None:
        return "No accuracy can be stated, because there is no redundancy."
    method = "leave-one-out" if fit.model.correction else fit.selection.rule.validation_name
    method = "weighted " * (fit.control.sigma is not None) + method
    text = f"About {figure(expected, unit)} (RMSE) at points that the fit has not seen"
    if expected > validation:
        text += ", allowing for gaps in the control; "
        text += f"{method} validation gives {figure(validation, unit)}"
    else:
        text += f", by {method} validation"
    if any(finding.code == "gaps" for finding in fit.findings):
        text += ". Inside the gaps it may be larger; only check points there can tell"
    return f"{text}. The fit error at the control itself, {figure(fit.fit_rmse, unit)}, flatters."


def _validity(model: Model) -> str:
    spans = [
        f"{axis} from {low:.10g} to {high:.10g}"
        for axis, (low, high) in zip("xy", model.hull.bounds)
    ]
    if not isinstance(model.hull, Hull):
        return f"Only for {spans[0]}. Outside that range it is refused by default."
    return (
        f"Only inside the hull of the control, within {' and '.join(spans)} "
        f"({model.frames.source_unit}). Outside it is refused by default."
    )


def _judgement(basis: str, error: float | None, tolerance: float, passed: bool, unit: str) -> str:
    limit = f"the tolerance of {tolerance:g} {unit}"
    if error is None:
        return f"FAILED: there is no {basis} RMSE to hold against {limit}."
    outcome = (
        "PASSED: the {} RMSE of {} meets {}." if passed else "FAILED: the {} RMSE of {} exceeds {}."
    )
    return outcome.format(basis, figure(error, unit), limit)
