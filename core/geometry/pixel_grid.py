"""A raster's pixels on the ground."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, blocks
from ..errors import ShiftFitError
from ..wording import figure

_ROUNDING = 1e-6  # An extent that is longer by this share of a pixel needs no further pixel.


@dataclass(frozen=True)
class PixelGrid:
    """`transform` is GDAL's geotransform. Pixel coordinates count from the outer corner."""

    transform: tuple[float, ...]
    width: int
    height: int

    @classmethod
    def covering(
        cls, points: Floats, size: float | tuple[float, float], most_pixels: float
    ) -> PixelGrid:
        """The north-up grid that holds all the points. `size` is a pixel's side, or both sides."""
        across, down = size if isinstance(size, tuple) else (size, size)
        (left, bottom), (right, top) = points.min(axis=1).tolist(), points.max(axis=1).tolist()
        width, height = max(1, (right - left) / across), max(1, (top - bottom) / down)
        if width * height > most_pixels:
            raise ShiftFitError(
                f"Pixels of size {across:g} are too small for a raster of {figure(right - left)} "
                f"by {figure(top - bottom)}: the limit is {most_pixels:,.0f} pixels. Give a larger "
                "RESOLUTION."
            )
        columns, rows = (math.ceil(count - _ROUNDING) for count in (width, height))
        return cls((left, across, 0, top, 0, -down), columns, rows)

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

    def windows(self, width: int, height: int) -> list[Window]:
        """Parts of at most this size that cover the grid, row by row."""
        return [
            Window(columns.start, rows.start, self.window(columns, rows))
            for rows in blocks(self.height, height)
            for columns in blocks(self.width, width)
        ]


@dataclass(frozen=True)
class Window:
    """A part of a larger grid, which starts at `column` and `row` there."""

    column: int
    row: int
    grid: PixelGrid

    @property
    def box(self) -> tuple[int, int, int, int]:
        """The column, row, width and height, as GDAL takes them."""
        return self.column, self.row, self.grid.width, self.grid.height
