"""The geometry of a raster warp: which output pixels get a value, and where each comes from.

The model is solved backwards only at the nodes of a mesh, and interpolated bilinearly in between.
The mesh is halved until a mesh twice as coarse would be good enough.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Floats, Mask, expand, lengths
from ..geometry.hull import Hull, distance_outside
from ..geometry.pixel_grid import PixelGrid, Window
from .footprint import Footprint

MAX_PIXELS = 4e9

# Pixels by which the coarser mesh may err; the one in use errs a quarter as much. A mapping with
# knots bends sharply at each, and would need a very fine mesh to meet the first.
_TOLERANCE, _TOLERANCE_WITH_KNOTS = 0.015, 0.1
_WIDEST_STEP = 32
_LEAST_CELLS = 64  # Across the valid area, or the mesh might pass over a bend.


@dataclass(frozen=True)
class Mesh:
    """The input pixel, (2, rows, columns), of the output pixels at `offset` + i `step`.

    `exact` marks the nodes in and next to the valid area. The others only continue those smoothly.
    """

    nodes: Floats
    exact: Mask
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
        powers = np.vander(np.linspace(-1, 1, len(rows)), 3)
        stray = np.abs(rows - powers @ (np.linalg.pinv(powers) @ rows)).max()
        return self.tolerance / 2 if stray < self.tolerance / 4 else 0.0

    def at(self, pixels: Floats) -> Floats:
        """The input pixels of (2, n) output pixels. It interpolates as GDAL does."""
        cells = (pixels - self.offset) / self.step
        (x, y), (u, v) = cells.astype(np.intp), cells % 1
        upper, lower = (
            self.nodes[:, r, x] * (1 - u) + self.nodes[:, r, x + 1] * u for r in (y, y + 1)
        )
        return upper * (1 - v) + lower * v

    def coarser(self) -> Mesh:
        """The mesh of every second node."""
        nodes, exact = self.nodes[:, ::2, ::2], self.exact[::2, ::2]
        return Mesh(nodes, exact, self.offset, 2 * self.step, self.tolerance)

    def is_exact_around(self, pixels: Floats) -> Mask:
        """Whether all four nodes round each of (2, n) output pixels are exact."""
        x, y = ((pixels - self.offset) / self.step).astype(np.intp)
        exact = self.exact
        return exact[y, x] & exact[y, x + 1] & exact[y + 1, x] & exact[y + 1, x + 1]


@dataclass(frozen=True, eq=False)
class Warp:
    """The warp of a footprint to a north-up grid, with square pixels of `resolution` if given."""

    footprint: Footprint
    resolution: float | None = None

    @cached_property
    def output(self) -> PixelGrid:
        """The output's grid, which holds the whole input."""
        footprint = self.footprint
        edges = np.concatenate([footprint.outline, footprint.valid_ring], axis=1)
        return PixelGrid.covering(edges, self.resolution or footprint.pixel_size, MAX_PIXELS)

    @cached_property
    def scales(self) -> tuple[float, float]:
        """The output pixels to an input column, and to an input row, where those are fewer."""
        across, down = self.footprint.scales(self.output).clip(max=1).tolist()
        return across, down

    def windows(self, width: int, height: int) -> list[Window]:
        """The output's windows, in an order that reads the input from top to bottom."""
        footprint = self.footprint
        ring = self.output.to_pixels(footprint.valid_ring)
        rows = footprint.grid.to_pixels(footprint.input_ring)[1]
        per_column, per_row, _ = np.linalg.pinv(np.c_[ring.T, np.ones(len(rows))]) @ rows
        windows = self.output.windows(width, height)
        return sorted(windows, key=lambda window: per_column * window.column + per_row * window.row)

    def valid_pixels(self, window: PixelGrid) -> Mask:
        """Which pixels of a window have their centres in the valid area, (rows, columns)."""
        ring = self.footprint.valid_ring
        x, y = window.to_pixels(np.hstack([ring, ring[:, :1]])) - 0.5
        rows = np.ceil(y).clip(0, window.height).astype(np.intp)
        counts = np.abs(np.diff(rows))
        edge = np.repeat(np.arange(len(counts)), counts)
        row = expand(np.minimum(rows[:-1], rows[1:]), counts)
        crossing = x[edge] + (row - y[edge]) * np.diff(x)[edge] / np.diff(y)[edge]
        # Along each row, inside and outside alternate at the crossings.
        switches = np.sort(
            row * window.width + np.ceil(crossing).clip(0, window.width).astype(np.intp)
        )
        stretches = np.diff(switches, prepend=0, append=window.width * window.height)
        return np.repeat(np.arange(len(stretches)) % 2 == 1, stretches).reshape(window.height, -1)

    def mesh(self, window: Window) -> Mesh:
        """The mesh over a window that has valid pixels."""
        corner = np.array([[window.column], [window.row]])
        size = np.array([[window.grid.width], [window.grid.height]])
        # The sharpest detail is at the knots, and may lie between all nodes.
        knots = self._knots - corner
        knots = knots[:, ((knots > 0) & (knots < size)).all(axis=0)]
        at_knots, step = self._input_pixels(knots + corner), self._first_step
        while True:
            sides = (math.ceil(n / step / 2) * 2 + 3 for n in size.ravel())
            pixels = np.array(np.meshgrid(*(0.5 + (np.arange(n) - 1.0) * step for n in sides)))
            fine = self._mesh_at(pixels + corner[..., None], step)
            if step == 1:
                return fine
            tried = np.hstack([pixels[:, :-1, :-1].reshape(2, -1), knots])
            truth = np.hstack([fine.nodes[:, :-1, :-1].reshape(2, -1), at_knots])
            coarse = fine.coarser()
            wrong = tried[:, lengths(coarse.at(tried) - truth) > fine.tolerance]
            wrong = wrong[:, coarse.is_exact_around(wrong)]
            if distance_outside(self._valid_hull, wrong + corner).all():
                return fine
            step //= 2

    def _mesh_at(self, pixels: Floats, step: int) -> Mesh:
        """Solve the model at the nodes near the valid area. Further out it may have no inverse."""
        places = pixels.reshape(2, -1)
        exact = distance_outside(self._node_hull, places) == 0
        nodes = np.empty(places.shape)
        nodes[:, exact] = self._input_pixels(places[:, exact])
        if not exact.all():
            u, v = (places - places[:, exact].mean(axis=1, keepdims=True)) / self._first_step / 32
            terms = np.array([np.ones(len(u)), u, v, u * u, u * v, v * v])
            # A sliver of exact nodes says nothing of the curvature, which `rcond` then leaves out.
            quadratic = nodes[:, exact] @ np.linalg.pinv(terms[:, exact], rcond=1e-4)
            nodes[:, ~exact] = quadratic @ terms[:, ~exact]
        nodes, exact = nodes.reshape(pixels.shape), exact.reshape(pixels.shape[1:])
        return Mesh(nodes, exact, 0.5 - step, step, self._tolerance)

    def _input_pixels(self, pixels: Floats) -> Floats:
        places = self.footprint.to_input(self.output.to_ground(pixels), self._margin)
        return self.footprint.grid.to_pixels(places)

    @cached_property
    def _margin(self) -> float:
        """How far past a hull that clips the output the nodes follow the model, in source units."""
        footprint = self.footprint
        if footprint.transformer.keeps_outside:
            return 0.0
        pixel = max(self.output.transform[1], -self.output.transform[5])
        if not footprint.transformer.inverse:
            pixel /= math.sqrt(footprint.area_ratio)
        return 3 * self._first_step * pixel

    @cached_property
    def _valid_hull(self) -> Hull:
        """The hull of the valid area in output pixels: where the mesh must be right."""
        return Hull.around(self.output.to_pixels(self.footprint.valid_ring))

    @cached_property
    def _node_hull(self) -> Hull:
        """The same, with the nodes that its pixels lie between."""
        return Hull.around(self._valid_hull.vertices, 1.5 * self._first_step)

    @cached_property
    def _first_step(self) -> int:
        widest = np.ptp(self._valid_hull.bounds, axis=1).max() / _LEAST_CELLS
        return int(2 ** math.floor(math.log2(min(max(widest, 1), _WIDEST_STEP))))

    @cached_property
    def _tolerance(self) -> float:
        """In input pixels. It is tighter where the output's pixels are smaller than those."""
        tolerance = _TOLERANCE_WITH_KNOTS if self._knots.size else _TOLERANCE
        return tolerance / math.sqrt(max(1, self.footprint.scales(self.output).max()))

    @cached_property
    def _knots(self) -> Floats:
        """The places where the mapping has sharp detail, in output pixels."""
        transformer = self.footprint.transformer
        knots = transformer.model.mapping.detail
        places = knots if transformer.inverse else self.footprint.to_output(knots)
        return self.output.to_pixels(places)
