"""Least squares for all candidates at once.

The columns of the design matrix are ordered by degree, so one QR factorisation holds the
solution, the leverages and the exact leave-one-out residuals of every degree. Normal equations
are never formed. Shift, rigid and Helmert models have closed forms, which are written as
polynomials of degree 1 so that all that follows treats every candidate alike.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..accuracy.residuals import UNCHECKED
from ..arrays import Floats, blocks, qr_triangle
from ..control.network import Network
from ..geometry.polynomial import Basis, Polynomial, term_count
from ..progress import Progress, unwatched
from .candidates import RIGID, Candidate
from .similarity import Similarities

_BLOCK = 1024  # Points whose design matrix stays in the processor's cache.
_SINGULAR = 1e-15


def _triangle(
    basis: Basis, degree: int, network: Network, weights: Floats | None, progress: Progress
) -> Floats:
    """R of the QR factorisation of [design, centred target], taken block by block."""
    values = network.values
    centred = network.target - network.target.mean(axis=1, keepdims=True)
    parts = []
    for block in blocks(network.size, _BLOCK):
        progress(block.start / network.size)
        columns = basis.design(network.source[:, block], degree, spare_rows=values)
        columns[-values:] = centred[:, block]
        if weights is not None:
            columns *= np.sqrt(weights[block])
        parts.append(qr_triangle(columns.T))
    return parts[0] if len(parts) == 1 else qr_triangle(np.concatenate(parts))


@dataclass(frozen=True, eq=False)
class Adjustment:
    """Every candidate, fitted to one network.

    `coefficients` is (candidates, values, terms), padded with zeros. The cofactor of candidate c
    at a point with the design row a is `mixing[c] @ (root @ a)²`; times the point's weight, that
    is its leverage. A candidate of more than `rank` terms is undetermined.
    """

    network: Network
    candidates: tuple[Candidate, ...]
    basis: Basis
    degree: int
    triangle: Floats
    rank: int
    coefficients: Floats
    root: Floats
    mixing: Floats
    similarities: Similarities | None

    @classmethod
    def solve(
        cls,
        network: Network,
        candidates: tuple[Candidate, ...],
        basis: Basis | None = None,
        progress: Progress = unwatched,
    ) -> Adjustment:
        """Fit the candidates, in the network's own basis unless another is given."""
        basis = basis or network.basis
        degree = max(candidates[-1].degree, 1)
        terms = term_count(basis.axes, degree)
        triangle = _triangle(basis, degree, network, network.weights, progress)
        pivots = np.abs(triangle.diagonal()[:terms])
        determined = pivots > _SINGULAR * pivots[0]
        rank = terms if determined.all() else int(determined.argmin())

        # Two more rows give the leverage of a rotation and a scale.
        root = np.zeros((terms + 2, terms))
        root[:rank, :rank] = np.linalg.inv(triangle[:rank, :rank]).T
        used = np.array([[c.terms if c.kind == "polynomial" else 1] for c in candidates])
        mixing = (np.arange(terms + 2) < used).astype(float)
        coefficients = (mixing[:, None, :terms] * triangle[:terms, terms:].T) @ root[:terms]
        coefficients[:, :, 0] += network.target.mean(axis=1)

        similarities = Similarities.of(network, basis) if network.values == 2 else None
        if similarities:
            root[terms:, :3] = similarities.root
            for row, candidate in enumerate(candidates):
                if candidate.kind != "polynomial":
                    coefficients[row, :, :3] = similarities.coefficients(candidate)
                    mixing[row, terms:] = candidate.terms - 1
        return cls(
            network,
            candidates,
            basis,
            degree,
            triangle[:terms, :terms],
            rank,
            coefficients,
            root,
            mixing,
            similarities,
        )

    def only(self, indices: list[int]) -> Adjustment:
        """Some candidates alone, which are cheaper to evaluate at many points."""
        degree = max(self.candidates[indices[-1]].degree, 1)
        terms = term_count(self.basis.axes, degree)
        used = self.mixing[indices].any(axis=0)
        return replace(
            self,
            candidates=tuple(self.candidates[index] for index in indices),
            degree=degree,
            coefficients=self.coefficients[indices, :, :terms],
            root=self.root[used, :terms],
            mixing=self.mixing[indices][:, used],
        )

    def polynomial(self, index: int) -> Polynomial:
        """One candidate's formula. A shift of coordinates needs the terms u and v too."""
        degree = max(self.candidates[index].degree, self.network.values - 1)
        terms = term_count(self.basis.axes, degree)
        return Polynomial(self.basis, degree, self.coefficients[index, :, :terms].copy())

    def cofactor_root(self, index: int) -> Floats:
        """The matrix S for which |S a|² is one candidate's cofactor at the design row a."""
        alone = self.only([index])
        terms = self.polynomial(index).coefficients.shape[1]
        return np.sqrt(alone.mixing.T) * alone.root[:, :terms]

    def _cofactors(self, design: Floats) -> Floats:
        spread = self.root @ design
        spread *= spread
        return self.mixing @ spread

    def cofactors(self, points: Floats) -> Floats:
        """The variance of each candidate's prediction over that of unit weight, (candidates, n)."""
        return self._cofactors(self.basis.design(points, self.degree))

    def misfit(self, points: Network, progress: Progress = unwatched) -> tuple[Floats, Floats]:
        """Observed minus predicted, (candidates, values, n), and the cofactors at any points."""
        count, values, terms = self.coefficients.shape
        errors = np.empty((count, values, points.size))
        cofactors = np.empty((count, points.size))
        # The constants are large. Taking them off first keeps the digits of the rest.
        origin = self.coefficients[0, :, :1]
        reduced = self.coefficients.copy()
        reduced[:, :, :1] -= origin
        for block in blocks(points.size, 2 * _BLOCK):
            progress(block.start / points.size)
            design = self.basis.design(points.source[:, block], self.degree)
            predicted = (reduced.reshape(-1, terms) @ design).reshape(count, values, -1)
            np.subtract(points.target[:, block] - origin, predicted, out=errors[:, :, block])
            cofactors[:, block] = self._cofactors(design)
        return points.on_ground(errors), cofactors

    def left_out(self, residuals: Floats, cofactors: Floats) -> Floats:
        """What a refit without each point's mark would leave there; NaN if it cannot be made."""
        network = self.network
        leverage = cofactors if network.weights is None else cofactors * network.weights
        redundancy = 1 - network.mark_sums(leverage)
        redundancy[redundancy < UNCHECKED] = np.nan
        if network.repeats:
            pull = network.mark_means(residuals) * (1 / redundancy - 1)[:, None]
            errors = residuals + pull.take(network.marks, axis=2)
        else:
            errors = residuals / redundancy[:, None]
        if self.similarities and RIGID in self.candidates:
            rigid = self.similarities.rigid_left_out(network)
            errors[self.candidates.index(RIGID)] = network.on_ground(rigid)
        return errors

    @cached_property
    def unweighted(self) -> Adjustment:
        """The same with equal weights: what the geometry alone determines."""
        n = self.network
        if n.weights is None:
            return self
        plain = Network(n.rows, n.source, n.target, None, n.marks, n.frames)
        return Adjustment.solve(plain, self.candidates, self.basis)

    def is_determined(self, candidate: Candidate) -> bool:
        """Whether the design matrix has full rank for a candidate."""
        if candidate.terms > self.network.mark_count:
            return False
        return candidate.kind != "polynomial" or candidate.terms <= self.rank

    def condition(self, candidate: Candidate) -> float:
        """The condition number of a candidate's centred and scaled design matrix."""
        if not self.is_determined(candidate):
            return np.inf
        if candidate.kind != "polynomial":
            return 1.0  # About the centroid, shift, rotation and scale are orthogonal.
        terms = int(candidate.terms)
        singular = np.linalg.svd(self.unweighted.triangle[:terms, :terms], compute_uv=False)
        return float(singular[0] / singular[-1]) if singular[-1] else np.inf
