"""Calling GDAL without touching its global state, with its failures as ShiftFit's errors.

GDAL either raises or returns None, by a switch that all plugins share and none should touch.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from osgeo import gdal

from ..core.errors import ShiftFitError


@contextmanager
def gdal_errors_as(complaint: str) -> Iterator[None]:
    """Report a failure of GDAL in this block with a complaint and GDAL's own reason."""
    gdal.PushErrorHandler("CPLQuietErrorHandler")
    gdal.ErrorReset()
    try:
        yield
    except RuntimeError as error:
        raise ShiftFitError(f"{complaint}: {error}") from None
    finally:
        gdal.PopErrorHandler()


@contextmanager
def captured_messages(level: int) -> Iterator[list[str]]:
    """What GDAL says at some level in this block, which QGIS would pass over."""
    messages: list[str] = []
    gdal.PushErrorHandler(lambda kind, _, text: messages.append(text) if kind == level else None)
    try:
        yield messages
    finally:
        gdal.PopErrorHandler()


@contextmanager
def configured(options: Mapping[str, str]) -> Iterator[None]:
    """Set GDAL options for this block and this thread alone."""
    before = {key: gdal.GetThreadLocalConfigOption(key, None) for key in options}
    try:
        for key, value in options.items():
            gdal.SetThreadLocalConfigOption(key, value)
        yield
    finally:
        for key, value in before.items():
            gdal.SetThreadLocalConfigOption(key, value)


def require_result(result: Any) -> Any:
    """The result of a call that gives None or False on failure."""
    if result is None or result is False:
        raise RuntimeError(gdal.GetLastErrorMsg() or "GDAL gives no reason")
    return result


def require_ok(code: int | None) -> None:
    """Check a call that gives an error code."""
    require_result(not code)


def selected(dataset: gdal.Dataset, query: str) -> list[list[Any]]:
    """The rows of an SQL query."""
    rows = require_result(dataset.ExecuteSQL(query))
    found = [[row.GetField(i) for i in range(row.GetFieldCount())] for row in rows]
    dataset.ReleaseResultSet(rows)
    return found
