"""Kriging under one covariance: the algebra of least-squares collocation.

With K the covariance of the local part plus noise at the marks, F the trend's terms and P their
prior precisions, the trend is b = (F'K⁻¹F + P)⁻¹ F'K⁻¹y and the local part's coefficients are
K⁻¹(y - Fb). See Rasmussen and Williams, Gaussian Processes for Machine Learning, 2.7 and 5.4.2.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Complexes, Floats, Indices, squares, to_complex
from ..geometry.neighbours import squared_distances
from ..progress import Progress, unwatched
from .cholesky import Whitener, real_product
from .covariance import Covariance
from .prior import design

LEAST_PRECISION = 1e-9
"""With less, nothing else checks a mark."""

_STEADY = 2.0  # The overall scale counts as this many marks right at a place.
_LEAST_NOISE = 1e-11  # For each mark. With less, doubles cannot tell close marks apart.


@dataclass(frozen=True, eq=False)
class Marks:
    """`positions` lie in the unit disc. `shifts` are x + iy, or a surface's real values."""

    positions: Floats
    shifts: Complexes
    weights: Floats

    def __len__(self) -> int:
        return len(self.weights)

    def part(self, rows: Indices) -> Marks:
        """Some of the marks."""
        return Marks(self.positions[:, rows], self.shifts[rows], self.weights[rows])


@dataclass(frozen=True, eq=False)
class Hypothesis:
    """One covariance of the shift. Variances are relative to the local part's.

    `noise` is the variance at a mark of weight 1. `precisions` are those of the trend's `terms`.
    """

    covariance: Covariance
    noise: float
    terms: Indices
    precisions: Floats

    def noise_at(self, marks: Marks) -> Floats:
        """Each mark's own noise."""
        return np.maximum(self.noise / marks.weights, _LEAST_NOISE * len(marks))


@dataclass(frozen=True, eq=False)
class Kriging:
    """A hypothesis, solved. With W the whitener, W F = `basis` `root`⁻¹.

    `white` is W (y - F b), and `scale` the local part's variance as the marks show it.
    """

    marks: Marks
    hypothesis: Hypothesis
    whitener: Whitener
    basis: Complexes
    root: Complexes
    trend: Complexes
    white: Complexes
    scale: float

    @classmethod
    def solve(cls, marks: Marks, hypothesis: Hypothesis, progress: Progress = unwatched) -> Kriging:
        """Solve by QR, with the prior as one more observation of each term."""
        count, precisions = len(marks), hypothesis.precisions
        noise = hypothesis.noise_at(marks)
        whitener = Whitener.of(hypothesis.covariance, marks.positions, noise, progress)
        terms = design(to_complex(marks.positions), hypothesis.terms)
        white = whitener.whiten(np.column_stack([terms, marks.shifts]))
        basis, triangle = np.linalg.qr(np.vstack([white[:, :-1], np.diag(np.sqrt(precisions))]))
        root = np.linalg.inv(triangle)
        explained = basis[:count].conj().T @ white[:, -1]
        left = np.pad(white[:, -1], (0, len(precisions))) - basis @ explained
        freedom = count - np.count_nonzero(precisions == 0)
        scale = float(np.vdot(left, left).real / freedom)
        return cls(
            marks, hypothesis, whitener, basis[:count], root, root @ explained, left[:count], scale
        )

    @cached_property
    def coefficients(self) -> Complexes:
        """What each mark's covariance is multiplied by in the mean."""
        return self.whitener.back(self.white[:, None])[:, 0]

    def precision(self, partners: Indices) -> Complexes:
        """The entry (i, partners[i]) of the inverse of the whole covariance, for each mark i."""
        pulls = self.whitener.back(self.basis)
        return self.whitener.precision(partners) - (pulls * pulls[partners].conj()).sum(axis=1)

    @cached_property
    def own_precision(self) -> Floats:
        """1 over the relative variance of each mark's left-out error."""
        return self.precision(np.arange(len(self.marks))).real

    def at(self, places: Floats, spacing: float) -> tuple[Complexes, Floats, Floats]:
        """The shift's mean and variance, and the noise of a new mark of weight 1.

        Their scale is that of the marks within about `spacing`.
        """
        mean, explained, unmet = self._predict(places)
        variance = (1 - squares(explained)).clip(0) + squares(np.abs(unmet))
        scale = self._scale_near(places, spacing)
        return mean, scale * variance, scale * self.hypothesis.noise

    def _scale_near(self, places: Floats, spacing: float) -> Floats:
        """Real networks are rougher in some parts than in others. Left-out errors show where."""
        near = squared_distances(places, self.marks.positions)
        near += spacing**2
        np.square(np.divide(spacing**2, near, out=near), out=near)
        return (near @ self._own_scales + _STEADY * self.scale) / (near.sum(axis=1) + _STEADY)

    @cached_property
    def _own_scales(self) -> Floats:
        """Each mark's squared left-out error, over its relative variance."""
        return np.abs(self.coefficients) ** 2 / self.own_precision.clip(LEAST_PRECISION)

    def covariance(self, places: Floats) -> Complexes:
        """The covariance of the shift at every place with that at every other."""
        _, explained, unmet = self._predict(places)
        local = self.hypothesis.covariance.between(places, places) - explained.T @ explained
        return np.asarray(self.scale * (local + unmet.T @ unmet.conj()))

    def _predict(self, places: Floats) -> tuple[Complexes, Floats, Complexes]:
        """The mean, and E and U for which the covariance is C - E'E + U'U."""
        shared = self.hypothesis.covariance.between(self.marks.positions, places)
        explained = self.whitener.whiten(shared)
        terms = design(to_complex(places), self.hypothesis.terms)
        seen = real_product(explained.T, np.column_stack([self.basis, self.white]))
        return terms @ self.trend + seen[:, -1], explained, (terms @ self.root - seen[:, :-1]).T
