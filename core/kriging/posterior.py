"""The posterior of the shift: what the control says of every place, averaged over covariances.

The expected squared error of *any* model at a place is its squared distance from the posterior
mean, plus the posterior variance, plus the noise of a new mark.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import cast

import numpy as np

from ..arrays import Complexes, Floats, Indices, blocks, from_complex, lengths, squares, to_complex
from ..control.network import Network
from ..geometry.hull import Hull
from ..geometry.mapping import Mapping
from ..geometry.neighbours import closest, groups, sample, thinned
from ..progress import Progress, unwatched
from .likelihood import FEW_MARKS, Evidence
from .prior import DEGREES
from .system import Hypothesis, Kriging, Marks, Places

FEWEST_MARKS, FEWEST_CORRECTED = 3, 4
MOST_MARKS = 15_000
"""The most that can be solved together. Of more, the posterior rests on a sample."""

_MOST_HYPOTHESES = 16
_WORK = 600  # Hypotheses times marks. The more marks, the less the likely hypotheses differ.
_NEAREST, _SPANNING = 40, 24  # A neighbourhood's marks: those nearby, and some from all over.
_MARKS_AN_ANCHOR = 24
_BATCH = 2**16  # Places times marks and terms: what stays in the processor's cache.
_TILES = 12  # Of the likelihood: enough for the size of the error, and quick.
_HULL_PLACES = 128


@dataclass(frozen=True, eq=False)
class Prediction:
    """Arrays are (hypotheses, places). `noises` are variances at a mark of the median weight."""

    weights: Floats
    means: Complexes
    variances: Floats
    noises: Floats

    @property
    def mean(self) -> Complexes:
        """The posterior mean."""
        return self.weights @ self.means

    def squared_errors(self, shifts: Complexes) -> Floats:
        """What each hypothesis expects of a model with these shifts, noise aside."""
        return np.asarray(np.abs(self.means - shifts) ** 2 + self.variances)


@dataclass(frozen=True, eq=False)
class Posterior:
    """Nothing is computed until it is needed.

    Shifts are counted from the Helmert fit, or from a projective model, the `perspective`, since
    no polynomial follows one.
    """

    network: Network
    perspective: Mapping | None

    @classmethod
    def of(cls, network: Network, mapping: Mapping) -> Posterior:
        """The posterior of a network to which a mapping was fitted."""
        return cls(network, next((part for part in mapping.parts() if part.horizon), None))

    @property
    def free_terms(self) -> int:
        """How many of the trend's terms have no prior. A projective model is worth four."""
        return 4 if self.perspective else self.network.values

    @property
    def exists(self) -> bool:
        """Whether the control covers an area, and has marks to spare."""
        enough = max(FEWEST_MARKS, self.free_terms + 1)
        return len(self.network.source) == 2 and self.network.mark_count >= enough

    @property
    def freedom(self) -> int:
        """The degrees of freedom from which the scale of the errors is known."""
        return self.network.values * (len(self.marks) - self.free_terms)

    def in_disc(self, points: Floats) -> Floats:
        """Source points in the unit disc round the marks, mirrored if the target is."""
        return (points - self.network.basis.centre) * self._helmert[0]

    @property
    def radius(self) -> float:
        """The disc's radius in source units."""
        return float(1 / self._helmert[0][0, 0])

    @property
    def spacing(self) -> float:
        """How far apart the marks would stand if they were spread evenly, in source units."""
        hull, count = cast(Hull, self.network.hull), len(self.marks)
        return max(math.sqrt(hull.area / count), hull.size / count)

    def reference(self, points: Floats) -> Floats:
        """The targets from which shifts are counted."""
        if self.perspective:
            return self.perspective(points)
        targets = np.polyval(self._helmert[1], to_complex(self.in_disc(points)))
        return self.as_values(np.asarray(targets))

    def as_values(self, shifts: Complexes) -> Floats:
        """Shifts as (values, n)."""
        return from_complex(shifts)[: self.network.values]

    def shifts(self, points: Floats, targets: Floats) -> Complexes:
        """The shifts that take points to these targets."""
        return _numbers(targets - self.reference(points))

    @cached_property
    def _rows(self) -> Indices:
        return thinned(self.network.positions, MOST_MARKS)

    @cached_property
    def _known(self) -> tuple[Floats, Floats]:
        """The sources and targets of the marks in use."""
        network, origin = self.network, self.network.target[:, :1]
        targets = network.mark_means(network.target - origin)[:, self._rows] + origin
        return network.positions[:, self._rows], targets

    @cached_property
    def _helmert(self) -> tuple[Floats, Complexes]:
        """The factors that put x and y in the disc, and the coefficients of the Helmert fit."""
        sources, targets = self._known
        offsets, values = sources - self.network.basis.centre, self.network.values
        radius, fits = lengths(offsets).max(), []
        for sense in (1, -1)[:values]:
            factors = np.array([[1], [sense]]) / radius
            terms = np.vander(to_complex(offsets * factors), values)
            coefficients, misfit = np.linalg.lstsq(terms, _numbers(targets), rcond=None)[:2]
            fits.append((misfit.sum(), factors, np.asarray(coefficients, complex)))
        return min(fits, key=lambda fit: fit[0])[1:]

    @cached_property
    def marks(self) -> Marks:
        """The marks in the disc, with their shifts."""
        sources, targets = self._known
        weights = self.network.mark_weights[self._rows]
        return Marks(self.in_disc(sources), self.shifts(sources, targets), weights)

    @cached_property
    def about_marks(self) -> Floats:
        """Each observation's shift less the mean of its mark's, (values, n)."""
        network = self.network
        shifts = network.target - self.reference(network.source)
        return shifts - network.mark_means(shifts)[:, network.marks]

    @cached_property
    def scatter(self) -> float:
        """The variance of repeated observations about their mark, and of rounding in doubles."""
        network = self.network
        repeats = float(network.rmse(self.about_marks)) if network.repeats else 0
        return repeats**2 + network.rounding**2

    @cached_property
    def evidence(self) -> Evidence:
        """How probable each hypothesis is."""
        return Evidence.of(self.marks, self.network.values, self.free_terms, _TILES)

    @property
    def hypothesis_count(self) -> int:
        """How many hypotheses stand for all."""
        return 1 if len(self.marks) > FEW_MARKS else min(_WORK // len(self.marks), _MOST_HYPOTHESES)

    @cached_property
    def weights(self) -> Floats:
        """The probability of each of them."""
        return np.array([weight for weight, _ in self._drawn])

    def predict(self, points: Floats, progress: Progress = unwatched) -> Prediction:
        """The shift at source points. A point's result does not depend on the others."""
        places = self.in_disc(points)
        shape = len(self.weights), places.shape[1]
        means, variances, noises = np.empty(shape, complex), np.empty(shape), np.empty(shape)
        done = 0
        for rows, solutions in self._batches(places):
            progress(done / shape[1])
            done += len(rows)
            batch = Places(places[:, rows], solutions[0].marks, self.spacing / self.radius)
            for line, solution in enumerate(solutions):
                means[line, rows], variances[line, rows], noises[line, rows] = solution.at(batch)
        return Prediction(self.weights, means, variances, noises)

    @cached_property
    def over_hull(self) -> tuple[Floats, Prediction]:
        """Places that are spread evenly over the hull, and the prediction at them."""
        places = self.network.hull.interior_points(_HULL_PLACES)
        return places, self.predict(places)

    def covariance(self, points: Floats) -> tuple[Complexes, float]:
        """The covariance of the shift between source points, and the noise of a new mark."""
        places, marks = self.in_disc(points), self.marks
        if len(marks) > places.shape[1]:
            marks = marks.part(np.unique(closest(places, marks.positions)))
        total, noise = np.zeros((places.shape[1],) * 2, complex), self.scatter
        batch = Places(places, marks, self.spacing / self.radius)
        for weight, hypothesis in self._drawn:
            solution = Kriging.solve(marks, hypothesis)
            total += weight * solution.covariance(batch)
            noise += weight * solution.scale * hypothesis.noise
        return total, noise

    @cached_property
    def _drawn(self) -> list[tuple[float, Hypothesis]]:
        return self.evidence.draw(self.hypothesis_count)

    @cached_property
    def _solutions(self) -> list[Kriging]:
        return [Kriging.solve(self.marks, hypothesis) for _, hypothesis in self._drawn]

    def _batches(self, places: Floats) -> Iterator[tuple[Indices, list[Kriging]]]:
        """Rows of places, with their solutions: from all marks, or from the nearest anchor's."""
        if len(self.marks) <= FEW_MARKS:
            for block in blocks(places.shape[1], _BATCH // (len(self.marks) + len(DEGREES))):
                yield np.arange(block.start, block.stop), self._solutions
            return
        positions, ((_, hypothesis),) = self.marks.positions, self._drawn
        spanning = sample(positions, _SPANNING)
        for anchor, rows in groups(closest(places, self._anchors)):
            distances = squares(positions - self._anchors[:, [anchor]])
            around = np.union1d(np.argpartition(distances, _NEAREST)[:_NEAREST], spanning)
            yield rows, [Kriging.solve(self.marks.part(around), hypothesis)]

    @cached_property
    def _anchors(self) -> Floats:
        """The centres of neighbourhoods: some spread over the hull, some where the marks are."""
        positions, count = self.marks.positions, len(self.marks) // _MARKS_AN_ANCHOR
        even = self.in_disc(self.network.hull.interior_points(count))
        return np.concatenate([even, positions[:, sample(positions, count)]], axis=1)


def _numbers(values: Floats) -> Complexes:
    """Two values as x + iy; one as it is."""
    return to_complex(values) if len(values) == 2 else values[0].astype(complex)
