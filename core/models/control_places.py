"""The control counts as inside its hull, however it was rounded and whichever way it moves."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats
from ..control.frame import Frame
from ..geometry.hull import Area, distance_outside
from ..geometry.neighbours import distance_to_nearest

_ROUNDING = 0.005  # Metres by which writing a coordinate down may move it.
_MOST_OF_HULL = 1e-4  # Where the unit is not known, that could be a large share of the site.


@dataclass(frozen=True, eq=False)
class ControlPlaces:
    """Source places on or past the hull's edge, within `radius` of which a point is control.

    `farthest` is how far past the hull such a point can lie.
    """

    places: Floats
    radius: float
    farthest: float

    @classmethod
    def of(cls, places: Floats, hull: Area, frame: Frame) -> ControlPlaces:
        """`places` are the marks' sources, and the inverses of their targets."""
        metres = frame.ellipsoid[0] * frame.radians if frame.geographic else frame.unit_size or 1
        radius = min(_ROUNDING / metres, _MOST_OF_HULL * hull.size)
        steps = 2 * radius * np.array([[1, -1, 0, 0], [0, 0, 1, -1]])
        around = distance_outside(hull, (places[:, :, None] + steps[:, None]).reshape(2, -1))
        past = around.reshape(-1, 4).max(axis=1)
        return cls(places[:, past > 0], radius, float(past.max(initial=0)))

    def excuse(self, points: Floats, distance: Floats) -> None:
        """Set to zero the distance past the hull of each point that is control."""
        rows = np.flatnonzero((distance > 0) & (distance <= self.farthest))
        if len(rows):
            distance[rows[distance_to_nearest(points[:, rows], self.places) <= self.radius]] = 0
