"""The control points that take part in one adjustment, with their weights and geometry."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from ..arrays import EPSILON, Floats, Indices, Mask, squares, upper_median
from ..geometry.hull import Area, Hull, area_around
from ..geometry.polynomial import Basis
from .control import Control, kind_of
from .frame import Frames
from .moments import Moments
from .repeats import find_marks, first_rows, group_labels

THIN = 1e-3
"""Control whose width is under this share of its length counts as a line."""


@dataclass(frozen=True, eq=False)
class Network:
    """`rows` are the points' rows in their `Control`. `weights` are 1 / sigma², if given.

    `marks` numbers the marks: repeated observations of one mark share a number. They count
    once towards what can be determined, and are held out together. `one_side_projected` says that
    one side alone was in longitude and latitude, so that its scale and north are ours.
    """

    INTERIOR_SAMPLES: ClassVar[int] = 192

    rows: Indices
    source: Floats
    target: Floats
    weights: Floats | None
    marks: Indices
    frames: Frames
    last_digit: float = 0.0
    one_side_projected: bool = False
    given_basis: Basis | None = None

    @classmethod
    def of(cls, control: Control, rows: Indices) -> Network:
        """The network of some complete rows of control."""
        source, target = control.source.take(rows, axis=1), control.target.take(rows, axis=1)
        weights = None if control.sigma is None else control.sigma[rows] ** -2.0
        ids = None if control.ids is None else [control.ids[row] for row in rows.tolist()]
        marks = find_marks(source, target, ids)
        return cls(rows, source, target, weights, marks, control.frames, control.last_digit)

    def part(self, which: Indices | Mask) -> Network:
        """The network of some of these points."""
        kept = np.flatnonzero(which) if which.dtype == bool else which
        marks = group_labels(self.marks[None, kept]) if self.repeats else np.arange(len(kept))  # type: ignore[arg-type]
        return replace(
            self,
            rows=self.rows[kept],
            source=self.source.take(kept, axis=1),
            target=self.target.take(kept, axis=1),
            weights=None if self.weights is None else self.weights[kept],
            marks=marks,
        )

    def without(self, places: Indices) -> Network:
        """The network of all but some of these points."""
        return self.part(np.delete(np.arange(self.size), places))

    @property
    def size(self) -> int:
        """The number of observations."""
        return len(self.rows)

    @property
    def values(self) -> int:
        """2 for a transformation, else 1."""
        return len(self.target)

    @property
    def kind(self) -> str:
        """'transformation', 'surface' or 'curve'."""
        return kind_of(self.source, self.target)

    @cached_property
    def mark_count(self) -> int:
        """The number of distinct marks."""
        return int(self.marks.max()) + 1

    @property
    def repeats(self) -> bool:
        """Whether any mark was observed more than once."""
        return self.mark_count < self.size

    @cached_property
    def positions(self) -> Floats:
        """The source position of each mark."""
        first = self.source[:, first_rows(self.marks)]
        return first + self.mark_means(self.source - first[:, self.marks])

    @cached_property
    def weight(self) -> Floats:
        """Each point's weight; 1 where there are no sigmas."""
        return np.ones(self.size) if self.weights is None else self.weights

    @cached_property
    def total_weight(self) -> float:
        """The sum of the weights."""
        return float(self.weight.sum())

    @cached_property
    def mean_variance(self) -> float:
        """The mean of sigma²."""
        return float((1 / self.weight).mean())

    @cached_property
    def usual_weight(self) -> float:
        """The median weight: that of the point for which an error is stated."""
        return 1.0 if self.weights is None else upper_median(self.weights)

    @cached_property
    def mark_weights(self) -> Floats:
        """The mean weight of each mark's observations, relative to the median mark's."""
        weights = self.plain_means(self.weight)
        return (weights / upper_median(weights)).clip(max=1e4)

    @cached_property
    def basis(self) -> Basis:
        """The normalisation of the source, unless one is given."""
        return self.given_basis or Basis.around(self.source)

    @cached_property
    def hull(self) -> Area:
        """The area that the points cover."""
        return area_around(self.source)

    @cached_property
    def hull_samples(self) -> Floats:
        """`INTERIOR_SAMPLES` places spread evenly over the hull, then some along its edge."""
        inside = self.INTERIOR_SAMPLES
        return np.hstack([self.hull.interior_points(inside), self.hull.outline(inside // 3)])

    @cached_property
    def moments(self) -> Moments:
        """A transformation's centroids and sums."""
        return Moments.of(self.source, self.target, self.weight)

    @cached_property
    def mirrored(self) -> bool:
        """Whether the target is the source's mirror image."""
        return self.values == 2 and self.moments.is_mirrored() and not self.thin

    @cached_property
    def thin(self) -> bool:
        """Whether the points lie on or very near one line."""
        hull = self.hull
        return isinstance(hull, Hull) and hull.breadth_ratio() < THIN

    @cached_property
    def rounding(self) -> float:
        """The error that holding the coordinates as doubles can cause, in the unit of errors."""
        low, high = self.target.min(axis=1), self.target.max(axis=1)
        gain = (high - low).max() / self.basis.scale.max()
        size = max(-low.min(), high.max()) + gain * np.abs(self.basis.centre).max()
        return max(float(8 * EPSILON * size), 1e-150)

    @property
    def digit_variance(self) -> float:
        """The mean squared error that rounding to the last digit causes, over all values."""
        return self.values * self.last_digit**2 / 12

    def sum_of_squares(self, errors: Floats) -> Floats:
        """The weighted sum over points and axes of (..., values, n) errors."""
        if self.weights is None:
            return np.einsum("...ij,...ij->...", errors, errors)
        return squares(errors) @ self.weights

    def rmse(self, errors: Floats) -> Floats:
        """The weighted RMSE of (..., values, n) errors."""
        return np.sqrt(self.sum_of_squares(errors) / self.total_weight)

    def mark_sums(self, values: Floats) -> Floats:
        """Sum (..., n) values over each mark, to (..., marks)."""
        if not self.repeats:
            return values
        sums = [np.bincount(self.marks, row) for row in values.reshape(-1, self.size)]
        return np.reshape(sums, (*values.shape[:-1], -1))

    def plain_means(self, values: Floats) -> Floats:
        """The unweighted mean of (..., n) values over each mark, (..., marks)."""
        return self.mark_sums(values) / self.mark_sums(np.ones(self.size))

    def mark_means(self, values: Floats) -> Floats:
        """The weighted mean of (..., n) values over each mark, (..., marks)."""
        if not self.repeats:
            return values
        return self.mark_sums(values * self.weight) / self.mark_sums(self.weight)
