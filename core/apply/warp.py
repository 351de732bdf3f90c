"""The geometry of a raster warp: which output pixels get a value, and where each comes from.

The model is solved backwards only at the nodes of a mesh, and interpolated bilinearly in between.
The mesh's step is halved wherever a mesh twice as coarse would not be good enough.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Floats, Mask, expand, lengths
from ..errors import ShiftFitError
from ..geometry.hull import Hull, distance_outside
from ..geometry.pixel_grid import PixelGrid, Window
from ..wording import figure
from .footprint import Footprint, signed_area
from .mesh import Mesh

MAX_PIXELS = 4e9

# Pixels by which the coarser mesh may err. The one in use errs a quarter as much where the mapping
# is smooth, and up to twice as much at a crease, such as the hull's edge. A mapping with sharp
# detail would need a very fine mesh all over to meet the first.
_TOLERANCE, _TOLERANCE_WITH_DETAIL = 0.009, 0.09
_RIM = 3  # In steps. The nodes of a coarser cell lie within this of any pixel in it.
_WIDEST_STEP = 32
_QUICK_STEPS = 3
_LEAST_CELLS = 64  # Across the valid area, or the mesh might pass over a bend.


@dataclass(frozen=True, eq=False)
class Warp:
    """The warp of a footprint to a north-up grid, with square pixels of `resolution` if given."""

    footprint: Footprint
    resolution: float | None = None

    @cached_property
    def output(self) -> PixelGrid:
        """The output's grid, which holds the whole input."""
        footprint = self.footprint
        side = math.sqrt(abs(signed_area(footprint.valid_ring)))
        if self.resolution and self.resolution > side:
            raise ShiftFitError(
                f"One pixel of size {self.resolution:g} is larger than the result, which is about "
                f"{figure(side)} across. Give a smaller RESOLUTION, in the output's units."
            )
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
        mesh = self._first_mesh(window)
        coarse, slope = mesh.doubled(), mesh.slope()
        guess = coarse.halved()
        wrong = guess.exact & (np.hypot(*(guess.nodes - mesh.nodes)) > mesh.tolerance)
        # The sharpest detail may lie between all nodes.
        detail = self._detail - corner
        detail = detail[:, ((detail > 0) & (detail < np.c_[list(window.box[2:])])).all(axis=0)]
        detail = detail[:, distance_outside(self._valid_hull, detail + corner) == 0]
        at_detail = self._input_pixels(detail + corner)
        while mesh.step > 1:
            missed = detail[:, lengths(coarse.at(detail) - at_detail) > mesh.tolerance]
            columns, rows = np.rint((missed - mesh.offset) / mesh.step).astype(np.intp)
            wrong[rows, columns] = True
            if not wrong.any():
                break
            coarse, mesh = mesh, mesh.halved()
            wrong = mesh.exact & _cells_at(wrong)
            wrong[::2, ::2] = False
            guesses = mesh.nodes[:, wrong]
            solved = self._improved(guesses, mesh.pixels_of(wrong) + corner, slope)
            errors = lengths(solved - guesses)
            mesh.nodes[:, wrong] = solved
            wrong[wrong] = errors > mesh.tolerance
        return mesh

    def _first_mesh(self, window: Window) -> Mesh:
        """Solve the model at the nodes near the valid area. Further out it may have no inverse."""
        step = self._first_step
        columns, rows = (math.ceil(n / step / 2) * 2 + 3 for n in window.box[2:])
        counts = np.indices((rows, columns))[::-1].reshape(2, -1)
        pixels = 0.5 + (counts - 1) * step + [[window.column], [window.row]]
        exact = distance_outside(self._valid_hull, pixels, _RIM * step if step > 1 else 0.01) == 0
        nodes = np.empty(pixels.shape)
        nodes[:, exact] = self._input_pixels(pixels[:, exact])
        if not exact.all():
            u, v = (counts - counts[:, exact].mean(axis=1, keepdims=True)) / _LEAST_CELLS
            terms = np.array([np.ones(len(u)), u, v, u * u, u * v, v * v])
            # A sliver of exact nodes says nothing of the curvature, which `rcond` then leaves out.
            quadratic = nodes[:, exact] @ np.linalg.pinv(terms[:, exact], rcond=1e-5)
            nodes[:, ~exact] = quadratic @ terms[:, ~exact]
        bounds = np.array([(axis.min(), axis.max()) for axis in nodes[:, exact]])
        nodes, exact = nodes.reshape(2, rows, columns), exact.reshape(rows, columns)
        return Mesh(nodes, exact, bounds, 0.5 - step, step, self._tolerance)

    def _improved(self, guesses: Floats, pixels: Floats, slope: Floats) -> Floats:
        """The input pixels from close guesses: Newton steps with one slope spare a full inverse."""
        footprint, transformer = self.footprint, self.footprint.transformer
        if transformer.inverse or transformer.model.mapping.exact_inverse:
            return self._input_pixels(pixels)
        result, rows = guesses.copy(), np.arange(pixels.shape[1])
        for _ in range(_QUICK_STEPS):
            reached = footprint.to_output(footprint.grid.to_ground(result[:, rows]))
            steps = slope @ (pixels[:, rows] - self.output.to_pixels(reached))
            result[:, rows] += steps
            rows = rows[lengths(steps) > self._tolerance]
            if not len(rows):
                break
        result[:, rows] = self._input_pixels(pixels[:, rows])
        return result

    def _input_pixels(self, pixels: Floats) -> Floats:
        footprint = self.footprint
        if not pixels.size:
            return pixels
        return footprint.grid.to_pixels(footprint.to_input(self.output.to_ground(pixels)))

    @cached_property
    def _valid_hull(self) -> Hull:
        """The hull of the valid area, in output pixels."""
        return Hull.around(self.output.to_pixels(self.footprint.valid_ring))

    @cached_property
    def _first_step(self) -> int:
        widest = np.ptp(self._valid_hull.bounds, axis=1).max() / _LEAST_CELLS
        step = int(2 ** math.floor(math.log2(min(max(widest, 1), _WIDEST_STEP))))
        # The rim of nodes round a photograph must not reach behind the camera.
        while step > 1 and not self.footprint.has_inputs(self._rim(2 * _RIM * step)):
            step //= 2
        return step

    def _rim(self, width: float) -> Floats:
        return self.output.to_ground(self._valid_hull.widened(width).outline(500))

    @cached_property
    def _tolerance(self) -> float:
        """In input pixels. It is tighter where the output's pixels are smaller than those."""
        tolerance = _TOLERANCE_WITH_DETAIL if self._detail.size else _TOLERANCE
        return tolerance / math.sqrt(max(1, self.footprint.scales(self.output).max()))

    @cached_property
    def _detail(self) -> Floats:
        """The places where the mapping has sharp detail, in output pixels."""
        transformer = self.footprint.transformer
        places = transformer.model.mapping.detail
        places = places if transformer.inverse else transformer.model.formula(places)
        return self.output.to_pixels(places)


def _cells_at(nodes: Mask) -> Mask:
    """The nodes of the halved mesh in the cells that meet at some nodes."""
    rows, columns = np.nonzero(nodes)
    halved = np.zeros(np.multiply(nodes.shape, 2) + 3, bool)
    for down, right in np.ndindex(5, 5):
        halved[2 * rows + down, 2 * columns + right] = True
    return halved[2:-2, 2:-2]
