"""Polynomials: full, conformal, and conformal on top of a low full degree ("mixed").

A full polynomial has all the terms uⁱvʲ with i + j up to its degree. A conformal one is
X + iY = Σ aₖ zᵏ, with z = x + iy and complex aₖ. It keeps angles, as map projections do, so it
follows a change of projection with one term a degree where the full one needs many. Mirrored
control takes the conjugate of z. Every result is expanded into ordinary coefficients.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from itertools import groupby
from math import comb

import numpy as np

from ..control.network import Network
from ..geometry.polynomial import exponents, term_count
from ..progress import Progress
from .candidates import HELMERT, SHIFT, Candidate
from .estimate import Formula
from .least_squares import Chain, Factorisation, Matrix

_FULL_UNDER_CONFORMAL = (0, 1, 2)  # Higher ones would only add chances to win by luck.
_REFLECTION = Candidate("conformal", 1, 2, "conformal 1")  # Helmert's mirror image.


@cache
def full(axes: int, values: int, degree: int) -> Candidate:
    """The full polynomial. For a surface or a curve, that of degree 0 is the shift."""
    if degree == 0:
        return SHIFT
    simpler = HELMERT if (values, degree) == (2, 1) else full(axes, values, degree - 1)
    terms = term_count(axes, degree)
    return Candidate("polynomial", degree, terms, f"polynomial {degree}", simpler, degree)


AFFINE = full(2, 2, 1)


@cache
def conformal(full_degree: int, degree: int) -> Candidate:
    """All the terms up to `full_degree`, then only the powers of z up to `degree`."""
    if degree == max(full_degree, 1):
        return full(2, 2, degree) if full_degree else HELMERT
    family, name = "conformal", f"conformal {degree}"
    if full_degree:
        family, name = "mixed", f"polynomial {full_degree} + {name}"
    simpler = conformal(full_degree, degree - 1)
    return Candidate(family, degree, simpler.terms + 1, name, simpler, full_degree)


def candidates(network: Network, max_degree: int) -> list[Candidate]:
    """All up to a degree, chain by chain. Shift and Helmert transformations are similarities."""
    axes, values = len(network.source), network.values
    offered = [full(axes, values, degree) for degree in range(values - 1, max_degree + 1)]
    if values == 1:
        return offered
    if max_degree and network.mirrored:
        offered.append(_REFLECTION)
    return offered + [
        conformal(full_degree, degree)
        for full_degree in _FULL_UNDER_CONFORMAL
        for degree in range(max(full_degree, 1) + 1, max_degree + 1)
    ]


def estimate(network: Network, wanted: list[Candidate], progress: Progress) -> Iterator[Formula]:
    """Fit some of `candidates`, from one factorisation."""
    whole = Factorisation.of(network, max(each.degree for each in wanted), progress)
    identity = np.eye(term_count(len(network.source), whole.degree))
    for full_degree, group in groupby(wanted, _full_part):
        chain, columns = list(group), identity
        if full_degree is not None:
            powers = _powers_of_z(network, whole.degree)[:, full_degree + 1 :]
            columns = np.hstack([identity[:, : term_count(2, full_degree)], powers])
        yield from Chain(whole, chain, columns[:, : int(chain[-1].terms)]).estimates()


def _full_part(candidate: Candidate) -> int | None:
    """The full degree under the conformal terms; None where there are no such terms."""
    return candidate.full_degree if candidate.full_degree < candidate.degree else None


def _powers_of_z(network: Network, degree: int) -> Matrix:
    """Column k holds the coefficients of zᵏ = (a u + i b v)ᵏ, with both axes on one scale."""
    a, b = (network.basis.scale[:, 0] / network.basis.scale.max()).tolist()
    turn = -1j * b if network.mirrored else 1j * b
    powers = np.zeros((term_count(2, degree), degree + 1), dtype=complex)
    for term, (i, j) in enumerate(exponents(2, degree)):
        powers[term, i + j] = comb(i + j, j) * a**i * turn**j
    return powers
