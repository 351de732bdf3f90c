"""How probable the control makes each covariance: restricted likelihood (REML) times its chance.

With the common scale integrated out, and in the terms of `system`, -2 log likelihood a value is

    (n - free terms) log(y'K⁻¹(y - Fb)) + log|K| + log|F'K⁻¹F + P| - log|P|.

K is diagonalised once for each local part, so that every noise and trend is cheap to try.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Complexes, Floats, Indices, to_complex
from ..geometry.neighbours import sample, tiles
from .cholesky import real_product
from .covariance import THIN_PLATE, Covariance
from .prior import DEGREES, NOISE_CHANCES, NOISES, TrendPrior, design, local_parts, trend_priors
from .system import Hypothesis, Marks

FEW_MARKS = 200
"""Up to here all marks are solved together. Of more, the likelihood takes blocks."""

_SPANNING, _TILE = 32, 64
_SPARE_MARKS = 3  # What a full polynomial must leave over to be tried.
_BLOCK_TERMS = 15  # Blocks do not see one another, which flatters degrees above 4.
_SHOWS_LENGTH = 100  # From this many marks, the lengths next to the best are tried too.
_HALF_STEPS = (0.6, 1.7)
_TEMPER = 0.7  # Real errors are not normal, so they prove less than the likelihood says.
_JITTER = 1e-13  # Keeps the normal equations of exact data positive definite.


@dataclass(frozen=True, eq=False)
class Evidence:
    """`probabilities` is (local parts, trends, noises); `sizes` is each local part's variance.

    `distortion_odds` is the Bayes factor for a local part that exceeds the noise.
    """

    covariances: list[Covariance]
    trends: list[TrendPrior]
    sizes: Floats
    probabilities: Floats
    distortion_odds: float

    @classmethod
    def of(cls, marks: Marks, values: int, free: int, most_tiles: int) -> Evidence:
        """Weigh all hypotheses. The trend's first `free` terms have no prior."""
        blocks = [marks.part(rows) for rows in likelihood_blocks(marks.positions, most_tiles)]
        most_terms = min(len(marks) - _SPARE_MARKS, len(DEGREES))
        trends = trend_priors(values, free, most_terms if len(blocks) == 1 else _BLOCK_TERMS)
        parts = local_parts(len(marks))
        sizes, deviances = _deviances(list(parts), trends, blocks, free)
        best = list(parts)[deviances.min(axis=(1, 2)).argmin()]
        if len(marks) >= _SHOWS_LENGTH and best.smoothness != THIN_PLATE:
            between = [replace(best, length=best.length * step) for step in _HALF_STEPS]
            parts.update(dict.fromkeys(between, parts[best]))
            more = _deviances(between, trends, blocks, free)
            sizes, deviances = (np.concatenate(both) for both in zip((sizes, deviances), more))
        chances = np.outer(list(parts.values()), [trend.chance for trend in trends])
        likelihoods = np.exp((deviances.min() - deviances) * _TEMPER * values / 2)
        likelihoods *= chances[..., None]
        by_noise, probabilities = likelihoods.sum(axis=(0, 1)), likelihoods * NOISE_CHANCES[values]
        odds = by_noise[NOISES < 1].mean() / max(by_noise[NOISES >= 1].mean(), 1e-100)
        return cls(list(parts), trends, sizes, probabilities / probabilities.sum(), odds)

    @property
    def likeliest_part(self) -> int:
        """The most probable local part."""
        return int(self.probabilities.sum(axis=(1, 2)).argmax())

    def draw(self, count: int, only: int | None = None) -> list[tuple[float, Hypothesis]]:
        """At most `count` hypotheses that stand for all, with weights; by systematic sampling.

        `only` names the one local part to draw from.
        """
        probabilities = self.probabilities
        if only is not None:
            probabilities = probabilities * (np.arange(len(probabilities)) == only)[:, None, None]
        running = np.cumsum(probabilities)
        drawn = np.searchsorted(running, (np.arange(count) + 0.5) / count * running[-1])
        return [
            (times / count, self._hypothesis(*np.unravel_index(place, probabilities.shape)))
            for place, times in zip(*np.unique(drawn, return_counts=True))
        ]

    def _hypothesis(self, part: np.intp, trend: np.intp, noise: np.intp) -> Hypothesis:
        size, prior = self.sizes[part], self.trends[trend]
        precisions = prior.precisions / (size * (1 + NOISES[noise]))
        return Hypothesis(self.covariances[part], size * NOISES[noise], prior.terms, precisions)


