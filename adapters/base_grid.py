"""Reading the part of a geoid raster that a surface is fitted on top of."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from osgeo import gdal, osr

from ..core.arrays import Floats
from ..core.control.control import Control, Role
from ..core.control.frame import Frame
from ..core.control.reduction import Reduction
from ..core.errors import ShiftFitError
from ..core.geometry.hull import Hull
from ..core.geometry.polynomial import Polynomial
from ..core.models.base_grid import BaseGrid
from ..core.units import is_foot, metres_in
from .crs import horizontal_part
from .crs_definition import reference_of
from .features import RasterSource
from .feedback import Feedback
from .gdal_calls import gdal_errors_as, require_result

MAX_NODES = 4_000_000

_MARGIN, _MARGIN_CELLS = 0.25, 5  # Kept round the hull: a share of its size, and further cells.
_PLACED_WITHIN = 1e-4  # Of a cell. A geoid changes by decimetres at most across one.
_HIGHEST_DEGREE = 8
_CLEARLY = 0.5  # The unusual sign must leave less than this share of what the usual one leaves.


def read_base_grid(raster: RasterSource, control: Control, feedback: Feedback) -> BaseGrid:
    """The geoid round a surface's control, with the surface's sign and unit."""
    title, frame = f"The base grid '{raster.name or raster.uri}'", control.frames.source
    if not raster.frame.wkt:
        raise ShiftFitError(f"{title} has no CRS. Assign it the right one.")
    if not frame.wkt:
        raise ShiftFitError(f"{title} cannot be placed, as the control has no CRS. Set SOURCE_CRS.")
    if is_foot(frame.unit) and not control.frames.target.unit:
        raise ShiftFitError(
            f"{title} must be converted to the unit of the heights. The positions are in feet, and "
            "the heights may be in feet or metres. Give UNIT."
        )
    rows = control.rows(Role.control)
    if not len(rows):
        raise ShiftFitError("No control point has both heights. Check the fields of the heights.")
    points = Reduction.of(control).unwrapped(control.source[:, rows])
    hull = Hull.around(points)
    around = hull.widened(_MARGIN * hull.size or 1e-3)
    places = np.hstack([around.outline(200), around.interior_points(400)])
    with gdal_errors_as(f"{title} cannot be read"):
        dataset = require_result(gdal.Open(raster.uri))
        if dataset.RasterCount > 1 and "geoid" not in dataset.GetRasterBand(1).GetDescription():
            raise ShiftFitError(f"{title} has several bands. Give a geoid raster of one band.")
        cells = _cells(dataset, raster.frame, frame, places)
        if not np.isfinite(cells).all():
            raise ShiftFitError(f"{title} does not cover the control. Check both CRSs.")
        first, nodes = _window(dataset, raster.frame, cells, title)
        unit = metres_in(dataset.GetRasterBand(1).GetUnitType()) or 1.0
    nodes *= unit / (metres_in(control.frames.target.unit) or 1.0)
    grid = BaseGrid(raster.name, _placement(places, cells - first), nodes)
    if len(off := rows[~grid.covers(points)]):
        raise ShiftFitError(
            f"{title} does not cover {control.named(off)}. Check both CRSs, or give a larger grid."
        )
    if len(empty := rows[np.isnan(grid(points)[0])]):
        raise ShiftFitError(f"{title} has holes at {control.named(empty)}. Give one without them.")
    inside = np.hstack([hull.interior_points(nodes.size + 1000), hull.outline(2000)])
    if np.isnan(grid(inside)).any():
        raise ShiftFitError(f"{title} has holes inside the control's hull. Give one without them.")
    sign = _sign(control.target[0, rows], grid(points)[0])
    direction = "levelled to ellipsoidal" if sign > 0 else "ellipsoidal to levelled"
    feedback.info(
        f"{title} is taken from {direction} heights, in {control.frames.target.unit or 'metres'}."
    )
    return replace(grid, nodes=(sign * _filled(nodes)).round(6))


def _cells(dataset: gdal.Dataset, own: Frame, frame: Frame, places: Floats) -> Floats:
    """The column and row of each place, counted from the raster's first node."""
    ends = [reference_of(side.wkt, side.code) for side in map(horizontal_part, (frame, own))]
    for end in ends:
        end.SetAxisMappingStrategy(osr.OAMS_TRADITIONAL_GIS_ORDER)
    operation = require_result(osr.CreateCoordinateTransformation(*ends))
    found = np.array(operation.TransformPoints(places.T.tolist()))[:, :2].T
    west, *across, north, a, b = dataset.GetGeoTransform()
    if own.geographic and np.isfinite(found).all():
        middle = west + across[0] * dataset.RasterXSize / 2
        found = own.near(found, own.near(found[:, :1], middle)[0, 0])
    with np.errstate(invalid="ignore"):
        return np.linalg.inv([across, [a, b]]) @ (found - [[west], [north]]) - 0.5


