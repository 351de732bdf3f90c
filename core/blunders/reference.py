"""The model that the trusted points agree on, and every point's standardised error against it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Floats, Mask, lengths, upper_median
from ..control.network import Network
from ..estimators.candidates import HELMERT, RIGID, SHIFT, Candidate
from ..estimators.estimate import Formula
from ..estimators.polynomials import AFFINE
from ..estimators.projective import PROJECTIVE
from ..estimators.table import all_candidates, estimate_formulas
from ..selection.criteria import predicted_error
from ..selection.vetoes import SPARE_MARKS, shows_perspective

_REMOTE = 40.0  # A squared distance in standard deviations; a square's corner lies at 6.
_ASTRAY = 100.0  # The remoteness at 20 standard deviations.
_UNKNOWN_LAND = 10.0  # A prediction with so many times the variance of a measurement says little.


@dataclass(frozen=True, eq=False)
class Reference:
    """`formulas` are fitted to the points that are `trusted`, and `best` is the best of them."""

    network: Network
    trusted: Mask
    formulas: dict[Candidate, Formula]
    best: Formula

    @classmethod
    def of(cls, network: Network, trusted: Mask, max_degree: int) -> Reference:
        """Fit the trusted points. The user's options play no part, so all see the same blunders."""
        sound = network if trusted.all() else network.part(trusted)
        wanted = [each for each in all_candidates(sound, max_degree) if _can_test(each, sound)]
        formulas = {c: f for c, f in estimate_formulas(sound, wanted).items() if f.is_determined}
        projective, affine = formulas.get(PROJECTIVE), formulas.get(AFFINE)
        if projective and not (affine and shows_perspective(projective, affine)):
            del formulas[PROJECTIVE]
        best = min(
            formulas.values(), key=lambda f: predicted_error(f) + f.candidate.terms * sound.rounding
        )
        return cls(network, trusted, formulas, best)

    @property
    def sound(self) -> Network:
        """The trusted points."""
        return self.best.network

    @cached_property
    def _nested(self) -> list[Formula]:
        """The best formula, then the next simpler one that it contains, if that was fitted."""
        simpler = self.formulas.get(self.best.candidate.extends or self.best.candidate)
        return [self.best, simpler] if simpler and simpler is not self.best else [self.best]

    @cached_property
    def errors(self) -> Floats:
        """Observed minus predicted, (nested formulas, values, n)."""
        source, target = self.network.source, self.network.target
        # Past a projective model's horizon there is no prediction, and so a huge error.
        return np.nan_to_num([target - each.mapping(source) for each in self._nested], nan=1e100)

    def _doubt(self, points: Floats, weight: Floats) -> Floats:
        """The variance of each formula's prediction at unseen points, over a measurement's."""
        cofactors = np.array([each.cofactors(points) for each in self._nested])
        repeats = self.sound.size / self.sound.mark_count
        return cofactors * weight * repeats + self._remoteness(points)

    def _remoteness(self, points: Floats) -> Floats:
        """The variance to allow for distortion that the trusted points are too close to show.

        It is next to nothing among them, and grows as a quadratic does with the distance from
        them, counted in their own spread in that direction.
        """
        own, offsets = (each - self.sound.basis.centre for each in (self.sound.source, points))
        scatter = own @ own.T / self.sound.size
        scatter += np.eye(len(own)) * (1e-12 * np.trace(scatter) or 1.0)
        return ((offsets * np.linalg.solve(scatter, offsets)).sum(axis=0) / _REMOTE) ** 2

    def _unseen_doubt(self) -> Floats:
        """A source far astray seems to lie in unknown land, unless its target shows otherwise."""
        unseen, sound = self.network.part(~self.trusted), self.sound
        doubt = self._doubt(unseen.source, unseen.weight)
        if sound.values == 1:
            is_usual = (sound.target.min() < unseen.target) & (unseen.target < sound.target.max())
            return np.where(is_usual & (self._remoteness(unseen.source) > _ASTRAY), 1.0, doubt)
        linear = [each for each in self.formulas.values() if each.mapping.is_affine]
        inverse = min(linear, key=lambda each: each.sr).mapping.exact_inverse
        far = np.flatnonzero(~(doubt[-1] <= _UNKNOWN_LAND))
        if inverse and len(far):
            implied = self._doubt(inverse(unseen.target[:, far]), unseen.weight[far])
            doubt[:, far] = np.fmin(doubt[:, far], implied)
        return doubt

    @cached_property
    def _standardised(self) -> tuple[Floats, float]:
        """Each point's error over its standard deviation, and their median length.

        At the edge of the control a high degree can follow any blunder, so each point is judged by
        the best formula or the next simpler, whichever is surer there, on the scale of the best.
        """
        network, trusted = self.network, self.trusted
        variance = np.empty((len(self._nested), network.size))
        variance[:, trusted] = np.maximum([each.redundancy for each in self._nested], 1e-9)
        if not trusted.all():
            variance[:, ~trusted] = 1 + np.nan_to_num(self._unseen_doubt())
        scaled = self.errors * np.sqrt(network.weight / variance)[:, None]
        floor = network.rounding * network.weight.max() ** 0.5
        medians = np.array([[max(upper_median(s), floor)] for s in lengths(scaled[..., trusted])])
        surest = (medians**2 * np.where(trusted, 1 / variance, variance)).argmin(axis=0)
        scaled *= (medians[0] / medians)[:, None]
        return np.take_along_axis(scaled, surest[None, None], axis=0)[0], float(medians[0, 0])

    @property
    def standardised(self) -> Floats:
        """Each point's error when predicted from the others, (values, n), on one scale."""
        return self._standardised[0]

    @cached_property
    def sizes(self) -> Floats:
        """The lengths of those errors."""
        return lengths(self.standardised)

    @property
    def typical(self) -> float:
        """The median size among the trusted points."""
        return typical_size(self._standardised[1], self.network.values)


def typical_size(median: float, values: int) -> float:
    """The median error; raised for one value, so that a multiple of it is as rare as with two."""
    return 1.5 * median if values == 1 else median


def _can_test(candidate: Candidate, network: Network) -> bool:
    """Whether a candidate leaves redundancy to test with. Rigid adds nothing to Helmert here."""
    spare = network.mark_count - candidate.terms
    if candidate in (SHIFT, HELMERT):
        return candidate == SHIFT or spare > 0
    needed = 1 if candidate.is_linear else SPARE_MARKS
    return candidate != RIGID and spare >= needed and not network.thin
