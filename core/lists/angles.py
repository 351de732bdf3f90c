"""Refusing longitudes and latitudes that are not signed decimal degrees, but would read as such."""

from __future__ import annotations

import re

from ..errors import ShiftFitError
from .numerals import is_number
from .table import Table

_ANGLE = re.compile(r"(?<![a-z])(lat|lon|lng)")
_SEXAGESIMAL = re.compile(r"dms|mm\.?ss")
_UNSIGNED = re.compile(r"[(\[]\W*(deg\W*)?([sw]|south|west)\W*$")
_DEGREES = re.compile(r"-?[0-9]{1,3}([.,][0-9]*)?")


def require_decimal_degrees(table: Table, index: int) -> None:
    """Check one column of coordinates."""
    names = [name.lower() for name in table.header or ()] + [""] * (index + 2)
    own, following = ([c for c in table.column(i, 1000) if c] for i in (index, index + 1))
    if not all(map(_DEGREES.fullmatch, own)):
        return
    is_named, letters = _ANGLE.search(names[index]), set(following)
    is_split = not names[index + 1] and following and all(map(is_number, following))
    if (letters <= set("NSEW") and letters & set("SW")) or (
        is_named and _UNSIGNED.search(names[index])
    ):
        fault = "gives its hemisphere by a letter"
    elif is_named and (_SEXAGESIMAL.search(names[index]) or (is_split and "".join(own).isdigit())):
        fault = "is in degrees, minutes and seconds"
    else:
        return
    raise ShiftFitError(
        f"In {table.sheet.name}, column {index + 1} {fault}: {table.first_line}. Convert it to "
        "decimal degrees, negative to the south and west."
    )
