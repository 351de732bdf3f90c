"""ShiftFit's engine. It needs numpy and shapely, and neither QGIS nor GDAL.

The names are resolved on first use, so that QGIS can load the plugin without importing numpy.
"""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .check import Check, check_model
    from .engine import fit_curve, fit_surface, fit_transformation
    from .error_field import ErrorField
    from .errors import OutsideError, ShiftFitError
    from .fit import Fit
    from .frame import Frame, Frames
    from .model import Model
    from .model_file import load_model

_HOMES = {
    "Check": "check",
    "ErrorField": "error_field",
    "Fit": "fit",
    "Frame": "frame",
    "Frames": "frame",
    "Model": "model",
    "OutsideError": "errors",
    "ShiftFitError": "errors",
    "check_model": "check",
    "fit_curve": "engine",
    "fit_surface": "engine",
    "fit_transformation": "engine",
    "load_model": "model_file",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)
