"""All the estimators of formulas. A new one is a module and a row of `_ESTIMATORS`."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Callable, NamedTuple

from ..control.network import Network
from ..progress import Progress, unwatched
from . import polynomials, projective, similarity
from .candidates import Candidate
from .estimate import Formula


class _Estimator(NamedTuple):
    """What it offers for a network, up to a degree; and how it fits some of that."""

    candidates: Callable[[Network, int], list[Candidate]]
    estimate: Callable[[Network, list[Candidate], Progress], Iterable[Formula]]


_ESTIMATORS = (
    _Estimator(similarity.candidates, similarity.estimate),
    _Estimator(polynomials.candidates, polynomials.estimate),
    _Estimator(projective.candidates, projective.estimate),
)


def all_candidates(network: Network, max_degree: int) -> list[Candidate]:
    """All that exist for this kind of control, however few its points."""
    return [each for row in _ESTIMATORS for each in row.candidates(network, max_degree)]


def estimate_formulas(
    network: Network, wanted: Iterable[Candidate], progress: Progress = unwatched
) -> dict[Candidate, Formula]:
    """Fit those of the candidates that have no more terms than there are marks."""
    possible = {each for each in wanted if each.terms <= network.mark_count}
    degree = max((each.degree for each in possible), default=0)
    formulas = {}
    for row in _ESTIMATORS:
        offered = row.candidates(network, degree)
        if own := [each for each in offered if each in possible]:
            formulas.update({f.candidate: f for f in row.estimate(network, own, progress)})
    return formulas
