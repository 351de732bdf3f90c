"""A site's control: the positions and the heights of its marks, as two sets over the same rows."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Floats
from ..errors import ShiftFitError
from ..units import FOOT, metres_in
from .control import Control, Role
from .frame import UNKNOWN, Frame, Frames

_FOLLOWS = 0.1  # Heights in the right unit leave less than this share of the terrain's relief.
_FEWEST_TO_COMPARE = 4  # Fewer heights can follow one another by chance.


def split_site(
    source: Floats,
    target: Floats,
    ids: Iterable[object] | None = None,
    sigma: ArrayLike | None = None,
    roles: Iterable[object] | None = None,
    frames: Frames = UNKNOWN,
) -> tuple[Control, Control]:
    """The control of the positions, and of the height shifts, from (3, n) coordinates.

    A shift is the target's height less the source's, in the target's unit of height.
    """
    ids, roles = (None if column is None else list(column) for column in (ids, roles))
    positions = Control.validated(source[:2], target[:2], ids, sigma, roles, frames)
    unit = frames.target.unit_of_heights
    over_source = Frames(frames.source, Frame(unit=unit, unit_size=metres_in(unit)))
    old = source[2] * frames.height_ratio
    heights = Control.validated(source[:2], target[2:] - old, ids, sigma, roles, over_source)
    rows = heights.rows(Role.control)
    _require_one_unit(old[rows], target[2, rows], frames)
    return positions, heights


def _require_one_unit(old: Floats, new: Floats, frames: Frames) -> None:
    """A surface would absorb feet taken for metres on a plane slope, and be wrong off it."""

    def spread(values: Floats) -> float:
        return float(np.median(np.abs(values - np.median(values))))

    if len(old) < _FEWEST_TO_COMPARE:
        return
    for ratio in (FOOT, 1 / FOOT):
        if spread(new - ratio * old) < _FOLLOWS * min(spread(new), spread(new - old)):
            source, target = (
                f.unit_of_heights or "no unit" for f in (frames.source, frames.target)
            )
            raise ShiftFitError(
                f"The target's heights vary {ratio:.3g} times as much as the source's, so feet and "
                f"metres are mixed up. The source's are taken in {source}, and the target's in "
                f"{target}. Give HEIGHT_UNIT for the source and UNIT for the target, or CRSs with "
                "the right vertical part."
            )
