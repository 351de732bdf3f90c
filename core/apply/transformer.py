"""A model with the settings of one job. All that moves coordinates comes through here."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats
from ..geometry.mapping import Function
from ..models.model import Model


@dataclass(frozen=True)
class Transformer:
    """`densify` is how far, in the result's units, an edge may stray from its true image.

    `height_unit` is the unit that the user states for heights whose data states none.
    `height_scale` is the data's unit of height in the model's. `to_model` takes positions to a
    surface's CRS, from another on the same datum.
    """

    model: Model
    inverse: bool = False
    outside: str = "stop"
    buffer: float = 0.0
    densify: float | None = None
    height_unit: str = ""
    height_scale: float = 1.0
    to_model: Function | None = None

    @property
    def keeps_outside(self) -> bool:
        """Whether what lies outside is moved too."""
        return self.outside in ("fallback", "extrapolate")

    @property
    def moves_positions(self) -> bool:
        """Whether x and y change: under a transformation or a site."""
        return self.model.kind == "transformation"

    @property
    def shifts_heights(self) -> bool:
        """Whether z changes: under a surface or a site."""
        return not self.moves_positions or self.model.heights is not None

    @property
    def backward(self) -> bool:
        """Whether positions go from the target frame to the source."""
        return self.inverse and self.moves_positions

    def apply(self, points: Floats) -> tuple[Floats, Floats]:
        """The results of (2, n) or (3, n) points, and how far each lies past the hull plus buffer.

        A height that is NaN stays so. Unless what lies outside is kept, its results are void.
        """
        if self.moves_positions and (len(points) == 2 or not self.shifts_heights):
            moved, distance = self._evaluate(points[:2])
            return (moved if len(points) == 2 else np.vstack([moved, points[2:]])), distance
        if self.moves_positions:
            return self._evaluate(points * [[1], [1], [self.height_scale]])
        shift, distance = self._evaluate(self.to_model(points[:2]) if self.to_model else points[:2])
        sign = -1 if self.inverse else 1
        return np.vstack([points[:2], points[2:] + shift * (sign / self.height_scale)]), distance

    def _evaluate(self, points: Floats) -> tuple[Floats, Floats]:
        return self.model.evaluate(points, self.backward, self.outside, self.buffer)
