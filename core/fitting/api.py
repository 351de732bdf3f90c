"""The public functions that fit arrays."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import fields
from typing import Any

from numpy.typing import ArrayLike

from ..arrays import Floats, by_axis
from ..control.control import Control
from ..control.frame import UNKNOWN, Frames
from ..control.site import split_site
from ..geometry.mapping import Mapping
from ..options import Options
from ..progress import Progress, unwatched
from .engine import fit_control
from .result import Fit
from .site import fit_site_control


def fit_transformation(
    source: ArrayLike,
    target: ArrayLike,
    *,
    ids: Iterable[object] | None = None,
    sigma: ArrayLike | None = None,
    roles: Iterable[object] | None = None,
    off_ids: Collection[object] = (),
    check_ids: Collection[object] = (),
    frames: Frames = UNKNOWN,
    criterion: str = Options.criterion,
    kind: str = Options.kind,
    min_degree: int = Options.min_degree,
    max_degree: int = Options.max_degree,
    val_fraction: float = Options.val_fraction,
    folds: int = Options.folds,
    seed: int = Options.seed,
    min_gain: float = Options.min_gain,
    max_condition: float = Options.max_condition,
    tolerance: float | None = Options.tolerance,
    max_residual: float | None = Options.max_residual,
    blunders: str = Options.blunders,
    correction: str = Options.correction,
    progress: Progress = unwatched,
) -> Fit:
    """Fit a transformation to (n, 2) source and (n, 2) target coordinates, easting first.

    Args:
        source: Where the control points lie in the frame that data comes from.
        target: Where they lie in the frame that data goes to.
        ids: A name for each point; by default "1", "2", ...
        sigma: A standard deviation for each point, or one for all. The weight is 1 / sigma².
        roles: "control", "check" or "off" for each point.
        off_ids: The ids of points to leave out: a list, or one text with commas.
        check_ids: The ids of points that only check the fit.
        frames: The CRSs and units of both sides.
        criterion: The rule that chooses: "auto", "holdout", "kfold", "loo", "variance", "ftest",
            "aicc" or "bic".
        kind: "auto", or the one family to try: "shift", "rigid", "helmert", "polynomial",
            "conformal" or "projective".
        min_degree: The lowest degree to try.
        max_degree: The highest. Equal degrees force the full polynomial, or the conformal kind's.
        val_fraction: The share of the marks that "holdout" holds out.
        folds: The number of folds of "kfold".
        seed: Seeds the splits of those two.
        min_gain: The share by which a higher degree must lower the variance, under "variance".
        max_condition: The greatest condition number that a candidate may have.
        tolerance: The greatest RMSE that passes.
        max_residual: The greatest residual of any one point that passes.
        blunders: "exclude" them, or only "flag" them.
        correction: "none", "auto", "smooth" or "exact": whether to follow local distortion.
        progress: Is told the fraction done, and cancels by raising.

    >>> source = [(0, 0), (100, 0), (100, 100), (0, 100), (40, 60)]
    >>> fit = fit_transformation(source, [(500 - y, 200 + x) for x, y in source])
    >>> fit.model.name
    'rigid'
    >>> fit.model.transform([(50, 25)]).round(9).tolist()
    [[475.0, 250.0]]
    """
    return _fit(by_axis(source, 2, "source"), by_axis(target, 2, "target"), locals())


def fit_surface(
    points: ArrayLike,
    values: ArrayLike,
    *,
    base_grid: Mapping | None = None,
    ids: Iterable[object] | None = None,
    sigma: ArrayLike | None = None,
    roles: Iterable[object] | None = None,
    off_ids: Collection[object] = (),
    check_ids: Collection[object] = (),
    frames: Frames = UNKNOWN,
    criterion: str = Options.criterion,
    kind: str = Options.kind,
    min_degree: int = Options.min_degree,
    max_degree: int = Options.max_degree,
    val_fraction: float = Options.val_fraction,
    folds: int = Options.folds,
    seed: int = Options.seed,
    min_gain: float = Options.min_gain,
    max_condition: float = Options.max_condition,
    tolerance: float | None = Options.tolerance,
    max_residual: float | None = Options.max_residual,
    blunders: str = Options.blunders,
    correction: str = Options.correction,
    progress: Progress = unwatched,
) -> Fit:
    """Fit (n,) values, such as height shifts, over (n, 2) points.

    `base_grid` gives values that are known already, such as a geoid's: only what it leaves is
    fitted. The other keywords are those of `fit_transformation`.
    """
    return _fit(by_axis(points, 2, "points"), by_axis(values, 1, "values"), locals())


def fit_curve(
    x: ArrayLike,
    y: ArrayLike,
    *,
    relative: bool = Options.relative,
    ids: Iterable[object] | None = None,
    sigma: ArrayLike | None = None,
    roles: Iterable[object] | None = None,
    off_ids: Collection[object] = (),
    check_ids: Collection[object] = (),
    frames: Frames = UNKNOWN,
    criterion: str = Options.criterion,
    kind: str = Options.kind,
    min_degree: int = Options.min_degree,
    max_degree: int = Options.max_degree,
    val_fraction: float = Options.val_fraction,
    folds: int = Options.folds,
    seed: int = Options.seed,
    min_gain: float = Options.min_gain,
    max_condition: float = Options.max_condition,
    tolerance: float | None = Options.tolerance,
    max_residual: float | None = Options.max_residual,
    blunders: str = Options.blunders,
    correction: str = Options.correction,
    progress: Progress = unwatched,
) -> Fit:
    """Fit (n,) y as a polynomial in (n,) x.

    `relative` says that the noise is proportional to y, as in a calibration, and weights the points
    to match. The other keywords are those of `fit_transformation`; a curve takes no correction.

    >>> fit_curve(range(9), [1 + x * x for x in range(9)]).best_degree
    2
    """
    return _fit(by_axis(x, 1, "x"), by_axis(y, 1, "y"), locals())


def fit_site(
    source: ArrayLike,
    target: ArrayLike,
    *,
    vertical_tolerance: float | None = None,
    base_grid: Mapping | None = None,
    ids: Iterable[object] | None = None,
    sigma: ArrayLike | None = None,
    roles: Iterable[object] | None = None,
    off_ids: Collection[object] = (),
    check_ids: Collection[object] = (),
    frames: Frames = UNKNOWN,
    criterion: str = Options.criterion,
    kind: str = Options.kind,
    min_degree: int = Options.min_degree,
    max_degree: int = Options.max_degree,
    val_fraction: float = Options.val_fraction,
    folds: int = Options.folds,
    seed: int = Options.seed,
    min_gain: float = Options.min_gain,
    max_condition: float = Options.max_condition,
    tolerance: float | None = Options.tolerance,
    max_residual: float | None = Options.max_residual,
    blunders: str = Options.blunders,
    correction: str = Options.correction,
    progress: Progress = unwatched,
) -> Fit:
    """Fit positions and heights to (n, 3) coordinates. NaN stands for a missing position or height.

    `vertical_tolerance` is the greatest RMSE of the heights that passes, and `base_grid` is as in
    `fit_surface`. The other keywords are those of `fit_transformation`.
    """
    settings = _options(locals())
    sides = by_axis(source, 3, "source"), by_axis(target, 3, "target")
    positions, heights = (
        part.switched(off_ids, check_ids) for part in split_site(*sides, ids, sigma, roles, frames)
    )
    return fit_site_control(positions, heights, settings, vertical_tolerance, base_grid, progress)


def _options(given: dict[str, Any]) -> Options:
    """`given` holds the arguments of a public function, by name."""
    return Options(**{f.name: given[f.name] for f in fields(Options) if f.name in given})


def _fit(source: Floats, target: Floats, given: dict[str, Any]) -> Fit:
    options = _options(given)
    columns = given["ids"], given["sigma"], given["roles"]
    control = Control.validated(source, target, *columns, given["frames"])
    control = control.switched(given["off_ids"], given["check_ids"])
    return fit_control(control, options, given["progress"], given.get("base_grid"))
