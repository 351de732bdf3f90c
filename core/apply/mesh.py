"""A regular mesh over a window of a warp's output, with the input pixel at each node."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Callable

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Indices, Mask, blocks


@dataclass(frozen=True)
class Mesh:
    """The input pixel, (2, rows, columns), of the output pixels at `offset` + i `step`.

    `exact` flags the nodes in and next to the valid area. The others only continue those smoothly.
    `bounds` has the least and the greatest input pixel of the exact nodes, as two columns.
    """

    nodes: Floats
    exact: Mask
    bounds: Floats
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
        (x, y), (u, v) = self._cells(pixels, np.float64)
        upper, lower = (
            self.nodes[:, r, x] * (1 - u) + self.nodes[:, r, x + 1] * u for r in (y, y + 1)
        )
        return upper * (1 - v) + lower * v

    def strips(
        self, shape: tuple[int, ...], height: int, shift: Floats
    ) -> Iterator[NDArray[np.float32]]:
        """The same for all pixels of a window, plus `shift`: (2, `height`, columns) at a time."""
        (y, v), (x, u) = (self._cells(np.arange(0.5, n, dtype=float), np.float32) for n in shape)
        for rows in blocks(shape[0], height):
            first, last = y[rows][[0, -1]]
            nodes = (self.nodes[:, first : last + 2] + shift[:, None, None]).astype(np.float32)
            lines = nodes.take(x, axis=2) + np.diff(nodes, axis=2).take(x, axis=2) * u
            above = y[rows] - first
            slopes = np.diff(lines, axis=1).take(above, axis=1)
            yield lines.take(above, axis=1) + slopes * v[rows, None]

    def _cells(self, pixels: Floats, precision: type) -> tuple[Indices, NDArray[Any]]:
        """The node before each pixel, and the share of the way to the next."""
        nodes, shares = np.divmod((pixels - self.offset) / self.step, 1)
        return nodes.astype(np.intp), shares.astype(precision)

    def slope(self) -> Floats:
        """The mean change of the input pixel with the output pixel, (2, 2)."""
        down, across = np.array(np.gradient(self.nodes, self.step, axis=(1, 2)))
        return np.stack([along[:, self.exact].mean(axis=1) for along in (across, down)], axis=1)

    def doubled(self) -> Mesh:
        """The mesh of every second node."""
        nodes, exact = self.nodes[:, ::2, ::2], self.exact[::2, ::2]
        return replace(self, nodes=nodes, exact=exact, step=2 * self.step)

    def halved(self) -> Mesh:
        """The same mesh, with half the step."""
        nodes = _with_midpoints(self.nodes, lambda a, b: (a + b) / 2)
        exact = _with_midpoints(self.exact, np.logical_and)
        return replace(self, nodes=nodes, exact=exact, step=self.step // 2)

    def pixels_of(self, chosen: Mask) -> Floats:
        """The output pixels of some nodes, (2, n)."""
        return self.offset + self.step * np.array(np.nonzero(chosen), float)[::-1]


def _with_midpoints(values: NDArray[Any], between: Callable[[Any, Any], Any]) -> NDArray[Any]:
    """An array with a new value between each two neighbours, along its last two axes."""
    *others, rows, columns = values.shape
    result = np.empty((*others, 2 * rows - 1, 2 * columns - 1), values.dtype)
    result[..., ::2, ::2] = values
    result[..., ::2, 1::2] = between(values[..., :-1], values[..., 1:])
    result[..., 1::2, :] = between(result[..., :-1:2, :], result[..., 2::2, :])
    return result
