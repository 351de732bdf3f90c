"""The nodes of a grid, and PROJ's bilinear interpolation between them."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Callable

import numpy as np

from ..core.arrays import Floats, Indices

SECONDS = 3600.0  # In a degree.

_ROUND_STEPS = (1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8)
_MARGIN = 2  # Cells past the area, so that PROJ's iterative inverse stays on the grid.


def _rounded_down(step: float) -> float:
    """The largest round number that does not exceed `step`."""
    power = 10.0 ** math.floor(math.log10(step) + 1e-9)
    return float(f"{max(s for s in _ROUND_STEPS if s * power <= step * (1 + 1e-8)) * power:.2g}")


@dataclass(frozen=True)
class Lattice:
    """Nodes in arc-seconds east of Greenwich and north. They count from the south-west, by rows."""

    west: float
    south: float
    longitude_step: float
    latitude_step: float
    columns: int
    rows: int

    @classmethod
    def covering(cls, places: Floats, spacing: float) -> Lattice:
        """Cells about square on the ground, at most `spacing` high, over (2, n) places."""
        low, high = places.min(axis=1), places.max(axis=1)
        narrowing = math.cos(math.radians((low[1] + high[1]) / 2 / SECONDS))
        steps = np.array([_rounded_down(spacing / narrowing), _rounded_down(spacing)])
        first, last = np.floor(low / steps) - _MARGIN, np.ceil(high / steps) + _MARGIN
        (west, south), (columns, rows) = (first * steps).tolist(), (last - first + 1).tolist()
        return cls(west, south, steps[0].item(), steps[1].item(), int(columns), int(rows))

    @property
    def size(self) -> int:
        """The number of nodes."""
        return self.columns * self.rows

    @property
    def east(self) -> float:
        """The longitude of the last column."""
        return self.west + (self.columns - 1) * self.longitude_step

    @property
    def north(self) -> float:
        """The latitude of the last row."""
        return self.south + (self.rows - 1) * self.latitude_step

    def nodes(self, numbers: Indices) -> Floats:
        """The (2, n) places of some nodes."""
        row, column = np.divmod(numbers, self.columns)
        return np.array(
            [self.west + column * self.longitude_step, self.south + row * self.latitude_step]
        )

    def in_cells(self, places: Floats) -> Floats:
        """Places as fractional columns and rows."""
        steps = [[self.longitude_step], [self.latitude_step]]
        return (places - [[self.west], [self.south]]) / np.array(steps)

    def interpolate(self, values_at: Callable[[Indices], Floats], places: Floats) -> Floats:
        """Bilinear values at places. `values_at` is asked only for the nodes round them."""
        cells = self.in_cells(places)
        corner = np.clip(cells.astype(np.intp), 0, [[self.columns - 2], [self.rows - 2]])
        s, t = cells - corner
        around = np.array([[0], [1], [self.columns], [self.columns + 1]])
        corners = corner[1] * self.columns + corner[0] + around
        needed, which = np.unique(corners.ravel(), return_inverse=True)
        weights = np.array([(1 - s) * (1 - t), s * (1 - t), (1 - s) * t, s * t])
        return np.asarray((values_at(needed)[:, which.reshape(4, -1)] * weights).sum(axis=1))
