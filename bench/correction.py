"""The correction's accuracy, its speed, and how true the stated error is."""

from __future__ import annotations

import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from osgeo import gdal
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel

from shiftfit.core import Fit, fit_transformation

from .measuring import geometric_mean, race, table
from .national import HEIGHTS, HOLDOUT, PAIRS, Draw, design, draws
from .sites import control

_SIZES = [(count, "scattered") for count in (6, 8, 10, 20, 50, 150)] + [(40, "edge")]
_HARD = [(20, "edge"), (12, "groups"), (24, "groups")]
_WORDS = {"scattered": "scattered", "edge": "round the edge", "groups": "in groups"}


class Outcome(NamedTuple):
    """A fit's RMSE at the unseen marks, what it stated, and the share under the 95% bound."""

    error: float
    stated: float
    bound: float
    covered: float


class Trial(NamedTuple):
    """One draw: ShiftFit without and with a correction, and the rivals' RMSEs."""

    plain: Outcome
    corrected: Outcome
    holdout: float
    spline: float


Trials = dict[tuple[int, str], dict[Path, list[Trial]]]


def _spline(draw: Draw) -> np.ndarray:
    """GDAL's thin-plate spline. A height shift is given to it as a shift in x."""
    is_height = draw.target.shape[1] == 1
    targets = draw.source + draw.target * [1, 0] if is_height else draw.target
    image = gdal.GetDriverByName("MEM").Create("", 1, 1)
    pairs = zip(draw.source.tolist(), targets.tolist())
    image.SetGCPs([gdal.GCP(*target, 0, *source) for source, target in pairs], "")
    transformer = gdal.Transformer(image, None, ["METHOD=GCP_TPS"])
    moved = np.array(transformer.TransformPoints(False, draw.places.tolist())[0])[:, :2]
    return (moved - draw.places)[:, :1] if is_height else moved


def _outcome(draw: Draw, fit: Fit) -> Outcome:
    errors, field, some = (
        draw.errors(fit),
        fit.error_field,
        slice(0, None, len(draw.places) // 200 + 1),
    )
    covered = errors[some] <= field.rmse(draw.places[some], outside=True) * field.bound_factor
    return Outcome(
        np.sqrt((errors**2).mean()), fit.expected_rmse, fit.expected_bound, covered.mean()
    )


def _trial(draw: Draw) -> Trial:
    plain, corrected = (_outcome(draw, draw.fit(correction=kind)) for kind in ("none", "auto"))
    return Trial(plain, corrected, draw.error(**HOLDOUT), draw.error_of(_spline))


def trials(repeats: int = 24) -> Trials:
    """By size and layout, then by set. Large draws vary less, so there are fewer."""
    return {
        (count, layout): {
            path: found
            for path in PAIRS + HEIGHTS
            if (found := [*map(_trial, draws(path, count, repeats // (1 + count // 100), layout))])
        }
        for count, layout in _SIZES + _HARD
    }


def _gains(results: Trials, rival: str, paths: list[Path]) -> list[object]:
    """By size, a rival's error over that of the correction."""

    def gain(found: list[Trial]) -> float:
        return geometric_mean(getattr(trial, rival) / trial.corrected.error for trial in found)

    by_size = ([gain(results[size][p]) for p in paths if p in results[size]] for size in _SIZES)
    return [geometric_mean(gains) if gains else "n/a" for gains in by_size]


def _accuracy(results: Trials) -> Iterator[list[object]]:
    yield ["holdout, all pairs", *_gains(results, "holdout", PAIRS)]
    yield ["holdout, all heights", *_gains(results, "holdout", HEIGHTS)]
    for path in PAIRS + HEIGHTS:
        yield [f"GDAL TPS, {path.stem}", *_gains(results, "spline", [path])]


def _rates(outcomes: list[Outcome]) -> list[float]:
    error, stated, bound, covered = np.transpose(outcomes)
    is_near = np.abs(np.log(stated / error)) < np.log(1.5)
    return [
        100 * share.mean() for share in (is_near, bound <= error / 2, bound <= 2 * error, covered)
    ]


def _honesty(results: Trials) -> Iterator[list[object]]:
    rows = {
        f"{count} {_WORDS[layout]}": [trial for found in by_set.values() for trial in found]
        for (count, layout), by_set in results.items()
        if count <= 50
    }
    rows["**all**"] = [trial for found in rows.values() for trial in found]
    for name, found in rows.items():
        yield [name, *_rates([t.plain for t in found]), *_rates([t.corrected for t in found])]


def accuracy_tables(results: Trials) -> None:
    """Print the tables of accuracy."""
    sizes = [
        count if layout == "scattered" else f"{count} {_WORDS[layout]}" for count, layout in _SIZES
    ]
    title = "Correction: each rival's error over that of CORRECTION=auto, by the number of marks"
    table(title, ["Rival", *map(str, sizes)], _accuracy(results))
    rates = ["within 1.5 times", "passes at half", "passes at twice", "under the 95% bound"]
    header = ["Marks", *rates, *(f"corrected: {rate}" for rate in rates)]
    table("Stated against true error, in per cent of jobs or marks", header, _honesty(results))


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


def _waiting() -> Iterator[list[object]]:
    for count in (10, 50, 200, 10_000, 1_000_000):
        fit = fit_transformation(*control(count, 0.3))
        start = time.perf_counter()
        error = fit.expected_rmse
        yield [count, time.perf_counter() - start, error, fit.validation_rmse]


def main(folder: Path) -> None:
    """Print the tables."""
    accuracy_tables(trials())
    header = ["Points", "ShiftFit s", "scikit-learn s", "speed-up", "error ratio"]
    table("Fitting a correction, against GaussianProcessRegressor", header, _speed())
    header = ["Points", "s", "expected RMSE", "validation RMSE"]
    table("Working out the expected error", header, _waiting())
