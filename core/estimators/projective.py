"""The projective model of an oblique photograph, by least squares in the target.

(U, V) = (a u + b v + c, d u + e v + f) / (g u + h v + 1), in normalised coordinates. The direct
linear transformation gives a start, which Gauss-Newton steps improve. Cofactors and left-out
errors are those of the model linearised at the solution.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..accuracy.residuals import UNCHECKED
from ..arrays import Floats, squares
from ..control.network import Network
from ..geometry.mapping import determinant, solved
from ..geometry.polynomial import Basis
from ..geometry.projective import Projective
from ..progress import Progress
from .candidates import Candidate
from .estimate import Formula
from .polynomials import AFFINE

PROJECTIVE = Candidate("projective", 1, 4, "projective", AFFINE)

_MOST_STEPS = 30
_SETTLED = 1e-8  # A step that would lower Sr by less than this share ends the search.
_SINGULAR = 1e-14  # For the ratio of the normal matrix's eigenvalues.


def candidates(network: Network, max_degree: int) -> list[Candidate]:
    """The one candidate, for a transformation."""
    return [PROJECTIVE] if network.values == 2 and max_degree >= 1 else []


def estimate(network: Network, wanted: list[Candidate], progress: Progress) -> Iterator[Formula]:
    """Fit it."""
    frame = Basis.around(network.target)
    frame = Basis(frame.centre, np.full((2, 1), frame.scale.max()))
    source, target = _homogeneous(network.basis, network.source), frame.normalise(network.target)
    # The start minimises the errors times their denominators, which is a linear problem.
    parameters = _step(_derivatives(source, target), target, network)[0]
    step, best, root, condition = np.zeros(8), math.inf, np.zeros((8, 8)), math.inf
    for _ in range(_MOST_STEPS):
        progress(1)
        *numerators, denominator = _matrix(parameters + step) @ source
        if denominator.min() <= 0:
            if not step.any():
                break
            step /= 2
            continue
        predicted = numerators / denominator
        sr = float(network.sum_of_squares(target - predicted))
        if sr > best:
            step /= 2
            continue
        parameters, best = parameters + step, sr
        derivatives = _derivatives(source / denominator, predicted)
        step, gain, root, condition = _step(derivatives, target - predicted, network)
        if gain <= _SETTLED * sr + network.total_weight * 1e-30:
            break
    mapping = Projective(network.basis, frame, _matrix(parameters))
    yield _Estimate(PROJECTIVE, network, mapping, root, condition)


def _homogeneous(basis: Basis, points: Floats) -> Floats:
    return np.vstack([basis.normalise(points), np.ones(points.shape[1])])


def _matrix(parameters: Floats) -> Floats:
    return np.append(parameters, 1).reshape(3, 3)


def _derivatives(source: Floats, predicted: Floats) -> Floats:
    """(8 parameters, 2 values, n), from (u, v, 1) over the denominator and from (U, V)."""
    derivatives = np.zeros((8, *predicted.shape))
    derivatives[:3, 0] = derivatives[3:6, 1] = source
    np.multiply(-source[:2, None], predicted, out=derivatives[6:])
    return derivatives


def _step(
    derivatives: Floats, errors: Floats, network: Network
) -> tuple[Floats, float, Floats, float]:
    """The linear solution, the fall in Sr, a root of the cofactor matrix, and the condition.

    Normal equations are accurate enough here, as each step mends the rounding of the last.
    """
    weighted = derivatives if network.weights is None else derivatives * network.weights
    weighted = weighted.reshape(8, -1)
    sizes, directions = np.linalg.eigh(weighted @ derivatives.reshape(8, -1).T)
    if not sizes[0] > _SINGULAR * sizes[-1]:
        return np.zeros(8), 0.0, np.zeros((8, 8)), math.inf
    root = (directions / np.sqrt(sizes)).T
    rotated = root @ (weighted @ errors.ravel())
    return rotated @ root, float(rotated @ rotated), root, math.sqrt(sizes[-1] / sizes[0])


@dataclass(frozen=True, eq=False)
class _Estimate(Formula):
    """Its two values are not independent, so each point's leverage is a 2 by 2 matrix."""

    mapping: Projective
    root: Floats
    condition_number: float

    @property
    def condition(self) -> float:
        return self.condition_number

    def _spread(self, points: Floats) -> Floats:
        """S, (8, 2, n), for which SᵀS is each prediction's cofactor matrix."""
        source = _homogeneous(self.mapping.source, points)
        *numerators, denominator = self.mapping.matrix @ source
        with np.errstate(all="ignore"):
            derivatives = _derivatives(source / denominator, numerators / denominator)
            return (self.root @ derivatives.reshape(8, -1)).reshape(derivatives.shape)

    def cofactors(self, points: Floats) -> Floats:
        return squares(self._spread(points).reshape(16, -1)) / 2

    @cached_property
    def left_out(self) -> Floats:
        network, spread = self.network, self._spread(self.network.source)
        leverage = np.einsum("kin,kjn->ijn", spread, spread) * network.weight
        redundancy = np.eye(2)[:, :, None] - network.mark_sums(leverage)
        means = network.mark_means(self.residuals)
        growth = solved(redundancy, means) - means
        growth[:, determinant(redundancy) <= UNCHECKED * np.trace(redundancy).clip(1e-3)] = np.nan
        return self.residuals + growth[:, network.marks]
