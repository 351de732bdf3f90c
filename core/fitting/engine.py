"""The one engine: screen, score, choose, correct, and assemble the result."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import fields, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..accuracy.check import check_rows
from ..arrays import Floats, by_axis
from ..blunders.causes import describe_blunders
from ..blunders.search import screen
from ..control.control import Control, Role
from ..control.frame import UNKNOWN, Frames
from ..control.network import Network
from ..errors import ShiftFitError
from ..estimators.nested import Assessment
from ..options import Options, require_choice
from ..progress import Progress, stage, unwatched
from ..selection.choice import Score, Selection
from . import collocation
from .findings import diagnose
from .result import Fit, Summary
from .solution import Solution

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


def fit_control(control: Control, options: Options, progress: Progress = unwatched) -> Fit:
    """Run the whole job on validated control."""
    everyone = _network(control, options)
    progress(0)
    screening = screen(everyone, max(options.max_degree, 6), stage(progress, 0, 0.1))
    worst = screening.blunders[: everyone.size // _MOST_EXCLUDED]
    sound = everyone.part(np.delete(np.arange(everyone.size), worst)) if len(worst) else everyone
    network, roles = everyone, control.roles.copy()
    if options.blunders == "exclude":
        network, roles[everyone.rows[worst]] = sound, Role.excluded

    halfway = 0.7 if options.correction == "none" else 0.15
    selection = _select(network, options, everyone.mark_count, stage(progress, 0.1, halfway))
    solution, scores = _solve(selection, stage(progress, halfway, 0.95))
    model, suspects = solution.model(control, roles), everyone.rows[screening.blunders]
    points, checks = solution.points(model, control, roles, suspects), control.rows(Role.check)

    def summary(of: Network) -> Summary | None:
        return _summary(selection, of, stage(progress, 0.95, 1)) if len(worst) else None

    fit = Fit(
        model=model,
        options=options,
        control=control,
        scores=scores,
        points=points,
        blunders=describe_blunders(control, points, suspects, screening),
        with_blunders=summary(everyone),
        without_blunders=summary(sound),
        parameters=solution.parameters(),
        check=check_rows(model, control, checks, options.tolerance) if len(checks) else None,
        findings=(),
        selection=selection,
    )
    progress(1)
    return replace(fit, findings=diagnose(fit, everyone, everyone.rows[screening.undecided]))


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


def _solve(selection: Selection, progress: Progress) -> tuple[Solution, tuple[Score, ...]]:
    """The winner, corrected if that is asked for and kept, and all the scores."""
    scores, corrected = selection.scores(), None
    if selection.evidence.options.correction != "none":
        corrected = collocation.collocate(selection, progress)
    if corrected and corrected.score.chosen:
        return corrected, (*(replace(score, chosen=False) for score in scores), corrected.score)
    plain = Solution.uncorrected(selection, next(score for score in scores if score.chosen))
    return plain, (*scores, corrected.score) if corrected else scores
