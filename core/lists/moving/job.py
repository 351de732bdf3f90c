"""Moving the points of a list."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np

from ...apply.transformer import Transformer
from ...arrays import Floats, Mask, blocks
from ...errors import OutsideError, ShiftFitError
from ...progress import Progress, unwatched
from ...wording import MOST_NAMED, counted, figure, listed
from ..column import Column
from ..find_table import COMMENT
from ..layout import Layout
from ..numerals import Marks
from ..placeholders import placeholders_in_list
from ..points import read_coordinates
from ..splitting import CRS_LINE
from ..table import SNIFFED, Table
from .decimals import (
    Decimals,
    as_before,
    fixed,
    gives_degrees,
    is_coarse,
    of_positions,
    require_fine_degrees,
)
from .editing import Edits, edited, with_cells, without_rows
from .heights import unit_span
from .locating import has_changed, input_control, remoteness
from .notation import rewritten

_AXES = ("src_x", "src_y", "src_z")
_POINTS_AT_ONCE = 65_536
_SEARCHED_ROWS = 20
_NEAR = 1.0  # In diagonals of the control.
# A number with decimals or five digits, in a line whose separator is not known.
_COORDINATE = re.compile(
    r"-?[0-9]+(?:\.[0-9]+|(?<=[0-9]{5})(?:,[0-9]{1,4}\b)?)|-?[0-9]+,[0-9]{1,4}\b"
)


@dataclass(frozen=True, eq=False)
class MovedList:
    """A list's points before and after, as (2 or 3, n).

    `distance` is that past the hull. `placeholders` counts the heights that only fill a gap.
    """

    table: Table
    layout: Layout
    transformer: Transformer
    old: Floats
    new: Floats
    distance: Floats
    placeholders: int

    @classmethod
    def of(
        cls, table: Table, layout: Layout, transformer: Transformer, progress: Progress = unwatched
    ) -> MovedList:
        """Read and move the points. Under 'stop', one outside the hull is an error."""
        heights = _AXES[2:] if transformer.shifts_heights else ()
        numbers = read_coordinates(table, layout, *heights)
        old = np.array([numbers[word] for word in _AXES if word in numbers])
        is_filler = placeholders_in_list(old[2]) if len(old) == 3 else np.zeros(len(table), bool)
        old[2:, is_filler] = np.nan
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
        moved = cls(table, layout, transformer, old, new, distance, int(is_filler.sum()))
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
    def coarse_axes(self) -> list[str]:
        """The coordinates whose new numbers have too few decimals to show centimetres."""
        rules = self._rules(None).items()
        return [
            "xyz"[axis] for axis, rule in rules if is_coarse(self._cells[axis], self._marks, rule)
        ]

    @property
    def has_other_positions(self) -> bool:
        """Whether a title, a comment or other columns hold a position at the control."""
        control, moved = input_control(self.transformer), self.layout.places.values()
        if remoteness(np.zeros((2, 1)), control)[0] < _NEAR:
            return False  # Any two small numbers would look like one.
        rows = map(self.table.sheet.cells, self.table.rows[:_SEARCHED_ROWS].tolist())
        rests = (" ".join(cell for i, cell in enumerate(row) if i not in moved) for row in rows)
        remarks = map(self.table.sheet.line, self.table.skipped[:SNIFFED].tolist())
        return any(_holds_position(text, control) for text in chain(rests, remarks))

    def _name(self, point: int) -> str:
        line, index = f"line {self.table.line(point)}", self.layout.places.get("id")
        name = "" if index is None else self.table.sheet.cells(self.table.rows[point])[index:][:1]
        return f"{name[0]} ({line})" if name and name[0] else line

    def written(
        self,
        decimals: int | None = None,
        crs: str | None = None,
        progress: Progress = unwatched,
        unit: str | None = None,
    ) -> bytes:
        """The new file. `crs` replaces that of a '#CRS:' line, and `unit` that of the heights."""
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
            edits.append(Edits.of_span(*line.span(2), text))
        if unit:
            edits.append(Edits.of_span(*unit_span(table, self.layout), unit.replace(" ", "")))
        return edited(table.sheet, edits)

    def skipped(self) -> bytes:
        """The old file with only the points that the new one lacks."""
        sheet = self.table.sheet
        return edited(sheet, [without_rows(sheet, self.table.rows[self.is_kept])])

    @cached_property
    def _cells(self) -> list[Column]:
        return [self.table.column(self.layout.places[word]) for word in _AXES[: len(self.old)]]

    @cached_property
    def _marks(self) -> Marks:
        return Marks(self._cells, self.table.sheet.separator == ";")

    def _rules(self, decimals: int | None) -> dict[int, Decimals]:
        """The decimals of each axis that the model changes."""
        rules = {}
        if self.transformer.moves_positions:
            rules[0] = rules[1] = of_positions(self._cells[:2], self._marks, self.transformer)
            if decimals is not None:
                require_fine_degrees(decimals, self._cells[0], self.transformer)
        if len(self.old) == 3:
            rules[2] = as_before(self._cells[2:], self._marks)
        return rules if decimals is None else dict.fromkeys(rules, fixed(decimals))

    def _columns(self, decimals: int | None) -> Iterator[tuple[int, Column]]:
        """The place and the new cells of each column that the model changes."""
        is_new = has_changed(self.old, self.new, input_control(self.transformer))
        # A row of pixels is written with the other sign, even where y happens not to change.
        if decimals is not None or (self.layout.is_in_pixels and is_new.any()):
            is_new = np.isfinite(self.new)
        is_new &= self.is_kept
        angles = gives_degrees(self.transformer)
        for axis, rule in self._rules(decimals).items():
            cells = rewritten(
                self._cells[axis], self.new[axis], is_new[axis], self._marks, rule, angles
            )
            yield self.layout.places[_AXES[axis]], cells


def _holds_position(text: str, control: Floats) -> bool:
    """Whether two numbers that follow each other in a text lie at the control, in either order."""
    numbers = [float(number.replace(",", ".")) for number in _COORDINATE.findall(text)]
    pairs = np.array([numbers[:-1], numbers[1:]])
    return bool((remoteness(np.hstack([pairs, pairs[::-1]]), control) < _NEAR).any())


def _require_no_stray_point(table: Table, control: Floats) -> None:
    """Refuse a line that was not read as a point, but holds a position at the control."""
    sheet = table.sheet
    for row in table.skipped[table.skipped > table.header_row].tolist():
        line = sheet.line(row)
        if not COMMENT.match(line) and _holds_position(line, control):
            raise ShiftFitError(
                f"In {table.name}, line {sheet.lines[row]} holds a position, but is not laid out "
                f"like the points: '{line}'. Correct it, or start it with # to keep it as it is."
            )
