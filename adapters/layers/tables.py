"""The layers that present a fit or a check."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import astuple, fields
from itertools import repeat
from typing import Any

import numpy as np
from qgis.core import (
    QgsFeature,
    QgsField,
    QgsFields,
    QgsGeometry,
    QgsPoint,
    QgsPointXY,
    QgsWkbTypes,
)

from ...algorithms.framework.run import Run
from ...core.accuracy.residuals import PointStatistics
from ...core.arrays import Floats, blocks, lengths
from ...core.control.frame import Frame
from ...core.geometry.hull import Hull
from ...core.models.model import Model
from ...core.progress import Progress
from ...core.selection.choice import Score
from ..compat import new_field
from ..control.from_layer import LayerControl
from ..storage.sinks import Sink, unused_name
from . import styles
from .arrows import Arrows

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


def write_scores(run: Run, scores: Sequence[Score]) -> None:
    """SCORES: a row a candidate. `chosen` is 1 or 0, which every format can hold."""
    if run.outputs.wanted("SCORES"):
        kinds = {"model": str, "degree": int, "status": str, "chosen": int}
        columns = schema({field.name: kinds.get(field.name, float) for field in fields(Score)})
        sink = run.outputs.sink("SCORES", columns, NO_GEOMETRY, Frame())
        add_rows(sink, ([*astuple(score)[:-1], int(score.chosen)] for score in scores))


def write_hull(run: Run, model: Model) -> None:
    """HULL: the polygon of valid use, with the model's name and accuracy."""
    if not run.outputs.wanted("HULL") or not isinstance(model.hull, Hull):
        return
    kinds = {
        "model": str,
        "degree": int,
        "points": int,
        "val_rmse": float,
        "fit_rmse": float,
        "unit": str,
    }
    accuracy, feature = model.accuracy, QgsFeature()
    feature.setAttributes(
        [
            model.name,
            model.degree,
            accuracy.points,
            accuracy.validation_rmse,
            accuracy.fit_rmse,
            model.frames.error_unit,
        ]
    )
    feature.setGeometry(
        QgsGeometry.fromPolygonXY([[QgsPointXY(*p) for p in model.hull.ring.T.tolist()]])
    )
    polygon = QgsWkbTypes.Type.Polygon
    run.outputs.sink("HULL", schema(kinds), polygon, model.frames.source, styles.outline).add(
        [feature]
    )


def write_residuals(
    run: Run, read: LayerControl, model: Model, points: PointStatistics, progress: Progress
) -> None:
    """RESIDUALS: every input row at its source position; for a curve, at (x, y)."""
    if not run.outputs.wanted("RESIDUALS"):
        return
    control, figures = read.control, {}
    for name, errors in (("res", points.residuals.T), ("loo", points.loo.T)):
        if len(errors) == 2:
            figures[f"{name}_x"], figures[f"{name}_y"] = errors
        figures[name] = lengths(errors) if len(errors) == 2 else errors[0]
    figures.update(redundancy=points.redundancy, w_test=points.w_test, mdb=points.mdb)
    flagged = points.flagged.tolist()
    kinds = {"id": str, "role": str, **dict.fromkeys(figures, float), "blunder": int}
    sink = run.outputs.sink(
        "RESIDUALS",
        schema(kinds, read.rows.fields),
        POINT,
        model.frames.source,
        Arrows.of(model, points, {}),
    )
    positions = np.concatenate([control.source, control.target])[:2]
    table, roles = np.array(list(figures.values())).T, points.role_names
    inherited = read.rows.attributes

    def rows() -> Iterator[list[Any]]:
        for block in blocks(control.size, _BATCH):
            progress(block.start / control.size)
            for row, values in enumerate(nullable(table[block]), block.start):
                yield [control.id(row), roles[row], *values, int(flagged[row]), *inherited[row]]

    add_rows(sink, rows(), positions)
