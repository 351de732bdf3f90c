"""A triangulation of the hull, refined until it follows a model."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import cast

import numpy as np

from ..core.arrays import Floats, Indices, Mask, blocks, squares
from ..core.geometry.hull import Hull, line_through
from .job import Job, TooLargeError

MOST_VERTICES = 130_000

# Barycentric places at which a triangle is tried: on its edges, inside, and near its corners.
_TRIED = (
    np.array(
        [
            np.roll(weights, turn)
            for weights in ([4, 4, 0], [2, 6, 0], [6, 2, 0], [6, 1, 1])
            for turn in range(3)
        ]
        + [[8 / 3] * 3]
    )
    / 8
)
_SAFETY = 0.85  # Between those places, a triangle can stray a little more.


def too_fine(job: Job) -> TooLargeError:
    """The refusal of a file that older PROJ could not read."""
    return TooLargeError(
        f"Following the model to {job.tolerance:.3g} {job.unit} takes a tinshift file of over "
        "10 MiB, which PROJ 9.1 cannot read. Give a larger TOLERANCE."
    )


def triangulate(parts: Sequence[Job]) -> tuple[Floats, Indices]:
    """The (2, n) vertices, rounded to keep the file short, and the (m, 3) triangles.

    The parts, such as a site's positions and heights, have one hull.
    """
    job, hull = parts[0], cast(Hull, parts[0].model.hull)
    decimals = -math.floor(math.log10(max(1e-9 * hull.size, hull.tolerance / 10)))
    # The margin keeps the edge of the hull inside, however the vertices on it are rounded.
    outer = Hull.around(Hull.around(hull.vertices, 10 * 10.0**-decimals).vertices.round(decimals))
    detail = np.hstack([part.model.mapping.detail for part in parts]).round(decimals)
    vertices, pending = _start(outer, detail)
    values, done = [part.model.formula(vertices) for part in parts], pending[:0]
    while True:
        strays = [_strays(part, vertices, own, pending) for part, own in zip(parts, values)]
        bad = np.any(strays, axis=0)
        if not bad.any():
            return vertices, np.concatenate([done, pending])
        edges = np.unique(_edge_keys(_longest_first(vertices, pending[bad]))[:, 0])
        middles = ((vertices[:, edges >> 32] + vertices[:, edges & 0xFFFFFFFF]) / 2).round(decimals)
        if vertices.shape[1] + len(edges) > MOST_VERTICES:
            raise too_fine(job)
        first = vertices.shape[1]
        vertices = np.hstack([vertices, middles])
        values = [np.hstack([own, p.model.formula(middles)]) for p, own in zip(parts, values)]
        done, pending = _split(vertices, np.concatenate([done, pending]), edges, first)


def _start(outer: Hull, marks: Floats) -> tuple[Floats, Indices]:
    """The Delaunay triangles of the corners and the marks, where a correction bends most."""
    from shapely.ops import triangulate as delaunay

    # GEOS may leave out slivers along the edge, so marks stay clear of it and the area is checked.
    centre = outer.vertices.mean(axis=1, keepdims=True)
    inner = Hull(centre + 0.99 * (outer.vertices - centre))
    points = np.hstack([outer.vertices, marks[:, inner.surely_contains(marks)]])
    place = {point: index for index, point in enumerate(map(tuple, points.T.tolist()))}
    shapes = delaunay(line_through(points))
    if math.isclose(sum(shape.area for shape in shapes), outer.area, rel_tol=1e-11):
        return points, np.array([[place[c] for c in shape.exterior.coords[:3]] for shape in shapes])
    count = outer.vertices.shape[1]
    return outer.vertices, np.array([[0, i, i + 1] for i in range(1, count - 1)])


def _strays(job: Job, vertices: Floats, values: Floats, triangles: Indices) -> Mask:
    bad = np.empty(len(triangles), dtype=bool)
    for block in blocks(len(triangles), 2000):
        job.progress(0.8 * vertices.shape[1] / MOST_VERTICES)
        places, planes = (
            (a[:, triangles[block]] @ _TRIED.T).reshape(len(a), -1) for a in (vertices, values)
        )
        errors = job.distances(planes, job.model.formula(places)).reshape(-1, len(_TRIED))
        bad[block] = errors.max(axis=1) > _SAFETY * job.tolerance
    return bad


def _edge_keys(triangles: Indices) -> Indices:
    """A number for the edge from each corner to the next, the same from either side."""
    following = np.roll(triangles, -1, axis=1)
    return np.minimum(triangles, following).astype(np.int64) << 32 | np.maximum(
        triangles, following
    )


def _longest_first(vertices: Floats, triangles: Indices, among: Mask | bool = True) -> Indices:
    """Turn each triangle so that its longest edge, of those in `among`, is its first."""
    edges = vertices[:, np.roll(triangles, -1, axis=1)] - vertices[:, triangles]
    longest = (squares(edges.reshape(2, -1)).reshape(-1, 3) * among).argmax(axis=1)
    return np.take_along_axis(triangles, (longest[:, None] + np.arange(3)) % 3, axis=1)


def _split(
    vertices: Floats, triangles: Indices, edges: Indices, first: int
) -> tuple[Indices, Indices]:
    """Halve the sorted `edges` on both their sides, so no crack opens. Returns (untouched, new)."""
    rounds = []
    while len(triangles):
        marked = np.isin(_edge_keys(triangles), edges)
        hit = marked.any(axis=1)
        rounds.append(triangles[~hit])
        turned = _longest_first(vertices, triangles[hit], marked[hit])
        a, b, c = turned.T
        middle = first + np.searchsorted(edges, _edge_keys(turned)[:, 0])
        triangles = np.concatenate([np.array([a, middle, c]).T, np.array([middle, b, c]).T])
    return rounds[0], np.concatenate(rounds[1:])
