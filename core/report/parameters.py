"""A model's parameters as surveyors read them."""

from __future__ import annotations

from ..estimators.similarity import SimilarityParameters
from ..fitting.result import Fit
from ..fitting.site import calibration
from ..geometry.local_plane import LocalPlane
from ..wording import figure

_GON_PER_DEGREE = 400 / 360


def parameter_lines(fit: Fit) -> dict[str, str]:
    """The local planes, and the shifts, the rotation and the scale, where the model has them."""
    reduction = fit.model.reduction
    lines = {
        f"{side} plane": angles.plane.definition
        for side, angles in (("Source", reduction.source), ("Target", reduction.target))
        if angles and isinstance(angles.plane, LocalPlane)
    }
    if fit.parameters:
        lines.update(_similarity(fit.parameters, fit.model.frames.error_unit))
    return lines


def site_line(fit: Fit) -> str:
    """A site's mean rotation, scale and tilt."""
    site = calibration(fit)
    scale, east, north = (
        f"{round(ppm, 1) + 0.0:+.1f} ppm"  # Adding 0 turns -0 into 0.
        for ppm in (site.scale_ppm, site.tilt_east_ppm, site.tilt_north_ppm)
    )
    return (
        f"Rotation {abs(site.rotation):.5f}°{_sense(site.rotation)}; scale {scale}; the height "
        f"shift tilts by {east} to the east and {north} to the north."
    )


def _similarity(p: SimilarityParameters, unit: str) -> dict[str, str]:
    lines = {
        f"{label} {axis}": f"{value:.4f} {unit}{_spread(sd, ' ' + unit)}"
        for label, values, sd in (
            ("Shift at the origin,", (p.shift_x, p.shift_y), p.shift_sd),
            ("Shift at the centroid,", (p.centre_shift_x, p.centre_shift_y), p.centre_shift_sd),
        )
        for axis, value in zip("xy", values)
    }
    angle = abs(p.rotation)
    lines["Rotation"] = (
        f"{angle:.8f}°{_spread(p.rotation_sd, '°')} = {angle * _GON_PER_DEGREE:.8f} gon"
        f"{_spread(p.rotation_sd, ' gon', _GON_PER_DEGREE)}{_sense(p.rotation)}"
    )
    lines["Scale"] = f"{p.scale:.10f} = {p.scale_ppm:+.3f} ppm{_spread(p.scale_ppm_sd, ' ppm')}"
    return lines


def _sense(rotation: float) -> str:
    if not rotation:
        return ""
    return " anticlockwise" if rotation > 0 else " clockwise"


def _spread(sd: float | None, suffix: str, factor: float = 1) -> str:
    return "" if sd is None else f" ± {figure(sd * factor)}{suffix}"
