"""Where a transformation puts a raster: its outline, the part that gets values, and its pixels."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

import numpy as np

from ..arrays import Floats, lengths
from ..errors import OutsideError
from ..geometry.hull import Hull, line_through
from ..geometry.local_plane import LocalPlane
from ..geometry.pixel_grid import PixelGrid
from ..models.model import Model
from .transformer import Transformer

FARTHEST = 4
"""A photograph is cut off this many times as far from the camera as its farthest control.

There a pixel covers 64 times as much ground.
"""

_OUTLINE_POINTS = 4000
# The valid area ends this many pixels inside the raster's edge, so that no pixel in it is drawn
# from past the edge through the error of the mesh.
_INSET = 0.02
# Where pixels differ much in size, the output still has at most this many for each of the input.
_MOST_OVERSAMPLING = 4.0
_NEARLY_SQUARE = 1.1  # Pixels whose sides differ by less than this ratio are made square.


@dataclass(frozen=True, eq=False)
class Footprint:
    """The raster on `grid` under a transformation. A ring is a polygon's edge, (2, n)."""

    transformer: Transformer
    grid: PixelGrid

    @classmethod
    def of(cls, transformer: Transformer, grid: PixelGrid) -> Footprint:
        """The footprint of a raster whose longitudes may be a whole turn from the control's."""
        centre = grid.corners().mean(axis=1, keepdims=True)
        turns = float((unwrapped(transformer.model, centre, transformer.inverse) - centre)[0, 0])
        left, *rest = grid.transform
        return cls(transformer, replace(grid, transform=(left + turns, *rest)))

    def to_output(self, points: Floats) -> Floats:
        """From the input's frame to the output's, also where the transformer gives no result."""
        return self._map(points, self.transformer.inverse)

    def to_input(self, points: Floats) -> Floats:
        """The way back."""
        return self._map(points, not self.transformer.inverse)

    def has_inputs(self, points: Floats) -> bool:
        """Whether the way back passes no horizon, for all these places in the output's frame."""
        fallback = self.transformer.model.fallback
        back = fallback if self.transformer.inverse else fallback.exact_inverse
        return not back or bool(np.isfinite(back(points)).all())

    def _map(self, points: Floats, inverse: bool) -> Floats:
        """Longitudes run on past 180, so that the raster stays in one piece."""
        model, buffer = self.transformer.model, self.transformer.buffer
        outside = "extrapolate" if self.transformer.outside == "extrapolate" else "fallback"
        if not self._is_world_map:
            result = model.evaluate(points, inverse, outside, buffer)[0]
            return unwrapped(model, result, on_target=not inverse)
        if inverse:
            return model.inverse(buffer).solve(points, outside)[0]
        if outside == "extrapolate":
            return model.formula(points)
        return model.with_fallback(points, buffer)

    @cached_property
    def _is_world_map(self) -> bool:
        """Whether the output's degrees were fitted as a plane, for control too wide for any other.

        The margins of such a sheet may reach past the poles, and span more than a whole turn.
        """
        sides = self.transformer.model.reduction
        is_flat = sides.target is not None and not isinstance(sides.target.plane, LocalPlane)
        return is_flat and not sides.source and not self.transformer.inverse

    @cached_property
    def visible(self) -> Hull:
        """The input, less what lies near or past a horizon."""
        whole = Hull.around(self.grid.corners(_INSET))
        if not self.meets_horizon:
            return whole
        corners, next_corners = whole.vertices, whole.ring[:, 1:]
        start, end = self._clearance(corners), self._clearance(next_corners)
        cut = (start < 0) != (end < 0)
        crossings = corners[:, cut] + whole.edges[:, cut] * start[cut] / (start - end)[cut]
        if not cut.any():
            raise no_overlap()
        return Hull.around(np.hstack([corners[:, start >= 0], crossings]))

    @property
    def meets_horizon(self) -> bool:
        """Whether a part of the input is too far away to be drawn."""
        return bool((self._clearance(self.grid.corners()) < 0).any())

    def _clearance(self, points: Floats) -> Floats:
        """A linear function of the input's places, which is negative too near the horizon."""
        model, inverse = self.transformer.model, self.transformer.inverse
        mapping = model.fallback.exact_inverse if inverse else model.mapping
        horizon = mapping.horizon if mapping else None
        if not horizon:
            return np.ones(points.shape[1])
        control = model.formula(model.hull.vertices) if inverse else model.hull.vertices
        # a x + b y + c falls to 0 at the horizon, as 1 over the distance from the camera.
        slope, constant = np.array(horizon[:2]), horizon[2]
        return slope @ points + constant - (slope @ control + constant).min() / FARTHEST

    def _pixel_sides(self, points: Floats) -> Floats:
        """What the next column and the next row add to the output's x and y, (2, 2, n)."""
        pixels, start = self.grid.to_pixels(points), self.to_output(points)
        steps = np.eye(2)[..., None]
        return np.array([self.to_output(self.grid.to_ground(pixels + s)) - start for s in steps])

    @cached_property
    def outline(self) -> Floats:
        """The ring round the whole input, in the output's frame."""
        whole = self.visible if self.meets_horizon else Hull.around(self.grid.corners())
        return self.to_output(along(whole))

    @cached_property
    def valid_ring(self) -> Floats:
        """The ring round the output's pixels that get a value."""
        transformer, visible = self.transformer, self.visible
        if transformer.outside != "skip":
            return self.to_output(along(visible))
        area = cast(Hull, transformer.model.hull).widened(transformer.buffer)
        if transformer.inverse:
            # The hull is in the output's frame, where the input's edge is curved.
            return _overlap(self.to_output(along(visible)), area.vertices)
        return self.to_output(along(Hull.around(_overlap(visible.vertices, area.vertices))))

    @cached_property
    def input_ring(self) -> Floats:
        """The same ring in the input's frame."""
        return self.to_input(self.valid_ring)

    @cached_property
    def area_ratio(self) -> float:
        """The valid area in the output over that in the input, each in its own units."""
        return abs(signed_area(self.valid_ring) / signed_area(self.input_ring))

    @cached_property
    def _usual_sides(self) -> Floats:
        return self._pixel_sides(Hull.around(self.input_ring).interior_points(101))

    @cached_property
    def pixel_size(self) -> tuple[float, float]:
        """The sides of the north-up pixel that keeps the detail of the median input pixel.

        A step of one such pixel, along either axis, is a step of one pixel in the input.
        """
        (a, b), (c, d) = self._usual_sides
        sizes = np.median(np.abs(a * d - b * c) / [np.hypot(b, d), np.hypot(a, c)], axis=1)
        if sizes.max() < _NEARLY_SQUARE * sizes.min():
            sizes[:] = math.sqrt(sizes.prod())
        oversampling = self.area_ratio * self.grid.pixel_size**2 / sizes.prod()
        across, down = (sizes * math.sqrt(max(1, oversampling / _MOST_OVERSAMPLING))).tolist()
        return across, down

    def scales(self, output: PixelGrid) -> Floats:
        """The output pixels that a step of one input column, and of one input row, passes."""
        size = np.abs([[output.transform[1]], [output.transform[5]]])
        return np.median(lengths(self._usual_sides / size), axis=1)


