"""Measuring what a model does to a layer, batch by batch."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ...core.apply.transformer import Transformer
from ...core.apply.wkb import Geometries
from ...core.arrays import Floats, Indices, Mask, lengths
from ...core.report.handover import MovedLayer
from .blobs import as_ogr

MOST_IDS = 1000  # Of the features outside. Past this many, a list helps nobody.

_CURVED_AREAS = (10, 12)  # WKB's codes of CurvePolygon and MultiSurface.


class Tally:
    """A shift is how far a vertex's coordinates change: in the model's unit of errors, or in z.

    Between degrees and lengths neither a shift nor a change of area means anything.
    """

    def __init__(self, name: str, transformer: Transformer) -> None:
        self.name, self._transformer = name, transformer
        self.features = self.outside = 0
        self._farthest = 0.0
        self._ids: list[int] = []
        self._shifts, self._height_shifts = np.full((2, 2), np.nan)
        self._areas = np.zeros(2)

    def watch(self, before: Geometries, after: Geometries, reach: Floats, ids: Indices) -> None:
        """Count a batch. `reach` is how far each feature lies outside."""
        transformer, is_outside = self._transformer, reach > 0
        self.features += len(reach)
        self.outside += int(is_outside.sum())
        self._farthest = max(self._farthest, float(reach.max(initial=0)))
        self._ids += np.asarray(ids)[is_outside][: MOST_IDS - len(self._ids)].tolist()
        is_moved = ~is_outside | transformer.keeps_outside
        vertices = slice(None) if is_moved.all() else is_moved[before.runs.each(before.runs.owner)]
        if transformer.shifts_heights and before.runs.has_z.any():
            _widen(self._height_shifts, (after.z() - before.z())[vertices])
        frames = transformer.model.frames
        if not transformer.moves_positions or frames.source.geographic != frames.target.geographic:
            return
        sides = [before, after][:: -1 if transformer.backward else 1]
        source, target = (side.xy() for side in sides)
        source *= frames.unit_ratio
        _widen(self._shifts, lengths(frames.target.on_ground(target - source, target))[vertices])
        if not frames.geographic:
            areas = [_area(*pair, is_moved) for pair in zip(sides, (source, target))]
            self._areas += areas[:: -1 if transformer.backward else 1]

    def result(self, stale_fields: Sequence[str] = ()) -> MovedLayer:
        """The layer's row in the report."""
        before, after = self._areas.tolist()
        return MovedLayer(
            name=self.name,
            count=self.features,
            outside=self.outside,
            farthest=self._farthest,
            outside_ids=tuple(self._ids),
            shifts=_pair(self._shifts),
            height_shifts=_pair(self._height_shifts),
            areas=(before, after) if before else None,
            area_change=after / before - 1 if before else None,
            stale_fields=tuple(stale_fields),
        )


def _widen(extremes: Floats, values: Floats) -> None:
    extremes[:] = (
        np.fmin.reduce(values, initial=extremes[0]),
        np.fmax.reduce(values, initial=extremes[1]),
    )


def _pair(extremes: Floats) -> tuple[float, float] | None:
    return None if np.isnan(extremes[0]) else (float(extremes[0]), float(extremes[1]))


def _area(geometries: Geometries, points: Floats, chosen: Mask) -> float:
    """That of some geometries, by the shoelace formula from the first vertex of each ring."""
    runs, areas = geometries.runs, np.zeros(len(geometries))
    filled = runs.count > 0
    if runs.ring.any():
        firsts = (np.cumsum(runs.count) - runs.count)[filled]
        x, y = (axis - np.repeat(axis[firsts], runs.count[filled]) for axis in points)
        terms = np.append(x[:-1] * y[1:] - x[1:] * y[:-1], 0)
        terms[firsts - 1] = 0  # No edge leads to the next ring, which is NaN if it is skipped.
        doubled = np.add.reduceat(terms, firsts)
        rings = np.where(runs.ring[filled], runs.ring[filled] * np.abs(doubled) / 2, 0)
        areas += np.bincount(runs.owner[filled], rings, len(geometries))
    if not runs.is_point.all() and any(code % 1000 in _CURVED_AREAS for code in geometries.types):
        scaled = geometries.with_values(points)
        for row in np.flatnonzero(chosen & geometries.is_filled).tolist():
            shape = as_ogr(scaled, row)
            areas[row] = shape.GetArea() if shape and shape.GetDimension() == 2 else 0
    return float(areas[chosen].sum())
