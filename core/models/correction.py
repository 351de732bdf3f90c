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
from ..kriging.covariance import SMOOTHNESS, Covariance
from ..kriging.fast_sum import TabulatedSum

_FEW_MARKS = 24  # Up to here the full sum is as fast as the lattice.
_FORMULAS = {0.5: "exp(-t)", 1.5: "(1 + t) * exp(-t)", 2.5: "(1 + t + t^2 / 3) * exp(-t)"}
_FINEST = 1024
_SAFETY = 4  # The shortcut is tried at samples, so it must beat its tolerance by this factor.


def bump(squared_share: Floats) -> Floats:
    """1 at a mark, falling smoothly to 0 at its radius. The argument is (r / radius)²."""
    return np.maximum(1 - squared_share, 0) ** 2


@dataclass(frozen=True, eq=False)
class Correction(Mapping):
    """Σ coefficient C(r) + Σ remainder bump(r / radius) over the marks.

    Distances are taken after x is multiplied by `aspect`. `remainders` are zero for a smooth
    correction. For an exact one they are what the smooth part leaves at each mark, spread as far
    as the nearest other mark: that is exact without solving anything, so it cannot ring.
    `tolerance` is how far, in target units, a shortcut may depart from the full sum.
    """

    TYPE = "correction"
    covariance: Covariance
    aspect: float
    positions: Floats
    weights: Floats
    coefficients: Floats
    remainders: Floats
    tolerance: float

    def __post_init__(self) -> None:
        read_only(self.positions, self.weights, self.coefficients, self.remainders)

    @property
    def exact(self) -> bool:
        """Whether the model is made to pass through the control."""
        return bool(self.remainders.any())

    @property
    def shape(self) -> tuple[int, int]:
        return 2, len(self.coefficients)

    @property
    def detail(self) -> Floats:
        return self.positions

    @property
    def interpolates(self) -> bool:
        return self.exact

    def describe(self, inputs: Names, outputs: Names) -> str:
        x, y = inputs
        lines = [
            f"{', '.join(outputs)} = the sum over every mark j of the model file's correction of",
            f"  coefficient[j] * {_FORMULAS[self.covariance.smoothness]}",
            f"  t = {self.covariance.rate!r} * r",
            f"  r = sqrt(({self.aspect!r} * ({x} - {x}[j]))^2 + ({y} - {y}[j])^2)",
        ]
        if self.exact:
            lines += [
                "and, where r is less than the distance R[j] from mark j to the nearest other:",
                "  remainder[j] * (1 - (r / R[j])^2)^2",
            ]
        return "\n".join(lines)

    def to_json(self) -> Json:
        return {
            **asdict(self.covariance),
            "aspect": self.aspect,
            "tolerance": self.tolerance,
            "positions": self.positions.tolist(),
            "weights": self.weights.tolist(),
            "coefficients": self.coefficients.tolist(),
            "remainders": self.remainders.tolist(),
        }

    @classmethod
    def from_json(cls, section: Json, decode: Decode) -> Correction:
        smoothness, length, noise, aspect, tolerance = (
            number(section, key) for key in ("smoothness", "length", "noise", "aspect", "tolerance")
        )
        is_valid = smoothness in SMOOTHNESS and min(length, noise, aspect) > 0
        require(is_valid, "the covariance is not valid")
        weights = numbers(section, "weights", -1)
        coefficients = numbers(section, "coefficients", -1, len(weights))
        return cls(
            Covariance(smoothness, length, noise),
            aspect,
            numbers(section, "positions", 2, len(weights)),
            weights,
            coefficients,
            numbers(section, "remainders", *coefficients.shape),
            tolerance,
        )

    def flatten(self, points: Floats) -> Floats:
        """Source points in the plane in which distances are measured."""
        return np.subtract(points, self.positions[:, :1], order="C") * [[self.aspect], [1]]

    @cached_property
    def marks(self) -> Floats:
        """The marks in that plane."""
        return self.flatten(self.positions)

    @cached_property
    def _bumps(self) -> RadiusIndex:
        distances = nearest(self.marks, np.arange(len(self.weights)), 1, exact=True)[1]
        return RadiusIndex.of(self.marks, distances[:, 0])

    def __call__(self, points: Floats) -> Floats:
        """The correction, (values, n). A point's result does not depend on the other points."""
        places = self.flatten(points)
        lattice, remainders = self._shortcut
        if lattice is None:
            return self._with_bumps(self._sum(places), places, remainders)
        share = lattice.share(places)
        if (share == 1).all():
            return self._with_bumps(lattice(places), places, remainders)
        total = np.zeros((len(remainders), len(share)))
        for part, weight in ((lattice, share), (self._sum, 1 - share)):
            rows = np.flatnonzero(weight)
            total[:, rows] += weight[rows] * part(places.take(rows, axis=1))
        return self._with_bumps(total, places, remainders)

    def in_full(self, points: Floats) -> Floats:
        """The correction by its definition, without the shortcut."""
        places = self.flatten(points)
        return self._with_bumps(self._sum(places), places, self.remainders)

    def _sum(self, places: Floats) -> Floats:
        total = np.empty((len(self.coefficients), places.shape[1]))
        for block in blocks(places.shape[1], 2**15 // len(self.weights)):
            table = self.covariance.between(places[:, block], self.marks)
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
        """The coarsest lattice that is verified against the full sum, and its remainders.

        It depends on the model alone, so a vertex moves alike in every layer and run. The lattice's
        own error at each mark goes into the remainders, so at the control there is none.
        """
        marks = self.marks
        if len(self.weights) <= _FEW_MARKS:
            return None, self.remainders
        side = min(2 ** math.ceil(math.log2(12 * math.sqrt(len(self.weights)))), _FINEST)
        side = max(side, _FINEST // 8)
        at_marks = self._sum(marks)
        for cells, cap_cells in ((side, 6), (min(2 * side, _FINEST), 10), (_FINEST, 24)):
            lattice = TabulatedSum.of(self.covariance, marks, self.coefficients, cells, cap_cells)
            probes = self._probes(lattice.cap.radius)
            probes = probes[:, lattice.share(probes) > 0]
            gaps = at_marks - lattice(marks)
            worst = max(lengths(gaps).max(), lengths(self._sum(probes) - lattice(probes)).max())
            if worst * _SAFETY <= self.tolerance:
                return lattice, self.remainders + gaps
        return None, self.remainders

    def _probes(self, cap_radius: float) -> Floats:
        """Places all over the hull, and round the marks that weigh most, where errors peak."""
        heaviest = self.marks[:, np.argsort(-lengths(self.coefficients))[:64]]
        turns = np.arange(24) * 2.4
        spiral = np.array([np.cos(turns), np.sin(turns)]) * np.linspace(0.1, 1.4, 24) * cap_radius
        around = (heaviest[:, :, None] + spiral[:, None]).reshape(2, -1)
        return np.concatenate([Hull.around(self.marks).interior_points(1000), around], axis=1)
