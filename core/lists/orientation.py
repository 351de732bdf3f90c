"""What the numbers show of how a list is to be read: mirror images, pixels, areas of use."""

from __future__ import annotations

from typing import Callable

import numpy as np

from ..arrays import Floats

AreaTest = Callable[[str, Floats], float]
"""By how many degrees (2, n) points miss the area of use of the 'src' or 'dst' CRS, if any."""

NEAR, FAR = 0.5, 5.0  # Degrees. A zone is often used somewhat past its stated area.

_LARGEST_IMAGE = 100_000  # Pixels a side.
_MARGIN = 0.05  # The share of its extent by which control may lie off its image.
_CLEAR_TURN = 0.5  # Below this correlation, blunders or noise may have set the sign.


def anywhere(side: str, points: Floats) -> float:
    """The `AreaTest` where no CRS is known."""
    return 0.0


def handedness(source: Floats, target: Floats) -> int:
    """1 if two sets of points turn the same way, -1 for mirror images, 0 if nothing shows it.

    It is the sign of det(Cst) / sqrt(det(Css) det(Ctt)), which is 1 or -1 for an affine map.
    """
    both = np.vstack([source, target])
    both = both[:, np.isfinite(both).all(axis=0)]
    if both.shape[1] < 3:
        return 0
    with np.errstate(all="ignore"):
        c = np.nan_to_num(np.atleast_2d(np.corrcoef(both)))
    spread = np.linalg.det(c[:2, :2]) * np.linalg.det(c[2:, 2:])
    turn = np.linalg.det(c[:2, 2:]) / np.sqrt(spread) if spread > 1e-12 else 0.0
    return int(np.sign(turn)) if abs(turn) > _CLEAR_TURN else 0


def may_be_rows(points: Floats) -> bool:
    """Whether points could be columns and rows of an image, counted downwards."""
    known = points[:, np.isfinite(points).all(axis=0)]
    if not known.size or known.max() > _LARGEST_IMAGE:
        return False
    return bool(known.min() >= -_MARGIN * known.max())


def may_be_pixels(points: Floats) -> bool:
    """Whether points could lie on an image, with rows of either sign."""
    return may_be_rows(points) or may_be_rows(points * [[1], [-1]])


def may_be_degrees(points: Floats) -> bool:
    """Whether points could be longitudes and latitudes."""
    return not (np.abs(points) > [[180], [90]]).any()
