"""The findings of a fit. Each is one function in `_CHECKS`."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from .arrays import Indices, lengths, median
from .distributions import f_tail
from .finding import Finding
from .fit import Fit
from .hull import Hull
from .jury import GROSS
from .marks import first_rows
from .neighbours import cell_means, cells, clearance, nearest, sample
from .network import Network
from .polynomial import term_count
from .screening import FEWEST
from .wording import counted, figure, listed, sentence

COLLAPSED = 1e-6
_POINTS_FOR_DEGREE = {1: 10, 2: 20, 3: 35, 4: 50}
_LEAST_REDUNDANCY = 0.01


@dataclass(frozen=True, eq=False)
class _Case:
    """`everyone` is the control with its blunders; `undecided` are rows that may be blunders."""

    fit: Fit
    everyone: Network
    undecided: Indices

    @property
    def network(self) -> Network:
        return self.fit.selection.assessment.network

    def error(self, value: float) -> str:
        return figure(value, self.fit.model.frames.error_unit)


def diagnose(fit: Fit, everyone: Network, undecided: Indices) -> tuple[Finding, ...]:
    """All that applies, the gravest first."""
    case = _Case(fit, everyone, undecided)
    messages = ((check.__name__[1:], check(case)) for check in _CHECKS)
    own = tuple(Finding(code, message) for code, message in messages if message)
    return own + (fit.check.findings if fit.check else ())


def _no_redundancy(case: _Case) -> str | None:
    fit = case.fit
    if fit.validation_rmse is not None:
        return None
    cause = (
        "There is no redundancy: the model passes through the control whatever its errors"
        if fit.fit_rmse is None
        else "There is no redundancy at some points: the model cannot be fitted without them"
    )
    return f"{cause}, so no accuracy can be stated. Add control points."


def _blunders(case: _Case) -> str | None:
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


def _undecided(case: _Case) -> str | None:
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


def _conflicting_repeats(case: _Case) -> str | None:
    network, fit = case.everyone, case.fit
    if not network.repeats:
        return None
    first = first_rows(network.marks)[network.marks]
    residuals = fit.points.residuals[network.rows].T
    apart = lengths(residuals - residuals[:, first])
    # The usual scatter: of repeats, where there are enough to tell, and of the fit.
    repeated = apart[first != np.arange(network.size)]
    usual = median(lengths(residuals))
    if len(repeated) > 4:
        usual = max(usual, median(repeated))
    elif fit.without_blunders is None and network.size < 10:
        usual /= GROSS / 2
    rows = np.flatnonzero(apart > max(GROSS * 0.7 * usual, 10 * network.rounding))
    pairs = [
        f"{fit.control.named(network.rows[[first[row], row]])} have the same source position but "
        f"targets {case.error(apart[row])} apart"
        for row in rows[:20]
    ]
    return f"{sentence('; '.join(pairs))}. Correct or remove one." if pairs else None


def _large_errors(case: _Case) -> str | None:
    fit, network = case.fit, case.network
    if fit.model.correction or fit.fit_rmse is None:
        return None
    sizes = lengths(fit.points.residuals[network.rows].T) * np.sqrt(network.weight)
    usual = max(
        median(sizes) * 1.5 ** (network.values == 1),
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


def _uneven_weights(case: _Case) -> str | None:
    network, error = case.network, case.fit.validation_rmse
    factor = math.sqrt(network.total_weight / network.size / network.usual_weight)
    if error is None or factor < 2:
        return None
    return (
        "The sigmas differ so much that the weighted RMSEs describe only the most precise points. "
        f"At a point of the median sigma, expect about {case.error(error * factor)}."
    )


def _mirrored(case: _Case) -> str | None:
    if not case.fit.selection.assessment.mirrored:
        return None
    return (
        "The target is mirrored against the source, so x and y may be swapped on one side. "
        "Check that x is the easting on both; for a scan, source y is minus the row."
    )


def _folds(case: _Case) -> str | None:
    model = case.fit.model
    if model.kind != "transformation" or model.degree < 2:
        return None
    # Most models bend far too little for their slopes to overturn the linear part's.
    coefficients = model.trend.coefficients
    (a, b), (c, d) = coefficients[:, 1:3].tolist()
    bend = model.degree * np.abs(coefficients[:, 3:]).sum()
    if bend * math.hypot(a, b, c, d) < abs(a * d - b * c) or not model.inverse(0).has_folds:
        return None
    return (
        "The model folds over itself inside the hull, so some places swap sides, and it can "
        "neither be inverted nor warp a raster there. Check the control, or try a correction."
    )


def _incomplete(case: _Case) -> str | None:
    return case.fit.control.incomplete()


def _collinear(case: _Case) -> str | None:
    if not case.network.thin:
        return None
    return (
        "The control lies on or very near a line, so no polynomial can be determined, and the "
        "hull is only a sliver. Add points to the side of the line."
    )


def _loses_to_baseline(case: _Case) -> str | None:
    selection, own = case.fit.selection, case.fit.validation_rmse
    linear = selection.assessment.affine
    if linear is None or own is None or linear >= len(selection.evidence.validation.val_rmse):
        return None
    corrected = case.fit.model.correction
    baseline = (
        selection.assessment.loo_rmse if corrected else selection.evidence.validation.val_rmse
    )[linear]
    if not baseline + case.network.rounding < own:
        return None
    return (
        f"The chosen model loses to the linear baseline on validation: {case.error(own)} against "
        f"{case.error(baseline)} for polynomial 1. Consider degree 1."
    )


def _collapsed(case: _Case) -> str | None:
    fit = case.fit
    if fit.fit_rmse is None or fit.fit_rmse >= COLLAPSED or fit.model.correction:
        return None
    return (
        f"The fit error has collapsed below 1e-6 {fit.model.frames.error_unit}: either the model "
        "has "
        "memorised the control, or the data are exact (computed, not measured). Trust the "
        "validation error, not the fit error."
    )


def _condition(case: _Case) -> str | None:
    limit = case.fit.options.max_condition
    condition = next(score.condition for score in case.fit.scores if score.chosen) or 0
    if condition <= max(limit / 100, math.sqrt(limit)):
        return None
    return (
        f"The condition number, {condition:.3g}, is near its limit of {limit:g}: small changes in "
        "the control can change the coefficients much. Prefer a lower degree."
    )


def _thin_control(case: _Case) -> str | None:
    degree, marks = case.fit.best_degree, case.network.mark_count
    needed = _POINTS_FOR_DEGREE.get(degree, 3 * term_count(2, degree))
    if case.fit.model.kind == "curve":
        needed = 2 * (degree + 1) + 2
    if marks >= needed:
        return None
    return (
        f"The control is thin for degree {degree}: {counted(marks, 'distinct point')}, where "
        f"practice asks for {needed}. The stated accuracy is itself uncertain."
    )


def _high_degree(case: _Case) -> str | None:
    model = case.fit.model
    if model.degree < 4 or model.correction:
        return None
    remedy = "a spline or a table" if model.kind == "curve" else "try CORRECTION=auto"
    return f"Degree {model.degree} won, so a grid-like model may serve better ({remedy})."


def _gaps(case: _Case) -> str | None:
    network, hull = case.network, case.network.hull
    if network.mark_count < 5 or network.thin:
        return None
    source = network.source
    if network.size > 1000:
        source = cell_means(cells(source, 32), source)[0]
    places = hull.lattice(256)
    stretch = np.array([[network.aspect], [1]])[: len(source)]
    distances = clearance(places * stretch, source * stretch)
    if isinstance(hull, Hull):
        side = math.sqrt(hull.area * network.aspect)
        spacing = max(side / math.sqrt(network.mark_count), hull.size / network.mark_count)
        wide = max(1.9 * spacing, 0.2 * side)
    else:
        wide = hull.size * max(3 / network.mark_count, 0.15)
    if distances.max() <= wide:
        return None
    where = ", ".join(f"{value:.8g}" for value in places[:, distances.argmax()])
    return (
        f"The {'hull' if isinstance(hull, Hull) else 'range'} has a gap that no control supports: "
        f"at ({where}) the nearest point is "
        f"{figure(distances.max(), network.frames.source_unit)} away. Add control there."
    )


def _unchecked(case: _Case) -> str | None:
    fit, network = case.fit, case.network
    if fit.fit_rmse is None or fit.model.correction:
        return None
    rows = network.rows[fit.points.redundancy[network.rows] < _LEAST_REDUNDANCY]
    if not len(rows):
        return None
    return (
        f"Nothing else checks {fit.control.named(rows)} (redundancy under {_LEAST_REDUNDANCY}): a "
        "blunder there would go unseen. Measure again or add a point nearby."
    )


def _sigma_mismatch(case: _Case) -> str | None:
    network, selection = case.network, case.fit.selection
    freedom = network.values * selection.evidence.freedom(selection.chosen)
    if network.weights is None or freedom <= 0 or case.fit.model.correction:
        return None
    factor = selection.assessment.sr[selection.chosen] / freedom
    if 0.5 < factor < 2 or 0.001 < f_tail(factor, freedom, 1e6) < 0.999:
        return None
    return (
        f"The residuals are {figure(math.sqrt(factor))} times as large as the sigmas lead to "
        "expect. The w-tests and detectable blunders take the sigmas as true."
    )


def _correlated(case: _Case) -> str | None:
    fit, network = case.fit, case.network
    if fit.options.correction != "none" or fit.model.kind == "curve" or network.mark_count < 12:
        return None
    if (fit.fit_rmse or 0) <= 10 * network.rounding:
        return None
    rows = sample(network.positions, 1000)
    residuals = network.mark_means(fit.selection.assessment.residuals[fit.selection.chosen])[
        :, rows
    ]
    asking = np.arange(0, len(rows), 1 + len(rows) // 300)
    partners = nearest(network.positions[:, rows], asking, 1)[0][:, 0]
    # Directions only, so that a few large residuals do not decide.
    directions = residuals / np.maximum(lengths(residuals), 1e-300)
    agreement = (directions[:, asking] * directions[:, partners]).sum(axis=0).mean()
    # Most neighbours are mutual, which halves the evidence; a fit leaves a negative bias.
    bias = fit.selection.candidate.terms / network.mark_count
    if agreement + bias / 2 < max(0.15, 2.5 * math.sqrt(1.6 / (len(asking) * network.values))):
        return None
    return (
        "The residuals are spatially correlated: neighbours err alike. A correction can follow "
        "such local distortion; try CORRECTION=auto."
    )


def _maybe_degrees(case: _Case) -> str | None:
    network = case.network
    if network.values < 2 or network.frames.target.unit or network.basis.scale.max() < 360:
        return None
    if (np.abs(network.target).max(axis=1) > [180, 90]).any():
        return None
    return (
        "The target has no CRS, and its values could be longitude and latitude. If they are, set "
        "the target CRS, so that errors are weighed and reported in metres."
    )


_CHECKS = (
    _no_redundancy,
    _blunders,
    _undecided,
    _conflicting_repeats,
    _large_errors,
    _mirrored,
    _folds,
    _incomplete,
    _collinear,
    _loses_to_baseline,
    _collapsed,
    _condition,
    _thin_control,
    _high_degree,
    _gaps,
    _unchecked,
    _uneven_weights,
    _sigma_mismatch,
    _correlated,
    _maybe_degrees,
)
