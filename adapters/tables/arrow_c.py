"""Columns through the Arrow C data interface, which needs no pyarrow.

GDAL's batches are only read. A batch to write is a new set of structures that borrows the
columns' buffers, so GDAL still frees just what it made.
"""

from __future__ import annotations

import ctypes as c
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from osgeo import ogr

from ...core.apply.wkb import Geometries
from ...core.arrays import Floats, Mask
from ..compat import ARROW_KEEPS_TIME_ZONES, WRITES_ARROW
from ..gdal_calls import configured, require_ok, require_result
from .batch import Column, Values
from .fields import Field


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

# Arrow's names of its formats.
BITS, TEXT, BYTES, DAYS, IDS = "b", "u", "z", "tdD", "l"
_NUMBERS = {"s": "i2", "i": "i4", IDS: "i8", "f": "f4", "g": "f8", DAYS: "i4"}
_BY_SUBTYPE = {ogr.OFSTBoolean: BITS, ogr.OFSTInt16: "s", ogr.OFSTFloat32: "f"}
_BY_TYPE = {
    ogr.OFTInteger: "i",
    ogr.OFTInteger64: IDS,
    ogr.OFTReal: "g",
    ogr.OFTString: TEXT,
    ogr.OFTBinary: BYTES,
    ogr.OFTDate: DAYS,
    ogr.OFTDateTime: TEXT if ARROW_KEEPS_TIME_ZONES else None,
}
_NULLABLE, _UNKNOWN_COUNT = 2, -1
# After a feature without geometry, FlatGeobuf's own reader writes over the batch's first ones.
_GENERIC_READER = {"OGR_FLATGEOBUF_STREAM_BASE_IMPL": "YES"}


def format_of(field: Field) -> str | None:
    """The format that carries a field's values unchanged; None if they must go by feature."""
    plain = _BY_TYPE.get(field.type)
    return plain and _BY_SUBTYPE.get(field.subtype, plain)


def all_carried(fields: Sequence[Field]) -> bool:
    """Whether this GDAL reads and writes all these fields by column."""
    return WRITES_ARROW and all(map(format_of, fields))


