"""The covariance of the local part of a shift, as a function of distance."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats
from ..geometry.neighbours import squared_distances

MATERN = (0.5, 1.5, 2.5)
THIN_PLATE = 1.0
"""The thin-plate spline is what a Matérn covariance of this smoothness tends to as it lengthens."""

FORMULAS = {
    0.5: "exp(-t)",
    THIN_PLATE: "(1 + t^2 * (2 * ln(t) - 1)), which is 1 at t = 0 and is taken as 0 past t = 1",
    1.5: "(1 + t) * exp(-t)",
    2.5: "(1 + t + t^2 / 3) * exp(-t)",
}


def bump(squared_share: Floats) -> Floats:
    """1 at a mark, falling smoothly to 0 at its radius. The argument is (r / radius)²."""
    return np.maximum(1 - squared_share, 0) ** 2


@dataclass(frozen=True)
class Covariance:
    """One of `FORMULAS`, by its smoothness."""

    smoothness: float
    length: float

    @property
    def rate(self) -> float:
        """The factor that makes a distance r the argument t of the formula."""
        return (
            1 if self.smoothness == THIN_PLATE else math.sqrt(2 * self.smoothness)
        ) / self.length

    def __call__(self, squared: Floats) -> Floats:
        """The covariance at squared distances."""
        if self.smoothness == THIN_PLATE:
            squared = squared * self.rate**2
            result = np.log(squared.clip(1e-300, 1, out=squared))
            result -= 1
            result *= squared
            result += 1
            return result
        t = np.sqrt(squared)
        t *= -self.rate
        result = np.exp(t)
        if self.smoothness > 2:
            t *= t / -3 + 1
        if self.smoothness > 1:
            t *= result
            result -= t
        return result

    def between(self, a: Floats, b: Floats) -> Floats:
        """The covariance of each point of `a` (rows) with each of `b` (columns)."""
        return self(squared_distances(a, b))

    def taylor(self, radius: float, order: int) -> list[float]:
        """The coefficients of the covariance in powers of (r / radius)² - 1, the lowest first."""
        t = self.rate * radius
        if self.smoothness == THIN_PLATE:
            higher = [(-1) ** k * t * t / (k * (k - 1)) for k in range(2, order + 1)]
            return [1 + t * t * (math.log(t * t) - 1), t * t * math.log(t * t), *higher]
        # Each derivative is exp(-t) times powers of t, held as {power: factor}.
        factors = dict(enumerate([1.0, 1.0, 1 / 3][: math.ceil(self.smoothness)]))
        coefficients = []
        for k in range(order + 1):
            value = math.exp(-t) * sum(factor * t**power for power, factor in factors.items())
            coefficients.append(value * t ** (2 * k) / math.factorial(k))
            derived: dict[int, float] = {}
            for power, factor in factors.items():
                derived[power - 1] = derived.get(power - 1, 0) - factor / 2
                derived[power - 2] = derived.get(power - 2, 0) + factor * power / 2
            factors = derived
        return coefficients
