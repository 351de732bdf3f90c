"""Least squares for a chain of nested polynomials at once, by QR factorisation.

With the design matrix A = QR, every polynomial whose coefficients are T a, for a fixed matrix T,
minimises |Qᵀy - R T a|². One pass over the points therefore serves all of them. If the columns
of T are ordered from the simplest model up, a second, small factorisation R T = Q'R' holds the
solution, Sr and the leverages of each model in the chain. Normal equations are never formed.

The two values of a transformation are one complex number, X + iY, so T may be complex.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, blocks, qr_triangle
from ..control.network import Network
from ..geometry.polynomial import Polynomial, term_count
from ..progress import Progress
from .candidates import Candidate
from .estimate import Formula, leave_marks_out, summarise_hull

Matrix = NDArray[Any]
"""Complex for a transformation, else real."""

_BLOCK = 2048  # Points whose design matrix stays in the processor's cache.
_SINGULAR = 1e-15  # A pivot below this share of the first is rounding.


@dataclass(frozen=True, eq=False)
class Factorisation:
    """R of the weighted [design, target - origin], for all the terms up to `degree`."""

    network: Network
    degree: int
    origin: Floats
    triangle: Floats

    @classmethod
    def of(cls, network: Network, degree: int, progress: Progress) -> Factorisation:
        """Factorise block by block."""
        values, origin, parts = network.values, network.target.mean(axis=1, keepdims=True), []
        for block in blocks(network.size, _BLOCK // 2):
            progress(block.start / network.size)
            columns = network.basis.design(network.source[:, block], degree, spare_rows=values)
            np.subtract(network.target[:, block], origin, out=columns[-values:])
            if network.weights is not None:
                columns *= np.sqrt(network.weights[block])
            parts.append(qr_triangle(columns.T))
        triangle = parts[0] if len(parts) == 1 else qr_triangle(np.concatenate(parts))
        return cls(network, degree, origin, triangle)

    @cached_property
    def hull_design(self) -> Floats:
        """The design matrix at the network's `hull_samples`."""
        return self.network.basis.design(self.network.hull_samples, self.degree)


class Chain:
    """Nested candidates. One of k terms is any combination of the first k of `columns` (T)."""

    def __init__(self, whole: Factorisation, candidates: Sequence[Candidate], columns: Matrix):
        self.whole, self.candidates, self.network = whole, candidates, whole.network
        terms, size = columns.shape
        target = whole.triangle[:, terms:] @ ([1, 1j] if self.network.values == 2 else [1])
        self.triangle = qr_triangle(np.column_stack([whole.triangle[:, :terms] @ columns, target]))
        pivots = np.abs(self.triangle.diagonal()[:size])
        self.rank = int(np.append(pivots > _SINGULAR * pivots[0], False).argmin())

        # Polynomials that are orthonormal over the control, and which of them each candidate uses.
        rank, counts = self.rank, np.array([[candidate.terms] for candidate in candidates])
        orthonormal = (columns[:, :rank] @ np.linalg.inv(self.triangle[:rank, :rank])).T
        used = np.arange(size + 1) < counts.clip(max=rank)
        rotated = self.triangle[:, size]
        solution = (used * rotated)[:, :rank] @ orthonormal
        self.sr: list[float] = (~used @ np.abs(rotated) ** 2).tolist()
        self.coefficients = np.stack([solution.real, solution.imag][: self.network.values], axis=1)
        parts = np.concatenate([orthonormal.real, orthonormal.imag])
        needed = parts.any(axis=1)
        self._parts = parts[needed]
        self._uses = np.tile(used[:, :rank], 2)[:, needed].astype(float)

    def estimates(self) -> Iterator[Formula]:
        """Each candidate's estimate. A shift of coordinates never comes from a chain."""
        basis = self.network.basis
        for step, candidate in enumerate(self.candidates):
            own = self.coefficients[step, :, : term_count(basis.axes, candidate.degree)].copy()
            own[:, :1] += self.whole.origin
            mapping = Polynomial(basis, candidate.degree, own)
            yield _Step(candidate, self.network, mapping, self, step)

    def _cofactors(self, design: Floats) -> Floats:
        values = self._parts @ design
        values *= values
        return self._uses @ values

    def cofactors(self, step: int, points: Floats) -> Floats:
        """One candidate's cofactors: the sum of the squares of its orthonormal polynomials."""
        basis, degree = self.network.basis, self.candidates[step].degree
        parts = self._parts[self._uses[step] > 0, : term_count(basis.axes, degree)]
        result = np.empty(points.shape[1])
        for block in blocks(len(result), _BLOCK):
            values = parts @ basis.design(points[:, block], degree)
            result[block] = np.einsum("ij,ij->j", values, values)
        return result

    @cached_property
    def hull_cofactors(self) -> list[tuple[float, float]]:
        """`Formula.hull_cofactors` for all the candidates."""
        mean, greatest = summarise_hull(self._cofactors(self.whole.hull_design))
        return list(zip(mean.tolist(), greatest.tolist()))

    @cached_property
    def loo_rmse(self) -> list[float]:
        """`Estimate.loo_rmse` for all the candidates, in one pass over the points."""
        network, (count, values, terms) = self.network, self.coefficients.shape
        residuals = np.empty((count, values, network.size))
        leverage = np.empty((count, network.size))
        for block in blocks(network.size, _BLOCK):
            design = network.basis.design(network.source[:, block], self.whole.degree)
            predicted = (self.coefficients.reshape(-1, terms) @ design).reshape(count, values, -1)
            observed = network.target[:, block] - self.whole.origin
            np.subtract(observed, predicted, out=residuals[:, :, block])
            np.multiply(self._cofactors(design), network.weight[block], out=leverage[:, block])
        return list(network.rmse(leave_marks_out(network, residuals, leverage)).tolist())


@dataclass(frozen=True, eq=False)
class _Step(Formula):
    """One candidate of a chain, which works out the figures of all its steps together."""

    chain: Chain
    step: int

    def cofactors(self, points: Floats) -> Floats:
        return self.chain.cofactors(self.step, points)

    @property
    def is_determined(self) -> bool:
        return self.candidate.terms <= self.chain.rank

    @cached_property
    def condition(self) -> float:
        if not self.is_determined:
            return math.inf
        terms = int(self.candidate.terms)
        singular = np.linalg.svd(self.chain.triangle[:terms, :terms], compute_uv=False)
        return float(singular[0] / singular[-1]) if singular[-1] else math.inf

    @cached_property
    def sr(self) -> float:
        return self.chain.sr[self.step]

    @cached_property
    def loo_rmse(self) -> float:
        return self.chain.loo_rmse[self.step]

    @cached_property
    def hull_cofactors(self) -> tuple[float, float]:
        return self.chain.hull_cofactors[self.step]
