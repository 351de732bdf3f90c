"""The kinds of file that a folder's job moves: packages, other vector files, and rasters.

Planning one opens it, checks it and closes it again, so that a folder may hold any number.
"""

from __future__ import annotations

import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Callable

from osgeo import gdal, ogr

from ...core.apply.transformer import Transformer
from ...core.control.frame import Frame
from ...core.errors import OutsideError, ShiftFitError
from ...core.report.handover import MovedLayer
from ...core.wording import listed
from ..applying import prepare
from ..features import RasterSource
from ..feedback import Feedback
from ..gdal_calls import gdal_errors_as, require_result
from ..gdal_layers import layer_of
from ..raster.heights import is_elevation
from ..raster.job import RasterJob, RasterSettings, move_raster
from ..raster.output import LOSSLESS
from ..raster.source import Raster
from ..storage.destination import Destination
from ..tables.file_reader import FileReader
from ..tables.formats import read_options
from ..vector.job import LayerJob
from .many_layers import frame_in, is_affected, layer_facts, naming
from .package import PackageJob
from .tally import Tally

_VECTORS = (".shp", ".fgb", ".geojson", ".gml", ".sqlite")
_RASTERS = (*LOSSLESS, ".jpg", ".jpeg", ".jp2", ".asc")
_AMBIGUOUS = {".json": "GeoJSON", ".asc": "AAIGrid"}  # Models and lists have these extensions too.
_READ_ONLY = {".gml": ["WRITE_GFS=NO"]}  # Or GDAL leaves a file beside the input.
_OTHER = "It is of another format."


@dataclass(frozen=True)
class Member:
    """A dataset, all its `files`, its layers' `frames`, and how to `write` it with `extension`.

    Under 'stop', what is written is void if a layer has anything outside. `flat` names the layers
    that have no heights for a surface to shift.
    """

    path: Path
    extension: str
    files: Sequence[Path]
    frames: Mapping[str, Frame]
    write: Callable[[Path, Feedback], list[MovedLayer]]
    kept: Sequence[str] = ()
    flat: Sequence[str] = ()
    notes: Sequence[str] = ()


def plan_member(
    path: Path, name: str, transformer: Transformer, values: str, feedback: Feedback
) -> Member | str:
    """How a file will be moved, or why it will not. One that should but cannot be is refused."""
    extension = path.suffix.lower()
    if not path.is_file():
        return "It is a link that is not followed."
    if path.name.startswith("._"):  # What macOS leaves beside each file on other disks.
        return _OTHER
    if extension == ".gpkg":
        job = PackageJob.plan(path, transformer, feedback, f"{name}: ")
        files = [path.with_name(path.name + ending) for ending in ("", "-wal", "-shm")]
        return Member(path, extension, files, job.frames, job.write, job.kept, job.flat, job.notes)
    if extension in _AMBIGUOUS and _driver_of(path) != _AMBIGUOUS[extension]:
        return _OTHER
    if extension in (*_VECTORS, ".json"):
        return _vector(path, name, transformer, feedback)
    return _raster(path, name, transformer, values, feedback) if extension in _RASTERS else _OTHER


def is_dataset(path: Path) -> bool:
    """Whether a file is, by its name, of a kind that a job writes."""
    return path.suffix.lower() in (".gpkg", *_VECTORS, *LOSSLESS)


def _copied(path: Path, name: str, files: Sequence[Path]) -> Member:
    """A dataset without heights, which a surface leaves as it is."""

    def write(target: Path, feedback: Feedback) -> list[MovedLayer]:
        for file in filter(Path.is_file, files):
            shutil.copyfile(file, target.with_name(file.name))
        return []

    return Member(path, path.suffix.lower(), files, {}, write, flat=[name])


def _driver_of(path: Path) -> str:
    driver = gdal.IdentifyDriver(str(path))
    return str(driver.ShortName) if driver else ""


