"""Reducing control to what the estimators fit, and restoring what they find.

Longitude and latitude are projected to a local plane, and a base grid is taken off the values of a
surface (remove-restore). All that lies between the two steps works in plane coordinates.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..arrays import Floats, Indices, lengths
from ..errors import ShiftFitError
from ..geometry.hull import Area, area_around
from ..geometry.local_plane import LocalPlane
from ..geometry.mapping import Chain, Mapping, Sum
from ..geometry.polynomial import Polynomial
from .control import Control, Role
from .frame import Frame, Frames

_WIDEST = 3.3e6
"""In metres: 30 degrees of arc. No local plane suits control that is mostly further out."""
_POLAR = 85 / 180  # Of half a turn. Nearer to a pole, no map is drawn in plain degrees.
_SAME_ORIGIN = 0.1  # Degrees. No two datums differ by more, unless their prime meridians do.


@dataclass(frozen=True, eq=False)
class Angles:
    """One side of the control that is in longitude and latitude.

    Its longitudes run without a jump round `meridian`. `written_round` is the middle of the range
    in which the user writes them, if the control lies across that range's end.
    """

    frame: Frame
    meridian: float
    written_round: float | None
    plane: Mapping

    @classmethod
    def of(cls, frame: Frame, points: Floats, other: Angles | None = None) -> Angles | None:
        """None for a side in lengths. Medians place the plane, so that no blunder does."""
        if not frame.geographic or len(points) < 2 or not points.size:
            return None
        longitudes, half, written_round = np.sort(points[0]), frame.turn / 2, None
        jumps = np.flatnonzero(np.diff(longitudes) > half)
        if len(jumps):
            written_round = 0.0 if longitudes[0] < 0 else half
            longitudes[: jumps[0] + 1] += frame.turn
        elif np.ptp(longitudes) > half and np.abs(points[1]).min() > _POLAR * half:
            raise ShiftFitError(
                "The control surrounds a pole, where longitudes have no hull. Project it to a "
                "polar CRS first, such as EPSG:3031 or EPSG:3995."
            )
        meridian = float(longitudes.min() + longitudes.max()) / 2
        middle = np.array([[np.median(longitudes)], [np.median(points[1])]])
        origin = np.round(middle[:, 0] * math.degrees(frame.radians), 4)
        if other and isinstance(other.plane, LocalPlane):
            # One origin for both sides makes the shift and rotation those between the datums.
            shared = np.array([other.plane.longitude, other.plane.latitude])
            origin = shared if np.abs(shared - origin).max() < _SAME_ORIGIN else origin
        longitude, latitude = float(origin[0]), float(origin[1].clip(-89.9, 89.9))
        plane: Mapping = LocalPlane(longitude, latitude, *frame.ellipsoid, frame.radians)
        if np.median(lengths(plane(points))) > _WIDEST or np.ptp(longitudes) > 1.5 * half:
            metres = np.eye(2) * frame.ellipsoid[0] * frame.radians
            plane = Polynomial.linear(middle, metres, np.zeros((2, 1)))
        return cls(frame, meridian, written_round, plane)

    def require_on_globe(self, points: Floats) -> None:
        """Refuse points that are no longitudes and latitudes."""
        is_off = (np.abs(points) > [[2 * self.frame.turn], [self.frame.turn / 4]]).any(axis=0)
        if is_off.any():
            x, y = points[:, is_off.argmax()]
            raise ShiftFitError(
                f"The model takes longitude and latitude, and the point ({x:.10g}, {y:.10g}) is "
                "none. Check the data's CRS, and that INVERSE is right."
            )

    def unwrapped(self, points: Floats) -> Floats:
        """The points with longitudes that run without a jump over the control."""
        return self.frame.near(points, self.meridian)

    def as_written(self, points: Floats) -> Floats:
        """The points with longitudes in the range that the control's are in."""
        if self.written_round is None:
            return points
        return self.frame.near(points, self.written_round)


@dataclass(frozen=True, eq=False)
class Reduction:
    """`source` and `target` are None for a side in lengths."""

    given: Control
    source: Angles | None
    target: Angles | None
    base: Mapping | None

    @classmethod
    def of(cls, control: Control, base: Mapping | None = None) -> Reduction:
        """The reduction of some control, and of a surface's base grid."""
        frames = control.frames
        if not frames.geographic:
            return cls(control, None, None, base)
        rows = np.flatnonzero(np.isin(control.roles, (Role.control, Role.excluded)))
        source = Angles.of(frames.source, control.source[:, rows])
        return cls(control, source, Angles.of(frames.target, control.target[:, rows], source), base)

    @cached_property
    def control(self) -> Control:
        """The control as the estimators see it."""
        given = self.given
        if not (self.source or self.target or self.base):
            return given
        frames = Frames(
            _plane_frame(given.frames.source) if self.source else given.frames.source,
            _plane_frame(given.frames.target) if self.target else given.frames.target,
        )
        source, target = self.positions(given.source), self.values(given.target, given.source)
        return replace(given, source=source, target=target, frames=frames)

    def unwrapped(self, points: Floats) -> Floats:
        """Source points, with longitudes as the hull has them."""
        return self.source.unwrapped(points) if self.source else points

    def positions(self, points: Floats) -> Floats:
        """Source points, reduced."""
        return self.source.plane(self.unwrapped(points)) if self.source else points

    def values(self, results: Floats, points: Floats) -> Floats:
        """The targets or values of source points, reduced."""
        if self.target:
            return self.target.plane(self.target.unwrapped(results))
        return results - self.base(self.unwrapped(points)) if self.base else results

    def area(self, rows: Indices) -> Area:
        """The hull of some rows, in the source's own coordinates."""
        return area_around(self.unwrapped(self.given.source.take(rows, axis=1)))

    def in_frames(self, mapping: Mapping) -> Mapping:
        """A mapping between the planes, as one between the frames."""
        steps = (
            self.source.plane if self.source else None,
            mapping,
            self.target.plane.exact_inverse if self.target else None,
        )
        return Chain(tuple(filter(None, steps))) if self.source or self.target else mapping

    def restore(self, mapping: Mapping) -> Mapping:
        """A mapping that was fitted to the reduced control, as one for the given control."""
        return Sum((self.in_frames(mapping), self.base)) if self.base else self.in_frames(mapping)


def _plane_frame(frame: Frame) -> Frame:
    return replace(frame, unit="m", unit_size=1.0, geographic=False)
