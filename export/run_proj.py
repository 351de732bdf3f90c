"""Running points through the real PROJ, by way of GDAL."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Callable

import numpy as np
from osgeo import gdal, osr

from ..core.arrays import Floats


def pipeline(steps: Sequence[str]) -> str:
    """Join steps."""
    return " +step ".join(["+proj=pipeline", *steps])


def inverted(steps: Sequence[str]) -> list[str]:
    """The steps that undo these."""
    return [f"+inv {step}" for step in reversed(steps)]


def run_steps(steps: Sequence[str], points: Floats) -> Floats:
    """(2, n) points through a pipeline, as (3, n) with z from 0. Infinite where PROJ fails."""

    def create() -> osr.CoordinateTransformation:
        options = osr.CoordinateTransformationOptions()
        options.SetOperation(pipeline(steps))
        return osr.CoordinateTransformation(None, None, options)

    return _run(create, points)


def run_between(source_wkt: str, target_wkt: str, points: Floats) -> Floats:
    """(2, n) points from one CRS to another, easting first, as QGIS would draw them."""

    def create() -> osr.CoordinateTransformation:
        references = [osr.SpatialReference(wkt) for wkt in (source_wkt, target_wkt)]
        for reference in references:
            reference.SetAxisMappingStrategy(osr.OAMS_TRADITIONAL_GIS_ORDER)
        return osr.CoordinateTransformation(*references)

    return _run(create, points)[:2]


def _run(create: Callable[[], osr.CoordinateTransformation], points: Floats) -> Floats:
    gdal.PushErrorHandler("CPLQuietErrorHandler")
    try:
        return np.array(create().TransformPoints(points.T.tolist())).T
    except (RuntimeError, TypeError):  # GDAL raises one or the other, by a global switch.
        return np.full((3, points.shape[1]), np.inf)
    finally:
        gdal.PopErrorHandler()
