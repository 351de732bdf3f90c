"""Pairs of coordinates, and making them from two lists by id."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Floats
from ..errors import ShiftFitError
from ..wording import counted, listed

PIXELS = "pixels"
"""The unit of a source whose x is an image's column, and whose y is minus its row."""


@dataclass(frozen=True, eq=False)
class PointList:
    """Named points in one frame, (2, n). NaN is a missing number."""

    name: str
    ids: Sequence[str]
    points: Floats
    sigma: Floats | None = None
    roles: Sequence[str] | None = None
    heights: Floats | None = None


@dataclass(frozen=True)
class Unmatched:
    """A point that got no partner. `side` is 'source' or 'target'."""

    id: str
    side: str
    reason: str
    x: float
    y: float


@dataclass(frozen=True, eq=False)
class Pairs:
    """Control as imported. `notes` say how it was read, and `warnings` what was left out.

    A source that `is_in_pixels` is the column and minus the row, of an image of `image_size`.
    """

    ids: Sequence[str]
    source: Floats
    target: Floats
    sigma: Floats | None = None
    roles: Sequence[str] | None = None
    source_heights: Floats | None = None
    target_heights: Floats | None = None
    target_crs: str = ""
    is_in_pixels: bool = False
    image_size: tuple[int, int] | None = None
    unmatched: Sequence[Unmatched] = ()
    notes: Sequence[str] = ()
    warnings: Sequence[str] = ()

    @classmethod
    def side_by_side(cls, source: PointList, target: PointList) -> Pairs:
        """The pairs of a list that has both sides in each row. Heights of 0 only fill a format."""
        pairs = cls(source.ids, source.points, target.points, source.sigma, source.roles)
        if any(h is not None and np.nan_to_num(h).any() for h in (source.heights, target.heights)):
            return replace(pairs, source_heights=source.heights, target_heights=target.heights)
        return pairs

    @property
    def complete(self) -> int:
        """The number of pairs that have all four coordinates."""
        return int(np.isfinite(self.source + self.target).all(axis=0).sum())

    @property
    def first(self) -> str:
        """The first pair in words, by which a user can tell that the columns are right."""
        (x, y), (big_x, big_y) = self.source[:, 0].tolist(), self.target[:, 0].tolist()
        source = f"column {x}, row {0 - y}" if self.is_in_pixels else f"easting {x}, northing {y}"
        target = f"easting {big_x}, northing {big_y}"
        if self.source_heights is not None:
            source += f", height {self.source_heights[0]}"
        if self.target_heights is not None:
            target += f", height {self.target_heights[0]}"
        return f"First pair: id {self.ids[0]}, source {source}; target {target}."


def _rows_by_id(points: PointList) -> dict[str, list[int]]:
    rows: dict[str, list[int]] = {}
    for row, name in enumerate(points.ids):
        rows.setdefault(name, []).append(row)
    return rows


def join(
    source: PointList, target: PointList, pair_repeats: bool = False, sigma_ratio: float = 1.0
) -> Pairs:
    """Pair points whose ids are the same text.

    An id that a list uses twice may name two marks, so it is not paired; unless `pair_repeats`
    says that such rows are repeated observations, and the other list has the id once.
    `sigma_ratio` brings the source's sigmas to the unit of the target's.
    """
    ours, theirs = _rows_by_id(source), _rows_by_id(target)
    matches, reasons = [], {"": "no id"}
    for name in {**ours, **theirs}.keys() - {""}:
        counts = sorted(len(rows.get(name, ())) for rows in (ours, theirs))
        if counts[1] > 1 and not (pair_repeats and counts[0] == 1):
            reasons[name] = "repeated"
        elif not counts[0]:
            reasons[name] = "unmatched"
        else:
            matches += [(a, b) for a in ours[name] for b in theirs[name]]
    if not matches:
        raise ShiftFitError(
            f"No id occurs just once in both {source.name} ({listed(list(ours)[:5])}) and "
            f"{target.name} ({listed(list(theirs)[:5])}). Ids are compared as text, so 012 is not "
            "12. Check the id columns."
        )
    a, b = np.array(sorted(matches)).T
    unmatched = [
        Unmatched(name, side, reasons[name], *points.points[:, row].tolist())
        for side, points in (("source", source), ("target", target))
        for row, name in enumerate(points.ids)
        if name in reasons
    ]
    sigmas = [
        points.sigma[rows] * ratio
        for points, rows, ratio in ((source, a, sigma_ratio), (target, b, 1))
        if points.sigma is not None
    ]
    roles = [
        [points.roles[row] for row in rows]
        for points, rows in ((source, a), (target, b))
        if points.roles
    ]
    return Pairs(
        [source.ids[row] for row in a],
        source.points[:, a],
        target.points[:, b],
        np.hypot(*sigmas) if len(sigmas) == 2 else next(iter(sigmas), None),
        [max(both, key=("control", "check", "off").index) for both in zip(*roles)] or None,
        None if source.heights is None else source.heights[a],
        None if target.heights is None else target.heights[b],
        unmatched=unmatched,
        warnings=_complaints(unmatched),
    )


def _complaints(unmatched: Sequence[Unmatched]) -> list[str]:
    groups: dict[tuple[str, str], list[str]] = {}
    for point in unmatched:
        groups.setdefault((point.reason, point.side), []).append(point.id or "(empty)")
    return [
        f"Not paired ({reason}): {counted(len(ids), f'{side} point')}, "
        f"{listed(list(dict.fromkeys(ids)))}."
        for (reason, side), ids in groups.items()
    ]
