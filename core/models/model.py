"""A fitted model, and what it does with points inside and outside its hull."""

from __future__ import annotations

import os
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Floats, Mask, blocks, by_axis, read_only
from ..control.control import Control
from ..control.frame import Frames
from ..errors import OutsideError, ShiftFitError
from ..geometry.hull import Area, distance_outside
from ..geometry.polynomial import Polynomial
from ..options import OUTSIDE, require_choice, require_number
from ..wording import counted, figure
from .correction import Correction
from .inverse import Inverse

MAX_STORED_POINTS = 100_000
"""Of more control than this, a model keeps an even sample."""

_BLOCK = 16384


@dataclass(frozen=True, eq=False)
class Accuracy:
    """How good a model is, in the frames' error unit. None where there is no redundancy.

    `freedom` is the marks less the trend's terms. `cofactor_root` is S, for which |S a|² is the
    trend's leverage at the design row a. `loo` and `loo_cofactors` hold, for each stored control
    point, the length of its leave-one-out residual and that residual's relative variance.
    """

    fit_rmse: float | None
    validation_rmse: float | None
    points: int
    freedom: float
    cofactor_root: Floats
    loo: Floats
    loo_cofactors: Floats

    def __post_init__(self) -> None:
        read_only(self.cofactor_root, self.loo, self.loo_cofactors)


@dataclass(frozen=True, eq=False)
class Model:
    """An immutable transformation, surface or curve.

    `control` records the points that it was fitted to; `control_is_complete` is false where that
    is only a sample.
    """

    name: str
    degree: int
    trend: Polynomial
    correction: Correction | None
    fallback: Polynomial
    hull: Area
    accuracy: Accuracy
    control: Control
    control_is_complete: bool

    @property
    def kind(self) -> str:
        """'transformation', 'surface' or 'curve'."""
        return self.control.kind

    @property
    def frames(self) -> Frames:
        """The CRSs and units of both sides."""
        return self.control.frames

    def transform(
        self, points: ArrayLike, inverse: bool = False, outside: str = "stop", buffer: float = 0
    ) -> Floats:
        """Move (m, 2) points from the source frame to the target frame, or back.

        Past the hull plus `buffer` (in source units), `outside` decides: 'stop' raises, 'skip'
        gives NaN, 'fallback' blends into a global model, and 'extrapolate' uses the model as it is.
        """
        self.require_kind("transformation")
        return self._apply(by_axis(points, 2, "points"), inverse, outside, buffer).T

    def predict(self, points: ArrayLike, outside: str = "stop", buffer: float = 0) -> Floats:
        """A surface's value at (m, 2) points, or a curve's at (m,). Options as in `transform`."""
        self.require_kind("surface", "curve")
        places = by_axis(points, self.trend.basis.axes, "points")
        return self._apply(places, False, outside, buffer)[0]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model file, whole or not at all."""
        from .file import save_model

        save_model(self, path)

    def require_kind(self, *kinds: str) -> None:
        """Refuse a job that this kind of model cannot do."""
        if self.kind not in kinds:
            raise ShiftFitError(
                f"The model is a {self.kind}, and this needs a {' or a '.join(kinds)}. "
                "Choose a model of that kind."
            )

    def _apply(self, points: Floats, inverse: bool, outside: str, buffer: float) -> Floats:
        result, distance = self.evaluate(points, inverse, outside, buffer)
        if outside == "stop" and distance.any():
            area = "range" if self.kind == "curve" else "hull"
            raise OutsideError(
                f"Outside the {area} of the control: {np.count_nonzero(distance):,} of "
                f"{counted(len(distance), 'point')}, by up to "
                f"{figure(distance.max(), self.frames.source_unit)}; the first is row "
                f"{np.flatnonzero(distance)[0] + 1}. Give a buffer, or set outside to 'skip', "
                "'fallback' or 'extrapolate'."
            )
        return result

    def evaluate(
        self, points: Floats, inverse: bool, outside: str, buffer: float
    ) -> tuple[Floats, Floats]:
        """The results at (axes, n) points, and how far each lies past the hull plus buffer.

        Under 'stop' and 'skip' the result outside is NaN, and the caller decides what follows.
        """
        require_choice("outside", outside, OUTSIDE)
        require_number("buffer", buffer)
        result = np.empty((len(self.trend.coefficients), points.shape[1]))
        distance = np.empty(points.shape[1])
        step = self._backward if inverse else self._forward
        with np.errstate(over="ignore", invalid="ignore"):
            for block in blocks(points.shape[1], _BLOCK):
                part = np.ascontiguousarray(points[:, block])
                _require_finite(part, part, "is not a finite position. Correct or remove it.")
                result[:, block], distance[block] = step(part, outside, buffer)
        return result, distance

    def _forward(self, points: Floats, outside: str, buffer: float) -> tuple[Floats, Floats]:
        distance = distance_outside(self.hull, points, buffer)
        if not distance.any():
            return self.formula(points), distance
        if outside in ("stop", "skip"):
            result = np.full((len(self.trend.coefficients), len(distance)), np.nan)
            result[:, distance == 0] = self.formula(points[:, distance == 0])
            return result, distance
        result = self.formula(points) if outside == "extrapolate" else self.joined(points, buffer)
        _require_finite(result, points, "is too far away for the model. Use the fallback.")
        return result, distance

    def _backward(self, points: Floats, outside: str, buffer: float) -> tuple[Floats, Floats]:
        result, distance = self.inverse(buffer).solve(points, outside)
        if outside in ("stop", "skip"):
            result[:, distance > 0] = np.nan
        return result, distance

    def formula(self, points: Floats) -> Floats:
        """Trend plus correction at (axes, n) points, wherever they lie."""
        result = self.trend(points)
        if self.correction:
            result += self.correction(points)
        return result

    def joined(self, points: Floats, buffer: float) -> Floats:
        """The formula inside the hull plus buffer, and the fallback outside, without a jump.

        What the two differ by at the nearest place on the edge fades out with distance.
        """
        distance = distance_outside(self.hull, points, buffer)
        out: Mask = distance > 0
        edge = points.copy()
        edge[:, out] -= self.hull.overshoot(points[:, out]) * (
            1 - buffer / (distance[out] + buffer)
        )
        result = self.formula(edge)
        left = np.maximum(1 - distance[out] / self.blend_width(buffer), 0)
        gap = result[:, out] - self.fallback(edge[:, out])
        result[:, out] = self.fallback(points[:, out]) + gap * left * left * (3 - 2 * left)
        return result

    def blend_width(self, buffer: float) -> float:
        """How far past the edge the fallback is reached: far enough that the blend cannot fold."""
        return max((self.hull.size + 2 * buffer) / 4, 6 * self._edge_gap) or 1.0

    @cached_property
    def _edge_gap(self) -> float:
        """The most that a transformation and its fallback differ on the edge, in source units."""
        if self.kind != "transformation":
            return 0.0
        edge = self.hull.outline(256)
        return float(np.abs(self.fallback.linear_inverse(self.formula(edge)) - edge).max())

    def inverse(self, buffer: float) -> Inverse:
        """The inverse over the hull plus a buffer."""
        if buffer not in self._inverses:
            self._inverses[buffer] = Inverse(self, buffer)
        return self._inverses[buffer]

    @cached_property
    def _inverses(self) -> dict[float, Inverse]:
        return {}


def _require_finite(values: Floats, points: Floats, complaint: str) -> None:
    if not np.isfinite(values).all():
        first = points[:, np.isfinite(values).all(axis=0).argmin()]
        raise ShiftFitError(f"The point ({', '.join(map(str, first.tolist()))}) {complaint}")
