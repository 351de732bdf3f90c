"""Moving a vector layer from file to file in Arrow batches, at about the speed of a copy."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from osgeo import gdal, ogr, osr
from qgis.core import QgsProviderRegistry

from ...core.arrays import Floats, Mask
from ...core.progress import prefetched
from ..gdal_calls import configured, gdal_errors_as, require_ok, require_result
from ..storage.file_sinks import ValueWatch, driver_for, layer_options
from ..storage.location import Staged
from ..storage.sinks import Sink
from .arrow_c import Column, read_batches, write_rows
from .geometry_types import open_in_gdal
from .job import LayerJob

_SHAPEFILE = "ESRI Shapefile"
_DRIVERS = ("GPKG", "FlatGeobuf", _SHAPEFILE)
_BATCH_BYTES, _MOST_FEATURES = 2**21, 20_000
_KEEPS_TIME_ZONES = 3_110_000


@dataclass(frozen=True)
class ColumnRoute:
    """An input that GDAL reads just as QGIS shows it, and a file that can hold it unchanged."""

    job: LayerJob
    staged: Staged
    path: Path
    dataset: gdal.Dataset
    layer: ogr.Layer

    @classmethod
    def open(cls, job: LayerJob) -> ColumnRoute | None:
        """The route, if this job can take it."""
        shown, staged = job.run.layer(), job.run.outputs.staged("OUTPUT")
        if not staged or not hasattr(ogr.Layer, "WriteArrowBatch") or not _is_plain(job, shown):
            return None
        driver = shown.dataProvider().storageType()
        if driver not in _DRIVERS or driver_for(staged) not in (driver, "GPKG"):
            return None
        parts = QgsProviderRegistry.instance().decodeUri("ogr", shown.source())
        path, _, _ = (parts.pop(key, None) for key in ("path", "layerName", "layerId"))
        if any(parts.values()) or not Path(path).is_file():
            return None
        with gdal_errors_as(f"Cannot read {path}"):
            # A shapefile is read in the code page that QGIS shows it in.
            options = [f"ENCODING={shown.dataProvider().encoding()}"] * (driver == _SHAPEFILE)
            dataset, layer = open_in_gdal(shown, options)
        route = cls(job, staged, Path(path), dataset, layer)
        return route if route._reads_alike(shown) else None

    @property
    def _definitions(self) -> list[ogr.FieldDefn]:
        return list(self.layer.schema)

    def _reads_alike(self, shown: Any) -> bool:
        definitions, key = self._definitions, self.job.key
        if shown.fields().names() != [key] * bool(key) + [d.GetName() for d in definitions]:
            return False
        # GDAL gives these names to its own columns in a batch.
        if {"ogc_fid", "wkb_geometry"} & {d.GetName().lower() for d in definitions}:
            return False
        # Arrow gives the codes of a domain as a dictionary, and older GDALs drop time zones.
        if any(d.GetDomainName() for d in definitions):
            return False
        if self.dataset.GetDriver().ShortName == "GPKG" and (
            not key or any(map(_is_lossy, definitions))
        ):
            return False
        has_times = any(d.GetType() == ogr.OFTDateTime for d in definitions)
        if has_times and int(gdal.VersionInfo()) < _KEEPS_TIME_ZONES:
            return False
        is_decoded = self.layer.TestCapability(ogr.OLCStringsAsUTF8)
        return is_decoded and self.layer.GetLayerDefn().GetGeomFieldCount() == 1

    @property
    def _promotes(self) -> bool:
        """A shapefile's shapes may have many parts, which other formats must declare."""
        is_single = ogr.GT_Flatten(self.layer.GetGeomType()) in (ogr.wkbLineString, ogr.wkbPolygon)
        return is_single and self.dataset.GetDriver().ShortName == _SHAPEFILE != driver_for(
            self.staged
        )

    def move(self) -> None:
        """Write OUTPUT and SKIPPED."""
        job, skipped = self.job, self.job.open_skipped()
        with gdal_errors_as(f"Cannot write {self.staged.place.path} from {self.path}"):
            driver = gdal.GetDriverByName(driver_for(self.staged))
            with configured({"OGR_SQLITE_PRAGMA": "page_size=16384"}):  # A sixth faster to write.
                output = require_result(
                    driver.Create(str(self.staged.path), 0, 0, 0, gdal.GDT_Unknown)
                )
            try:
                layer = self._create_layer(output)
                layer.StartTransaction()
                self._copy(layer, skipped)
                require_ok(layer.CommitTransaction())
            finally:
                require_ok(output.Close())
            # A stream that fails part way can end as if it were complete.
            if (
                job.seen != self.layer.GetFeatureCount()
                and gdal.GetLastErrorType() >= gdal.CE_Failure
            ):
                raise RuntimeError(gdal.GetLastErrorMsg())

    def _create_layer(self, output: gdal.Dataset) -> ogr.Layer:
        job, shape = self.job, self.layer.GetGeomType()
        layer = require_result(
            output.CreateLayer(
                self.staged.place.layer,
                osr.SpatialReference(job.frame.wkt) if job.frame.wkt else None,
                ogr.GT_GetCollection(shape) if self._promotes else shape,
                layer_options(self.staged, job.fields.names(), job.key),
            )
        )
        marks = [ogr.FieldDefn(job.outside_field, ogr.OFTInteger)] * job.transformer.keeps_outside
        for definition in self._definitions + marks:
            require_ok(layer.CreateField(definition))
        return layer

    def _copy(self, output: ogr.Layer, skipped: Sink | None) -> None:
        """Write each batch while another thread moves the next."""
        job, promotes = self.job, self._promotes

        def move(columns: list[Column]) -> tuple[Column, Floats]:
            moved, reach = job.transformer.move(columns[-1].geometries())
            return columns[-1].with_geometries(moved.as_multi() if promotes else moved), reach

        size = self.path.stat().st_size / max(job.source.featureCount(), 1)
        rows = int(min(_BATCH_BYTES / size + 1, _MOST_FEATURES))
        keyed, mark, watch = bool(job.key), job.outside_field, ValueWatch(job.run, self.staged)
        with read_batches(self.layer, rows) as batches, prefetched(move, batches, 1) as results:
            for (ids, *fields, _), (shapes, reach) in results:
                outside = job.tally(reach)
                if job.will_fail:
                    continue
                columns = [ids] * keyed + fields + [shapes]
                if job.transformer.keeps_outside:
                    columns.append(Column.of_integers(mark, outside))
                    outside = np.zeros_like(outside)
                options = [f"GEOMETRY_NAME={shapes.name}"] + [f"FID={ids.name}"] * keyed
                with watch.listening():
                    write_rows(output, columns, _spans(~outside), options)
                if skipped and outside.any():
                    with job.run.features(ids=ids.integers()[outside].tolist()) as iterator:
                        skipped.add(sorted(iterator, key=lambda feature: feature.id()))


def _is_plain(job: LayerJob, layer: Any) -> bool:
    """Whether the input is a whole file layer, without selection, filter or unsaved edits."""
    if layer is None or layer.providerType() != "ogr" or layer.isEditable() or layer.subsetString():
        return False
    return not job.run.is_narrowed()


def _is_lossy(field: ogr.FieldDefn) -> bool:
    """Arrow empties a generated column, and narrows numbers that SQLite holds in full."""
    is_narrow = field.GetSubType() in (ogr.OFSTFloat32, ogr.OFSTInt16)
    return is_narrow or bool(hasattr(field, "IsGenerated") and field.IsGenerated())


def _spans(kept: Mask) -> list[tuple[int, int]]:
    """The starts and stops of the stretches of rows that are kept."""
    changes = np.flatnonzero(np.diff(kept, prepend=False, append=False)).tolist()
    return list(zip(changes[::2], changes[1::2]))
