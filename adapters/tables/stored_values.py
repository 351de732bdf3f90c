"""Refusing the values of a file that GDAL would change in reading them."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from osgeo import gdal, ogr

from ...core.arrays import Indices
from ...core.errors import ShiftFitError
from ..gdal_calls import gdal_errors_as, require_result, selected
from .batch import Batch, Schema
from .fields import Field

_NO_DATE = "{0} <> '' AND {0} NOT GLOB '[0-9][0-9][0-9][0-9]?[0-9][0-9]?[0-9][0-9]*'"
_MISFITS = {
    ogr.OFTInteger: "{0} <> (({0} << 32) >> 32)",
    ogr.OFTInteger64: "{0} <> ({0} | 0)",
    ogr.OFTReal: "{0} >= ''",  # Text and bytes sort after every number.
    ogr.OFTDate: _NO_DATE,
    ogr.OFTDateTime: _NO_DATE,
}
_NO_TRUTH_VALUE = "{0} NOT IN (0, 1)"
_EXACT_WHOLE_NUMBERS = 2**53  # A float holds every whole number below this.


def require_every_digit(layer: str, schema: Schema, batch: Batch) -> None:
    """GDAL reads a shapefile's whole numbers as floats, if their field is over 18 wide."""
    for field, column in zip(schema.fields, batch.columns):
        is_whole = field.type == ogr.OFTReal and field.width and not field.precision
        if is_whole and (np.abs(column.numbers()) >= _EXACT_WHOLE_NUMBERS).any():
            raise ShiftFitError(
                f"The field '{field.name}' of '{layer}' has whole numbers whose last digits would "
                "be lost in reading. Add |option:ADJUST_TYPE=YES to the path of the shapefile."
            )


def has_only_real_dates(shapefile: Path) -> bool:
    """Whether a .dbf file is known to hold no date such as 1952-00-00, which Arrow would change.

    Its header has 32 bytes a field. Asking GDAL would add a third to the job, for each date field.
    """
    try:
        data = np.memmap(shapefile.with_suffix(".dbf"), np.uint8, "r")
        count, start, size = struct.unpack_from("<IHH", data[:32].tobytes(), 4)
        kinds, widths = data[32 + 11 : start : 32], data[32 + 16 : start : 32].tolist()
        rows = data[start : start + count * size].reshape(count, size)
        for field in np.flatnonzero(kinds == ord("D")):
            first = 1 + sum(widths[:field])
            cells = np.ascontiguousarray(rows[:, first : first + 8]).view(np.uint64)
            for text in np.unique(cells).view("S8").tolist():
                if text.strip(b" 0"):
                    date(int(text[:4]), int(text[4:6]), int(text[6:]))
    except (OSError, ValueError):
        return False
    return True


def require_decoded(layer: str, schema: Schema, batch: Batch) -> None:
    """The text of a file that states no code page is read as UTF-8, which it may not be."""
    for field, column in zip(schema.fields, batch.columns):
        texts = filter(None, column.values()) if field.type == ogr.OFTString else ()
        if "\ufffd" in "".join([field.name, *texts]):
            raise ShiftFitError(
                f"The field '{field.name}' of '{layer}' has text in an unknown encoding, which "
                "would be garbled. Choose it under Layer Properties, Source. For a shapefile, you "
                "can write its name, such as CP1252, in a .cpg file beside it."
            )


def _quoted(name: str) -> str:
    return '"{}"'.format(name.replace('"', '""'))


class StoredValues:
    """A table of a database, whose first field is its key. It has a connection of its own.

    SQLite lets any column hold any value, and GDAL would read '12a' as 12 and '1952' as no date.
    """

    def __init__(self, path: Path, table: str, fields: Sequence[Field]) -> None:
        self._path, self._table, self._key = path, table, _quoted(fields[0].name)
        self._tests = {
            field.name: (
                _NO_TRUTH_VALUE if field.subtype == ogr.OFSTBoolean else _MISFITS[field.type]
            ).format(_quoted(field.name))
            for field in fields[1:]
            if field.type in _MISFITS
        }

    def require_typed(self, ids: Indices) -> None:
        """Refuse a value, in the rows with these ids, that is not of its column's type."""
        if not self._tests:
            return
        low, high = ids.min(), ids.max()
        is_dense = high - low + 1 == len(ids)
        rows = f"BETWEEN {low} AND {high}" if is_dense else f"IN ({str(ids.tolist())[1:-1]})"
        cases = (f"WHEN {test} THEN {place}" for place, test in enumerate(self._tests.values()))
        misfit = f"CASE {' '.join(cases)} END"
        for number, place in self._select(
            f"{self._key} + 0 AS n, {misfit} AS place", f"{rows} AND {misfit} >= 0"
        ):
            name = list(self._tests)[place]
            ((value,),) = self._select(f"quote({_quoted(name)}) AS v", f"= {number}")
            raise ShiftFitError(
                f"Feature {number} of '{self._table}' has {value[:60]} in the field '{name}', "
                "which is not of that field's type and would be changed. Correct it in the input."
            )

    @cached_property
    def _dataset(self) -> gdal.Dataset:
        return require_result(gdal.OpenEx(str(self._path), gdal.OF_VECTOR))

    def _select(self, values: str, rows: str) -> list[list[Any]]:
        table = _quoted(self._table)
        query = f"SELECT {values} FROM {table} WHERE {self._key} {rows} LIMIT 1"  # nosec B608
        with gdal_errors_as(f"Cannot read {self._path}"):
            return selected(self._dataset, query)
