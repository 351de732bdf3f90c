"""The settings of a fit, and the one place that validates them."""

from __future__ import annotations

import math
from collections.abc import Collection
from dataclasses import dataclass
from numbers import Integral, Real

from .errors import ShiftFitError
from .wording import listed

MAX_DEGREE = 10
MAX_SUGGESTIONS = 200

# Processing models store a choice by its position: only ever append.
CRITERIA = ("auto", "holdout", "kfold", "loo", "variance", "ftest", "aicc", "bic")
KINDS = ("auto", "shift", "rigid", "helmert", "polynomial", "conformal", "projective")
BLUNDERS = ("exclude", "flag")
CORRECTIONS = ("none", "auto", "smooth", "exact")
OUTSIDE = ("stop", "skip", "fallback", "extrapolate")
EXPORT_FORMATS = {
    "pipeline": "PROJ pipeline",
    "wkt": "WKT2 CRS",
    "tinshift": "PROJ tinshift JSON",
    "postgis": "PostGIS SQL",
    "csv": "coefficients CSV",
    "points": "QGIS .points",
    "ntv2": "NTv2 grid",
    "geotiff": "GeoTIFF grid",
    "gtx": "GTX grid",
}


def require_choice(name: str, value: object, choices: Collection[str]) -> None:
    """Refuse a word that is not among `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise ShiftFitError(f"{name} is {value!r}. The choices are {listed(list(choices))}.")


def require_number(
    name: str, value: object, least: float = 0, most: float = math.inf, whole: bool = False
) -> None:
    """Refuse anything but a finite number from `least` to `most`."""
    if isinstance(value, Integral if whole else Real):
        number = float(value)
        if least <= number <= most and math.isfinite(number):
            return
    noun = "whole number" if whole else "number"
    span = f"of at least {least:g}" if math.isinf(most) else f"from {least:g} to {most:g}"
    raise ShiftFitError(f"{name} is {value!r}. Give a {noun} {span}.")


@dataclass(frozen=True)
class Options:
    """What a user can set. The algorithms' parameters have these names in capitals."""

    criterion: str = "auto"
    kind: str = "auto"
    min_degree: int = 0
    max_degree: int = 6
    val_fraction: float = 0.3
    folds: int = 5
    seed: int = 12345
    min_gain: float = 0.1
    max_condition: float = 1e10
    tolerance: float | None = None
    blunders: str = "exclude"
    correction: str = "none"
    max_residual: float | None = None
    relative: bool = False

    def __post_init__(self) -> None:
        require_choice("criterion", self.criterion, CRITERIA)
        require_choice("kind", self.kind, KINDS)
        require_choice("blunders", self.blunders, BLUNDERS)
        require_choice("correction", self.correction, CORRECTIONS)
        require_number("min_degree", self.min_degree, 0, MAX_DEGREE, whole=True)
        require_number("max_degree", self.max_degree, 0, MAX_DEGREE, whole=True)
        require_number("val_fraction", self.val_fraction, 0.001, 0.999)
        require_number("folds", self.folds, 2, 1000, whole=True)
        require_number("seed", self.seed, whole=True)
        require_number("min_gain", self.min_gain)
        require_number("max_condition", self.max_condition, 1)
        if self.tolerance is not None:
            require_number("tolerance", self.tolerance)
        if self.max_residual is not None:
            require_number("max_residual", self.max_residual)
        if self.min_degree > self.max_degree:
            raise ShiftFitError(
                f"min_degree ({self.min_degree}) exceeds max_degree ({self.max_degree}). "
                "Lower the first or raise the second; equal values force a degree."
            )
