"""The records of a moved GeoPackage that take GDAL to write: CRSs, metadata and views."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from osgeo import gdal, ogr

from ...core.control.frame import Frame
from ...core.errors import ShiftFitError
from ..compat import close_dataset
from ..crs_definition import reference_of
from ..gdal_calls import configured, gdal_errors_as, require_ok, require_result, selected
from ..gdal_layers import layer_of
from .feature_table import FeatureTable, record_extent
from .sql import connected, identifier

_NO_CRS = -1  # The standard's undefined Cartesian CRS.
_SCRATCH = "shiftfit_scratch"


def record_results(
    path: Path, tables: Sequence[FeatureTable], views: Sequence[FeatureTable]
) -> dict[str, int]:
    """Record the model in each table's metadata, and the results' CRSs. Returns each layer's."""
    layers = [*tables, *views]
    complaint = f"Cannot write the CRS and the metadata of {path.name}"
    with gdal_errors_as(complaint), configured({"OGR_SQLITE_SYNCHRONOUS": "OFF"}):
        dataset = require_result(gdal.OpenEx(str(path), gdal.OF_VECTOR | gdal.OF_UPDATE, ["GPKG"]))
        try:
            for index in range(dataset.GetLayerCount()):
                layer_of(dataset, index)  # Or closing would read it, and could report it missing.
            frames = dict.fromkeys(layer.application.frame for layer in layers)
            ids = {frame: _srs_id(dataset, frame) for frame in frames}
            for table in tables:
                for key, value in table.application.metadata.items():
                    require_ok(layer_of(dataset, table.name).SetMetadataItem(key, value))
        finally:
            code = close_dataset(dataset)
        require_ok(code or gdal.GetLastErrorType() >= gdal.CE_Failure)
    return {layer.name: ids[layer.application.frame] for layer in layers}


def _srs_id(dataset: gdal.Dataset, frame: Frame) -> int:
    """GDAL finds or adds a CRS's record only as it creates a layer, so one is made and dropped."""
    if not frame.wkt:
        return _NO_CRS
    reference = reference_of(frame.wkt, frame.code)
    layer = dataset.CreateLayer(_SCRATCH, reference, ogr.wkbPoint, ["SPATIAL_INDEX=NO"])
    require_ok(require_result(layer).SyncToDisk())
    query = f"SELECT srs_id + 0 FROM gpkg_contents WHERE table_name = '{_SCRATCH}'"  # nosec B608
    srs_id = selected(dataset, query)[0][0]
    require_ok(dataset.DeleteLayer(_SCRATCH))
    return int(srs_id)


def record_views(
    path: Path, views: Sequence[FeatureTable], srs_ids: dict[str, int], complaint: str
) -> None:
    """Give views their new CRS and extent. They may call functions that only GDAL has."""
    if not views:
        return
    extents = {view.name: _extent(path, view, srs_ids[view.name]) for view in views}
    with connected(path, "rwc", complaint) as database:
        for name, extent in extents.items():
            record_extent(database, name, np.array(extent, float), srs_ids[name])


def _extent(path: Path, view: FeatureTable, srs_id: int) -> list[float | None]:
    """Nothing for a view that cannot be read here."""
    column = identifier(view.column)
    measures = ("min(ST_MinX({}))", "min(ST_MinY({}))", "max(ST_MaxX({}))", "max(ST_MaxY({}))")
    columns = ", ".join([*measures, f"total(ST_SRID({{}}) != {srs_id})"]).replace("{}", column)
    extent, unmoved = [None] * 4, 0
    with suppress(ShiftFitError), gdal_errors_as(f"Cannot read {view.name}"):
        dataset = require_result(gdal.OpenEx(str(path), gdal.OF_VECTOR, ["GPKG"]))
        layer_of(dataset, view.name)
        query = f"SELECT {columns} FROM {identifier(view.name)}"  # nosec B608
        *extent, unmoved = selected(dataset, query)[0]
    if unmoved:
        raise ShiftFitError(
            f"The view '{view.name}' does not take its geometries from the layers, so it would "
            "show old coordinates. Save it as a layer, or remove it."
        )
    return list(extent)
