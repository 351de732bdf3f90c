"""A model with the settings of one job. All that moves coordinates comes through here."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Indices, lengths
from ..errors import ShiftFitError
from ..geometry.mapping import Function
from ..models.model import Model
from .wkb import Geometries

_MOST_HALVINGS = 14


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

    def move(self, geometries: Geometries) -> tuple[Geometries, Floats]:
        """The moved geometries, and how far each reaches past the hull plus buffer.

        Unless such features are marked, their results are void.
        """
        if self.densify:
            geometries = self._densified(geometries, self.densify)
        points = geometries.xy()
        values, distance = self._old(points)
        reach = np.zeros(len(geometries))
        if distance.any():
            out = np.flatnonzero(distance)
            np.maximum.at(reach, geometries.runs.each(geometries.runs.owner)[out], distance[out])
        if self.model.kind == "transformation":
            return geometries.with_values(values), reach
        if (~geometries.runs.has_z & (geometries.runs.count > 0)).any():
            raise ShiftFitError(
                "The model is a surface, which shifts heights, but the layer has geometries "
                "without Z. Give them heights with 'Set Z value', or choose a transformation."
            )
        heights = geometries.z() + (-values if self.inverse else values)
        return geometries.with_values(heights, first_axis=2), reach

    def _old(self, points: Floats) -> tuple[Floats, Floats]:
        """The model at the vertices. An empty point, which WKB writes as NaN, stays empty."""
        empty = np.isnan(points[0]) & np.isnan(points[1])
        if not empty.any():
            return self.model.evaluate(points, self.backward, self.outside, self.buffer)
        found, beyond = self.model.evaluate(
            points[:, ~empty], self.backward, self.outside, self.buffer
        )
        values, distance = np.full((len(found), len(empty)), np.nan), np.zeros(len(empty))
        values[:, ~empty], distance[~empty] = found, beyond
        return values, distance

    def _densified(self, geometries: Geometries, tolerance: float) -> Geometries:
        for _ in range(_MOST_HALVINGS):
            bent = self._bent_edges(geometries, tolerance)
            if not len(bent):
                return geometries
            geometries = geometries.with_midpoints(bent)
        raise ShiftFitError(
            f"Edges are not within DENSIFY ({tolerance:g}) even with {2**_MOST_HALVINGS:,} "
            "vertices each. Give a larger tolerance."
        )

    def _bent_edges(self, geometries: Geometries, tolerance: float) -> Indices:
        """The first vertices of the edges that bend too much.

        The test is the same from either end, so neighbours split their shared edge alike.
        """
        runs, points = geometries.runs, geometries.xy()
        starts_edge = runs.each(runs.straight)
        starts_edge[np.cumsum(runs.count)[runs.count > 0] - 1] = False
        first = np.flatnonzero(starts_edge)
        values = self._old(points)[0]

        def quarters(a: Floats, b: Floats) -> tuple[Floats, ...]:
            middle = (a + b) / 2
            return (a + middle) / 2, middle, (middle + b) / 2

        along = quarters(points[:, first], points[:, first + 1])
        chords = quarters(values[:, first], values[:, first + 1])
        strays = [lengths(self._old(p)[0] - chord) for p, chord in zip(along, chords)]
        # Between these three places an edge can stray a little more.
        return first[np.max(strays, axis=0) > 0.9 * tolerance]
