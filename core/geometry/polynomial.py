"""Polynomials in one or two centred and scaled coordinates."""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from math import comb

import numpy as np

from ..arrays import Floats, read_only


def term_count(axes: int, degree: int) -> int:
    """The number of terms: 3, 6, 10, ... for a surface and 2, 3, 4, ... for a curve."""
    return comb(degree + axes, axes)


@cache
def exponents(axes: int, degree: int) -> tuple[tuple[int, ...], ...]:
    """The powers of each term, ordered by degree: 1, u, v, u², uv, v², ..."""
    if axes == 1:
        return tuple((total,) for total in range(degree + 1))
    return tuple((total - j, j) for total in range(degree + 1) for j in range(total + 1))


@dataclass(frozen=True, eq=False)
class Basis:
    """The normalisation u = (x - centre) / scale, per axis. Both arrays are (axes, 1)."""

    centre: Floats
    scale: Floats

    def __post_init__(self) -> None:
        read_only(self.centre, self.scale)

    @classmethod
    def around(cls, points: Floats) -> Basis:
        """Centre on the mean and scale by the range."""
        spread = points.max(axis=1, keepdims=True) - points.min(axis=1, keepdims=True)
        return cls(points.mean(axis=1, keepdims=True), np.where(spread > 0, spread, 1.0))

    @property
    def axes(self) -> int:
        """1 for a curve, else 2."""
        return len(self.centre)

    def normalise(self, points: Floats) -> Floats:
        """u and v, in contiguous rows."""
        unit = np.subtract(points, self.centre, order="C")
        unit /= self.scale
        return unit

    def design(self, points: Floats, degree: int, spare_rows: int = 0) -> Floats:
        """The transposed design matrix, (terms, n), above `spare_rows` for the caller to fill."""
        unit = self.normalise(points)
        rows = np.empty((term_count(self.axes, degree) + spare_rows, unit.shape[1]))
        rows[0] = 1
        start, end = 0, 1
        for _ in range(degree):
            width = end - start
            np.multiply(rows[start:end], unit[0], out=rows[end : end + width])
            if self.axes == 2:
                np.multiply(rows[end - 1], unit[1], out=rows[end + width])
            start, end = end, end + width + self.axes - 1
        return rows


@dataclass(frozen=True, eq=False)
class Polynomial:
    """One polynomial a value. `coefficients` is (values, terms), in the order of `exponents`."""

    basis: Basis
    degree: int
    coefficients: Floats

    def __post_init__(self) -> None:
        read_only(self.coefficients)

    def __call__(self, points: Floats) -> Floats:
        """Evaluate by Horner's rule.

        Only element-wise arithmetic is used, never a matrix product, whose rounding depends on
        a point's place in the batch. Equal points thus give equal results to the last bit.
        """
        unit = self.basis.normalise(points)
        u, v = unit[0], unit[-1]
        result = np.empty((len(self.coefficients), len(u)))
        scratch = np.empty(len(u))
        for total, coefficients in zip(result, self.coefficients.tolist()):
            highest, *lower = self._by_power_of_v(coefficients)
            _horner(highest, u, total)
            for in_u in lower:
                total *= v
                total += _horner(in_u, u, scratch)
        return result

    def _by_power_of_v(self, coefficients: list[float]) -> list[list[float]]:
        """The polynomials in u that multiply each power of v, the highest power first."""
        groups: dict[int, list[float]] = {}
        for powers, value in zip(exponents(self.basis.axes, self.degree), coefficients):
            groups.setdefault(sum(powers[1:]), []).append(value)
        return list(groups.values())[::-1]

    @property
    def matrix(self) -> Floats:
        """The derivatives at the centre, (values, axes): all of an affine model but its shift."""
        return self.coefficients[:, 1 : 1 + self.basis.axes] / self.basis.scale.T

    def linear_inverse(self, targets: Floats) -> Floats:
        """Invert the affine part of a transformation; NaN or infinite where that is singular."""
        (a, b), (c, d) = self.matrix
        x, y = targets - self.coefficients[:, :1]
        with np.errstate(all="ignore"):
            return np.array([d * x - b * y, a * y - c * x]) / (a * d - b * c) + self.basis.centre

    def plain_powers(self) -> list[float]:
        """A curve's coefficients of 1, x, x², ..., expanded in exact arithmetic."""
        centre, scale = Fraction(self.basis.centre.item()), Fraction(self.basis.scale.item())
        scaled = [Fraction(c) / scale**i for i, c in enumerate(self.coefficients[0].tolist())]
        return [
            float(sum(c * comb(i, j) * (-centre) ** (i - j) for i, c in enumerate(scaled[j:], j)))
            for j in range(len(scaled))
        ]


def _horner(coefficients: list[float], u: Floats, out: Floats) -> Floats:
    if len(coefficients) == 1:
        out.fill(coefficients[0])
        return out
    np.multiply(u, coefficients[-1], out=out)
    for coefficient in coefficients[-2:0:-1]:
        out += coefficient
        out *= u
    out += coefficients[0]
    return out
