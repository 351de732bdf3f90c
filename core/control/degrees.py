"""Noticing longitude and latitude that come without a CRS."""

from __future__ import annotations

import math

import numpy as np

from ..arrays import Floats
from .frame import Frames

DEGREES_WITHOUT_CRS = {
    "source": "The source looks like longitude and latitude but has no CRS, so it was fitted as a "
    "flat grid, which is less accurate. Set SOURCE_CRS.",
    "target": "The target looks like longitude and latitude but has no CRS, so errors are not in "
    "metres. Set SOURCE_CRS and TARGET_CRS or, for a local grid, UNIT.",
}

_DEGREE = 3e4, 5e5  # The least and the most that one spans in metres or feet, outside the Arctic.


def side_in_degrees(source: Floats, target: Floats, frames: Frames) -> str | None:
    """'source' or 'target', if that side of (2, n) control has no unit and may be in degrees.

    It must lie in their range, and differ from a small local grid. A source does so by its scale.
    A target spans little for its distance from 0, or its source is a scan, or it nearly equals a
    source in degrees.
    """
    if not source.size:
        return None
    source_span, target_span = (math.hypot(*np.ptp(side, axis=1)) for side in (source, target))
    if not frames.target.unit and _is_on_globe(target):
        is_compact = 0 < np.ptp(target, axis=1).max() < np.abs(target).max() / 2
        is_alike = frames.source.geographic and np.median(np.abs(target - source)) < 1
        if is_compact or is_alike or np.ptp(source, axis=1).max() >= 360:
            return "target"
    is_scaled = _DEGREE[0] * source_span < target_span < _DEGREE[1] * source_span
    return "source" if not frames.source.unit and _is_on_globe(source) and is_scaled else None


def _is_on_globe(points: Floats) -> bool:
    (west, south), (east, north) = points.min(axis=1), points.max(axis=1)
    return bool(west >= -180 and east <= 360 and south >= -90 and north <= 90)
