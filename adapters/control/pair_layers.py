"""The layer of pairs that an import or a match writes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ...core.control.frame import Frames
from ...core.errors import ShiftFitError
from ...core.lists.pairs import Pairs, Unmatched
from ...core.wording import counted, listed
from ..feedback import Feedback
from ..storage.destination import Destination
from ..tables.shapes import points
from ..tables.table import write_table
from .record import IMPORTED, checksum, frame_text, record_text

NUMBER_FIELDS = ("src_x", "src_y", "dst_x", "dst_y", "src_z", "dst_z", "sigma")
_SHAPEFILE_TEXT = 254  # Bytes.


def write_pairs(
    destination: Destination,
    pairs: Pairs,
    frames: Frames,
    origin: Mapping[str, str],
    feedback: Feedback,
) -> None:
    """Write a layer that a fit needs no settings for. `origin` is for that fit's report."""
    given = (*pairs.source, *pairs.target, pairs.source_heights, pairs.target_heights, pairs.sigma)
    numbers = {name: values for name, values in zip(NUMBER_FIELDS, given) if values is not None}
    size, crss = len(pairs.ids), [frame_text(frames.source), frame_text(frames.target)]
    is_shapefile = destination.staged and destination.staged.place.suffix == ".shp"
    limit = _SHAPEFILE_TEXT if is_shapefile else None
    if limit and any(len(text or "") > limit for text in crss):
        raise ShiftFitError(
            "A shapefile's field cannot hold a CRS that has no code. Use a GeoPackage."
        )
    roles = pairs.roles or ["control"] * size
    record = record_text(origin, checksum(list(numbers.values()), roles), limit)
    columns: dict[str, Any] = {"id": pairs.ids, **numbers, "role": roles}
    columns.update(src_crs=crss[:1] * size, dst_crs=crss[1:] * size)
    columns[IMPORTED] = [record, *[None] * (size - 1)]
    write_table(destination, columns, points(pairs.source), frames.source, feedback)
    _log(pairs, frames, feedback)


def _log(pairs: Pairs, frames: Frames, feedback: Feedback) -> None:
    for note in (*pairs.notes, pairs.first):
        feedback.info(note)
    for warning in pairs.warnings:
        feedback.warn(warning)
    if incomplete := np.flatnonzero(np.isnan(pairs.source + pairs.target).any(axis=0)).tolist():
        names = listed([pairs.ids[row] for row in incomplete])
        feedback.warn(f"Incomplete, with an empty coordinate: {names}.")
    summary = counted(pairs.complete, "pair")
    if pairs.source_heights is not None and pairs.target_heights is not None:
        heights = np.isfinite(pairs.source_heights + pairs.target_heights).sum()
        summary += f", and {counted(int(heights), 'mark')} with both heights"
    feedback.info(
        f"{summary}. Source CRS: {frames.source.label}. Target CRS: {frames.target.label}."
    )


def write_unmatched(destination: Destination, unmatched: Sequence[Unmatched]) -> None:
    """A plain table, since its points are in two frames."""
    columns: dict[str, Any] = {
        name: [getattr(point, name) for point in unmatched] for name in ("id", "side", "reason")
    }
    columns["x"], columns["y"] = np.array([(p.x, p.y) for p in unmatched]).reshape(-1, 2).T
    write_table(destination, columns)
