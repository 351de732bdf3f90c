"""The control in a layer."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...core.arrays import Floats, Mask
from ...core.control.control import Control
from ...core.control.frame import Frame, Frames
from ...core.control.site import split_site
from ...core.errors import ShiftFitError
from ...core.lists.pairs import Pairs
from ...core.lists.placeholders import placeholders_in_control
from ...core.lists.reader import pairs_in
from ...core.wording import listed
from ..features import VectorSource
from ..feedback import Feedback
from ..tables.table import Table
from .files import area_test, source_frame
from .frames import (
    find_frames,
    tell_missing_crss,
    with_height_units,
    with_source_heights,
    with_unit,
)
from .pair_layers import NUMBER_FIELDS
from .record import IMPORTED, checksum, recorded_lines
from .rows import Rows
from .sides import PREFIXES, ControlFields, NoSideError, Side, find_sides, is_at


@dataclass(frozen=True, eq=False)
class LayerControl:
    """Control, and the rows that it came from.

    `heights` are a site's, as a surface over the same rows. `origins` say where each part was
    found, and `imported` which lists the layer was made from.
    """

    control: Control
    heights: Control | None
    table: Table
    origins: dict[str, str]
    imported: dict[str, str]

    @property
    def name(self) -> str:
        """The layer's."""
        return self.table.name


def read_control(
    source: VectorSource,
    kind: str,
    fields: ControlFields,
    feedback: Feedback,
    expected: Frames | None = None,
) -> LayerControl:
    """Read the control of a transformation, site, surface or curve, and log how it was read.

    `expected` are the frames of a model that the control is to check. Its heights may then be
    missing, and are in the model's unit unless they state one.
    """
    rows = Rows.read(source, feedback)
    extras = _extras(rows, fields)
    ids = None
    if "id" in extras:
        ids = [name or f"row {row + 1}" for row, name in enumerate(rows.texts(extras["id"]))]
    try:
        sides = find_sides(rows, kind, fields)
    except NoSideError as error:
        pairs, frames = _as_imported(rows, kind, fields, error)
        origins = {"Pairs": pairs.notes[0].rstrip(".")}
        sigma = rows.numbers([extras["sigma"]], ids)[0] if "sigma" in extras else pairs.sigma
    else:
        pairs = _at_sides(rows, sides, ids, extras.get("sigma"))
        if sides[1].is_difference:
            old, new = rows.numbers(sides[1].fields, ids)
            pairs.target[:, _lack_heights(old, new, ids, feedback)] = np.nan
        frames, sigma = find_frames(rows, kind, sides, fields, feedback), pairs.sigma
        origins = {name.title(): side.words(rows) for name, side in zip(PREFIXES, sides)}
    if not expected:
        tell_missing_crss(frames, kind, feedback)
    origins.update({name.title(): Side((index,)).words(rows) for name, index in extras.items()})
    roles = _roles(rows, rows.roles(extras.get("role"), ids) or pairs.roles, feedback)
    rest = (ids or pairs.ids or None, sigma if fields.weighted else None, roles)
    spatial = _with_heights(rows, pairs, fields, ids, origins) if kind == "site" else None
    if spatial:
        spatial[1][2, _lack_heights(spatial[0][2], spatial[1][2], rest[0], feedback)] = np.nan
        frames = with_source_heights(frames, fields.height_unit)
        frames = with_height_units(frames, expected) if expected else frames
        control, heights = split_site(*spatial, *rest, frames)
    elif kind == "site" and not expected:
        raise NoSideError(rows, "heights", "SOURCE_Z and TARGET_Z, or fields src_z and dst_z")
    else:
        control, heights = Control.validated(pairs.source, pairs.target, *rest, frames), None
    found = " ".join(f"{part}: {origin}." for part, origin in origins.items())
    feedback.info(f"Read {len(rows.table):,} rows. {found}")
    return LayerControl(control, heights, _without_record(rows), origins, _imported(rows))


def _roles(rows: Rows, roles: Sequence[str] | None, feedback: Feedback) -> Sequence[str] | None:
    """The roles as given. A spreadsheet's closing total is no point, so it is switched off."""
    if not (summary := rows.summary):
        return roles
    feedback.warn(f"The last row ('{summary}') is taken as a summary, and is switched off.")
    return [*(roles or [""] * len(rows.table))[:-1], "off"]


