"""Validation on points that a fit has not seen: by leaving marks out, or by seeded splits."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Indices
from ..control.network import Network
from ..estimators.candidates import Candidate
from ..estimators.estimate import Formula
from ..estimators.table import estimate_formulas
from ..options import Options
from ..progress import Progress, stage


@dataclass(frozen=True, eq=False)
class Validated:
    """A formula, and its error at unseen points.

    `trained` is the fit whose own error and condition go with that figure: under a hold-out, that
    of the training points; else the formula itself.
    """

    formula: Formula
    trained: Formula
    val_rmse: float


def leave_one_out(
    formulas: Sequence[Formula], options: Options, progress: Progress
) -> list[Validated]:
    """Every mark validates the fit of all the others."""
    validated = []
    for done, formula in enumerate(formulas):
        progress(done / len(formulas))
        validated.append(Validated(formula, formula, formula.loo_rmse))
    return validated


def holdout(formulas: Sequence[Formula], options: Options, progress: Progress) -> list[Validated]:
    """The first marks of a seeded permutation validate. Lists what the rest can train."""
    network = formulas[0].network
    count = max(1, round(options.val_fraction * network.mark_count))
    if count >= network.mark_count:
        return []
    trained, unseen = _refit(formulas, _shuffled(network, options)[:count], progress)
    return [
        Validated(formula, refit, math.sqrt(_misfit(refit, unseen) / unseen.total_weight))
        for formula in formulas
        if (refit := trained.get(formula.candidate))
    ]


def kfold(formulas: Sequence[Formula], options: Options, progress: Progress) -> list[Validated]:
    """Each of the seeded folds validates the fit of the others."""
    network = formulas[0].network
    if options.folds >= network.mark_count:
        return leave_one_out(formulas, options, progress)
    sums = np.zeros(len(formulas))
    for done, fold in enumerate(np.array_split(_shuffled(network, options), options.folds)):
        trained, unseen = _refit(
            formulas, fold, stage(progress, done / options.folds, (done + 1) / options.folds)
        )
        sums += [_misfit(trained.get(formula.candidate), unseen) for formula in formulas]
    errors = np.sqrt(sums / network.total_weight).tolist()
    return [Validated(formula, formula, error) for formula, error in zip(formulas, errors)]


def _shuffled(network: Network, options: Options) -> Indices:
    return np.random.default_rng(options.seed).permutation(network.mark_count)


def _refit(
    formulas: Sequence[Formula], held: Indices, progress: Progress
) -> tuple[dict[Candidate, Formula], Network]:
    """The formulas without some marks, and the network of those marks."""
    network = formulas[0].network
    is_held = np.isin(network.marks, held)
    training = replace(network.part(~is_held), given_basis=network.basis)
    candidates = [formula.candidate for formula in formulas]
    return estimate_formulas(training, candidates, progress), network.part(is_held)


def _misfit(formula: Formula | None, unseen: Network) -> float:
    if formula is None or not formula.is_determined:
        return math.nan
    return float(unseen.sum_of_squares(unseen.target - formula.mapping(unseen.source)))
