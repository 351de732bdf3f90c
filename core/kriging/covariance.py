"""Matérn covariance functions, and the search for the one that fits the control."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Floats, Indices, lengths, qr_triangle, squares, upper_median
from ..geometry.neighbours import sample, squared_distances, tiles
from ..progress import Progress

SMOOTHNESS = (0.5, 1.5, 2.5)
CORRELATED = 3.0
"""The evidence that shows correlation, at about the 5% level."""

_WHOLE = 320  # Up to this many marks, the likelihood is exact.
_TILE = 128
_MOST_TILES = 20
_NOISES = 10.0 ** np.arange(-8, 1.1, 0.5)


@dataclass(frozen=True)
class Covariance:
    """The correlation of the signal with distance. `noise` is the noise's variance over its."""

    smoothness: float
    length: float
    noise: float = 0.0

    @property
    def rate(self) -> float:
        """The factor that makes a distance r the argument t of the formula."""
        return math.sqrt(2 * self.smoothness) / self.length

    def __call__(self, distances: Floats) -> Floats:
        """exp(-t), (1 + t) exp(-t) or (1 + t + t²/3) exp(-t)."""
        t = distances * -self.rate
        result = np.exp(t)
        if self.smoothness > 2:
            t *= t / -3 + 1
        if self.smoothness > 1:
            t *= result
            result -= t
        return result

    def between(self, a: Floats, b: Floats) -> Floats:
        """The signal's correlation of each point of `a` (rows) with each of `b` (columns)."""
        distances = squared_distances(a, b)
        return self(np.sqrt(distances, out=distances))


@dataclass(frozen=True, eq=False)
class Observations:
    """One entry a mark. `design` holds the trend's terms; `weights` are near 1."""

    positions: Floats
    values: Floats
    weights: Floats
    design: Floats


@dataclass(frozen=True)
class Estimate:
    """A covariance, with the mean length and the typical relative variance of its errors.

    The mean length judges it, since a few large errors would decide an RMSE. `evidence` is
    twice the log likelihood ratio against uncorrelated noise.
    """

    covariance: Covariance
    error: float
    variance: float
    evidence: float


@dataclass(frozen=True, eq=False)
class _Spectrum:
    """A block-diagonal correlation matrix, diagonalised, so that any noise is cheap to try."""

    covariance: Covariance
    eigenvalues: Floats
    vectors: list[Floats]
    columns: Floats

    @classmethod
    def of(cls, covariance: Covariance, data: Observations, groups: list[Indices]) -> _Spectrum:
        stacked = np.concatenate([data.design, data.values]) * np.sqrt(data.weights)
        eigenvalues, vectors = [], []
        for rows in groups:
            root = np.sqrt(data.weights[rows])
            positions = data.positions[:, rows]
            block = covariance.between(positions, positions) * root * root[:, None]
            values, directions = np.linalg.eigh(block)
            eigenvalues.append(np.maximum(values, 0))
            vectors.append(directions)
        columns = np.concatenate([stacked[:, r] @ v for r, v in zip(groups, vectors)], axis=1)
        return cls(covariance, np.concatenate(eigenvalues), vectors, columns)

    def deviance(self, noise: float, values: int, terms: list[int]) -> Iterator[float]:
        """-2 log restricted likelihood per value, for each number of trend terms."""
        variances = self.eigenvalues + noise
        triangle = qr_triangle((self.columns / np.sqrt(variances)).T)
        unexplained = np.cumsum(squares(triangle[::-1, -values:].T))[::-1]
        pivots = np.cumsum(np.log(triangle.diagonal()[:-values] ** 2))
        volume = np.log(variances).sum()
        for k in terms:
            yield (len(variances) - k) * math.log(unexplained[k] + 1e-300) + volume + pivots[k - 1]

    def estimate(self, noise: float, values: int, terms: int) -> Estimate:
        """Predict each mark from the others of its own block."""
        root = (self.eigenvalues + noise) ** -0.5
        trend = np.linalg.qr((self.columns[:terms] * root).T)[0]
        white = self.columns[-values:] * root
        white = white - (white @ trend) @ trend.T
        errors, precisions, start = [], [], 0
        for vectors in self.vectors:
            rows = slice(start, start + len(vectors))
            back = vectors * root[rows]
            precision = squares(back.T) - squares((back @ trend[rows]).T)
            precisions.append(np.maximum(precision, 1e-12))
            errors.append(lengths(white[:, rows] @ back.T / precisions[-1]))
            start = rows.stop
        covariance = replace(self.covariance, noise=noise)
        error = float(np.concatenate(errors).mean())
        own, white_noise = (next(self.deviance(level, values, [terms])) for level in (noise, 1e9))
        variance = 1 / upper_median(np.concatenate(precisions))
        return Estimate(covariance, error, variance, values * (white_noise - own))


def _groups(positions: Floats) -> list[Indices]:
    """The blocks of the likelihood: all marks, or tiles and one sample that spans the area."""
    if positions.shape[1] <= _WHOLE:
        return [np.arange(positions.shape[1])]
    spanning = sample(positions, _TILE)
    rest = np.setdiff1d(np.arange(positions.shape[1]), spanning)
    local = [rest[tile] for tile in tiles(positions[:, rest], _TILE)]
    return [spanning, *local[:: math.ceil(len(local) / _MOST_TILES)]]


def estimate(data: Observations, terms: list[int], progress: Progress) -> list[Estimate]:
    """For each trend, the covariance of greatest restricted likelihood."""
    groups, values = _groups(data.positions), len(data.values)
    extent = float(np.hypot(*np.ptp(data.positions, axis=1)))
    spacing = extent / math.sqrt(len(data.weights))
    best: list[tuple[float, float, _Spectrum | None]] = [(math.inf, 0, None)] * len(terms)
    tried: set[Covariance] = set()

    def attempt(covariance: Covariance) -> None:
        if covariance in tried:
            return
        tried.add(covariance)
        progress(min(len(tried) / 25, 1))
        spectrum = _Spectrum.of(covariance, data, groups)
        for noise in _NOISES.tolist():
            for place, deviance in enumerate(spectrum.deviance(noise, values, terms)):
                if deviance < best[place][0]:
                    best[place] = deviance, noise, spectrum

    # Lengths a factor of four apart, from the marks' spacing to past their extent; then closer.
    for smoothness in SMOOTHNESS:
        for power in range(math.ceil(math.log(2 * extent / spacing, 4)) + 1):
            attempt(Covariance(smoothness, spacing * 4**power))
    for winner in [spectrum.covariance for *_, spectrum in best if spectrum]:
        for factor in (0.5, 2):
            attempt(replace(winner, length=winner.length * factor))
    return [
        spectrum.estimate(noise, values, k)
        for k, (_, noise, spectrum) in zip(terms, best)
        if spectrum
    ]
