"""Choosing a format, and writing it only if it is true to the model."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Callable

from ..core.errors import ShiftFitError
from ..core.files import staged
from ..core.models.model import Model
from ..core.options import EXPORT_FORMATS, require_choice, require_number
from ..core.progress import Progress, unwatched
from .grids import export_geotiff, export_gtx, export_ntv2
from .job import Exported, Job, TooLargeError
from .pipeline import export_pipeline
from .postgis import export_postgis
from .steps import has_steps
from .tables import export_coefficients, export_points
from .tinshift import export_tinshift
from .wkt import export_wkt

_SAMPLED = 1 / 20  # Of the model's error. Added in quadrature, that raises it by 0.1%.
_COARSE = 1 / 5  # By 2%. It serves where a correction's peaks need too large a file otherwise.
_COARSER = (
    "Within a twentieth of the model's error the file would be too large, so it keeps within a "
    "fifth. Give a TOLERANCE to choose another bound."
)
_ANY_TEXT = ".txt"


@dataclass(frozen=True)
class _Format:
    """What a format carries. `error_share` is its default tolerance, of the model's own error.

    One that `is_formula` needs a model that PROJ can compute. Extensions start with the usual one.
    """

    write: Callable[[Job], Exported]
    extensions: tuple[str, ...]
    kinds: tuple[str, ...]
    is_formula: bool = False
    error_share: float = 0.0

    def carries(self, model: Model) -> bool:
        if not {model.kind, model.heights and model.heights.kind} & set(self.kinds):
            return False
        parts = [part for part in (model, model.heights) if part and part.kind in self.kinds]
        return not self.is_formula or all(has_steps(part.mapping) for part in parts)


_POSITIONS, _HEIGHTS = ("transformation",), ("surface",)
_BOTH = _POSITIONS + _HEIGHTS
_FORMATS = {
    "pipeline": _Format(export_pipeline, (_ANY_TEXT, ".proj"), _BOTH, is_formula=True),
    "wkt": _Format(export_wkt, (".wkt", ".prj", _ANY_TEXT), _POSITIONS, is_formula=True),
    "tinshift": _Format(export_tinshift, (".json", _ANY_TEXT), _BOTH, error_share=_SAMPLED),
    "postgis": _Format(export_postgis, (".sql", _ANY_TEXT), _BOTH, is_formula=True),
    "csv": _Format(export_coefficients, (".csv", _ANY_TEXT), (*_BOTH, "curve"), is_formula=True),
    "points": _Format(export_points, (".points", _ANY_TEXT), _POSITIONS),
    "ntv2": _Format(export_ntv2, (".gsb",), _POSITIONS, error_share=_SAMPLED),
    "geotiff": _Format(export_geotiff, (".tif", ".tiff"), _BOTH, error_share=_SAMPLED),
    "gtx": _Format(export_gtx, (".gtx",), _HEIGHTS, error_share=_SAMPLED),
}


def export_model(
    model: Model,
    path: str | os.PathLike[str],
    format: str = "pipeline",
    *,
    tolerance: float | None = None,
    name: str | None = None,
    easting_first: bool = False,
    progress: Progress = unwatched,
) -> Exported:
    """Write a model in another program's format, whole and verified, or not at all.

    `format` is 'pipeline', 'wkt', 'tinshift', 'postgis', 'csv', 'points', 'ntv2', 'geotiff' or
    'gtx'. `tolerance` is how far the file may depart from the model, in the unit of its errors:
    by default 0.1 mm, and for tinshift and the grids a twentieth of the model's error, or a fifth
    if the file would be too large. `name` is that of the SQL function, the CRS or the grid. With
    `easting_first`, a pipeline takes and gives the easting first, not the CRSs' official order.
    `progress` is called with the share done.
    """
    require_choice("format", format, _FORMATS)
    if tolerance is not None:
        require_number("tolerance", tolerance, 1e-300)
    _require_extension(Path(path), format)
    _require_carried(model, format)
    chosen, name = _FORMATS[format], name or "shiftfit_transform"
    with staged(path) as aside:
        share = chosen.error_share
        job = Job(model, aside, Path(path).name, name, tolerance, share, easting_first, progress)
        try:
            return chosen.write(job)
        except TooLargeError:
            if tolerance:
                raise
        coarser = chosen.write(replace(job, error_share=_COARSE))
        return replace(coarser, caveats=(*coarser.caveats, _COARSER))


def usual_extension(format: str) -> str:
    """The extension, with its dot, that files of a format have."""
    return _FORMATS[format].extensions[0]


def _require_extension(path: Path, format: str) -> None:
    """Refuse the extension of another format. PROJ knows a GTX file by its extension alone."""
    own, extension = _FORMATS[format].extensions, path.suffix.lower()
    owner = next((key for key, other in _FORMATS.items() if extension in other.extensions), None)
    if extension in own or not (owner or format == "gtx"):
        return
    other = f", or set FORMAT to {EXPORT_FORMATS[owner]}" if owner else ""
    raise ShiftFitError(
        f"FORMAT is {EXPORT_FORMATS[format]}, which does not go into a file called {path.name}. "
        f"Name the file {path.stem}{usual_extension(format)}{other}."
    )


def _require_carried(model: Model, format: str) -> None:
    chosen = _FORMATS[format]
    if chosen.carries(model):
        return
    what = "site" if model.heights else model.kind
    if chosen.is_formula and model.kind in chosen.kinds:
        has_base = any(part and part.base for part in (model, model.heights))
        what += " on a base grid" if has_base else " with a correction"
    able = [k for k, other in _FORMATS.items() if other.carries(model) and k != "points"]
    raise ShiftFitError(
        f"{EXPORT_FORMATS[format]} cannot carry a {what}. "
        f"Choose one of: {', '.join(EXPORT_FORMATS[key] for key in able)}."
    )
