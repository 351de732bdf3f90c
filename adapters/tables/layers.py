"""The reader of a source, and the writer of a destination."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from qgis.core import QgsProviderRegistry

from ...core.arrays import Mask
from ..features import VectorSource
from ..feedback import Feedback
from ..storage.destination import Destination
from .batch import Batch, Reader, Schema, Writer
from .feature_reader import FeatureReader
from .fields import Field
from .file_reader import FileReader
from .file_schema import SHAPEFILE
from .file_writer import FileWriter
from .formats import LOST_CRS, loses_crs
from .geojson_writer import open_geojson
from .memory_writer import MemoryWriter


def open_reader(source: VectorSource, options: Sequence[str] = ()) -> Reader:
    """GDAL's reader, with open `options`, where it reads just what QGIS shows; else QGIS's."""
    file = open_file(source, options)
    if not (file and source.is_whole_file and file.schema.names == source.fields.names()):
        return FeatureReader(source, file)
    if not (file.schema.is_decoded or (source.storage, source.encoding) == (SHAPEFILE, "UTF-8")):
        return FeatureReader(source, file)  # Only QGIS knows the code page.
    fields = list(map(Field.shown_as, file.schema.fields, source.fields))
    file.name, file.count = source.name, source.count
    file.schema = replace(file.schema, fields=fields)
    return file


def open_file(source: VectorSource, options: Sequence[str] = ()) -> FileReader | None:
    """The file behind a layer, if there is one, in the layer's CRS and code page."""
    if source.provider != "ogr" or not source.location or not source.location.path.exists():
        return None
    parts = QgsProviderRegistry.instance().decodeUri("ogr", source.uri)
    is_query = (parts.get("subset") or "").lstrip().lower().startswith(("select", "with"))
    if parts.get("vsiPrefix") or is_query:
        return None
    options = [*options, *parts.get("openOptions", ())]
    if source.storage == SHAPEFILE:
        options.append(f"ENCODING={source.encoding}")
    layer = parts.get("layerName") or parts.get("layerId") or 0
    return FileReader.open(source.location.path, layer, options, source.frame)


@dataclass
class _Counting:
    writer: Writer
    rows: int = 0

    def write(self, batch: Batch, kept: Mask | None = None) -> None:
        self.writer.write(batch, kept)
        self.rows += len(batch) if kept is None else int(np.count_nonzero(kept))


@contextmanager
def open_writer(
    destination: Destination, schema: Schema, feedback: Feedback | None
) -> Iterator[Writer]:
    """A new layer, which is flushed, checked and closed at the end of the block."""
    staged = destination.staged
    if staged and feedback and loses_crs(staged.place, schema):
        feedback.warn(f"{staged.place.path}: {LOST_CRS}")
    if staged is None:
        opened: Any = nullcontext(MemoryWriter(destination, schema))
    elif staged.place.suffix == ".geojson":
        opened = open_geojson(staged, schema)
    else:
        opened = FileWriter(staged, schema, feedback)
    with opened as writer:
        yield (counting := _Counting(writer))
    if staged:
        schema.companions.write_beside(staged.path)
    destination.written = counting.rows
