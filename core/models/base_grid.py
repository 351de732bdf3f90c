"""The part of a geoid grid that a surface is fitted on top of."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Floats, Indices, Mask, by_axis, read_only
from ..errors import ShiftFitError
from ..geometry.mapping import Decode, Mapping, Names
from ..geometry.polynomial import Polynomial
from ..json_fields import Json, numbers, require


@dataclass(frozen=True, eq=False)
class BaseGrid(Mapping):
    """Bilinear interpolation between `nodes`, (rows, columns). Past their rim, its value is held.

    `placement` takes a source point to its column and row, counted from the first node. So the
    nodes are the grid's own, whatever its CRS. They have the surface's sign and unit.
    """

    TYPE = "base_grid"
    name: str
    placement: Mapping
    nodes: Floats

    def __post_init__(self) -> None:
        read_only(self.nodes)

    @classmethod
    def regular(cls, nodes: ArrayLike, first: Sequence[float], step: Sequence[float]) -> BaseGrid:
        """A grid in the source's own coordinates.

        Args:
            nodes: (rows, columns) values that are part of the surface: minus the geoid's heights,
                for a surface from ellipsoidal heights to levelled ones.
            first: The x and y of the node in row 0 and column 0.
            step: How x changes from column to column, and y from row to row.
        """
        values = np.array(nodes, dtype=float)
        if values.ndim != 2 or min(values.shape) < 2 or not np.isfinite(values).all():
            raise ShiftFitError("A base grid needs at least 2 by 2 nodes, and no holes.")
        corner, spacing = by_axis([first], 2, "first"), by_axis([step], 2, "step")[:, 0]
        return cls(
            "the base grid", Polynomial.linear(corner, np.diag(1 / spacing), 0 * corner), values
        )

    def covers(self, points: Floats) -> Mask:
        """Which points lie on the grid, whose rim is half a cell past its outer nodes."""
        cells = self.placement(points)
        across, down = (cells >= -0.5) & (cells <= self._last + 0.5)
        return across & down

    @property
    def _last(self) -> Indices:
        return np.array(self.nodes.shape)[::-1, None] - 1

    @property
    def shape(self) -> tuple[int, int]:
        return 2, 1

    def __call__(self, points: Floats) -> Floats:
        cells = self.placement(points).clip(0, self._last)
        first = np.minimum(np.nan_to_num(cells).astype(np.intp), self._last - 1)
        (column, row), (across, down) = first, cells - first
        upper, lower = (
            self.nodes[r, column] * (1 - across) + self.nodes[r, column + 1] * across
            for r in (row, row + 1)
        )
        return (upper * (1 - down) + lower * down)[None]

    def describe(self, inputs: Names, outputs: Names) -> str:
        return (
            f"{self.placement.describe(inputs, ('column', 'row'))}\n\n"
            f"{outputs[0]} = the model file's nodes of {self.name}, bilinearly at column, row"
        )

    def to_json(self) -> Json:
        placement = self.placement.encoded()
        return {"name": self.name, "placement": placement, "nodes": self.nodes.tolist()}

    @classmethod
    def from_json(cls, section: Json, decode: Decode) -> BaseGrid:
        placement, nodes = decode(section["placement"]), numbers(section, "nodes", -1, -1)
        require(placement.shape == (2, 2) and min(nodes.shape) > 1, "the base grid is not valid")
        return cls(str(section["name"]), placement, nodes)
