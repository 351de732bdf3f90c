"""Array types, and the layout that the engine keeps.

Callers give and get one row a point, (n, 2). Inside the engine an array has one row an axis,
(axes, n), because numpy is several times faster along contiguous rows.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .errors import ShiftFitError

Floats = NDArray[np.float64]
Complexes = NDArray[np.complex128]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]


EPSILON = float(np.finfo(float).eps)


def blocks(count: int, size: int) -> Iterator[slice]:
    """Slices that cover `count` items, `size` at a time."""
    size = max(size, 1)
    return (slice(start, min(start + size, count)) for start in range(0, count, size))


def expand(starts: Indices, counts: Indices, step: Indices | int = 1) -> Indices:
    """All the ranges start, start + step, ... of the given lengths, one after another."""
    ends = np.cumsum(counts)
    steps = step if isinstance(step, int) else np.repeat(step, counts)
    total = int(ends[-1]) if len(ends) else 0
    return np.repeat(starts - (ends - counts) * step, counts) + np.arange(total) * steps


def by_axis(values: ArrayLike, axes: int | tuple[int, ...], name: str) -> Floats:
    """View a caller's (n, axes) or (n,) numbers as (axes, n). A tuple allows several shapes."""
    allowed = (axes,) if isinstance(axes, int) else axes
    shape = " or ".join(f"(n, {count})" if count > 1 else "(n,)" for count in allowed)
    try:
        is_masked = isinstance(values, np.ma.MaskedArray)
        array = (
            np.ma.asarray(values, float).filled(np.nan) if is_masked else np.asarray(values, float)
        )
    except (TypeError, ValueError) as error:
        raise ShiftFitError(f"'{name}' must hold numbers in the shape {shape}: {error}") from error
    if array.size == 0 or (axes == 1 and array.ndim <= 1):
        is_shaped = array.ndim == 2 and array.shape[1] in allowed
        array = array if is_shaped else array.reshape(-1, allowed[0])
    if array.ndim != 2 or array.shape[1] not in allowed:
        raise ShiftFitError(f"'{name}' has the shape {array.shape}. Give it the shape {shape}.")
    return array.T


def squares(vectors: Floats) -> Floats:
    """The squared length of each vector in a (..., axes, n) array."""
    return np.einsum("...ij,...ij->...j", vectors, vectors)


def lengths(vectors: Floats) -> Floats:
    """The length of each vector in a (..., axes, n) array."""
    return np.sqrt(squares(vectors))


def upper_median(values: Floats) -> float:
    """The upper median, at a tenth of the cost of `numpy.median` on short arrays."""
    middle = len(values) // 2
    return float(np.partition(values, middle)[middle])


def qr_triangle(matrix: Floats) -> Floats:
    """R of the QR factorisation: square, even where there are fewer rows than columns."""
    triangle = np.asarray(np.linalg.qr(matrix, mode="r"))
    missing = matrix.shape[1] - len(triangle)
    return np.vstack([triangle, np.zeros((missing, matrix.shape[1]))]) if missing else triangle


def to_complex(points: Floats) -> Complexes:
    """Write (2, n) points as x + iy."""
    numbers = np.empty(points.shape[1], dtype=complex)
    numbers.real, numbers.imag = points
    return numbers


def from_complex(numbers: Complexes) -> Floats:
    """Write x + iy as (2, n) points."""
    return np.array([numbers.real, numbers.imag])


def read_only(*arrays: NDArray[np.generic]) -> None:
    """Protect the arrays of an immutable object."""
    for array in arrays:
        array.flags.writeable = False


def last_decimal(points: Floats) -> float:
    """The last decimal place to which (axes, n) numbers were written; 0 for whole numbers."""
    values = points[:, :1000]
    for decimals in range(10):
        if np.array_equal(values.round(decimals), values):
            return 10.0**-decimals if decimals else 0.0
    return 0.0
