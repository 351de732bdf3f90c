"""How well the default chooses its model, on real marks and on a known truth."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from shiftfit.core import fit_transformation

from .measuring import geometric_mean, table
from .national import HEIGHTS, HOLDOUT, PAIRS, Draw, draws

CONTROL = [(count, "scattered") for count in (6, 8, 10, 20, 50, 150)] + [(40, "edge")]
RIVALS = {"holdout": HOLDOUT, "KIND=polynomial": {"kind": "polynomial"}}
_REPEATS = 60


def choice(paths: Sequence[Path], rivals: Sequence[str]) -> Iterator[list[object]]:
    """Each rival's error over that of the default."""

    def ratios(draw: Draw) -> np.ndarray:
        return np.array([draw.error(**RIVALS[rival]) for rival in rivals]) / draw.error()

    for count, layout in CONTROL:
        sets = [[*map(ratios, draws(path, count, _REPEATS, layout))] for path in paths]
        means = geometric_mean(map(geometric_mean, filter(None, sets)))
        yield [f"{count} {'round the edge' if layout == 'edge' else layout}", *means]


def true_helmert() -> Iterator[list[object]]:
    """How often made-up Helmert control with 1 cm of noise keeps its shape, and loses a mark."""
    rng = np.random.default_rng(0)
    for count in (5, 6, 8, 10, 12):
        fits = []
        for _ in range(200):
            source = rng.uniform(0, 1000, (count, 2))
            moved = (source @ [1, 1j]) * 1.0001 * np.exp(0.3j) + 5000
            target = np.c_[moved.real, moved.imag] + rng.normal(0, 0.01, source.shape)
            fits.append(fit_transformation(source, target))
        kept = np.mean([fit.model.name in ("helmert", "rigid") for fit in fits])
        yield [count, 100 * kept, 100 * np.mean([len(fit.excluded) for fit in fits]) / count]


def main(folder: Path) -> None:
    """Print the tables."""
    title = "each rival's error over that of the default"
    table(f"Transformations: {title}", ["Marks", *RIVALS], choice(PAIRS, [*RIVALS]))
    table(f"Height surfaces: {title}", ["Marks", "holdout"], choice(HEIGHTS, ["holdout"]))
    table("True Helmert control", ["Marks", "Helmert or rigid %", "excluded %"], true_helmert())
