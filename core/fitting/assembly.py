"""From an estimate to what the user gets: the model, and the figures of each row."""

from __future__ import annotations

import math

import numpy as np

from ..accuracy.residuals import PointStatistics, reliability
from ..arrays import Floats, Indices, lengths
from ..control.control import Control, Role, Roles
from ..control.reduction import Reduction
from ..estimators.estimate import Estimate, Formula
from ..estimators.similarity import Similarity
from ..geometry.mapping import Sum
from ..geometry.neighbours import sample
from ..models.model import MAX_STORED_POINTS, Accuracy, Model
from ..selection.choice import Selection
from ..selection.scores import Score


def build_model(
    estimate: Estimate, selection: Selection, score: Score, reduction: Reduction, roles: Roles
) -> Model:
    """The model, with its accuracy and the record of its control."""
    network, control = estimate.network, reduction.given
    correction = getattr(estimate, "correction", None)
    base = getattr(estimate, "base", estimate)
    stored = np.flatnonzero(roles != int(Role.incomplete))
    complete = len(stored) <= MAX_STORED_POINTS
    if not complete:
        stored = np.sort(network.rows[sample(network.source, MAX_STORED_POINTS)])
    free = (1 - network.mark_sums(1 - estimate.redundancy)[network.marks]).clip(1e-12)
    loo = np.full((2, control.size), np.nan)
    loo[0, network.rows] = lengths(estimate.left_out)
    loo[1, network.rows] = getattr(
        estimate, "loo_cofactors", network.usual_weight / network.weight / free
    )
    accuracy = Accuracy(
        fit_rmse=estimate.fit_rmse if base.freedom > 0 else None,
        validation_rmse=score.val_rmse,
        points=network.size,
        freedom=base.spare_marks,
        cofactor_root=_cofactor_root(base)
        * math.sqrt(network.usual_weight * network.size / network.mark_count),
        loo=loo[0, stored],
        loo_cofactors=loo[1, stored],
    )
    return Model(
        name=score.model,
        degree=score.degree,
        mapping=reduction.restore(
            Sum((estimate.mapping, correction)) if correction else estimate.mapping
        ),
        fallback=reduction.in_frames(selection.fallback.mapping),
        hull=reduction.area(network.rows) if reduction.source else network.hull,
        accuracy=accuracy,
        control=control.part(stored, roles),
        control_is_complete=complete,
    )


def _cofactor_root(formula: Formula) -> Floats:
    network, terms = formula.network, formula.mapping.coefficients.shape[1]
    if not isinstance(formula, Similarity):
        return formula.chain._parts[formula.chain._uses[formula.step] > 0, :terms]
    centre, basis = network.moments.source_centre, network.basis
    root = np.diag([network.total_weight**-0.5, *basis.scale[:, 0]])
    root[1:, 0] = basis.centre[:, 0] - [centre.real, centre.imag]
    root[1:] *= math.sqrt((formula.candidate.terms - 1) / (network.moments.inertia or math.inf))
    return root


def point_statistics(
    estimate: Estimate, model: Model, control: Control, roles: Roles, blunders: Indices
) -> PointStatistics:
    """The figures of every input row, in the fit or not."""
    network = estimate.network
    columns = np.array(
        [*estimate.residuals, *estimate.left_out, estimate.redundancy, *_tests(estimate)]
    )
    if network.size < control.size:
        own, columns = columns, np.full((len(columns), control.size), np.nan)
        columns[:, network.rows] = own
        others = np.flatnonzero((roles != Role.control) & (roles != Role.incomplete))
        misfit = model.misfit(control.source[:, others], control.target[:, others])
        columns[:-3, others] = np.tile(misfit, (2, 1))
    flagged = np.zeros(control.size, dtype=bool)
    flagged[blunders] = True
    residuals, loo = columns[: network.values].T, columns[network.values : -3].T
    redundancy, w_test, mdb = columns[-3:]
    return PointStatistics(roles, residuals, loo, redundancy, w_test, mdb, flagged)


def _tests(estimate: Estimate) -> tuple[Floats, Floats]:
    network, redundancy = estimate.network, estimate.redundancy
    # An exact correction leaves no residuals, so its tests start from the left-out errors.
    tested = estimate.residuals if isinstance(estimate, Formula) else estimate.left_out * redundancy
    sigma: Floats | float = math.nan
    if network.weights is not None:
        sigma = network.weights**-0.5
    elif redundancy.sum() > 1e-6:
        variance = float(network.sum_of_squares(tested)) / (network.values * redundancy.sum())
        sigma = max(math.sqrt(variance), network.rounding)
    return reliability(tested, redundancy, sigma)
