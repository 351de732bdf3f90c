"""Reading the features of a layer."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

from osgeo import gdal
from qgis.core import QgsFeature

from ..core.errors import ShiftFitError
from .gdal_calls import captured_messages


def take(iterator: Iterator[QgsFeature], count: int) -> list[QgsFeature]:
    """The next features. QGIS would end early, or skip geometry, where a file is damaged."""
    with captured_messages(gdal.CE_Failure) as failures:
        batch = list(islice(iterator, count))
    if failures:
        raise ShiftFitError(f"The input cannot be read whole: {failures[0]} Repair or restore it.")
    return batch
