"""The charts of the candidates' scores: a line for each family of models."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..fitting.result import Fit
from ..selection.choice import OK
from ..selection.scores import Score
from .plot import CROSS, Axis, Plot

# A line starts from the simpler models that its family contains. Mixed models form no line.
_LINES = {
    "polynomial": ("first", ("shift", "polynomial")),
    "conformal": ("second", ("shift", "rigid", "helmert", "conformal")),
}
_SINGLES = {"mixed": "third", "projective": "fourth", "correction": "fifth"}
_NAMES = {"conformal": "rigid, Helmert and conformal", "correction": "with a correction"}
_RIGID_AT = 0.5  # Between the shift, of degree 0, and Helmert, of degree 1.
_NEGLIGIBLE = 1e-12  # Of the greatest value: only rounding, which would flatten the chart.


def score_charts(fit: Fit) -> list[Plot]:
    """Fit and validation error, and the variance, against the degree."""
    unit, scores = fit.model.frames.error_unit, fit.scores
    variance = "weighted variance" if fit.control.sigma is not None else f"variance ({unit}²)"
    caption = "Fit (dashed) and validation error by degree"
    return [
        _chart(caption, f"RMSE ({unit})", scores, "val_rmse", "train_rmse"),
        _chart("Variance, Sr / (n - k), by degree", variance, scores, "variance"),
    ]


def _chart(caption: str, label: str, scores: Sequence[Score], *fields: str) -> Plot:
    """Draw the first of the scores' fields with markers, and the second, if given, dashed."""
    table = np.array([[getattr(score, name) for score in scores] for name in fields], dtype=float)
    degrees = np.array([_RIGID_AT if s.family == "rigid" else s.degree for s in scores], float)
    families = np.array([score.family for score in scores])
    vetoed = np.array([score.status != OK for score in scores])
    ticks = [(d, "rigid" if d == _RIGID_AT else f"{d:g}") for d in np.unique(degrees).tolist()]
    plot = Plot(
        caption,
        Axis("degree", degrees.min() - 0.5, degrees.max() + 0.5, ticks),
        Axis.logarithmic(label, table[table > _NEGLIGIBLE * np.nansum(table)].tolist()),
    )
    known = np.isfinite(table)
    pixels = [plot.place(degrees, values) for values in table]
    plot.markers("choice", pixels[0][:, known[0] & [score.chosen for score in scores]])

    groups = {**_LINES, **{family: (style, (family,)) for family, style in _SINGLES.items()}}
    drawn = np.zeros(len(scores), bool)
    for family, (style, members) in groups.items():
        belongs = np.isin(families, members)
        own = belongs & ~drawn
        if not own.any():
            continue
        if family in _LINES:
            for dash, series, is_known in zip(("", " dashed"), pixels, known):
                line = series[:, belongs & is_known]
                plot.line(style + dash, line[:, line[0].argsort()])
        plot.markers(f"{style} dot", pixels[0][:, own & known[0] & ~vetoed])
        plot.markers(style, pixels[0][:, own & known[0] & vetoed], CROSS)
        plot.legend.append((style, _NAMES.get(family, family)))
        drawn |= own
    plot.legend.append(("choice", "chosen"))
    if vetoed.any():
        plot.legend.append(("", "a cross is vetoed or not kept"))
    return plot
