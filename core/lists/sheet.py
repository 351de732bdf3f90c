"""A list's rows, and where each cell lies in its text."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..arrays import Indices, Mask, blocks
from .column import AT_ONCE, Bytes, Column
from .text import Encoding

QUOTE = ord('"')
IS_BLANK = np.isin(np.arange(256), list(b" \t"))


@dataclass(frozen=True, eq=False)
class Sheet:
    """The rows of a text file or spreadsheet.

    `text` is in UTF-8. Cell i lies from `starts[i]` to `ends[i]`, with its blanks and quotation
    marks. Row r has the cells from `firsts[r]` to `firsts[r + 1]`, and begins on `lines[r]`.
    `crs` is what a '#CRS:' line says. A spreadsheet has no `separator`.
    """

    name: str
    text: bytes
    starts: Indices
    ends: Indices
    firsts: Indices
    lines: Indices
    separator: str = ""
    crs: str = ""
    encoding: Encoding = field(default_factory=Encoding)

    @classmethod
    def of_rows(cls, name: str, rows: Sequence[tuple[int, Sequence[str]]]) -> Sheet:
        """The sheet of a spreadsheet's numbered rows."""
        text = Column.of([cell for _, cells in rows for cell in cells]).joined
        ends = np.flatnonzero(np.frombuffer(text, np.uint8) == 0)
        firsts = np.cumsum([0, *(len(cells) for _, cells in rows)])
        lines = np.array([number for number, _ in rows], dtype=np.intp)
        return cls(name, text, np.append(0, ends + 1)[:-1], ends, firsts, lines)

    def __len__(self) -> int:
        return len(self.lines)

    @cached_property
    def data(self) -> Bytes:
        """The text as an array."""
        return np.frombuffer(self.text, np.uint8)

    @cached_property
    def widths(self) -> Indices:
        """The number of cells in each row."""
        return np.diff(self.firsts)

    @cached_property
    def _has_quotes(self) -> bool:
        return QUOTE in self.text

    def cells(self, row: int) -> list[str]:
        """The texts in one row."""
        own = slice(self.firsts[row], self.firsts[row + 1])
        bounds = zip(self.starts[own].tolist(), self.ends[own].tolist())
        cells = (self.text[start:end].decode().strip(" \t") for start, end in bounds)
        return [_unquoted(cell).strip() for cell in cells]

    def rows(self, most: int) -> Iterator[list[str]]:
        """The texts in the first rows."""
        return map(self.cells, range(min(most, len(self))))

    def line(self, row: int) -> str:
        """A row as it is written, shortened for a message."""
        return (self.separator.strip() or " ").join(self.cells(row)).strip(",; ")[:160]

    def spans(self, rows: Indices, index: int) -> tuple[Indices, Indices]:
        """Where the value in one cell of each row lies. It is empty where a row ends before."""
        is_there = index < self.widths[rows]
        cells = np.where(is_there, self.firsts[rows] + index, self.firsts[rows + 1] - 1)
        ends = self.ends[cells]
        starts = np.where(is_there, self.starts[cells], ends)
        self._trim(starts, ends)
        if not self._has_quotes:
            return starts, ends
        first, last = (self.data.take(at, mode="clip") for at in (starts, ends - 1))
        is_quoted = (first == QUOTE) & (last == QUOTE) & (ends - starts > 1)
        if is_quoted.any():
            starts, ends = starts + is_quoted, ends - is_quoted
            self._trim(starts, ends)
        return starts, ends

    def column(self, rows: Indices, index: int) -> Column:
        """One cell of each row."""
        return Column.cut(self.data, *self.spans(rows, index))

    def _trim(self, starts: Indices, ends: Indices) -> None:
        starts += blanks_from(self.data, starts, ends, 1)
        ends -= blanks_from(self.data, ends - 1, starts - 1, -1)


def blanks_from(
    data: Bytes, starts: Indices, limits: Indices, step: int, is_blank: Mask = IS_BLANK
) -> Indices:
    """How many blanks follow each other from each start, on the way to its limit."""
    counts = np.zeros(len(starts), np.intp)
    for block in blocks(len(starts), AT_ONCE):
        at, room = starts[block].copy(), np.abs(limits[block] - starts[block])
        going = room > 0
        while (going := going & is_blank.take(data.take(at, mode="clip"))).any():
            counts[block] += going
            going &= counts[block] < room
            at += step
    return counts


def _unquoted(cell: str) -> str:
    is_quoted = len(cell) > 1 and cell[0] == cell[-1] == '"'
    return (cell[1:-1] if is_quoted else cell).replace('""', '"')
