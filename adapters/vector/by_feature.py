"""Moving a vector layer feature by feature, which works for every source and destination."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import compress

from qgis.core import QgsFeature, QgsGeometry

from ...core.apply.wkb import Geometries
from ..features import take
from ..storage.format_limits import require_as_declared
from .job import LayerJob

_FIRST_BATCH, _MOST_FEATURES, _BATCH_BYTES = 16, 4000, 2**22


def move_features(job: LayerJob) -> None:
    """Write OUTPUT and SKIPPED."""
    # While QGIS writes SpatiaLite, it cannot open a GeoPackage, so the input is opened first.
    with job.run.features() as iterator:
        sink = job.run.outputs.sink(
            "OUTPUT", job.fields, job.shape, job.frame, key=job.key, csv_geometry=True
        )
        skipped, geometry = job.open_skipped(), QgsGeometry()
        for batch, shapes in _batches(iterator):
            if job.run.outputs.staged("OUTPUT"):
                require_as_declared(job.shape, shapes)
            moved, reach = job.transformer.move(Geometries.join(shapes))
            outside = job.tally(reach)
            if job.will_fail:
                continue
            shapes = moved.split()
            if job.transformer.keeps_outside:
                for feature, is_outside in zip(batch, outside.tolist()):
                    feature.setAttributes([*feature.attributes(), int(is_outside)])
            elif outside.any():
                if skipped:
                    skipped.add(list(compress(batch, outside)))
                batch, shapes = list(compress(batch, ~outside)), list(compress(shapes, ~outside))
            for feature, shape in zip(batch, shapes):
                if shape:
                    geometry.fromWkb(shape)
                    feature.setGeometry(geometry)
            sink.add(batch)


def _batches(iterator: Iterator[QgsFeature]) -> Iterator[tuple[list[QgsFeature], list[bytes]]]:
    """Features and their WKB. The size of each batch follows from the bytes in the last."""
    count = _FIRST_BATCH
    while batch := take(iterator, count):
        shapes = [feature.geometry().asWkb().data() for feature in batch]
        count = min(
            _BATCH_BYTES * count // (sum(map(len, shapes)) + 1) + 1, 4 * count, _MOST_FEATURES
        )
        yield batch, shapes
