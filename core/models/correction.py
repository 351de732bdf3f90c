"""The correction that a model adds to its trend, and how it is evaluated."""

from __future__ import annotations

import math
from dataclasses import asdict, dataclass
from functools import cached_property

import numpy as np

from ..arrays import Floats, blocks, lengths, read_only
from ..geometry.hull import Hull
from ..geometry.mapping import Decode, Mapping, Names
from ..geometry.neighbours import nearest
from ..geometry.radius_index import RadiusIndex
from ..json_fields import Json, number, numbers, require
from ..kriging.covariance import FORMULAS, Covariance, bump
from ..kriging.fast_sum import TabulatedSum

_FEW_MARKS = 24  # Up to here the full sum is as fast as the table.
_FINEST = 1024  # Cells along a side.
_SAFETY = 4  # The shortcut is tried at samples, so it must beat its tolerance by this factor.


@dataclass(frozen=True, eq=False)
class Correction(Mapping):
    """Σ coefficient C(r) + Σ remainder bump(r / radius) over the marks.

    `remainders` are zero for a smooth correction. For an exact one they are what the smooth part
    leaves at each mark, spread as far as the nearest other mark. That needs no system to be
    solved, so it cannot overshoot.
    `tolerance` is how far, in target units, a shortcut may depart from the full sum.
    """

    TYPE = "correction"
    covariance: Covariance
    positions: Floats
    coefficients: Floats
    remainders: Floats
    tolerance: float

    def __post_init__(self) -> None:
        read_only(self.positions, self.coefficients, self.remainders)

    @property
    def shape(self) -> tuple[int, int]:
        return 2, len(self.coefficients)

    @property
    def detail(self) -> Floats:
        return self.positions

    @property
    def interpolates(self) -> bool:
        return bool(self.remainders.any())

    def describe(self, inputs: Names, outputs: Names) -> str:
        x, y = inputs
        lines = [
            f"{', '.join(outputs)} = the sum over every mark j of the model file's correction of",
            f"  coefficient[j] * {FORMULAS[self.covariance.smoothness]}",
            f"  t = {self.covariance.rate!r} * r",
            f"  r = sqrt(({x} - {x}[j])^2 + ({y} - {y}[j])^2)",
        ]
        if self.interpolates:
            lines += [
                "and, where r is less than the distance R[j] from mark j to the nearest other:",
                "  remainder[j] * (1 - (r / R[j])^2)^2",
            ]
        return "\n".join(lines)

    def to_json(self) -> Json:
        return {
            **asdict(self.covariance),
            "tolerance": self.tolerance,
            "positions": self.positions.tolist(),
            "coefficients": self.coefficients.tolist(),
            "remainders": self.remainders.tolist(),
        }

    @classmethod
    def from_json(cls, section: Json, decode: Decode) -> Correction:
        smoothness, length = number(section, "smoothness"), number(section, "length")
        require(smoothness in FORMULAS and length > 0, "the covariance is not valid")
        positions = numbers(section, "positions", 2, -1)
        coefficients = numbers(section, "coefficients", -1, positions.shape[1])
        remainders = numbers(section, "remainders", *coefficients.shape)
        covariance, tolerance = Covariance(smoothness, length), number(section, "tolerance")
        return cls(covariance, positions, coefficients, remainders, tolerance)

    @property
    def _count(self) -> int:
        return self.positions.shape[1]

    def _from_first_mark(self, points: Floats) -> Floats:
        return np.subtract(points, self.positions[:, :1], order="C")

    @cached_property
    def _marks(self) -> Floats:
        return self._from_first_mark(self.positions)

    @cached_property
    def _bumps(self) -> RadiusIndex:
        distances = nearest(self._marks, np.arange(self._count), 1, exact=True)[1]
        return RadiusIndex.of(self._marks, distances[:, 0])

    def __call__(self, points: Floats) -> Floats:
        places = self._from_first_mark(points)
        table, remainders = self._shortcut
        if table is None:
            return self._with_bumps(self._sum(places), places, remainders)
        share = table.share(places)
        if (share == 1).all():
            return self._with_bumps(table(places), places, remainders)
        total = np.zeros((len(remainders), len(share)))
        for part, weight in ((table, share), (self._sum, 1 - share)):
            rows = np.flatnonzero(weight)
            total[:, rows] += weight[rows] * part(places.take(rows, axis=1))
        return self._with_bumps(total, places, remainders)

    def in_full(self, points: Floats) -> Floats:
        """The correction by its definition, without the shortcut."""
        places = self._from_first_mark(points)
        return self._with_bumps(self._sum(places), places, self.remainders)

    def _sum(self, places: Floats) -> Floats:
        total = np.empty((len(self.coefficients), places.shape[1]))
        for block in blocks(places.shape[1], 2**15 // self._count):
            table = self.covariance.between(places[:, block], self._marks)
            # Not a matrix product, whose rounding depends on a point's place in the batch.
            total[:, block] = (table * self.coefficients[:, None]).sum(axis=2)
        return total

    def _with_bumps(self, total: Floats, places: Floats, remainders: Floats) -> Floats:
        if remainders.any():
            for point, mark, squared in self._bumps.pairs(places):
                height = bump(squared / self._bumps.radii[mark] ** 2)
                for row, remainder in zip(total, remainders):
                    row += np.bincount(point, height * remainder[mark], len(row))
        return total

    @cached_property
    def _shortcut(self) -> tuple[TabulatedSum | None, Floats]:
        """The coarsest table that is verified against the full sum, and its remainders.

        It depends on the model alone, so a vertex moves alike in every layer and run. The table's
        own error at each mark goes into the remainders, so at the control there is none.
        """
        marks = self._marks
        if self._count <= _FEW_MARKS:
            return None, self.remainders
        side = min(2 ** math.ceil(math.log2(12 * math.sqrt(self._count))), _FINEST)
        side = max(side, _FINEST // 8)
        at_marks = self._sum(marks)
        for cells, cap_cells in ((side, 6), (min(2 * side, _FINEST), 10), (_FINEST, 24)):
            table = TabulatedSum.of(self.covariance, marks, self.coefficients, cells, cap_cells)
            probes = self._probes(table.cap.radius)
            probes = probes[:, table.share(probes) > 0]
            gaps = at_marks - table(marks)
            worst = max(lengths(gaps).max(), lengths(self._sum(probes) - table(probes)).max())
            if worst * _SAFETY <= self.tolerance:
                return table, self.remainders + gaps
        return None, self.remainders

    def _probes(self, cap_radius: float) -> Floats:
        """Places all over the hull, and round the marks that weigh most, where errors peak."""
        heaviest = self._marks[:, np.argsort(-lengths(self.coefficients))[:64]]
        turns = np.arange(24) * 2.4
        spiral = np.array([np.cos(turns), np.sin(turns)]) * np.linspace(0.1, 1.4, 24) * cap_radius
        around = (heaviest[:, :, None] + spiral[:, None]).reshape(2, -1)
        return np.concatenate([Hull.around(self._marks).interior_points(1000), around], axis=1)
