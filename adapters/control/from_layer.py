"""The control in a layer."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...core.arrays import Floats
from ...core.control.control import Control
from ...core.control.frame import Frame, Frames
from ...core.control.site import split_site
from ...core.errors import ShiftFitError
from ...core.lists.pairs import PIXELS, Pairs
from ...core.lists.reader import pairs_in
from ...core.units import metres_in
from ..crs import is_same_crs
from ..features import VectorSource
from ..feedback import Feedback
from ..tables.table import Table
from .files import area_test, source_frame
from .pair_layers import NUMBER_FIELDS
from .record import IMPORTED, checksum, recorded_frame, recorded_lines
from .rows import Rows
from .sides import ControlFields, NoSideError, Side, find_sides, is_at, usual

_PREFIXES = {"source": "src", "target": "dst"}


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
        texts = rows.texts(extras["id"])
        ids = [name or f"row {row + 1}" for row, name in enumerate(texts)]
    try:
        sides = find_sides(rows, kind, fields)
    except NoSideError as error:
        pairs, frames, origins = _as_imported(rows, kind, fields, error)
    else:
        pairs, frames, origins = _at_sides(rows, kind, sides, fields, ids, extras.get("sigma"))
        _log_frames(rows, kind, sides, fields, frames, feedback)
    if "sigma" in extras and not origins.get("Source"):
        pairs = replace(pairs, sigma=rows.numbers([extras["sigma"]], ids)[0])
    roles = rows.roles(extras.get("role"), ids) or pairs.roles
    if summary := rows.summary:
        feedback.warn(f"The last row ('{summary}') is taken as a summary, and is switched off.")
        roles = [*(roles or [""] * len(rows.table))[:-1], "off"]
    origins.update({name.title(): Side((index,)).words(rows) for name, index in extras.items()})
    rest = (ids or pairs.ids or None, pairs.sigma if fields.weighted else None, roles)
    heights = None
    if kind == "site":
        sources, targets = _with_heights(rows, pairs, fields, ids, origins)
        if len(sources) == len(targets) == 3:
            control, heights = split_site(sources, targets, *rest, _in_units(frames, expected))
        elif not expected:
            raise NoSideError(rows, "heights", "SOURCE_Z and TARGET_Z, or fields src_z and dst_z")
    if heights is None:
        control = Control.validated(pairs.source, pairs.target, *rest, frames)
    found = " ".join(f"{part}: {origin}." for part, origin in origins.items())
    feedback.info(f"Read {len(rows.table):,} rows. {found}")
    return LayerControl(control, heights, _without_record(rows), origins, _imported(rows))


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
    rows: Rows,
    kind: str,
    sides: tuple[Side, Side],
    fields: ControlFields,
    ids: Sequence[str] | None,
    sigma: int | None,
) -> tuple[Pairs, Frames, dict[str, str]]:
    source, target = sides
    for side in sides:
        if len(side.fields) == 2 and not side.is_difference:
            rows.require_plain_angles(*side.fields)
    places = [*source.fields, *target.fields, *([] if sigma is None else [sigma])]
    columns = dict(zip(places, rows.numbers(places, ids)))
    sources, targets = source.values(rows, columns), target.values(rows, columns)
    old = Frame() if kind == "curve" else _frame(rows, "source", source, fields.source_crs)
    new = Frame(unit=(fields.unit or "").strip())
    if kind in ("transformation", "site"):
        new = _frame(rows, "target", target, fields.target_crs)
        if target.is_shift and not new.wkt:
            # A shift is in the source's unit, though nothing says which datum it leads to.
            new = Frame(unit=old.unit, unit_size=old.unit_size, geographic=old.geographic)
        new = _with_unit(new, fields.unit)
    pairs = Pairs(
        (),
        sources,
        sources + targets if target.is_shift else targets,
        None if sigma is None else columns[sigma],
    )
    return pairs, Frames(old, new), {"Source": source.words(rows), "Target": target.words(rows)}


def _as_imported(
    rows: Rows, kind: str, fields: ControlFields, error: NoSideError
) -> tuple[Pairs, Frames, dict[str, str]]:
    """The pairs that the import finds in a text file whose fields have other names."""
    is_named = fields.source_x or fields.target_x or fields.shift_x
    if not rows.listed or is_named or kind in ("surface", "curve"):
        raise error
    frames = Frames(fields.source_crs or Frame(), fields.target_crs or Frame())
    try:
        pairs = pairs_in([rows.listed], None, area_test(frames))
    except ShiftFitError as cause:
        raise error from cause
    frames = Frames(source_frame(pairs, frames.source), _with_unit(frames.target, fields.unit))
    return pairs, frames, {"Pairs": pairs.notes[0].rstrip(".")}


def _with_heights(
    rows: Rows,
    pairs: Pairs,
    fields: ControlFields,
    ids: Sequence[str] | None,
    origins: dict[str, str],
) -> list[Floats]:
    """Source and target, each with its heights if a field or the geometry's Z holds them."""
    sides = []
    for end, (name, points, heights) in enumerate(
        zip(_PREFIXES, (pairs.source, pairs.target), (pairs.source_heights, pairs.target_heights))
    ):
        given, label = getattr(fields, f"{name}_z"), f"{name.title()} height"
        field = f"{_PREFIXES[name]}_z"
        index = rows.require(given, f"{name.upper()}_Z") if given else rows.filled(field)
        if index is not None:
            origins[label] = Side((index,)).words(rows)
            sides.append(np.vstack([points, rows.numbers([index], ids)]))
        elif rows.table.shape and is_at(points, rows.ends[end]) and _has_z(rows.ends[end]):
            origins[label] = "the geometry's Z"
            sides.append(np.vstack([points, rows.ends[end, 2]]))
        else:
            sides.append(points if heights is None else np.vstack([points, heights]))
    return sides


