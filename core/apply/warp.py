"""The geometry of a raster warp: its extent, its valid area, and where each pixel comes from."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import cast

import numpy as np

from ..arrays import Floats, Mask, expand, lengths
from ..errors import ShiftFitError
from ..geometry.hull import Hull, distance_outside, line_through
from ..geometry.pixel_grid import PixelGrid
from .transformer import Transformer

MAX_PIXELS = 4e9

_OUTLINE = 4000
# Pixels by which a mesh may err. The mesh that is used is twice as fine, so errs a quarter as much.
_TOLERANCE, _CORRECTED_TOLERANCE = 0.015, 0.1
_INSET = 0.02


@dataclass(frozen=True)
class Mesh:
    """The input pixel, (2, rows, columns), of the output pixels at `offset` + i `step`."""

    nodes: Floats
    offset: float
    step: int
    tolerance: float

    @property
    def threshold(self) -> float:
        """The error threshold under which GDAL's shortcut along the rows is safe; else 0.

        The shortcut tests only the middle of a stretch, which finds the worst error of a parabola
        and misses that of an S. So it is allowed only where every row is nearly a parabola.
        """
        rows = self.nodes.reshape(-1, self.nodes.shape[2]).T
        along = np.vander(np.linspace(-1, 1, len(rows)), 3)
        stray = np.abs(rows - along @ np.linalg.lstsq(along, rows, rcond=None)[0]).max()
        return self.tolerance / 2 if stray < self.tolerance / 4 else 0.0

    def at(self, pixels: Floats) -> Floats:
        """Interpolate as GDAL does, bilinearly."""
        cells = (pixels - self.offset) / self.step
        (x, y), (u, v) = cells.astype(np.intp), cells % 1
        upper, lower = (
            self.nodes[:, r, x] * (1 - u) + self.nodes[:, r, x + 1] * u for r in (y, y + 1)
        )
        return upper * (1 - v) + lower * v


@dataclass(frozen=True, eq=False)
class Warp:
    """A transformation applied to the raster on `grid`."""

    transformer: Transformer
    grid: PixelGrid
    resolution: float | None = None

    @property
    def _clips(self) -> bool:
        return not self.transformer.keeps_outside

    def _map(self, points: Floats, to_source: bool, buffer: float) -> Floats:
        """The model in either direction. Where results are void, the fallback serves."""
        model, outside = self.transformer.model, self.transformer.outside
        if to_source:
            return model.inverse(buffer).solve(points, outside)[0]
        return model.formula(points) if outside == "extrapolate" else model.joined(points, buffer)

    def _to_output(self, points: Floats) -> Floats:
        return self._map(points, self.transformer.inverse, self.transformer.buffer)

    @cached_property
    def _image(self) -> Floats:
        """The edge of the whole input, in the output's frame."""
        return self._to_output(_along(Hull.around(self.grid.corners())))

    @cached_property
    def valid_ring(self) -> Floats:
        """The edge of the output's pixels that get a value."""
        transformer, frame = self.transformer, Hull.around(self.grid.corners(_INSET))
        if transformer.outside != "skip":
            return self._to_output(_along(frame))
        area = cast(Hull, transformer.model.hull).widened(transformer.buffer)
        if not transformer.inverse:
            return self._to_output(_along(Hull.around(_overlap(frame.vertices, area.vertices))))
        # The hull is in the output's frame, where the input's edge is curved.
        return _overlap(self._to_output(_along(frame)), area.vertices)

    @cached_property
    def natural_size(self) -> float:
        """The output pixel that covers as much ground as an input pixel does in the valid area."""
        there = self.valid_ring
        here = self._map(there, not self.transformer.inverse, self.transformer.buffer)
        return self.grid.pixel_size * math.sqrt(_area(there) / _area(here))

    @cached_property
    def output(self) -> PixelGrid:
        """The output's grid, which holds the whole input."""
        edges = np.concatenate([self._image, self.valid_ring], axis=1)
        return PixelGrid.covering(edges, self.resolution or self.natural_size, MAX_PIXELS)

    @property
    def scale(self) -> float:
        """The output pixels to an input pixel, where those are fewer."""
        return min(1.0, self.natural_size / self.output.pixel_size)

    def valid_pixels(self, window: PixelGrid) -> Mask:
        """Which pixels of a window have their centres in the valid area, (rows, columns)."""
        x, y = window.to_pixels(np.hstack([self.valid_ring, self.valid_ring[:, :1]])) - 0.5
        rows = np.ceil(y).clip(0, window.height).astype(np.intp)
        counts = np.abs(np.diff(rows))
        edge, row = (
            np.repeat(np.arange(len(counts)), counts),
            expand(np.minimum(rows[:-1], rows[1:]), counts),
        )
        crossing = x[edge] + (row - y[edge]) * np.diff(x)[edge] / np.diff(y)[edge]
        # Along each row, inside and outside alternate at the crossings.
        switches = np.sort(
            row * window.width + np.ceil(crossing).clip(0, window.width).astype(np.intp)
        )
        stretches = np.diff(switches, prepend=0, append=window.width * window.height)
        return np.repeat(np.arange(len(stretches)) % 2 == 1, stretches).reshape(window.height, -1)

    @cached_property
    def _step(self) -> int:
        span = np.ptp(self.output.to_pixels(self.valid_ring), axis=1).max()
        return int(2 ** min(max(math.floor(math.log2(max(span, 1) / 64)), 0), 5))

    @cached_property
    def _regions(self) -> tuple[Hull, Hull]:
        """Round the valid area: where the mesh must be right, and where its nodes must be."""
        ring = self.valid_ring
        return Hull.around(ring), Hull.around(ring, 1.5 * self._step * self.output.pixel_size)

    def _sources(self, points: Floats) -> Floats:
        """The input pixels of places on the output. Far from the valid area, roughly."""
        transformer, fallback = self.transformer, self.transformer.model.fallback
        result = fallback(points) if transformer.inverse else fallback.linear_inverse(points)
        near = distance_outside(self._regions[1], points) == 0
        # The mesh's nodes just outside the valid area must continue the model smoothly.
        in_source = self.output.pixel_size
        if not transformer.inverse:
            in_source *= self.grid.pixel_size / self.natural_size
        buffer = transformer.buffer + 3 * self._step * in_source * self._clips
        result[:, near] = self._map(points[:, near], not transformer.inverse, buffer)
        return self.grid.to_pixels(result)

    def mesh(self, window: PixelGrid) -> Mesh:
        """A mesh over a window of the output, refined until interpolating it is accurate."""
        correction, step = self.transformer.model.correction, self._step
        tolerance = _CORRECTED_TOLERANCE if correction else _TOLERANCE
        tolerance *= min(1, self.output.pixel_size / self.natural_size) ** 0.5
        marks = np.empty((2, 0))
        if correction:
            # The sharpest detail is at the marks, and may lie between all nodes.
            marks = window.to_pixels(self._marks)
            marks = marks[
                :, ((marks > 0) & (marks < [[window.width], [window.height]])).all(axis=0)
            ]
        while True:
            sides = (math.ceil(n / step / 2) * 2 + 3 for n in (window.width, window.height))
            pixels = np.array(np.meshgrid(*(0.5 + (np.arange(n) - 1.0) * step for n in sides)))
            places = window.to_ground(pixels.reshape(2, -1))
            fine = Mesh(self._sources(places).reshape(pixels.shape), 0.5 - step, step, tolerance)
            if step == 1:
                return fine
            coarse = Mesh(fine.nodes[:, ::2, ::2], fine.offset, 2 * step, tolerance)
            tried = np.concatenate([pixels[:, :-1, :-1].reshape(2, -1), marks], axis=1)
            truth = np.concatenate(
                [fine.nodes[:, :-1, :-1].reshape(2, -1), self._sources(window.to_ground(marks))],
                axis=1,
            )
            suspect = lengths(coarse.at(tried) - truth) > tolerance
            if not self._matters(window, tried[:, suspect], coarse):
                return fine
            step //= 2

    def _matters(self, window: PixelGrid, pixels: Floats, coarse: Mesh) -> bool:
        """Whether any of these pixels is valid and lies in a cell whose nodes are all true."""
        valid, near = self._regions
        corner = coarse.offset + np.floor((pixels - coarse.offset) / coarse.step) * coarse.step
        sound = distance_outside(valid, window.to_ground(pixels)) == 0
        for shift in ([[0], [0]], [[0], [1]], [[1], [0]], [[1], [1]]):
            nodes = window.to_ground(corner + np.array(shift) * coarse.step)
            sound &= distance_outside(near, nodes) == 0
        return bool(sound.any())

    @cached_property
    def _marks(self) -> Floats:
        model = self.transformer.model
        positions = model.correction.positions if model.correction else np.empty((2, 0))
        return positions if self.transformer.inverse else model.formula(positions)


