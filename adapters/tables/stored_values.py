"""SQLite lets any column hold any value, and GDAL would read '12a' as 12 and '1952' as no date."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from osgeo import gdal, ogr

from ...core.arrays import Indices
from ...core.errors import ShiftFitError
from ..gdal_calls import gdal_errors_as, require_result, selected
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


def _quoted(name: str) -> str:
    return '"{}"'.format(name.replace('"', '""'))


class StoredValues:
    """A table of a GeoPackage, whose first field is its key. It has a connection of its own."""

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
