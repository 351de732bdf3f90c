"""What every estimator returns."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..accuracy.residuals import UNCHECKED
from ..arrays import Floats
from ..control.network import Network
from ..geometry.mapping import Mapping
from .candidates import Candidate


@dataclass(frozen=True, eq=False)
class Estimate(ABC):
    """A candidate, fitted to a network. Its arrays have one column an observation.

    They are worked out on first use, so that a candidate that loses costs little.
    """

    candidate: Candidate
    network: Network
    mapping: Mapping

    @cached_property
    def residuals(self) -> Floats:
        """Observed minus predicted, (values, n)."""
        return self.network.target - self.mapping(self.network.source)

    @property
    @abstractmethod
    def left_out(self) -> Floats:
        """The residuals of a refit without each point's mark; NaN if that cannot be made."""

    @property
    @abstractmethod
    def redundancy(self) -> Floats:
        """The share of each point's own error that shows in its residual."""

    @cached_property
    def sr(self) -> float:
        """The weighted sum of the squared residuals."""
        return float(self.network.sum_of_squares(self.residuals))

    @cached_property
    def loo_rmse(self) -> float:
        """The weighted RMSE of `left_out`."""
        return float(self.network.rmse(self.left_out))

    @property
    def fit_rmse(self) -> float:
        """The weighted RMSE of the residuals."""
        return math.sqrt(self.sr / self.network.total_weight)


class Formula(Estimate):
    """A least-squares estimate with a fixed number of terms. These are what the criteria rank."""

    @abstractmethod
    def cofactors(self, points: Floats) -> Floats:
        """The variance of a prediction, over that of unit weight. Times a weight, the leverage."""

    @property
    @abstractmethod
    def condition(self) -> float:
        """The condition number of the centred and scaled design; infinite if it is singular."""

    @property
    def is_determined(self) -> bool:
        """Whether the control fixes every term."""
        return math.isfinite(self.condition)

    @property
    def freedom(self) -> float:
        """n - k: the observations less the terms."""
        return self.network.size - self.candidate.terms

    @property
    def spare_marks(self) -> float:
        """The marks less the terms."""
        return self.network.mark_count - self.candidate.terms

    @property
    def variance(self) -> float:
        """Sr / (n - k); NaN without redundancy."""
        return self.sr / self.freedom if self.freedom > 0 else math.nan

    @cached_property
    def hull_cofactors(self) -> tuple[float, float]:
        """The mean cofactor inside the hull, and the greatest, its edge included."""
        mean, greatest = summarise_hull(self.cofactors(self.network.hull_samples))
        return float(mean), float(greatest)

    @cached_property
    def _leverage(self) -> Floats:
        return self.cofactors(self.network.source) * self.network.weight

    @cached_property
    def redundancy(self) -> Floats:
        """1 less the leverage."""
        return (1 - self._leverage).clip(0, 1)

    @cached_property
    def left_out(self) -> Floats:
        """Exact for a model that is linear in its parameters."""
        return leave_marks_out(self.network, self.residuals, self._leverage)


def summarise_hull(cofactors: Floats) -> tuple[Floats, Floats]:
    """The mean inside the hull and the greatest of (..., samples) cofactors at `hull_samples`."""
    return cofactors[..., : Network.INTERIOR_SAMPLES].mean(axis=-1), cofactors.max(axis=-1)


def leave_marks_out(network: Network, residuals: Floats, leverage: Floats) -> Floats:
    """Leave-one-out residuals e / (1 - h), from (..., values, n) e and (..., n) leverages h.

    The repeats of a mark leave together, so h is their sum, and only their mean residual grows.
    """
    redundancy = 1 - network.mark_sums(leverage)[..., None, :]
    redundancy[redundancy < UNCHECKED] = np.nan
    if not network.repeats:
        return residuals / redundancy
    growth = network.mark_means(residuals) * (1 / redundancy - 1)
    return residuals + growth.take(network.marks, axis=-1)
