"""The test of single points against the model that the other points agree on."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Floats, Indices, Mask, last_decimal, lengths, squares, upper_median
from ..control.network import Network
from ..distributions import f_tail
from ..estimators.candidates import RIGID
from ..estimators.estimate import Formula
from ..estimators.table import all_candidates, estimate_formulas
from ..geometry.neighbours import nearest
from ..geometry.polynomial import Polynomial, term_count
from ..selection.criteria import predicted_error

GROSS = 9.5
"""A blunder's error is at least this many times the median."""

_SUSPECT = 4.5  # Times the median. Lower than GROSS, because blunders hide each other.
_LOCAL = 4.0  # Times the errors of the neighbours.
_NEIGHBOURS = 6
_HUGE = 50.0  # Times the median. No real distortion scatters so much between neighbours.
_REMOTE = 40.0  # A squared distance in standard deviations; a square's corner lies at 6.
_ASTRAY = 100.0  # The remoteness at 20 standard deviations.
_ABSURD = 300.0  # Times the median. Past this, neighbours that agree share a mistake.
_FALSE_ALARM = 1e-3  # For a whole set of points with normal errors.
_JUDGES = 3
_FEW = 8  # From here on, the consensus finds such points.


@dataclass(frozen=True, eq=False)
class Jury:
    """Candidates fitted to the points that are `kept`, and what they say of every point.

    The `judges` are the best candidate, last, and the two below it. At the edge of the control a
    high degree can follow any blunder, so each point is judged by whichever is surest there.
    `errors` and `leverage` have one entry a judge.
    """

    network: Network
    kept: Mask
    formulas: list[Formula]
    judges: list[Formula]
    errors: Floats
    leverage: Floats

    @classmethod
    def of(cls, network: Network, kept: Mask, max_degree: int) -> Jury:
        """Fit the kept points."""
        sound = network if kept.all() else network.part(kept)
        while max_degree > 1 and sound.mark_count < 2 * term_count(len(sound.source), max_degree):
            max_degree -= 1
        formulas = list(estimate_formulas(sound, all_candidates(sound, max_degree)).values())
        able = formulas[:1] + [
            formula
            for formula in formulas[1:]
            if formula.is_determined
            and formula.spare_marks > 0
            and not (formula.candidate.family == "polynomial" and sound.thin)
        ]
        best = min(range(len(able)), key=lambda i: predicted_error(able[i]) + i * sound.rounding)
        judges = able[: best + 1][-_JUDGES:]
        errors = np.array([network.target - judge.mapping(network.source) for judge in judges])
        cofactors = np.array([judge.cofactors(network.source) for judge in judges])
        return cls(network, kept, formulas, judges, errors, cofactors * network.weight)

    @cached_property
    def polynomial(self) -> Polynomial:
        """The best candidate's formula."""
        return self.judges[-1].mapping

    def _spread(self) -> Floats:
        """The variance of each judge's error at each point, over that of a measurement."""
        network, leverage = self.network, self.leverage
        spread = np.maximum(1 - leverage, 1e-9)
        unseen = np.flatnonzero(~self.kept)
        if not len(unseen):
            return spread
        remoteness = self._remoteness(network.source[:, unseen])
        sound = self.judges[-1].network
        doubt = leverage[:, unseen] * (sound.size / sound.mark_count) + remoteness
        far = np.flatnonzero(doubt[0] > 10)
        if network.values == 2 and len(far):
            # A source that is far astray seems to lie in unknown land. Its target shows otherwise.
            rough = self.formulas[: 4 if sound.mirrored else 3][-1].mapping
            implied = np.nan_to_num((rough.exact_inverse or rough)(network.target[:, unseen[far]]))
            with np.errstate(all="ignore"):
                there = np.array([judge.cofactors(implied) for judge in self.judges])
                there *= network.weight[unseen[far]]
                doubt[:, far] = np.fmin(doubt[:, far], there + self._remoteness(implied))
        elif network.values == 1:
            # Far from all others, yet with a value among theirs: the position may be the mistake.
            value = network.target[0, unseen]
            is_usual = (sound.target.min() < value) & (value < sound.target.max())
            doubt[:, is_usual & (remoteness > _ASTRAY)] = 1
        spread[:, unseen] = 1 + doubt
        return spread

    def _remoteness(self, points: Floats) -> Floats:
        """The variance to allow for distortion that the kept points are too close together to show.

        It is next to nothing among them, and grows as a quadratic does with the distance from
        them, counted in their own spread in that direction.
        """
        sound = self.judges[-1].network
        own = sound.source - sound.basis.centre
        scatter = own @ own.T / sound.size
        scatter += np.eye(len(own)) * (1e-12 * np.trace(scatter) or 1.0)
        offsets = points - sound.basis.centre
        return ((offsets * np.linalg.solve(scatter, offsets)).sum(axis=0) / _REMOTE) ** 2

    @cached_property
    def _standardised(self) -> tuple[Floats, float]:
        """Each point's error when predicted from the others, on the best candidate's scale."""
        network, spread = self.network, self._spread()
        scaled = self.errors * np.sqrt(network.weight / spread)[:, None]
        floor = network.rounding * network.weight.max() ** 0.5
        medians = np.array(
            [[max(upper_median(sizes), floor)] for sizes in lengths(scaled[..., self.kept])]
        )
        doubt = medians**2 * np.where(self.kept, 1 / spread, spread)
        scaled *= (medians[-1] / medians)[:, None]
        surest = np.take_along_axis(scaled, doubt.argmin(axis=0)[None, None], axis=0)[0]
        return surest, float(medians[-1, 0])

    @cached_property
    def sizes(self) -> Floats:
        """The length of each point's standardised error."""
        return lengths(self._standardised[0])

    @property
    def typical(self) -> float:
        """The median size; raised for one value, so that a multiple is as rare as for two."""
        return self._standardised[1] * (1.5 if self.network.values == 1 else 1)

    @property
    def _terms(self) -> float:
        return self.judges[-1].candidate.terms

    @property
    def _freedom(self) -> float:
        return self.judges[-1].network.size - self._terms

    @cached_property
    def _last_decimal(self) -> float:
        """The last decimal place of the targets, in the unit of errors."""
        return last_decimal(self.network.target)

    def suspects(self) -> Indices:
        """The kept points that stand out most."""
        if self.judges[-1].network.size < _FEW and len(odd := self._odd_one_out()):
            return odd
        sizes = np.where(self.kept, self.sizes, 0)
        worst = sizes.max()
        if worst > _SUSPECT * self.typical:
            share = 1.0 if len(sizes) < 100 else 0.5
            return np.flatnonzero(sizes >= max(share * worst, _SUSPECT * self.typical))
        # Among few points, one blunder raises the median itself. Judge it by the others' Sr.
        rest = self.judges[-1].sr - worst**2
        few = 1 < self._freedom < 20 and worst > self.typical / 2
        if few and worst**2 * (self._freedom - 1) > _SUSPECT**2 * rest:
            return np.array([sizes.argmax()])
        return np.empty(0, dtype=np.intp)

    def _odd_one_out(self) -> Indices:
        """The kept point without which some candidate, the best or not, fits far better.

        Among few points a blunder can make the right candidate look worse than a wrong one.
        """
        formulas, sound = self.formulas, self.judges[-1].network
        freedom = np.array([formula.freedom - 1 for formula in formulas])
        redundancy = np.maximum([formula.redundancy for formula in formulas], 1e-9)
        falls = squares(np.array([f.residuals for f in formulas])) * sound.weight / redundancy
        rest = np.maximum([f.sr for f in formulas] - falls.max(axis=1), sound.rounding**2)
        rest[(freedom < 1) | [f.candidate == RIGID for f in formulas]] = np.inf  # Not linear.
        best = (rest / np.maximum(freedom, 1)).argmin()
        is_odd = falls[best].max() * freedom[best] > _HUGE**2 * rest[best]
        return np.flatnonzero(self.kept)[[falls[best].argmax()] * bool(is_odd)]

    def is_gross(self, rows: Indices) -> Mask:
        """Whether the errors of these unseen points are too large for chance or rounding."""
        network, sound = self.network, self.judges[-1].network
        gross = self.sizes[rows] > GROSS * self.typical
        if gross.any():
            gross &= lengths(self.errors[-1][:, rows]) > 3 * self._last_decimal
        if sound.mark_count < 100 and gross.any():
            # With little redundancy, the median says little, and rounded values can fit by chance.
            variance = max(self.judges[-1].sr, 1e-300) / max(self._freedom, 0.5)
            rounding = network.values * self._last_decimal**2 / 12 * sound.usual_weight
            variance = max(variance, rounding)
            for place in np.flatnonzero(gross):
                seen = (network.marks[self.kept] == network.marks[rows[place]]).any()
                freedom = self._freedom if seen else sound.mark_count - self._terms
                f = float(self.sizes[rows[place]]) ** 2 / variance
                chance = f_tail(f, network.values, network.values * freedom) if freedom > 0 else 1
                gross[place] = chance * network.size < _FALSE_ALARM
        return gross

    def is_no_distortion(self, rows: Indices) -> Mask:
        """Whether these gross errors are unlike their neighbours', or beyond any distortion."""
        sound = self.judges[-1].network
        extent = np.ptp(sound.target, axis=1).max()
        # No frame is locally distorted by a thousandth of the site; a value may well be.
        most = extent * (1e-3 if sound.values == 2 else 0.25)
        absurd = self.sizes[rows] > _ABSURD * self.typical
        return absurd & (lengths(self.errors[0][:, rows]) > most) | self._stands_alone(rows)

    def _is_smooth_end(self, rows: Indices) -> Mask:
        """Whether a point ends a curve whose errors are misfit, not noise, and so peak there."""
        x = self.network.source[0]
        errors = self.errors[-1][0, self.kept][np.argsort(x[self.kept])]
        is_misfit = (errors[1:] * errors[:-1] > 0).mean() > 0.65
        return is_misfit & ((x[rows] < x[self.kept].min()) | (x[rows] > x[self.kept].max()))

    def _stands_alone(self, rows: Indices) -> Mask:
        """Whether each point's error is neither shared by its neighbours nor ordinary there."""
        network, errors = self.network, self._standardised[0]
        if network.size < 2 * _NEIGHBOURS:
            return np.ones(len(rows), dtype=bool)
        around = nearest(network.source, rows, _NEIGHBOURS)[0]
        # A repeat of the same mark may repeat the same mistake, and is no witness.
        witness = network.marks[around] != network.marks[rows, None]
        size = self.sizes[rows]
        if len(network.source) == 1:
            # Towards an end or a bend that the polynomial misses, a curve's errors grow in step.
            alike = witness & (errors[0, around] * errors[0, rows, None] > 0)
            beside = (self.sizes[around] * alike)[:, :2].max(axis=1)
            return (size > GROSS * beside) & ~self._is_smooth_end(rows)
        apart = np.sqrt(((errors[:, around] - errors[:, rows, None]) ** 2).sum(axis=0))
        shared = (witness & (apart < 0.5 * size[:, None])).sum(axis=1)
        ordinary = np.sort(self.sizes[around] * witness, axis=1)[:, _NEIGHBOURS // 2 - 1]
        # Two neighbours can be wrong alike by chance, so large errors need two witnesses.
        unshared = shared < 1 + (size > 2.5 * GROSS * self.typical)
        return unshared & (size > np.minimum(_LOCAL * ordinary, _HUGE * self.typical))

    def rivals(self, row: int) -> Indices:
        """Kept points that only this one checks, and whose removal would mend the fit as well."""
        best, rivals = self.judges[-1], []
        own = squares(self.errors[-1])[row] * self.network.weight[row]
        own /= 1 + self.leverage[-1, row]
        for rival in np.flatnonzero(self.kept & (self.leverage[-1] > 0.8)).tolist():
            kept = self.kept.copy()
            kept[[row, rival]] = True, False
            other = estimate_formulas(self.network.part(kept), [best.candidate]).get(best.candidate)
            if other and other.sr - best.sr < min((3 * self.typical) ** 2, own / 2):
                rivals.append(rival)
        return np.array(rivals, dtype=np.intp)
