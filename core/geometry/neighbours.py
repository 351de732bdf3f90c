"""Finding neighbours, and thinning points, in ways that do not depend on row order."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..arrays import Floats, Indices, blocks, lengths, squares

_TILE = 1500


def squared_distances(a: Floats, b: Floats) -> Floats:
    """From each point of `a` (rows) to each point of `b` (columns)."""
    total = np.subtract.outer(a[0], b[0])
    total *= total
    if len(a) > 1:
        across = np.subtract.outer(a[1], b[1])
        across *= across
        total += across
    return total


def tiles(points: Floats, most: int) -> list[Indices]:
    """Split points into compact groups of at most `most`, by halving along the longer side."""
    done, pending = [], [np.arange(points.shape[1])]
    while pending:
        rows = pending.pop()
        if len(rows) <= most:
            done.append(rows)
            continue
        part = points.take(rows, axis=1)
        along = np.ptp(part, axis=1).argmax()
        # The slant parts points of a regular grid that share a coordinate, whatever their order.
        order = np.argpartition(part[along] + 1e-4 * part[along - 1], len(rows) // 2)
        pending += np.split(rows[order], [len(rows) // 2])
    return done


def nearest(
    points: Floats, rows: Indices, count: int, exact: bool = False
) -> tuple[Indices, Floats]:
    """The `count` nearest other points to each of `rows`, and their distances, (rows, count).

    Unless `exact`, a large set is searched tile by tile, in linear time; a point at a tile's edge
    may then get neighbours that are near but not the nearest.
    """
    place = np.full(points.shape[1], -1)
    place[rows] = np.arange(len(rows))
    found = np.empty((len(rows), count), dtype=np.intp)
    distances = np.empty((len(rows), count))
    whole = exact or len(rows) * points.shape[1] <= 2e6
    for tile in [np.arange(points.shape[1])] if whole else tiles(points, _TILE):
        members, asking = points.take(tile, axis=1), np.flatnonzero(place[tile] >= 0)
        for block in blocks(len(asking), 2**15 // len(tile)):
            own = asking[block]
            table = squared_distances(members[:, own], members)
            lines, answers = np.arange(len(own)), place[tile[own]]
            table[lines, own] = np.inf
            for rank in range(count):
                closest = table.argmin(axis=1)
                found[answers, rank], distances[answers, rank] = (
                    tile[closest],
                    table[lines, closest],
                )
                table[lines, closest] = np.inf
    return found, np.sqrt(distances)


def closest(places: Floats, points: Floats) -> Indices:
    """The nearest of `points` to each of `places`."""
    centre = points.mean(axis=1, keepdims=True)
    places, points = places - centre, points - centre
    half_squares = squares(points) / 2
    found = np.empty(places.shape[1], dtype=np.intp)
    for block in blocks(len(found), 2**15 // points.shape[1]):
        found[block] = (half_squares - places[:, block].T @ points).argmin(axis=1)
    return found


def distance_to_nearest(places: Floats, points: Floats) -> Floats:
    """The distance from each of `places` to the nearest of `points`."""
    return lengths(places - points[:, closest(places, points)])


def groups(labels: Indices) -> Iterator[tuple[int, Indices]]:
    """Each label that occurs, with its rows."""
    order = np.argsort(labels, kind="stable")
    present, starts = np.unique(labels[order], return_index=True)
    return zip(present.tolist(), np.split(order, starts[1:]))


def cells(points: Floats, side: int) -> Indices:
    """Each point's cell in a grid of `side` cells an axis over the points' bounds."""
    cell = np.zeros(points.shape[1], dtype=np.intp)
    for axis in points:
        low, spread = axis.min(), np.ptp(axis)
        cell = cell * side + ((axis - low) * ((side - 1e-6) / (spread or 1))).astype(np.intp)
    return cell


def sort_key(points: Floats) -> Floats:
    """One number a point, which different points hardly ever share, even on a regular grid."""
    return points[0] + 0.7548776662466927 * points[-1]


def sample(points: Floats, most: int) -> Indices:
    """At most `most` rows, evenly taken in the order of position."""
    order = np.argsort(sort_key(points))
    if len(order) <= most:
        return order
    return order[np.linspace(0, len(order) - 1, most).astype(np.intp)]


def thinned(points: Floats, most: int) -> Indices:
    """At most `most` rows, in order, drawn by a hash of the position: faster than `sample`."""
    if points.shape[1] <= most:
        return np.arange(points.shape[1])
    hashes = sort_key(points).view(np.uint64) * np.uint64(0x9E3779B97F4A7C15)  # Fibonacci hashing.
    return np.sort(np.argpartition(hashes, most)[:most])
