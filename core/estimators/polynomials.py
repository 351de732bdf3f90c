"""Polynomials: all the terms uⁱvʲ with i + j up to the degree."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..control.network import Network
from ..progress import Progress
from .candidates import Candidate, polynomial
from .estimate import Formula
from .least_squares import Chain, Factorisation


def candidates(axes: int, values: int, max_degree: int) -> list[Candidate]:
    """The polynomials up to a degree. A transformation's shift is among the similarities."""
    return [polynomial(axes, values, degree) for degree in range(values - 1, max_degree + 1)]


def estimate(network: Network, wanted: list[Candidate], progress: Progress) -> Iterator[Formula]:
    """Fit some of `candidates`."""
    whole = Factorisation.of(network, wanted[-1].degree, progress)
    yield from Chain(whole, wanted, np.eye(int(wanted[-1].terms))).estimates()
