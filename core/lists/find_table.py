"""Telling a sheet's points from its title, header and notes."""

from __future__ import annotations

import re
from collections import Counter
from itertools import islice, takewhile

import numpy as np

from ..arrays import Mask
from ..control.control import MAX_POINTS
from ..errors import ShiftFitError
from ..progress import Progress, unwatched, watched
from .column import Column
from .numerals import is_decimal, is_missing, is_number
from .sheet import Sheet
from .splitting import split_at_colons
from .table import MOST_COLUMNS, Table
from .vocabulary import HEIGHT_KINDS, Meaning, is_summary, meaning, names_axes

# A spreadsheet's error is no comment.
COMMENT = re.compile(r"#(?!DIV/|N/A|NAME\?|NUM!|REF!|VALUE!|#+$)|//|;")
_SURE_COMMENT = re.compile(r"#(?!\S)|//|;")
_OPEN_BRACKET = re.compile(r"[(\[][^)\]]*$")
# What stands in a number's place: a dash, a spreadsheet's error, a unit, a mistyped angle.
_SPOILT = re.compile(r"-|#[A-Z/0]+[!?]|-?[0-9]+[.,][0-9]+ ?[a-zA-Z]{1,2}|.*[0-9] ?[°º˚].*")
_ID = re.compile(r"\S*[0-9]\S*")
_SHAPED_BY = 200  # The number of rows that show what a point looks like.
_TITLE_ROWS = 20


class NoTableError(ShiftFitError):
    """A sheet has no rows of numbers."""


def find_table(sheet: Sheet, progress: Progress = unwatched) -> Table:
    """Sort a sheet's rows into the header, the points and the rest."""
    sample = list(islice(filter(_may_be_point, sheet.rows(50 * _SHAPED_BY)), _SHAPED_BY))
    is_cass = sheet.separator == "," and 2 * sum(map(_is_cass, sample)) > len(sample)
    if is_cass:
        sheet = split_at_colons(sheet)
        sample = list(filter(_may_be_point, sheet.rows(_SHAPED_BY)))
    width, numeric = _usual_shape(sheet.name, sample)
    columns: dict[int, Column] = {}
    found = np.zeros(len(sheet), np.intp)
    for index in sorted({0, *numeric}):
        progress(len(columns) / (len(numeric) + 1))
        columns[index] = sheet.column(np.arange(len(sheet)), index)
        if index in numeric:
            found += columns[index].where(is_number)
    # A point has all the usual numbers but one, which may be an id or a slip.
    is_point = found >= max(2, len(numeric) - 1)
    is_remark = _remarks(sheet, columns[0], is_point, numeric[0])
    is_point &= ~is_remark
    _disown_titles(sheet, is_point, width)
    if not is_point.any():
        raise NoTableError(
            f"All coordinates in {sheet.name} are commented out. Remove the # before them."
        )
    first, last = np.flatnonzero(is_point)[[0, -1]].tolist()
    header_row = _header_row(sheet, first, width)
    header = sheet.cells(header_row) if header_row >= 0 else None
    skipped = []
    for row in watched(np.flatnonzero(~is_point).tolist(), lambda _: progress(1)):
        cells = sheet.cells(row)
        if any(cells) and cells != header:
            is_point[row] = not (is_remark[row] or row < header_row) and _is_broken(
                cells, numeric, width, first < row < last, bool(header)
            )
            if not is_point[row]:
                skipped.append(row)
    rows = np.flatnonzero(is_point)
    if len(rows) > MAX_POINTS:
        raise ShiftFitError(
            f"{sheet.name} has {len(rows):,} points, and the limit is {MAX_POINTS:,}. "
            "Split it or, if it is control, thin it."
        )
    names = header and _names(header, width, sheet.separator)
    kept = {index: column.part(is_point) for index, column in columns.items()}
    width = max(width, len(names or ()))
    return Table(sheet, names, rows, np.array(skipped, np.intp), width, is_cass, header_row, kept)


def _may_be_point(cells: list[str]) -> bool:
    return len(_numeric_columns(cells)) > 1 and not _SURE_COMMENT.match(cells[0])


def _is_cass(cells: list[str]) -> bool:
    """Whether a line is 'N,E,H:N,E,H'."""
    halves = cells[2].split(":") if len(cells) >= 5 and not any(cells[5:]) else []
    return len(halves) == 2 and all(map(is_decimal, [*cells[:2], *halves]))


