"""Replacing some cells and rows of a sheet, and leaving every other byte as it is."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ...arrays import Indices, blocks
from ..column import AT_ONCE, Bytes, Column, gather
from ..sheet import QUOTE, Sheet, blanks_from

_SPACE, _FEED, _RETURN = b" \n\r"


@dataclass(frozen=True, eq=False)
class Edits:
    """Each span from `starts` to `ends` gets a cell, with spaces `before` and `after`."""

    starts: Indices
    ends: Indices
    cells: Column
    before: Indices | int = 0
    after: Indices | int = 0

    @classmethod
    def of_span(cls, start: int, end: int, text: str) -> Edits:
        """A single edit."""
        return cls(np.array([start]), np.array([end]), Column.of([text]))


def edited(sheet: Sheet, edits: Sequence[Edits]) -> bytes:
    """The file with edits that do not overlap."""
    cells = b"".join(edit.cells.joined for edit in edits)
    cell_ends = np.flatnonzero(np.frombuffer(cells, np.uint8) == 0) + len(sheet.text)
    cell_starts = np.append(len(sheet.text), cell_ends[:-1] + 1)
    starts, ends, before, after = (
        np.concatenate([np.broadcast_to(getattr(edit, name), len(edit.starts)) for edit in edits])
        for name in ("starts", "ends", "before", "after")
    )
    spaces = b" " * max(before.max(initial=0), after.max(initial=0))
    data = np.frombuffer(b"".join([sheet.text, cells, spaces]), np.uint8)
    order, done, parts = np.argsort(starts, kind="stable"), 0, []
    for block in blocks(len(order), AT_ONCE):
        own = order[block]
        kept, blank = np.append(done, ends[own[:-1]]), np.full(len(own), len(data) - len(spaces))
        froms = [kept, blank, cell_starts[own], blank]
        sizes = [starts[own] - kept, before[own], cell_ends[own] - cell_starts[own], after[own]]
        parts.append(gather(data, *(np.column_stack(each).ravel() for each in (froms, sizes))))
        done = ends[own[-1]]
    return sheet.encoding.encode(b"".join([*map(bytes, parts), sheet.text[done:]]).decode())


def without_rows(sheet: Sheet, rows: Indices) -> Edits:
    """The edits that remove rows, with their line ends."""
    breaks = np.flatnonzero((sheet.data == _FEED) | (sheet.data == _RETURN))
    bounds = np.concatenate([[-1], breaks, [len(sheet.text)]])
    starts = bounds[np.searchsorted(bounds, sheet.starts[sheet.firsts[rows]]) - 1] + 1
    ends = bounds[np.searchsorted(bounds, sheet.ends[sheet.firsts[rows + 1] - 1])]
    data = np.append(sheet.data, [0, 0])
    ends += 1 + ((data[ends] == _RETURN) & (data[ends + 1] == _FEED))
    return Edits(starts, np.minimum(ends, len(sheet.text)), Column(b"\0" * len(rows)))


def with_cells(sheet: Sheet, rows: Indices, columns: Mapping[int, Column]) -> Iterator[Edits]:
    """The edits that put new columns in place. Where spaces align the old ones, they still do."""
    spans = {index: sheet.spans(rows, index) for index in columns}
    rooms = {index: _room(sheet, *spans[index]) for index in columns}
    is_padded = any((room > 1).any() for sides in rooms.values() for room in sides)
    firsts = sheet.starts[sheet.firsts[rows]]
    margins = firsts - _room(sheet, firsts, firsts[:0])[0] if is_padded else firsts
    taken = np.zeros(len(rows), np.intp)  # The end of each row's last edit.
    for index in sorted(columns):
        (starts, ends), (before, after) = spans[index], rooms[index]
        edits = Edits(starts, ends, _quoted(sheet, starts, ends, columns[index]))
        if is_padded and (ends > starts).any():
            edits = _aligned(sheet, margins, edits, np.minimum(before, starts - taken), after)
        taken = edits.ends
        yield edits


def _room(sheet: Sheet, starts: Indices, ends: Indices) -> tuple[Indices, Indices]:
    """The spaces before and after each cell."""
    data, size = sheet.data, len(sheet.text)
    is_space = np.arange(256) == _SPACE
    return (
        blanks_from(data, starts - 1, np.full(len(starts), -1), -1, is_space),
        blanks_from(data, ends, np.full(len(ends), size), 1, is_space),
    )


def _aligned(
    sheet: Sheet, margins: Indices, edits: Edits, before: Indices, after: Indices
) -> Edits:
    """Edits that keep a column's right edge, or else its left. It widens for a longer number."""
    starts, ends = edits.starts, edits.ends
    is_filled = ends > starts
    cells = np.frombuffer(edits.cells.joined, np.uint8)
    cell_ends = _characters(cells, np.flatnonzero(cells == 0))
    margin, left, right = _characters(sheet.data, np.array([margins, starts, ends]))
    growth = (np.diff(cell_ends, prepend=-1) - 1 - (right - left)) * is_filled
    if _is_straight((right - margin)[is_filled]):
        spare = np.maximum(before - 1, 0)
        change = (max(0, (growth - spare).max()) - growth) * is_filled
        return Edits(starts - np.maximum(-change, 0), ends, edits.cells, np.maximum(change, 0))
    is_followed = is_filled & (after > 0)
    if _is_straight((left - margin)[is_filled]) and is_followed.any():
        wider = max(0, (growth + 1 - after)[is_followed].max())
        change = (wider - growth) * is_followed
        return Edits(
            starts, ends + np.maximum(-change, 0), edits.cells, after=np.maximum(change, 0)
        )
    return edits


def _is_straight(offsets: Indices) -> bool:
    """Whether most cells keep one edge. A long id may push a few aside."""
    return bool(4 * (offsets == np.median(offsets)).sum() >= 3 * len(offsets))


def _characters(data: Bytes, offsets: Indices) -> Indices:
    """Offsets in UTF-8 as counts of characters."""
    if data.max(initial=0) < 0x80:
        return offsets
    return offsets - np.searchsorted(np.flatnonzero(data >> 6 == 0b10), offsets)


def _quoted(sheet: Sheet, starts: Indices, ends: Indices, cells: Column) -> Column:
    """The cells, in quotation marks where one has gained the separator."""
    separator = sheet.separator.encode()
    if separator not in cells.joined:
        return cells
    is_bare = sheet.data.take(starts - 1, mode="clip") != QUOTE
    is_bare &= ~Column.cut(sheet.data, starts, ends).where(lambda old: sheet.separator in old)
    texts = zip(cells.joined.split(b"\0"), is_bare.tolist())
    quoted = (b'"%b"' % text if bare and separator in text else text for text, bare in texts)
    return Column(b"\0".join([*quoted, b""]))
