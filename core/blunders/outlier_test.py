"""The test of single points against a `Reference`: data snooping, made robust.

Real distortion is local and heavy-tailed, so a large error alone proves nothing. It must also be
beyond chance at the redundancy there is, and unlike the errors of its neighbours.
"""

from __future__ import annotations

import math

import numpy as np

from ..accuracy.residuals import UNCHECKED
from ..arrays import Floats, Indices, Mask, lengths
from ..control.network import Network
from ..distributions import f_tail
from ..estimators.estimate import Formula
from ..estimators.table import estimate_formulas
from ..geometry.neighbours import nearest
from .reference import Reference

# Multiples of the typical error.
GROSS = 9.5
"""A blunder's error is at least this."""
_SUSPECT = 4.5  # Lower than GROSS, because blunders hide each other.
PLAIN = 24.0
"""Past this, neither a richer formula nor one like neighbour excuses an error."""
_ABSURD = 150.0  # Past this, neighbours that agree share a mistake.

FEW = 12
"""Among fewer points, a blunder can make the right formula look worse than a wrong one."""

_FALSE_ALARM = 1e-3  # The chance of convicting any of a set of points with normal errors.
_WORTH_TESTING = 1e-2  # The same for a suspect.
_DIGITS = 2  # An error of so many steps of the last digit may be rounding.
_NEIGHBOURS = 6  # Or a quarter of the points, if that is fewer.
_MOST, _COMPARABLE = 4, 1 / 3  # So many neighbours with this share of an error show distortion.
_LITTLE_FREEDOM = 20  # With less, one blunder raises the median itself.
_MANY = 100  # From so many marks on, any gross error is beyond chance.
_IN_STEP = 0.65  # Noise gives half of all neighbours along a curve errors of the same sign.
_TIED = 0.2  # A point with less redundancy may have been checked by one other alone.


def suspects(reference: Reference) -> Indices:
    """The trusted points that stand out most."""
    if reference.best.freedom < _LITTLE_FREEDOM and len(odd := _odd_one_out(reference)):
        return odd
    sizes = np.where(reference.trusted, reference.sizes, 0)
    # A large set has too many suspects to take them one at a time.
    least = sizes.max() * (1.0 if len(sizes) < _MANY else 0.5)
    return np.flatnonzero((sizes >= least) & (sizes > _SUSPECT * reference.typical))


def _odd_one_out(reference: Reference) -> Indices:
    """The point, if any, without which Sr falls by more than chance.

    The best formula may have won only by bending to a blunder, so the simpler ones are tried too.
    Among few points, so are the richer ones.
    """
    sound, trials = reference.sound, []
    most_terms = math.inf if sound.size < FEW else reference.best.candidate.terms
    for candidate, formula in reference.formulas.items():
        if candidate.terms <= most_terms and formula.freedom >= (2 if candidate.degree <= 1 else 3):
            falls = _falls(formula)
            freedom, fall = formula.freedom - 1, falls.max()
            variance = _at_least_rounding((formula.sr - fall) / freedom, sound)
            trials.append((_chance(fall / variance, freedom, sound), falls.argmax()))
    chance, place = min(trials, default=(1.0, 0))
    odd = [int(place)] if chance * sound.size < _WORTH_TESTING else []
    return np.flatnonzero(reference.trusted)[odd]


def _falls(formula: Formula) -> Floats:
    """What Sr falls by without each row. Of a mark's repeats, the others stay."""
    network, residuals = formula.network, formula.residuals
    alone = residuals / formula.redundancy.clip(UNCHECKED) if network.repeats else formula.left_out
    return np.nan_to_num((residuals * alone).sum(axis=0)) * network.weight


def _at_least_rounding(variance: float, network: Network) -> float:
    """Rounded values can fit far better than their last digit by chance."""
    return max(variance, (network.digit_variance + network.rounding**2) * network.usual_weight)


def _chance(f: float, freedom: float, network: Network) -> float:
    """The chance that one given point has an F so large."""
    return f_tail(f, network.values, network.values * freedom) if freedom > 0 else 1.0


