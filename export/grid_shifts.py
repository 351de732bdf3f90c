"""What a grid holds at its nodes: the shift of positions between two datums, or of heights."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.accuracy.error_field import ErrorField
from ..core.arrays import Floats, Indices, blocks
from ..core.errors import ShiftFitError
from ..core.geometry.hull import Hull
from ..core.progress import Progress
from ..core.wording import figure
from .crs import Datum
from .grid_lattice import SECONDS, Lattice
from .job import Job
from .run_proj import inverted, run_steps

NO_ACCURACY = -1.0  # NTv2's value for "not known".

_PER_RADIAN = np.degrees(SECONDS)
_TURN = 360 * SECONDS
_LARGEST_DATUM_SHIFT = 360.0  # Arc-seconds: some 10 km.
_BLOCK = 50_000
_ACCURACY_CELLS = 64  # The expected error is costly and smooth, so it is tabulated this coarsely.


def _to_seconds(datum: Datum, points: Floats) -> Floats:
    return run_steps(datum.steps, points)[:2] * _PER_RADIAN


def _from_seconds(datum: Datum, places: Floats) -> Floats:
    return run_steps(inverted(datum.steps), places / _PER_RADIAN)[:2]


def _beside(places: Floats, longitudes: Floats | float) -> Floats:
    """Places with each longitude within half a turn of another, for the 180th meridian."""
    return np.array([places[0] - _TURN * np.round((places[0] - longitudes) / _TURN), places[1]])


@dataclass(frozen=True, eq=False)
class Shift:
    """A job's model over the longitudes and latitudes of its source datum, in arc-seconds."""

    job: Job
    source: Datum
    central_longitude: float

    @cached_property
    def places(self) -> Floats:
        """The job's probes."""
        return _beside(_to_seconds(self.source, self.job.probes), self.central_longitude)

    @property
    def area(self) -> Floats:
        """Places that the grid must cover."""
        return self.places

    def require_precision(self) -> None:
        """Refuse values so large that single precision alone would pass the tolerance."""

    def tabulate(self, lattice: Lattice, progress: Progress) -> Floats:
        """The values at all nodes, as (values, rows, columns)."""
        values = _singles((len(self.job.truth), lattice.size))
        for block in blocks(lattice.size, _BLOCK):
            progress(block.start / lattice.size)
            values[:, block] = self._at_nodes(lattice, np.arange(block.start, block.stop))
        return values.reshape(-1, lattice.rows, lattice.columns)

    def departure(self, lattice: Lattice) -> float:
        """How far a grid on this lattice would depart from the model, without making the grid."""
        values = lattice.interpolate(lambda nodes: self._at_nodes(lattice, nodes), self.places)
        return self.job.departure(self._results(values))

    def _at_nodes(self, lattice: Lattice, numbers: Indices) -> Floats:
        """In single precision, as the files hold them.

        Every corner of a cell that touches the hull gets the model itself. The fallback bends away
        at the edge, and would spoil the part of that cell which is inside.
        """
        model, places = self.job.model, lattice.nodes(numbers)
        points = self._points(places)
        margin = 1.5 + lattice.columns / 1000  # A diagonal, and the slack of `surely_contains`.
        touching = Hull.around(lattice.in_cells(self._outline), margin)
        near = touching.surely_contains(lattice.in_cells(places))
        results = np.empty((len(self.job.truth), len(near)))
        results[:, near] = model.formula(points[:, near])
        results[:, ~near] = model.with_fallback(points[:, ~near], 0)
        return _require_placed(self._values(places, results)).astype(np.float32)

    @cached_property
    def _outline(self) -> Floats:
        return Hull.around(_require_placed(self.places)).vertices

    def _points(self, places: Floats) -> Floats:
        return _require_placed(_from_seconds(self.source, places))

    def _values(self, places: Floats, results: Floats) -> Floats:
        """What the grid holds where the model gives `results`."""
        raise NotImplementedError

    def _results(self, values: Floats) -> Floats:
        """What PROJ gives at the probes where the grid holds `values`."""
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class PositionShift(Shift):
    """Longitude and latitude on the target's datum, less those on the source's, in arc-seconds."""

    target: Datum

    @cached_property
    def at_probes(self) -> Floats:
        """The true shifts."""
        return _require_placed(self._values(self.places, self.job.truth))

    @property
    def area(self) -> Floats:
        """PROJ's inverse starts by looking the target up in the grid, so it is covered too."""
        return np.concatenate([self.places, self.places + self.at_probes], axis=1)

    def require_precision(self) -> None:
        largest = float(np.abs(self.at_probes).max())
        rounded = self.job.departure(self._results(self.at_probes.astype(np.float32)))
        if largest > _LARGEST_DATUM_SHIFT and rounded > self.job.tolerance / 2:
            raise ShiftFitError(
                "By its CRSs, the model changes longitude or latitude by "
                f"{figure(largest / SECONDS)} degrees. That is no shift between datums, and too "
                "large for a grid to hold precisely. Check SOURCE_CRS and TARGET_CRS of the fit, "
                "or export PROJ tinshift JSON."
            )

    def accuracies(self, lattice: Lattice, progress: Progress) -> Floats:
        """The expected error of each coordinate at all nodes, in metres, as (rows, columns)."""
        errors = _singles((lattice.size,))
        if field := ErrorField.of(self.job.model):
            corners = lattice.nodes(np.array([0, lattice.size - 1]))
            spacing = max(lattice.rows, lattice.columns) / _ACCURACY_CELLS * lattice.latitude_step
            coarse = Lattice.covering(corners, max(spacing, lattice.latitude_step))
            points = self._points(coarse.nodes(np.arange(coarse.size)))
            table = field.rmse(points.T, progress=progress, outside=True)
            table = table[None] * self.job.metres / np.sqrt(2)
            for block in blocks(lattice.size, _BLOCK):
                places = lattice.nodes(np.arange(block.start, block.stop))
                errors[block] = coarse.interpolate(lambda nodes: table[:, nodes], places)[0]
        return np.nan_to_num(errors, nan=NO_ACCURACY).reshape(lattice.rows, lattice.columns)

    def _values(self, places: Floats, results: Floats) -> Floats:
        with np.errstate(invalid="ignore"):
            return _beside(_to_seconds(self.target, results) - places, 0.0)

    def _results(self, values: Floats) -> Floats:
        return _from_seconds(self.target, self.places + values)


