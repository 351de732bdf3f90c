"""Validation by real refits, on seeded splits of the marks."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Indices
from ..estimators.least_squares import Adjustment
from ..estimators.nested import Assessment
from ..options import Options
from ..progress import Progress


@dataclass(frozen=True)
class Validation:
    """One entry a candidate. `most_terms` is the number of marks that trained."""

    train_rmse: list[float]
    val_rmse: list[float]
    conditions: list[float]
    most_terms: float = math.inf


def leave_one_out(assessment: Assessment, options: Options, progress: Progress) -> Validation:
    """Every mark validates the fit of all the others."""
    total = assessment.network.total_weight
    train_rmse = [math.sqrt(sr / total) for sr in assessment.sr]
    return Validation(train_rmse, assessment.loo_rmse, assessment.conditions)


def holdout(assessment: Assessment, options: Options, progress: Progress) -> Validation:
    """The first marks of a seeded permutation validate, and the rest train."""
    network = assessment.network
    count = max(1, round(options.val_fraction * network.mark_count))
    if count >= network.mark_count:
        return Validation([], [], [], most_terms=0)
    trained, sums, weight = _refit(assessment, _shuffled(assessment, options)[:count])
    train = trained.network
    return Validation(
        train.rmse(trained.misfit(train, progress)[0]).tolist(),
        np.sqrt(sums / weight).tolist(),
        [trained.condition(candidate) for candidate in assessment.candidates],
        train.mark_count,
    )


def kfold(assessment: Assessment, options: Options, progress: Progress) -> Validation:
    """Each of the seeded folds validates the fit of the others."""
    network = assessment.network
    whole = leave_one_out(assessment, options, progress)
    if options.folds >= network.mark_count:
        return whole
    total = np.zeros(len(assessment.candidates))
    for done, fold in enumerate(np.array_split(_shuffled(assessment, options), options.folds)):
        progress(done / options.folds)
        total += _refit(assessment, fold)[1]
    val_rmse = np.sqrt(total / network.total_weight).tolist()
    return Validation(whole.train_rmse, val_rmse, whole.conditions)


def _shuffled(assessment: Assessment, options: Options) -> Indices:
    return np.random.default_rng(options.seed).permutation(assessment.network.mark_count)


def _refit(assessment: Assessment, held: Indices) -> tuple[Adjustment, Floats, float]:
    """Fit without some marks: the fit, its sums of squares on them, and their weight."""
    network, candidates = assessment.network, assessment.candidates
    is_held = np.isin(network.marks, held)
    trained = Adjustment.solve(network.part(~is_held), candidates, network.basis)
    unseen = network.part(is_held)
    sums = unseen.sum_of_squares(trained.misfit(unseen)[0])
    sums[[not trained.is_determined(candidate) for candidate in candidates]] = np.nan
    return trained, sums, unseen.total_weight
