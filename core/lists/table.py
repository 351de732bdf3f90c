"""A sheet's points, in columns."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..arrays import Floats, Indices, Mask
from ..errors import ShiftFitError
from ..wording import MOST_NAMED, counted, listed
from .column import Column
from .numerals import is_missing, is_number, read_columns, without_dashes
from .sheet import Sheet

SNIFFED = 1000
"""The number of rows by which a list's layout is judged."""
MOST_COLUMNS = 100
"""The number of columns among which coordinates are looked for."""


@dataclass(frozen=True, eq=False)
class Table:
    """`rows` are the sheet's points. `skipped` are all its other rows but the header."""

    sheet: Sheet
    header: list[str] | None
    rows: Indices
    skipped: Indices
    width: int
    is_cass: bool = False
    header_row: int = -1
    columns: dict[int, Column] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def name(self) -> str:
        """The file's."""
        return self.sheet.name

    def column(self, index: int) -> Column:
        """One cell of each point; empty where its line ends before."""
        if index not in self.columns:
            self.columns[index] = self.sheet.column(self.rows, index)
        return self.columns[index]

    def sample(self, index: int) -> list[str]:
        """One cell of each of the first points."""
        return self.sheet.column(self.rows[:SNIFFED], index).texts

    @cached_property
    def filled(self) -> list[int]:
        """The columns that are not empty."""
        spans = (self.sheet.spans(self.rows, i) for i in range(min(self.width, MOST_COLUMNS)))
        return [index for index, (starts, ends) in enumerate(spans) if (ends > starts).any()]

    def is_numeric(self, index: int) -> bool:
        """Whether most of what a column holds is numbers."""
        column = self.sheet.column(self.rows[:SNIFFED], index)
        return bool(2 * column.where(is_number).sum() > (~column.where(is_missing)).sum())

    def is_whole(self, index: int) -> bool:
        """Whether a column holds only counts, as ids and codes often do."""
        return "".join(self.sample(index)).isdigit()

    @cached_property
    def remarks(self) -> list[list[str]]:
        """The cells of the first rows that are not points."""
        return [self.sheet.cells(row) for row in self.skipped[:20].tolist()]

    def line(self, point: int) -> int:
        """The line of the file on which a point stands."""
        return int(self.sheet.lines[self.rows[point]])

    @property
    def first_line(self) -> str:
        """The first point, for a message."""
        return f"line {self.line(0)} is '{self.sheet.line(self.rows[0])}'"

    @property
    def unread(self) -> list[str]:
        """The warning that names the skipped lines, if there are any."""
        sheet, count = self.sheet, len(self.skipped)
        rows = self.skipped[:MOST_NAMED].tolist()
        lines = listed([f"line {sheet.lines[r]} ('{sheet.line(r)[:60]}')" for r in rows], count)
        return (
            [f"{self.name}: {counted(count, 'line')} not read as points: {lines}."] if rows else []
        )

    def numbers(self, places: dict[str, int]) -> dict[str, Floats]:
        """The numbers in some named columns."""
        words = list(places)
        cells = zip(words, map(self.column, places.values()))
        columns = [without_dashes(column) if word[-1] == "z" else column for word, column in cells]

        def where(column: int, point: int) -> str:
            return f"In {self.name}, line {self.line(point)}, {words[column]}"

        return dict(zip(words, read_columns(columns, where, self.sheet.separator == ";")))

    def require_aligned(self, width: int, last_used: int) -> None:
        """Refuse a line whose values may stand in other columns than those of the rest."""
        sheet, width = self.sheet, max(width, self.width)
        widths = sheet.widths[self.rows]
        is_faulty = widths > width
        is_faulty[is_faulty] = sheet.column(self.rows[is_faulty], width).where(is_number)
        if sheet.separator == " " and (widths < width).any():
            is_faulty |= (widths <= last_used) | self._may_have_moved_up(widths < width, last_used)
        elif sheet.separator:
            is_faulty |= widths <= last_used
        if is_faulty.any():
            point = int(is_faulty.argmax())
            raise ShiftFitError(
                f"{self.name}, line {self.line(point)} has {widths[point]} columns where the "
                f"others have {width}, so its values cannot be placed: "
                f"'{sheet.line(self.rows[point])}'. Correct or remove that line."
            )

    def _may_have_moved_up(self, is_short: Mask, last_used: int) -> Mask:
        """Between spaces, a missing number leaves no gap, and those after it move up.

        A line may lack a number after the last coordinate, such as a height, where the sizes of
        the two columns tell which is missing.
        """
        indices = range(1, min(self.width, MOST_COLUMNS))
        counts = sum((self.column(i).where(is_number) for i in indices), np.zeros(len(self), int))
        lacks_number = is_short & (counts < counts[~is_short].max(initial=counts[0]))
        if not lacks_number.any() or lacks_number.all():
            return lacks_number
        try:
            last, following = self.numbers({"y": last_used, "z": last_used + 1}).values()
        except ShiftFitError:
            return lacks_number
        usual, other = (np.nan_to_num(values[~lacks_number]) for values in (last, following))
        are_apart = usual.min() > other.max() or usual.max() < other.min()
        is_usual = np.abs(last - np.median(usual)) < np.abs(last - np.median(other))
        return lacks_number & ~(is_usual & are_apart)