def _opened(path: Path, kind: int) -> tuple[gdal.Dataset, list[Path]]:
    options = _READ_ONLY.get(path.suffix.lower(), [])
    with gdal_errors_as(f"Cannot read {path}"):
        dataset = require_result(gdal.OpenEx(str(path), kind, [], options))
    return dataset, [Path(file) for file in dataset.GetFileList() or [path]]


def _vector(path: Path, name: str, transformer: Transformer, feedback: Feedback) -> Member | str:
    dataset, files = _opened(path, gdal.OF_VECTOR)
    layers = [layer_of(dataset, i) for i in range(dataset.GetLayerCount())]
    layers = [layer for layer in layers if layer.GetName() != "layer_styles"]
    if all(layer.GetGeomType() == ogr.wkbNone for layer in layers):
        return "It has no geometry."
    if len(layers) > 1:
        raise ShiftFitError(
            f"{name} has several layers: {listed([layer.GetName() for layer in layers])}. Convert "
            "it to a GeoPackage, which is moved whole."
        )
    layer_name = layers[0].GetName()
    files.append(path.with_suffix(".xsd"))  # Older GDAL does not list a GML file's schema.
    facts = layer_facts(layers[0], name, bool(ogr.GT_HasZ(layers[0].GetGeomType())))
    with gdal_errors_as(f"Cannot read {path}"):
        if not is_affected(facts, layers[0], transformer):
            return _copied(path, name, files)
    prepare(transformer, facts, feedback)

    def write(target: Path, feedback: Feedback) -> list[MovedLayer]:
        tally = Tally(name, transformer)
        with naming(name, feedback), suppress(OutsideError):
            destination = Destination.of_file(target, Path(name).with_name(target.name), layer_name)
            options = [*_READ_ONLY.get(path.suffix.lower(), []), *read_options(destination)]
            reader = FileReader.open(path, layer_name, options)
            job = LayerJob(reader, destination, transformer, feedback, watch=tally.watch)
            return [tally.result(job.run().stale_fields)]
        return [tally.result()]

    extension = path.suffix.lower() if path.suffix.lower() in _VECTORS else ".geojson"
    return Member(path, extension, files, {name: facts.frame}, write)


def _raster(
    path: Path, name: str, transformer: Transformer, values: str, feedback: Feedback
) -> Member | str:
    dataset, files = _opened(path, gdal.OF_RASTER)
    if dataset.GetGeoTransform(can_return_null=True) in (None, (0, 1, 0, 0, 0, 1)):
        return "It is an image without a georeference, or with GCPs alone."
    source = RasterSource(str(path), frame_in(dataset, name), name)
    has_heights = transformer.shifts_heights and is_elevation(Raster(source, dataset), values)
    if not (transformer.moves_positions or has_heights):
        return _copied(path, name, files)
    settings = RasterSettings(values="heights" if has_heights else "other")
    stops = transformer.outside == "stop"
    try:
        # To measure what lies outside, which 'stop' would only refuse.
        measuring = replace(transformer, outside="fallback") if stops else transformer
        with naming(name, feedback):
            summary = RasterJob.plan(source, measuring, feedback, settings).summary
    except OutsideError:
        if transformer.outside != "skip":
            raise
        return "It lies wholly outside the model's hull."
    least, greatest = summary.least_shift, summary.greatest_shift
    shifts = None if least is None or greatest is None else (least, greatest)
    layer = MovedLayer(
        name=name,
        count=summary.pixels,
        outside=round(summary.share_outside * summary.pixels),
        farthest=summary.farthest,
        noun="pixel",
        shifts=shifts if transformer.moves_positions else None,
        height_shifts=None if transformer.moves_positions else shifts,
        area_change=summary.area_change,
    )

    def write(target: Path, feedback: Feedback) -> list[MovedLayer]:
        if not (stops and summary.farthest):
            with naming(name, feedback):
                move_raster(source, target, transformer, feedback, settings)
        return [layer]

    extension = path.suffix.lower() if path.suffix.lower() in LOSSLESS else ".tif"
    notes = [f"The values of '{name}' were taken as heights, and shifted."] if has_heights else []
    return Member(path, extension, files, {name: source.frame}, write, notes=notes)
