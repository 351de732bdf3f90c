"""Choosing a format, and writing it only if it is true to the model."""

from __future__ import annotations

import math
import os
from dataclasses import dataclass
from typing import Callable

from ..core.errors import ShiftFitError
from ..core.files import write_text
from ..core.models.model import Model
from ..core.options import EXPORT_FORMATS, require_choice, require_number
from ..core.progress import Progress, unwatched
from ..core.wording import figure
from .job import Draft, Job
from .pipeline import draft_pipeline
from .postgis import draft_postgis
from .tables import draft_coefficients, draft_points
from .tinshift import draft_tinshift
from .wkt import draft_wkt

_FORMULA_TOLERANCE = 1e-4  # Metres.


@dataclass(frozen=True)
class _Format:
    """`error_share` is the default tolerance as a share of the model's own error."""

    draft: Callable[[Job], Draft]
    kinds: tuple[str, ...] = ("transformation",)
    takes_correction: bool = False
    error_share: float = 0.0

    def carries(self, model: Model) -> bool:
        return model.kind in self.kinds and (self.takes_correction or not model.correction)


_FORMATS = {
    "pipeline": _Format(draft_pipeline),
    "wkt": _Format(draft_wkt),
    "tinshift": _Format(draft_tinshift, ("transformation", "surface"), True, 1 / 20),
    "postgis": _Format(draft_postgis),
    "csv": _Format(draft_coefficients, ("transformation", "surface", "curve")),
    "points": _Format(draft_points, takes_correction=True),
}


@dataclass(frozen=True)
class Exported:
    """How far the file departs from the model, how to use it, and what it cannot do."""

    max_error: float
    usage: str
    caveats: tuple[str, ...]


def export_model(
    model: Model,
    path: str | os.PathLike[str],
    format: str = "pipeline",
    *,
    tolerance: float | None = None,
    name: str | None = None,
    progress: Progress = unwatched,
) -> Exported:
    """Write a model as 'pipeline', 'wkt', 'tinshift', 'postgis', 'csv' or 'points'.

    Nothing is written if the result departs from the model by more than `tolerance`.
    """
    require_choice("format", format, _FORMATS)
    chosen, title, unit = _FORMATS[format], EXPORT_FORMATS[format], model.frames.error_unit
    if not chosen.carries(model):
        able = [
            EXPORT_FORMATS[k]
            for k, other in _FORMATS.items()
            if other.carries(model) and k != "points"
        ]
        raise ShiftFitError(
            f"{title} cannot carry a {model.kind}{' with a correction' * bool(model.correction)}. "
            f"Export it as {' or '.join(able)}."
        )
    if tolerance is None:
        target = model.frames.target
        least = _FORMULA_TOLERANCE / (1 if target.geographic else target.unit_size or 1)
        tolerance = max(least, chosen.error_share * (model.accuracy.validation_rmse or 0))
    require_number("tolerance", tolerance, 1e-300)
    draft = chosen.draft(Job(model, tolerance, name or "shiftfit_transform", progress))
    if not draft.max_error <= tolerance:
        fault = (
            f"departs from the model by {figure(draft.max_error, unit)}, past the tolerance of "
            f"{figure(tolerance, unit)}"
        )
        remedy = "Give a larger TOLERANCE"
        if math.isinf(draft.max_error):
            fault, remedy = (
                "fails in PROJ somewhere in the hull, in one direction or both",
                "Fit a lower degree",
            )
        other = f", or export {EXPORT_FORMATS['tinshift']}" * (format in ("pipeline", "wkt"))
        raise ShiftFitError(f"The {title} {fault}. Nothing was written. {remedy}{other}.")
    write_text(path, draft.text)
    return Exported(draft.max_error, draft.usage, draft.caveats)
