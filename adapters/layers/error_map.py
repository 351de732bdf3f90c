"""The layers of the expected error."""

from __future__ import annotations

import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from osgeo import gdal

from ...core.accuracy.error_field import ErrorField, Suggestion
from ...core.control.frame import Frame
from ...core.errors import ShiftFitError
from ...core.geometry.pixel_grid import PixelGrid
from ...core.options import require_number
from ...core.wording import figure
from ..feedback import Feedback
from ..raster.output import new_raster, write_array
from ..raster.source import bands_of
from ..storage.destination import Destination
from ..tables.shapes import points
from ..tables.table import write_table
from . import styles

MAX_PIXELS = 25e6
_ACROSS = 300
_WINDOW = 256
_NODATA = -9999.0


class ErrorRange(NamedTuple):
    """The least and the greatest expected error in a map."""

    low: float
    high: float
    unit: str


def write_error_raster(
    path: Path, fields: dict[str, ErrorField], resolution: float | None, feedback: Feedback
) -> list[ErrorRange]:
    """Two bands for each field, by its name: the expected error, and its 95% bound."""
    require_number("RESOLUTION", resolution or 0)
    models = [field.model for field in fields.values()]
    corners = np.hstack([model.hull.vertices for model in models])
    size = resolution or float(np.ptp(corners, axis=1).max()) / _ACROSS
    grid, ranges = PixelGrid.covering(corners, size, MAX_PIXELS), []
    with new_raster(
        path, grid, models[0].frames.source, 2 * len(fields), gdal.GDT_Float32
    ) as output:
        bands = bands_of(output)
        for number, (name, field) in enumerate(fields.items()):
            pair = bands[2 * number : 2 * number + 2]
            for band, title in zip(pair, (f"{name} (RMSE)", "95% bound")):
                band.SetDescription(title)
                band.SetUnitType(field.model.frames.error_unit)
                band.SetNoDataValue(_NODATA)
            part = feedback.part(number / len(fields), (number + 1) / len(fields))
            low, high, unit = found = _fill(pair, grid, field, part)
            if low > high:
                raise ShiftFitError(
                    f"No pixel of size {size:g} lies inside the hull. Give a smaller RESOLUTION."
                )
            ranges.append(found)
            feedback.info(
                f"The {name} (band {2 * number + 1}) runs from {figure(low)} to "
                f"{figure(high, unit)}. 95% of errors stay under {field.bound_factor:.2f} times it "
                f"(band {2 * number + 2})."
            )
    return ranges


def _fill(
    bands: list[gdal.Band], grid: PixelGrid, field: ErrorField, feedback: Feedback
) -> ErrorRange:
    windows, low, high = grid.windows(_WINDOW, _WINDOW), math.inf, 0.0
    for done, window in enumerate(windows):
        progress = feedback.stage(done / len(windows), (done + 1) / len(windows))
        progress(0)
        errors = field.rmse(window.grid.centres().T, progress).reshape(window.grid.height, -1)
        low = np.fmin.reduce(errors, axis=None, initial=low)
        high = np.fmax.reduce(errors, axis=None, initial=high)
        for band, factor in zip(bands, (1, field.bound_factor)):
            values = np.nan_to_num(errors * factor, nan=_NODATA)
            write_array(band, values, window.column, window.row)
    return ErrorRange(float(low), float(high), field.model.frames.error_unit)


def write_suggestions(destination: Destination, places: Sequence[Suggestion], frame: Frame) -> None:
    """The places, numbered from the best."""
    columns = {
        "rank": np.arange(1, len(places) + 1),
        "error": np.array([place.error for place in places]),
        "gain": np.array([place.gain for place in places]),
    }
    positions = np.reshape([(place.x, place.y) for place in places], (-1, 2)).T
    destination.style = styles.numbered
    write_table(destination, columns, points(positions), frame)
