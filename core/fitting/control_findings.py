"""Findings about the control. Each gives its message, or None where it does not apply."""

from __future__ import annotations

import math

import numpy as np

from ..arrays import lengths, upper_median
from ..blunders.outlier_test import GROSS
from ..blunders.search import FEWEST
from ..control.repeats import first_rows
from ..wording import counted, listed, sentence
from .case import Case

_LEAST_REDUNDANCY = 0.01


def blunders(case: Case) -> str | None:
    fit = case.fit
    if not fit.blunders:
        return None
    parts = []
    for excluded, fate in ((True, "Excluded as blunders"), (False, "Blunders left in the fit")):
        group = [blunder for blunder in fit.blunders if blunder.excluded == excluded]
        names = [
            f"point {b.id} ({case.error(b.size)}{f'; likely cause: {b.cause}' if b.cause else ''})"
            for b in group[:20]
        ]
        if group:
            parts.append(f"{fate}: {listed(names, len(group))}.")
    if fit.options.blunders == "exclude" and not fit.blunders[-1].excluded:
        parts.append("At most a fifth of the points are excluded, so correct the control.")
    sides = [
        f"{case.error(summary.validation_rmse)} {side} ({summary.model})"
        for side, summary in (("with them", fit.with_blunders), ("without", fit.without_blunders))
        if summary and summary.validation_rmse is not None
    ]
    return " ".join([*parts, f"Validation RMSE: {', '.join(sides)}."] if sides else parts)


def undecided(case: Case) -> str | None:
    if len(case.undecided):
        return (
            f"One of {case.fit.control.named(case.undecided)} holds a blunder, but the redundancy "
            "cannot tell which, so none was excluded. Measure them again or add a point nearby."
        )
    if case.everyone.size <= FEWEST and not case.fit.blunders:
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
    elif fit.without_blunders is None and network.size < 10:
        usual /= GROSS / 2
    rows = np.flatnonzero(apart > max(GROSS * 0.7 * usual, 10 * network.rounding))
    pairs = [
        f"{fit.control.named(network.rows[[first[row], row]])} have the same source position but "
        f"targets {case.error(apart[row])} apart"
        for row in rows[:20]
    ]
    return f"{sentence('; '.join(pairs))}. Correct or remove one." if pairs else None


def large_errors(case: Case) -> str | None:
    fit, network = case.fit, case.network
    if case.estimate is not case.formula or fit.fit_rmse is None:
        return None
    sizes = lengths(fit.points.residuals[network.rows].T) * np.sqrt(network.weight)
    usual = max(
        upper_median(sizes) * 1.5 ** (network.values == 1),
        10 * network.rounding * network.usual_weight**0.5,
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
    if error is None or factor < 2:
        return None
    return (
        "The sigmas differ so much that the weighted RMSEs describe only the most precise points. "
        f"At a point of the median sigma, expect about {case.error(error * factor)}."
    )


def maybe_degrees(case: Case) -> str | None:
    if not case.fit.control.looks_like_degrees:
        return None
    return (
        "The target has no CRS, and its values could be longitude and latitude. If they are, set "
        "the target CRS, so that errors are weighed and reported in metres."
    )