def _window(dataset: gdal.Dataset, own: Frame, cells: Floats, title: str) -> tuple[Floats, Floats]:
    """The column and row of the first node round some cells, and the nodes, with NaN for holes."""
    columns, rows = (
        range(int(np.floor(axis.min())) - _MARGIN_CELLS, int(axis.max()) + _MARGIN_CELLS + 2)
        for axis in cells
    )
    period = round(own.turn / abs(dataset.GetGeoTransform()[1])) if own.geographic else 0
    if not 0 < period <= dataset.RasterXSize:  # A grid of the whole Earth has no rim in the east.
        period = dataset.RasterXSize
        columns = range(max(columns.start, 0), min(columns.stop, period))
    rows = range(max(rows.start, 0), min(rows.stop, dataset.RasterYSize))
    if min(len(columns), len(rows)) < 2:
        raise ShiftFitError(f"{title} does not cover the control. Check both CRSs.")
    if len(columns) * len(rows) > MAX_NODES:
        raise ShiftFitError(
            f"{title} has {len(columns) * len(rows):,} nodes round the control, and the limit is "
            f"{MAX_NODES:,}. Resample it to larger pixels."
        )
    wanted, band = np.array(columns) % period, dataset.GetRasterBand(1)
    area = (int(wanted.min()), rows.start, int(np.ptp(wanted)) + 1, len(rows))
    values, valid = (require_result(b.ReadAsArray(*area)) for b in (band, band.GetMaskBand()))
    nodes = np.where(valid, values.astype(float), np.nan)[:, wanted - wanted.min()]
    first = np.array([[columns.start], [rows.start]], dtype=float)
    return first, nodes * (band.GetScale() or 1) + (band.GetOffset() or 0)


def _placement(places: Floats, cells: Floats) -> Polynomial:
    """The simplest polynomial that stands in for PROJ, so that the model needs none."""
    for degree in range(1, _HIGHEST_DEGREE + 1):
        placement = Polynomial.approximating(places, cells, degree)
        if np.abs(placement(places) - cells).max() < _PLACED_WITHIN:
            break
    return placement


def _sign(values: Floats, geoid: Floats) -> int:
    """-1 from ellipsoidal heights to levelled ones; 1 if the control clearly goes the other way.

    Heights in a local system have an offset of their own. Then only the geoid's slope can tell.
    """
    left = [values + geoid, values - geoid]
    if min(abs(np.median(rest)) for rest in left) > _CLEARLY * abs(np.median(geoid)):
        left = [rest - np.median(rest) for rest in left]
    usual, other = (np.median(np.abs(rest)) for rest in left)
    return 1 if other < _CLEARLY * usual else -1


def _filled(nodes: Floats) -> Floats:
    """The nodes with the holes outside the hull interpolated along rows, and then columns."""
    nodes = nodes.copy()
    for line in (*nodes, *nodes.T):
        known = np.flatnonzero(~np.isnan(line))
        if 0 < len(known) < len(line):
            line[:] = np.interp(np.arange(len(line)), known, line[known])
    return nodes
