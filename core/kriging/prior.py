"""What the shift may be before any control is seen: a small grid of covariances.

With a position written as z = x + iy in the unit disc round the marks,

    shift(z) = Σ b[k, j] z^(k-j) conj(z)^j + local part + noise.

The coefficients b are independent and normal. Those of a Helmert transformation (a constant, for
a surface) have no limit. Map projections keep angles, so the powers of z are the likeliest of the
others; paper shrinks unevenly, which is the term conj(z). Variances are relative to the local part
plus the noise, whose common scale the control gives.
"""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from ..arrays import Complexes, Floats, Indices
from .covariance import MATERN, THIN_PLATE, Covariance

TOP_DEGREE = 6
DEGREES, CONJUGATES = np.array([(k, j) for k in range(TOP_DEGREE + 1) for j in range(k + 1)]).T
"""k and j of each term."""

NOISES = 10.0 ** np.array([-7, -6, -5, *np.arange(-4, 1.1, 0.5), 2])
"""The noise's variance over that of the local part."""
NOISE_CHANCES = {2: np.ones(len(NOISES)), 1: (10 * NOISES).clip(1) ** -0.4}
"""By the number of values. Between height systems, distortion mostly exceeds the noise."""

_LENGTHS = (0.03, 0.09, 0.25, 0.7, 2, 6)  # In radii of the disc.
_MOST_LENGTHS = 4
_THIN_PLATE_LENGTH = 4  # It is a covariance only this far, which is twice the marks' extent.
_THIN_PLATE_CHANCE = 0.3  # It has no length to get wrong, and suits most smooth networks.

# The chance of each variance of z², with the factor from each power to the next. Distortion of an
# old network fades slowly with the power; a change of projection is far larger, and fades fast.
_CONFORMAL: dict[tuple[float, float], float] = {
    (0, 0): 3,
    **dict.fromkeys([(1, 0.5), (10, 0.5), (100, 0.5)], 1),
    **dict.fromkeys([(1e3, 0.01), (1e5, 1e-4), (1e7, 1e-6), (1e7, 1e-4), (1e10, 1e-4)], 1),
}
_STRETCHES = {0: 0.7, 30: 0.2, 1e4: 0.1}  # The variance of conj(z), and its chance.
_TILTS = {0: 0.05, 1: 0.15, 10: 1, 100: 1, 1e4: 1}  # The same for a surface's slope.
_BENDS = (0, 0.1)  # A surface's variance at each degree over that at the one below.

# The control may also follow a full polynomial that stands well clear of its noise.
_CLEAR = (1e2, 1e4, 1e7, 1e13)
_CLEAR_CHANCE = 0.002


@dataclass(frozen=True, eq=False)
class TrendPrior:
    """The `terms` that a trend has, with 1 / variance of each: 0 where there is no limit."""

    terms: Indices
    precisions: Floats
    chance: float

    @classmethod
    def of(cls, variances: Floats, free: int, chance: float) -> TrendPrior:
        """From the variance of every term. The first `free` terms have no limit."""
        variances = np.concatenate([np.full(free, np.inf), variances[free:]])
        terms = np.flatnonzero(variances)
        return cls(terms, 1 / variances[terms], chance)


def design(z: Complexes, terms: Indices) -> Complexes:
    """The given terms at each position, (n, terms)."""
    powers = np.array([np.ones(len(z)), *itertools.accumulate([z] * TOP_DEGREE, np.multiply)])
    return np.transpose(powers[(DEGREES - CONJUGATES)[terms]] * powers.conj()[CONJUGATES[terms]])


@cache
def trend_priors(values: int, free: int, most_terms: int) -> list[TrendPrior]:
    """The trends of a transformation (2 values) or a surface (1)."""
    if values == 2:
        is_power, is_stretch = CONJUGATES == 0, (DEGREES == 1) & (CONJUGATES == 1)
        usual = [
            (is_power * size * fading ** (DEGREES - 2.0).clip(0) + is_stretch * stretch, a * b)
            for (size, fading), a in _CONFORMAL.items()
            for stretch, b in _STRETCHES.items()
        ]
    else:
        usual = [
            ((DEGREES <= 2) * tilt * bend ** (DEGREES - 1.0).clip(0), chance)
            for tilt, chance in _TILTS.items()
            for bend in _BENDS
        ]
    total = sum(chance for _, chance in usual)
    full = [degree >= DEGREES for degree in range(1, TOP_DEGREE + 1)]
    return [TrendPrior.of(variances, free, chance / total) for variances, chance in usual] + [
        TrendPrior.of(terms * size, free, _CLEAR_CHANCE)
        for terms, size in itertools.product(full, _CLEAR)
        if terms.sum() <= most_terms
    ]


def local_parts(marks: int) -> dict[Covariance, float]:
    """Each covariance with its chance. One much shorter than the marks' spacing is only noise."""
    lengths = [length for length in _LENGTHS if length >= min(1.2 / math.sqrt(marks), 0.25)]
    matern = list(itertools.starmap(Covariance, itertools.product(MATERN, lengths[:_MOST_LENGTHS])))
    chances = dict.fromkeys(matern, (1 - _THIN_PLATE_CHANCE) / len(matern))
    return {Covariance(THIN_PLATE, _THIN_PLATE_LENGTH): _THIN_PLATE_CHANCE, **chances}
