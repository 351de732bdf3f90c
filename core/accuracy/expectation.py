"""The RMSE to expect of a model over its hull, and what a correction would make of it."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Floats, qr_triangle, squares
from ..control.network import Network
from ..geometry.mapping import Function
from ..kriging.posterior import FEWEST_CORRECTED, MOST_MARKS, Posterior
from .gaps import unseen_growth

_PLACES = 160
_QUARTILE = 0.674  # The bound is the upper quartile of what the RMSE may be.
_UNEVENNESS = 0.1  # Real errors have heavy tails, so no RMSE is known better than to this share.
_WORTHWHILE = 0.95  # A correction must leave less than this share of the formula's error.
_UNLIKELY, _WORTHWHILE_ON_NOISE = 1 / 3, 0.75  # The same, where the odds are against distortion.


@dataclass(frozen=True, eq=False)
class Expectation:
    """For a `mapping` that was fitted to the posterior's network. None without redundancy.

    New points are weighted as the control is. `degree` serves where there is no posterior.
    """

    posterior: Posterior
    mapping: Function
    degree: int
    validation_rmse: float | None
    fit_rmse: float

    @property
    def has_posterior(self) -> bool:
        """Whether the figures come from the posterior."""
        return self.validation_rmse is not None and self.posterior.exists

    @cached_property
    def rmse(self) -> float | None:
        """The root of the posterior's mean squared error, but no less than the residuals show."""
        if self.has_posterior:
            posterior, count = self.posterior, self.posterior.network.mark_count
            shown = self.fit_rmse * math.sqrt(count / (count - posterior.free_terms))
            return max(math.sqrt(posterior.weights @ self._own_error), shown)
        if self.validation_rmse is None or len(self.posterior.network.source) == 2:
            return self.validation_rmse
        curve = _curve_rmse(self.posterior.network, self.mapping, self.degree)
        return max(self.validation_rmse, curve)

    @cached_property
    def bound(self) -> float | None:
        """The upper quartile of the RMSE; in a gap, at least what the noise could grow to."""
        if self.rmse is None:
            return None
        posterior, network = self.posterior, self.posterior.network
        if not self.has_posterior:
            return self.rmse * _margin(max(network.mark_count - self.degree - 1, 1), 0)
        weights, logs = posterior.weights, np.log(self._own_error) / 2
        margin = _margin(posterior.freedom, float(weights @ (logs - weights @ logs) ** 2))
        places, prediction = posterior.over_hull
        noise = math.sqrt(weights @ prediction.noises.mean(axis=1) / posterior.marks.weights.mean())
        return max(self.rmse * margin, noise * unseen_growth(network, places))

    @cached_property
    def corrected_rmse(self) -> float | None:
        """The RMSE of the posterior mean, if it is worth a correction; else None."""
        is_possible = FEWEST_CORRECTED <= self.posterior.network.mark_count <= MOST_MARKS
        if not (is_possible and self.has_posterior):
            return None
        own = math.sqrt(self.posterior.weights @ self._own_error)
        least = math.sqrt(self.posterior.weights @ self._squared_error(None))
        network, odds = self.posterior.network, self.posterior.evidence.distortion_odds
        share = _WORTHWHILE if odds > _UNLIKELY else _WORTHWHILE_ON_NOISE
        is_rounding = own**2 < 2 * network.digit_variance
        return None if is_rounding or least >= share * own - network.rounding else least

    @cached_property
    def _own_error(self) -> Floats:
        return self._squared_error(self.mapping)

    def _squared_error(self, mapping: Function | None) -> Floats:
        """The mean over the hull, by hypothesis, for a mapping or else for the posterior mean."""
        posterior, (places, prediction) = self.posterior, self.posterior.over_hull
        shifts = posterior.shifts(places, mapping(places)) if mapping else prediction.mean
        noise = prediction.noises / posterior.marks.weights.mean()
        return np.asarray(
            (prediction.squared_errors(shifts) + noise).mean(axis=1) + posterior.scatter
        )


def _margin(freedom: float, disagreement: float) -> float:
    """The upper quartile of a log-normal RMSE over its median.

    `disagreement` is the variance of its logarithm among the hypotheses.
    """
    return math.exp(_QUARTILE * math.sqrt(disagreement + 1 / (2 * freedom) + _UNEVENNESS**2))


def _curve_rmse(network: Network, mapping: Function, degree: int) -> float:
    """sqrt(Sr / (n - k) (1 / w + q)), averaged over the range.

    w is the weight of the points nearby, and q the cofactor of the curve, which shows gaps.
    """
    (x,), places = network.source, network.hull.interior_points(_PLACES)
    design = network.basis.design(network.source, degree) * np.sqrt(network.weight)
    solved = np.linalg.solve(qr_triangle(design.T).T, network.basis.design(places, degree))
    order = np.argsort(x)
    noise = np.interp(places[0], x[order], 1 / network.weight[order])
    sr = float(network.sum_of_squares(network.target - mapping(network.source)))
    return math.sqrt(
        sr / (network.size - degree - 1) * (noise + squares(np.asarray(solved))).mean()
    )
