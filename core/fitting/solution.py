"""One model at the control's points, whether or not it has a correction."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ..accuracy.check import misfit
from ..accuracy.residuals import PointStatistics, reliability
from ..arrays import Floats, Indices, lengths
from ..control.control import Control, Role, Roles
from ..estimators.candidates import Candidate
from ..estimators.similarity import SimilarityParameters
from ..geometry.neighbours import sample
from ..geometry.polynomial import Polynomial
from ..models.correction import Correction
from ..models.model import MAX_STORED_POINTS, Accuracy, Model
from ..selection.choice import Score, Selection


@dataclass(frozen=True, eq=False)
class Solution:
    """`base` is the candidate behind the trend. The arrays have one entry an observation.

    `loo_cofactors` are the relative variances of the `left_out` errors.
    """

    selection: Selection
    base: Candidate
    score: Score
    trend: Polynomial
    correction: Correction | None
    residuals: Floats
    left_out: Floats
    redundancy: Floats
    loo_cofactors: Floats

    @classmethod
    def uncorrected(cls, selection: Selection, score: Score) -> Solution:
        """The candidate that was chosen."""
        assessment, index = selection.assessment, selection.chosen
        network = assessment.network
        leverage = assessment.cofactors[index] * network.weight
        free = (1 - network.mark_sums(leverage)[network.marks]).clip(1e-12)
        return cls(
            selection=selection,
            base=selection.candidate,
            score=score,
            trend=assessment.adjustment.polynomial(index),
            correction=None,
            residuals=assessment.residuals[index],
            left_out=assessment.left_out[index],
            redundancy=(1 - leverage).clip(0, 1),
            loo_cofactors=network.usual_weight / network.weight / free,
        )

    def model(self, control: Control, roles: Roles) -> Model:
        """The model, with its accuracy and the record of its control."""
        assessment = self.selection.assessment
        network, adjustment = assessment.network, assessment.adjustment
        stored = np.flatnonzero(roles != int(Role.incomplete))
        complete = len(stored) <= MAX_STORED_POINTS
        if not complete:
            stored = np.sort(network.rows[sample(network.source, MAX_STORED_POINTS)])
        loo = np.full((2, control.size), np.nan)
        loo[0, network.rows], loo[1, network.rows] = lengths(self.left_out), self.loo_cofactors
        root = adjustment.cofactor_root(assessment.candidates.index(self.base))
        is_redundant = network.size > self.base.terms
        accuracy = Accuracy(
            fit_rmse=float(network.rmse(self.residuals)) if is_redundant else None,
            validation_rmse=self.score.val_rmse,
            points=network.size,
            freedom=network.mark_count - self.base.terms,
            cofactor_root=root
            * math.sqrt(network.usual_weight * network.size / network.mark_count),
            loo=loo[0, stored],
            loo_cofactors=loo[1, stored],
        )
        return Model(
            name=self.score.model,
            degree=self.base.degree,
            trend=self.trend,
            correction=self.correction,
            fallback=adjustment.polynomial(assessment.fallback),
            hull=network.hull,
            accuracy=accuracy,
            control=control.part(stored, roles),
            control_is_complete=complete,
        )

    def points(
        self, model: Model, control: Control, roles: Roles, blunders: Indices
    ) -> PointStatistics:
        """The figures of every input row, in the fit or not."""
        network = self.selection.assessment.network
        columns = np.array([*self.residuals, *self.left_out, self.redundancy, *self._tests()])
        if network.size < control.size:
            own, columns = columns, np.full((len(columns), control.size), np.nan)
            columns[:, network.rows] = own
            others = np.flatnonzero((roles != Role.control) & (roles != Role.incomplete))
            columns[:-3, others] = np.tile(misfit(model, control, others), (2, 1))
        flagged = np.zeros(control.size, dtype=bool)
        flagged[blunders] = True
        residuals, loo = columns[: network.values].T, columns[network.values : -3].T
        redundancy, w_test, mdb = columns[-3:]
        return PointStatistics(roles, residuals, loo, redundancy, w_test, mdb, flagged)

    def _tests(self) -> tuple[Floats, Floats]:
        network, redundancy = self.selection.assessment.network, self.redundancy
        # An exact correction leaves no residuals, so the tests start from the left-out errors.
        tested = self.left_out * redundancy if self.correction else self.residuals
        sigma: Floats | float = math.nan
        if network.weights is not None:
            sigma = network.weights**-0.5
        elif redundancy.sum() > 1e-6:
            variance = float(network.sum_of_squares(tested)) / (network.values * redundancy.sum())
            sigma = max(math.sqrt(variance), network.rounding)
        return reliability(tested, redundancy, sigma)

    def parameters(self) -> SimilarityParameters | None:
        """Those of a shift, rigid or Helmert transformation between lengths."""
        assessment = self.selection.assessment
        sums = assessment.adjustment.similarities
        if not sums or self.base.kind == "polynomial" or assessment.network.frames.geographic:
            return None
        index, network = assessment.candidates.index(self.base), assessment.network
        variance = self.selection.evidence.variance(index)
        freedom = network.mark_count - self.base.terms
        if network.repeats and freedom > 0:
            # Repeats share their mark's own error, which does not average out.
            means = network.mark_means(assessment.residuals[index])[:, network.marks]
            variance = max(variance, float(network.sum_of_squares(means)) / freedom)
        return sums.parameters(self.base, None if math.isnan(variance) else variance / 2)
