"""Reading and writing the fields of a model file. A field that is not valid raises ValueError."""

from __future__ import annotations

from typing import Any

import numpy as np

from .arrays import Floats

Json = dict[str, Any]


def require(condition: object, complaint: str) -> None:
    """Refuse a section, with the end of the sentence 'The file is damaged: ...'."""
    if not condition:
        raise ValueError(complaint)


def numbers(section: Json, key: str, *shape: int, gaps: bool = False) -> Floats:
    """An array of this shape, in which -1 is any length. With `gaps` it may hold null."""
    array = np.array(section[key], dtype=float)
    fits = array.ndim == len(shape) and all(n in (-1, m) for n, m in zip(shape, array.shape))
    require(fits and array.size, f"'{key}' has the wrong size")
    require(gaps or np.isfinite(array).all(), f"'{key}' holds something that is not a number")
    return array


def number(section: Json, key: str) -> float:
    """A finite number."""
    return float(numbers(section, key))


def optional_number(section: Json, key: str) -> float | None:
    """A finite number, or null."""
    return None if section[key] is None else number(section, key)


def with_nulls(array: Floats) -> Any:
    """An array as lists, with null for NaN."""
    return np.where(np.isfinite(array), array, None).tolist()  # type: ignore[call-overload]
