"""The one engine: screen, score, choose, correct, and assemble the result."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import collocation
from .arrays import Floats, Indices, Progress, by_axis, lengths, stage, unwatched
from .assessment import Assessment
from .blunders import Blunder, likely_causes
from .candidates import Candidate
from .check import check_rows, misfit
from .control import Control, Role, Roles
from .correction import Correction
from .diagnosis import diagnose
from .errors import ShiftFitError
from .fit import Fit, Summary
from .frame import UNKNOWN, Frames
from .model import MAX_STORED_POINTS, Accuracy, Model
from .neighbours import sample
from .network import Network
from .options import Options, require_choice
from .points import Points, reliability
from .polynomial import Polynomial
from .screening import screen
from .selection import Score, Selection

_MOST_EXCLUDED = 5  # One point in this many.


def fit_transformation(source: ArrayLike, target: ArrayLike, **keywords: Any) -> Fit:
    """Fit a transformation to (n, 2) source and (n, 2) target coordinates.

    The keywords are `ids`, `sigma`, `roles`, `frames`, `progress` and the fields of `Options`.

    >>> source = [(0, 0), (100, 0), (100, 100), (0, 100), (40, 60)]
    >>> fit = fit_transformation(source, [(500 - y, 200 + x) for x, y in source])
    >>> fit.model.name
    'rigid'
    >>> fit.model.transform([(50, 25)]).round(9).tolist()
    [[475.0, 250.0]]
    """
    return _fit(by_axis(source, 2, "source"), by_axis(target, 2, "target"), **keywords)


def fit_surface(points: ArrayLike, values: ArrayLike, **keywords: Any) -> Fit:
    """Fit (n,) values, such as height shifts, over (n, 2) points. Keywords as above."""
    return _fit(by_axis(points, 2, "points"), by_axis(values, 1, "values"), **keywords)


def fit_curve(x: ArrayLike, y: ArrayLike, **keywords: Any) -> Fit:
    """Fit y as a polynomial in x. Keywords as above.

    >>> fit_curve(range(9), [1 + x * x for x in range(9)]).best_degree
    2
    """
    return _fit(by_axis(x, 1, "x"), by_axis(y, 1, "y"), **keywords)


def _fit(
    source: Floats,
    target: Floats,
    *,
    ids: Iterable[object] | None = None,
    sigma: ArrayLike | None = None,
    roles: Iterable[object] | None = None,
    frames: Frames = UNKNOWN,
    progress: Progress = unwatched,
    **settings: Any,
) -> Fit:
    for name in settings:
        require_choice("A keyword", name, [field.name for field in fields(Options)])
    options = Options(**settings)
    return fit_control(
        Control.validated(source, target, ids, sigma, roles, frames), options, progress
    )


@dataclass(frozen=True, eq=False)
class _Winner:
    """The chosen model at the network's points, whether or not it has a correction."""

    base: Candidate
    score: Score
    trend: Polynomial
    correction: Correction | None
    residuals: Floats
    left_out: Floats
    redundancy: Floats
    loo_cofactors: Floats


