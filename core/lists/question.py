"""Asking for COLUMNS, with values to paste that the file does not contradict."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from ..arrays import Floats
from ..errors import ShiftFitError
from .layout import PAIR, Layout
from .orientation import FAR, AreaTest, handedness, may_be_degrees, may_be_pixels, may_be_rows
from .pairs import Pairs
from .table import Table

_MOST_SUGGESTED = 4
_FEWEST_PIXELS = 10  # That control spans.
_FIRST = ("easting", "northing")

Reading = tuple[list[Layout], str, Floats, Floats]
"""Layouts, the case in which they are right, and the source and target that they give."""


def question(table: Table, cause: str, suggestions: Sequence[str] = ()) -> ShiftFitError:
    """The request for COLUMNS."""
    header = f"its header is '{','.join(table.header)[:160]}' and " if table.header else ""
    advice = (
        "a word for each column, such as id, x, y or z for one list and src_x or dst_y for pairs"
    )
    if suggestions:
        advice = f"probably {', or '.join(suggestions[:_MOST_SUGGESTED])}"
    return ShiftFitError(
        f"{table.name} can be read in more than one way. {cause}; {header}{table.first_line}. "
        f"Give COLUMNS: {advice}."
    )


def suggestions(layouts: list[Layout], pairs: Pairs, miss: AreaTest) -> list[str]:
    """The readings that give no mirror image and, if any does, lie in the CRSs' areas of use."""
    readings = list(_readings(layouts, pairs.source, pairs.target))
    if (
        not layouts[0].has_direction
        and "dst" not in layouts[0].named
        and may_be_pixels(pairs.target)
    ):
        turned = [
            ([layout], f"the target comes first and {case}", source, target)
            for (layout,), case, source, target in _readings(
                [layouts[0].turned()], pairs.target, pairs.source
            )
        ]
        is_likely = may_be_pixels(pairs.source) and not may_be_degrees(pairs.source)
        readings = readings + turned[:2] if is_likely else turned[:2] + readings
    readings = [each for each in readings if handedness(*each[2:]) >= 0]
    placed = [each for each in readings if max(map(miss, PAIR, each[2:])) <= FAR]
    return [f"{';'.join(map(str, each))} if {case}" for each, case, *_ in placed or readings]


def _readings(layouts: list[Layout], source: Floats, target: Floats) -> Iterator[Reading]:
    """The layouts under each axis order that is open, and with the source in pixels."""
    of_source, of_target = layouts[0], layouts[-1]
    if "src" not in of_source.named and may_be_rows(source) and _is_wide(source):
        flipped = source * [[1], [-1]]
        if handedness(source, target) <= 0:
            case = "the source is an image with rows counted downwards"
            yield [of_source.in_pixels(), *layouts[1:]], case, flipped, target
    for firsts in ((0, 0), (1, 1), (1, 0), (0, 1)):
        sides = list(zip(PAIR, (of_source, of_target), firsts))
        swaps = [side for side, layout, first in sides if layout.is_north_first(side) != first]
        is_mixed = firsts[0] != firsts[1]
        is_open = not of_source.named and not of_target.named
        if any(side in swaps and side in layout.named for side, layout, _ in sides) or (
            is_mixed and is_open and handedness(source, target) == 0
        ):
            continue
        case = f"the {_FIRST[firsts[0]]} comes first"
        if is_mixed:
            case += f" in the source and the {_FIRST[firsts[1]]} in the target"
        yield (
            [layout.swapped(*swaps) for layout in layouts],
            case,
            source[::-1] if "src" in swaps else source,
            target[::-1] if "dst" in swaps else target,
        )


def _is_wide(points: Floats) -> bool:
    known = points[:, np.isfinite(points).all(axis=0)]
    return bool(np.ptp(known, axis=1).max() >= _FEWEST_PIXELS)
