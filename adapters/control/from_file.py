"""Control files of every kind, and the layer of pairs that they become."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
from osgeo import gdal
from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransform,
    QgsCoordinateTransformContext,
    QgsCsException,
    QgsPointXY,
)

from ...algorithms.framework.provenance import IMPORT_RECORD, import_record
from ...algorithms.framework.run import Run
from ...core.arrays import Floats
from ...core.control.frame import Frame, Frames
from ...core.errors import ShiftFitError
from ...core.lists.numerals import is_number
from ...core.lists.pairs import Pairs, Unmatched
from ...core.lists.reader import read_pairs
from ...core.lists.sheet import Sheet, read_sheet, require_readable
from ...core.wording import counted, listed
from ..crs import crs_of, puts_northing_first, read_frame
from ..gdal_calls import configured, gdal_errors_as, require_result
from ..layers.tables import NO_GEOMETRY, POINT, add_rows, nullable, schema

_SPREADSHEETS = (".xlsx", ".xlsm", ".ods", ".xls")
_TEXT = (".csv", ".txt", ".tsv", ".points")
_STORED_DOUBLE = re.compile(r"-?[0-9]+\.[0-9]{10,}")
_AS_TYPED = {
    f"OGR_{driver}_{option}": value
    for driver in ("XLSX", "ODS", "XLS")
    for option, value in (("HEADERS", "DISABLE"), ("FIELD_TYPES", "STRING"))
}


def import_pairs(run: Run) -> tuple[Pairs, Frames]:
    """Read FILE, and TARGET_FILE if it is given."""
    paths = [Path(path) for name in ("FILE", "TARGET_FILE") if (path := run.value(name))]
    if not paths:
        raise ShiftFitError("FILE is not given. Choose the control file.")
    pairs = _raster_points(paths[0]) if len(paths) == 1 else None
    sheets = [] if pairs else [_sheet(run, path) for path in paths]
    recorded = pairs.target_crs if pairs else sheets[-1].crs
    frames = Frames(
        run.frame("SOURCE_CRS") or read_frame(sheets[0].crs if sheets[1:] else "", paths[0].name),
        run.frame("TARGET_CRS") or read_frame(recorded, paths[-1].name),
    )
    by_side = {"src": frames.source, "dst": frames.target}
    if pairs:
        return pairs, frames
    columns = run.value("COLUMNS")
    progress = run.feedback.stage(0.4, 0.7)
    pairs = read_pairs(
        sheets, columns, lambda side, xy: _miss(by_side[side], xy), progress, frames.sigma_ratio
    )
    return pairs, frames


def _sheet(run: Run, path: Path) -> Sheet:
    require_readable(path)
    if path.suffix.lower() not in _SPREADSHEETS:
        return read_sheet(
            path.name, path.read_bytes(), run.value("ENCODING"), run.feedback.stage(0, 0.4)
        )
    with gdal_errors_as(f"Cannot read the spreadsheet {path.name}"), configured(_AS_TYPED):
        dataset = require_result(gdal.OpenEx(str(path), gdal.OF_VECTOR))
        pages = {}
        for layer in map(dataset.GetLayer, range(dataset.GetLayerCount())):
            columns = range(layer.GetLayerDefn().GetFieldCount())
            rows = [
                (row.GetFID(), [_as_shown(row.GetFieldAsString(i)) for i in columns])
                for row in layer
            ]
            if sum(sum(map(is_number, cells)) > 1 for _, cells in rows[:1000]) > 1:
                pages[layer.GetName()] = [row for row in rows if any(row[1])]
    if len(pages) > 1:
        raise ShiftFitError(
            f"{path.name} has numbers on several sheets ({listed(list(pages))}). "
            "Save the sheet with the control as a file of its own."
        )
    return Sheet(path.name, next(iter(pages.values()), []))


def _as_shown(cell: str) -> str:
    """Excel stores 1.1 as 1.1000000000000001, which as an id would find no partner."""
    return repr(float(cell)) if _STORED_DOUBLE.fullmatch(cell) else cell.strip()


def _raster_points(path: Path) -> Pairs | None:
    """The GCPs inside a raster; None for any other file."""
    if path.suffix.lower() in _TEXT + _SPREADSHEETS or not path.is_file():
        return None
    with gdal_errors_as(f"Cannot read the raster {path.name}"):
        driver = gdal.IdentifyDriverEx(str(path), gdal.OF_RASTER)
        if driver is None or driver.ShortName == "XYZ":  # That driver claims any list of numbers.
            return None
        dataset = require_result(gdal.Open(str(path)))
    points = dataset.GetGCPs()
    if not points:
        raise ShiftFitError(
            f"The raster {path.name} holds no GCPs. Choose its .points file instead."
        )
    values = np.array([(p.GCPPixel, -p.GCPLine, p.GCPX, p.GCPY) for p in points]).T
    if (reference := dataset.GetGCPSpatialRef()) and puts_northing_first(reference):
        values[2:] = values[[3, 2]]
    ids = [point.Id or str(number) for number, point in enumerate(points, 1)]
    note = f"{path.name}: the raster's GCPs. Source x is the column, and source y is minus the row."
    return Pairs(ids, values[:2], values[2:], target_crs=dataset.GetGCPProjection(), notes=[note])


def _miss(frame: Frame, points: Floats) -> float:
    """By how many degrees the middle of the points misses a CRS's area of use, if it has one."""
    crs, known = crs_of(frame), points[:, np.isfinite(points).all(axis=0)]
    if not crs.isValid() or crs.bounds().isEmpty() or not known.size:
        return 0.0
    globe = QgsCoordinateReferenceSystem("EPSG:4326")
    transform = QgsCoordinateTransform(crs, globe, QgsCoordinateTransformContext())
    try:
        middle = transform.transform(QgsPointXY(*np.median(known, axis=1).tolist()))
    except QgsCsException:
        return 360.0
    return float(crs.bounds().distance(middle))


