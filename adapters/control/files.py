"""Pairs from control files of every kind."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from osgeo import gdal
from qgis.core import (
    QgsCoordinateTransform,
    QgsCoordinateTransformContext,
    QgsCsException,
    QgsPointXY,
)

from ...core.arrays import Floats
from ...core.control.frame import Frame, Frames
from ...core.errors import ShiftFitError
from ...core.lists.annotations import is_json, read_annotation
from ...core.lists.orientation import AreaTest
from ...core.lists.pairs import PIXELS, Pairs
from ...core.lists.reader import read_pairs
from ...core.lists.sheet import Sheet
from ...core.lists.splitting import read_sheet
from ...core.lists.text import decode, read_bytes
from ...core.progress import Progress
from ..crs import crs_of, puts_northing_first, read_frame
from ..feedback import Feedback
from ..gdal_calls import gdal_errors_as, require_result
from .spreadsheets import SPREADSHEETS, read_spreadsheet

_TEXT = (".csv", ".txt", ".tsv", ".points", ".pts", ".json")
_LAYERS = (".gpkg", ".shp", ".fgb")
_OFF_THE_GLOBE = 360.0  # Degrees.


@dataclass(frozen=True)
class ImportSettings:
    """What the user says of the files. Each may be left out."""

    columns: str | None = None
    encoding: str | None = None
    source_crs: Frame | None = None
    target_crs: Frame | None = None


def import_pairs(
    paths: Sequence[Path], settings: ImportSettings, feedback: Feedback
) -> tuple[Pairs, Frames]:
    """Read one file of pairs, or a source list and a target list."""
    pairs = _georeference(paths[0], settings.encoding) if len(paths) == 1 else None
    if pairs:
        frames = Frames(settings.source_crs or Frame(), _own_target(pairs, paths[0], settings))
    else:
        sheets = [_sheet(path, settings.encoding, feedback.stage(0, 0.4)) for path in paths]
        frames = Frames(
            settings.source_crs or read_frame(sheets[0].crs if sheets[1:] else "", paths[0].name),
            settings.target_crs or read_frame(sheets[-1].crs, paths[-1].name),
        )
        progress = feedback.stage(0.4, 1)
        pairs = read_pairs(
            sheets, settings.columns, area_test(frames), progress, frames.sigma_ratio
        )
    return pairs, Frames(source_frame(pairs, frames.source), frames.target)


def source_frame(pairs: Pairs, stated: Frame) -> Frame:
    """The frame that is stated, else that of an image if the source is in pixels."""
    is_image = pairs.is_in_pixels and not stated.wkt
    return Frame(unit=PIXELS, image_size=pairs.image_size) if is_image else stated


def _own_target(pairs: Pairs, path: Path, settings: ImportSettings) -> Frame:
    """The target's CRS. Degrees are never labelled as lengths."""
    if not settings.target_crs:
        return read_frame(pairs.target_crs, path.name)
    if pairs.target_crs == "EPSG:4326" and not settings.target_crs.geographic:
        raise ShiftFitError(
            f"{path.name} is in longitude and latitude (EPSG:4326), and TARGET_CRS is "
            f"{settings.target_crs.label}. Leave TARGET_CRS empty: nothing is reprojected."
        )
    return settings.target_crs


def _sheet(path: Path, encoding: str | None, progress: Progress) -> Sheet:
    if path.suffix.lower() in SPREADSHEETS:
        return read_spreadsheet(path, progress)
    return read_sheet(path.name, read_bytes(path), encoding, progress)


def _georeference(path: Path, encoding: str | None) -> Pairs | None:
    """The pairs of an annotation, or the GCPs inside a raster; None for a list."""
    if path.suffix.lower() in SPREADSHEETS or not path.is_file():
        return None
    with path.open("rb") as file:
        if is_json(file.read(1000)):
            return read_annotation(path.name, decode(path.name, read_bytes(path), encoding)[0])
    if path.suffix.lower() in _LAYERS:
        raise ShiftFitError(
            f"{path.name} is a layer. Give it to 'Fit transformation' or 'Match control' as it is."
        )
    if path.suffix.lower() in _TEXT:
        return None
    with gdal_errors_as(f"Cannot read the raster {path.name}"):
        driver = gdal.IdentifyDriverEx(str(path), gdal.OF_RASTER)
        if driver is None or driver.ShortName == "XYZ":  # That driver claims any list of numbers.
            return None
        return _raster_points(path.name, require_result(gdal.Open(str(path))))


def _raster_points(name: str, dataset: gdal.Dataset) -> Pairs:
    points = dataset.GetGCPs()
    if not points:
        raise ShiftFitError(f"The raster {name} holds no GCPs. Choose its .points file instead.")
    values = np.array([(p.GCPPixel, -p.GCPLine, p.GCPX, p.GCPY) for p in points]).T
    if (reference := dataset.GetGCPSpatialRef()) and puts_northing_first(reference):
        values[2:] = values[[3, 2]]
    return Pairs(
        [point.Id or str(number) for number, point in enumerate(points, 1)],
        values[:2],
        values[2:],
        target_crs=dataset.GetGCPProjection(),
        is_in_pixels=True,
        image_size=(dataset.RasterXSize, dataset.RasterYSize),
        notes=[f"{name}: the raster's GCPs."],
    )


def area_test(frames: Frames) -> AreaTest:
    """The test of points against the areas of use of two frames."""
    by_side = {"src": frames.source, "dst": frames.target}
    return lambda side, points: _miss(by_side[side], points)


def _miss(frame: Frame, points: Floats) -> float:
    """By how many degrees the middle of the points misses a CRS's area of use, if it has one."""
    crs, known = crs_of(frame), points[:, np.isfinite(points).all(axis=0)]
    if not crs.isValid() or crs.bounds().isEmpty() or not known.size:
        return 0.0
    globe = crs_of(read_frame("EPSG:4326", "QGIS"))
    transform = QgsCoordinateTransform(crs, globe, QgsCoordinateTransformContext())
    try:
        middle = transform.transform(QgsPointXY(*np.median(known, axis=1).tolist()))
    except QgsCsException:
        return _OFF_THE_GLOBE
    return float(crs.bounds().distance(middle))
