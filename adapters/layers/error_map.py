"""The layers of the expected error."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial

import numpy as np
from osgeo import gdal

from ...algorithms.framework.run import Run
from ...core.accuracy.error_field import ErrorField, Suggestion
from ...core.errors import ShiftFitError
from ...core.geometry.pixel_grid import PixelGrid
from ...core.options import require_number
from ...core.wording import figure
from ..raster.files import bands_of, new_raster, windows, write_array
from . import styles
from .tables import POINT, add_rows, schema

MAX_PIXELS = 25e6
_ACROSS = 300
_NODATA = -9999.0


def write_error_raster(run: Run, field: ErrorField, resolution: float | None) -> str:
    """Write OUTPUT. Returns its range in words."""
    require_number("RESOLUTION", resolution or 0)
    model, unit = field.model, field.model.frames.error_unit
    size = resolution or float(np.ptp(model.hull.bounds, axis=1).max()) / _ACROSS
    grid = PixelGrid.covering(model.hull.vertices, size, MAX_PIXELS)
    path, low, high = run.outputs.path("OUTPUT"), math.inf, 0.0
    with new_raster(
        path, grid, model.frames.source, 2, gdal.GDT_Float32, ["COMPRESS=DEFLATE"]
    ) as output:
        factors = {"expected error (RMSE)": 1.0, "95% bound": field.bound_factor}
        for band, name in zip(bands_of(output), factors):
            band.SetDescription(name)
            band.SetUnitType(unit)
            band.SetNoDataValue(_NODATA)
        for column, row, window in windows(run, grid, 256, 256):
            errors = field.rmse(window.centres().T, lambda _: run.feedback.check_cancel())
            low, high = np.fmin.reduce(errors, initial=low), np.fmax.reduce(errors, initial=high)
            for band, factor in zip(bands_of(output), factors.values()):
                values = np.nan_to_num(errors * factor, nan=_NODATA)
                write_array(band, values.reshape(window.height, -1), column, row)
        if low > high:
            raise ShiftFitError(
                f"No pixel of size {size:g} lies inside the hull. Give a smaller RESOLUTION."
            )
    run.outputs.styles["OUTPUT"] = partial(styles.ramp, low=float(low), high=float(high), unit=unit)
    return (
        f"The expected error (band 1) runs from {figure(low)} to {figure(high, unit)}. "
        f"95% of errors stay under {field.bound_factor:.2f} times it (band 2)."
    )


def write_suggestions(run: Run, field: ErrorField, places: Sequence[Suggestion]) -> None:
    """Log the places, and write SUGGESTED if it is wanted."""
    frames = field.model.frames
    for rank, place in enumerate(places, 1):
        run.feedback.info(f"Suggestion {rank}: ({place.x:.10g}, {place.y:.10g}).")
    if run.outputs.wanted("SUGGESTED"):
        fields = schema({"rank": int, "error": float, "gain": float})
        sink = run.outputs.sink("SUGGESTED", fields, POINT, frames.source, styles.numbered)
        rows = ([rank, place.error, place.gain] for rank, place in enumerate(places, 1))
        add_rows(sink, rows, np.array([(place.x, place.y) for place in places]).T)
