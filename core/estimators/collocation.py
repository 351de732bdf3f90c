"""Least-squares collocation: the correction that takes a formula to the posterior mean.

That mean is a polynomial plus a sum of covariances round the marks. The formula stays as it is,
and the correction holds the rest of the polynomial, and the sum.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

import numpy as np

from ..accuracy.residuals import UNCHECKED
from ..arrays import Complexes, Floats, Indices, lengths, to_complex, upper_median
from ..control.network import Network
from ..control.repeats import first_rows, group_labels
from ..errors import ShiftFitError
from ..geometry.hull import Hull
from ..geometry.mapping import Mapping, Sum
from ..geometry.neighbours import nearest
from ..geometry.polynomial import Polynomial
from ..kriging.likelihood import FEW_MARKS, likelihood_blocks
from ..kriging.posterior import FEWEST_CORRECTED, MOST_MARKS, Posterior
from ..kriging.prior import DEGREES, design
from ..kriging.system import Hypothesis, Kriging, Marks
from ..models.correction import Correction, bump
from ..models.folds import has_folds
from ..progress import Progress, stage
from .candidates import Candidate
from .estimate import Estimate

_SHORTCUT_FLOOR = 1e-4  # Metres.
_BLOCK_NOISE = 0.4  # The likelihood of blocks takes some fine distortion for noise.
_CLOSE = 0.1  # Of the distance to the fourth neighbour.
_CLOSE_NOISE = 0.25  # Of the usual variance of a left-out error.
_SMOOTHINGS = 10.0 ** np.arange(-4, 5)  # Noises to try, over that variance, until nothing folds.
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
        partners, gaps = nearest(network.source, np.arange(network.size), 1)
        rises = lengths(sums - sums[:, partners[:, 0]]) - 2 * network.rounding
        scale = np.ptp(network.target, axis=1).min() / network.hull.size
        return bool((rises <= _GENTLE * scale * gaps[:, 0]).all())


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
    solver = _Solver(posterior, formula, kind == "exact")
    first = solver.solve(0, stage(progress, 0.1, 1))
    if kind == "exact" or not first.folds:
        return first
    for smoothed in solver.smoothed(progress):
        if kind == "smooth" and smoothed.loo_rmse > _HARMLESS * first.loo_rmse:
            break
        if not smoothed.folds:
            return smoothed
    return first


@dataclass(frozen=True, eq=False)
class _Solver:
    """Averages the hypotheses that share the likeliest local part, so that one sum serves."""

    posterior: Posterior
    formula: Estimate
    is_exact: bool

    @cached_property
    def _drawn(self) -> list[tuple[float, Hypothesis]]:
        evidence = self.posterior.evidence
        drawn = evidence.draw(self.posterior.hypothesis_count, only=evidence.likeliest_part)
        share = _BLOCK_NOISE if len(self.posterior.marks) > FEW_MARKS else 1
        return [(weight, replace(each, noise=share * each.noise)) for weight, each in drawn]

    @cached_property
    def _neighbours(self) -> tuple[Indices, Floats]:
        marks = self.posterior.marks
        return nearest(marks.positions, np.arange(len(marks)), min(4, len(marks) - 1), exact=True)

    @cached_property
    def _usual_variance(self) -> float:
        """That of a left-out error, relative to the local part's."""
        marks = self.posterior.marks
        block = marks.part(likelihood_blocks(marks.positions)[-1])
        solution = Kriging.solve(block, self._drawn[len(self._drawn) // 2][1])
        return 1 / upper_median(solution.precision(np.arange(len(block))).real)

    def _calmed(self, hypothesis: Hypothesis) -> Marks:
        """Marks that nearly coincide get noise, or their difference would set a steep slope."""
        marks, distances = self.posterior.marks, self._neighbours[1]
        is_close = distances[:, 0] < _CLOSE * distances[:, -1]
        most = hypothesis.noise / (_CLOSE_NOISE * self._usual_variance)
        return replace(
            marks, weights=np.where(is_close, marks.weights.clip(max=most), marks.weights)
        )

    def smoothed(self, progress: Progress) -> Iterator[Collocation]:
        """Ever smoother corrections."""
        for noise in (_SMOOTHINGS * self._usual_variance).tolist():
            if any(hypothesis.noise < noise for _, hypothesis in self._drawn):
                yield self.solve(noise, lambda _: progress(1))

    def solve(self, least_noise: float, progress: Progress) -> Collocation:
        """The correction with at least this noise."""
        posterior, network = self.posterior, self.posterior.network
        trend = np.zeros(len(DEGREES), complex)
        totals = np.zeros((4, network.mark_count), complex)
        for weight, drawn in self._drawn:
            hypothesis = replace(drawn, noise=max(drawn.noise, least_noise))
            solution = Kriging.solve(self._calmed(hypothesis), hypothesis, progress)
            trend[hypothesis.terms] += weight * solution.trend
            totals += weight * self._at_marks(solution)
        coefficients, remainders, left_out = map(posterior.as_values, totals[:3])
        redundancy = totals[3].real.clip(0, 1)

        scatter = network.target - posterior.reference(network.source)
        scatter -= network.mark_means(scatter)[:, network.marks]
        residuals, left_out = (scatter + each[:, network.marks] for each in (remainders, left_out))
        covariance = self._drawn[0][1].covariance
        correction = Correction(
            replace(covariance, length=covariance.length * posterior.radius),
            network.positions,
            coefficients,
            np.zeros(coefficients.shape),
            _shortcut_tolerance(network, float(network.rmse(np.nan_to_num(left_out)))),
        )
        polynomials = self.formula.mapping, self._rest_of(trend)
        if self.is_exact:
            correction, residuals = _made_exact(network, Sum(polynomials), correction)
        terms = network.mark_count - (0 if self.is_exact else float(redundancy.sum()))
        base = self.formula.candidate
        return Collocation(
            Candidate("correction", base.degree, terms, f"{base.name} + correction"),
            network,
            Sum((*polynomials, correction)),
            (residuals, left_out, redundancy[network.marks]),
            Sum(polynomials),
            correction,
        )

    def _at_marks(self, solution: Kriging) -> Complexes:
        """Each mark's coefficient, smooth residual, left-out error and redundancy."""
        coefficients, noise = solution.coefficients, solution.hypothesis.noise_at(solution.marks)
        precision = solution.precision(np.arange(len(noise))).real
        left_out = coefficients * np.where(
            precision * (1 + noise) > UNCHECKED, 1 / precision, np.nan
        )
        if self.is_exact:
            # Without a mark, those that had it as their nearest spread their remainders over it.
            partner, distances = self._neighbours[0][:, 0], self._neighbours[1]
            remainders = (coefficients - solution.precision(partner) * left_out[partner]) * noise
            np.subtract.at(
                left_out, partner, remainders * bump((distances[:, 0] / distances[:, 1]) ** 2)
            )
        return np.array([coefficients, coefficients * noise, left_out, noise * precision])

    def _rest_of(self, trend: Complexes) -> Polynomial:
        """What the posterior's polynomial adds to the formula, by interpolation on a grid."""
        posterior, terms = self.posterior, np.flatnonzero(trend)
        basis, degree = posterior.network.basis, int(DEGREES[terms].max(initial=1))
        nodes = basis.centre + basis.scale * np.reshape(np.meshgrid(_NODES, _NODES), (2, -1))
        rest = posterior.as_values(
            design(to_complex(posterior.in_disc(nodes)), terms) @ trend[terms]
        )
        if not posterior.perspective:
            rest += posterior.reference(nodes) - self.formula.mapping(nodes)
        return Polynomial.approximating(nodes, rest, max(degree, self.formula.candidate.degree))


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
