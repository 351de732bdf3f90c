"""Which marks reach which points, for terms that are zero beyond some radius."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Indices, blocks, expand

_SIDE = 256
_MOST_PAIRS = 2**20


@dataclass(frozen=True, eq=False)
class RadiusIndex:
    """A grid whose cells list the marks that may reach into them."""

    marks: Floats
    radii: Floats
    corner: Floats
    cell_size: Floats
    starts: Indices
    members: Indices

    @classmethod
    def of(cls, marks: Floats, radii: Floats) -> RadiusIndex:
        """Index (2, n) marks, each with its radius."""
        corner = (marks - radii).min(axis=1, keepdims=True)
        cell_size = ((marks + radii).max(axis=1, keepdims=True) - corner) / _SIDE
        low, high = (_cell(marks + side * radii, corner, cell_size) for side in (-1, 1))
        width, height = high - low + 1
        owner = np.repeat(np.arange(len(radii)), width)
        cells = expand(expand(low[0], width) * _SIDE + low[1, owner], height[owner])
        members = np.repeat(owner, height[owner])[np.argsort(cells, kind="stable")]
        starts = np.concatenate([[0], np.cumsum(np.bincount(cells, minlength=_SIDE**2))])
        return cls(marks, radii, corner, cell_size, starts, members)

    def pairs(self, points: Floats) -> Iterator[tuple[Indices, Indices, Floats]]:
        """Batches of (point, mark, squared distance). A point's marks come in one fixed order."""
        x, y = _cell(points, self.corner, self.cell_size)
        cell = x * _SIDE + y
        starts = self.starts[cell]
        counts = self.starts[cell + 1] - starts
        for block in blocks(len(cell), _MOST_PAIRS // int(counts.max(initial=1))):
            point = np.repeat(np.arange(block.start, block.stop), counts[block])
            mark = self.members[expand(starts[block], counts[block])]
            dx, dy = points.take(point, axis=1) - self.marks.take(mark, axis=1)
            squared = dx * dx + dy * dy
            near = np.flatnonzero(squared < self.radii[mark] ** 2)
            yield point[near], mark[near], squared[near]


def _cell(points: Floats, corner: Floats, cell_size: Floats) -> Indices:
    return ((points - corner) / cell_size).clip(0, _SIDE - 1).astype(np.intp)