def _has_z(vertices: Floats) -> bool:
    """Programs fill an unknown Z with 0."""
    return bool(np.nan_to_num(vertices[2]).any())


def _in_units(frames: Frames, expected: Frames | None) -> Frames:
    if not expected:
        return frames
    sides = ((frames.source, expected.source), (frames.target, expected.target))
    return Frames(*(replace(a, height_unit=a.height_unit or b.unit_of_heights) for a, b in sides))


def _with_unit(frame: Frame, unit: str | None) -> Frame:
    """A target with the unit that the user gives it."""
    unit = (unit or "").strip()
    if not unit:
        return frame
    if not frame.unit:
        return replace(frame, unit=unit, unit_size=metres_in(unit))
    if unit != frame.unit and not (metres_in(unit) and metres_in(unit) == metres_in(frame.unit)):
        raise ShiftFitError(
            f"UNIT is '{unit}', but the target is in {frame.unit} by its CRS. Leave UNIT empty."
        )
    return frame


def _frame(rows: Rows, name: str, side: Side, given: Frame | None) -> Frame:
    """The CRS that the user gives, else the import's or the geometry's. None is guessed."""
    prefix, own = _PREFIXES[name], rows.table.frame if side.vertex else Frame()
    record = rows.find(f"{prefix}_crs")
    if not given and record is not None and side == usual(rows, f"{prefix}_x", f"{prefix}_y"):
        recorded = {str(text).strip() for text in set(rows.table.values(record)) if text} - {""}
        if len(recorded) > 1:
            raise ShiftFitError(
                f"The rows of '{rows.name}' record different CRSs in {prefix}_crs. "
                f"Fit each set apart, or give {name.upper()}_CRS."
            )
        return recorded_frame(next(iter(recorded), ""), f"The field {prefix}_crs")
    return given or own


def _log_frames(
    rows: Rows,
    kind: str,
    sides: tuple[Side, Side],
    fields: ControlFields,
    frames: Frames,
    feedback: Feedback,
) -> None:
    own, with_crs = rows.table.frame, {"curve": 0, "surface": 1}.get(kind, 2)
    for name, side in list(zip(_PREFIXES, sides))[:with_crs]:
        parameter, given = f"{name.upper()}_CRS", getattr(fields, f"{name}_crs")
        if given and side.vertex and own.wkt and not is_same_crs(given, own):
            feedback.warn(f"{parameter} ({given.label}) overrides the layer's CRS ({own.label}).")
        if not getattr(frames, name).wkt and getattr(frames, name).unit != PIXELS:
            feedback.info(
                f"The {name} has no CRS, and none is guessed. Set {parameter} if you know it."
            )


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
