"""The error to expect at each place in the hull, and where new control would lower it most.

The geometry of the control gives the shape: the leverage of a polynomial, or the prediction
variance of a correction, plus a new point's own noise. The leave-one-out errors nearby give the
size, so a polynomial's misfit counts where it occurs. The 95% bound is calibrated on them too.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Floats, Indices, blocks, by_axis, qr_triangle, squares
from ..control.network import Network
from ..distributions import f_quantile
from ..errors import ShiftFitError
from ..geometry.hull import Hull, distance_outside
from ..geometry.neighbours import (
    cell_means,
    cells,
    distance_to_nearest,
    sample,
    squared_distances,
    tiles,
)
from ..kriging.cholesky import Whitener
from ..models.correction import Correction
from ..models.model import Model
from ..options import MAX_SUGGESTIONS, require_number
from ..progress import Progress, unwatched
from .residual_covariance import Distortion

_GLOBAL_SHARE = 1.5  # The overall error counts as this many points right beside the place.
_TUNING = 12
_MOST_BINS = 600
_MOST_MARKS = 300  # With more, a place's variance comes from this many marks round it.
_PLACES = 1200


def has_error_field(model: Model) -> bool:
    """Whether the model is over an area, and at least two of its marks could be left out."""
    tested = model.control.source[:, np.isfinite(model.accuracy.loo)]
    is_tested = model.accuracy.validation_rmse is not None and bool((tested != tested[:, :1]).any())
    return model.kind != "curve" and is_tested


@dataclass(frozen=True, eq=False)
class Suggestion:
    """A place for new control. `gain` is the share of the mean squared error that it removes."""

    x: float
    y: float
    error: float
    gain: float


@dataclass(frozen=True, eq=False)
class ErrorField:
    """The expected error of a transformation or surface, in its error unit."""

    model: Model

    def __post_init__(self) -> None:
        self.model.require_kind("transformation", "surface")
        if not has_error_field(self.model):
            raise ShiftFitError(
                "The model has no redundancy, so no error can be stated. Fit it to more points."
            )

    def rmse(self, points: ArrayLike, progress: Progress = unwatched) -> Floats:
        """The RMSE to expect at (m, 2) points; NaN outside the hull."""
        places = by_axis(points, 2, "points")
        result = np.full(places.shape[1], np.nan)
        inside = np.flatnonzero(distance_outside(self.model.hull, places) == 0)
        places = places.take(inside, axis=1)
        for done, rows, variance in self._variances(places):
            progress(done)
            result[inside[rows]] = np.sqrt(variance * self._size(places[:, rows]))
        return result

    def overall(self) -> float:
        """The RMSE to expect over the whole hull, at points weighted as the control's are."""
        network, correction = self._network, self.model.correction
        noise = correction.covariance.noise if correction else 1
        spared = noise * (1 - network.usual_weight * network.size / network.total_weight)
        places = self.model.hull.interior_points(256)
        total = sum(
            (variance - spared) @ self._size(places[:, rows])
            for _, rows, variance in self._variances(places)
        )
        return math.sqrt(total / places.shape[1])

    @cached_property
    def bound_factor(self) -> float:
        """The multiple of the RMSE that 95% of errors stay under.

        Normal errors give one factor and the control's own errors another. Few points leave the
        second noisy, so it takes over as they grow.
        """
        accuracy, values = self.model.accuracy, len(self.model.trend.coefficients)
        normal = math.sqrt(f_quantile(0.05, values, values * max(accuracy.freedom, 1)))
        rows = sample(self._positions, 2000)
        sizes = self._size(self._positions[:, rows], without=rows)
        ratios = np.sort(np.sqrt(self._scaled[rows] / sizes))
        seen = float(ratios[min(math.ceil(0.95 * (len(rows) + 1)), len(rows)) - 1])
        trust = len(rows) / (len(rows) + 30)
        return max(trust * min(seen, 3 * normal) + (1 - trust) * 1.1 * normal, normal * (1 - trust))

    def suggest(self, count: int, progress: Progress = unwatched) -> list[Suggestion]:
        """The places, one after another, that lower the mean squared error in the hull most."""
        require_number("The number of suggestions", count, 0, MAX_SUGGESTIONS, whole=True)
        if not count:
            return []
        hull = cast(Hull, self.model.hull)
        places = np.concatenate(
            [hull.interior_points(_PLACES), hull.outline(_PLACES // 10)], axis=1
        )
        covariance, noise = self._covariance(places, progress)
        size, errors = self._size(places), self.rmse(places.T)
        share = np.where(np.arange(len(size)) < _PLACES, size, 0)
        total = share @ (covariance.diagonal() + noise)
        # A mark beside another shows nothing new of the misfit.
        room = distance_to_nearest(places, self._positions)
        apart = min(0.4 * math.sqrt(hull.area / (len(self._scaled) + count)), np.median(room))
        suggestions = []
        for _ in range(count):
            gains = share @ covariance**2 / (covariance.diagonal() + noise)
            best = int(np.where(room >= min(apart, room.max()), gains, -1).argmax())
            x, y = places[:, best].tolist()
            suggestions.append(Suggestion(x, y, float(errors[best]), float(gains[best] / total)))
            column = covariance[best] / math.sqrt(covariance[best, best] + noise)
            covariance = covariance - np.outer(column, column)
            room = np.minimum(room, distance_to_nearest(places, places[:, [best]]))
        return suggestions

    @cached_property
    def _rows(self) -> Indices:
        return np.flatnonzero(np.isfinite(self.model.accuracy.loo))

    @cached_property
    def _network(self) -> Network:
        return Network.of(self.model.control, self._rows)

    @property
    def _positions(self) -> Floats:
        return self._network.positions

    @cached_property
    def _distortion(self) -> Distortion | None:
        return Distortion.of(self.model, self._network)

    @cached_property
    def _scaled(self) -> Floats:
        """Each mark's squared error over the variance that geometry gives it."""
        accuracy, network = self.model.accuracy, self._network
        scaled = accuracy.loo[self._rows] ** 2 / accuracy.loo_cofactors[self._rows] + 1e-300
        scaled = network.plain_means(scaled)
        # A correction's covariance was tuned on the same points, which flatters few of them.
        tuning = _TUNING / (network.values * max(accuracy.freedom, 1))
        return scaled * (1 + tuning * bool(self.model.correction))

    @cached_property
    def _bins(self) -> tuple[Floats, Floats, Indices, Indices]:
        """Positions, mean scaled errors and counts of groups of points, and each point's group."""
        group = np.arange(len(self._scaled))
        if len(group) > _MOST_BINS:
            group = np.unique(cells(self._positions, 28), return_inverse=True)[1]
        means, counts = cell_means(group, np.array([*self._positions, self._scaled]))
        return means[:2], means[2], counts, group

    def _size(self, places: Floats, without: Indices | None = None) -> Floats:
        """The scaled error near each place, drawn towards the overall one.

        `without` names, for each place, a control point whose own error must not count.
        """
        positions, means, counts, group = self._bins
        hull = cast(Hull, self.model.hull)
        reach = max(hull.area / len(counts), (hull.size / len(counts)) ** 2) or 1.0
        totals, weights = np.empty((2, places.shape[1]))
        overall = np.full(len(totals), self._scaled.mean())
        for block in blocks(len(totals), 2**15 // len(counts)):
            near = squared_distances(places[:, block], positions)
            near += reach
            np.divide(reach, near, out=near)
            near *= near
            totals[block], weights[block] = near @ (means * counts), near @ counts
        if without is not None:
            own = (reach / (reach + squares(places - positions[:, group[without]]))) ** 2
            totals, weights = totals - own * self._scaled[without], weights - own
            overall += (overall - self._scaled[without]) / max(len(self._scaled) - 1, 1)
        return np.maximum(totals + _GLOBAL_SHARE * overall, 1e-300) / (weights + _GLOBAL_SHARE)

    def _trend_spread(self, places: Floats) -> Floats:
        trend = self.model.trend
        return self.model.accuracy.cofactor_root @ trend.basis.design(places, trend.degree)

    def _variances(self, places: Floats) -> Iterator[tuple[float, Indices, Floats]]:
        """Batches of (fraction done, rows, relative variance of a new point's error)."""
        correction, count = self.model.correction, places.shape[1]
        if correction and len(correction.weights) > _MOST_MARKS:
            batches = tiles(places, min(max(count * 50 // len(correction.weights), 16), 8192))
        else:
            batches = [np.arange(block.start, block.stop) for block in blocks(count, 8192)]
        for done, rows in enumerate(filter(len, batches)):
            part = places[:, rows]
            if correction:
                centre = correction.flatten(part.mean(axis=1, keepdims=True))
                marks = np.argsort(squares(correction.marks - centre))[:_MOST_MARKS]
                explained, spread = self._kriging(correction, marks, part, unwatched)
                variance = (1 - squares(explained)).clip(0) + correction.covariance.noise
            else:
                variance, spread = np.ones(len(rows)), self._trend_spread(part)
            variance += squares(spread)
            if self._distortion:
                variance *= self._distortion(part)
            yield done / len(batches), rows, variance

    def _kriging(
        self, correction: Correction, marks: Indices, places: Floats, progress: Progress
    ) -> tuple[Floats, Floats]:
        """E and S, for which C - E'E + S'S is the covariance of the errors at `places`."""
        trend, covariance, known = (
            self.model.trend,
            correction.covariance,
            correction.marks[:, marks],
        )
        # Marks of one region cannot determine the whole trend, and a constant serves as well.
        whole = len(marks) == len(correction.weights) and self.model.name.startswith("polynomial")
        degree = trend.degree if whole else 0
        whitener = Whitener.of(covariance, known, correction.weights[marks], progress)
        explained = np.empty((len(marks), places.shape[1]))
        for block in blocks(places.shape[1], 2**21 // len(marks)):
            progress(1)
            signal = covariance.between(known, correction.flatten(places[:, block]))
            explained[:, block] = whitener.whiten(signal)
        design = whitener.whiten(trend.basis.design(correction.positions[:, marks], degree).T)
        unmet = trend.basis.design(places, degree) - design.T @ explained
        return explained, np.asarray(np.linalg.solve(qr_triangle(design).T, unmet))

    def _covariance(self, places: Floats, progress: Progress) -> tuple[Floats, float]:
        """The relative covariance of the model's errors at `places`, and a new point's noise."""
        correction = self.model.correction
        if not correction:
            spread = self._trend_spread(places)
            return spread.T @ spread, 1.0
        everyone = np.arange(len(correction.weights))
        explained, spread = self._kriging(correction, everyone, places, progress)
        prior = correction.covariance.between(*[correction.flatten(places)] * 2)
        return prior - explained.T @ explained + spread.T @ spread, correction.covariance.noise
