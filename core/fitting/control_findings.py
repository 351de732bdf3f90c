"""Findings about the control. Each gives its message, or None where it does not apply."""

from __future__ import annotations

import math
from collections import Counter

import numpy as np

from ..arrays import Indices, lengths, upper_median
from ..blunders.causes import Blunder
from ..blunders.outlier_test import FEW, GROSS
from ..blunders.reference import typical_size
from ..blunders.search import FEWEST
from ..control.degrees import DEGREES_WITHOUT_CRS
from ..control.repeats import first_rows
from ..wording import MOST_NAMED, counted, figure, listed, sentence
from .case import Case
from .relative_noise import evidence_for_relative

_LEAST_REDUNDANCY = 0.01
_CONFLICT = 0.7 * GROSS  # Repeats share their distortion, so less than a blunder is a conflict.
_CLEAR_OF_ROUNDING = 10
_UNEVEN = 2  # The median sigma over the weighted mean sigma.
_CLEAR_EVIDENCE = 3  # The log of a likelihood ratio of 20.


def blunders(case: Case) -> str | None:
    fit = case.fit
    if not fit.blunders:
        return None
    parts = []
    for excluded, fate in ((True, "Excluded as blunders"), (False, "Blunders left in the fit")):
        group = [blunder for blunder in fit.blunders if blunder.excluded == excluded]
        names = [_blunder_text(case, blunder) for blunder in group[:MOST_NAMED]]
        if group:
            parts.append(f"{fate}: {listed(names, len(group))}.")
    if fit.options.blunders == "exclude" and not fit.blunders[-1].excluded:
        parts.append(
            "At most a fifth of the points are excluded, and none that the model asked for "
            "needs, so correct the control."
        )
    sides = [
        f"{case.error(summary.validation_rmse)} {side} ({summary.model})"
        for side, summary in (("with them", fit.with_blunders), ("without", fit.without_blunders))
        if summary and summary.validation_rmse is not None
    ]
    return " ".join([*parts, f"Validation RMSE: {', '.join(sides)}."] if sides else parts)


def _blunder_text(case: Case, blunder: Blunder) -> str:
    size = case.error(blunder.size) if math.isfinite(blunder.size) else "past the horizon"
    cause = f"; likely cause: {blunder.cause}" if blunder.cause else ""
    return f"point {blunder.id} ({size}{cause})"


def undecided(case: Case) -> str | None:
    if len(case.undecided):
        return (
            f"One of {case.fit.control.named(case.undecided)} holds a blunder, but the redundancy "
            "cannot tell which, so none was excluded. Measure them again or add a point nearby."
        )
    if 1 < case.everyone.size <= FEWEST and not case.fit.blunders:
        return (
            f"With {counted(case.everyone.size, 'point')} the redundancy cannot tell which is "
            "wrong, if any is, so none was excluded as a blunder."
        )
    return None


def conflicting_repeats(case: Case) -> str | None:
    network, fit = case.everyone, case.fit
    if not network.repeats:
        return None
    first = first_rows(network.marks)[network.marks]
    residuals = fit.points.residuals[network.rows].T
    apart = lengths(residuals - residuals[:, first])
    # The usual scatter: of repeats, where there are enough to tell, and of the fit.
    repeated = apart[first != np.arange(network.size)]
    usual = upper_median(lengths(residuals))
    if len(repeated) > 4:
        usual = max(usual, upper_median(repeated))
    elif fit.without_blunders is None and network.size < FEW:
        usual /= GROSS / 2  # A conflict that stays among few points inflates all their residuals.
    rows = np.flatnonzero(apart > max(_CONFLICT * usual, _CLEAR_OF_ROUNDING * network.rounding))
    pairs = [
        _conflict(case, network.rows[[first[row], row]], apart[row]) for row in rows[:MOST_NAMED]
    ]
    return f"{sentence('; '.join(pairs))}. Correct or remove one." if pairs else None