def fit_control(control: Control, options: Options, progress: Progress = unwatched) -> Fit:
    """Run the whole job on validated control."""
    everyone = _network(control, options)
    screening = screen(everyone, max(options.max_degree, 6), stage(progress, 0, 0.1))
    suspects = everyone.rows[screening.blunders]
    left_out = screening.blunders[: everyone.size // _MOST_EXCLUDED]
    sound = everyone
    if len(left_out):
        sound = everyone.part(np.delete(np.arange(everyone.size), left_out))
    network = sound if options.blunders == "exclude" else everyone
    roles = control.roles.copy()
    roles[everyone.rows[left_out if network is sound else []]] = Role.excluded

    halfway = 0.7 if options.correction == "none" else 0.15
    selection = _select(network, options, everyone.mark_count, stage(progress, 0.1, halfway))
    winner, scores = _winner(selection, stage(progress, halfway, 0.95))
    model = _model(control, roles, selection, winner)
    points = _points(control, roles, model, network, winner, suspects)
    with_blunders = without_blunders = None
    if len(left_out):
        with_blunders, without_blunders = (
            _summary(selection, other, stage(progress, 0.95, 1)) for other in (everyone, sound)
        )
    checks = control.rows(Role.check)
    similarities = selection.assessment.adjustment.similarities
    parameters = None
    if similarities and winner.base.kind != "polynomial" and not control.frames.geographic:
        variance = selection.evidence.variance(selection.chosen) / 2
        parameters = similarities.parameters(
            winner.base, None if math.isnan(variance) else variance
        )
    blunders = tuple(
        Blunder(row, control.id(row), size, cause, bool(roles[row] == Role.excluded))
        for row, size, cause in zip(
            suspects.tolist(),
            lengths(points.loo[suspects].T).tolist(),
            likely_causes(control, suspects, screening),
        )
    )
    check = check_rows(model, control, checks, options.tolerance) if len(checks) else None
    fit = Fit(
        model,
        options,
        control,
        scores,
        points,
        blunders,
        with_blunders,
        without_blunders,
        parameters,
        check,
        (),
        selection,
    )
    fit = replace(fit, findings=diagnose(fit, everyone, everyone.rows[screening.undecided]))
    progress(1)
    return fit


def _network(control: Control, options: Options) -> Network:
    rows = control.rows(Role.control)
    network = Network.of(control, rows) if len(rows) else None
    fewest = 1 if options.kind == "shift" or options.max_degree == 0 else 2
    if network is None or network.mark_count < fewest:
        others = [
            f"{len(control.rows(role)):,} {role.name}"
            for role in list(Role)[1:]
            if role in control.roles
        ]
        raise ShiftFitError(
            f"Too few points: a fit needs at least {fewest} distinct, complete control points, "
            f"and has {network.mark_count if network else 0}"
            f"{' (besides ' + ', '.join(others) + ')' if others else ''}. Add points."
        )
    if network.values == 2 and network.mark_count > 1 and not np.ptp(network.target, axis=1).any():
        raise ShiftFitError("All control points have the same target. Check the target's fields.")
    if options.correction != "none":
        if control.kind == "curve":
            raise ShiftFitError("A curve takes no correction. Set the correction to none.")
        collocation.require_within_limit(network)
    return network


def _select(network: Network, options: Options, given: int, progress: Progress) -> Selection:
    assessment = Assessment.of(network, options.max_degree, stage(progress, 0, 0.7))
    return Selection.make(assessment, options, given, stage(progress, 0.7, 1))


def _summary(selection: Selection, network: Network, progress: Progress) -> Summary | None:
    """The choice that another set of points leads to, if any."""
    if network is not selection.assessment.network:
        try:
            selection = _select(
                network, selection.evidence.options, selection.evidence.given, progress
            )
        except ShiftFitError:
            return None
    return Summary(selection.candidate.name, selection.val_rmse)


def _winner(selection: Selection, progress: Progress) -> tuple[_Winner, tuple[Score, ...]]:
    scores, assessment, index = selection.scores(), selection.assessment, selection.chosen
    added = None
    if selection.evidence.options.correction != "none":
        added = collocation.collocate(selection, progress)
    if added and added.score.chosen:
        winner = _Winner(
            added.base,
            added.score,
            added.trend,
            added.correction,
            added.residuals,
            added.left_out,
            added.redundancy,
            added.loo_cofactors,
        )
        return winner, (*(replace(score, chosen=False) for score in scores), added.score)
    network = assessment.network
    leverage = assessment.cofactors[index] * network.weight
    free = 1 - network.mark_sums(leverage)[network.marks]
    winner = _Winner(
        selection.candidate,
        next(score for score in scores if score.chosen),
        assessment.adjustment.polynomial(index),
        None,
        assessment.residuals[index],
        assessment.left_out[index],
        (1 - leverage).clip(0, 1),
        network.total_weight / network.size / network.weight + (1 / free.clip(1e-12) - 1),
    )
    return winner, (*scores, added.score) if added else scores


def _model(control: Control, roles: Roles, selection: Selection, winner: _Winner) -> Model:
    assessment = selection.assessment
    network, adjustment = assessment.network, assessment.adjustment
    stored: Indices = np.flatnonzero(roles != int(Role.incomplete))
    complete = len(stored) <= MAX_STORED_POINTS
    if not complete:
        stored = np.sort(network.rows[sample(network.source, MAX_STORED_POINTS)])
    loo = np.full((2, control.size), np.nan)
    loo[0, network.rows], loo[1, network.rows] = lengths(winner.left_out), winner.loo_cofactors
    root = adjustment.cofactor_root(assessment.candidates.index(winner.base))
    accuracy = Accuracy(
        float(network.rmse(winner.residuals)) if network.size > winner.base.terms else None,
        winner.score.val_rmse,
        network.size,
        network.mark_count - winner.base.terms,
        root * math.sqrt(network.total_weight / network.mark_count),
        *loo.take(stored, axis=1),
    )
    return Model(
        winner.score.model,
        winner.base.degree,
        winner.trend,
        winner.correction,
        adjustment.polynomial(assessment.fallback),
        network.hull,
        accuracy,
        control.part(stored, roles),
        complete,
    )


def _points(
    control: Control,
    roles: Roles,
    model: Model,
    network: Network,
    winner: _Winner,
    blunders: Indices,
) -> Points:
    redundancy = winner.redundancy
    # An exact correction leaves no residuals; the tests use those of its smooth part.
    tested = winner.left_out * redundancy if winner.correction else winner.residuals
    sigma: Floats | float = math.nan
    if network.weights is not None:
        sigma = network.weights**-0.5
    elif redundancy.sum() > 1e-6:
        variance = float(network.sum_of_squares(tested)) / (network.values * redundancy.sum())
        sigma = max(math.sqrt(variance), network.rounding)
    columns = np.array(
        [*winner.residuals, *winner.left_out, redundancy, *reliability(tested, redundancy, sigma)]
    )
    values = network.values
    if network.size < control.size:
        own, columns = columns, np.full((len(columns), control.size), np.nan)
        columns[:, network.rows] = own
        others = np.flatnonzero((roles != int(Role.control)) & (roles != int(Role.incomplete)))
        columns[: 2 * values, others] = np.tile(misfit(model, control, others), (2, 1))
    flagged = np.zeros(control.size, dtype=bool)
    flagged[blunders] = True
    redundancies, w_tests, mdbs = columns[2 * values :]
    residuals, loo = columns[:values].T, columns[values : 2 * values].T
    return Points(roles, residuals, loo, redundancies, w_tests, mdbs, flagged)
