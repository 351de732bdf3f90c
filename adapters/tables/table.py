"""Whole tables in memory: control, residuals, matches and checks."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Callable

import numpy as np
from numpy.typing import NDArray
from osgeo import ogr

from ...core.apply.wkb import Geometries
from ...core.arrays import Floats, blocks
from ...core.control.frame import Frame
from ...core.errors import ShiftFitError
from ..compat import as_text
from ..features import VectorSource
from ..feedback import Feedback
from ..storage.destination import Destination
from . import shapes
from .batch import MOST_ROWS, Batch, Schema, Values
from .fields import NUMBERS, Field, unused_name
from .layers import open_reader, open_writer

_NO_FRAME = Frame()


@dataclass(frozen=True, eq=False)
class Table:
    """A layer, read once. Fields are asked for by their place in `names`."""

    name: str
    schema: Schema
    batches: Sequence[Batch]

    @classmethod
    def read(
        cls, source: VectorSource, feedback: Feedback, limit: Callable[[int], object] = bool
    ) -> Table:
        """`limit` is told the number of rows as they come, and raises if they are too many."""
        limit(source.count)
        reader, found, rows = open_reader(source), [], 0
        with reader.batches() as batches:
            for batch in batches:
                found.append(batch)
                rows += len(batch)
                limit(rows)
                feedback.progress(rows / max(source.count, rows))
        shape = shapes.from_qgis(source.geometry_type)
        return cls(source.name, replace(reader.schema, shape=shape, domains={}), found)

    def __len__(self) -> int:
        return sum(map(len, self.batches))

    @property
    def names(self) -> list[str]:
        """The names of the fields."""
        return self.schema.names

    @property
    def frame(self) -> Frame:
        """The layer's CRS."""
        return self.schema.frame

    @property
    def metadata(self) -> Mapping[str, str]:
        """What `write_table` stored with the layer."""
        return self.schema.metadata

    @property
    def shape(self) -> str:
        """'point' or 'line'; otherwise empty."""
        return shapes.family(self.schema.shape).replace("polygon", "")

    def is_numeric(self, index: int) -> bool:
        """Whether a field holds numbers, and not text or truth values."""
        field = self.schema.fields[index]
        return field.type in NUMBERS and field.subtype != ogr.OFSTBoolean

    def numbers(self, index: int) -> Floats:
        """The values of a numeric field, with NaN for NULL."""
        return np.concatenate([[], *(batch.columns[index].numbers() for batch in self.batches)])

    def values(self, index: int) -> list[Any]:
        """A field's values, with None for NULL. Times are ISO 8601 text."""
        return [value for batch in self.batches for value in batch.columns[index].values()]

    def texts(self, index: int) -> list[str]:
        """A field's values as text, without surrounding blanks. NULL is empty."""
        values = self.values(index)
        if self.schema.fields[index].type == ogr.OFTString:
            return [value.strip() if value else "" for value in values]
        return list(map(as_text, values))

    def ends(self) -> Floats:
        """The x, y and z of each first and last vertex, (2, 3, n); NaN where there is none."""
        found, start = np.full((2, 3, len(self)), np.nan), 0
        for batch in self.batches:
            if len(batch.geometries.data):
                found[..., start : start + len(batch)] = _ends(batch.geometries, start)
            start += len(batch)
        return found


def _ends(geometries: Geometries, start: int) -> Floats:
    if (several := np.flatnonzero(geometries.part_counts > 1)).size:
        raise ShiftFitError(
            f"Feature {start + several[0] + 1} has {geometries.part_counts[several[0]]} parts, so "
            "its position is ambiguous. Split it with 'Multipart to singleparts'."
        )
    runs, vertices = geometries.runs, geometries.xyz()
    order = np.argsort(geometries.places, kind="stable")
    counts = np.bincount(runs.owner, runs.count, len(geometries)).astype(np.intp)
    last, found = np.cumsum(counts)[counts > 0] - 1, np.full((2, 3, len(geometries)), np.nan)
    found[..., counts > 0] = [vertices[:, order[i]] for i in (last - counts[counts > 0] + 1, last)]
    return found


def write_table(
    destination: Destination,
    columns: Mapping[str, Sequence[str | None] | NDArray[Any]],
    geometry: Geometries | None = None,
    frame: Frame = _NO_FRAME,
    feedback: Feedback | None = None,
    inherited: Table | None = None,
    metadata: Mapping[str, str] | None = None,
) -> None:
    """Write a whole layer.

    Args:
        destination: Where it goes.
        columns: By field name, an array of numbers, in which NaN and masked values are NULL, or a
            list of text.
        geometry: From `shapes.points` or `shapes.polygon`; None for a plain table.
        frame: The CRS of the geometry.
        feedback: Is told the progress and any warning.
        inherited: A table of the same length, whose fields follow, prefixed `in_` on a clash.
        metadata: Items to store with the layer, where it can hold them.
    """
    own = {name: _plain(values) for name, values in columns.items()}
    fields = [Field(name, _type_of(values)) for name, values in own.items()]
    if inherited is not None:
        fields += _renamed(inherited.schema.fields, list(own))
    shape = shapes.NO_GEOMETRY if geometry is None else max(geometry.types, default=ogr.wkbPoint)
    schema = Schema(fields, shape, frame, metadata=metadata or {})
    size = len(next(iter(own.values())))
    geometry = Geometries.absent(size) if geometry is None else geometry
    with open_writer(destination, schema, feedback) as writer:
        for rows, others in _parts(size, inherited):
            if feedback:
                feedback.progress(rows.start / size)
            values = [Values(column[rows]) for column in own.values()]
            part = geometry.part(rows)
            writer.write(Batch([*values, *others], part, np.arange(len(part))))


def _plain(values: Any) -> Any:
    """An array of numbers, or else a list."""
    if not isinstance(values, np.ndarray):
        return values
    if values.dtype.kind == "b":
        return values.astype(np.int32)
    return values if values.dtype.kind in "iuf" else values.tolist()


def _type_of(values: Any) -> int:
    if not isinstance(values, np.ndarray):
        return int(ogr.OFTString)
    return int(ogr.OFTReal if values.dtype.kind == "f" else ogr.OFTInteger)


def _renamed(fields: Sequence[Field], taken: list[str]) -> Iterator[Field]:
    """The input's fields without their rules, under names that differ from those taken."""
    names = [field.name for field in fields]
    for field in fields:
        name = field.name
        if name.lower() in {"fid", *map(str.lower, taken)}:
            name = unused_name(name, [*taken, *names], prefix="in_")
        taken.append(name)
        yield replace(field, name=name, is_nullable=True, is_unique=False, default=None, domain="")


def _parts(size: int, inherited: Table | None) -> Iterator[tuple[slice, Sequence[Any]]]:
    """The rows of each batch, and its inherited columns."""
    if inherited is None:
        yield from ((rows, []) for rows in blocks(size, MOST_ROWS))
        return
    start = 0
    for batch in inherited.batches:
        yield slice(start, start + len(batch)), batch.columns
        start += len(batch)
