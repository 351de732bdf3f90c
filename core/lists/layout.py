"""Which column holds what, and how COLUMNS says it."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace

from ..errors import ShiftFitError
from ..wording import listed
from .table import MOST_COLUMNS, Table
from .vocabulary import meaning

PAIR = ("src", "dst")
SOURCE, TARGET = PAIR[:1], PAIR[1:]

_PIXELS = {"col": "src_x", "row": "src_y"}
_COORDINATES = [f"{side}_{axis}" for side in PAIR for axis in "xyz"]
_WORDS = ("id", *_COORDINATES, *_PIXELS, "sigma", "role", "enable", "-")
_SWAP = str.maketrans("xy", "yx")
_OTHER_SIDE = {"src": "dst", "dst": "src"}


@dataclass(frozen=True)
class Layout:
    """A word for each column, and how sure that is.

    The axis order of the `named` sides is beyond doubt. That of the others is 'usual' for the
    format, or 'open'. Without `has_direction`, the source is only the pair that stands first.
    A source that `may_count_down` is in pixels if its y is a row. A layout with a `doubt` is never
    used, only suggested.
    """

    words: tuple[str, ...]
    origin: str
    named: tuple[str, ...] = ()
    order: str = "usual"
    has_direction: bool = True
    may_count_down: bool = False
    doubt: str = ""

    @property
    def places(self) -> dict[str, int]:
        """The column of each word. Pixels are the source's x and y."""
        return {_PIXELS.get(word, word): i for i, word in enumerate(self.words) if word != "-"}

    @property
    def is_in_pixels(self) -> bool:
        """Whether the source is a column and a row, counted downwards."""
        return "row" in self.words

    def is_north_first(self, side: str) -> bool:
        """Whether a side's y stands before its x."""
        return self.places[f"{side}_y"] < self.places[f"{side}_x"]

    def swapped(self, *sides: str) -> Layout:
        """The same with x and y exchanged on some sides."""
        words = (word.translate(_SWAP) if word[:3] in sides else word for word in self.words)
        return replace(self, words=tuple(words))

    def turned(self) -> Layout:
        """The same with source and target exchanged."""
        words = (_OTHER_SIDE.get(word[:3], word[:3]) + word[3:] for word in self.words)
        return replace(
            self, words=tuple(words), named=tuple(map(_OTHER_SIDE.__getitem__, self.named))
        )

    def in_pixels(self) -> Layout:
        """The same with the source's x and y as column and row."""
        as_pixels = {axis: word for word, axis in _PIXELS.items()}
        words = tuple(as_pixels.get(word, word) for word in self.words)
        return replace(self, words=words, named=(*self.named, "src"), has_direction=True)

    def __str__(self) -> str:
        return ",".join(self.words).rstrip("-,")


def split_columns(columns: str) -> list[list[str]]:
    """The words of COLUMNS for the source list and for the target list."""
    parts = [split_words(part) for part in columns.split(";")]
    if len(parts) == 2 and all(len(part) > 2 for part in parts):
        return parts
    words = split_words(columns)
    if words.count("id") == 2:
        cut = words.index("id", words.index("id") + 1)
        return [words[:cut], words[cut:]]
    sides = [_PIXELS.get(word, word)[:3] for word in words]
    if set(PAIR) <= set(sides):
        return [[w for w, side in zip(words, sides) if side != other] for other in PAIR[::-1]]
    return [words, words]


def split_words(columns: str) -> list[str]:
    """The words of COLUMNS for one list."""
    return [word or "-" for word in re.split(r"\s*[,;]\s*|\s+", columns.strip(" '\"").lower())]


def stated(table: Table, words: list[str], sides: tuple[str, ...], needs_id: bool) -> Layout:
    """The layout that the user gave."""
    given, needed = ",".join(words), needed_words(sides, needs_id)
    if len(sides) == 1:
        words = [
            f"{sides[0]}_{w[-1]}" if re.fullmatch("(src_|dst_)?[xyz]", w) else w for w in words
        ]
    named = [_PIXELS.get(word, word) for word in words if word != "-"]
    faults = [f"'{word}' is not known" for word in named if word not in _WORDS]
    faults += [f"{word} stands twice" for word in sorted(set(named)) if named.count(word) > 1]
    faults += [f"{word} is missing" for word in needed if word not in named]
    if ("col" in words) != ("row" in words):
        faults.append("col and row go together")
    if faults:
        known = ", ".join(_WORDS if sides == PAIR else ("id", *"xyz", *_WORDS[7:]))
        example = "id,src_y,src_x,-,dst_y,dst_x" if sides == PAIR else "id,y,x,z"
        raise ShiftFitError(
            f"In COLUMNS ({given}), {listed(faults)}. Give a word for each column, out of "
            f"{known}; for example {example}."
        )
    words = [*words, *_switches_after(table, words)]
    while words[-1] == "-":
        words = words[:-1]
    if len(words) > max(table.width, table.sheet.widths[table.rows].max()):
        raise ShiftFitError(
            f"COLUMNS names {len(words)} columns, but {table.name} has {table.width}: "
            f"{table.first_line}. Correct COLUMNS."
        )
    layout = Layout(tuple(words), "COLUMNS", sides)
    if any(table.column(layout.places[word]).is_empty for word in needed):
        return replace(layout, words=spread(words, table.filled))
    return layout


def _switches_after(table: Table, words: list[str]) -> list[str]:
    """Words for the columns past COLUMNS, so that no point is switched on unasked."""
    rest = (meaning(name) for name in (table.header or [])[len(words) : MOST_COLUMNS])
    lacking = {"enable", "role"} - set(words)
    return [found.what if found and found.what in lacking else "-" for found in rest]


def needed_words(sides: tuple[str, ...], needs_id: bool = False) -> list[str]:
    """What a list of these sides must have."""
    axes = [f"{side}_{axis}" for side in sides for axis in "xy"]
    return ["id", *axes] if needs_id else axes


def spread(words: list[str], filled: list[int]) -> tuple[str, ...]:
    """Lay words over the columns that are not empty."""
    return placed(dict(zip(filled, words)) if len(words) <= len(filled) else dict(enumerate(words)))


def placed(words: dict[int, str]) -> tuple[str, ...]:
    """Words in their columns, with '-' between them."""
    return tuple(words.get(index, "-") for index in range(max(words) + 1))


def as_columns(layout: Layout) -> str:
    """A layout as COLUMNS gives it for one list."""
    return str(layout).replace("src_", "")
