"""Where a layer keeps the source and the target of each kind of control."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...core.arrays import Floats
from ...core.control.frame import Frame
from ...core.errors import ShiftFitError
from ...core.wording import listed
from .rows import Rows

PREFIXES = {"source": "src", "target": "dst"}
"""How the usual fields of each side begin."""


@dataclass(frozen=True)
class ControlFields:
    """What the user says of a layer. Each item is the parameter of its name, and may be left out.

    Control that is not `weighted` has no sigmas, whatever its fields.
    """

    source_x: str | None = None
    source_y: str | None = None
    source_z: str | None = None
    target_x: str | None = None
    target_y: str | None = None
    target_z: str | None = None
    shift_x: str | None = None
    shift_y: str | None = None
    x_field: str | None = None
    y_field: str | None = None
    value_field: str | None = None
    from_field: str | None = None
    to_field: str | None = None
    id_field: str | None = None
    sigma_field: str | None = None
    role_field: str | None = None
    unit: str | None = None
    height_unit: str | None = None
    source_crs: Frame | None = None
    target_crs: Frame | None = None
    weighted: bool = True


@dataclass(frozen=True)
class Side:
    """Where one side's numbers are: in fields, or at the first or last vertex.

    A shift is added to the source. A difference is its second field less its first.
    """

    fields: tuple[int, ...] = ()
    vertex: str = ""
    is_shift: bool = False
    is_difference: bool = False

    def values(self, rows: Rows, columns: dict[int, Floats]) -> Floats:
        """The side's numbers, given those of its fields."""
        if self.vertex:
            return rows.ends[int(self.vertex == "last"), :2]
        values = np.array([columns[index] for index in self.fields])
        return np.diff(values, axis=0) if self.is_difference else values

    def words(self, rows: Rows) -> str:
        """The side as the log and the report name it."""
        if self.vertex:
            is_point = rows.table.shape == "point"
            return "the point" if is_point else f"the line's {self.vertex} vertex"
        names = [f"'{rows.table.names[index]}'" for index in self.fields]
        if self.is_difference:
            return f"field {names[1]} minus field {names[0]}"
        fields = f"{'fields' if names[1:] else 'field'} {listed(names)}"
        return f"the source plus {fields}" if self.is_shift else fields


class NoSideError(ShiftFitError):
    """A layer does not show where its control is."""

    def __init__(self, rows: Rows, what: str, remedy: str) -> None:
        super().__init__(
            f"The layer '{rows.name}' shows no {what}. Its fields are: "
            f"{listed(rows.table.names) or 'none'}. Give {remedy}, or run 'Import control' on the "
            "file first."
        )


def find_sides(rows: Rows, kind: str, fields: ControlFields) -> tuple[Side, Side]:
    """The source and the target of a transformation, site, surface or curve."""
    return {"surface": _surface, "curve": _curve}.get(kind, _pairs)(rows, fields)


def usual(rows: Rows, *names: str) -> Side | None:
    """The side in fields of the usual names, if the layer has them."""
    places = tuple(index for name in names if (index := rows.find(name)) is not None)
    return Side(places) if len(places) == len(names) else None


def _named(rows: Rows, fields: ControlFields, *parameters: str, **kind: bool) -> Side | None:
    """The side that some field parameters give, if they are set."""
    given = [getattr(fields, parameter.lower()) for parameter in parameters]
    if not any(given):
        return None
    if not all(given):
        raise ShiftFitError(f"{listed(parameters)} go together. Give both or neither.")
    places = tuple(map(rows.require, given, parameters))
    if len(set(places)) < len(places):
        raise ShiftFitError(f"{listed(parameters)} are both '{given[0]}'. Choose two fields.")
    return Side(places, "", **kind)


def _pairs(rows: Rows, fields: ControlFields) -> tuple[Side, Side]:
    source = _named(rows, fields, "SOURCE_X", "SOURCE_Y")
    target = _named(rows, fields, "TARGET_X", "TARGET_Y")
    target = target or _named(rows, fields, "SHIFT_X", "SHIFT_Y", is_shift=True)
    first = Side(vertex="first") if rows.table.shape else None
    usual_source, usual_target = usual(rows, "src_x", "src_y"), usual(rows, "dst_x", "dst_y")
    unnamed = not source and not target
    source = source or ((usual_source or first) if unnamed else (first or usual_source))
    if not source:
        raise NoSideError(
            rows, "source position", "SOURCE_X and SOURCE_Y, or fields src_x and src_y"
        )
    target = target or (usual_target if unnamed else None)
    target = target or _drawn_target(rows, source) or usual_target
    if not target:
        raise NoSideError(
            rows, "target", "TARGET_X and TARGET_Y, SHIFT_X and SHIFT_Y, or fields dst_x and dst_y"
        )
    if source == target:
        raise ShiftFitError(
            f"The source and the target are both {source.words(rows)}. Choose among the fields "
            f"{listed(rows.table.names)}."
        )
    return source, target


def _drawn_target(rows: Rows, source: Side) -> Side | None:
    """A line's last vertex, or the point, unless that only repeats the source."""
    if not rows.table.shape:
        return None
    positions = source.values(rows, dict(zip(source.fields, rows.numbers(source.fields))))
    return None if is_at(positions, rows.ends[1]) else Side(vertex="last")


def is_at(positions: Floats, vertices: Floats) -> bool:
    """Whether positions are those of some vertices."""
    return bool(np.allclose(positions, vertices[:2], rtol=1e-14, atol=0, equal_nan=True))


def _surface(rows: Rows, fields: ControlFields) -> tuple[Side, Side]:
    point = Side(vertex="first") if rows.table.shape == "point" else None
    position = _named(rows, fields, "X_FIELD", "Y_FIELD") or point
    position = position or usual(rows, "src_x", "src_y") or usual(rows, "x", "y")
    if not position:
        raise NoSideError(rows, "points", "X_FIELD and Y_FIELD")
    value = _named(rows, fields, "VALUE_FIELD")
    difference = _named(rows, fields, "FROM_FIELD", "TO_FIELD", is_difference=True)
    if value and difference:
        raise ShiftFitError("Give VALUE_FIELD, or FROM_FIELD and TO_FIELD, but not both.")
    heights = usual(rows, "src_z", "dst_z")
    target = value or difference or (heights and Side(heights.fields, is_difference=True))
    if not target:
        raise NoSideError(rows, "value", "FROM_FIELD and TO_FIELD, or VALUE_FIELD")
    return position, target


def _curve(rows: Rows, fields: ControlFields) -> tuple[Side, Side]:
    x, y = (_named(rows, fields, parameter) for parameter in ("X_FIELD", "Y_FIELD"))
    if not x or not y:
        raise NoSideError(rows, "x and y", "X_FIELD and Y_FIELD")
    return x, y
