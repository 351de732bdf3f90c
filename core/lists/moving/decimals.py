"""How many decimals the new numbers of a list get."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import numpy as np

from ...apply.transformer import Transformer
from ...control.frame import Frame
from ...errors import ShiftFitError
from ..angles import Angle
from ..column import Column
from ..numerals import Marks, as_angle, is_number
from .notation import decimals_in

# The decimals that keep a millimetre, and a centimetre.
_OF_LENGTHS, _OF_DEGREES, _COARSEST = 3, 9, 2
_COARSEST_DEGREES = 5  # About a metre.
_OTHER_UNIT = 10  # A model without CRSs that scales by more has left degrees behind.

Decimals = Callable[[int, "Angle | None"], int]
"""The decimals to write, from those of the old cell and the notation of the new one."""


def fixed(decimals: int) -> Decimals:
    """As many as the user asks for."""
    return lambda own, angle: decimals


def of_positions(columns: Sequence[Column], marks: Marks, transformer: Transformer) -> Decimals:
    """As before; but a millimetre between degrees and lengths, and more for a larger unit."""
    enough = _OF_DEGREES if _frames(transformer)[1].geographic else _OF_LENGTHS
    if changes_kind(transformer):
        return lambda own, angle: angle.millimetre_decimals if angle else enough
    # From feet to metres nothing is added, and from millimetres to metres three.
    more = max(0, math.floor(0.1 - math.log10(_scale(transformer))))
    return as_before(columns, marks, more, enough)


def as_before(
    columns: Sequence[Column], marks: Marks, more: int = 0, enough: int = _OF_LENGTHS
) -> Decimals:
    """Each cell's own. Trailing zeros that a spreadsheet has cut come back, up to `enough`."""
    counts = [_counts(column, marks) for column in columns]
    most = max(set().union(*counts)) if any(len(own) > 1 for own in counts) else 0

    def decimals(own: int, angle: Angle | None) -> int:
        return max(own, min(most, angle.millimetre_decimals if angle else enough)) + more

    return decimals


def require_fine_degrees(decimals: int, cells: Column, transformer: Transformer) -> None:
    """Refuse decimals that were meant for lengths, where the new numbers are decimal degrees."""
    is_plain = not cells.where(as_angle).any()
    if decimals < _COARSEST_DEGREES and _frames(transformer)[1].geographic and is_plain:
        raise ShiftFitError(
            f"DECIMALS is {decimals}, but the new numbers are degrees, so they would be rounded to "
            f"about {111_000 // 10**decimals:,} m. Leave it empty, or give {_OF_DEGREES}."
        )


def is_coarse(column: Column, marks: Marks, decimals: Decimals) -> bool:
    """Whether a column's new numbers are rounded to a tenth, or more coarsely."""
    return decimals(max(_counts(column, marks), default=_COARSEST), None) < _COARSEST


def gives_degrees(transformer: Transformer) -> bool:
    """Whether angles are still angles after the model."""
    after = _frames(transformer)[1]
    return after.geographic or (not after.wkt and _scale(transformer) < _OTHER_UNIT)


def changes_kind(transformer: Transformer) -> bool:
    """Whether degrees become lengths, or lengths degrees."""
    before, after = _frames(transformer)
    return before.geographic != after.geographic


def _counts(column: Column, marks: Marks) -> set[int]:
    groups = zip(column.shapes[0], marks.group_marks(column))
    return {decimals_in(shape, group) for shape, group in groups if is_number(shape)}


def _frames(transformer: Transformer) -> tuple[Frame, Frame]:
    """The frames of the old positions and of the new."""
    source, target = transformer.model.frames.source, transformer.model.frames.target
    if not transformer.moves_positions:
        return source, source
    return (target, source) if transformer.backward else (source, target)


def _scale(transformer: Transformer) -> float:
    """The new units in one old unit, roughly: the ratio of the control's two spreads."""
    control = transformer.model.control
    source, target = (math.hypot(*np.nanstd(p, axis=1)) for p in (control.source, control.target))
    scale = target / source if source and target and transformer.moves_positions else 1.0
    return 1 / scale if transformer.backward else scale
