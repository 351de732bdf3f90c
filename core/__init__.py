"""ShiftFit's engine. It needs numpy and shapely, and neither QGIS nor GDAL.

The names are resolved on first use, so that QGIS can load the plugin without importing numpy.
"""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .accuracy.check import Check, check_model
    from .accuracy.error_field import ErrorField
    from .control.frame import Frame, Frames
    from .errors import OutsideError, ShiftFitError
    from .fitting.api import fit_curve, fit_site, fit_surface, fit_transformation
    from .fitting.result import Fit
    from .models.base_grid import BaseGrid
    from .models.file import load_model
    from .models.model import Model

_HOMES = {
    "BaseGrid": "models.base_grid",
    "Check": "accuracy.check",
    "ErrorField": "accuracy.error_field",
    "Fit": "fitting.result",
    "Frame": "control.frame",
    "Frames": "control.frame",
    "Model": "models.model",
    "OutsideError": "errors",
    "ShiftFitError": "errors",
    "check_model": "accuracy.check",
    "fit_curve": "fitting.api",
    "fit_site": "fitting.api",
    "fit_surface": "fitting.api",
    "fit_transformation": "fitting.api",
    "load_model": "models.file",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)
