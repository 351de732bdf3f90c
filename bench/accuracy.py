"""How well the default chooses the degree."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from .measuring import geometric_mean, table
from .national import HOLDOUT, PAIRS, Draw, design, draws


def _fixed(draw: Draw, degree: int) -> np.ndarray:
    solution = np.linalg.lstsq(design(draw.source, draw.source, degree), draw.target, rcond=None)
    return design(draw.places, draw.source, degree) @ solution[0]


def _ratios(draw: Draw) -> np.ndarray:
    fixed = [draw.error_of(partial(_fixed, degree=degree)) for degree in (2, 3)]
    return np.array([draw.error(**HOLDOUT), *fixed, draw.error(criterion="loo")]) / draw.error()


def _rows() -> Iterator[list[object]]:
    for edge in (False, True):
        for count in (20, 50, 150):
            sets = [
                [*map(_ratios, draws(path, count, 60, "edge" if edge else "scattered"))]
                for path in PAIRS
            ]
            means = geometric_mean(map(geometric_mean, filter(None, sets)))
            yield [f"{count} {'round the edge' if edge else 'scattered'}", *means]


def main(folder: Path) -> None:
    """Print the table."""
    header = ["Control", "holdout", "degree 2", "degree 3", "loo"]
    table("Choice of degree: each rival's error over that of auto", header, _rows())
