"""The posterior mean in a form that can be saved: a polynomial and one sum of covariances.

It averages the hypotheses that share the likeliest local part, which loses under 1% of accuracy
against averaging all.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..arrays import Complexes, Floats, Indices, upper_median
from ..geometry.neighbours import nearest
from ..progress import Progress
from .covariance import Covariance, bump
from .likelihood import FEW_MARKS, Evidence, likelihood_blocks
from .posterior import Posterior
from .prior import DEGREES
from .system import LEAST_PRECISION, Hypothesis, Kriging, Marks

_BLOCK_NOISE = 0.5  # The likelihood of blocks takes some fine distortion for noise.
_WORTH_MORE_TILES, _TILES = 600, 32  # Beside solving so many marks, a fuller likelihood is cheap.
_CLOSE = 0.1  # Of the distance to the fourth neighbour.
_CLOSE_NOISE = 0.25  # Of the usual variance of a left-out error.
_SMOOTHINGS = 10.0 ** np.arange(-4, 5)  # The same.


class Mean(NamedTuple):
    """`trend` has an entry for every term of the prior, and the other arrays one for every mark."""

    covariance: Covariance
    trend: Complexes
    coefficients: Floats
    residuals: Floats
    left_out: Floats
    redundancy: Floats


@dataclass(frozen=True, eq=False)
class MeanSolver:
    """With `is_exact`, left-out errors are those of a mean whose residuals are spread as bumps."""

    posterior: Posterior
    is_exact: bool

    def solve(self, least_noise: float, progress: Progress) -> Mean:
        """The mean with at least this noise. Its covariance is in source units."""
        posterior, trend = self.posterior, np.zeros(len(DEGREES), complex)
        totals = np.zeros((4, len(posterior.marks)), complex)
        for weight, drawn in self._drawn:
            hypothesis = replace(drawn, noise=max(drawn.noise, least_noise))
            solution = Kriging.solve(self._with_close_marks_eased(hypothesis), hypothesis, progress)
            trend[hypothesis.terms] += weight * solution.trend
            totals += weight * self._at_marks(solution)
        covariance = replace(drawn.covariance, length=drawn.covariance.length * posterior.radius)
        coefficients, residuals, left_out = map(posterior.as_values, totals[:3])
        return Mean(covariance, trend, coefficients, residuals, left_out, totals[3].real.clip(0, 1))

    def smoothings(self) -> list[float]:
        """Noises that make the mean ever smoother."""
        least = min(hypothesis.noise for _, hypothesis in self._drawn)
        return [noise for noise in (_SMOOTHINGS * self._usual_variance).tolist() if noise > least]

    @cached_property
    def _drawn(self) -> list[tuple[float, Hypothesis]]:
        posterior, count = self.posterior, len(self.posterior.marks)
        if count > _WORTH_MORE_TILES:
            values, free = posterior.network.values, posterior.free_terms
            evidence = Evidence.of(posterior.marks, values, free, _TILES)
        else:
            evidence = posterior.evidence
        drawn = evidence.draw(posterior.hypothesis_count, only=evidence.likeliest_part)
        share = _BLOCK_NOISE if count > FEW_MARKS else 1
        return [(weight, replace(each, noise=share * each.noise)) for weight, each in drawn]

    @cached_property
    def _neighbours(self) -> tuple[Indices, Floats]:
        marks = self.posterior.marks
        return nearest(marks.positions, np.arange(len(marks)), min(4, len(marks) - 1), exact=True)

    @cached_property
    def _usual_variance(self) -> float:
        """That of a left-out error, relative to the local part's."""
        marks = self.posterior.marks
        block = marks.part(likelihood_blocks(marks.positions, 1)[-1])
        solution = Kriging.solve(block, self._drawn[len(self._drawn) // 2][1])
        return 1 / max(upper_median(solution.own_precision), LEAST_PRECISION)

    def _with_close_marks_eased(self, hypothesis: Hypothesis) -> Marks:
        """Marks that nearly coincide get noise, or their difference would set a steep slope."""
        marks, distances = self.posterior.marks, self._neighbours[1]
        is_close = distances[:, 0] < _CLOSE * distances[:, -1]
        eased = marks.weights.clip(max=hypothesis.noise / (_CLOSE_NOISE * self._usual_variance))
        return replace(marks, weights=np.where(is_close, eased, marks.weights))

    def _at_marks(self, solution: Kriging) -> Complexes:
        """Each mark's coefficient, residual, left-out error and redundancy."""
        coefficients, noise = solution.coefficients, solution.hypothesis.noise_at(solution.marks)
        precision = solution.own_precision
        is_checked = precision * (1 + noise) > LEAST_PRECISION
        left_out = coefficients * np.where(is_checked, 1 / precision.clip(1e-300), np.nan)
        if self.is_exact:
            # Without a mark, those that had it as their nearest spread their residuals over it.
            partner, (first, second) = self._neighbours[0][:, 0], self._neighbours[1].T[:2]
            residuals = (coefficients - solution.precision(partner) * left_out[partner]) * noise
            np.subtract.at(left_out, partner, residuals * bump((first / second) ** 2))
        return np.array([coefficients, coefficients * noise, left_out, noise * precision])
