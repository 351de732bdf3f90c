"""A sheet's points, in columns."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import islice

from ..errors import ShiftFitError
from .numerals import is_number
from .sheet import Row, Sheet


@dataclass(frozen=True)
class Table:
    """A sheet's points. `skipped` holds every other line but the header, so none goes unsaid."""

    sheet: Sheet
    header: list[str] | None
    rows: list[Row]
    skipped: list[Row]
    width: int
    is_cass: bool

    def column(self, index: int, most: int | None = None) -> list[str]:
        """One cell of each point, or of the first `most`; empty where its line ends before."""
        return [cells[index] if index < len(cells) else "" for _, cells in islice(self.rows, most)]

    @property
    def first_line(self) -> str:
        """The first point, for a message."""
        return f"line {self.rows[0][0]} is '{self.text(self.rows[0])}'"

    def text(self, row: Row) -> str:
        """A line, shortened for a message."""
        return (self.sheet.separator.strip() or " ").join(row[1]).strip(",;")[:160]

    def require_aligned(self, width: int, last_used: int) -> None:
        """Refuse a line whose values may stand in other columns than those of the rest."""
        width = max(width, self.width)
        for number, cells in self.rows:
            extra = len(cells) > width and is_number(cells[width])
            short = len(cells) < width and (
                len(cells) <= last_used
                if self.sheet.separator != " "
                else _lacks_number(cells, self.rows[0][1], last_used)
            )
            if extra or (short and self.sheet.separator):
                raise ShiftFitError(
                    f"{self.sheet.name}, line {number} has {len(cells)} columns where the others "
                    f"have {width}, so its values cannot be placed: "
                    f"'{self.text((number, cells))}'. "
                    "Correct or remove that line."
                )


def _lacks_number(cells: list[str], usual: list[str], last_used: int) -> bool:
    """Between spaces, a missing value leaves no gap, and those after it move up."""
    return len(cells) <= last_used or sum(map(is_number, cells[1:])) < sum(
        map(is_number, usual[1:])
    )
