"""The report's tables of points. Each column has a fixed number of decimals."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ..accuracy.check import Check
from ..accuracy.residuals import W_CRITICAL, PointStatistics
from ..arrays import Floats, Indices, Mask, lengths
from ..control.control import Control, Role
from ..fitting.result import Fit
from .shown import past_limit

MOST_LISTED = 200
_LONGEST_ID = 80
_MOST_DECIMALS = 12  # Values that need more, or have more digits before the point, get exponents.
_PAST_LIMIT = "over limit"
_COORDINATES = {"transformation": "x y X Y", "surface": "x y value", "curve": "x y"}


@dataclass(frozen=True)
class Row:
    """`note` names the limits that the point exceeds."""

    id: str
    role: str
    cells: tuple[str, ...]
    note: str


@dataclass(frozen=True)
class PointTable:
    """`header` names the rows' cells. `unlisted` counts the points left out for lack of room."""

    header: list[str]
    rows: list[Row]
    unlisted: int


def control_table(fit: Fit) -> PointTable:
    """All rows but the check points, with the figures of their reliability."""
    points, unit = fit.points, fit.model.frames.error_unit
    rows = np.flatnonzero(points.roles != Role.check)
    decimals = _error_decimals(fit.control, points)
    reliability = {
        f"left out ({unit})": (lengths(points.loo.T), decimals),
        "redundancy": (points.redundancy, 2),
        "w-test": (points.w_test, 2),
        f"MDB ({unit})": (points.mdb, decimals),
    }
    notes = {_PAST_LIMIT: past_limit(fit), "w-test": points.w_test > W_CRITICAL}
    return _table(fit.control, points, rows, reliability, notes)


def check_table(check: Check, fit: Fit | None = None) -> PointTable:
    """The check points; those of a fit are held against its limit for one point too."""
    uncounted = np.ones(check.control.size, bool)
    uncounted[check.counted] = False
    notes = {"not counted": uncounted, _PAST_LIMIT: past_limit(fit or check)}
    return _table(check.control, check.points, check.rows, {}, notes)


def _table(
    control: Control,
    points: PointStatistics,
    among: Indices,
    more: Mapping[str, tuple[Floats, int]],
    notes: Mapping[str, Mask],
) -> PointTable:
    """`more` holds further columns, each with its decimals."""
    rows, unit = _listed(among, points), control.frames.error_unit
    names = iter(_COORDINATES[control.kind].split())
    columns = {}
    for side in (control.source[:, rows], control.target[:, rows]):
        decimals = _written_decimals(side)
        columns.update({next(names): _fixed(axis, decimals) for axis in side})
    decimals, residuals = _error_decimals(control, points), points.residuals[rows].T
    for name, axis in zip(("res x", "res y") if len(residuals) == 2 else ("res",), residuals):
        columns[f"{name} ({unit})"] = _fixed(axis, decimals)
    columns.update({name: _fixed(values[rows], places) for name, (values, places) in more.items()})
    listed = [
        Row(
            control.id(row)[:_LONGEST_ID],
            Role(points.roles[row]).name,
            cells,
            ", ".join(note for note, applies in notes.items() if applies[row]),
        )
        for row, cells in zip(rows.tolist(), zip(*columns.values()))
    ]
    return PointTable(list(columns), listed, len(among) - len(rows))


def _listed(rows: Indices, points: PointStatistics) -> Indices:
    """All the rows in their order or, if they are many, the worst, worst first."""
    if len(rows) <= MOST_LISTED:
        return rows
    sizes = np.fmax(lengths(points.loo[rows].T), lengths(points.residuals[rows].T))
    return rows[np.argsort(-np.nan_to_num(sizes))[:MOST_LISTED]]


def _decimals_for(size: float, digits: int) -> int:
    """The decimals that show a size with some significant digits."""
    return max(0, digits - 1 - math.floor(math.log10(size))) if size > 0 else 0


def _finest_decimals(values: Floats) -> int:
    """For computed numbers: a ten-millionth of their spread, and at least 0.1 mm in metres."""
    complete = values[:, np.isfinite(values).all(axis=0)]
    spread = float(np.ptp(complete, axis=1).max()) if complete.size else 0.0
    return max(4, _decimals_for(spread, 8))


def _written_decimals(values: Floats) -> int:
    """As many decimals as the user wrote."""
    known, finest = values[np.isfinite(values)], _finest_decimals(values)
    for decimals in range(finest):
        # A difference of two written numbers is a little off, in doubles.
        if np.allclose(known.round(decimals), known, rtol=0, atol=10.0 ** -(finest + 1)):
            return decimals
    return finest


def _error_decimals(control: Control, points: PointStatistics) -> int:
    """Two digits of the usual error. Errors that are only the rounding of doubles show as zeros."""
    sizes = np.fmax(lengths(points.loo.T), lengths(points.residuals.T))
    usual = float(np.median(sizes[np.isfinite(sizes)]))
    finest = 4 if control.frames.target.geographic else _finest_decimals(control.target)
    return min(_decimals_for(usual, 2), finest + 1) if usual else finest


def _fixed(values: Floats, decimals: int) -> list[str]:
    largest = np.abs(values[np.isfinite(values)]).max(initial=0)
    if decimals > _MOST_DECIMALS or largest >= 10.0**_MOST_DECIMALS:
        style = ".6e"
    else:
        style, values = f".{decimals}f", values.round(decimals) + 0.0  # Adding 0 turns -0 into 0.
    return [format(value, style) if math.isfinite(value) else "" for value in values.tolist()]
