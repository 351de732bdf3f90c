"""The projective transformation of a plane that is seen at a slant: (U, V) = (p, q) / w.

p, q and w are linear in the normalised source (u, v), and (U, V) is the normalised target.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Floats, read_only
from ..json_fields import Json, numbers, require
from .mapping import Decode, Mapping, Names
from .polynomial import Basis, written_out

_POWERS = ((1, 0), (0, 1), (0, 0))


@dataclass(frozen=True, eq=False)
class Projective(Mapping):
    """`matrix` takes (u, v, 1) to (p, q, w). Past the horizon, where w ≤ 0, results are NaN."""

    TYPE = "projective"
    source: Basis
    target: Basis
    matrix: Floats

    def __post_init__(self) -> None:
        read_only(self.matrix)

    @property
    def shape(self) -> tuple[int, int]:
        return 2, 2

    def __call__(self, points: Floats) -> Floats:
        u, v = self.source.normalise(points)
        p, q, w = (a * u + b * v + c for a, b, c in self.matrix.tolist())
        w[w <= 0] = np.nan
        return np.array([p / w, q / w]) * self.target.scale + self.target.centre

    @cached_property
    def exact_inverse(self) -> Projective | None:
        if not np.linalg.det(self.matrix):
            return None
        return Projective(self.target, self.source, np.asarray(np.linalg.inv(self.matrix), float))

    @property
    def horizon(self) -> tuple[float, float, float]:
        slope = self.matrix[2, :2] / self.matrix[2, 2] / self.source.scale[:, 0]
        return float(slope[0]), float(slope[1]), float(1 - slope @ self.source.centre[:, 0])

    def describe(self, inputs: Names, outputs: Names) -> str:
        rows = zip("pqw", self.matrix.tolist())
        ends = zip(
            outputs, self.target.centre[:, 0].tolist(), self.target.scale[:, 0].tolist(), "pq"
        )
        return "\n\n".join(
            [
                self.source.describe(inputs, "uv"),
                *(written_out(name, row, _POWERS, "uv") for name, row in rows),
                "\n".join(f"{name} = {at!r} + {by!r} * {top} / w" for name, at, by, top in ends),
            ]
        )

    def to_json(self) -> Json:
        sides = {"source": self.source.to_json(), "target": self.target.to_json()}
        return {**sides, "matrix": self.matrix.tolist()}

    @classmethod
    def from_json(cls, section: Json, decode: Decode) -> Projective:
        source, target = (Basis.from_json(section[side]) for side in ("source", "target"))
        require(source.axes == target.axes == 2, "a normalisation is not valid")
        return cls(source, target, numbers(section, "matrix", 3, 3))