def unwrapped(model: Model, points: Floats, on_target: bool) -> Floats:
    """Points on one side of a model, with any longitudes in the turn nearest to its control."""
    angles = model.reduction.target if on_target else model.reduction.source
    return angles.unwrapped(points) if angles else points


def along(hull: Hull, count: int = _OUTLINE_POINTS) -> Floats:
    """About `count` points along a hull's edge, in order, its corners among them."""
    sides = lengths(hull.edges)
    counts = np.ceil(sides / sides.sum() * count).astype(np.intp)
    shares = np.concatenate([np.arange(n) / n for n in counts])
    return np.repeat(hull.vertices, counts, axis=1) + np.repeat(hull.edges, counts, axis=1) * shares


def signed_area(ring: Floats) -> float:
    """The area inside a ring, by the shoelace formula. It is negative for a clockwise one."""
    x, y = ring - ring[:, :1]
    return float(x @ np.roll(y, -1) - y @ np.roll(x, -1)) / 2


def no_overlap() -> OutsideError:
    """The refusal of a raster that would come out empty."""
    return OutsideError(
        "No part of the raster lies inside the model's hull. Check that the model was made for "
        "this raster, and that INVERSE is right."
    )


def _overlap(ring: Floats, convex: Floats) -> Floats:
    """The ring round what a polygon and a convex one share."""
    from shapely.geometry import Polygon

    shared = Polygon(ring.T).buffer(0).intersection(line_through(convex).convex_hull)
    if not shared.area:
        raise no_overlap()
    parts = getattr(shared, "geoms", [shared])
    rings = [np.asarray(part.exterior.coords).T for part in parts if part.area]
    # Separate parts are joined by a line that is walked there and back, and so encloses nothing.
    return np.concatenate([np.hstack([ring, rings[0][:, :1]]) for ring in rings], axis=1)
