"""How finely the control was written. Nothing smaller than its last digit is evidence."""

from __future__ import annotations

import numpy as np

from ..arrays import Floats, last_decimal, lengths, upper_median
from .frame import Frame, Frames

_SAMPLE = 1000
_TINY = 1e-4  # Smaller values may have digits past the ninth decimal that matter.
_PLANE = 6e-4
"""In metres. Longitude and latitude count as no finer, since any two conformal projections of a
site of 5 km differ by about as much, and the choice of ours is arbitrary."""


def last_digit(source: Floats, target: Floats, frames: Frames) -> float:
    """The size of the last digit of complete (axes, n) control, in the unit of errors.

    Of a transformation's two sides the finer counts, since round numbers on one side alone are
    usually exact, as the nodes of a grid are.
    """
    if not target.size:
        return 0.0
    if len(target) == 1:
        # A difference of two written heights is a hair off its own last digit.
        values = target[:, :_SAMPLE]
        return _written(values.round(9) if np.abs(values).max() > _TINY else values)
    source_digit, source_spread = _side(source[:, :_SAMPLE], frames.source)
    target_digit, target_spread = _side(target[:, :_SAMPLE], frames.target)
    scale = target_spread / source_spread if source_spread else 1.0
    return max(
        min(source_digit * scale, target_digit),
        _PLANE * scale if frames.source.geographic else 0.0,
        _PLANE if frames.target.geographic else 0.0,
    )


def _written(values: Floats) -> float:
    return 1.0 if np.array_equal(values.round(), values) else last_decimal(values)


def _side(points: Floats, frame: Frame) -> tuple[float, float]:
    """The last digit, and the median distance from the middle. Angles are turned into metres."""
    digit, middle = _written(points), np.array([[upper_median(axis)] for axis in points])
    offsets = points - middle
    if frame.geographic:
        digit *= float(frame.ground_scale(middle).max())
        offsets = frame.on_ground(offsets, middle)
    return digit, upper_median(lengths(offsets))
