"""Numbers as people type them: decimal commas, grouped thousands, typographic minus signs."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from ..arrays import Floats
from ..errors import ShiftFitError

MISSING = frozenset({"", "nan", "na", "n/a", "#n/a", "null", "none"})

_SIGNS = str.maketrans(
    "\u2212\u2013\u00a0\u202f\u2019０１２３４５６７８９．－", "--  '0123456789.-"
)
_PLAIN = re.compile(r"[+-]?([0-9]+([.,][0-9]*)?|[.,][0-9]+)([eE][+-]?[0-9]+)?")
_GROUPED = re.compile(r"[+-]?[1-9][0-9]{0,2}([., '])[0-9]{3}(\1[0-9]{3})*((?!\1)[.,][0-9]*)?")
_FOREIGN = re.compile(r"[^0-9.eE+\-\n]")
_OTHER = {".": ",", ",": "."}


def _tidy(cell: str) -> str:
    return (cell if cell.isascii() else cell.translate(_SIGNS)).strip()


def is_number(cell: str) -> bool:
    """Whether a cell is a number under some convention."""
    text = _tidy(cell)
    return bool(_PLAIN.fullmatch(text) or _GROUPED.fullmatch(text))


def is_missing(cell: str) -> bool:
    """Whether a cell says that there is no value."""
    return cell.strip().lower() in MISSING


def _decimal_marks(texts: Iterable[str]) -> tuple[set[str], set[str]]:
    """The marks that some cell shows to be decimal, and those that some cell groups with."""
    decimal: set[str] = set()
    grouping: set[str] = set()
    for text in texts:
        plain, grouped = _PLAIN.fullmatch(text), _GROUPED.fullmatch(text)
        if plain and not grouped:
            decimal.update(mark for mark in _OTHER if mark in text)
        elif grouped and not plain:
            grouping.add(grouped[1])
            decimal.update((grouped[3] or "")[:1])
    return decimal, grouping


def read_columns(
    columns: Sequence[Sequence[str]], where: Callable[[int, int], str], semicolons: bool = False
) -> Floats:
    """Read equally long columns of text, with NaN where a value is missing.

    '1,234' and '1.234' can each be read two ways. The table's other cells settle which; failing
    that, a point is decimal, and so is a comma in a file that is separated by `semicolons`.
    `where(column, row)` names a cell for a message.
    """
    if not any(_FOREIGN.search("\n".join(column)) for column in columns):
        try:
            return np.array([[float(cell) if cell else math.nan for cell in c] for c in columns])
        except ValueError:
            pass  # The cell-by-cell reading names the culprit.
    texts = [[_tidy(cell) for cell in column] for column in columns]
    own_marks = [*map(_decimal_marks, texts)]
    decimal, grouping = ({mark for own in own_marks for mark in own[kind]} for kind in (0, 1))
    if not decimal and not grouping & set(_OTHER):
        dotted = any("." in text for column in texts for text in column)
        decimal = {"."} if dotted else {","} if semicolons else set()
        grouping = set()

    def read(text: str, column: int, row: int) -> float:
        plain, grouped = _PLAIN.fullmatch(text), _GROUPED.fullmatch(text)
        if plain and grouped:
            mark = grouped[1]
            is_decimal = mark not in grouping and (mark in decimal or _OTHER[mark] in grouping)
            # Only a column's own numbers can show that it groups thousands.
            if not is_decimal and (mark in decimal or mark not in own_marks[column][1]):
                raise ShiftFitError(
                    f"{where(column, row)} is '{text}', in which '{mark}' may mark decimals or "
                    "thousands. Save the numbers with a decimal point and no thousands separator."
                )
            plain = None if mark in grouping else plain
        if plain:
            return float(text.replace(",", "."))
        if grouped:
            return float(text.replace(grouped[1], "").replace(",", "."))
        if text.lower() in MISSING:
            return math.nan
        raise ShiftFitError(
            f"{where(column, row)} is '{text[:40]}', which is not a finite number. "
            "Correct it, or leave it empty."
        )

    return np.array(
        [[read(text, c, r) for r, text in enumerate(col)] for c, col in enumerate(texts)]
    )
