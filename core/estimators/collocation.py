"""Least-squares collocation: the correction that takes a formula to the posterior mean.

That mean is a polynomial plus a sum of covariances round the marks. The formula stays as it is,
and the correction holds the rest of the polynomial, and the sum.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

import numpy as np

from ..arrays import Complexes, Floats, lengths, to_complex
from ..control.network import Network
from ..control.repeats import first_rows, group_labels
from ..errors import ShiftFitError
from ..geometry.hull import Hull
from ..geometry.mapping import Mapping, Sum
from ..geometry.neighbours import nearest
from ..geometry.polynomial import Polynomial
from ..kriging.mean import Mean, MeanSolver
from ..kriging.posterior import FEWEST_CORRECTED, MOST_MARKS, Posterior
from ..kriging.prior import DEGREES, design
from ..models.correction import Correction
from ..models.folds import has_folds
from ..progress import Progress, stage
from .candidates import Candidate
from .estimate import Estimate

_SHORTCUT_FLOOR = 1e-4  # Metres.
_HARMLESS = 2  # A correction that was asked for is not smoothed past this many times its error.
_GENTLE = 0.01  # Of the transformation's own scale.
_NODES = np.cos(np.linspace(0, math.pi, 16)) / 2  # Chebyshev's, which suit any degree.


@dataclass(frozen=True, eq=False)
class Collocation(Estimate):
    """A formula with its correction.

    `figures` are the residuals, the left-out errors and the redundancies. The last two are those
    of the covariance as estimated. `trend` is all of the mapping but the `correction`'s sum.
    """

    figures: tuple[Floats, Floats, Floats]
    trend: Mapping
    correction: Correction

    def in_full(self, points: Floats) -> Floats:
        """The mapping without its shortcut, which takes long to prepare for many marks."""
        return self.trend(points) + self.correction.in_full(points)

    @cached_property
    def residuals(self) -> Floats:
        """Observed minus predicted."""
        return self.figures[0]

    @property
    def left_out(self) -> Floats:
        """The errors of a refit without each point's mark."""
        return self.figures[1]

    @property
    def redundancy(self) -> Floats:
        """That of the smooth correction, also where the correction is exact."""
        return self.figures[2]

    @cached_property
    def folds(self) -> bool:
        """Whether it turns the plane over somewhere in the hull."""
        if self.network.values < 2:
            return False
        return has_folds(
            self.trend if self._is_gentle else self.mapping, cast(Hull, self.network.hull)
        )

    @property
    def _is_gentle(self) -> bool:
        """Whether the sum's slope between any mark and its nearest is far too small to fold."""
        network = self.network
        sums = network.target - self.residuals - self.trend(network.source)
        steepest = _GENTLE * np.ptp(network.target, axis=1).min() / network.hull.size
        # A repeat's nearest neighbour is its own mark, so the marks are compared as well.
        for points, values in (network.source, sums), (network.positions, network.mark_means(sums)):
            partners, gaps = nearest(points, np.arange(points.shape[1]), 1)
            rises = lengths(values - values[:, partners[:, 0]]) - 2 * network.rounding
            if (rises > steepest * gaps[:, 0]).any():
                return False
        return True


def require_within_limit(network: Network) -> None:
    """Refuse control that is too large for a correction, before any work is done."""
    if network.mark_count > MOST_MARKS:
        raise ShiftFitError(
            f"A correction takes at most {MOST_MARKS:,} control points, and there are "
            f"{network.mark_count:,}. Thin the control, fit it in parts, or set the correction "
            "to none."
        )


def collocate(
    posterior: Posterior, formula: Estimate, kind: str, progress: Progress
) -> Collocation | None:
    """Correct a formula: 'auto', 'smooth' or 'exact'. None if 'auto' has too few marks to try."""
    count, fewest = posterior.network.mark_count, max(FEWEST_CORRECTED, posterior.free_terms + 1)
    if count < fewest:
        if kind == "auto":
            return None
        raise ShiftFitError(
            f"A correction needs at least {fewest} distinct control points, and there are "
            f"{count}. Add points, or set the correction to none."
        )
    solver = MeanSolver(posterior, kind == "exact")
    first = _corrected(formula, solver, solver.solve(0, stage(progress, 0.1, 1)))
    if kind == "exact" or not first.folds:
        return first
    for noise in solver.smoothings():
        smoothed = _corrected(formula, solver, solver.solve(noise, stage(progress, 1, 1)))
        if kind == "smooth" and smoothed.loo_rmse > _HARMLESS * first.loo_rmse:
            break
        if not smoothed.folds:
            return smoothed
    return first


def _corrected(formula: Estimate, solver: MeanSolver, mean: Mean) -> Collocation:
    posterior, network = solver.posterior, solver.posterior.network
    scatter = posterior.about_marks
    residuals, left_out = (scatter + e[:, network.marks] for e in (mean.residuals, mean.left_out))
    tolerance = _shortcut_tolerance(network, float(network.rmse(np.nan_to_num(left_out))))
    no_remainders = np.zeros(mean.coefficients.shape)
    correction = Correction(
        mean.covariance, network.positions, mean.coefficients, no_remainders, tolerance
    )
    trend = Sum((formula.mapping, _rest_of(mean.trend, posterior, formula)))
    terms = network.mark_count - float(mean.redundancy.sum())
    if solver.is_exact:
        (correction, residuals), terms = _made_exact(network, trend, correction), network.mark_count
    base = formula.candidate
    return Collocation(
        Candidate("correction", base.degree, terms, f"{base.name} + correction"),
        network,
        Sum((*trend.terms, correction)),
        (residuals, left_out, mean.redundancy[network.marks]),
        trend,
        correction,
    )


def _rest_of(trend: Complexes, posterior: Posterior, formula: Estimate) -> Polynomial:
    """What the posterior's polynomial adds to the formula, by interpolation on a grid."""
    basis, terms = posterior.network.basis, np.flatnonzero(trend)
    nodes = basis.centre + basis.scale * np.reshape(np.meshgrid(_NODES, _NODES), (2, -1))
    rest = posterior.as_values(design(to_complex(posterior.in_disc(nodes)), terms) @ trend[terms])
    if not posterior.perspective:
        rest += posterior.reference(nodes) - formula.mapping(nodes)
    degree = max(int(DEGREES[terms].max(initial=1)), formula.candidate.degree)
    return Polynomial.approximating(nodes, rest, degree)


def _made_exact(network: Network, trend: Mapping, smooth: Correction) -> tuple[Correction, Floats]:
    """Spread what is left at each position, of which a mark may have several; and the residuals."""
    places = replace(network, marks=group_labels(network.source))
    owner = network.marks[first_rows(places.marks)]
    coefficients = smooth.coefficients[:, owner] / np.bincount(owner)[owner]
    smooth = replace(
        smooth,
        positions=places.positions,
        coefficients=coefficients,
        remainders=np.zeros(coefficients.shape),
    )
    left = (
        network.target - trend(network.source) - smooth.in_full(places.positions)[:, places.marks]
    )
    remainders = places.mark_means(left)
    return replace(smooth, remainders=remainders), left - remainders[:, places.marks]


def _shortcut_tolerance(network: Network, error: float) -> float:
    """0.1 mm or a hundredth of the model's error, whichever is larger, in target units."""
    unit_size = network.frames.target.unit_size
    # Where the unit is unknown, so is the size of 0.1 mm.
    return max(_SHORTCUT_FLOOR / unit_size if unit_size else network.rounding, error / 100)
