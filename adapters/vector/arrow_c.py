"""Record batches through the Arrow C data interface, which needs no pyarrow.

GDAL's batches are only read. A changed batch is a new set of structures that borrows the
unchanged columns, so GDAL still frees just what it made.
"""

from __future__ import annotations

import ctypes as c
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from osgeo import ogr

from ...core.apply.wkb import Geometries
from ..gdal_calls import require_ok, require_result


class _Schema(c.Structure):
    pass


class _Array(c.Structure):
    pass


_Schema._fields_ = [
    *[(name, c.c_char_p) for name in ("format", "name")],
    ("metadata", c.c_void_p),
    *[(name, c.c_int64) for name in ("flags", "n_children")],
    ("children", c.POINTER(c.POINTER(_Schema))),
    *[(name, c.c_void_p) for name in ("dictionary", "release", "private_data")],
]
_Array._fields_ = [
    *[(name, c.c_int64) for name in ("length", "null_count", "offset", "n_buffers", "n_children")],
    ("buffers", c.POINTER(c.c_void_p)),
    ("children", c.POINTER(c.POINTER(_Array))),
    *[(name, c.c_void_p) for name in ("dictionary", "release", "private_data")],
]


def _view(address: int | None, kind: type, start: int, stop: int) -> NDArray[Any]:
    size = np.dtype(kind).itemsize
    if not address:
        return np.empty(0, kind)
    return np.frombuffer(memoryview((c.c_char * (stop * size)).from_address(address)), kind)[start:]


@dataclass(frozen=True)
class Column:
    """One column. `memory` keeps alive what its buffers point to."""

    schema: _Schema
    array: _Array
    memory: Sequence[object]

    @classmethod
    def of_integers(cls, name: str, values: NDArray[Any]) -> Column:
        """A new column of 32-bit integers."""
        data = values.astype(np.int32)
        buffers = (c.c_void_p * 2)(None, data.ctypes.data)
        return cls(_Schema(b"i", name.encode()), _Array(len(data), 0, 0, 2, 0, buffers), [data])

    @property
    def name(self) -> str:
        """The column's name."""
        return str(self.schema.name.decode())

    def integers(self) -> NDArray[np.int64]:
        """The values of a column of feature ids."""
        array = self.array
        return _view(array.buffers[1], np.int64, array.offset, array.offset + array.length).copy()

    def geometries(self) -> Geometries:
        """The values of a column of WKB. They last as long as the column."""
        array = self.array
        offsets = _view(array.buffers[1], np.int32, array.offset, array.offset + array.length + 1)
        return Geometries(
            _view(array.buffers[2], np.uint8, 0, int(offsets[-1])), offsets.astype(np.intp)
        )

    def with_geometries(self, geometries: Geometries) -> Column:
        """This column of WKB with other values, and the same nulls."""
        old = self.array
        offsets = np.pad(geometries.offsets.astype(np.int32), (old.offset, 0))
        buffers = (c.c_void_p * 3)(old.buffers[0], offsets.ctypes.data, geometries.data.ctypes.data)
        array = _Array(old.length, old.null_count, old.offset, 3, 0, buffers)
        return Column(self.schema, array, [*self.memory, offsets, geometries.data])


@contextmanager
def read_batches(layer: ogr.Layer, rows: int) -> Iterator[Iterator[list[Column]]]:
    """A layer's batches as columns: the feature ids, the fields, and last the geometry."""
    options = [f"MAX_FEATURES_IN_BATCH={rows}", "DATETIME_AS_STRING=YES"]
    stream = require_result(layer.GetArrowStream(options))
    schema = stream.GetSchema()
    names = _Schema.from_address(schema._getPtr())

    def batches() -> Iterator[list[Column]]:
        while (batch := stream.GetNextRecordBatch()) is not None:
            values = _Array.from_address(batch._getPtr())
            pairs = zip(names.children[: names.n_children], values.children[: values.n_children])
            yield [Column(name[0], value[0], [schema, batch]) for name, value in pairs]

    try:
        yield batches()
    finally:
        # The stream must end before its dataset does, also while an error is on its way up.
        stream = None


def write_rows(
    layer: ogr.Layer,
    columns: Sequence[Column],
    spans: Sequence[tuple[int, int]],
    options: list[str],
) -> None:
    """Write the rows from start to stop of each span."""
    count = len(columns)
    parts = [_Array.from_buffer_copy(column.array) for column in columns]
    schema, batch = ogr.ArrowSchema(), ogr.ArrowArray()
    names, values = _Schema.from_address(schema._getPtr()), _Array.from_address(batch._getPtr())
    names.format, names.name, names.n_children = b"+s", b"", count
    names.children = (c.POINTER(_Schema) * count)(*(c.pointer(column.schema) for column in columns))
    values.n_buffers, values.buffers, values.n_children = 1, (c.c_void_p * 1)(), count
    values.children = (c.POINTER(_Array) * count)(*map(c.pointer, parts))
    for start, stop in spans:
        values.length = stop - start
        for part, column in zip(parts, columns):
            part.offset, part.length = column.array.offset + start, stop - start
            part.null_count = column.array.null_count and -1  # -1 is unknown.
        require_ok(layer.WriteArrowBatch(schema, batch, options))
