"""The true inverse of a transformation, by Newton's method, with a guard against folds."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Callable, cast

import numpy as np

from ..arrays import EPSILON, Floats, Mask, from_complex, lengths, to_complex
from ..errors import ShiftFitError
from ..geometry.hull import Hull, distance_outside
from ..geometry.neighbours import cells, nearest

if TYPE_CHECKING:
    from .model import Model

Mapping = Callable[[Floats], Floats]

_QUICK_STEPS, _NEWTON_STEPS = 6, 60
_PROBES = 20_000
_SEEDS = 400


@dataclass(frozen=True, eq=False)
class Inverse:
    """Each point is iterated on its own, so its result does not depend on the other points."""

    model: Model
    buffer: float

    def solve(self, targets: Floats, outside: str) -> tuple[Floats, Floats]:
        """The sources of (2, n) targets, and how far each lies past the hull plus buffer."""
        model = self.model
        self._refuse(targets, self._in_fold(targets), "the model folds over itself")
        sources, solved = self.attempt(targets)
        distance = distance_outside(model.hull, sources, self.buffer + self._slack)
        if outside == "extrapolate":
            out = np.flatnonzero(distance)
            sources[:, out], solved[out] = self._iterate(
                model.formula, targets[:, out], sources[:, out]
            )
        if outside in ("stop", "skip"):
            # No result is asked for outside, so none need be found there.
            solved |= (distance > 0) & (distance_outside(self._image, targets) > 0)
        elif distance.any():
            mapping = model.formula if outside == "extrapolate" else self._joined
            out = np.flatnonzero((distance > 0) & solved)
            folded = self._is_folded(mapping, sources[:, out])
            self._refuse(targets[:, out], folded, "the model folds over itself")
        self._refuse(targets, ~solved, "the iteration does not converge")
        return sources, distance

    def attempt(self, targets: Floats) -> tuple[Floats, Mask]:
        """The best sources found under the model joined to its fallback, and which are exact."""
        start = self.model.fallback.linear_inverse(targets)
        self._refuse(targets, ~np.isfinite(start[0] + start[1]), "the model collapses the plane")
        sources, solved = self._iterate(self._joined, targets, start)
        # Far from affine, the start can lead astray. Begin again at the nearest known point.
        astray = ~solved | ~self.model.hull.surely_contains(sources)
        again = np.flatnonzero(astray & self._image.surely_contains(targets))
        if len(again) and self._is_bent:
            seeds, images = self._seeds
            gaps = np.abs(to_complex(targets[:, again])[:, None] - to_complex(images))
            found, exact = self._iterate(self._joined, targets[:, again], seeds[:, gaps.argmin(1)])
            sources[:, again[exact]], solved[again[exact]] = found[:, exact], True
        return sources, solved

    @property
    def has_folds(self) -> bool:
        """Whether some targets have more than one source in the valid area."""
        return bool(self._folds)

    def _joined(self, points: Floats) -> Floats:
        return self.model.joined(points, self.buffer)

    @cached_property
    def _area(self) -> Hull:
        return cast(Hull, self.model.hull).widened(self.buffer)

    @cached_property
    def _seeds(self) -> tuple[Floats, Floats]:
        seeds = np.concatenate([self._area.interior_points(_SEEDS), self._area.vertices], axis=1)
        return seeds, self.model.formula(seeds)

    @cached_property
    def _is_bent(self) -> bool:
        seeds, images = self._seeds
        gap = np.abs(self.model.fallback.linear_inverse(images) - seeds).max()
        return bool(gap > 0.01 * self._area.size)

    @cached_property
    def _image(self) -> Hull:
        """A hull round all that the valid area maps to."""
        images = np.concatenate([self._seeds[1], self.model.formula(self._area.outline(1000))], 1)
        return Hull.around(images, 1e-3 * np.ptp(images, axis=1).max())

    @cached_property
    def _precision(self) -> float:
        """What doubles can resolve of a target, in target units."""
        gain = np.abs(self.model.fallback.matrix).max()
        size = np.abs(self._seeds[1]).max() + gain * np.abs(self._area.vertices).max()
        correction = self.model.correction
        cancelling = np.sqrt((correction.coefficients**2).sum()) if correction else 0
        return float(4 * EPSILON * (size + cancelling))

    @cached_property
    def _slack(self) -> float:
        """The same in source units: a point on the edge may come back this far outside."""
        least_gain = np.linalg.svd(self.model.fallback.matrix, compute_uv=False)[-1]
        return float(4 * self._precision / least_gain)

    def _iterate(self, mapping: Mapping, targets: Floats, start: Floats) -> tuple[Floats, Mask]:
        """Quick steps with the fallback's derivative, then damped Newton steps for the rest."""
        sources = start.copy()
        enough = self._precision + 4 * EPSILON * np.abs(targets).max(axis=0, initial=0)
        misses = targets - mapping(sources)
        sizes = lengths(misses)
        damping = np.ones(len(sizes))
        for step in range(_QUICK_STEPS + _NEWTON_STEPS):
            rows = np.flatnonzero(~(sizes <= enough))
            if not len(rows):
                break
            here, (dx, dy) = sources.take(rows, axis=1), misses.take(rows, axis=1)
            quick = step < _QUICK_STEPS
            (a, b), (c, d) = self.model.fallback.matrix if quick else self._jacobian(mapping, here)
            with np.errstate(all="ignore"):
                move = np.array([d * dx - b * dy, a * dy - c * dx]) * (
                    damping[rows] / (a * d - b * c)
                )
            trial = here + np.nan_to_num(move, posinf=0, neginf=0)
            miss = targets.take(rows, axis=1) - mapping(trial)
            size = lengths(miss)
            better = size < sizes[rows]
            kept = rows[better]
            sources[:, kept], misses[:, kept] = trial[:, better], miss[:, better]
            sizes[kept] = size[better]
            if not quick:
                damping[rows] = np.where(better, 1, damping[rows] / 2)
        return sources, sizes <= 16 * enough

    def _jacobian(self, mapping: Mapping, points: Floats) -> Floats:
        """The derivatives, (target axis, source axis, n), by central differences."""
        step = max(1e-8 * self._area.size, 1e3 * self._slack)
        slopes = [
            mapping(points + move) - mapping(points - move) for move in np.eye(2)[..., None] * step
        ]
        return np.stack(slopes, axis=1) / (2 * step)

    def _is_folded(self, mapping: Mapping, points: Floats) -> Mask:
        (a, b), (c, d) = self._jacobian(mapping, points)
        return (a * d - b * c) * self._orientation <= 0

    @cached_property
    def _orientation(self) -> float:
        (a, b), (c, d) = self._jacobian(self.model.trend, self._seeds[0])
        return float(np.sign((a * d - b * c).sum()))

    @cached_property
    def _folds(self) -> list[Hull]:
        """Hulls round the targets that have more than one source in the valid area.

        Every such target is the image of a place where the model turns the plane over.
        """
        area, correction = self._area, self.model.correction
        if self.model.trend.degree < 2 and not correction:
            return []
        probes = np.concatenate(
            [area.interior_points(_PROBES), area.outline(_PROBES // 10)], axis=1
        )
        reach = np.full(probes.shape[1], max((area.area / _PROBES) ** 0.5, area.size / _PROBES))
        if correction:
            # Close marks with different shifts can fold a patch far smaller than the probes' gaps.
            marks = correction.positions
            gaps = nearest(marks, np.arange(marks.shape[1]), 1)[0][:, 0]
            towards = to_complex(marks[:, gaps] - marks)
            steep = np.flatnonzero(np.abs(towards) < 4 * reach[0])
            ring = 0.55 * np.exp(2j * np.pi * np.arange(12) / 12)
            around = to_complex(marks[:, steep])[:, None] + towards[steep, None] * ring
            probes = np.concatenate([probes, from_complex(around.ravel())], axis=1)
            reach = np.concatenate([reach, np.repeat(np.abs(towards[steep]) / 2, len(ring))])
        folded = self._is_folded(self.model.formula, probes)
        if not folded.any():
            return []
        patch = cells(probes, 32)[folded]
        corners = np.array([[1, 1, -1, -1, 0], [1, -1, 1, -1, 0]])[:, None] * 1.5
        patches = probes[:, folded, None] + corners * reach[folded, None]
        images = (
            self.model.formula(patches[:, patch == number].reshape(2, -1))
            for number in np.unique(patch)
        )
        # The crest of a fold lies between the probes, a little past their images.
        return [Hull.around(image, 0.1 * np.ptp(image, axis=1).max()) for image in images]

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
