"""The error to expect of a model at each place, and where new control would lower it most."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Complexes, Floats, by_axis, lengths
from ..control.control import Role
from ..control.network import Network
from ..errors import ShiftFitError
from ..geometry.neighbours import distance_to_nearest
from ..kriging.posterior import FEWEST_MARKS, Posterior
from ..models.model import Model
from ..options import MAX_SUGGESTIONS, require_number
from ..progress import Progress, stage, unwatched
from .expectation import Expectation

_INNER_PLACES, _EDGE_PLACES = 700, 70  # Where suggestions are looked for.
_APART = 0.4  # Of the marks' spacing. A new mark closer to another one shows little that is new.
_GROWTH = 3.0  # Past the hull, for each radius of the control; as found on scans and networks.
_BOUND_PLACES, _BOUND_DRAWS = 100, 200
_LOCAL_MARKS = 6  # About this many set the scale at a place.


@dataclass(frozen=True, eq=False)
class Suggestion:
    """A place for new control. `gain` is the share of the mean squared error that it removes."""

    x: float
    y: float
    error: float
    gain: float


@dataclass(frozen=True, eq=False)
class ErrorField:
    """The expected error of a transformation or surface, in its error unit.

    That of a site's heights is `ErrorField(model.heights)`.
    """

    model: Model

    def __post_init__(self) -> None:
        self.model.require_kind("transformation", "surface")
        if self.model.accuracy.validation_rmse is None or not self.posterior.exists:
            raise ShiftFitError(
                f"The model has no redundancy, or fewer than {FEWEST_MARKS} marks, so its error "
                "cannot be mapped. Fit it to more points."
            )

    @classmethod
    def of(cls, model: Model) -> ErrorField | None:
        """None for a model whose error cannot be mapped."""
        try:
            return cls(model)
        except ShiftFitError:
            return None

    @cached_property
    def posterior(self) -> Posterior:
        """That of the fit; for a model from a file, that of the control recorded in it."""
        expected = self.model.accuracy.expected
        if isinstance(expected, Expectation):
            return expected.posterior
        control = self.model.reduction.control
        return Posterior.of(Network.of(control, control.rows(Role.control)), self.model.mapping)

    def rmse(
        self, points: ArrayLike, progress: Progress = unwatched, *, outside: bool = False
    ) -> Floats:
        """The RMSE to expect at (m, 2) points, for a new point of the median sigma.

        Past the hull it is NaN or, with `outside`, that of the model joined to its fallback.
        """
        places = by_axis(points, 2, "points")
        result = np.full(places.shape[1], np.nan)
        rows = np.flatnonzero(outside | (self.model.distance_outside(places) == 0))
        offsets, variances = self._errors(places.take(rows, axis=1), progress)
        result[rows] = np.sqrt(self.posterior.weights @ (np.abs(offsets) ** 2 + variances))
        return result

    def _errors(self, places: Floats, progress: Progress) -> tuple[Complexes, Floats]:
        """The mean and the variance of a new point's error, (hypotheses, places).

        The posterior's polynomials mean nothing far past the hull. There, the error is that at the
        nearest place on the edge, grown in step with the distance.
        """
        model, posterior, reduction = self.model, self.posterior, self.model.reduction
        places = reduction.unwrapped(places)
        edge, targets = places - model.hull.overshoot(places), model.with_fallback(places, 0)
        out = np.flatnonzero((edge != places).any(axis=0))
        targets[:, out] += model.fallback(edge[:, out]) - model.fallback(places[:, out])
        positions = reduction.positions(edge)
        growth = 1 + _GROWTH * lengths(reduction.positions(places) - positions) / posterior.radius
        prediction = posterior.predict(positions, progress)
        offsets = prediction.means - posterior.shifts(positions, reduction.values(targets, places))
        variances = prediction.variances * growth**2 + prediction.noises + posterior.scatter
        return offsets * growth, variances

    @cached_property
    def bound_factor(self) -> float:
        """The multiple of the RMSE that 95% of errors stay under, by draws from the posterior."""
        posterior, rng = self.posterior, np.random.default_rng(0)
        offsets, variances = self._errors(self.model.hull.interior_points(_BOUND_PLACES), unwatched)
        expected = np.sqrt(posterior.weights @ (np.abs(offsets) ** 2 + variances))
        drawn = rng.choice(len(offsets), _BOUND_DRAWS, p=posterior.weights)
        shape, values = (_BOUND_DRAWS, _BOUND_PLACES), posterior.network.values
        # Student's t, since the scale at a place is known from few marks.
        freedom = min(posterior.freedom, _LOCAL_MARKS * values)
        spread = np.sqrt(variances[drawn] / values * freedom / rng.chisquare(freedom, shape))
        axes = np.array([offsets.real, offsets.imag])[:values, drawn]
        errors = np.linalg.norm(axes + spread * rng.normal(size=axes.shape), axis=0)
        return float(np.quantile(errors / expected, 0.95))

    def suggest(self, count: int, progress: Progress = unwatched) -> list[Suggestion]:
        """The places, one after another, that lower the posterior variance in the hull most."""
        require_number("The number of suggestions", count, 0, MAX_SUGGESTIONS, whole=True)
        if not count:
            return []
        hull, marks = self.model.hull, self.posterior.network.positions
        places = np.hstack([hull.interior_points(_INNER_PLACES), hull.outline(_EDGE_PLACES)])
        errors = self.rmse(places.T, stage(progress, 0, 0.5), outside=True)
        total = (errors[:_INNER_PLACES] ** 2).sum()
        positions = self.model.reduction.positions(places)
        covariance, noise = self.posterior.covariance(positions)
        room = distance_to_nearest(positions, marks)
        spacing = self.posterior.spacing / math.sqrt(1 + count / marks.shape[1])
        apart = min(_APART * spacing, np.median(room))
        suggestions = []
        for done in range(count):
            progress(0.5 + done / count / 2)
            variances = covariance.diagonal().real.clip(0) + noise
            gains = (np.abs(covariance[:_INNER_PLACES]) ** 2).sum(axis=0) / variances
            best = int(np.where(room >= min(apart, room.max()), gains, -1).argmax())
            x, y = places[:, best].tolist()
            suggestions.append(Suggestion(x, y, float(errors[best]), float(gains[best] / total)))
            covariance -= np.outer(covariance[:, best], covariance[best] / variances[best])
            room = np.minimum(room, distance_to_nearest(positions, positions[:, [best]]))
        return suggestions