@dataclass(frozen=True, eq=False)
class ArrowColumn(Column):
    """`memory` keeps alive what the array's buffers point to."""

    format: str
    array: _Array
    memory: object

    @classmethod
    def of(cls, column: Column, form: str) -> ArrowColumn:
        """Any column in a format. One that is Arrow already stays as it is."""
        if isinstance(column, ArrowColumn):
            return column
        if isinstance(column, Values) and isinstance(column.items, np.ndarray):
            masked = column.masked()
            is_null, values = np.ma.getmaskarray(masked), masked.filled(0)
        else:
            values = column.values()
            is_null = np.zeros(len(values), bool)
            if None in values:
                is_null = np.array([value is None for value in values])
                blank = {TEXT: "", BYTES: b""}.get(form, 0)
                values = [blank if value is None else value for value in values]
        return cls._of_buffers(form, is_null, *_encoded(values, form))

    @classmethod
    def of_geometries(cls, geometries: Geometries) -> ArrowColumn:
        """A column of WKB."""
        offsets = geometries.offsets.astype(np.int32)
        return cls._of_buffers(BYTES, np.diff(offsets) == 0, offsets, geometries.data)

    @classmethod
    def _of_buffers(cls, form: str, is_null: Mask, *data: NDArray[Any]) -> ArrowColumn:
        buffers = [np.packbits(~is_null, bitorder="little"), *data]
        addresses = (c.c_void_p * len(buffers))(*(buffer.ctypes.data for buffer in buffers))
        array = _Array(len(is_null), np.count_nonzero(is_null), 0, len(buffers), 0, addresses)
        return cls(form, array, buffers)

    def values(self) -> list[Any]:
        if self.format in (TEXT, BYTES):
            values = self._pieces()
        elif self.format == DAYS:
            values = np.datetime_as_string(self.plain().astype("datetime64[D]")).tolist()
        else:
            values = self.plain().tolist()
        for row in np.flatnonzero(self._is_null()).tolist():
            values[row] = None
        return values

    def numbers(self) -> Floats:
        return np.where(self._is_null(), np.nan, self.plain())

    def plain(self) -> NDArray[Any]:
        """A view of values of fixed size, whatever those that are NULL hold."""
        if self.format == BITS:
            return self._bits(1)
        return self._view(1, _NUMBERS[self.format], self._end)[self.array.offset :]

    def geometries(self) -> Geometries:
        """A copy of the values of a column of WKB."""
        offsets = self._view(1, "i4", self._end + 1)[self.array.offset :].astype(np.intp)
        return Geometries(
            self._view(2, "u1", offsets[-1])[offsets[0] :].copy(), offsets - offsets[0]
        )

    @property
    def _end(self) -> int:
        return int(self.array.offset + self.array.length)

    def _view(self, buffer: int, kind: str, count: int) -> NDArray[Any]:
        if not count:
            return np.empty(0, kind)
        raw = (c.c_char * int(count * np.dtype(kind).itemsize)).from_address(
            self.array.buffers[buffer]
        )
        return np.frombuffer(memoryview(raw), kind)

    def _bits(self, buffer: int) -> Mask:
        bits = np.unpackbits(self._view(buffer, "u1", -(-self._end // 8)), bitorder="little")
        return bits[self.array.offset : self._end].astype(bool)

    def _is_null(self) -> Mask:
        has_nulls = self.array.null_count and self.array.buffers[0]
        return ~self._bits(0) if has_nulls else np.zeros(self.array.length, bool)

    def _pieces(self) -> list[Any]:
        packed = self.geometries()
        if self.format == BYTES:
            return packed.split()
        data, offsets = packed.data.tobytes(), packed.offsets.tolist()
        if not data.isascii():
            return [piece.decode(errors="replace") for piece in packed.split()]
        text = data.decode()
        return [text[start:end] for start, end in zip(offsets, offsets[1:])]


def _encoded(values: Any, form: str) -> list[NDArray[Any]]:
    """The buffers of values, none of which is NULL."""
    if form == BITS:
        return [np.packbits(np.array(values, bool), bitorder="little")]
    if form == DAYS:
        values = np.array(values, "datetime64[D]")
    if form in _NUMBERS:
        return [np.ascontiguousarray(values, _NUMBERS[form])]
    if form == BYTES:
        data = b"".join(values)
    elif not (data := "".join(values).encode()).isascii():
        values = [value.encode() for value in values]
    offsets = np.zeros(len(values) + 1, np.int32)
    np.cumsum(np.fromiter(map(len, values), np.int32, len(values)), out=offsets[1:])
    return [offsets, np.frombuffer(data + b"\0", np.uint8)]


@contextmanager
def read_columns(
    layer: ogr.Layer, rows: int
) -> Iterator[tuple[list[str], Iterator[list[ArrowColumn]]]]:
    """The formats of a layer's columns, and its batches: the ids, the fields, then the geometry."""
    options = [f"MAX_FEATURES_IN_BATCH={rows}", "DATETIME_AS_STRING=YES", "GEOMETRY_ENCODING=WKB"]
    stream = require_result(layer.GetArrowStream(options))
    schema = stream.GetSchema()
    names = _Schema.from_address(schema._getPtr())
    formats = [child[0].format.decode() for child in names.children[: names.n_children]]

    def batches() -> Iterator[list[ArrowColumn]]:
        while True:
            with configured(_GENERIC_READER):
                batch = stream.GetNextRecordBatch()
            if batch is None:
                return
            arrays = _Array.from_address(batch._getPtr()).children
            yield [ArrowColumn(form, arrays[i][0], batch) for i, form in enumerate(formats)]

    try:
        yield formats, batches()
    finally:
        # The stream must end before its dataset does, also while an error is on its way up.
        stream = None


def write_columns(
    layer: ogr.Layer, columns: Mapping[str, ArrowColumn], kept: Mask, options: Sequence[str]
) -> None:
    """Write the rows that are kept, a stretch at a time. A domain's codes go as plain numbers."""
    count = len(columns)
    kinds = [_Schema(v.format.encode(), k.encode(), None, _NULLABLE) for k, v in columns.items()]
    parts = [_Array.from_buffer_copy(column.array) for column in columns.values()]
    schema, batch = ogr.ArrowSchema(), ogr.ArrowArray()
    names, values = _Schema.from_address(schema._getPtr()), _Array.from_address(batch._getPtr())
    names.format, names.name, names.n_children = b"+s", b"", count
    names.children = (c.POINTER(_Schema) * count)(*map(c.pointer, kinds))
    values.n_buffers, values.buffers, values.n_children = 1, (c.c_void_p * 1)(), count
    values.children = (c.POINTER(_Array) * count)(*map(c.pointer, parts))
    changes = np.flatnonzero(np.diff(kept, prepend=False, append=False)).tolist()
    for start, stop in zip(changes[::2], changes[1::2]):
        values.length = stop - start
        for part, column in zip(parts, columns.values()):
            part.offset, part.length = column.array.offset + start, stop - start
            part.null_count = _UNKNOWN_COUNT if column.array.null_count else 0
            part.dictionary = None
        require_ok(layer.WriteArrowBatch(schema, batch, list(options)))
