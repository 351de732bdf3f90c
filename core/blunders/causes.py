"""What the user is told of each blunder: its size and, where it is plain, its cause."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from ..accuracy.residuals import PointStatistics
from ..arrays import Floats, Indices, lengths
from ..control.control import Control, Role
from .search import Screening

_EXPLAINED = 200  # Causes are sought for this many of the worst.
# A repair must bring the error down to this many typical errors, and to this share of what it was.
_MENDED, _REMAINING = 6, 1 / 8
_SLIPS = (1, 10, 100, 1000, 10_000, 100_000, 1_000_000)


@dataclass(frozen=True)
class Blunder:
    """`size` is the length of the residual against the model of the sound points.

    It is infinite past the horizon of a projective model.
    """

    row: int
    id: str
    size: float
    cause: str | None
    excluded: bool


def describe_blunders(
    control: Control, points: PointStatistics, rows: Indices, screening: Screening
) -> tuple[Blunder, ...]:
    """The blunders in some rows of the control, in that order."""
    # A blunder that stays in the fit may be a point that the model cannot do without.
    errors = points.loo[rows].T
    if screening.reference:
        by_reference = control.target[:, rows] - screening.reference(control.source[:, rows])
        errors = np.where(np.isnan(errors), by_reference, errors)
    errors = np.where(np.isnan(errors), points.residuals[rows].T, errors)
    sizes = np.nan_to_num(lengths(errors), nan=np.inf, posinf=np.inf).tolist()
    causes = _likely_causes(control, rows, screening)
    return tuple(
        Blunder(row, control.id(row), size, cause, bool(points.roles[row] == Role.excluded))
        for row, size, cause in zip(rows.tolist(), sizes, causes)
    )


def _likely_causes(control: Control, rows: Indices, screening: Screening) -> list[str | None]:
    """For each blunder, the one simple repair that makes it agree with the sound points."""
    causes: list[str | None] = [None] * len(rows)
    reference, worst = screening.reference, rows[:_EXPLAINED]
    if reference is None:
        return causes
    for place, row in enumerate(worst.tolist()):
        names, sources, targets = zip(*_repairs(control, row, worst))
        source, target = np.array(sources).T, np.array(targets).T
        with np.errstate(all="ignore"):
            errors = target - reference(source)
        before, *after = np.nan_to_num(lengths(errors), nan=np.inf).tolist()
        enough = min(_MENDED * screening.typical, _REMAINING * before)
        mended = [name for name, size in zip(names[1:], after) if size <= enough]
        if not source[:, 0].any() and len(source) == 2 and not target[1:, 0].any():
            causes[place] = "zeros stand for missing coordinates"
        elif mended:
            causes[place] = mended[0]
    return causes


def _repairs(control: Control, row: int, others: Indices) -> Iterator[tuple[str, Floats, Floats]]:
    """The point as it is, then as it would be without each common mistake."""
    source, target = control.source[:, row], control.target[:, row]
    yield "", source, target
    for other in others[others != row].tolist():
        cause = f"its id is swapped with that of point {control.id(other)}"
        yield cause, source, control.target[:, other]
    if len(target) == 2:
        yield "x and y are swapped in the target", source, target[::-1]
    if len(source) == 2:
        yield "x and y are swapped in the source", source[::-1], target
    if len(target) == 2:
        yield "x and y are swapped in both source and target", source[::-1], target[::-1]
    else:
        yield "the value has the wrong sign", source, -target
    frames, axes = control.frames, "xy" if len(target) == 2 else ["the value"]
    # Where the frames are nearly parallel, a slip on either side mends the point alike.
    for slip, step, axis in _slips(axes):
        unit = frames.target.unit or frames.error_unit
        yield f"a slip of {slip:,} {unit} in {axis}", source, target + step
    for slip, step, axis in _slips("xy" if len(target) == 2 else ""):
        yield f"a slip of {slip:,} {frames.source_unit} in the source {axis}", source + step, target


def _slips(axes: Sequence[str]) -> Iterator[tuple[int, Floats, str]]:
    for slip, sign in product(_SLIPS, (1, -1)):
        for axis, direction in zip(axes, np.eye(len(axes))):
            yield slip, sign * slip * direction, axis
