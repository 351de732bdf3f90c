"""What the control says of each candidate, before any criterion chooses."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Floats
from ..control.network import Network
from ..progress import Progress, stage, unwatched
from ..wording import figure
from .candidates import HELMERT, RIGID, SHIFT, Candidate, nested_candidates
from .least_squares import Adjustment

MAX_LEVERAGE = 100
"""Past this, the model is ten times less certain somewhere in the hull than a measurement."""

_CAUTION = {2: 2.5, 1: 3.5}  # By axes. A curve's degree adds one term, which chance often favours.
_LATTICE, _OUTLINE = 192, 64
_DEGENERATE = "the control lies on or near a line, two lines or a circle, or leaves a wide gap"


@dataclass(frozen=True, eq=False)
class Assessment:
    """The arrays and lists have one entry a candidate. Errors are in the reported unit."""

    adjustment: Adjustment
    residuals: Floats
    cofactors: Floats
    sr: list[float]

    @classmethod
    def of(cls, network: Network, max_degree: int, progress: Progress = unwatched) -> Assessment:
        """Fit every candidate up to a degree. The linear baseline is always among them."""
        marks = min(network.mark_count, 100)  # Enough for any degree, and keeps the cache small.
        candidates = nested_candidates(
            len(network.source), network.values, max(max_degree, 1), marks
        )
        adjustment = Adjustment.solve(network, candidates, progress=stage(progress, 0, 0.6))
        residuals, cofactors = adjustment.misfit(network, stage(progress, 0.6, 1))
        return cls(adjustment, residuals, cofactors, network.sum_of_squares(residuals).tolist())

    @property
    def network(self) -> Network:
        """The points that were fitted."""
        return self.adjustment.network

    @property
    def candidates(self) -> tuple[Candidate, ...]:
        """The candidates, from the simplest."""
        return self.adjustment.candidates

    @cached_property
    def left_out(self) -> Floats:
        """Leave-one-out residuals, (candidates, values, n)."""
        return self.adjustment.left_out(self.residuals, self.cofactors)

    @cached_property
    def loo_rmse(self) -> list[float]:
        """NaN where some point cannot be left out."""
        return list(self.network.rmse(self.left_out).tolist())

    @cached_property
    def conditions(self) -> list[float]:
        """The condition numbers."""
        return [self.adjustment.condition(candidate) for candidate in self.candidates]

    @cached_property
    def _leverage_in_hull(self) -> tuple[list[float], list[float]]:
        """The mean, at a mark of average weight; and the greatest, by geometry alone."""
        network, adjustment = self.network, self.adjustment
        places = np.concatenate(
            [network.hull.interior_points(_LATTICE), network.hull.outline(_OUTLINE)], 1
        )
        weighted = adjustment.cofactors(places)
        plain = weighted if network.weights is None else adjustment.unweighted.cofactors(places)
        mean = weighted[:, :_LATTICE].mean(axis=1) * network.total_weight / network.mark_count
        return mean.tolist(), (plain.max(axis=1) * network.size / network.mark_count).tolist()

    @cached_property
    def expected_rmse(self) -> list[float]:
        """A cautious figure for the error inside the hull: sqrt(Sr / (n - k) (1 + c h)).

        h is the mean leverage inside the hull. White noise would make c = 1, but a polynomial's
        misfit grows faster where control is sparse. n counts marks; the scatter of repeated
        observations about their mark is added as it is.
        """
        network = self.network
        scatter = 0.0
        if network.repeats:
            residuals = self.residuals[-1]
            means = network.mark_means(residuals)[:, network.marks]
            scatter = float(network.sum_of_squares(residuals - means))
        caution = _CAUTION[len(network.source)]
        expected = []
        for candidate, sr, h in zip(self.candidates, self.sr, self._leverage_in_hull[0]):
            free = 1 - candidate.terms / network.mark_count
            between = max(sr - scatter, 0) / free * (1 + caution * h) if free > 0 else math.nan
            expected.append(math.sqrt((scatter + between) / network.total_weight))
        return expected

    def weighted_doubt(self, index: int) -> float:
        """How uncertain a candidate, or at least a plane, is over the hull; 0 without weights.

        Weighted validation cannot see this where the precise points all lie in one corner.
        """
        network, index = self.network, max(index, self.affine or 0)
        free = 1 - self.candidates[index].terms / network.size
        if network.weights is None or free <= 0:
            return 0.0
        return math.sqrt(
            self.sr[index] / network.total_weight / free * self._leverage_in_hull[0][index]
        )

    @cached_property
    def affine(self) -> int | None:
        """The place of the linear baseline, if the control determines it."""
        for index, candidate in enumerate(self.candidates):
            if candidate.kind == "polynomial" and self.adjustment.is_determined(candidate):
                return None if self.network.thin else index
        return None

    @cached_property
    def mirrored(self) -> bool:
        """Whether the target is the source's mirror image."""
        if self.network.values < 2 or self.affine is None:
            return False
        (_, a, b), (_, c, d) = self.adjustment.coefficients[self.affine, :, :3].tolist()
        return bool(a * d < b * c and self.sr[self.affine] < self.sr[self.affine - 1] / 4)

    @property
    def fallback(self) -> int:
        """The place of the global model that serves far outside the hull."""
        network = self.network
        if network.values == 1 or network.mark_count == 1:
            return 0
        if self.mirrored or network.frames.geographic:
            return self.affine or 0
        return self.candidates.index(HELMERT)

    def veto(self, index: int, max_condition: float) -> str | None:
        """Why the control cannot carry a candidate, or None if it can."""
        candidate, network = self.candidates[index], self.network
        source, target = network.frames.source, network.frames.target
        if candidate in (RIGID, HELMERT) and network.frames.geographic:
            return "rotation and scale mean nothing in degrees of longitude and latitude"
        if candidate == SHIFT and network.values == 2 and source.geographic != target.geographic:
            return "no shift turns degrees into lengths"
        if candidate.kind != "polynomial":
            return None
        if network.thin:
            return "the control lies on or very near a line (narrower than 1/1000 of its length)"
        cause = _DEGENERATE if len(network.source) == 2 else "the x values leave a wide gap"
        condition, leverage = self.conditions[index], self._leverage_in_hull[1][index]
        if condition > max_condition:
            size = f"{condition:.3g}" if math.isfinite(condition) else "is infinite and"
            return f"condition number {size} exceeds {max_condition:g}; {cause}"
        if leverage > MAX_LEVERAGE:
            return f"leverage {figure(leverage)} inside the hull exceeds {MAX_LEVERAGE}; {cause}"
        return None
