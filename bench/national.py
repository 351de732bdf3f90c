"""Draws of real marks from the national sets, scored on the marks that were not drawn."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable

import numpy as np

from shiftfit.core import Fit, fit_surface, fit_transformation
from shiftfit.core.geometry.hull import Hull, distance_outside
from shiftfit.core.geometry.neighbours import distance_to_nearest
from tools.session import SHARED

PAIRS, HEIGHTS = (sorted((SHARED / folder).glob("*.csv")) for folder in ("pairs", "scalar"))
HOLDOUT = {
    "criterion": "holdout",
    "kind": "polynomial",
    "max_degree": 4,
    "blunders": "flag",
    "min_degree": 1,
}
LOCAL = 400


@dataclass(frozen=True)
class Draw:
    """Control, and the unseen marks inside its hull. Targets are (n, values)."""

    source: np.ndarray
    target: np.ndarray
    places: np.ndarray
    truth: np.ndarray

    def fit(self, **options: Any) -> Fit:
        """Fit the control."""
        fitter = fit_transformation if self.target.shape[1] == 2 else fit_surface
        return fitter(self.source, self.target, **options)

    def errors(self, fit: Fit) -> np.ndarray:
        """The length of the error at each unseen mark."""
        return np.linalg.norm(fit.model.formula(self.places.T).T - self.truth, axis=1)

    def rmse(self, fit: Fit) -> float:
        """The RMSE of a fit at the unseen marks."""
        return float(np.sqrt((self.errors(fit) ** 2).mean()))

    def error(self, **options: Any) -> float:
        """The RMSE at the unseen marks of the fit with some options."""
        return self.rmse(self.fit(**options))

    def error_of(self, predict: Callable[[Draw], np.ndarray]) -> float:
        """The RMSE of a peer at the unseen marks."""
        return float(np.sqrt(((predict(self) - self.truth) ** 2).sum(axis=1).mean()))


def draws(path: Path, count: int, repeats: int, layout: str = "scattered") -> Iterator[Draw]:
    """Seeded draws: 'scattered', round the 'edge', or in three or four tight 'groups'.

    Every other draw is local: it keeps to the 400 marks nearest to a random one. A set that is
    too small gives none.
    """
    table = np.loadtxt(path, delimiter=",", skiprows=1)
    if len(table) < count + 10:
        return
    rng = np.random.default_rng(count)
    for repeat in range(repeats):
        marks = table
        if repeat % 2:
            marks = table[_by_distance(table[:, 1:3], rng.choice(table[:, 1:3]))[:LOCAL]]
        source, target = marks[:, 1:3], marks[:, 3:]
        used = rng.choice(_POOLS[layout](source, count, rng), count, replace=False)
        rest = np.delete(np.arange(len(marks)), used)
        rest = rest[distance_outside(Hull.around(source[used].T), source[rest].T) == 0]
        if len(rest) >= 3:
            yield Draw(source[used], target[used], source[rest], target[rest])


def _by_distance(points: np.ndarray, centre: np.ndarray) -> np.ndarray:
    return np.argsort(((points - centre) ** 2).sum(axis=1))


def _near_the_edge(points: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    depth = distance_to_nearest(points.T, Hull.around(points.T).outline(500))
    return np.argsort(depth)[: max(len(points) // 5, int(1.25 * count))]


def _in_groups(points: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    centres = rng.choice(points, rng.integers(3, 5), replace=False)
    ranks = np.array([_by_distance(points, centre).argsort() for centre in centres])
    return ranks.min(axis=0).argsort(kind="stable")[:count]


_POOLS = {
    "scattered": lambda points, count, rng: np.arange(len(points)),
    "edge": _near_the_edge,
    "groups": _in_groups,
}


def design(points: np.ndarray, known: np.ndarray, degree: int) -> np.ndarray:
    """A plain design matrix, normalised over the known points."""
    u, v = ((points - known.mean(axis=0)) / np.ptp(known, axis=0)).T
    return np.array([u**i * v**j for i in range(degree + 1) for j in range(degree + 1 - i)]).T