def likelihood_blocks(positions: Floats, most_tiles: int) -> list[Indices]:
    """All marks; or one sample that spans the area, and compact tiles from all over it."""
    if positions.shape[1] <= FEW_MARKS:
        return [np.arange(positions.shape[1])]
    spanning = sample(positions, _SPANNING)
    rest = np.setdiff1d(np.arange(positions.shape[1]), spanning)
    local = [rest[tile] for tile in tiles(positions[:, rest], _TILE)]
    taken = np.unique(np.linspace(0, len(local) - 1, most_tiles).astype(int))
    return [spanning, *(local[tile] for tile in taken)]


def _deviances(
    parts: list[Covariance], trends: list[TrendPrior], blocks: list[Marks], free: int
) -> tuple[Floats, Floats]:
    """Each local part's variance, and -2 log likelihood as (parts, trends, noises)."""
    used = np.unique(np.concatenate([trend.terms for trend in trends]))
    columns = [
        np.column_stack([design(to_complex(block.positions), used), block.shifts])
        for block in blocks
    ]
    found = [_normal_equations(part, blocks, columns, free) for part in parts]
    sizes, volumes, normals = map(np.array, zip(*found))
    freedom = sum(map(len, blocks)) - free
    by_trend = [_pivot_terms(normals, used, trend, freedom) + volumes for trend in trends]
    return sizes, np.stack(by_trend, axis=1)


def _normal_equations(
    covariance: Covariance, blocks: list[Marks], columns: list[Complexes], free: int
) -> tuple[float, Floats, Complexes]:
    """The local part's variance about the free terms; and log|K| and [F y]'K⁻¹[F y] by noise."""
    spectra: list[Floats] = []
    turned = []
    for block, own in zip(blocks, columns):
        root = np.sqrt(block.weights)[:, None]
        among = covariance.between(block.positions, block.positions)
        if not spectra:
            basis = np.linalg.qr(own[:, :free])[0]
            left = len(block) - np.vdot(basis, among @ basis).real
            size = max(left / (len(block) - free), _JITTER)
        spectrum, vectors = np.linalg.eigh(among * root * root.T)
        spectra.append(spectrum.clip(0))
        turned.append(real_product(vectors.T, own * root))
    variances = (np.concatenate(spectra) / size + NOISES[:, None]) / (1 + NOISES[:, None])
    rows = np.concatenate(turned)
    normals = np.array([(rows.conj().T / variance) @ rows for variance in variances])
    return size, np.log(variances).sum(axis=1), normals


def _pivot_terms(normals: Complexes, used: Indices, trend: TrendPrior, freedom: int) -> Floats:
    """All of -2 log likelihood but log|K|, from the pivots of one Cholesky factorisation."""
    kept = np.append(np.searchsorted(used, trend.terms), len(used))
    system, diagonal = normals[..., kept[:, None], kept], np.arange(len(kept))
    system[..., diagonal, diagonal] *= 1 + _JITTER
    system[..., diagonal, diagonal] += np.append(trend.precisions, 1e-300)
    pivots = 2 * np.log(np.linalg.cholesky(system)[..., diagonal, diagonal].real)
    prior_volume = np.log(trend.precisions[trend.precisions > 0]).sum()
    return np.asarray(freedom * pivots[..., -1] + pivots[..., :-1].sum(axis=-1) - prior_volume)
