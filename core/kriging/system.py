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
from .prior import DEGREES, design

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
class Places:
    """Places in the disc, with what all hypotheses need of them. Tables are (marks, places)."""

    positions: Floats
    marks: Marks
    spacing: float

    @cached_property
    def terms(self) -> Complexes:
        """Every term of the prior, (terms, places)."""
        return design(to_complex(self.positions), np.arange(len(DEGREES))).T

    @cached_property
    def squared(self) -> Floats:
        """The squared distances."""
        return squared_distances(self.marks.positions, self.positions)

    @cached_property
    def nearness(self) -> Floats:
        """1 at a mark, and a quarter at the marks' `spacing` from it."""
        return np.square(self.spacing**2 / (self.squared + self.spacing**2))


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
        left = np.append(white[:, -1], np.zeros(len(precisions))) - basis @ explained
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

    def at(self, places: Places) -> tuple[Complexes, Floats, Floats]:
        """The shift's mean and variance, and the noise of a new mark of weight 1.

        Real networks are rougher in some parts than in others, so the scale of the last two is
        that of the left-out errors nearby.
        """
        mean, explained, unmet = self._predict(places)
        variance = (1 - squares(explained)).clip(0) + squares(unmet.real) + squares(unmet.imag)
        own_scales = np.abs(self.coefficients) ** 2 / self.own_precision.clip(LEAST_PRECISION)
        total, weight = np.array([own_scales, np.ones(len(own_scales))]) @ places.nearness
        scale = (total + _STEADY * self.scale) / (weight + _STEADY)
        return mean, scale * variance, scale * self.hypothesis.noise

    def covariance(self, places: Places) -> Complexes:
        """The covariance of the shift at every place with that at every other."""
        _, explained, unmet = self._predict(places)
        prior = self.hypothesis.covariance.between(places.positions, places.positions)
        return np.asarray(self.scale * (prior - explained.T @ explained + unmet.T @ unmet.conj()))

    def _predict(self, places: Places) -> tuple[Complexes, Floats, Complexes]:
        """The mean, and E and U for which the covariance is C - E'E + U'U."""
        explained = self.whitener.whiten(self.hypothesis.covariance(places.squared))
        terms = places.terms[self.hypothesis.terms]
        seen = real_product(explained.T, np.column_stack([self.basis, self.white])).T
        return self.trend @ terms + seen[-1], explained, self.root.T @ terms - seen[:-1]
