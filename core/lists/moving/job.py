"""Moving the points of a list."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ...apply.transformer import Transformer
from ...arrays import Floats, Mask, blocks, lengths
from ...control.frame import Frame
from ...errors import OutsideError, ShiftFitError
from ...progress import Progress, unwatched
from ...wording import MOST_NAMED, counted, figure, listed
from ..angles import Angle
from ..column import Column
from ..find_table import COMMENT
from ..layout import Layout
from ..layout_from_format import first_pixel
from ..numerals import Marks, is_number
from ..points import read_coordinates
from ..splitting import CRS_LINE
from ..table import Table
from .editing import Edits, edited, with_cells, without_rows
from .locating import has_changed, input_control, remoteness
from .notation import Decimals, decimals_in, rewritten

_AXES = ("src_x", "src_y", "src_z")
_MILLIMETRE_DECIMALS, _MILLIMETRE_DECIMALS_OF_DEGREES = 3, 9
_CENTIMETRE_DECIMALS = 2
_OTHER_UNIT = 10  # A model without CRSs that scales by more has left degrees behind.
_POINTS_AT_ONCE = 65_536
_COORDINATE = re.compile(
    r"-?[0-9]+(?:\.[0-9]+|(?<=[0-9]{5})(?:,[0-9]{1,4}\b)?)|-?[0-9]+,[0-9]{1,4}\b"
)


@dataclass(frozen=True, eq=False)
class MovedList:
    """A list's points before and after, as (2 or 3, n). `distance` is that past the hull."""

    table: Table
    layout: Layout
    transformer: Transformer
    old: Floats
    new: Floats
    distance: Floats

    @classmethod
    def of(
        cls, table: Table, layout: Layout, transformer: Transformer, progress: Progress = unwatched
    ) -> MovedList:
        """Read and move the points. Under 'stop', one outside the hull is an error."""
        heights = _AXES[2:] if transformer.shifts_heights else ()
        numbers = read_coordinates(table, layout, *heights)
        old = np.array([numbers[word] for word in _AXES if word in numbers])
        is_placed = np.isfinite(old[:2]).all(axis=0)
        if (unplaced := np.flatnonzero(~is_placed & np.isfinite(old).any(axis=0))).size:
            raise ShiftFitError(
                f"In {table.name}, line {table.line(unplaced[0])} lacks a coordinate, so it cannot "
                f"be moved: '{table.sheet.line(table.rows[unplaced[0]])}'. Complete it, or start "
                "it with # to keep it as it is."
            )
        new, distance, points = old.copy(), np.zeros(len(table)), np.flatnonzero(is_placed)
        for block in blocks(len(points), _POINTS_AT_ONCE):
            progress(block.start / len(points))
            new[:, points[block]], distance[points[block]] = transformer.apply(
                old[:, points[block]]
            )
        moved = cls(table, layout, transformer, old, new, distance)
        if transformer.outside == "stop" and distance.any():
            hint = " Check that the list is in the model's frame, and that INVERSE is right."
            raise OutsideError(
                f"{moved.outside_message} Give a BUFFER, or set OUTSIDE to skip, fallback or "
                f"extrapolate.{hint if distance.all() else ''}"
            )
        if has_changed(old, new, input_control(transformer)).any():
            _require_no_stray_point(table, input_control(transformer))
        return moved

    @property
    def is_kept(self) -> Mask:
        """The points that the new list holds."""
        return (self.distance == 0) | self.transformer.keeps_outside

    @property
    def count(self) -> int:
        """The number of points moved."""
        return int((self.is_kept & np.isfinite(self.old[0])).sum())

    @property
    def outside_count(self) -> int:
        """The number of points past the hull plus buffer."""
        return int(np.count_nonzero(self.distance))

    @property
    def outside_message(self) -> str:
        """Which points lie outside the hull, and how far."""
        outside, unit = np.flatnonzero(self.distance), self.transformer.model.frames.source_unit
        names = [self._name(point) for point in outside[:MOST_NAMED].tolist()]
        return (
            f"Outside the hull of the control: {len(outside):,} of "
            f"{counted(len(self.table), 'point')}, by up to {figure(self.distance.max(), unit)}: "
            f"{listed(names, len(outside))}."
        )

    @property
    def coarse_decimals(self) -> int | None:
        """The decimals that the new positions take from the old, if they lose centimetres."""
        (before, after), places = _frames(self.transformer), self.layout.places
        shapes = [
            shape for word in _AXES[:2] for shape in self.table.column(places[word]).shapes[0]
        ]
        most = max(decimals_in(shape, "") for shape in shapes)
        is_kept = self.transformer.moves_positions and before.geographic == after.geographic
        return most if is_kept and most < _CENTIMETRE_DECIMALS else None

    def _name(self, point: int) -> str:
        line, index = f"line {self.table.line(point)}", self.layout.places.get("id")
        name = "" if index is None else self.table.sheet.cells(self.table.rows[point])[index:][:1]
        return f"{name[0]} ({line})" if name and name[0] else line

    def written(
        self, decimals: int | None = None, crs: str | None = None, progress: Progress = unwatched
    ) -> bytes:
        """The new file. `crs` takes the place of what a '#CRS:' line says."""
        table, kept = self.table, self.is_kept
        columns: dict[int, Column] = {}
        for index, column in self._columns(decimals):
            progress(len(columns) / (len(self.old) + 1))
            columns[index] = column.part(kept)
        edits = list(with_cells(table.sheet, table.rows[kept], columns))
        if not kept.all():
            edits.append(without_rows(table.sheet, table.rows[~kept]))
        if crs is not None and (line := CRS_LINE.search(table.sheet.text)):
            text = ' {}"'.format(crs.replace('"', '""')) if line[1] else f" {crs}"
            edits.append(
                Edits(np.array([line.start(2)]), np.array([line.end(2)]), Column.of([text]))
            )
        return edited(table.sheet, edits)

    def skipped(self) -> bytes:
        """The old file with only the points that the new one lacks."""
        sheet = self.table.sheet
        return edited(sheet, [without_rows(sheet, self.table.rows[self.is_kept])])

    def _columns(self, decimals: int | None) -> Iterator[tuple[int, Column]]:
        """The place and the new cells of each column that the model changes."""
        table, transformer = self.table, self.transformer
        places = [self.layout.places[word] for word in _AXES[: len(self.old)]]
        columns = [table.column(index) for index in places]
        marks = Marks(columns, table.sheet.separator == ";")
        new, (before, after) = self.new.copy(), _frames(transformer)
        if self.layout.is_in_pixels and not after.wkt and not (new[1] > 0).any():
            new[:2] = new[:2] * [[1], [-1]] + first_pixel(table)  # They are pixels still.
        is_new = has_changed(self.old, self.new, input_control(transformer)) & self.is_kept
        is_in_degrees = after.geographic or (not after.wkt and _scale(transformer) < _OTHER_UNIT)
        for axis in range(0 if transformer.moves_positions else 2, len(places)):
            if decimals is not None:
                rule, is_new[axis] = _fixed(decimals), np.isfinite(new[axis])
            elif axis == 2:
                rule = _as_before(columns[2:], marks, 0, _MILLIMETRE_DECIMALS)
            else:
                rule = _of_positions(columns[:2], marks, _scale(transformer), before, after)
            cells = rewritten(columns[axis], new[axis], is_new[axis], marks, rule, is_in_degrees)
            yield places[axis], cells


