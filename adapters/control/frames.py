"""The CRS and the unit of each side of the control in a layer. None is guessed."""

from __future__ import annotations

from dataclasses import replace

from ...core.control.frame import Frame, Frames
from ...core.errors import ShiftFitError
from ...core.lists.pairs import PIXELS
from ...core.units import UNIT_CHOICES, metres_in
from ..crs import is_same_crs
from ..feedback import Feedback
from .record import recorded_frame
from .rows import Rows
from .sides import PREFIXES, ControlFields, Side, usual


def find_frames(
    rows: Rows, kind: str, sides: tuple[Side, Side], fields: ControlFields, feedback: Feedback
) -> Frames:
    """The frames that the user gives, else those of an import or of the geometry."""
    source, target = sides
    old = Frame() if kind == "curve" else _frame(rows, "source", source, fields, feedback)
    if kind in ("surface", "curve"):
        return Frames(old, Frame(unit=(fields.unit or "").strip()))
    new = _frame(rows, "target", target, fields, feedback)
    if target.is_shift and not new.wkt:
        # A shift is in the source's unit, though nothing says which datum it leads to.
        new = Frame(unit=old.unit, unit_size=old.unit_size, geographic=old.geographic)
    return Frames(old, with_unit(new, fields.unit))


def with_unit(target: Frame, unit: str | None) -> Frame:
    """A target with the unit that the user gives it."""
    unit = (unit or "").strip()
    if unit and not target.unit:
        return replace(target, unit=unit, unit_size=metres_in(unit))
    if unit and (metres_in(unit) or unit) != (metres_in(target.unit) or target.unit):
        raise ShiftFitError(
            f"UNIT is '{unit}', but the target is in {target.unit} by its CRS. Leave UNIT empty."
        )
    return target


def with_source_heights(frames: Frames, unit: str | None) -> Frames:
    """Frames with the unit that the user gives the source's heights."""
    unit, source = (unit or "").strip(), frames.source
    if not unit or metres_in(unit) == metres_in(source.unit_of_heights) is not None:
        return frames
    if not metres_in(unit):
        raise ShiftFitError(f"HEIGHT_UNIT '{unit}' is not known. Give {UNIT_CHOICES}.")
    if source.height_unit:
        raise ShiftFitError(
            f"HEIGHT_UNIT is '{unit}', but {source.label} has its heights in {source.height_unit}. "
            "Give its 2D form as SOURCE_CRS, or leave HEIGHT_UNIT empty."
        )
    return replace(frames, source=replace(source, height_unit=unit))


def with_height_units(frames: Frames, expected: Frames) -> Frames:
    """Frames whose heights are in the expected units, unless they state their own."""
    sides = ((frames.source, expected.source), (frames.target, expected.target))
    return Frames(*(replace(a, height_unit=a.height_unit or b.unit_of_heights) for a, b in sides))


def _frame(rows: Rows, name: str, side: Side, fields: ControlFields, feedback: Feedback) -> Frame:
    parameter, prefix = f"{name.upper()}_CRS", PREFIXES[name]
    given: Frame | None = getattr(fields, parameter.lower())
    own = rows.table.frame if side.vertex else Frame()
    if given and own.wkt and not is_same_crs(given, own):
        feedback.warn(f"{parameter} ({given.label}) overrides the layer's CRS ({own.label}).")
    frame, record = given or own, rows.find(f"{prefix}_crs")
    if not given and record is not None and side == usual(rows, f"{prefix}_x", f"{prefix}_y"):
        recorded = {str(text).strip() for text in set(rows.table.values(record)) if text} - {""}
        if len(recorded) > 1:
            raise ShiftFitError(
                f"The rows of '{rows.name}' record different CRSs in {prefix}_crs. "
                f"Fit each set apart, or give {parameter}."
            )
        frame = recorded_frame(next(iter(recorded), ""), f"The field {prefix}_crs")
    return frame


def tell_missing_crss(frames: Frames, kind: str, feedback: Feedback) -> None:
    """Name the sides that could have a CRS, and have none."""
    sides = {"source": frames.source, "target": frames.target}
    for name in {"curve": (), "surface": ("source",)}.get(kind, tuple(sides)):
        if not sides[name].wkt and sides[name].unit != PIXELS:
            advice = f"Set {name.upper()}_CRS if you know it."
            feedback.info(f"The {name} has no CRS, and none is guessed. {advice}")
