"""A fitted model, and what it does with points inside and outside its hull."""

from __future__ import annotations

import json
import os
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Floats, blocks, by_axis
from ..control.control import Control, Role
from ..control.frame import Frames
from ..control.reduction import Reduction
from ..errors import OutsideError, ShiftFitError
from ..files import write_text
from ..geometry.hull import Area, distance_outside
from ..geometry.mapping import Mapping, Sum
from ..json_fields import Json
from ..options import OUTSIDE, require_choice, require_number
from ..wording import counted, length
from . import sections
from .accuracy import Accuracy
from .base_grid import BaseGrid
from .control_places import ControlPlaces
from .inverse import Inverse
from .join import Join

MAX_STORED_POINTS = 100_000
"""Of more control than this, a model keeps an even sample."""

MAX_BUFFER = 1e12

_BLOCK = 16384  # Points whose arrays stay in the processor's cache.
_MISFIT_BUFFER = 0.1  # Of the hull's size. So near to it, a point tests the formula itself.


@dataclass(frozen=True, eq=False)
class Model:
    """An immutable transformation, surface or curve.

    `mapping` holds inside `hull`, and `fallback`, on top of any base grid, serves far outside.
    `control` records the points that it was fitted to; `control_is_complete` is false where that
    is only a sample. A site is a transformation with `heights`: a surface over its source.
    """

    name: str
    degree: int
    mapping: Mapping
    fallback: Mapping
    hull: Area
    accuracy: Accuracy
    control: Control
    control_is_complete: bool
    heights: Model | None = None

    @property
    def kind(self) -> str:
        """'transformation', 'surface' or 'curve'."""
        return self.control.kind

    @property
    def frames(self) -> Frames:
        """The CRSs and units of both sides."""
        return self.control.frames

    @property
    def correction_kind(self) -> str:
        """'none', 'smooth' or 'exact'."""
        if self.mapping.interpolates:
            return "exact"
        return "smooth" if self.mapping.detail.size else "none"

    @cached_property
    def base(self) -> BaseGrid | None:
        """The grid that a surface was fitted on top of."""
        return next((part for part in self.mapping.parts() if isinstance(part, BaseGrid)), None)

    @cached_property
    def reduction(self) -> Reduction:
        """How the control is reduced to the plane."""
        return Reduction.of(self.control, self.base)

    @cached_property
    def checksum(self) -> str:
        """The checksum of the model file, which tells this model from every other."""
        heights = self.heights and self.heights._placing()
        return sections.checksum({**self._placing(), "heights": heights})

    def transform(
        self, points: ArrayLike, inverse: bool = False, outside: str = "stop", buffer: float = 0
    ) -> Floats:
        """Move (m, 2) points from the source frame to the target frame, or back with `inverse`.

        A site also takes (m, 3), and then moves the heights too.

        Past the hull plus `buffer` (in source units), `outside` decides: 'stop' raises, 'skip'
        gives NaN, 'fallback' blends into a global model, and 'extrapolate' uses the model as it is.
        """
        self.require_kind("transformation")
        places = by_axis(points, (2, 3) if self.heights else 2, "points")
        return self._apply(places, inverse, outside, buffer).T

    def predict(self, points: ArrayLike, outside: str = "stop", buffer: float = 0) -> Floats:
        """A surface's value at (m, 2) points, or a curve's at (m,). Options as in `transform`."""
        self.require_kind("surface", "curve")
        places = by_axis(points, self.mapping.shape[0], "points")
        return self._apply(places, False, outside, buffer)[0]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model file, whole or not at all."""
        head = {"format": sections.FORMAT, "version": sections.VERSION}
        fields = {**head, **self.to_json(), "checksum": self.checksum}
        lines = (f' "{key}": {json.dumps(value, allow_nan=False)}' for key, value in fields.items())
        write_text(path, "{\n" + ",\n".join(lines) + "\n}\n")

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
                f"{length(distance.max(), self.frames.source_unit)}; the first is row "
                f"{np.flatnonzero(distance)[0] + 1}. Give a buffer, or set outside to 'skip', "
                "'fallback' or 'extrapolate'."
            )
        return result

    def evaluate(
        self, points: Floats, inverse: bool, outside: str, buffer: float
    ) -> tuple[Floats, Floats]:
        """The results at (axes, n) points, and how far each lies past the hull plus buffer.

        Under 'stop' and 'skip' the result outside is NaN, and the caller decides what follows.
        A site takes heights as a third axis; one that is NaN stays so.
        """
        require_choice("outside", outside, OUTSIDE)
        require_number("buffer", buffer, most=MAX_BUFFER)
        if len(points) == 3:
            return self._with_heights(points, inverse, outside, buffer)
        result = np.empty((self.mapping.shape[1], points.shape[1]))
        distance = np.empty(points.shape[1])
        step = self._backward if inverse else self._forward
        taken = self.reduction.target if inverse else self.reduction.source
        if taken and outside in ("fallback", "extrapolate"):
            taken.require_on_globe(points)
        with np.errstate(over="ignore", invalid="ignore"):
            for block in blocks(points.shape[1], _BLOCK):
                part = np.ascontiguousarray(points[:, block])
                _require_finite(part, part, "is not a finite position. Correct or remove it.")
                result[:, block], distance[block] = step(part, outside, buffer)
        angles = self.reduction.source if inverse else self.reduction.target
        return (angles.as_written(result) if angles else result), distance

    def _forward(self, points: Floats, outside: str, buffer: float) -> tuple[Floats, Floats]:
        points = self.reduction.unwrapped(points)
        distance = distance_outside(self.hull, points, buffer)
        is_past_edge = distance > 0
        self._excuse_control(points, distance)
        if outside in ("stop", "skip") and distance.any():
            kept = np.flatnonzero(distance == 0)
            joins = bool(is_past_edge[kept].any())
            result = np.full((self.mapping.shape[1], len(distance)), np.nan)
            result[:, kept] = self._results(points.take(kept, axis=1), joins, buffer)
            return result, distance
        joins = outside != "extrapolate" and bool(is_past_edge.any())
        return self._results(points, joins, buffer), distance

    def _results(self, points: Floats, joins: bool, buffer: float) -> Floats:
        """The mapping at some points or, with `joins`, the mapping joined to its fallback."""
        result = self._join(buffer)(points) if joins else self.mapping(points)
        complaint = "is too far away for the model. Use the fallback."
        if self.mapping.horizon:
            complaint = "lies past the horizon of the model, and so has no place on the ground."
        _require_finite(result, points, complaint)
        return result

    def _backward(self, points: Floats, outside: str, buffer: float) -> tuple[Floats, Floats]:
        result, distance = self.inverse(buffer).solve(self._unwrapped_targets(points), outside)
        if outside in ("stop", "skip") and distance.any():
            result[:, distance > 0] = np.nan
        return result, distance

    def _with_heights(
        self, points: Floats, inverse: bool, outside: str, buffer: float
    ) -> tuple[Floats, Floats]:
        """Target height = source height, in the target's unit, plus the surface at the source."""
        heights = cast(Model, self.heights)
        moved, distance = self.evaluate(points[:2], inverse, outside, buffer)
        source, shift = moved if inverse else points[:2], np.full(len(distance), np.nan)
        rows = np.flatnonzero(~np.isnan(points[2]) & ~np.isnan(moved[0]))
        source, is_refused = source.take(rows, axis=1), outside in ("stop", "skip")
        found, beyond = heights.evaluate(
            source, False, "fallback" if is_refused else outside, buffer
        )
        if beyond.any():
            # What passes at the edge of the positions' hull passes at the same edge here.
            beyond[beyond <= self.distance_outside(source, buffer) + self.hull.tolerance] = 0
        shift[rows], distance[rows] = found[0], np.maximum(distance[rows], beyond)
        ratio = self.frames.height_ratio
        result = np.vstack(
            [moved, (points[2] - shift) / ratio if inverse else points[2] * ratio + shift]
        )
        if is_refused:
            result[:, distance > 0] = np.nan
        return result, distance

    def _unwrapped_targets(self, points: Floats) -> Floats:
        angles = self.reduction.target
        return angles.unwrapped(points) if angles else points

    def formula(self, points: Floats) -> Floats:
        """The mapping at (axes, n) points, wherever they lie. Longitudes may run on past 180."""
        return self.mapping(self.reduction.unwrapped(points))

    def with_fallback(self, points: Floats, buffer: float) -> Floats:
        """The formula inside the hull plus buffer, joined to the fallback outside."""
        return self._join(buffer)(self.reduction.unwrapped(points))

    def distance_outside(self, points: Floats, buffer: float = 0) -> Floats:
        """How far source points lie past the hull plus buffer."""
        return distance_outside(self.hull, self.reduction.unwrapped(points), buffer)

    def misfit(self, source: Floats, target: Floats) -> Floats:
        """Observed minus predicted at any points, (values, n), in the unit of errors."""
        predicted = self.with_fallback(source, _MISFIT_BUFFER * self.hull.size)
        return self.frames.target.on_ground(target - predicted, target)

    def inverse(self, buffer: float) -> Inverse:
        """The inverse over the hull plus a buffer."""
        if buffer not in self._inverses:
            self._inverses[buffer] = Inverse(self._join(buffer), self._excuse_control)
        return self._inverses[buffer]

    def _excuse_control(self, points: Floats, distance: Floats) -> None:
        if len(points) == 2 and distance.any():
            self._control_places.excuse(points, distance)

    @cached_property
    def _control_places(self) -> ControlPlaces:
        rows = self.control.rows(Role.control)
        places = [self.reduction.unwrapped(self.control.source[:, rows])]
        for block in blocks(len(rows) if self.fallback.exact_inverse else 0, _BLOCK):
            targets = self._unwrapped_targets(self.control.target[:, rows[block]])
            sources, found = self.inverse(0).attempt(targets)
            places.append(sources[:, found])
        return ControlPlaces.of(np.hstack(places), self.hull, self.frames.source)

    def _join(self, buffer: float) -> Join:
        if buffer not in self._joins:
            fallback = Sum((self.fallback, self.base)) if self.base else self.fallback
            self._joins[buffer] = Join(self.mapping, fallback, self.hull, buffer)
        return self._joins[buffer]

    @cached_property
    def _inverses(self) -> dict[float, Inverse]:
        return {}

    @cached_property
    def _joins(self) -> dict[float, Join]:
        return {}

    def _placing(self) -> Json:
        return {
            "source_frame": asdict(self.frames.source),
            "target_frame": asdict(self.frames.target),
            "mapping": self.mapping.encoded(),
            "fallback": self.fallback.encoded(),
            "hull": self.hull.vertices.T.tolist(),
        }

    def to_json(self) -> Json:
        """The model's fields in the model file."""
        control = sections.control_section(self.control)
        return {
            "kind": self.kind,
            "name": self.name,
            "degree": self.degree,
            **self._placing(),
            "accuracy": self.accuracy.to_json(),
            "control": {"complete": self.control_is_complete, **control},
            "heights": self.heights and self.heights.to_json(),
        }


def _require_finite(values: Floats, points: Floats, complaint: str) -> None:
    if not np.isfinite(values).all():
        first = points[:, np.isfinite(values).all(axis=0).argmin()]
        raise ShiftFitError(f"The point ({', '.join(map(str, first.tolist()))}) {complaint}")
