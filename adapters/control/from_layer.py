"""Finding the control in a layer."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ...algorithms.framework.run import Run
from ...core.arrays import Floats
from ...core.control.control import Control
from ...core.control.frame import Frame, Frames
from ...core.errors import ShiftFitError
from ...core.lists.vocabulary import is_summary
from ...core.progress import Progress
from ...core.wording import listed
from ..compat import as_text
from ..crs import is_same_crs, read_frame
from .rows import Rows


@dataclass(frozen=True, eq=False)
class LayerControl:
    """Control, the rows that it came from, and in words where each part was found."""

    control: Control
    rows: Rows
    origins: dict[str, str]


@dataclass(frozen=True)
class _Side:
    """Where one side's numbers are: in fields, or at the first or last vertex."""

    fields: tuple[int, ...] = ()
    vertex: str = ""
    is_shift: bool = False

    def values(self, rows: Rows, columns: dict[int, Floats]) -> Floats:
        if self.vertex:
            return rows.ends[2:] if self.vertex == "last" else rows.ends[:2]
        return np.array([columns[index] for index in self.fields])

    def words(self, rows: Rows) -> str:
        if self.vertex:
            return "the point" if rows.shape == "point" else f"the line's {self.vertex} vertex"
        names = listed([f"'{rows.fields.at(index).name()}'" for index in self.fields])
        return f"{'the source plus ' * self.is_shift}field{'s' * (len(self.fields) > 1)} {names}"


def read_control(run: Run, kind: str, progress: Progress) -> LayerControl:
    """Read the control for a kind of model from INPUT, and log how it was read."""
    rows = Rows.read(run, "INPUT", progress)
    source, target = _SIDES[kind](run, rows)
    extras = {
        name: index
        for name in ("id", "sigma", "role")
        if (index := _extra(run, rows, name)) is not None
    }
    ids = None
    if "id" in extras:
        ids = [name or f"row {row + 1}" for row, name in enumerate(rows.texts(extras["id"]))]
    sigma = [extras["sigma"]] if "sigma" in extras else []
    columns = rows.numbers([*source.fields, *target.fields, *sigma], ids)
    sources, targets = source.values(rows, columns), target.values(rows, columns)
    frames = Frames(
        _frame(run, rows, "source", source) if kind != "curve" else Frame(),
        _frame(run, rows, "target", target) if kind == "transformation" else _unit(run),
    )
    if target.is_shift and not frames.target.wkt:
        # A shift is in the source's unit, though nothing says which datum it leads to.
        unit = replace(frames.source, wkt="", code="", name="", north_first=False)
        frames = replace(frames, target=unit)
    origins = {"Source": source.words(rows), "Target": target.words(rows)}
    origins.update({name.title(): _Side((index,)).words(rows) for name, index in extras.items()})
    run.feedback.info(
        f"Read {len(rows.attributes):,} rows. " + " ".join(f"{k}: {v}." for k, v in origins.items())
    )
    control = Control.validated(
        sources,
        sources + targets if target.is_shift else targets,
        ids,
        columns[sigma[0]] if sigma else None,
        _roles(run, rows, extras.get("role")),
        frames,
    )
    return LayerControl(control, rows, origins)


def _roles(run: Run, rows: Rows, field: int | None) -> list[str] | None:
    """The roles as given. A spreadsheet's closing total is no point, so it is switched off."""
    roles = None if field is None else rows.texts(field)
    last = rows.attributes[-1] if rows.attributes else []
    if last and is_summary(as_text(last[0])):
        run.feedback.warn(f"The last row ('{last[0]}') is taken as a summary, and is switched off.")
        roles = [*(roles or [""] * len(rows.attributes))[:-1], "off"]
    return roles


def _extra(run: Run, rows: Rows, name: str) -> int | None:
    """The id, sigma or role field: the one named, else the one of that name unless it is empty."""
    parameter = f"{name.upper()}_FIELD"
    if given := run.value(parameter):
        return rows.require(given, parameter)
    return rows.filled(name) if run.algorithm.parameterDefinition(parameter) else None


def _named(run: Run, rows: Rows, *parameters: str, is_shift: bool = False) -> _Side | None:
    """The side that some field parameters give, if they are set."""
    given = [run.value(parameter) for parameter in parameters]
    if not any(given):
        return None
    if not all(given):
        raise ShiftFitError(f"{listed(parameters)} go together. Give both or neither.")
    fields = tuple(map(rows.require, given, parameters))
    if len(set(fields)) < len(fields):
        raise ShiftFitError(f"{listed(parameters)} are both '{given[0]}'. Choose two fields.")
    return _Side(fields, is_shift=is_shift)


