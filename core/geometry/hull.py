"""The area in which a model holds: the convex hull of its control, or a curve's range."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Union

import numpy as np
from shapely.geometry import LineString

from ..arrays import (
    EPSILON,
    Floats,
    Indices,
    Mask,
    blocks,
    from_complex,
    lengths,
    read_only,
    to_complex,
)

_SLABS = 2048
_FEW_POINTS = 2000


def line_through(points: Floats) -> LineString:
    """A shapely line: the cheapest geometry that holds many points in shapely 1.8 and 2 alike."""
    return LineString(np.concatenate([points, points[:, :1]], axis=1).T)


def _rounding(points: Floats) -> float:
    """How far arithmetic can push a point of the edge outwards. So far still counts as inside."""
    return float(32 * EPSILON * np.abs(points).max() + 1e-11 * np.ptp(points, axis=1).max())


@cache
def _even_sequence(count: int) -> tuple[Floats, Floats]:
    """A Fibonacci lattice over the unit square."""
    steps = np.arange(count) + 0.5
    return steps / count, np.sqrt(steps * (5**0.5 - 1) / 2 % 1)


@dataclass(frozen=True, eq=False)
class Hull:
    """A convex polygon. `vertices` is (2, m), anticlockwise, and does not repeat the first."""

    vertices: Floats

    def __post_init__(self) -> None:
        read_only(self.vertices)

    @classmethod
    def around(cls, points: Floats, margin: float = 0.0) -> Hull:
        """The hull of the points. Points on a line get a sliver as wide as their rounding."""
        if points.shape[1] > _FEW_POINTS:
            points = points[:, ~cls._core_of(points).surely_contains(points)]
        shape = line_through(points).convex_hull
        least = 4 * _rounding(points) or 1e-9
        if margin or shape.area <= least * shape.length / 4:
            shape = shape.buffer(max(margin, least), cap_style=3, join_style=2).convex_hull
        # GEOS gives a convex hull's ring clockwise and closed.
        return cls(np.ascontiguousarray(np.asarray(shape.exterior.coords)[:0:-1].T))

    @classmethod
    def _core_of(cls, points: Floats) -> Hull:
        """The hull of a sample. What lies well inside it need not go to shapely."""
        return cls.around(points[:, :: points.shape[1] // (_FEW_POINTS // 4)])

    @cached_property
    def ring(self) -> Floats:
        """The vertices with the first repeated."""
        return np.concatenate([self.vertices, self.vertices[:, :1]], axis=1)

    @cached_property
    def edges(self) -> Floats:
        """The vector from each vertex to the next."""
        return self.ring[:, 1:] - self.vertices

    @cached_property
    def bounds(self) -> Floats:
        """[[least x, greatest x], [least y, greatest y]]."""
        return np.array([self.vertices.min(axis=1), self.vertices.max(axis=1)]).T

    @cached_property
    def size(self) -> float:
        """The diagonal of the bounds."""
        return float(np.hypot(*(self.bounds[:, 1] - self.bounds[:, 0])))

    @cached_property
    def tolerance(self) -> float:
        """The distance past the edge that still counts as on it."""
        return _rounding(self.vertices)

    @cached_property
    def _fan(self) -> tuple[Floats, Floats, Floats]:
        """A centre, the spokes from it, and the area swept up to each spoke."""
        centre = self.vertices.mean(axis=1, keepdims=True)
        x, y = spokes = self.ring - centre
        swept = np.zeros(len(x))
        np.cumsum((x[:-1] * y[1:] - y[:-1] * x[1:]) / 2, out=swept[1:])
        return centre, spokes, swept

    @property
    def area(self) -> float:
        """In squared source units."""
        return float(self._fan[2][-1])

    def interior_points(self, count: int) -> Floats:
        """`count` points spread evenly over the inside, however thin or oblique it is."""
        centre, spokes, swept = self._fan
        around, outwards = _even_sequence(count)
        rim = np.array([np.interp(around * swept[-1], swept, axis) for axis in spokes])
        return centre + rim * outwards

    def outline(self, count: int) -> Floats:
        """`count` points at equal steps along the edge."""
        walked = np.concatenate([[0], np.cumsum(lengths(self.edges))])
        stops = _even_sequence(count)[0] * walked[-1]
        return np.array([np.interp(stops, walked, axis) for axis in self.ring])

    def widened(self, buffer: float) -> Hull:
        """The hull plus a buffer, with round corners drawn as short chords."""
        if not buffer:
            return self
        shape = line_through(self.vertices).convex_hull.buffer(buffer, 64)
        return Hull.around(np.asarray(shape.exterior.coords).T)

    @cached_property
    def _slabs(self) -> tuple[Floats, Floats]:
        """For each upright slab, the heights between which it lies wholly inside."""
        x, y = self.vertices
        walls = np.linspace(x.min(), x.max(), _SLABS + 1)
        heights = []
        for chain in (self.edges[0] > 0, self.edges[0] < 0):
            ends = np.flatnonzero(chain | np.roll(chain, 1))
            ends = ends[np.argsort(x[ends])]
            heights.append(np.interp(walls, x[ends], y[ends]))
        floor, roof = heights
        return (
            np.pad(np.maximum(floor[:-1], floor[1:]), 1, constant_values=np.inf),
            np.pad(np.minimum(roof[:-1], roof[1:]), 1, constant_values=-np.inf),
        )

    def surely_contains(self, points: Floats) -> Mask:
        """A table look-up that settles all points but those near or past the edge."""
        floor, roof = self._slabs
        left, right = self.bounds[0]
        slab = points[0] - left
        slab *= _SLABS / (right - left)
        slab += 1
        index = slab.clip(0, _SLABS + 1, out=slab).astype(np.intp)
        return (points[1] > floor.take(index)) & (points[1] < roof.take(index))

    def overshoot(self, points: Floats) -> Floats:
        """The vector to each point from the nearest place in the hull; zero inside."""
        result = np.zeros(points.shape)
        doubtful = np.flatnonzero(~self.surely_contains(points))
        (ex, ey), (x0, y0) = self.edges, self.vertices
        for block in blocks(len(doubtful), 2**16 // len(ex)):
            rows = doubtful[block]
            dx, dy = points[0, rows, None] - x0, points[1, rows, None] - y0
            outside = (ex * dy < ey * dx).any(axis=1)
            along = ((dx * ex + dy * ey) / (ex * ex + ey * ey)).clip(0, 1)
            dx -= along * ex
            dy -= along * ey
            nearest = np.arange(len(rows)), (dx * dx + dy * dy).argmin(axis=1)
            result[:, rows] = np.array([dx[nearest], dy[nearest]]) * outside
        return result

    def breadth_ratio(self, aspect: float = 1.0) -> float:
        """Width over length, with x shortened by `aspect`."""
        corners = to_complex((self.vertices - self._fan[0]) * [[aspect], [1]])
        end = corners[np.abs(corners).argmax()]
        axis = corners[np.abs(corners - end).argmax()] - end
        length, width = np.ptp(from_complex(corners / axis), axis=1)
        return float(width / length)


@dataclass(frozen=True, eq=False)
class Interval:
    """The range of a curve's x: a hull on one axis. `vertices` is [[least, greatest]]."""

    vertices: Floats

    def __post_init__(self) -> None:
        read_only(self.vertices)

    @property
    def bounds(self) -> Floats:
        """[[least, greatest]]."""
        return self.vertices

    @property
    def size(self) -> float:
        """The length."""
        return float(np.ptp(self.vertices))

    @property
    def tolerance(self) -> float:
        """The distance past an end that still counts as on it."""
        return _rounding(self.vertices)

    def interior_points(self, count: int) -> Floats:
        """`count` evenly spread values."""
        return self.vertices[:, :1] + self.size * _even_sequence(count)[0]

    def outline(self, count: int) -> Floats:
        """Both ends."""
        return self.vertices

    def surely_contains(self, points: Floats) -> Mask:
        """Whether each value lies between the ends."""
        return self.overshoot(points)[0] == 0

    def overshoot(self, points: Floats) -> Floats:
        """How far each value lies past the nearer end; zero inside."""
        return points - points.clip(*self.vertices[0])


Area = Union[Hull, Interval]


def area_around(points: Floats) -> Area:
    """The hull of points on two axes, or the span of points on one."""
    if len(points) == 1:
        return Interval(np.array([[points.min(), points.max()]]))
    return Hull.around(points)


def points_outside(area: Area, points: Floats, buffer: float) -> tuple[Indices, Floats, Floats]:
    """The points past the area plus its buffer: their rows, overshoots, and distances past it."""
    doubtful = np.flatnonzero(~area.surely_contains(points))
    if not len(doubtful):
        return doubtful, points[:, :0], np.empty(0)
    overshoot = area.overshoot(points.take(doubtful, axis=1))
    excess = np.sqrt((overshoot**2).sum(axis=0)) - buffer
    out = np.flatnonzero(excess > area.tolerance)
    return doubtful[out], overshoot.take(out, axis=1), excess[out]


def distance_outside(area: Area, points: Floats, buffer: float = 0.0) -> Floats:
    """How far each point lies past the area plus its buffer; zero inside and on the edge."""
    distance = np.zeros(points.shape[1])
    rows, _, distance_of_rows = points_outside(area, points, buffer)
    distance[rows] = distance_of_rows
    return distance
