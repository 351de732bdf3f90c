"""The one engine: screen, choose, correct, and assemble the result."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial

import numpy as np

from ..accuracy.check import check_rows
from ..accuracy.expectation import Expectation
from ..arrays import Indices
from ..blunders.causes import describe_blunders
from ..control.control import Control, Role
from ..control.network import Network
from ..control.reduction import Reduction
from ..errors import ShiftFitError
from ..estimators.collocation import collocate, require_within_limit
from ..estimators.estimate import Estimate
from ..estimators.similarity import Similarity
from ..geometry.mapping import Mapping
from ..kriging.posterior import Posterior
from ..options import Options
from ..progress import Progress, stage, unwatched
from ..selection.choice import Selection, select
from ..selection.scores import defined, score_table
from ..wording import counted
from .assembly import build_model, point_statistics
from .findings import diagnose
from .relative_noise import screen_either_way, with_relative_sigmas
from .result import Fit, Summary

_MOST_EXCLUDED = 5  # One point in this many.


def fit_control(
    control: Control,
    options: Options,
    progress: Progress = unwatched,
    base_grid: Mapping | None = None,
) -> Fit:
    """Run the whole job on validated control. A surface is fitted on top of any `base_grid`."""
    if not options.relative:
        return _fit(control, options, progress, base_grid)
    # The share of y does not change the curve. It is found so that the sigmas are true ones.
    trial = _fit(with_relative_sigmas(control), options, stage(progress, 0, 0.5))
    share = next(score.variance for score in trial.scores if score.chosen) or 1
    return _fit(with_relative_sigmas(control, math.sqrt(share)), options, stage(progress, 0.5, 1))


def _fit(
    control: Control, options: Options, progress: Progress, base_grid: Mapping | None = None
) -> Fit:
    reduction = Reduction.of(control, base_grid)
    everyone = _network(reduction, options)
    progress(0)
    degree = max(options.max_degree, Options.max_degree)
    screening = screen_either_way(everyone, degree, stage(progress, 0, 0.1))
    worst = screening.blunders[: everyone.size // _MOST_EXCLUDED]

    halfway = 0.9 if options.correction == "none" else 0.15
    selection, other = _select_twice(everyone, worst, options, stage(progress, 0.1, halfway))
    formula, roles = selection.chosen, control.roles.copy()
    is_screened = formula.network is not everyone
    if is_screened:
        roles[everyone.rows[worst]] = Role.excluded
    with_blunders, without = (other, selection) if is_screened else (selection, other)

    corrected, estimate, expectation = _correct(selection, stage(progress, halfway, 0.95))
    scores = score_table(selection, corrected, estimate)
    model = build_model(estimate, selection, expectation, reduction, roles)
    suspects, checks = everyone.rows[screening.blunders], control.rows(Role.check)
    points = point_statistics(estimate, model, control, roles, suspects)
    progress(1)
    return Fit(
        model=model,
        options=options,
        control=control,
        scores=scores,
        reason=_reason(selection, estimate),
        validation_method=_validation_method(selection, estimate),
        baseline_rmse=_baseline_rmse(selection, estimate),
        expectation=expectation,
        points=points,
        blunders=describe_blunders(reduction.control, points, suspects, screening),
        with_blunders=_summary(with_blunders) if len(worst) else None,
        without_blunders=_summary(without) if len(worst) else None,
        parameters=formula.parameters() if isinstance(formula, Similarity) else None,
        check=check_rows(model, control, checks, options.tolerance) if len(checks) else None,
        alternatives=selection.alternatives,
        diagnose=partial(diagnose, estimate, formula, everyone, everyone.rows[screening.undecided]),
    )


def _network(reduction: Reduction, options: Options) -> Network:
    """All the control points, if they can be fitted at all."""
    control, rows = reduction.control, reduction.control.rows(Role.control)
    network = Network.of(control, rows) if len(rows) else None
    one_side_projected = control.kind == "transformation" and (
        bool(reduction.source) != bool(reduction.target)
    )
    # One pair gives a shift. Many rows at one place are more likely a mistake in the fields.
    may_shift = len(rows) <= 1 and not one_side_projected
    fewest = 1 if may_shift or options.kind == "shift" or options.max_degree == 0 else 2
    if network is None or network.mark_count < fewest:
        others = [
            f"{len(control.rows(role)):,} {role.name}"
            for role in list(Role)[1:]
            if role in control.roles
        ]
        needed = counted(fewest, "distinct, complete control point")
        raise ShiftFitError(
            f"Too few points: a fit needs at least {needed}, "
            f"and has {network.mark_count if network else 0}"
            f"{' (besides ' + ', '.join(others) + ')' if others else ''}. Add points."
        )
    if network.values == 2 and network.mark_count > 1 and not np.ptp(network.target, axis=1).any():
        raise ShiftFitError("All control points have the same target. Check the target's fields.")
    if options.correction != "none":
        if control.kind == "curve":
            raise ShiftFitError("A curve takes no correction. Set the correction to none.")
        require_within_limit(network)
    return replace(network, one_side_projected=one_side_projected)


def _select_twice(
    everyone: Network, blunders: Indices, options: Options, progress: Progress
) -> tuple[Selection, Selection | None]:
    """The selection that counts and, where there are blunders, that of the other set of points.

    Blunders stay in the fit where the model asked for cannot be determined without them.
    """
    if not len(blunders):
        return select(everyone, options, progress), None
    without = _try_select(everyone.without(blunders), options, stage(progress, 0, 0.5))
    if without and options.blunders == "exclude":
        return without, _try_select(everyone, options, stage(progress, 0.5, 1))
    return select(everyone, options, stage(progress, 0.5, 1)), without


def _try_select(network: Network, options: Options, progress: Progress) -> Selection | None:
    try:
        return select(network, options, progress)
    except ShiftFitError:
        return None


def _correct(
    selection: Selection, progress: Progress
) -> tuple[Estimate | None, Estimate, Expectation]:
    """The correction, if one is tried; the estimate that is kept; and what to expect of that."""
    formula, kind = selection.chosen, selection.options.correction
    posterior, degree = Posterior.of(formula.network, formula.mapping), formula.candidate.degree
    validation_rmse = defined(selection.validated[formula.candidate].val_rmse)
    plain = Expectation(posterior, formula.mapping, degree, validation_rmse, formula.fit_rmse)
    corrected = None if kind == "none" else collocate(posterior, formula, kind, progress)
    if not corrected or (kind == "auto" and (plain.corrected_rmse is None or corrected.folds)):
        return corrected, formula, plain
    errors = defined(corrected.loo_rmse), corrected.fit_rmse
    expectation = Expectation(posterior, corrected.in_full, degree, *errors)
    return corrected, corrected, expectation


def _summary(selection: Selection | None) -> Summary | None:
    if selection is None:
        return None
    candidate = selection.chosen.candidate
    return Summary(candidate.name, defined(selection.validated[candidate].val_rmse))


def _reason(selection: Selection, estimate: Estimate) -> str:
    formula, correction = selection.chosen, selection.options.correction
    if estimate is formula:
        return selection.reason
    if correction != "auto":
        return f"The correction '{correction}' was asked for, on top of the best formula."
    return (
        "It won because it is expected to predict new points clearly better than the best "
        f"uncorrected model, {formula.candidate.name}."
    )


def _validation_method(selection: Selection, estimate: Estimate) -> str:
    method = selection.rule.validation_method if estimate is selection.chosen else "leave-one-out"
    return method if estimate.network.weights is None else f"weighted {method}"


def _baseline_rmse(selection: Selection, estimate: Estimate) -> float | None:
    affine = selection.affine
    if affine is None or affine.candidate not in selection.validated:
        return None
    is_formula = estimate is selection.chosen
    return defined(
        selection.validated[affine.candidate].val_rmse if is_formula else affine.loo_rmse
    )
