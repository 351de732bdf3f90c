"""Curves whose noise grows with y, as that of a calibration does."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from ..arrays import Floats, squares
from ..blunders.reference import Reference
from ..blunders.search import Screening, screen
from ..control.control import Control, Role
from ..control.network import Network
from ..errors import ShiftFitError
from ..progress import Progress

_WIDE = 5  # Over a smaller ratio of greatest to least y, the weights hardly matter.
_MAX_DEGREE = 3
# One point in 30 is a blunder, of either sign and of a size spread evenly over three decades: its
# density is 1 / (400 |e|). The constant that `_log_likelihood` drops is taken off this too.
_COST_OF_BLUNDER = math.log(400) - math.log(2 * math.pi * math.e) / 2


def _sizes(x: Floats, y: Floats) -> Floats | None:
    """|y|; for a blank, whose x or y is 0, that of the least other. None if y changes sign."""
    is_blank = (x == 0) | (y == 0)
    others = y[~is_blank]
    if not len(others) or others.min() < 0 < others.max():
        return None
    return np.where(is_blank, np.abs(others).min(), np.abs(y))


def with_relative_sigmas(control: Control, share: float = 1.0) -> Control:
    """The control of a curve, with sigmas that are a share of y."""
    if control.kind != "curve" or control.sigma is not None:
        raise ShiftFitError("RELATIVE sets the sigmas of a curve, so give it only without sigmas.")
    rows, sigma = control.rows(Role.control), np.abs(control.target[0])
    sizes = _sizes(control.source[0, rows], control.target[0, rows])
    if sizes is None:
        raise ShiftFitError(
            "RELATIVE takes the noise to be proportional to y, which needs y of one sign and not "
            "all 0. Give sigmas instead."
        )
    sigma[rows] = sizes
    return replace(control, sigma=share * sigma)


def _weighted_by_size(network: Network) -> Network | None:
    """An unweighted curve's network with the weights 1 / y², if that could matter."""
    if len(network.source) != 1 or network.weights is not None:
        return None
    sizes = _sizes(network.source[0], network.target[0])
    if sizes is None or sizes.max() < _WIDE * sizes.min():
        return None
    return replace(network, weights=sizes**-2.0)


def evidence_for_relative(network: Network) -> float:
    """The log of how much likelier the left-out errors are if the noise is proportional to y."""
    weighted = _weighted_by_size(network)
    return _log_likelihood(weighted) - _log_likelihood(network) if weighted else -math.inf


def screen_either_way(network: Network, max_degree: int, progress: Progress) -> Screening:
    """`screen`, but by relative noise where that explains a curve better than blunders do."""
    screening, weighted = screen(network, max_degree, progress), _weighted_by_size(network)
    if not weighted or not len(screening.blunders):
        return screening
    relative = screen(weighted, max_degree, progress)
    is_likelier = _with_blunders(weighted, relative) > _with_blunders(network, screening)
    return relative if is_likelier else screening


def _with_blunders(network: Network, screening: Screening) -> float:
    """The log-likelihood of the sound points and the blunders together."""
    rows, total = screening.blunders, _log_likelihood(network.without(screening.blunders))
    if screening.reference:
        errors = network.target[:, rows] - screening.reference(network.source[:, rows])
        total -= float((np.log(np.abs(errors)) + _COST_OF_BLUNDER).sum())
    return total


def _log_likelihood(network: Network) -> float:
    """Of normal errors with the variance s² / (w r), at the best s, less a constant."""
    best = Reference.of(network, np.ones(network.size, dtype=bool), _MAX_DEGREE).best
    redundancy = best.redundancy.clip(1e-12)
    variance = float((squares(best.residuals) * network.weight / redundancy).mean())
    variance = max(variance, network.rounding**2 * network.usual_weight)
    return float(np.log(network.weight * redundancy / variance).sum()) / 2
