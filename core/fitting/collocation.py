"""Least-squares collocation: a trend and a correction fitted together."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..arrays import Floats, from_complex, lengths, squares, to_complex
from ..control.network import Network
from ..control.repeats import first_rows, group_labels
from ..errors import ShiftFitError
from ..estimators.candidates import HELMERT, RIGID, Candidate
from ..estimators.estimate import Estimate as AnyEstimate
from ..estimators.estimate import Formula
from ..geometry.neighbours import nearest
from ..geometry.polynomial import Polynomial
from ..kriging.cholesky import Whitener
from ..kriging.covariance import CORRELATED, Estimate, Observations, estimate
from ..models.correction import Correction, bump
from ..progress import Progress, stage
from ..selection.choice import OK, Selection
from ..selection.scores import defined

MAX_MARKS = 15_000
FEWEST_MARKS = 4

_TOP_TREND = 4
_USUAL_TREND = 2  # Two map projections differ by about a quadratic.
_TREND_MARGIN = 1.03  # What each step away from the usual degree must gain.
_SHORTCUT_FLOOR = 1e-4  # Metres.


@dataclass(frozen=True, eq=False)
class Collocation(AnyEstimate):
    """`mapping` is the trend, refitted from `base`. `kept` is false where `auto` sees no gain."""

    base: Formula
    correction: Correction
    errors: tuple[Floats, Floats, Floats]
    loo_cofactors: Floats
    kept: bool

    @cached_property
    def residuals(self) -> Floats:
        """Observed minus predicted."""
        return self.errors[0]

    @property
    def left_out(self) -> Floats:
        """For the covariance as estimated."""
        return self.errors[1]

    @property
    def redundancy(self) -> Floats:
        """That of the smooth correction."""
        return self.errors[2]


def require_within_limit(network: Network) -> None:
    """Refuse control that is too large for a correction, before any work is done."""
    if network.mark_count > MAX_MARKS:
        raise ShiftFitError(
            f"A correction takes at most {MAX_MARKS:,} control points, and there are "
            f"{network.mark_count:,}. Thin the control, fit it in parts, or set the correction "
            "to none."
        )


def collocate(selection: Selection, progress: Progress) -> Collocation | None:
    """Add a correction to a low-degree trend. None if `auto` has too few marks to try one."""
    network, options = selection.chosen.network, selection.options
    if network.mark_count < FEWEST_MARKS:
        if options.correction == "auto":
            return None
        raise ShiftFitError(
            f"A correction needs at least {FEWEST_MARKS} distinct control points, and there are "
            f"{network.mark_count}. Add points, or set the correction to none."
        )
    index, found = _choose_trend(selection, stage(progress, 0, 0.3))
    data = _observations(selection, index, index.degree)
    data = replace(data, weights=_calmed(data, found))
    while True:
        try:
            return _solve(selection, index, found, data, stage(progress, 0.3, 1))
        except np.linalg.LinAlgError:
            # Noise too small for doubles to tell close marks apart.
            noise = found.covariance.noise
            if noise > 1:
                raise
            found = replace(found, covariance=replace(found.covariance, noise=noise * 100))


def _calmed(data: Observations, found: Estimate) -> Floats:
    """Weights that keep marks that nearly coincide from setting a slope that makes it ring."""
    count = len(data.weights)
    distances = nearest(data.positions, np.arange(count), min(4, count - 1), exact=True)[1]
    close = distances[:, 0] < 0.1 * distances[:, -1]
    most = found.covariance.noise / (found.variance / 4)
    return np.where(close, np.minimum(data.weights, most), data.weights)


def _free_terms(candidate: Candidate) -> int:
    """The terms that are estimated anew. A shift, rigid or Helmert trend keeps its shape."""
    return int(candidate.terms) if candidate.family == "polynomial" else 1


def _observations(selection: Selection, base: Candidate, degree: int) -> Observations:
    """What one candidate leaves at each mark, in target units."""
    network = selection.chosen.network
    residuals = selection.formulas[base].residuals
    return Observations(
        network.mark_means(network.plane),
        network.mark_means(residuals),
        network.mark_weights,
        network.basis.design(network.positions, degree),
    )


def _choose_trend(selection: Selection, progress: Progress) -> tuple[Candidate, Estimate]:
    network = selection.chosen.network
    allowed = [
        index
        for index, status in selection.statuses.items()
        if status == OK
        and index.family == "polynomial"
        and index.degree <= _TOP_TREND
        and network.mark_count >= 2 * index.terms
    ] or [selection.chosen.candidate]
    if network.mark_count < _free_terms(allowed[0]) + 1:
        raise ShiftFitError(
            f"{allowed[0].name.capitalize()} already passes through all the control, "
            "so nothing is left to correct. Add points, or allow a simpler model."
        )
    terms = [_free_terms(index) for index in allowed]
    data = _observations(selection, allowed[0], allowed[-1].degree)
    data = replace(data, design=data.design[: terms[-1]], values=data.values * _metric(network))

    def cost(trial: tuple[Candidate, Estimate]) -> float:
        return trial[1].error * _TREND_MARGIN ** abs(trial[0].degree - _USUAL_TREND)

    return min(zip(allowed, estimate(data, terms, progress)), key=cost)


def _metric(network: Network) -> Floats:
    """The reported unit over the target's, per axis, for the network as a whole."""
    scale = network.ground_scale
    return np.ones((1, 1)) if scale is None else scale.mean(axis=1, keepdims=True)


