"""Taking a layer from a dataset that GDAL has open."""

from __future__ import annotations

from contextlib import suppress

from osgeo import gdal, ogr

from .gdal_calls import captured_messages, require_result


def layer_of(dataset: gdal.Dataset, key: str | int) -> ogr.Layer:
    """A layer by its name or index, with its definition read.

    On an SQLite with ICU, such as conda-forge's, GDAL reports a table whose name has a letter like
    ä as missing when it first looks for its UNIQUE fields. The layer works all the same.
    """
    layer = require_result(dataset.GetLayer(key))
    with captured_messages(gdal.CE_Failure), suppress(RuntimeError):
        layer.GetLayerDefn()
    gdal.ErrorReset()
    return layer