def _frames(transformer: Transformer) -> tuple[Frame, Frame]:
    """The frames of the old positions and of the new."""
    source, target = transformer.model.frames.source, transformer.model.frames.target
    if not transformer.moves_positions:
        return source, source
    return (target, source) if transformer.backward else (source, target)


def _scale(transformer: Transformer) -> float:
    """The new units in one old unit, roughly."""
    if not transformer.moves_positions:
        return 1.0
    control = transformer.model.control
    both = np.vstack([control.source, control.target])
    source, target = lengths(np.nanstd(both, axis=1).reshape(2, 2, 1))[:, 0].tolist()
    scale = target / source if source and target else 1.0
    return 1 / scale if transformer.backward else scale


def _fixed(decimals: int) -> Decimals:
    return lambda own, angle: decimals


def _of_positions(
    columns: list[Column], marks: Marks, scale: float, before: Frame, after: Frame
) -> Decimals:
    """As before; but a millimetre between degrees and lengths, and more for a larger unit."""
    enough = _MILLIMETRE_DECIMALS_OF_DEGREES if after.geographic else _MILLIMETRE_DECIMALS
    if before.geographic != after.geographic:
        return lambda own, angle: angle.millimetre_decimals if angle else enough
    return _as_before(columns, marks, max(0, math.floor(0.1 - math.log10(scale))), enough)


def _as_before(columns: list[Column], marks: Marks, more: int, enough: int) -> Decimals:
    """Each cell's own decimals. Trailing zeros that a spreadsheet cut come back, up to `enough`."""
    counts = [
        {
            decimals_in(s, g)
            for s, g in zip(column.shapes[0], marks.group_marks(column))
            if is_number(s)
        }
        for column in columns
    ]
    most = max(map(max, filter(None, counts))) if any(len(own) > 1 for own in counts) else 0

    def decimals(own: int, angle: Angle | None) -> int:
        return max(own, min(most, angle.millimetre_decimals if angle else enough)) + more

    return decimals


def _require_no_stray_point(table: Table, control: Floats) -> None:
    """Refuse a line that was not read as a point, but holds a position at the control."""
    sheet = table.sheet
    for row in table.skipped[table.skipped > table.header_row].tolist():
        line = sheet.line(row)
        numbers = [float(text.replace(",", ".")) for text in _COORDINATE.findall(line)]
        pairs = np.array([numbers[:-1], numbers[1:]])
        if (
            not COMMENT.match(line)
            and (remoteness(np.hstack([pairs, pairs[::-1]]), control) < 1).any()
        ):
            raise ShiftFitError(
                f"In {table.name}, line {sheet.lines[row]} holds a position, but is not laid out "
                f"like the points: '{line}'. Correct it, or start it with # to keep it as it is."
            )
