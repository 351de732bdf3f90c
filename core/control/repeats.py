"""Telling which rows are repeated observations of one mark."""

from __future__ import annotations

import math

import numpy as np

from ..arrays import Floats, Indices, lengths
from ..geometry.neighbours import sort_key

TWIN = 2e-4
"""Positions within this share of the control's usual spacing are one mark, whatever their ids."""
_SAME_ID = 0.05
"""Rows with one id are one mark within this share of the usual spacing, and else namesakes."""
_SAME_TARGET = 0.15
"""Rows with one target are fixes of one mark within this share of the control's extent."""
_MOSTLY = 0.7  # An id or a target with a smaller share of its rows together names no single mark.


def group_labels(keys: Floats) -> Indices:
    """Number the distinct columns of `keys` in the order in which they first appear."""
    size = keys.shape[1]
    if np.diff(np.sort(sort_key(keys))).all():
        return np.arange(size)
    order = np.lexsort(keys)
    starts = np.concatenate([[True], np.diff(keys.take(order, axis=1)).any(axis=0)])
    rank = np.argsort(np.argsort(order[starts]))
    labels = np.empty(size, dtype=np.intp)
    labels[order] = rank[np.cumsum(starts) - 1]
    return labels


def first_rows(labels: Indices) -> Indices:
    """The first row of each group that `group_labels` numbered."""
    return np.flatnonzero(np.diff(np.maximum.accumulate(labels), prepend=-1))


def find_marks(source: Floats, target: Floats, ids: list[str] | None) -> Indices:
    """Number the marks. Each rule moves repeats onto one position, by which they are grouped."""
    if len(source) == 2:
        source = _twins_merged(source)
    if len(target) == 2:
        source = _merged(source, group_labels(target), _SAME_TARGET)
    if ids is not None and len(set(ids)) < len(ids):
        numbers: dict[str, int] = {}
        labels = np.array([numbers.setdefault(name, len(numbers)) for name in ids])
        source = _merged(source, labels, _SAME_ID / len(numbers) ** (1 / len(source)))
    return group_labels(source)


def _twins_merged(source: Floats) -> Floats:
    slant = sort_key(source)
    order = np.argsort(slant)
    size, (x, y) = len(order), source.take(order, axis=1)
    # The middle half measures the extent, so that a source far astray does not.
    extent = 2 * (slant[order[3 * size // 4]] - slant[order[size // 4]]) if size > 4 else 0
    reach = TWIN * extent / math.sqrt(size)
    merged = source
    for lag in (1, 2, 3):  # Another point or two may lie between twins in this order.
        near = np.flatnonzero(
            (np.abs(x[lag:] - x[:-lag]) < reach) & (np.abs(y[lag:] - y[:-lag]) < reach)
        )
        if len(near):
            leader = np.arange(size)
            leader[near + lag] = near
            while (leader != leader[leader]).any():
                leader = leader[leader]
            x, y, merged = x[leader], y[leader], np.empty_like(source)
            merged[:, order] = x, y
    return merged


def _merged(source: Floats, labels: Indices, share: float) -> Floats:
    """Move rows onto the first with their label, if it is within a share of the extent."""
    if labels[-1] == len(labels) - 1:
        return source
    first = source[:, first_rows(labels)[labels]]
    near = lengths(source - first) <= share * np.ptp(source, axis=1).max()
    is_mark = np.bincount(labels, near) > _MOSTLY * np.bincount(labels)
    return np.where(near & is_mark[labels], first, source)
