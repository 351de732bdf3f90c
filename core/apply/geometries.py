"""Applying a model to geometries. Every route that moves features comes through here."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Callable

import numpy as np

from ..arrays import Floats, Indices, lengths
from ..errors import ShiftFitError
from .transformer import Transformer
from .wkb import Geometries

_MOST_HALVINGS = 14  # Of one edge, which then has 16,384 vertices.
_MOST_ADDED_VERTICES = 3e6  # To one batch, which then needs about 1 GB.
_ROUNDING_STEPS = 64  # A model's arithmetic is this many steps of a float from exact, at worst.
_BETWEEN_SAMPLES = 0.9  # An edge is tested at three places, and can stray more between them.
_ROUNDED_TO = 1e-4  # Of a coordinate's size, and at most one unit: a field may round it so much.


def move(geometries: Geometries, transformer: Transformer) -> tuple[Geometries, Floats]:
    """The moved geometries, and how far each reaches past the hull plus buffer.

    Unless the transformer keeps what is outside, the results of such features are void.
    """
    runs = geometries.runs
    if not transformer.moves_positions and (~runs.has_z & (runs.count > 0)).any():
        raise ShiftFitError(
            "The model is a surface, which shifts heights, but the layer has geometries "
            "without Z. Give them heights with 'Set Z value', or choose a transformation."
        )
    if transformer.densify:
        geometries = _densified(geometries, transformer, transformer.densify)
    reach, vertices = np.zeros(len(geometries)), _vertices(geometries, transformer)

    def moved(block: slice) -> Floats:
        values, distance = apply_to_known(vertices(block), transformer)
        if distance.any():
            out = np.flatnonzero(distance)
            owners = np.searchsorted(geometries.offsets, geometries.places[block][out], "right") - 1
            np.maximum.at(reach, owners, distance[out])
        return values

    return geometries.with_values_from(moved), reach


def positions(geometries: Geometries) -> Floats:
    """The x, y and z of each geometry that is one point, (3, n); otherwise NaN."""
    runs, found = geometries.runs, np.full((3, len(geometries)), np.nan)
    is_single = np.bincount(runs.owner, runs.count, len(geometries)) == 1
    chosen = runs.is_point & is_single[runs.owner]
    if chosen.any():
        found[:, runs.owner[chosen]] = geometries.xyz()[:, runs.each(chosen)]
    return found


def coordinate_fields(columns: Mapping[str, Floats], xy: Floats) -> list[str]:
    """The columns that hold the x or the y of most of the points `xy`, perhaps rounded."""
    slack = np.minimum(_ROUNDED_TO * np.abs(xy), 1)
    return [
        name
        for name, values in columns.items()
        if (
            2 * (np.abs(values - xy) < slack).sum(axis=1) > (~np.isnan(values + xy)).sum(axis=1)
        ).any()
    ]


def _vertices(geometries: Geometries, transformer: Transformer) -> Callable[[slice], Floats]:
    """The reader of vertices, with their heights if those are to be shifted."""
    needs_heights = transformer.shifts_heights and geometries.runs.has_z.any()
    return geometries.xyz if needs_heights else geometries.xy


def apply_to_known(points: Floats, transformer: Transformer) -> tuple[Floats, Floats]:
    """As `Transformer.apply`, but NaN, which is how WKB writes an empty point, stays NaN."""
    filled = ~(np.isnan(points[0]) & np.isnan(points[1]))
    if filled.all() and filled.size:
        return transformer.apply(points)
    values, distance = points.copy(), np.zeros(len(filled))
    if filled.any():
        values[:, filled], distance[filled] = transformer.apply(points[:, filled])
    return values, distance


def _densified(geometries: Geometries, transformer: Transformer, tolerance: float) -> Geometries:
    """Halve the edges that stray too far from their true images, until none does.

    A halving cuts the stray of a smooth curve to a quarter, so an edge that strays by s needs about
    sqrt(s / tolerance) vertices. That tells at once whether the tolerance can be met.
    """
    for _ in range(_MOST_HALVINGS):
        first, strays, rounding = _strays(geometries, transformer)
        is_bent = strays > _BETWEEN_SAMPLES * tolerance
        if not is_bent.any():
            return geometries
        needed = np.sqrt(strays[is_bent]) / np.sqrt(tolerance)
        is_too_many = needed.max() > 2**_MOST_HALVINGS or needed.sum() > _MOST_ADDED_VERTICES
        if tolerance < rounding or is_too_many:
            break
        geometries = geometries.with_midpoints(first[is_bent])
    raise ShiftFitError(
        f"DENSIFY ({tolerance:g}) is too fine: the edges would need too many vertices. Give a "
        "larger tolerance, such as the accuracy of the model."
    )


def _strays(geometries: Geometries, transformer: Transformer) -> tuple[Indices, Floats, float]:
    """Each straight edge's first vertex, how far its image strays, and the rounding in that.

    The figure is the same from either end, so neighbours split their shared edge alike.
    """
    runs, points = geometries.runs, _vertices(geometries, transformer)(slice(None))
    starts_edge = runs.each(runs.straight)
    starts_edge[np.cumsum(runs.count)[runs.count > 0] - 1] = False
    first = np.flatnonzero(starts_edge)
    values = apply_to_known(points, transformer)[0]

    def quarters(a: Floats, b: Floats) -> tuple[Floats, ...]:
        middle = (a + b) / 2
        return (a + middle) / 2, middle, (middle + b) / 2

    along = quarters(points[:, first], points[:, first + 1])
    chords = quarters(values[:, first], values[:, first + 1])
    gaps = (apply_to_known(place, transformer)[0] - chord for place, chord in zip(along, chords))
    strays = np.max([lengths(np.nan_to_num(gap)) for gap in gaps], axis=0)
    largest = np.abs(np.nan_to_num(values if transformer.moves_positions else values[2:]))
    return first, strays, float(_ROUNDING_STEPS * np.spacing(largest.max(initial=0)))
