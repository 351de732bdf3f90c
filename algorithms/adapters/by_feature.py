"""Moving a vector layer feature by feature, which works for every source and destination."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import compress

from qgis.core import QgsFeature, QgsGeometry

from ...core.wkb import Geometries
from .moving import Moving
from .run import features

_MOST_FEATURES, _MOST_BYTES = 4000, 2**22


def move_features(job: Moving) -> None:
    """Write OUTPUT and SKIPPED."""
    sink = job.run.outputs.sink(
        "OUTPUT", job.fields, job.source.wkbType(), job.frame, key=job.key, csv_geometry=True
    )
    skipped = job.open_skipped()
    with features(job.source) as iterator:
        for batch, shapes in _batches(iterator):
            moved, outside = job.move(Geometries.join(shapes))
            if job.is_doomed:
                continue
            shapes = moved.split()
            if job.mover.marks:
                for feature, is_outside in zip(batch, outside.tolist()):
                    feature.setAttributes([*feature.attributes(), int(is_outside)])
            elif outside.any():
                if skipped:
                    skipped.add(list(compress(batch, outside)))
                batch, shapes = list(compress(batch, ~outside)), list(compress(shapes, ~outside))
            for feature, shape in zip(batch, shapes):
                if shape:
                    geometry = QgsGeometry()
                    geometry.fromWkb(shape)
                    feature.setGeometry(geometry)
            sink.add(batch)


def _batches(iterator: Iterable[QgsFeature]) -> Iterator[tuple[list[QgsFeature], list[bytes]]]:
    batch, shapes, size = [], [], 0
    for feature in iterator:
        shape = feature.geometry().asWkb().data()
        batch.append(feature)
        shapes.append(shape)
        size += len(shape)
        if size > _MOST_BYTES or len(batch) == _MOST_FEATURES:
            yield batch, shapes
            batch, shapes, size = [], [], 0
    yield batch, shapes
