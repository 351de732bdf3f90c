"""A start for the search for blunders that no single point can bend: least median of squares."""

from __future__ import annotations

from functools import lru_cache

import numpy as np

from ..arrays import Indices, squares, upper_median
from ..control.network import Network

_TRIALS = 40  # Enough to draw three sound points where two in five are blunders.
# Times the median error. Distortion that a plane cannot follow stays below the first. In a small
# set, lesser blunders hide each other, so more points start as suspects. Sound ones come back.
_FAR, _FAR_IN_SMALL_SET, _SMALL_SET = 25.0, 10.0, 24
_ASTRAY, _AMONG = 30.0, 3.0  # Times the radius that holds four fifths of the control.


@lru_cache(maxsize=32)
def _trials(size: int, count: int) -> Indices:
    """Fixed random choices of `count` different points out of `size`."""
    return np.random.default_rng(0).random((_TRIALS, size)).argsort(axis=1)[:, :count]


def far_from_consensus(network: Network) -> Indices:
    """Points far from the linear model that most points agree on, the farthest first.

    Least squares bends towards a point whose source is kilometres off, and so hides it. Of the
    models through a few points each, the one with the least median error does not.
    """
    nobody = np.empty(0, dtype=np.intp)
    source = network.source - [[upper_median(axis)] for axis in network.source]
    source /= upper_median(np.abs(source).max(axis=0)) or 1
    design = np.concatenate([np.ones((1, network.size)), source])
    if network.size < 2 * len(design) + 2:
        return nobody
    picks = _trials(network.size, len(design))
    picks = picks[np.abs(np.linalg.det(design.T[picks])) > 1e-9]
    if not len(picks):
        return nobody
    target = network.target - network.target[:, :1]
    models = np.linalg.solve(design.T[picks], target.T[picks])
    misses = squares(models.transpose(0, 2, 1) @ design - target) * network.weight
    middle = (network.size + len(design)) // 2
    medians = np.partition(misses, middle, axis=1)[:, middle]
    best = misses[medians.argmin()]
    floor = network.rounding**2 * network.weight.max()
    limit = _FAR if network.size > _SMALL_SET else _FAR_IN_SMALL_SET
    far = np.flatnonzero(best > limit**2 * max(medians.min(), floor))
    return far[np.argsort(-best[far])]


def misplaced_rows(network: Network) -> Indices:
    """Points far from all others that are zero, or have x and y swapped, on both sides.

    Where the frames are nearly alike, such a point fits the model, and only stretches the hull.
    """
    if len(network.source) == 1 or network.size < 5:
        return np.empty(0, dtype=np.intp)
    is_zero = is_swapped = np.ones(network.size, dtype=bool)
    for side in [network.source, network.target][: network.values]:
        middle = np.array([[upper_median(axis)] for axis in side])
        distances, most = squares(side - middle), int(0.8 * network.size) - 1
        reach = np.partition(distances, most)[most] or np.inf
        far = distances > _ASTRAY**2 * reach
        if not far.any():
            return np.flatnonzero(far)
        is_zero = is_zero & far & ~side.any(axis=0)
        is_swapped = is_swapped & far & (squares(side[::-1] - middle) < _AMONG**2 * reach)
    return np.flatnonzero(is_zero | is_swapped)
