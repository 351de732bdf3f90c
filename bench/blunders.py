"""Three blunders among 50 real marks."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import numpy as np

from .measuring import geometric_mean, table
from .national import HOLDOUT, PAIRS, Draw, draws


def _trial(draw: Draw, rng: np.random.Generator) -> list[float]:
    def planted(points: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        angles = rng.uniform(0, 2 * np.pi, 3)
        return (
            points + np.pad(np.array([np.cos(angles), np.sin(angles)]) * sizes, ((0, 0), (0, 47))).T
        )

    clean = draw.error()
    spoiled = replace(draw, target=planted(draw.target, clean * rng.uniform(15, 40, 3)))
    astray = replace(draw, source=planted(draw.source, 10 ** rng.uniform(3, 6, 3)))
    found = [len({"1", "2", "3"} & set(each.fit().excluded)) / 3 for each in (spoiled, astray)]
    error = spoiled.error()
    return [*found, len(draw.fit().excluded) / 50, error / clean, error / spoiled.error(**HOLDOUT)]


def main(folder: Path) -> None:
    """Print the table."""
    rng = np.random.default_rng(0)
    sets = {path.stem: [_trial(draw, rng) for draw in draws(path, 50, 200)] for path in PAIRS}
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
