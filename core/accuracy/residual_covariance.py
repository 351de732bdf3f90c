"""What a polynomial misses between control that stands in groups or round the edge.

Leaving a mark out tests the model only as far from control as that mark's neighbours are. Local
distortion is alike at neighbours, so further from them the error is larger. A covariance fitted to
the residuals says by how much.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Floats
from ..control.network import Network
from ..geometry.neighbours import distance_to_nearest, nearest, sample
from ..kriging.covariance import CORRELATED, Covariance, Observations, estimate
from ..models.model import Model
from ..progress import unwatched

_MOST_MARKS = 150
_GROUPED = 1.3  # Among scattered marks, a place is about as far from one as they are apart.


@dataclass(frozen=True, eq=False)
class Distortion:
    """The covariance of an uncorrected model's residuals at some of its marks."""

    model: Model
    network: Network
    data: Observations
    covariance: Covariance

    @classmethod
    def of(cls, model: Model, network: Network) -> Distortion | None:
        """None where leaving marks out sees all there is to see."""
        if model.correction or network.thin:
            return None
        rows = sample(network.positions, _MOST_MARKS)
        positions = network.positions[:, rows]
        design = model.trend.basis.design(positions, model.degree)
        if len(rows) < len(design) + 4:
            return None
        plane = network.flatten(positions)
        apart = nearest(plane, np.arange(len(rows)), 1)[1].mean()
        if (
            distance_to_nearest(network.flatten(model.hull.interior_points(256)), plane).mean()
            < _GROUPED * apart
        ):
            return None
        residuals = network.on_ground(network.target - model.trend(network.source))
        weights = network.mark_weights[rows]
        data = Observations(plane, network.mark_means(residuals)[:, rows], weights, design)
        (found,) = estimate(data, [len(design)], unwatched)
        return cls(model, network, data, found.covariance) if found.evidence > CORRELATED else None

    def __call__(self, places: Floats) -> Floats:
        """By what factor the error's variance exceeds what left-out marks suggest; at least 1."""
        shares = self._estimator @ self.model.trend.basis.design(places, self.model.degree)
        shared = self.covariance.between(self.data.positions, self.network.flatten(places))
        correlated = 1 + self.covariance.noise
        correlated += (shares * (self._matrix @ shares - 2 * shared)).sum(axis=0)
        white = 1 + (1 / self.data.weights) @ shares**2
        return np.maximum(correlated / white / self._at_marks, 1)

    @cached_property
    def _estimator(self) -> Floats:
        """Each mark's share in each coefficient, (marks, terms)."""
        root = np.sqrt(self.data.weights)
        return root[:, None] * np.linalg.pinv(self.data.design * root)

    @cached_property
    def _matrix(self) -> Floats:
        positions, noise = self.data.positions, self.covariance.noise / self.data.weights
        return self.covariance.between(positions, positions) + np.diag(noise)

    @cached_property
    def _at_marks(self) -> float:
        """The variance of a left-out error, over what white noise of variance 1 would give."""
        left = np.eye(len(self._matrix)) - (self._estimator @ self.data.design).T
        white = left**2 @ (1 / self.data.weights)
        return float((((left @ self._matrix) * left).sum(axis=1) / (white + 1e-12)).mean())