def _usual_shape(name: str, sample: list[list[str]]) -> tuple[int, tuple[int, ...]]:
    """The number of cells in most points, and which of them are numbers."""
    shapes = Counter((len(cells), _numeric_columns(cells)) for cells in sample)
    if not shapes:
        raise NoTableError(
            f"{name} holds no lines of coordinates. Check that it is the right file, "
            "with a point on each line, or give its ENCODING."
        )
    return max(shapes, key=lambda shape: (shapes[shape] * len(shape[1]), shape))


def _numeric_columns(cells: list[str]) -> tuple[int, ...]:
    return tuple(index for index, cell in enumerate(cells[:MOST_COLUMNS]) if is_number(cell))


def _remarks(sheet: Sheet, first: Column, has_numbers: Mask, first_number: int) -> Mask:
    """The comments, a spreadsheet's totals, and sentences with a date or a count in them."""
    is_hashed = first.where(lambda cell: re.match(r"#\S", cell))
    # Where most points start with '#', that is part of their ids.
    is_id = first_number and 2 * (is_hashed & has_numbers).sum() > has_numbers.sum()
    comment = _SURE_COMMENT if is_id else COMMENT
    is_remark = first.where(lambda cell: comment.match(cell) or is_summary(cell))
    if sheet.separator == " " and first_number <= 1:
        worded = np.flatnonzero(first.where(str.isalpha))
        for row in worded[sheet.column(worded, 1).where(str.isalpha)].tolist():
            is_remark[row] |= all(cell.isdigit() for cell in sheet.cells(row) if is_number(cell))
    return is_remark


def _disown_titles(sheet: Sheet, is_point: Mask, width: int) -> None:
    """Nothing above a header near the top is a point, whatever numbers it holds."""
    for row, cells in enumerate(sheet.rows(_TITLE_ROWS)):
        names = [] if is_point[row] else _names(cells, width, sheet.separator)
        if len(names) == width and names_axes(names):
            if is_point[:row].sum() < min(3, is_point[row:].sum()):
                is_point[:row] = False
            break


def _is_broken(
    cells: list[str], numeric: tuple[int, ...], width: int, between: bool, headed: bool
) -> bool:
    """Whether a line that lacks numbers is still a point, to be read or refused like one."""
    values = [cells[index] for index in numeric if 0 < index < len(cells)]
    numbers = sum(is_number(value) or bool(_SPOILT.fullmatch(value)) for value in values)
    if set(values) == {"-"}:  # A rule.
        numbers = 0
    blanks = sum(map(is_missing, values))
    is_wide = len(cells) >= width
    is_full = is_wide and numbers + blanks == len(values)
    if numbers > 1:
        return between or is_full or (headed and is_wide)
    if numbers == 1:
        return (is_wide and between) or (is_full and (headed or blanks > 0))
    is_named = is_number(cells[0]) or (is_full and bool(_ID.fullmatch(cells[0])))
    return (between or headed) and is_wide and is_named


def _header_row(sheet: Sheet, first: int, width: int) -> int:
    """The nearest row above the points that names axes, else one as wide as they are, else -1."""
    above = {row: sheet.cells(row) for row in range(first - 1, -1, -1)[:_TITLE_ROWS]}
    above = {row: cells for row, cells in above.items() if any(cells)}
    for row, cells in above.items():
        names = _names(cells, width, sheet.separator)
        if names_axes(names) and len(names) >= width - 1:
            return row
    # Under the names may stand a row of units.
    full = takewhile(lambda row: _may_be_header(above[row], width), above)
    return min(full, default=-1)


def _may_be_header(cells: list[str], width: int) -> bool:
    is_full = len(cells) == width and sum(map(bool, cells)) >= max(2, width - 1)
    return is_full and not COMMENT.match(cells[0]) and not _numeric_columns(cells)


def _names(cells: list[str], width: int, separator: str) -> list[str]:
    """A header's cells without a comment mark, and whole where spaces cut a name in two."""
    names = [cells[0].lstrip("#/ "), *cells[1:]]
    if cells[0] in ("#", "//") and len(cells) > width:
        names = names[1:]
    if separator != " ":
        return names
    whole: list[str] = []
    for name in names[:200]:
        last = whole[-1].lower() if whole else ""
        is_noted = name.startswith(("(", "[")) or _OPEN_BRACKET.search(last)
        is_second_word = last in ("point", "punkt", "pt") and meaning(name) == Meaning("id")
        is_second_word |= last in HEIGHT_KINDS and meaning(name) == Meaning("z")
        if last and (is_noted or is_second_word):
            whole[-1] += f" {name}"
        else:
            whole.append(name)
    return whole
