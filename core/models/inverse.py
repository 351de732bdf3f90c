"""The true inverse of a transformation, with a guard against folds.

A polynomial that is fitted to the inverse gives the start. Steps with the mean derivative end most
points at once, and damped Newton steps the rest. Every result is verified by the forward mapping.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Callable, cast

import numpy as np

from ..arrays import EPSILON, Floats, Indices, Mask, lengths, to_complex
from ..errors import ShiftFitError
from ..geometry.hull import Hull, distance_outside
from ..geometry.mapping import Function, jacobian, solved
from ..geometry.polynomial import Polynomial
from .folds import area_scale, folded_images
from .join import Join

_QUICK_STEPS, _NEWTON_STEPS = 6, 60
_SEEDS = 400
_HIGHEST_START = 6  # A start of a higher degree costs more than the step that it saves.
_BENT = 0.01  # Of the hull's size. A mapping further than this from its fallback may lead astray.
_FOLDS = "the model folds over itself"


@dataclass(frozen=True, eq=False)
class Inverse:
    """Each point is iterated on its own, so its result does not depend on the other points.

    `excuse` is given sources and their distances past the hull, and may set some of those to zero.
    """

    join: Join
    excuse: Callable[[Floats, Floats], None]

    def solve(self, targets: Floats, outside: str) -> tuple[Floats, Floats]:
        """The sources of (2, n) targets, and how far each lies past the hull plus buffer."""
        mapping, hull = self.join.mapping, cast(Hull, self.join.hull)
        self._refuse(targets, self._in_fold(targets), _FOLDS)
        sources, found = self.attempt(targets)
        distance = distance_outside(hull, sources, self.join.buffer + self._slack)
        out = np.flatnonzero(distance)
        self.excuse(sources, distance)
        if outside in ("stop", "skip"):
            # No result is asked for outside, so none need be found there.
            lost = np.flatnonzero(~found)
            if len(lost):
                beyond = distance_outside(self._image, targets[:, lost])
                found[lost] = beyond > 0
                distance[lost] = np.maximum(distance[lost], beyond / self._gains[0])
        elif len(out):
            function: Function = self.join
            if outside == "extrapolate":
                function = mapping
                sources[:, out], found[out] = self._iterate(
                    mapping, targets[:, out], sources[:, out]
                )
            out = out[found[out]]
            turned = area_scale(function, sources[:, out], hull) * self._orientation <= 0
            self._refuse(targets[:, out], turned, _FOLDS)
        self._refuse(targets, ~found, "the iteration does not converge")
        return sources, distance

    def attempt(self, targets: Floats) -> tuple[Floats, Mask]:
        """The best sources found under the model joined to its fallback, and which are exact."""
        sources, found = self._iterate(self.join, targets, self._start(targets))
        if self._is_bent:
            # Far from affine, the start can lead astray. Begin again at the nearest known point,
            # and prefer a source inside to one in the join.
            again = np.flatnonzero(~found | (distance_outside(self._area, sources) > 0))
            again = again[distance_outside(self._image, targets[:, again]) == 0]
            seeds, images = self._seeds
            gaps = np.abs(to_complex(targets[:, again])[:, None] - to_complex(images))
            start = seeds[:, gaps.argmin(axis=1)]
            better, exact = self._iterate(self.join.mapping, targets[:, again], start)
            exact &= distance_outside(self.join.hull, better, self.join.buffer + self._slack) == 0
            lost = np.flatnonzero(~exact & ~found[again])
            better[:, lost], exact[lost] = self._iterate(
                self.join, targets[:, again[lost]], start[:, lost]
            )
            sources[:, again[exact]], found[again[exact]] = better[:, exact], True
        return sources, found

    def _start(self, targets: Floats) -> Floats:
        back = self.join.fallback.exact_inverse
        if back is None:
            self._refuse(targets, np.ones(targets.shape[1], bool), "the model collapses the plane")
            return targets
        if exact := self.join.mapping.exact_inverse:
            start = exact(targets)
        else:
            start = self._fitted_inverse(targets)
            far = np.flatnonzero(~self._image.surely_contains(targets))
            start[:, far] = back(targets.take(far, axis=1))
        # Past a horizon there is no start. The iteration then finds nothing.
        return np.where(np.isfinite(start), start, self._seeds[0][:, :1])

    @cached_property
    def _fitted_inverse(self) -> Polynomial:
        """The lowest degree whose error is within ten times the least."""
        seeds, images = self._seeds
        fits = [Polynomial.approximating(images, seeds, d + 1) for d in range(_HIGHEST_START)]
        errors = [np.abs(fit(images) - seeds).max() for fit in fits]
        return next(fit for fit, error in zip(fits, errors) if error <= 10 * min(errors))

    @cached_property
    def _area(self) -> Hull:
        return cast(Hull, self.join.hull).widened(self.join.buffer)

    @cached_property
    def _seeds(self) -> tuple[Floats, Floats]:
        """Places all over the valid area, and their images."""
        area = self._area
        seeds = np.hstack([area.interior_points(_SEEDS), area.outline(_SEEDS // 4), area.vertices])
        images = self.join.mapping(seeds)
        exist = np.isfinite(images).all(axis=0)
        return seeds[:, exist], images[:, exist]

    @cached_property
    def _is_bent(self) -> bool:
        (seeds, images), back = self._seeds, self.join.fallback.exact_inverse
        return bool(back and np.abs(back(images) - seeds).max() > _BENT * self._area.size)

    @cached_property
    def _image(self) -> Hull:
        """A hull round all that the valid area maps to."""
        images = np.hstack([self._seeds[1], self.join.mapping(self._area.outline(1000))])
        images = images[:, np.isfinite(images).all(axis=0)]
        return Hull.around(images, 1e-3 * np.ptp(images, axis=1).max())

    @cached_property
    def _slope(self) -> Floats:
        """The fallback's derivatives amid the control, (2, 2)."""
        hull = self.join.hull
        middle = hull.vertices.mean(axis=1, keepdims=True)
        step = max(1e-6 * hull.size, 1e-7 * np.abs(middle).max())
        return jacobian(self.join.fallback, middle, step)[:, :, 0]

    @cached_property
    def _gains(self) -> Floats:
        """The most and the least by which a length is multiplied."""
        return np.asarray(np.linalg.svd(self._slope, compute_uv=False), float)

    @cached_property
    def _precision(self) -> float:
        """What doubles can resolve of a target, and the mapping's own rounding, in target units."""
        (seeds, images), mapping = self._seeds, self.join.mapping
        size = np.abs(images).max() + self._gains[0] * np.abs(seeds).max()
        # Over so short a step, all that a second difference holds is rounding.
        step = 1e-10 * self._area.size + 8 * EPSILON * np.abs(seeds).max()
        rounding = np.nanmedian(np.abs(mapping(seeds + step) + mapping(seeds - step) - 2 * images))
        return float(4 * (EPSILON * size + rounding))

    @cached_property
    def _slack(self) -> float:
        """The same in source units: a point on the edge may come back this far outside."""
        return float(4 * self._precision / self._gains[1])

    @cached_property
    def _orientation(self) -> float:
        scales = area_scale(self.join.mapping, self._seeds[0], self._area)
        return float(np.sign(np.nansum(scales)))

    def _iterate(self, function: Function, targets: Floats, start: Floats) -> tuple[Floats, Mask]:
        """The sources, and which are exact. Only the points that still miss are carried along."""
        result, found = start.copy(), np.ones(start.shape[1], dtype=bool)
        rows, sources, misses = np.arange(len(found)), start, targets - function(start)
        enough = self._precision + 4 * EPSILON * np.maximum(np.abs(targets[0]), np.abs(targets[1]))
        sizes, damping = lengths(misses), np.ones(len(rows))
        for step in range(_QUICK_STEPS + _NEWTON_STEPS):
            open_rows = np.flatnonzero(~(sizes <= enough))
            if not len(open_rows):
                break
            if len(open_rows) < len(rows):
                _put(result, rows, sources)
                rows = rows[open_rows]
                sources, targets, misses, sizes, enough, damping = (
                    column.take(open_rows, axis=-1)
                    for column in (sources, targets, misses, sizes, enough, damping)
                )
            if step < _QUICK_STEPS:
                trial = sources + solved(self._slope, misses)
            else:
                difference = max(1e-8 * self._area.size, 1e3 * self._slack)
                move = solved(jacobian(function, sources, difference), misses) * damping
                trial = sources + np.nan_to_num(move, posinf=0, neginf=0)
            trial_misses = targets - function(trial)
            trial_sizes = lengths(trial_misses)
            worse = np.flatnonzero(~(trial_sizes < sizes))
            trial[:, worse], trial_misses[:, worse] = sources[:, worse], misses[:, worse]
            trial_sizes[worse] = sizes[worse]
            sources, misses, sizes = trial, trial_misses, trial_sizes
            if step >= _QUICK_STEPS:
                halved, damping = damping[worse] / 2, np.ones(len(rows))
                damping[worse] = halved
        _put(result, rows, sources)
        found[rows[~(sizes <= 16 * enough)]] = False
        return result, found

    @cached_property
    def _folds(self) -> list[Hull]:
        mapping = self.join.mapping
        return [] if mapping.exact_inverse else folded_images(mapping, self._area)

    def _in_fold(self, targets: Floats) -> Mask:
        inside = np.zeros(targets.shape[1], dtype=bool)
        for fold in self._folds:
            low, high = fold.bounds.T[..., None]
            near = np.flatnonzero(((targets >= low) & (targets <= high)).all(axis=0))
            if len(near):
                inside[near] |= distance_outside(fold, targets[:, near]) == 0
        return inside

    @staticmethod
    def _refuse(targets: Floats, failed: Mask, cause: str) -> None:
        if failed.any():
            x, y = targets[:, failed.argmax()]
            raise ShiftFitError(
                f"The model has no sure inverse at ({x:.10g}, {y:.10g}): {cause} there. Check the "
                "control nearby, or try another degree, a correction, or a fit in reverse."
            )


def _put(result: Floats, rows: Indices, points: Floats) -> None:
    """Row by row, which numpy does several times faster than both at once."""
    for axis, values in zip(result, points):
        axis[slice(None) if len(rows) == len(axis) else rows] = values
