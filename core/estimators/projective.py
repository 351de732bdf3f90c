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
from typing import NamedTuple

import numpy as np

from ..accuracy.residuals import UNCHECKED
from ..arrays import EPSILON, Floats, blocks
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
_BLOCK = 2048  # Points whose derivatives stay in the processor's cache.


class _Linear(NamedTuple):
    """A linearised solution: its step, the fall in Sr, and S, where SᵀS is the cofactor matrix."""

    step: Floats
    fall: float
    root: Floats
    condition: float


_UNDETERMINED = _Linear(np.zeros(8), 0.0, np.zeros((8, 8)), math.inf)


def candidates(network: Network, max_degree: int) -> list[Candidate]:
    """The one candidate, for a transformation."""
    return [PROJECTIVE] if network.values == 2 and max_degree >= 1 else []


def estimate(network: Network, wanted: list[Candidate], progress: Progress) -> Iterator[Formula]:
    """Fit it."""
    frame = Basis.around(network.target)
    frame = Basis(frame.centre, np.full((2, 1), frame.scale.max()))
    source, target = _homogeneous(network.basis, network.source), frame.normalise(network.target)
    # The start minimises the errors times their denominators, which is a linear problem.
    parameters = _solve_linear(source, target, target, network.weight).step
    step, best, linear = np.zeros(8), math.inf, _UNDETERMINED
    for _ in range(_MOST_STEPS):
        progress(1)
        scaled, predicted = _project(_matrix(parameters + step), source)
        sr = float(network.sum_of_squares(target - predicted))
        if not sr <= best:  # Too long a step, or one that takes a point past the horizon.
            if not step.any():
                break
            step /= 2
            continue
        linear = _solve_linear(scaled, predicted, target - predicted, network.weight)
        parameters, step, best = parameters + step, linear.step.copy(), sr
        if linear.fall <= _SETTLED * sr + EPSILON**2 * network.total_weight:
            break
    mapping = Projective(network.basis, frame, _matrix(parameters))
    yield _Estimate(PROJECTIVE, network, mapping, linear)


def _homogeneous(basis: Basis, points: Floats) -> Floats:
    return np.vstack([basis.normalise(points), np.ones(points.shape[1])])


def _matrix(parameters: Floats) -> Floats:
    return np.append(parameters, 1).reshape(3, 3)


def _project(matrix: Floats, source: Floats) -> tuple[Floats, Floats]:
    """(u, v, 1) over the denominator, and (U, V). Both are NaN past the horizon."""
    denominator = matrix[2] @ source
    scaled = source / np.where(denominator > 0, denominator, np.nan)
    return scaled, matrix[:2] @ scaled


def _derivatives(scaled: Floats, predicted: Floats) -> Floats:
    """(8 parameters, 2 values, n), from the results of `_project`."""
    derivatives = np.zeros((8, *predicted.shape))
    derivatives[:3, 0] = derivatives[3:6, 1] = scaled
    np.multiply(-scaled[:2, None], predicted, out=derivatives[6:])
    return derivatives


def _solve_linear(scaled: Floats, predicted: Floats, errors: Floats, weight: Floats) -> _Linear:
    """Normal equations are accurate enough here, as each step mends the rounding of the last."""
    normal, right = np.zeros((8, 8)), np.zeros(8)
    for block in blocks(len(weight), _BLOCK):
        derivatives = _derivatives(scaled[:, block], predicted[:, block])
        weighted = (derivatives * weight[block]).reshape(8, -1)
        normal += weighted @ derivatives.reshape(8, -1).T
        right += weighted @ errors[:, block].ravel()
    sizes, directions = np.linalg.eigh(normal)
    if not sizes[0] > _SINGULAR * sizes[-1]:
        return _UNDETERMINED
    root = (directions / np.sqrt(sizes)).T
    rotated = root @ right
    return _Linear(rotated @ root, float(rotated @ rotated), root, math.sqrt(sizes[-1] / sizes[0]))


@dataclass(frozen=True, eq=False)
class _Estimate(Formula):
    """Its two values are not independent, so each point's cofactor is a 2 by 2 matrix."""

    mapping: Projective
    linear: _Linear

    @property
    def condition(self) -> float:
        return self.linear.condition

    def _cofactor_matrices(self, points: Floats) -> Floats:
        result = np.empty((2, *points.shape))
        for block in blocks(points.shape[1], _BLOCK):
            source = _homogeneous(self.mapping.source, points[:, block])
            derivatives = _derivatives(*_project(self.mapping.matrix, source))
            spread = (self.linear.root @ derivatives.reshape(8, -1)).reshape(derivatives.shape)
            result[..., block] = np.einsum("kin,kjn->ijn", spread, spread)
        return result

    def cofactors(self, points: Floats) -> Floats:
        return np.asarray(np.trace(self._cofactor_matrices(points)) / 2)

    @cached_property
    def left_out(self) -> Floats:
        """(I - H)⁻¹ e, for the mean residual e and the summed leverage H of each mark."""
        network = self.network
        leverage = self._cofactor_matrices(network.source) * network.weight
        redundancy = np.eye(2)[:, :, None] - network.mark_sums(leverage)
        means = network.mark_means(self.residuals)
        growth = solved(redundancy, means) - means
        growth[:, determinant(redundancy) <= UNCHECKED * np.trace(redundancy).clip(1e-3)] = np.nan
        return self.residuals + growth.take(network.marks, axis=1)
