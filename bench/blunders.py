"""Blunders that are found among real marks, and sound marks that are lost."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from .measuring import geometric_mean, table
from .national import HEIGHTS, HOLDOUT, PAIRS, Draw, draws

_LAYOUTS = ("scattered", "groups")


def _trial(draw: Draw, rng: np.random.Generator) -> list[float]:
    def planted(points: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        angles = rng.uniform(0, 2 * np.pi, 3)
        return (
            points + np.pad(np.array([np.cos(angles), np.sin(angles)]) * sizes, ((0, 0), (0, 47))).T
        )

    unspoiled = draw.fit()
    clean = draw.rmse(unspoiled)
    spoiled = replace(draw, target=planted(draw.target, clean * rng.uniform(15, 40, 3)))
    astray = replace(draw, source=planted(draw.source, 10 ** rng.uniform(3, 6, 3)))
    fits = spoiled.fit(), astray.fit()
    found = [len({"1", "2", "3"} & set(fit.excluded)) / 3 for fit in fits]
    error = draw.rmse(fits[0])
    return [*found, len(unspoiled.excluded) / 50, error / clean, error / spoiled.error(**HOLDOUT)]


def _lost() -> Iterator[list[object]]:
    for count in (6, 8, 10, 20):
        shares = (
            [
                len(draw.fit().excluded) / count
                for path in PAIRS + HEIGHTS
                for draw in draws(path, count, 30, layout)
            ]
            for layout in _LAYOUTS
        )
        yield [count, *(100 * np.mean(each) for each in shares)]


def main(folder: Path) -> None:
    """Print the tables."""
    rng = np.random.default_rng(0)
    sets = {path.stem: [_trial(draw, rng) for draw in draws(path, 50, 60)] for path in PAIRS}
    sets["all"] = [trial for trials in sets.values() for trial in trials]
    table(
        "Blunders of 15 to 40 times the clean fit's error",
        [
            "Set",
            "found %",
            "found in the source %",
            "clean marks lost %",
            "error / clean",
            "error / holdout",
        ],
        (
            [name, *(100 * np.mean(trials, axis=0)[:3]), *geometric_mean(t[3:] for t in trials)]
            for name, trials in sets.items()
            if trials
        ),
    )
    table("Sound marks that are excluded, %", ["Marks", *_LAYOUTS], _lost())