def _solve(
    selection: Selection, index: Candidate, found: Estimate, data: Observations, progress: Progress
) -> Collocation:
    network = selection.chosen.network
    base, exact = index, selection.options.correction == "exact"
    covariance, terms = found.covariance, _free_terms(base)
    whitener = Whitener.of(covariance, data.positions, data.weights, progress)
    orthogonal, triangle = np.linalg.qr(whitener.whiten(data.design[:terms].T))
    pulls = whitener.back(orthogonal)

    def project(values: Floats) -> Floats:
        """P y: the inverse covariance times what the trend does not explain."""
        white = whitener.whiten(values.T)
        return np.ascontiguousarray(whitener.back(white - orthogonal @ (orthogonal.T @ white)).T)

    coefficients = project(data.values)
    precision = whitener.precision(np.arange(len(data.weights))) - squares(pulls.T)
    noise = covariance.noise / data.weights
    remainders = coefficients * noise
    checked = np.where(precision * (1 + noise) > 1e-9, precision, np.nan)
    left_out = coefficients / checked
    if base in (RIGID, HELMERT):
        turned = to_complex(project(data.positions)) * _change_of_factor(selection, index)
        left_out += from_complex(turned) / checked
    if exact:
        left_out = left_out - _spread_over(data, whitener, pulls, coefficients, left_out, noise)

    trend = selection.formulas[index].mapping
    refitted = trend.coefficients.copy()
    refitted[:, :terms] += np.linalg.solve(triangle, pulls.T @ data.values.T).T

    own = selection.formulas[index].residuals
    scatter = own - network.on_ground(data.values[:, network.marks])
    residuals = scatter + network.on_ground(remainders[:, network.marks]) * (not exact)
    left_out = scatter + network.on_ground(left_out[:, network.marks])
    effective_terms = (1 - noise * precision * (not exact)).sum()
    forced = selection.options.correction != "auto"
    chosen = forced or (found.evidence > CORRELATED and _helps(selection, left_out))
    correction = Correction(
        covariance=covariance,
        aspect=network.aspect,
        positions=network.positions,
        weights=data.weights,
        coefficients=coefficients,
        remainders=remainders * exact,
        tolerance=_shortcut_tolerance(network, defined(float(network.rmse(left_out))) or 0),
    )
    trend = replace(trend, coefficients=refitted)
    if exact and network.repeats:
        correction, residuals = _through_each_position(network, trend, correction)
    candidate = Candidate(
        "correction", base.degree, float(effective_terms), f"{base.name} + correction"
    )
    errors = residuals, left_out, (noise * precision)[network.marks]
    cofactors, formula = 1 / checked[network.marks], selection.formulas[index]
    return Collocation(candidate, network, trend, formula, correction, errors, cofactors, chosen)


def _spread_over(
    data: Observations,
    whitener: Whitener,
    pulls: Floats,
    coefficients: Floats,
    left_out: Floats,
    noise: Floats,
) -> Floats:
    """Without a mark, those that had it as their nearest would spread their remainders over it."""
    around, distances = nearest(data.positions, np.arange(len(noise)), 2, exact=True)
    partner = around[:, 0]
    joint = whitener.precision(partner) - np.einsum("ij,ij->i", pulls, pulls[partner])
    remainders = (coefficients - joint * left_out[:, partner]) * noise
    spread = remainders * bump((distances[:, 0] / distances[:, 1]) ** 2)
    return np.array([np.bincount(partner, row, len(noise)) for row in spread])


def _through_each_position(
    network: Network, trend: Polynomial, correction: Correction
) -> tuple[Correction, Floats]:
    """Make it exact at each of a mark's slightly different positions too. Returns the residuals."""
    places = replace(network, marks=group_labels(network.source))
    owner = network.marks[first_rows(places.marks)]
    share = 1 / np.bincount(owner)[owner]
    coefficients = correction.coefficients[:, owner] * share
    smooth = replace(
        correction,
        positions=places.positions,
        weights=correction.weights[owner] * share,
        coefficients=coefficients,
        remainders=np.zeros(coefficients.shape),
    )
    left = (
        network.target - trend(network.source) - smooth.in_full(places.positions)[:, places.marks]
    )
    remainders = places.mark_means(left)
    return replace(smooth, remainders=remainders), network.on_ground(
        left - remainders[:, places.marks]
    )


def _change_of_factor(selection: Selection, index: Candidate) -> Floats:
    """How much each mark adds to the scale and rotation of a rigid or Helmert trend."""
    network = selection.chosen.network
    sums, candidate = network.moments, index
    if sums is None:
        raise TypeError("Only a transformation has a rigid or Helmert trend.")
    pull = sums.source.conj() * to_complex(selection.formulas[index].left_out) * network.weight
    change = to_complex(network.mark_sums(from_complex(pull))) / sums.inertia
    if candidate == RIGID:
        factor = selection.formulas[index].factor
        change = 1j * (change / factor).imag * factor
    return change  # type: ignore[return-value]


def _shortcut_tolerance(network: Network, error: float) -> float:
    """0.1 mm or a hundredth of the model's error, whichever is larger, in target units."""
    frame = network.frames.target
    if frame.geographic:
        return max(_SHORTCUT_FLOOR, error / 100) / float(_metric(network).max())
    # Where the unit is unknown, so is the size of 0.1 mm.
    floor = _SHORTCUT_FLOOR / frame.unit_size if frame.unit_size else network.rounding
    return max(floor, error / 100)


def _helps(selection: Selection, left_out: Floats) -> bool:
    """Whether leave-one-out errors are smaller than the polynomial's, by more than chance."""
    network, rival = selection.chosen.network, selection.chosen.left_out
    if not network.rmse(left_out) < 0.98 * network.rmse(rival) - network.rounding:
        return False
    gain = network.mark_means((lengths(rival) - lengths(left_out)) * np.sqrt(network.weight))
    return bool(gain.mean() > 0.5 * gain.std(ddof=1) / math.sqrt(len(gain)))
