"""The layers that present a fit or a check."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from itertools import repeat
from typing import Any

import numpy as np
from qgis.core import (
    QgsFeature,
    QgsField,
    QgsFields,
    QgsPoint,
    QgsWkbTypes,
)

from ...core.arrays import Floats
from ..compat import new_field
from ..storage.sinks import Sink, unused_name

_BATCH = 5000
POINT = QgsWkbTypes.Type.Point
NO_GEOMETRY = QgsWkbTypes.Type.NoGeometry


def schema(own: Mapping[str, type], inherited: Iterable[QgsField] = ()) -> QgsFields:
    """Our fields, then the input's, prefixed `in_` where a name clashes."""
    result = QgsFields()
    for name, kind in own.items():
        result.append(new_field(name, kind))
    others = [QgsField(field) for field in inherited]
    for field in others:
        if field.name().lower() in {"fid", *map(str.lower, result.names())}:
            taken = [*result.names(), *(other.name() for other in others)]
            field.setName(unused_name(field.name(), taken, prefix="in_"))
        result.append(field)
    return result


def nullable(values: Floats) -> list[Any]:
    """Python numbers, with None for NaN."""
    return list(np.where(np.isnan(values), None, values).tolist())  # type: ignore[call-overload]


def add_rows(sink: Sink, rows: Iterable[list[Any]], positions: Floats | None = None) -> None:
    """Write rows, each at its (2, n) position if that is known."""
    places = repeat((math.nan, math.nan)) if positions is None else zip(*positions.tolist())
    pool: list[QgsFeature] = []  # A sink copies its features, and making them is half the work.
    filled = 0
    for row, (x, y) in zip(rows, places):
        if filled == len(pool):
            pool.append(QgsFeature())
        feature = pool[filled]
        feature.setAttributes(row)
        if math.isnan(x + y):
            feature.clearGeometry()
        else:
            feature.setGeometry(QgsPoint(x, y))
        filled += 1
        if filled == _BATCH:
            sink.add(pool)
            filled = 0
    if filled:
        sink.add(pool[:filled])