def _lack_heights(old: Floats, new: Floats, ids: Sequence[str] | None, feedback: Feedback) -> Mask:
    """The marks where a number only fills the place of a height."""
    is_lacking = placeholders_in_control(old, new)
    if names := [ids[row] if ids else str(row + 1) for row in np.flatnonzero(is_lacking).tolist()]:
        feedback.warn(f"A height such as 0 or -9999 is taken as none, at {listed(names)}.")
    return is_lacking


def _extras(rows: Rows, fields: ControlFields) -> dict[str, int]:
    """The id, sigma and role fields: those named, else those of such names that are not empty."""
    extras = {}
    for name in ("id", "sigma", "role") if fields.weighted else ("id", "role"):
        given = getattr(fields, f"{name}_field")
        index = rows.require(given, f"{name.upper()}_FIELD") if given else rows.filled(name)
        if index is not None:
            extras[name] = index
    return extras


def _at_sides(
    rows: Rows, sides: tuple[Side, Side], ids: Sequence[str] | None, sigma: int | None
) -> Pairs:
    """The numbers of both sides. They are read with the sigmas, which share their decimal mark."""
    source, target = sides
    for side in sides:
        if len(side.fields) == 2 and not side.is_difference:
            rows.require_plain_angles(*side.fields)
    places = [*source.fields, *target.fields, *([] if sigma is None else [sigma])]
    columns = dict(zip(places, rows.numbers(places, ids)))
    sources, targets = source.values(rows, columns), target.values(rows, columns)
    if target.is_shift:
        targets = sources + targets
    return Pairs((), sources, targets, None if sigma is None else columns[sigma])


def _as_imported(
    rows: Rows, kind: str, fields: ControlFields, error: NoSideError
) -> tuple[Pairs, Frames]:
    """The pairs that the import finds in a text file whose fields have other names."""
    is_named = fields.source_x or fields.target_x or fields.shift_x
    if not rows.listed or is_named or kind in ("surface", "curve"):
        raise error
    stated = Frames(fields.source_crs or Frame(), fields.target_crs or Frame())
    try:
        pairs = pairs_in([rows.listed], None, area_test(stated))
    except ShiftFitError as cause:
        raise error from cause
    return pairs, Frames(source_frame(pairs, stated.source), with_unit(stated.target, fields.unit))


def _with_heights(
    rows: Rows,
    pairs: Pairs,
    fields: ControlFields,
    ids: Sequence[str] | None,
    origins: dict[str, str],
) -> tuple[Floats, Floats] | None:
    """Source and target as (3, n), if fields or the geometry's Z hold the heights of both."""
    sides = []
    read = ((pairs.source, pairs.source_heights), (pairs.target, pairs.target_heights))
    for end, (name, (points, heights)) in enumerate(zip(PREFIXES, read)):
        given, label = getattr(fields, f"{name}_z"), f"{name.title()} height"
        usual = f"{PREFIXES[name]}_z"
        index = rows.require(given, f"{name.upper()}_Z") if given else rows.filled(usual)
        if index is not None:
            origins[label], heights = Side((index,)).words(rows), rows.numbers([index], ids)
        elif rows.table.shape and is_at(points, rows.ends[end]):
            origins[label], heights = "the geometry's Z", rows.z(end)
        if heights is None:
            return None
        sides.append(np.vstack([points, heights]))
    return sides[0], sides[1]


def _without_record(rows: Rows) -> Table:
    """The rows as other layers inherit them."""
    table, index = rows.table, rows.find(IMPORTED)
    if index is None or rows.find("src_crs") is None:
        return table
    fields = [*table.schema.fields[:index], *table.schema.fields[index + 1 :]]
    batches = [
        replace(batch, columns=[*batch.columns[:index], *batch.columns[index + 1 :]], originals=())
        for batch in table.batches
    ]
    return replace(table, schema=replace(table.schema, fields=fields), batches=batches)


def _imported(rows: Rows) -> dict[str, str]:
    """The lines that an import left for the report."""
    record, role = rows.find(IMPORTED), rows.find("role")
    text = "" if record is None else str(next(filter(None, rows.table.values(record)), ""))
    if not text or role is None:
        return {}
    places = [index for index in map(rows.find, NUMBER_FIELDS) if index is not None]
    return recorded_lines(text, checksum(list(rows.numbers(places)), rows.texts(role)))
