"""A raster's pixels on the ground."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats
from ..errors import ShiftFitError


@dataclass(frozen=True)
class PixelGrid:
    """`transform` is GDAL's geotransform. Pixel coordinates count from the outer corner."""

    transform: tuple[float, ...]
    width: int
    height: int

    @classmethod
    def covering(cls, points: Floats, size: float, most_pixels: float) -> PixelGrid:
        """The north-up grid of square pixels that holds all the points."""
        low, high = points.min(axis=1), points.max(axis=1)
        width, height = (
            max(1, math.ceil(length / size - 1e-6)) for length in (high - low).tolist()
        )
        if width * height > most_pixels:
            raise ShiftFitError(
                f"The raster would have {width:,} by {height:,} pixels of size {size:g}, and the "
                f"limit is {most_pixels:,.0f} in all. Give a larger RESOLUTION."
            )
        return cls((float(low[0]), size, 0, float(high[1]), 0, -size), width, height)

    @property
    def _matrix(self) -> Floats:
        return np.reshape(self.transform, (2, 3)).astype(float)

    @property
    def pixel_size(self) -> float:
        """The side of a square of one pixel's area."""
        return math.sqrt(abs(np.linalg.det(self._matrix[:, 1:])))

    def to_ground(self, pixels: Floats) -> Floats:
        """From (2, n) columns and rows."""
        return self._matrix[:, :1] + self._matrix[:, 1:] @ pixels

    def to_pixels(self, points: Floats) -> Floats:
        """To (2, n) columns and rows."""
        return np.linalg.inv(self._matrix[:, 1:]) @ (points - self._matrix[:, :1])

    def corners(self, inset: float = 0.0) -> Floats:
        """The four corners on the ground, moved inwards by `inset` pixels."""
        right, bottom = self.width - inset, self.height - inset
        return self.to_ground(
            np.array([[inset, right, right, inset], [inset, inset, bottom, bottom]])
        )

    def centres(self) -> Floats:
        """The centre of every pixel on the ground, row by row."""
        columns, rows = np.meshgrid(np.arange(self.width) + 0.5, np.arange(self.height) + 0.5)
        return self.to_ground(np.array([columns.ravel(), rows.ravel()]))

    def window(self, columns: slice, rows: slice) -> PixelGrid:
        """A part of the grid."""
        x, y = self.to_ground(np.array([[columns.start], [rows.start]]))[:, 0].tolist()
        _, a, b, _, c, d = self.transform
        return PixelGrid((x, a, b, y, c, d), columns.stop - columns.start, rows.stop - rows.start)
