"""Telling a sheet's points from its title, header and notes."""

from __future__ import annotations

import re
from collections import Counter

from ..control.control import require_within_limit
from ..errors import ShiftFitError
from ..progress import Progress, watched
from .numerals import is_missing, is_number
from .sheet import Row, Sheet
from .table import Table
from .vocabulary import Meaning, is_summary, meaning, names_axes

_SNIFFED = 1000
_COMMENT = re.compile(
    r"#(?!DIV/0!|N/A|NAME\?|NUM!|REF!|VALUE!|#+$)|//"
)  # Not a spreadsheet's error.
_SLASHES = re.compile("//")
_OPEN_BRACKET = re.compile(r"[(\[][^)\]]*$")
_SPOILT = re.compile(r"-|#[A-Z/0]+[!?]|-?[0-9]+[.,][0-9]+ ?[a-z]{1,2}")  # In a number's place.


def find_table(sheet: Sheet, progress: Progress) -> Table:
    """Sort a sheet's lines into the header, the points and the rest."""
    rows, is_cass = _without_colons(sheet.rows)
    width, numeric = _usual_shape(sheet.name, rows)
    # Where most points start with '#', that is part of their ids.
    marked = [cells[0][:1] == "#" for _, cells in rows[:_SNIFFED] if _is_point(cells, numeric)]
    comment = _SLASHES if 2 * sum(marked) > len(marked) and numeric[0] else _COMMENT

    def is_remark(cells: list[str]) -> bool:
        return bool(comment.match(cells[0])) or (
            numeric[0] <= 1 and _is_prose(cells, sheet.separator)
        )

    is_point = [
        _is_point(cells, numeric) and not is_remark(cells) for _, cells in watched(rows, progress)
    ]
    _disown_titles(rows, is_point, width, sheet.separator)
    if not any(is_point):
        raise ShiftFitError(f"All coordinates in {sheet.name} are commented out. Remove the marks.")
    first, last = is_point.index(True), len(rows) - 1 - is_point[::-1].index(True)
    header = _header(rows[:first], width, sheet.separator)
    points, skipped = [], []
    for place, (number, cells) in enumerate(rows):
        may_be_point = is_point[place] or not (is_remark(cells) or (header and number <= header[0]))
        if is_point[place] or (
            may_be_point and _is_broken(cells, numeric, width, first < place < last, bool(header))
        ):
            points.append(rows[place])
        elif not header or cells != header[1]:
            skipped.append(rows[place])
    require_within_limit(len(points))
    names = header and _names(header[1], width, sheet.separator)
    return Table(sheet, names, points, skipped, max(width, len(names or ())), is_cass)


def _usual_shape(name: str, rows: list[Row]) -> tuple[int, tuple[int, ...]]:
    """The number of cells in most points, and which of them are numbers."""
    shapes = Counter(
        (len(cells), numbers)
        for _, cells in rows[:_SNIFFED]
        if len(numbers := _numeric_columns(cells)) > 1 and not cells[0].startswith(("# ", "//"))
    )
    if not shapes:
        raise ShiftFitError(
            f"{name} holds no lines of coordinates. Check that it is the right file, "
            "with a point on each line, or give its ENCODING."
        )
    return max(shapes, key=lambda shape: (shapes[shape] * len(shape[1]), shape))


def _numeric_columns(cells: list[str]) -> tuple[int, ...]:
    return tuple(index for index, cell in enumerate(cells[:100]) if is_number(cell))


def _is_point(cells: list[str], numeric: tuple[int, ...]) -> bool:
    """Whether a line has all the usual numbers but one, which may be an id or a slip."""
    found = sum(is_number(cells[index]) for index in numeric if index < len(cells))
    return found >= max(2, len(numeric) - 1) and not is_summary(cells[0])


def _is_prose(cells: list[str], separator: str) -> bool:
    """Whether spaces have parted a sentence with a date or a count in it, not a point."""
    is_worded = separator == " " and len(cells) > 1 and all(cell.isalpha() for cell in cells[:2])
    return is_worded and all(cell.isdigit() for cell in cells if is_number(cell))


def _disown_titles(rows: list[Row], is_point: list[bool], width: int, separator: str) -> None:
    """Nothing above a header near the top is a point, whatever numbers it holds."""
    for place, (_, cells) in enumerate(rows[:20]):
        names = _names(cells, width, separator)
        if names_axes(names) and len(names) == width and not is_point[place]:
            if sum(is_point[:place]) < min(3, sum(is_point[place:])):
                is_point[:place] = [False] * place
            break


def _is_broken(
    cells: list[str], numeric: tuple[int, ...], width: int, between: bool, headed: bool
) -> bool:
    """Whether a line that lacks numbers is still a point, to be read or refused like one."""
    if is_summary(cells[0]):
        return False
    values = [cells[index] for index in numeric if 0 < index < len(cells)]
    numbers = sum(is_number(value) or bool(_SPOILT.fullmatch(value)) for value in values)
    numbers *= set(values) != {"-"}
    blanks = sum(map(is_missing, values))
    is_full = len(cells) >= width and numbers + blanks == len(values)
    if between:
        return (
            numbers > 1
            or (numbers == 1 and is_full)
            or (is_full and is_number(cells[0]) and blanks > 0)
        )
    return is_full and numbers > (0 if headed else 1)


def _header(before: list[Row], width: int, separator: str) -> Row | None:
    """The nearest line above the points that names axes, else one as wide as they are."""
    for row in reversed(before[-20:]):
        names = _names(row[1], width, separator)
        if names_axes(names) and len(names) >= width - 1:
            return row
    if before:
        cells = before[-1][1]
        is_full = len(cells) == width and sum(map(bool, cells)) >= width - 1
        if is_full and not _COMMENT.match(cells[0]) and not _numeric_columns(cells):
            return before[-1]
    return None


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
        if last and (is_noted or is_second_word):
            whole[-1] += f" {name}"
        else:
            whole.append(name)
    return whole


def _without_colons(rows: list[Row]) -> tuple[list[Row], bool]:
    """Split CASS's 'N,E,H:N,E,H' at its colon too."""

    def is_cass(cells: list[str]) -> bool:
        halves = cells[2].split(":") if len(cells) >= 5 and not any(cells[5:]) else []
        return len(halves) == 2 and all(map(is_number, [*cells[:2], *halves]))

    sample = [cells for _, cells in rows[:_SNIFFED] if len(_numeric_columns(cells)) > 2]
    if 2 * sum(map(is_cass, sample)) <= len(sample):
        return rows, False
    return [
        (n, [part.strip() for cell in cells for part in cell.split(":")]) for n, cells in rows
    ], True
