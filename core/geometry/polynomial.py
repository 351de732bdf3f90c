"""Polynomials in one or two centred and scaled coordinates."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, cached_property
from math import comb

import numpy as np

from ..arrays import Floats, read_only
from ..json_fields import Json, numbers, require
from ..options import MAX_DEGREE
from .mapping import Decode, Mapping, Names, determinant, solved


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

    def describe(self, inputs: Names, outputs: Names) -> str:
        """The normalisation as formulas."""
        columns = zip(outputs, inputs, self.centre[:, 0].tolist(), self.scale[:, 0].tolist())
        return "\n".join(
            f"{unit} = ({axis} {_signed(-centre)}) / {scale!r}"
            for unit, axis, centre, scale in columns
        )

    def to_json(self) -> Json:
        """The normalisation's fields in the model file."""
        return {"centre": self.centre[:, 0].tolist(), "scale": self.scale[:, 0].tolist()}

    @classmethod
    def from_json(cls, section: Json) -> Basis:
        """Read those fields."""
        centre = numbers(section, "centre", -1)
        scale = numbers(section, "scale", len(centre))
        require(len(centre) <= 2 and (scale > 0).all(), "a normalisation is not valid")
        return cls(centre[:, None], scale[:, None])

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
class Polynomial(Mapping):
    """One polynomial a value. `coefficients` is (values, terms), in the order of `exponents`."""

    TYPE = "polynomial"
    basis: Basis
    degree: int
    coefficients: Floats

    def __post_init__(self) -> None:
        read_only(self.coefficients)

    @classmethod
    def linear(cls, centre: Floats, matrix: Floats, image: Floats) -> Polynomial:
        """The affine mapping image + matrix (p - centre). `centre` and `image` are columns."""
        return cls(Basis(centre.copy(), np.ones(centre.shape)), 1, np.hstack([image, matrix]))

    @classmethod
    def approximating(cls, points: Floats, values: Floats, degree: int) -> Polynomial:
        """The least-squares polynomial through samples of a smooth function."""
        basis, mean = Basis.around(points), values.mean(axis=1, keepdims=True)
        design = basis.design(points, degree).T
        coefficients = np.linalg.lstsq(design, (values - mean).T, rcond=None)[0].T.copy()
        coefficients[:, :1] += mean
        return cls(basis, degree, coefficients)

    @property
    def shape(self) -> tuple[int, int]:
        return self.basis.axes, len(self.coefficients)

    def __call__(self, points: Floats) -> Floats:
        """Evaluate by Horner's rule."""
        unit = self.basis.normalise(points)
        u, v = unit[0], unit[-1]
        result = np.empty((len(self.coefficients), len(u)))
        scratch = np.empty(len(u))
        for total, (highest, *lower) in zip(result, self._in_horner_order):
            _horner(highest, u, total)
            for in_u in lower:
                total *= v
                total += _horner(in_u, u, scratch)
        return result

    @cached_property
    def _in_horner_order(self) -> list[list[list[float]]]:
        return [self._by_power_of_v(row) for row in self.coefficients.tolist()]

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

    @property
    def is_affine(self) -> bool:
        return self.degree < 2

    @cached_property
    def exact_inverse(self) -> Polynomial | None:
        if self.degree != 1 or self.shape != (2, 2) or not determinant(self.matrix):
            return None
        matrix = solved(self.matrix, np.eye(2))
        return Polynomial.linear(self.coefficients[:, :1], matrix, self.basis.centre)

    def describe(self, inputs: Names, outputs: Names) -> str:
        powers = exponents(self.basis.axes, self.degree)
        rows = zip(outputs, self.coefficients.tolist())
        parts = [self.basis.describe(inputs, "uv")]
        parts += [written_out(name, row, powers, "uv") for name, row in rows]
        if self.basis.axes == 1:
            plain = written_out(outputs[0], self.plain_powers(), powers, inputs)
            parts.append(f"In plain powers of {inputs[0]}:\n{plain}")
        return "\n\n".join(parts)

    def to_json(self) -> Json:
        coefficients = self.coefficients.tolist()
        return {**self.basis.to_json(), "degree": self.degree, "coefficients": coefficients}

    @classmethod
    def from_json(cls, section: Json, decode: Decode) -> Polynomial:
        basis, degree = Basis.from_json(section), section["degree"]
        require(degree in range(MAX_DEGREE + 1), "a degree is out of range")
        terms = term_count(basis.axes, int(degree))
        return cls(basis, int(degree), numbers(section, "coefficients", -1, terms))

    def plain_powers(self) -> list[float]:
        """A curve's coefficients of 1, x, x², ..., expanded in exact arithmetic."""
        centre, scale = Fraction(self.basis.centre.item()), Fraction(self.basis.scale.item())
        scaled = [Fraction(c) / scale**i for i, c in enumerate(self.coefficients[0].tolist())]
        return [
            float(sum(c * comb(i, j) * (-centre) ** (i - j) for i, c in enumerate(scaled[j:], j)))
            for j in range(len(scaled))
        ]


def written_out(
    name: str, coefficients: Iterable[float], powers: Iterable[Sequence[int]], variables: Names
) -> str:
    """The formula 'name = + a + b * u + c * u^2 ...', a term to a line."""
    terms = []
    for value, power in zip(coefficients, powers):
        factors = [v if p == 1 else f"{v}^{p}" for v, p in zip(variables, power) if p]
        terms.append(" * ".join([_signed(value), *factors]))
    return f"{name} = " + f"\n{' ' * len(name)}   ".join(terms)


def _signed(value: float) -> str:
    return f"{'-' if value < 0 else '+'} {abs(value)!r}"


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