def write_pairs(run: Run, pairs: Pairs, frames: Frames) -> None:
    """Write OUTPUT, whose fields and CRSs chain into a fit with no settings, and log the pairs."""
    numbers = dict(zip(("src_x", "src_y", "dst_x", "dst_y"), (*pairs.source, *pairs.target)))
    if pairs.sigma is not None:
        numbers["sigma"] = pairs.sigma
    fields = schema(
        {"id": str, **dict.fromkeys(numbers, float), "role": str, "src_crs": str, "dst_crs": str}
    )
    records = [frame.code or frame.wkt or None for frame in (frames.source, frames.target)]
    staged = run.outputs.staged("OUTPUT")
    if staged and staged.place.suffix == ".shp" and any(len(text or "") > 254 for text in records):
        raise ShiftFitError(
            "A shapefile's field cannot hold a CRS that has no code. Use a GeoPackage."
        )
    roles = pairs.roles or ["control"] * len(pairs.ids)
    table = zip(pairs.ids, nullable(np.array(list(numbers.values())).T), roles)
    sink = run.outputs.sink("OUTPUT", fields, POINT, frames.source)
    add_rows(sink, ([name, *values, role, *records] for name, values, role in table), pairs.source)
    sink.annotate(IMPORT_RECORD, partial(import_record, run, pairs, roles))

    for note in (*pairs.notes, pairs.first):
        run.feedback.info(note)
    for warning in pairs.warnings:
        run.feedback.warn(warning)
    incomplete = np.flatnonzero(np.isnan(pairs.source + pairs.target).any(axis=0))
    if len(incomplete):
        run.feedback.warn(
            "Incomplete, with an empty coordinate: "
            f"{listed([pairs.ids[row] for row in incomplete.tolist()])}."
        )
    run.feedback.info(
        f"{counted(pairs.complete, 'pair')}. Source CRS: {frames.source.label}. "
        f"Target CRS: {frames.target.label}."
    )


def write_unmatched(run: Run, unmatched: Sequence[Unmatched]) -> None:
    """UNMATCHED: a table, since its points are in two frames."""
    if run.outputs.wanted("UNMATCHED"):
        fields = schema({"id": str, "side": str, "reason": str, "x": float, "y": float})
        sink = run.outputs.sink("UNMATCHED", fields, NO_GEOMETRY, Frame())
        add_rows(
            sink, ([p.id, p.side, p.reason, *nullable(np.array([p.x, p.y]))] for p in unmatched)
        )
