"""A model inside its hull, joined without a jump to its fallback outside.

At a point p, at the distance d from the nearest place e on the edge:

    result = fallback(p) + (mapping(e) - fallback(e)) s(1 - d / width),   s(t) = t² (3 - 2 t)
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from ..arrays import Floats
from ..geometry.hull import Area, Hull, points_outside
from ..geometry.mapping import Mapping
from .folds import area_scale

_GAPS_WIDE = 6  # Fading a gap over this many times its size changes the scale by a quarter at most.
_MOST_DOUBLINGS = 8
_TRIED_SHARES = (0.001, 0.15, 0.3, 0.5, 0.7)  # Of the width, where the join is searched for folds.


@dataclass(frozen=True, eq=False)
class Join:
    """The edge is that of the hull plus `buffer`."""

    mapping: Mapping
    fallback: Mapping
    hull: Area
    buffer: float

    def __call__(self, points: Floats) -> Floats:
        """The results at (axes, n) points, wherever they lie."""
        return self._joined(points, None)

    @cached_property
    def width(self) -> float:
        """How far past the edge the fallback is reached: far enough that the join does not fold."""
        width = (self.hull.size + 2 * self.buffer) / 4 or 1.0
        back = self.fallback.exact_inverse
        if not back or not isinstance(self.hull, Hull):
            return width
        edge = self.hull.outline(256)
        width = max(width, _GAPS_WIDE * float(np.abs(back(self.mapping(edge)) - edge).max()))
        widths = (width * 2**doublings for doublings in range(_MOST_DOUBLINGS))
        return next((tried for tried in widths if not self._folds(self.hull, tried)), width)

    def _folds(self, hull: Hull, width: float) -> bool:
        rings = [hull.widened(self.buffer + share * width).outline(500) for share in _TRIED_SHARES]
        probes = np.concatenate(rings, axis=1)
        joined = area_scale(partial(self._joined, width=width), probes, hull)
        return bool((joined * area_scale(self.fallback, probes, hull) <= 0).any())

    def _joined(self, points: Floats, width: float | None) -> Floats:
        out, overshoot, distance = points_outside(self.hull, points, self.buffer)
        if not len(out):
            return self.mapping(points)
        beyond, edge = points.take(out, axis=1), points.copy()
        edge[:, out] -= overshoot * (distance / (distance + self.buffer))
        result = self.mapping(edge)
        gap = result.take(out, axis=1) - self.fallback(edge.take(out, axis=1))
        left = np.maximum(1 - distance / (width or self.width), 0)
        result[:, out] = self.fallback(beyond) + gap * left * left * (3 - 2 * left)
        return result