def is_gross(reference: Reference, rows: Indices) -> Mask:
    """Whether the errors of these untrusted points are too large for chance or rounding."""
    network, best = reference.network, reference.best
    gross = reference.sizes[rows] > GROSS * reference.typical
    gross &= lengths(reference.errors[0][:, rows]) > _DIGITS * network.last_digit
    if network.mark_count < _MANY:
        variance = _at_least_rounding(best.sr / max(best.freedom, 0.5), best.network)
        # Bonferroni's bound, over the ways to pick so many points, and a formula as simple.
        ways = math.comb(network.mark_count, len(set(network.marks[rows[gross]].tolist())))
        ways *= max(sum(each.terms <= best.candidate.terms for each in reference.formulas) - 1, 1)
        for place in np.flatnonzero(gross):
            is_repeat = network.marks[rows[place]] in network.marks[reference.trusted]
            f = float(reference.sizes[rows[place]]) ** 2 / variance
            freedom = best.freedom if is_repeat else best.spare_marks
            gross[place] = ways * _chance(f, freedom, network) < _FALSE_ALARM
    return gross


def is_no_distortion(reference: Reference, rows: Indices) -> Mask:
    """Whether these gross errors are unlike their neighbours', or beyond any distortion."""
    sound = reference.sound
    # No frame is locally distorted by a thousandth of the site; a value may well be.
    most = np.ptp(sound.target, axis=1).max() * (1e-3 if sound.values == 2 else 0.25)
    is_absurd = reference.sizes[rows] > _ABSURD * reference.typical
    is_absurd &= lengths(reference.errors[-1][:, rows]) > most
    return is_absurd | _stands_alone(reference, rows)


def _stands_alone(reference: Reference, rows: Indices) -> Mask:
    """Whether each point's error is shared by no neighbour, and stands out from most of them."""
    network, errors, sizes = reference.network, reference.standardised, reference.sizes
    count = min(_NEIGHBOURS, network.size // 4)
    around, size = nearest(network.source, rows, count)[0], sizes[rows]
    # A repeat of the same mark may repeat the same mistake, so it does not count.
    is_other = network.marks[around] != network.marks[rows, None]
    if len(network.source) == 1 and network.size >= FEW:
        # Towards an end or a bend that the polynomial misses, a curve's errors grow in step.
        is_alike = is_other & (errors[0, around] * errors[0, rows, None] > 0)
        beside = (sizes[around] * is_alike)[:, :2].max(axis=1)
        return (size > GROSS * beside) & ~_is_smooth_end(reference, rows)
    apart = np.sqrt(((errors[:, around] - errors[:, rows, None]) ** 2).sum(axis=0))
    sharing = (is_other & (apart < 0.5 * size[:, None])).sum(axis=1)
    # In all but the smallest sets, two neighbours can be wrong alike by chance.
    may_be_chance = (size > PLAIN * reference.typical) & (network.size >= FEW)
    is_rough_area = (is_other & (sizes[around] > _COMPARABLE * size[:, None])).sum(axis=1) >= _MOST
    return (sharing < np.where(may_be_chance, 2, 1)) & ~is_rough_area


def _is_smooth_end(reference: Reference, rows: Indices) -> Mask:
    """Whether a point ends a curve whose errors are misfit, not noise, and so peak there."""
    x, trusted = reference.network.source[0], reference.trusted
    errors = reference.errors[0][0, trusted][np.argsort(x[trusted])]
    is_misfit = (errors[1:] * errors[:-1] > 0).mean() > _IN_STEP
    return is_misfit & ((x[rows] < x[trusted].min()) | (x[rows] > x[trusted].max()))


def inseparable(reference: Reference, row: int) -> list[int]:
    """Trusted points that only this blunder checks, and whose removal mends the fit as well."""
    best, found = reference.best, []
    slack = min(3 * reference.typical, reference.sizes[row] / 2) ** 2
    for other in np.flatnonzero(reference.trusted)[best.redundancy < _TIED].tolist():
        swapped = reference.trusted.copy()
        swapped[[row, other]] = True, False
        refits = estimate_formulas(reference.network.part(swapped), [best.candidate])
        if any(refit.sr < best.sr + slack for refit in refits.values()):
            found.append(other)
    return found
