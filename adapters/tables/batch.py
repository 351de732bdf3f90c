"""What every reader gives and every writer takes: a schema, and batches of rows by column."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from itertools import compress
from typing import Any, Callable, Protocol

import numpy as np
from numpy.typing import NDArray

from ...core.apply.wkb import Geometries
from ...core.arrays import Floats, Indices, Mask
from ...core.control.frame import Frame
from .companions import Companions
from .fields import Field
from .shapes import NO_GEOMETRY

BY_COLUMN, BY_FEATURE = "by column, in Arrow batches", "by feature"
BATCH_BYTES = 2**21  # Small enough to stay in the cache, large enough to hide the cost of a call.
MOST_ROWS = 20_000
_FIRST_ROWS, _MOST_FEATURES = 16, 4000  # Features as objects take far more room than their bytes.


@dataclass(frozen=True)
class Schema:
    """All of a layer but its rows.

    Attributes:
        shape: The geometry type.
        has_ids: Whether the features' ids are data to be kept.
        key: The field that shows those ids, if one does. It is the first.
        other_geometries: Further geometry columns, which are not read.
        position_fields: The x, y and perhaps z that a text file is known to make its points from.
        wkt_field: The field that a text file makes its geometries from.
        domains: GDAL's lists of codes and ranges, by name.
        metadata: The layer's metadata items.
        driver: The format that the layer comes from.
        is_decoded: False if the text is in an unknown code page.
        needs_wkt: Whether a CSV file must get a column for the geometry.
    """

    fields: Sequence[Field]
    shape: int = NO_GEOMETRY
    frame: Frame = field(default_factory=Frame)
    has_ids: bool = False
    key: str | None = None
    geometry_name: str = ""
    other_geometries: Sequence[str] = ()
    position_fields: Sequence[str] = ()
    wkt_field: str = ""
    domains: Mapping[str, Any] = field(default_factory=dict)
    metadata: Mapping[str, str] = field(default_factory=dict)
    companions: Companions = field(default_factory=Companions)
    driver: str = ""
    is_decoded: bool = True
    needs_wkt: bool = False

    @property
    def names(self) -> list[str]:
        """The names of the fields."""
        return [each.name for each in self.fields]

    @property
    def is_package_table(self) -> bool:
        """Whether the layer is a table of a GeoPackage, with its key."""
        return self.driver == "GPKG" and self.has_ids and self.key is not None


class Column:
    """A field's values in one batch. A writer copies its own kind of column without reading it."""

    def values(self) -> list[Any]:
        """None, bool, int, float, str, bytes or lists. Times are ISO 8601, and JSON is text."""
        raise NotImplementedError

    def numbers(self) -> Floats:
        """The values of a numeric field, with NaN for NULL."""
        return np.array(self.values(), dtype=float)


@dataclass(frozen=True, eq=False)
class Values(Column):
    """A column from a list, or from an array in which NaN and masked values are NULL."""

    items: Sequence[Any] | NDArray[Any]

    def values(self) -> list[Any]:
        if isinstance(self.items, np.ndarray):
            return list(self.masked().tolist())
        return list(self.items)

    def masked(self) -> Any:
        """The array, with its NULLs masked."""
        array = np.ma.asarray(self.items)
        return np.ma.masked_where(np.isnan(array.data), array) if array.dtype.kind == "f" else array


def text_of(value: Any) -> str | None:
    """A value as text that loses nothing: lists and objects as JSON, bytes in hexadecimal."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, bytes):
        return value.hex()
    return json.dumps(value, ensure_ascii=False, default=str)


@dataclass(frozen=True, eq=False)
class Batch:
    """Some rows: a column for each field of the schema, the geometries and the features' ids.

    `originals` are GDAL's features, if the rows were read as such.
    """

    columns: Sequence[Column]
    geometries: Geometries
    ids: Indices
    originals: Sequence[Any] = ()

    def __len__(self) -> int:
        return len(self.ids)


class Reader(Protocol):
    """A layer that can be read, more than once. `count` is -1 where it is unknown.

    `route` is `BY_COLUMN` or `BY_FEATURE`.
    """

    name: str
    schema: Schema
    count: int
    route: str

    def types(self, check_cancel: Callable[[], None]) -> set[int]:
        """The geometry types that the layer really holds."""

    def batches(self) -> AbstractContextManager[Iterator[Batch]]:
        """The rows, in order."""

    def require_exact(self, batch: Batch) -> None:
        """Refuse a batch with a value that was changed in reading. One other thread may call it."""


class Writer(Protocol):
    """A layer being written."""

    def write(self, batch: Batch, kept: Mask | None = None) -> None:
        """Add the rows of a batch, or those that are `kept`."""


def kept_of(rows: Iterator[Any], kept: Mask | None) -> Iterator[Any]:
    """All rows, or those that are kept."""
    return rows if kept is None else compress(rows, kept.tolist())


def sized_batches(read: Callable[[int], Batch]) -> Iterator[Batch]:
    """Batches from a reader of so many features. The size of each follows from the last."""
    count = _FIRST_ROWS
    while len(batch := read(count)):
        fitting = 2 * BATCH_BYTES * count // (len(batch.geometries.data) + 1) + 1
        count = min(fitting, 4 * count, _MOST_FEATURES)
        yield batch


def uncancelled(batches: Iterator[Batch], check_cancel: Callable[[], None]) -> Iterator[Batch]:
    """The batches, for as long as the user has not cancelled."""
    for batch in batches:
        check_cancel()
        yield batch


def types_in(reader: Reader, check_cancel: Callable[[], None]) -> set[int]:
    """The types of a layer's geometries, by reading them all; the declared one if it has none."""
    with reader.batches() as batches:
        found = {t for batch in uncancelled(batches, check_cancel) for t in batch.geometries.types}
    return found or {reader.schema.shape}
