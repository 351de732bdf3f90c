"""Numbers such as 0 and -9999, which programs write where a point has no height."""

from __future__ import annotations

import numpy as np

from ..arrays import Floats, Mask

_NINES = [-(10.0**digits) + rest for digits in (3, 4, 5, 6) for rest in (1, 0.1, 0.01, 0.001)]
_NEAR_HEIGHT = 100.0  # A height of 0 can be true this far below all the others.
_NEAR_SHIFT = 1.0  # A true shift differs less from the other marks'.


def placeholders_in_list(heights: Floats) -> Mask:
    """The heights that are 0 or nines, and lie far from all the rest."""
    return _apart(heights[None], heights, _NEAR_HEIGHT)


def placeholders_in_control(old: Floats, new: Floats) -> Mask:
    """The marks with a height of 0 or nines, whose shift lies far from those of the rest."""
    return _apart(np.array([old, new]), new - old, _NEAR_SHIFT)


def _apart(heights: Floats, values: Floats, near: float) -> Mask:
    is_known = np.isfinite(values)
    has_nines = np.isin(heights.round(4), np.round(_NINES, 4)).any(axis=0) & is_known
    is_suspect = has_nines | ((heights == 0).any(axis=0) & is_known)
    sound = values[is_known & ~is_suspect]
    if not sound.size:  # Zeros throughout are true only if the values agree with one another.
        zeros = values[is_suspect & ~has_nines]
        return is_suspect if zeros.size and np.ptp(zeros) > near else has_nines
    reach = max(near, np.ptp(sound))
    return is_suspect & ((values < sound.min() - reach) | (values > sound.max() + reach))