def _conflict(case: Case, rows: Indices, apart: float) -> str:
    control = case.fit.control
    if np.ptp(control.target[:, rows], axis=1).any():
        fault = f"the same source position but targets {case.error(apart)} apart"
    else:
        sources = case.everyone.source[:, np.isin(case.everyone.rows, rows)]
        unit = case.everyone.frames.source_unit
        fault = f"the same target but sources {figure(math.dist(*sources.T), unit)} apart"
    return f"{control.named(rows)} have {fault}"


def namesakes(case: Case) -> str | None:
    network, ids = case.everyone, case.fit.control.ids
    if ids is None or len(set(ids)) == len(ids):
        return None
    marks = dict.fromkeys(zip(map(ids.__getitem__, network.rows.tolist()), network.marks.tolist()))
    counts = Counter(name for name, _ in marks if name)
    shared = [name for name, count in counts.items() if count > 1]
    if not shared:
        return None
    return (
        f"One id stands on points that lie apart: {listed(shared)}. They were fitted as distinct "
        "marks. Check them, and give each its own id."
    )


def relative_noise(case: Case) -> str | None:
    if evidence_for_relative(case.network) < _CLEAR_EVIDENCE:
        return None
    return (
        "The noise grows with y, so the large values decide the curve and the small ones are "
        "fitted poorly. Set RELATIVE, which weights each point by 1 / y²."
    )


def large_errors(case: Case) -> str | None:
    fit, network = case.fit, case.network
    if case.estimate is not case.formula or fit.fit_rmse is None:
        return None
    sizes = lengths(fit.points.residuals[network.rows].T) * np.sqrt(network.weight)
    usual = max(
        typical_size(upper_median(sizes), network.values),
        _CLEAR_OF_ROUNDING * network.rounding * network.usual_weight**0.5,
    )
    large = np.flatnonzero(sizes > GROSS * usual)
    rows = network.rows[large[np.argsort(-sizes[large])]]
    rows = rows[~fit.points.flagged[rows]]
    if not len(rows):
        return None
    return (
        f"The residual of {fit.control.named(rows)} is far above the usual, but no blunder is "
        "proven: it may be local distortion. Kept in the fit; look at the residual map."
    )


def mirrored(case: Case) -> str | None:
    if not case.network.mirrored:
        return None
    return (
        "The target is mirrored against the source, so x and y may be swapped on one side. "
        "Check that x is the easting on both; for a scan, source y is minus the row."
    )


def incomplete(case: Case) -> str | None:
    return case.fit.control.incomplete()


def collinear(case: Case) -> str | None:
    if not case.network.thin:
        return None
    return (
        "The control lies on or very near a line, so no polynomial can be determined, and the "
        "hull is only a sliver. Add points to the side of the line."
    )


def unchecked(case: Case) -> str | None:
    fit, network = case.fit, case.network
    if fit.fit_rmse is None or case.estimate is not case.formula:
        return None
    rows = network.rows[fit.points.redundancy[network.rows] < _LEAST_REDUNDANCY]
    if not len(rows):
        return None
    return (
        f"Nothing else checks {fit.control.named(rows)} (redundancy under {_LEAST_REDUNDANCY}): a "
        "blunder there would go unseen. Measure again or add a point nearby."
    )


def uneven_weights(case: Case) -> str | None:
    network, error = case.network, case.fit.validation_rmse
    factor = math.sqrt(network.total_weight / network.size / network.usual_weight)
    if error is None or factor < _UNEVEN:
        return None
    if case.fit.options.relative:
        share = upper_median(np.abs(network.target[0]) * np.sqrt(network.weight)) ** -1
        return (
            f"The noise is about {figure(100 * share)}% of y. The fit and validation RMSEs "
            "are weighted, so they describe only the smallest values."
        )
    return (
        "The sigmas differ so much that the weighted RMSEs describe only the most precise points. "
        f"At a point of the median sigma, expect about {case.error(error * factor)}."
    )


def maybe_degrees(case: Case) -> str | None:
    side = case.fit.control.side_in_degrees
    return DEGREES_WITHOUT_CRS[side] if side else None
