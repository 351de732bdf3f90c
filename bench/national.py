"""Draws of real marks from the national sets, scored on the marks that were not drawn."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable

import numpy as np

from shiftfit.core import Fit, fit_surface, fit_transformation
from shiftfit.core.geometry.hull import Hull, distance_outside
from tools.session import SHARED

PAIRS, HEIGHTS = (sorted((SHARED / folder).glob("*.csv")) for folder in ("pairs", "scalar"))
HOLDOUT = {"criterion": "holdout", "min_degree": 1, "max_degree": 4, "blunders": "flag"}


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

    def error(self, **options: Any) -> float:
        """The RMSE of a fit at the unseen marks."""
        return float(np.sqrt((self.errors(self.fit(**options)) ** 2).mean()))

    def error_of(self, predict: Callable[[Draw], np.ndarray]) -> float:
        """The RMSE of a peer at the unseen marks."""
        return float(np.sqrt(((predict(self) - self.truth) ** 2).sum(axis=1).mean()))


def draws(path: Path, count: int, repeats: int, edge: bool = False) -> Iterator[Draw]:
    """Seeded draws, scattered or from the marks nearest the edge. None from too small a set."""
    marks = np.loadtxt(path, delimiter=",", skiprows=1)
    source, target, pool = marks[:, 1:3], marks[:, 3:], np.arange(len(marks))
    if len(marks) < count + 10:
        return
    if edge:
        rim = Hull.around(source.T).outline(500).T
        depth = np.linalg.norm(source[:, None] - rim, axis=2).min(axis=1)
        pool = np.argsort(depth)[: max(len(marks) // 5, int(1.25 * count))]
    rng = np.random.default_rng(count)
    for _ in range(repeats):
        used = rng.choice(pool, count, replace=False)
        rest = np.delete(np.arange(len(marks)), used)
        rest = rest[distance_outside(Hull.around(source[used].T), source[rest].T) == 0]
        if len(rest) >= 3:
            yield Draw(source[used], target[used], source[rest], target[rest])


def design(points: np.ndarray, known: np.ndarray, degree: int) -> np.ndarray:
    """A plain design matrix, normalised over the known points."""
    u, v = ((points - known.mean(axis=0)) / np.ptp(known, axis=0)).T
    return np.array([u**i * v**j for i in range(degree + 1) for j in range(degree + 1 - i)]).T
