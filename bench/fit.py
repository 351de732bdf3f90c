"""The speed of fitting, and of moving points."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pyproj
from osgeo import gdal
from sklearn.linear_model import LinearRegression, RidgeCV
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

from shiftfit.core import fit_transformation
from shiftfit.core.control.control import Control
from shiftfit.core.control.network import Network
from shiftfit.core.estimators.polynomials import full
from shiftfit.core.estimators.table import estimate_formulas
from shiftfit.core.geometry.polynomial import exponents

from . import sites
from .measuring import race, table
from .national import design

DEGREES = range(1, 7)


def _scaled(source: np.ndarray) -> np.ndarray:
    return (source - source.mean(axis=0)) / np.ptp(source, axis=0)


def _cross_validation(source: np.ndarray, target: np.ndarray) -> None:
    for degree in DEGREES:
        pipeline = make_pipeline(PolynomialFeatures(degree), LinearRegression())
        cross_val_score(
            pipeline, _scaled(source), target - source, scoring="neg_mean_squared_error"
        )


def _holdout(source: np.ndarray, target: np.ndarray) -> None:
    unseen, train = np.split(
        np.random.default_rng(0).permutation(len(source)), [len(source) * 3 // 10]
    )
    for degree in DEGREES:
        matrix = design(source, source, degree)
        for shift in (target - source).T:
            solution = np.linalg.lstsq(matrix[train], shift[train], rcond=None)[0]
            np.mean((matrix[unseen] @ solution - shift[unseen]) ** 2)


def _ridge(source: np.ndarray, target: np.ndarray) -> None:
    for degree in DEGREES:
        RidgeCV([1e-10]).fit(
            PolynomialFeatures(degree).fit_transform(_scaled(source)), target - source
        )


def _scoring(source: np.ndarray, target: np.ndarray) -> object:
    network = Network.of(Control.validated(source.T, target.T), np.arange(len(source)))
    formulas = estimate_formulas(network, [full(2, 2, degree) for degree in DEGREES])
    return [formula.loo_rmse for formula in formulas.values()]


def _fits() -> Iterator[list[object]]:
    rivals = (fit_transformation, _cross_validation, _scoring, _holdout, _ridge)
    for count in (50, 1000, 100_000):
        pairs = sites.control(count)
        times = race(
            *(partial(rival, *pairs) for rival in rivals), rounds=3 if count > 1000 else 30
        )
        whole, folds, scoring, holdout, ridge = (1000 * time for time in times)
        yield [count, whole, folds / whole, scoring, holdout / scoring, ridge / scoring]


def _points(folder: Path) -> list[object]:
    model = sites.saved_model(folder / "model.json", 50)
    points = sites.ORIGIN + sites.SIDE * np.random.default_rng(0).random((1_000_000, 2))
    dataset = gdal.GetDriverByName("MEM").Create("", 1, 1)
    dataset.SetGCPs([gdal.GCP(x, y, 0, c, r) for c, r, x, y in np.hstack(sites.control(50))], "")
    gcp = gdal.Transformer(dataset, None, ["MAX_GCP_ORDER=3"])
    # One horner step alone, which is the fastest that PROJ can do this.
    terms = ",".join(["1e-9"] * len(exponents(2, 3)))
    step = (
        f"+proj=horner +ellps=GRS80 +deg=3 +range=1e8 +fwd_origin=0,0 +fwd_u={terms} +fwd_v={terms}"
    )
    horner, (x, y), listed = (
        pyproj.Transformer.from_pipeline(step),
        points.T.copy(),
        points.tolist(),
    )
    ours, by_gdal, by_proj = race(
        lambda: model.transform(points),
        lambda: gcp.TransformPoints(0, listed),
        lambda: horner.transform(x, y),
        rounds=5,
    )
    return [1000 * ours, by_gdal / ours, by_proj / ours]


def main(folder: Path) -> None:
    """Print the tables."""
    table(
        "Fitting: milliseconds, and how many times longer each peer takes",
        [
            "Points",
            "whole fit ms",
            "cross_val_score",
            "scoring alone ms",
            "lstsq hold-out",
            "RidgeCV",
        ],
        _fits(),
    )
    header = ["model.transform ms", "GDAL's GCP transformer", "pyproj's horner"]
    table("A million points, hull test included", header, [_points(folder)])