def _usual(rows: Rows, *names: str) -> _Side | None:
    """The side in fields of the usual names, if the layer has them."""
    fields = tuple(index for name in names if (index := rows.find(name)) is not None)
    return _Side(fields) if len(fields) == len(names) else None


def _missing(rows: Rows, what: str, remedy: str) -> ShiftFitError:
    return ShiftFitError(
        f"The layer '{rows.name}' shows no {what}. Its fields are: "
        f"{listed(rows.fields.names()) or 'none'}. Give {remedy}. A file with a title or without "
        "a header needs 'Import control' first."
    )


def _pairs(run: Run, rows: Rows) -> tuple[_Side, _Side]:
    source = _named(run, rows, "SOURCE_X", "SOURCE_Y")
    target = _named(run, rows, "TARGET_X", "TARGET_Y")
    target = target or _named(run, rows, "SHIFT_X", "SHIFT_Y", is_shift=True)
    first = _Side(vertex="first") if rows.shape else None
    usual_source, usual_target = _usual(rows, "src_x", "src_y"), _usual(rows, "dst_x", "dst_y")
    unnamed = not source and not target
    source = source or ((usual_source or first) if unnamed else (first or usual_source))
    if not source:
        raise _missing(rows, "source position", "SOURCE_X and SOURCE_Y, or fields src_x and src_y")
    target = target or (usual_target if unnamed else None)
    target = target or _drawn_target(rows, source) or usual_target
    if not target:
        raise _missing(
            rows, "target", "TARGET_X and TARGET_Y, SHIFT_X and SHIFT_Y, or fields dst_x and dst_y"
        )
    return source, target


def _drawn_target(rows: Rows, source: _Side) -> _Side | None:
    """A line's last vertex, or the point, unless that only repeats the source."""
    if not rows.shape:
        return None
    positions = source.values(rows, rows.numbers(source.fields, None))
    repeats = np.allclose(positions, rows.ends[2:], rtol=1e-14, atol=0, equal_nan=True)
    return None if repeats else _Side(vertex="last")


def _surface(run: Run, rows: Rows) -> tuple[_Side, _Side]:
    point = _Side(vertex="first") if rows.shape == "point" else None
    position = _named(run, rows, "X_FIELD", "Y_FIELD") or point
    position = position or _usual(rows, "src_x", "src_y") or _usual(rows, "x", "y")
    if not position:
        raise _missing(rows, "points", "X_FIELD and Y_FIELD")
    return position, _required(run, rows, "VALUE_FIELD")


def _curve(run: Run, rows: Rows) -> tuple[_Side, _Side]:
    return _required(run, rows, "X_FIELD"), _required(run, rows, "Y_FIELD")


def _required(run: Run, rows: Rows, parameter: str) -> _Side:
    side = _named(run, rows, parameter)
    if not side:
        raise _missing(rows, f"field for {parameter}", parameter)
    return side


_SIDES = {"transformation": _pairs, "surface": _surface, "curve": _curve}


def _unit(run: Run) -> Frame:
    return Frame(unit=(run.value("UNIT") or "").strip())


def _frame(run: Run, rows: Rows, name: str, side: _Side) -> Frame:
    """The CRS that the user gives, else the geometry's or the import's. None is guessed."""
    parameter, prefix = f"{name.upper()}_CRS", {"source": "src", "target": "dst"}[name]
    given = run.frame(parameter)
    if given and side.vertex and rows.frame.wkt and not is_same_crs(given, rows.frame):
        run.feedback.warn(
            f"{parameter} ({given.label}) overrides the layer's CRS ({rows.frame.label})."
        )
    frame = given or (rows.frame if side.vertex else Frame())
    record = rows.find(f"{prefix}_crs")
    if not given and record is not None and side == _usual(rows, f"{prefix}_x", f"{prefix}_y"):
        recorded = set(rows.texts(record)) - {""}
        if len(recorded) > 1:
            raise ShiftFitError(
                f"The rows of '{rows.name}' record different CRSs in {prefix}_crs. "
                f"Fit each set apart, or give {parameter}."
            )
        frame = read_frame(next(iter(recorded), ""), f"The field {prefix}_crs")
    if not frame.wkt:
        run.feedback.info(
            f"The {name} has no CRS, and none is guessed. Set {parameter} if you know it."
        )
    return frame
