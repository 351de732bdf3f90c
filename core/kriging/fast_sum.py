"""A shortcut for the sum of covariances over all marks.

The covariance is split in two. Its core, within a few cells of a mark, is replaced by a smooth cap;
the capped sum is tabulated by one FFT and read by bicubic interpolation. What the cap leaves out
is added exactly from the few marks nearby. The result is continuous, so it can be inverted.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Indices
from ..geometry.radius_index import RadiusIndex
from .covariance import Covariance

_CAP_ORDER = 4
_MARGIN = 0.1  # Of the marks' extent, on each side.


@dataclass(frozen=True)
class _Cap:
    """The Taylor polynomial of the covariance in r², about the cap's radius."""

    radius: float
    coefficients: list[float]

    def __call__(self, squared: Floats) -> Floats:
        return np.asarray(np.polyval(self.coefficients[::-1], squared / self.radius**2 - 1))


@dataclass(frozen=True, eq=False)
class TabulatedSum:
    """`nodes` is (values, columns, rows), `spacing` apart from `corner`."""

    covariance: Covariance
    coefficients: Floats
    cap: _Cap
    nearby: RadiusIndex
    corner: Floats
    spacing: float
    nodes: Floats

    @classmethod
    def of(
        cls, covariance: Covariance, marks: Floats, coefficients: Floats, side: int, cap_cells: int
    ) -> TabulatedSum:
        """Tabulate with `side` cells along the longer side."""
        extent = np.ptp(marks, axis=1)
        margin = _MARGIN * extent.max()
        spacing = float(extent.max() + 2 * margin) / side
        corner = marks.min(axis=1, keepdims=True) - margin
        shape = [32 * math.ceil((length + 2 * margin) / spacing / 32 - 1e-9) for length in extent]
        cap = _Cap(cap_cells * spacing, covariance.taylor(cap_cells * spacing, _CAP_ORDER))

        # Twice the size, so that the circular convolution does not wrap.
        padded = [2 * length for length in shape]
        dx, dy = (np.fft.fftfreq(length) * length * spacing for length in padded)
        squared = np.add.outer(dx * dx, dy * dy)
        kernel = covariance(squared)
        capped = squared < cap.radius**2
        kernel[capped] = cap(squared[capped])
        response = np.fft.rfft2(kernel).real
        del squared, kernel

        first, across, along = _stencil((marks - corner) / spacing, shape[1])
        places = (first + np.add.outer(np.arange(4) * shape[1], np.arange(4))[..., None]).ravel()
        nodes = np.empty((len(coefficients), *shape))
        for table, row in zip(nodes, coefficients):
            spread = np.bincount(places, (across[:, None] * along * row).ravel(), table.size)
            summed = np.fft.irfft2(np.fft.rfft2(spread.reshape(shape), padded) * response)
            table[:] = summed[: shape[0], : shape[1]]
        nearby = RadiusIndex.of(marks, np.full(marks.shape[1], cap.radius))
        return cls(covariance, coefficients, cap, nearby, corner, spacing, nodes)

    def share(self, points: Floats) -> Floats:
        """1 inside the table, falling to 0 at its rim, where the full sum takes over."""
        cells = (points - self.corner) / self.spacing
        inset = np.minimum(cells, np.array(self.nodes.shape[1:])[:, None] - 1 - cells).min(axis=0)
        return (inset - 2).clip(0, 1)

    def __call__(self, points: Floats) -> Floats:
        """The sum at points whose `share` is not zero."""
        height = self.nodes.shape[2]
        first, across, along = _stencil((points - self.corner) / self.spacing, height)
        tables = self.nodes.reshape(len(self.nodes), -1)
        result = np.zeros((len(tables), points.shape[1]))
        for total, table in zip(result, tables):
            for i in range(4):
                column = table[i * height :]
                total += across[i] * sum(along[j] * column[j:].take(first) for j in range(4))
        for point, mark, squared in self.nearby.pairs(points):
            core = self.covariance(squared) - self.cap(squared)
            for total, row in zip(result, self.coefficients):
                total += np.bincount(point, core * row[mark], len(total))
        return result


def _stencil(cells: Floats, height: int) -> tuple[Indices, Floats, Floats]:
    """The first of each point's 4 by 4 nodes, and the cubic Lagrange weights on both axes."""
    whole = np.floor(cells)
    t = cells - whole
    inner, outer = t * (t - 1) / 6, (t + 1) * (t - 2) / 2
    weights = np.array([inner * (2 - t), outer * (t - 1), outer * -t, inner * (t + 1)])
    x, y = whole.astype(np.intp) - 1
    return x * height + y, weights[:, 0], weights[:, 1]
