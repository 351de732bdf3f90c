"""The F distribution, which QGIS's Python lacks because it comes without scipy."""

from __future__ import annotations

import math


def f_tail(f: float, numerator: float, denominator: float) -> float:
    """The probability that an F variate with these degrees of freedom exceeds `f`."""
    if f <= 0:
        return 1.0
    if math.isinf(f):
        return 0.0
    a, b = denominator / 2, numerator / 2
    x = denominator / (denominator + numerator * f)
    if x < (a + 1) / (a + b + 2):
        return _incomplete_beta(x, a, b)
    return 1 - _incomplete_beta(numerator * f / (denominator + numerator * f), b, a)


def _incomplete_beta(x: float, a: float, b: float) -> float:
    """The regularised incomplete beta function, for x < (a + 1) / (a + b + 2).

    Its continued fraction 1 / (1 + d1 / (1 + d2 / ...)) is summed as a ratio of two recurrences.
    """
    if x <= 0:
        return 0.0
    log_beta = math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
    front = math.exp(a * math.log(x) + b * math.log1p(-x) - log_beta) / a
    value, earlier_top, earlier_bottom = 1.0, 0.0, 1.0
    for step in range(1, 100_000):
        m = step // 2
        d = (-(a + m) * (a + b + m) if step % 2 else m * (b - m)) * x / (a + step - 1) / (a + step)
        bottom = 1 + d * earlier_bottom
        value, earlier_top, earlier_bottom, before = (
            (value + d * earlier_top) / bottom,
            value / bottom,
            1 / bottom,
            value,
        )
        if step % 2 and abs(value - before) <= 1e-12 * abs(value):
            break
    return front * value
