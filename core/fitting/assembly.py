"""From an estimate to what the user gets: the model, and the figures of each row."""

from __future__ import annotations

import math

import numpy as np

from ..accuracy.expectation import Expectation
from ..accuracy.residuals import PointStatistics, reliability
from ..arrays import Floats, Indices
from ..control.control import Control, Role, Roles
from ..control.reduction import Reduction
from ..estimators.estimate import Estimate, Formula
from ..geometry.neighbours import sample
from ..models.accuracy import Accuracy
from ..models.model import MAX_STORED_POINTS, Model
from ..selection.choice import Selection


def build_model(
    estimate: Estimate,
    selection: Selection,
    expectation: Expectation,
    reduction: Reduction,
    roles: Roles,
) -> Model:
    """The model, with its accuracy and the record of its control."""
    network, control = estimate.network, reduction.given
    stored = np.flatnonzero(roles != int(Role.incomplete))
    complete = len(stored) <= MAX_STORED_POINTS
    if not complete:
        stored = np.sort(network.rows[sample(network.source, MAX_STORED_POINTS)])
    fit_rmse = estimate.fit_rmse if selection.chosen.freedom > 0 else None
    accuracy = Accuracy(fit_rmse, expectation.validation_rmse, network.size, expectation)
    return Model(
        name=estimate.candidate.name,
        degree=estimate.candidate.degree,
        mapping=reduction.restore(estimate.mapping),
        fallback=reduction.in_frames(selection.fallback.mapping),
        hull=reduction.area(network.rows) if reduction.source else network.hull,
        accuracy=accuracy,
        control=control.part(stored, roles),
        control_is_complete=complete,
    )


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
