"""The correction's accuracy, its speed, and the calibration of the error map."""

from __future__ import annotations

import io
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel

from shiftfit.core import ErrorField

from .measuring import geometric_mean, race, shell, table
from .national import HEIGHTS, HOLDOUT, PAIRS, Draw, design, draws
from .sites import gcp_options


def _gdal(draw: Draw, *method: object) -> np.ndarray:
    lines = "".join(f"{x} {y}\n" for x, y in draw.places.tolist())
    printed = shell("gdaltransform", *method, *gcp_options(draw.source, draw.target), text=lines)
    return np.loadtxt(io.StringIO(printed))[:, :2]


def _trial(draw: Draw) -> list[float]:
    """The rivals' errors over ours, then the coverage of the 95% bound without and with."""
    fits = [draw.fit(), draw.fit(correction="auto")]
    errors = [draw.errors(fit) for fit in fits]
    plain, ours = (np.sqrt((each**2).mean()) for each in errors)
    peers = [np.nan, np.nan]
    if draw.target.shape[1] == 2:
        peers = [draw.error_of(lambda d, m=m: _gdal(d, *m)) for m in (["-tps"], ["-order", 3])]
    fields = [ErrorField(fit.model) for fit in fits]
    # An excluded blunder can leave marks outside the hull, where no bound is stated.
    bounds = [field.rmse(draw.places) * field.bound_factor for field in fields]
    covered = [100 * (e <= b)[np.isfinite(b)].mean() for e, b in zip(errors, bounds)]
    return [*(np.array([draw.error(**HOLDOUT), plain, *peers]) / ours), *covered]


def _accuracy() -> Iterator[list[object]]:
    for count, repeats in ((20, 30), (50, 20), (150, 10)):
        means = {}
        for path in PAIRS + HEIGHTS:
            if trials := [*map(_trial, draws(path, count, repeats))]:
                means[path] = [*geometric_mean(t[:4] for t in trials), *np.mean(trials, axis=0)[4:]]
                yield [count, path.stem, *("n/a" if np.isnan(v) else v for v in means[path])]
        yield [count, "**all pairs**", *geometric_mean(means[p] for p in PAIRS if p in means)]


def _gaussian_process(draw: Draw) -> np.ndarray:
    """Matérn 3/2 with noise, on what a quadratic leaves."""
    known, asked = (design(points, draw.source, 2) for points in (draw.source, draw.places))
    trend = np.linalg.lstsq(known, draw.target, rcond=None)[0]
    scale = np.ptp(draw.source, axis=0).max()
    kernel = ConstantKernel() * Matern(0.1, nu=1.5) + WhiteKernel(0.01)
    process = GaussianProcessRegressor(kernel, normalize_y=True)
    process.fit(draw.source / scale, draw.target - known @ trend)
    return asked @ trend + process.predict(draw.places / scale)


def _speed() -> Iterator[list[object]]:
    for count in (1000, 2000):
        (draw,) = draws(max(PAIRS, key=lambda path: path.stat().st_size), count, 1)
        errors: list[float] = []
        rivals = partial(draw.error, correction="smooth"), partial(draw.error_of, _gaussian_process)
        ours, theirs = race(
            *(lambda r=r, found=errors: found.append(r()) for r in rivals), rounds=1
        )
        yield [count, ours, theirs, theirs / ours, errors[0] / errors[1]]


def main(folder: Path) -> None:
    """Print the tables."""
    table(
        "Correction: each rival's error over that of CORRECTION=auto, and coverage of the 95% "
        "bound",
        [
            "Points",
            "Set",
            "holdout",
            "polynomial",
            "GDAL TPS",
            "GDAL order 3",
            "polynomial %",
            "corrected %",
        ],
        _accuracy(),
    )
    header = ["Points", "ShiftFit s", "scikit-learn s", "speed-up", "error ratio"]
    table("Fitting a correction, against GaussianProcessRegressor", header, _speed())