@dataclass(frozen=True, eq=False)
class HeightShift(Shift):
    """Minus the surface, in metres: PROJ's vgridshift subtracts, as it would a geoid's height.

    `extent` has the probes of the whole model, whose positions may reach further than its heights.
    """

    extent: Floats

    @property
    def area(self) -> Floats:
        """All of a site: off its grid, QField leaves a height ellipsoidal without a word."""
        site = _beside(_to_seconds(self.source, self.extent), self.central_longitude)
        return np.concatenate([self.places, _require_placed(site)], axis=1)

    def _values(self, places: Floats, results: Floats) -> Floats:
        return -results * self.job.metres

    def _results(self, values: Floats) -> Floats:
        return -values / self.job.metres


def shifts_of(job: Job) -> tuple[PositionShift | None, HeightShift | None]:
    """The shifts that the model has and that its CRSs can place."""
    source, target = Datum.of(job.model.frames.source), Datum.of(job.model.frames.target)
    if not source:
        return None, None
    centre = float(_require_placed(_to_seconds(source, job.probes[:, :1]))[0, 0])
    return (
        PositionShift(job.positions, source, centre, target) if job.positions and target else None,
        HeightShift(job.heights, source, centre, job.probes) if job.heights else None,
    )


def _singles(shape: tuple[int, ...]) -> NDArray[Any]:
    """A whole grid is kept in single precision, which halves its memory."""
    return np.full(shape, np.nan, np.float32)


def _require_placed(values: Floats) -> Floats:
    if not np.isfinite(values).all():
        raise ShiftFitError(
            "The model's area lies where its CRSs give no longitude and latitude, so no grid can "
            "hold it. Check SOURCE_CRS and TARGET_CRS of the fit, or export PROJ tinshift JSON."
        )
    return values
