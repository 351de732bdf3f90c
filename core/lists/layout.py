"""Which column holds what, as COLUMNS says it and as the user is asked for it."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace

from ..errors import ShiftFitError
from ..wording import listed
from .table import Table
from .vocabulary import meaning

PAIR = ("src", "dst")
_WORDS = ("id", "src_x", "src_y", "dst_x", "dst_y", "sigma", "role", "enable", "-")
_SWAP = str.maketrans("xy", "yx")


@dataclass(frozen=True)
class Layout:
    """A word for each column, and where that came from.

    The axis order is 'stated' by the user or by plain names, 'usual' for the format, or 'open'.
    """

    words: tuple[str, ...]
    origin: str
    order: str = "stated"

    def swapped(self, *sides: str) -> Layout:
        """The same with x and y exchanged on some sides."""
        words = (word.translate(_SWAP) if word[:3] in sides else word for word in self.words)
        return replace(self, words=tuple(words))

    def __str__(self) -> str:
        return ",".join(self.words).rstrip("-,")


def split_columns(columns: str) -> list[list[str]]:
    """The words of COLUMNS for the source list and for the target list."""
    parts = [_words(part) for part in columns.split(";")]
    if len(parts) == 2 and all(len(part) > 2 for part in parts):
        return parts
    words = _words(columns)
    if words.count("id") == 2:
        cut = words.index("id", words.index("id") + 1)
        return [words[:cut], words[cut:]]
    if {"src", "dst"} <= {word[:3] for word in words}:
        return [[word for word in words if word[:3] != other] for other in PAIR[::-1]]
    return [words, words]


def _words(columns: str) -> list[str]:
    return [word or "-" for word in re.split(r"\s*[,;]\s*|\s+", columns.strip(" '\"").lower())]


def stated(table: Table, columns: str | list[str], sides: tuple[str, ...]) -> Layout:
    """The layout that the user gave."""
    words = _words(columns) if isinstance(columns, str) else columns
    given = ",".join(words)
    if len(sides) == 1:
        words = [f"{sides[0]}_{w[-1]}" if re.fullmatch("(src_|dst_)?[xy]", w) else w for w in words]
    named = [word for word in words if word != "-"]
    faults = [f"'{word}' is not known" for word in named if word not in _WORDS]
    faults += [f"{word} stands twice" for word in sorted(set(named)) if named.count(word) > 1]
    faults += [f"{word} is missing" for word in needed_words(sides) if word not in named]
    if faults:
        raise ShiftFitError(
            f"In COLUMNS ({given}), {listed(faults)}. Give a word for each column, out of "
            f"{', '.join(_WORDS)}; for example id,src_y,src_x,-,dst_y,dst_x."
        )
    words = [*words, *_switches_after(table, words)]
    while words[-1] == "-":
        words = words[:-1]
    if len(words) > table.width:
        raise ShiftFitError(
            f"COLUMNS names {len(words)} columns, but {table.sheet.name} has {table.width}: "
            f"{table.first_line}. Correct COLUMNS."
        )
    filled = filled_columns(table)
    if any(word in needed_words(sides) and index not in filled for index, word in enumerate(words)):
        words = spread(words, filled)
    return Layout(tuple(words), "COLUMNS")


def _switches_after(table: Table, words: list[str]) -> list[str]:
    """Words for the columns past COLUMNS, so that no point is switched on unasked."""
    rest = (meaning(name) for name in (table.header or [])[len(words) : 100])
    lacking = {"enable", "role"} - set(words)
    return [found.what if found and found.what in lacking else "-" for found in rest]


def question(table: Table, layouts: list[Layout], cause: str) -> ShiftFitError:
    """The request for COLUMNS, with the likely values to paste."""
    header = f"its header is '{','.join(table.header)[:160]}' and " if table.header else ""
    first = [layout.swapped(*PAIR) if _is_north_first(layout) else layout for layout in layouts]
    east, north = (";".join(str(layout.swapped(*swap)) for layout in first) for swap in ((), PAIR))
    return ShiftFitError(
        f"{table.sheet.name} can be read in more than one way. {cause}; "
        f"{header}{table.first_line}. "
        f"Give COLUMNS: probably {east} if the easting comes first, or {north} if the northing "
        "does."
    )


def _is_north_first(layout: Layout) -> bool:
    return next((word[-1] for word in layout.words if word[:3] in PAIR), "") == "y"


def needed_words(sides: tuple[str, ...]) -> list[str]:
    """What a list of these sides must have."""
    return ["id"] * (len(sides) == 1) + [f"{side}_{axis}" for side in sides for axis in "xy"]


def filled_columns(table: Table) -> list[int]:
    """The places of the columns that are not empty."""
    return [i for i in range(min(table.width, 100)) if any(table.column(i))]


def spread(words: list[str], filled: list[int]) -> list[str]:
    """Lay words over the columns that are not empty."""
    placed = dict(zip(filled, words)) if len(words) <= len(filled) else dict(enumerate(words))
    return [placed.get(index, "-") for index in range(max(placed) + 1)]
