"""A model's formula as text, with every constant at full precision."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from ..geometry.polynomial import exponents
from .correction import Correction
from .model import Model

_VALUES = {"transformation": ("X", "Y"), "surface": ("value",), "curve": ("y",)}
_COVARIANCES = {0.5: "exp(-t)", 1.5: "(1 + t) * exp(-t)", 2.5: "(1 + t + t^2 / 3) * exp(-t)"}


def value_names(model: Model) -> tuple[str, ...]:
    """What the formula's left-hand sides are called."""
    return _VALUES[model.kind]


def _signed(value: float) -> str:
    return f"{'-' if value < 0 else '+'} {abs(value)!r}"


def _sum(name: str, coefficients: Iterable[float], powers: Iterable[Sequence[int]], of: str) -> str:
    terms = [
        " * ".join([_signed(value)] + [v + f"^{p}" * (p > 1) for v, p in zip(of, power) if p])
        for value, power in zip(coefficients, powers)
    ]
    return f"{name} = " + f"\n{' ' * len(name)}   ".join(terms)


def formula(model: Model) -> str:
    """The normalisation, the polynomials and any correction."""
    trend = model.trend
    powers = exponents(trend.basis.axes, trend.degree)
    centres, scales = trend.basis.centre[:, 0].tolist(), trend.basis.scale[:, 0].tolist()
    parts = [
        "\n".join(
            f"{unit} = ({axis} {_signed(-centre)}) / {scale!r}"
            for unit, axis, centre, scale in zip("uv", "xy", centres, scales)
        )
    ]
    parts += [
        _sum(name, row, powers, "uv")
        for name, row in zip(value_names(model), trend.coefficients.tolist())
    ]
    if model.kind == "curve":
        parts.append("In plain powers of x:\n" + _sum("y", trend.plain_powers(), powers, "x"))
    if model.correction:
        parts.append(_correction(model.correction))
    return "\n\n".join(parts)


def _correction(correction: Correction) -> str:
    covariance = correction.covariance
    lines = [
        "To each value, add for every mark j of the model file's 'correction':",
        f"  coefficient[j] * {_COVARIANCES[covariance.smoothness]}",
        f"  t = {covariance.rate!r} * r",
        f"  r = sqrt(({correction.aspect!r} * (x - x[j]))^2 + (y - y[j])^2)",
    ]
    if correction.exact:
        lines += [
            "and, where r is less than the distance R[j] from mark j to its nearest other mark:",
            "  remainder[j] * (1 - (r / R[j])^2)^2",
        ]
    return "\n".join(lines)
