"""Finding where a transformation takes two places to one.

It does so where the determinant of its Jacobian changes sign, and where the image of the hull's
edge winds twice round a place, as it does about a zero of a conformal polynomial's derivative.
"""

from __future__ import annotations

import numpy as np
from shapely.ops import polygonize, unary_union

from ..arrays import Floats, from_complex, to_complex
from ..geometry.hull import Hull, distance_outside, line_through
from ..geometry.mapping import Function, Mapping, determinant, jacobian
from ..geometry.neighbours import cells, nearest

_FEW_PROBES, _PROBES = 150, 20_000
_EVEN = 0.7  # A smooth mapping whose scale of areas stays above this share of its greatest is safe.
_STEP = 1e-6  # Of the hull's size, for differences.


def has_folds(mapping: Mapping, hull: Hull) -> bool:
    """Whether a transformation takes two places to one, or meets its horizon, inside a hull."""
    if _is_plainly_sound(mapping, hull):
        return False
    return bool(_folded_probes(mapping, hull)[1].size or _covered_twice(mapping, hull))


def folded_images(mapping: Mapping, hull: Hull) -> list[Hull]:
    """Hulls round the targets that have more than one source inside a hull."""
    if _is_plainly_sound(mapping, hull):
        return []
    probes, reach = _folded_probes(mapping, hull)
    patch = cells(np.concatenate([probes, hull.vertices], axis=1), 32)[: len(reach)]
    corners = np.array([[1, 1, -1, -1, 0], [1, -1, 1, -1, 0]])[:, None] * 1.5
    patches = probes[:, :, None] + corners * reach[:, None]
    images = (mapping(patches[:, patch == number].reshape(2, -1)) for number in np.unique(patch))
    # The crest of a fold lies between the probes, a little past their images.
    folds = [Hull.around(image, 0.1 * np.ptp(image, axis=1).max()) for image in images]
    return folds + _covered_twice(mapping, hull)


def area_scale(function: Function, points: Floats, hull: Hull) -> Floats:
    """The signed factor by which a transformation over a hull changes areas at some points."""
    return determinant(jacobian(function, points, _STEP * hull.size))


def _is_plainly_sound(mapping: Mapping, hull: Hull) -> bool:
    if mapping.is_affine:
        return True
    scales = area_scale(mapping, _spread_over(hull, _FEW_PROBES), hull)
    least = (scales * np.sign(scales.sum())).min()
    return bool(least > _EVEN * np.abs(scales).max() and not mapping.detail.size)


def _covered_twice(mapping: Mapping, hull: Hull) -> list[Hull]:
    """Hulls round the loops of the edge's image."""
    edge = mapping(hull.outline(_PROBES // 10))
    line = line_through(edge)
    if line.is_simple:
        return []
    loops = []
    for face in polygonize(unary_union(line)):
        spokes = to_complex(edge) - complex(*face.representative_point().coords[0])
        if abs(np.angle(np.roll(spokes, -1) * spokes.conj()).sum()) > 3 * np.pi:
            ring = np.asarray(face.exterior.coords).T
            loops.append(Hull.around(ring, 1e-3 * np.ptp(ring, axis=1).max()))
    return loops


def _folded_probes(mapping: Mapping, hull: Hull) -> tuple[Floats, Floats]:
    """The probes that are turned over, and how far round each the fold may reach."""
    spacing = max((hull.area / _PROBES) ** 0.5, hull.size / _PROBES)
    probes = _spread_over(hull, _PROBES)
    reach = np.full(probes.shape[1], spacing)
    if mapping.detail.size:
        close, close_reach = _between_close_marks(mapping.detail, 4 * spacing)
        inside = distance_outside(hull, close) == 0
        probes = np.concatenate([probes, close[:, inside]], axis=1)
        reach = np.concatenate([reach, close_reach[inside]])
    scales = area_scale(mapping, probes, hull)
    folded = ~(scales * np.sign(np.nansum(scales)) > 0)
    return probes[:, folded], reach[folded]


def _spread_over(hull: Hull, count: int) -> Floats:
    edge = hull.outline(max(count // 10, 50))
    return np.concatenate([hull.interior_points(count), edge, hull.vertices], axis=1)


def _between_close_marks(marks: Floats, closer_than: float) -> tuple[Floats, Floats]:
    """Close marks with different shifts can fold a patch far smaller than the probes' spacing."""
    neighbours = nearest(marks, np.arange(marks.shape[1]), 1)[0][:, 0]
    towards = to_complex(marks[:, neighbours] - marks)
    close = np.flatnonzero(np.abs(towards) < closer_than)
    ring = 0.55 * np.exp(2j * np.pi * np.arange(12) / 12)
    around = to_complex(marks[:, close])[:, None] + towards[close, None] * ring
    return from_complex(around.ravel()), np.repeat(np.abs(towards[close]) / 2, len(ring))