def overshoot(transformer: Transformer, grid: PixelGrid) -> float:
    """How far a raster's pixels reach past the hull plus buffer."""
    edge = _along(Hull.around(grid.corners(0.5)))
    return float(
        transformer.model.evaluate(edge, transformer.backward, "skip", transformer.buffer)[1].max()
    )


def _along(hull: Hull) -> Floats:
    """Many points along a hull's edge, in order, its corners among them."""
    counts = np.ceil(lengths(hull.edges) / lengths(hull.edges).sum() * _OUTLINE).astype(np.intp)
    shares = np.concatenate([np.arange(count) / count for count in counts])
    return np.repeat(hull.vertices, counts, axis=1) + np.repeat(hull.edges, counts, axis=1) * shares


def _area(ring: Floats) -> float:
    x, y = ring - ring[:, :1]
    return abs(float(x @ np.roll(y, -1) - y @ np.roll(x, -1))) / 2


def _overlap(ring: Floats, convex: Floats) -> Floats:
    """The edge of what a polygon and a convex one share."""
    from shapely.geometry import Polygon

    shared = Polygon(ring.T).buffer(0).intersection(line_through(convex).convex_hull)
    if not shared.area:
        raise ShiftFitError(
            "No part of the raster lies inside the model's hull. Check that the model was made for "
            "this raster; for a plain scan, source y is minus the row."
        )
    rings = [
        np.asarray(part.exterior.coords).T
        for part in getattr(shared, "geoms", [shared])
        if part.area
    ]
    # Separate parts are joined by a line that is walked there and back, and so encloses nothing.
    return np.concatenate([np.hstack([ring, rings[0][:, :1]]) for ring in rings], axis=1)
