"""The inverse of a million points, against the forward direction."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from shiftfit.core import fit_transformation

from . import sites
from .measuring import race, table

_FITS = (
    {"kind": "helmert"},
    {"min_degree": 2, "max_degree": 2},
    {"min_degree": 3, "max_degree": 3},
    {"min_degree": 5, "max_degree": 5},
    {"correction": "smooth"},
)


def _rows() -> Iterator[list[object]]:
    for settings in _FITS:
        model = fit_transformation(*sites.control(100, ripple=0.3), **settings).model
        points = sites.ORIGIN + sites.SIDE * np.random.default_rng(1).random((1_000_000, 2))
        moved = model.transform(points)
        forward, back = partial(model.transform, points), partial(model.transform, moved, True)
        times = race(forward, back)
        error = f"{np.abs(back() - points).max():.0e}"
        yield [model.name, *(1000 * time for time in times), times[0] / times[1], error]


def main(folder: Path) -> None:
    """Print the table."""
    header = ["Model", "forward ms", "inverse ms", "forward / inverse", "round trip m"]
    table("The inverse", header, _rows())
