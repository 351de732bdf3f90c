"""Numbers as people type them: decimal commas, grouped thousands, typographic minus signs."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache

import numpy as np

from ..arrays import Floats
from ..errors import ShiftFitError
from .angles import Angle
from .column import Column

MISSING = frozenset({"", "nan", "na", "n/a", "#n/a", "null", "none"})

_SIGNS = str.maketrans(
    "\u2212\u2013\u00a0\u202f\u2019０１２３４５６７８９．－", "--  '0123456789.-"
)
PLAIN = re.compile(r"[+-]?([0-9]+([.,][0-9]*)?|[.,][0-9]+)([eE][+-]?[0-9]+)?")
GROUPED = re.compile(r"[+-]?[1-9][0-9]{0,2}([., '])[0-9]{3}(\1[0-9]{3})*((?!\1)[.,][0-9]*)?")
_OTHER = {".": ",", ",": "."}

Reading = Callable[[str], float]
"""Reads the cells of one shape. Its ValueError ends the sentence "... is '1,2,3', which"."""


def tidy(cell: str) -> str:
    """A number's text in plain ASCII."""
    return (cell if cell.isascii() else cell.translate(_SIGNS)).strip()


def is_decimal(cell: str) -> bool:
    """Whether a cell is a decimal number under some convention."""
    text = tidy(cell)
    return bool(PLAIN.fullmatch(text) or GROUPED.fullmatch(text))


@lru_cache(maxsize=1024)
def as_angle(cell: str) -> Angle | None:
    """The notation of a cell that is an angle and not just a number."""
    return None if len(cell) > 40 or is_decimal(cell) else Angle.of(cell)


def is_number(cell: str) -> bool:
    """Whether a cell is a number or an angle."""
    return is_decimal(cell) or bool(as_angle(cell))


def is_missing(cell: str) -> bool:
    """Whether a cell says that there is no value."""
    return cell.strip().lower() in MISSING


def without_dashes(heights: Column) -> Column:
    """A column of heights with gaps where people typed a dash for one that is missing."""
    if "-" not in heights.shapes[0]:
        return heights
    return Column.of(["" if text == "-" else text for text in heights.texts])


def hemisphere_axes(column: Column) -> set[str]:
    """The axes, 'x' or 'y', that the hemisphere letters in a column belong to."""
    return {angle.axis for angle in map(as_angle, column.shapes[0]) if angle} - {""}


def _shown_marks(shapes: Iterable[str]) -> tuple[set[str], set[str]]:
    """The marks that some cell shows to be decimal, and those that some cell groups with."""
    decimal: set[str] = set()
    grouping: set[str] = set()
    for text in map(tidy, shapes):
        plain, grouped = PLAIN.fullmatch(text), GROUPED.fullmatch(text)
        if (plain and not grouped) or as_angle(text):
            decimal.update(mark for mark in _OTHER if mark in text)
        elif grouped and not plain:
            grouping.add(grouped[1])
            decimal.update((grouped[3] or "")[:1])
    return decimal, grouping


class Marks:
    """What points and commas mean in a table.

    '1,234' and '1.234' can each be read two ways. The table's other cells settle which; failing
    that, a point is decimal, and so is a comma in a file that is separated by `semicolons`.
    """

    def __init__(self, columns: Sequence[Column], semicolons: bool) -> None:
        shapes = [shape for column in columns for shape in column.shapes[0]]
        self.decimal, self.grouping = _shown_marks(shapes)
        if not self.decimal and not self.grouping & set(_OTHER):
            is_dotted = any("." in shape for shape in shapes)
            self.decimal = {"."} if is_dotted else {","} if semicolons else set()

    @property
    def usual(self) -> str:
        """The decimal mark for a number that had none."""
        return "," if self.decimal == {","} or "." in self.grouping else "."

    def group_marks(self, column: Column) -> list[str | None]:
        """For each shape: what groups its thousands, '' for nothing, or None if that is unsure."""
        own = _shown_marks(column.shapes[0])[1]
        return [self._group_mark(tidy(shape), own) for shape in column.shapes[0]]

    def _group_mark(self, text: str, own: set[str]) -> str | None:
        grouped = GROUPED.fullmatch(text)
        if not grouped or not PLAIN.fullmatch(text):
            return grouped[1] if grouped else ""
        mark = grouped[1]
        if mark not in self.grouping and (mark in self.decimal or _OTHER[mark] in self.grouping):
            return ""
        # Only a column's own numbers can show that it groups thousands.
        return mark if mark in own and mark not in self.decimal else None


def _reading(shape: str, group: str | None) -> Reading:
    def read(text: str) -> float:
        if group is None:
            raise ValueError(
                f"can be read two ways: '{tidy(shape).strip('+-0123456789')}' may mark decimals "
                "or thousands. Save the numbers with a decimal point and no thousands separator"
            )
        try:
            number = float(tidy(text).replace(group, "").replace(",", "."))
        except ValueError:
            number = math.inf
        if math.isinf(number) or not is_written_out:
            raise ValueError("is not a finite number. Correct it, or leave it empty")
        return number

    def read_angle(text: str) -> float:
        try:
            return angle.read(text) if angle else math.nan
        except ValueError as error:
            raise ValueError(f"{error}. Correct it, or give signed decimal degrees") from None

    angle, is_written_out = as_angle(shape), is_decimal(shape)
    return read_angle if angle or is_missing(shape) else read


def _read_at_once(column: Column, groups: Sequence[str | None]) -> Floats | None:
    """The numbers of a column that holds nothing but plain ones and gaps."""
    shapes = column.shapes[0]
    if set(groups) != {""} or not all(PLAIN.fullmatch(shape) for shape in shapes if shape):
        return None
    filled = column.where(bool)
    cells = filter(None, column.joined.replace(b",", b".").split(b"\0"))
    numbers = np.full(len(filled), math.nan)
    numbers[filled] = np.fromiter(map(float, cells), float)
    return None if np.isinf(numbers).any() else numbers


def read_columns(
    columns: Sequence[Column], where: Callable[[int, int], str], semicolons: bool = False
) -> list[Floats]:
    """Read a table's columns of numbers and angles, with NaN where a value is missing.

    `where(column, row)` names a cell for a message.
    """
    marks = Marks(columns, semicolons)

    def read(place: int, column: Column) -> Floats:
        groups, (shapes, which) = marks.group_marks(column), column.shapes
        if (numbers := _read_at_once(column, groups)) is not None:
            return numbers
        readings, values = list(map(_reading, shapes, groups)), []
        for row, (text, code) in enumerate(zip(column.texts, which.tolist())):
            try:
                values.append(readings[code](text))
            except ValueError as error:
                raise ShiftFitError(
                    f"{where(place, row)} is '{text[:40]}', which {error}."
                ) from None
        return np.array(values, dtype=float)

    return [read(place, column) for place, column in enumerate(columns)]
