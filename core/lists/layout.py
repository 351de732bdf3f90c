"""Which column holds what: from COLUMNS, else the header, else the format's known order."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace

from ..errors import ShiftFitError
from ..numerals import is_number
from ..wording import listed
from .table import Table
from .vocabulary import Meaning, meaning, puts_target_first, side_named

PAIR = ("src", "dst")
_OTHER_SIDE = {"src": "dst", "dst": "src"}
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
    faults += [f"{word} is missing" for word in _needed(sides) if word not in named]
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
    filled = _filled(table)
    if any(word in _needed(sides) and index not in filled for index, word in enumerate(words)):
        words = _spread(words, filled)
    return Layout(tuple(words), "COLUMNS")


def _switches_after(table: Table, words: list[str]) -> list[str]:
    """Words for the columns past COLUMNS, so that no point is switched on unasked."""
    rest = (meaning(name) for name in (table.header or [])[len(words) : 100])
    lacking = {"enable", "role"} - set(words)
    return [found.what if found and found.what in lacking else "-" for found in rest]


def inferred(table: Table, sides: tuple[str, ...]) -> Layout:
    """The layout that the file itself shows."""
    layout = _from_header(table, sides) if table.header else _from_format(table, sides)
    if layout is None:
        raise question(table, [_guess(table, sides)], "Its columns are not named in a known way")
    return layout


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


def _needed(sides: tuple[str, ...]) -> list[str]:
    return ["id"] * (len(sides) == 1) + [f"{side}_{axis}" for side in sides for axis in "xy"]


def _filled(table: Table) -> list[int]:
    return [i for i in range(min(table.width, 100)) if any(table.column(i))]


def _spread(words: list[str], filled: list[int]) -> list[str]:
    """Lay words over the columns that are not empty."""
    placed = dict(zip(filled, words)) if len(words) <= len(filled) else dict(enumerate(words))
    return [placed.get(index, "-") for index in range(max(placed) + 1)]


def _from_header(table: Table, sides: tuple[str, ...]) -> Layout | None:
    names = table.header or []
    if table.sheet.separator == " " and len(names) > max(len(cells) for _, cells in table.rows):
        # Names with spaces in them no longer stand over their columns, but may give another order.
        layout = _from_format(table, sides)
        return layout and replace(layout, order="open")
    meanings = {index: found for index, name in enumerate(names) if (found := meaning(name))}
    axes = {index: found for index, found in meanings.items() if found.what in ("x", "y")}
    sided = {index: found for index, found in axes.items() if found.side}
    if len(sides) == 2 and len(sided) == 4:
        axes = sided
    if len(axes) != 2 * len(sides):
        return None
    spare = [side for side in sides if side not in {found.side for found in sided.values()}]
    unsided = iter(side for side in spare for _ in "xy")
    words = ["-"] * len(names)
    for index, found in meanings.items():
        if index in axes:
            side = sides[0] if len(sides) == 1 else found.side or next(unsided, "")
            words[index] = f"{side}_{found.what}"
        elif found.what == "id" or found.what not in ("x", "y", *words):
            words[index] = found.what
    _settle_others(table, words, min(axes), is_join=len(sides) == 1)
    if not set(_needed(sides)) <= set(words):
        return None
    _require_uncontradicted(table, Layout(tuple(words), ""), axes, by_position=len(spare) == 2)
    unsure = {words[index][:3] for index, found in axes.items() if not found.is_sure}
    order = "usual" if unsure and "enable" not in words else "stated"
    if any(words.index(f"{side}_y") < words.index(f"{side}_x") for side in unsure):
        order = "open"
    return Layout(tuple(words), "the header", order)


def _require_uncontradicted(
    table: Table, layout: Layout, axes: dict[int, Meaning], by_position: bool
) -> None:
    """Ask if anything in the file speaks against the header as it was read.

    `by_position` says that the first two axes were taken as the source only for standing first.
    """
    lines, words = [cells for _, cells in table.skipped[:20]], layout.words
    numbers = [found.number for found in axes.values() if found.number]
    second = min(words.index(f"dst_{axis}") for axis in "xy") if by_position else 0
    above_source = [cell for cells in lines if len(cells) > second for cell in cells[:second]]
    is_turned = any(map(puts_target_first, lines)) or "dst" in map(side_named, above_source)
    if by_position and (numbers != sorted(numbers) or is_turned):
        turned = tuple(_OTHER_SIDE.get(word[:3], word[:3]) + word[3:] for word in words)
        raise question(table, [Layout(turned, "")], "The target seems to come before the source")
    for cells in lines:
        others = (
            (i, meaning(cells[i].strip("()[]"))) for i in axes if i < len(cells) <= table.width
        )
        if sum(bool(m and {m.what, axes[i].what} == {"x", "y"}) for i, m in others) > 1:
            raise question(table, [layout], "Two of its lines name the axes differently")
    # An id with a space in it splits in two, and row numbers may have no name.
    named = len(table.header or ())
    surplus = [] if "enable" in words[named:] else table.column(named)[:1000]
    repeats = 2 * len(set(table.column(0))) <= len(table.rows)
    is_split = repeats and table.sheet.separator == " " and min(axes) == 1
    is_split = (
        is_split and "".join(table.column(1)).isdigit() and not "".join(table.column(2)).isdigit()
    )
    if is_split or 2 * sum(map(is_number, surplus)) > len(surplus):
        likely = Layout(("-",) * (repeats or "id" not in words) + words, "")
        raise question(table, [likely], "Its numbers may not stand under their names")


def _settle_others(table: Table, words: list[str], first_axis: int, is_join: bool) -> None:
    """Choose the id among the columns that may be it, and find a status that is 1 or 0."""
    names = [*(table.header or ()), *[""] * table.width]
    words += ["-"] * (table.width - len(words))
    ids = [index for index, word in enumerate(words) if word == "id"]
    if len(ids) > 1:
        counter = [str(number + 1) for number in range(len(table.rows))]
        words[:] = ["-" if word == "id" else word for word in words]
        ids = [index for index in ids if table.column(index) != counter] or ids[:1]
    elif not ids:
        unnamed = [i for i in range(first_axis) if words[i] == "-" and _may_be_ids(table, i)]
        ids = sorted(unnamed, key=lambda index: -len(set(table.column(index))))
    if len(ids) == 1 or (ids and not is_join):
        words[ids[0]] = "id"
    for index, word in enumerate(words):
        is_status = names[index].lower() == "status" or (index, first_axis, table.width) == (
            4,
            0,
            5,
        )
        if word == "-" and is_status and "enable" not in words and _is_switch(table.column(index)):
            words[index] = "enable"
        if word == "sigma" and re.search(r"[\W_][mc]m\b", names[index].lower()):
            raise ShiftFitError(
                f"In {table.sheet.name}, '{names[index]}' may not be in the unit of the "
                "coordinates. Convert it, or leave it out with COLUMNS."
            )


def _is_switch(cells: list[str]) -> bool:
    return {"1"} <= set(cells) <= {"0", "1"}


def _may_be_ids(table: Table, index: int) -> bool:
    cells = table.column(index)
    return any(cells) and (
        len(set(cells)) == len(cells) or not all(map(is_number, filter(None, cells)))
    )


def _from_format(table: Table, sides: tuple[str, ...]) -> Layout | None:
    filled = _filled(table)
    columns = [[cell for cell in table.column(index)[:1000] if cell] or [""] for index in filled]
    numeric = [2 * sum(map(is_number, column)) > len(column) for column in columns]
    while numeric and not numeric[-1]:
        numeric.pop()

    def layout(words: str, origin: str, order: str = "usual") -> Layout:
        return Layout(tuple(_spread(words.split(), filled)), origin, order)

    if len(sides) == 1:
        fits = len(numeric) in (3, 4) and all(numeric[1:])
        return (
            layout(f"id {sides[0]}_x {sides[0]}_y", "the CRS's area of use", "open")
            if fits
            else None
        )
    if table.is_cass:
        return layout("src_y src_x - dst_y dst_x", "the CASS format")
    is_switch = len(numeric) > 4 and all(numeric) and _is_switch(columns[4])
    if table.sheet.crs or table.sheet.name.lower().endswith(".points"):
        return (
            layout("dst_x dst_y src_x src_y" + " enable" * is_switch, "the QGIS format")
            if len(numeric) >= 4
            else None
        )
    if len(numeric) == 5 and is_switch:
        return layout("src_x src_y dst_x dst_y enable", "the GRASS format")
    if len(numeric) == 4 and all(numeric) and not _is_one_list(columns):
        return layout("src_x src_y dst_x dst_y", "the ArcGIS format")
    if len(numeric) in (5, 7) and all(numeric[1:]):
        return replace(_guess(table, sides), origin="the CRS's area of use")
    return None


def _is_one_list(columns: list[list[str]]) -> bool:
    """Whether four columns look like id, two coordinates and height, rather than two pairs."""
    whole = [all(re.fullmatch("[0-9]+", cell) for cell in column) for column in columns[:2]]
    spans = []
    for column in columns[:4]:
        sizes = [float(found[0]) for cell in column if (found := re.match("-?[0-9]{1,15}", cell))]
        spans.append(max(sizes, default=0) - min(sizes, default=0) + 1)
    across = min(spans[1:3])
    return (whole[0] and not whole[1]) or across > min(10 * max(spans[0], spans[3]), 50 * spans[0])


def _guess(table: Table, sides: tuple[str, ...]) -> Layout:
    """The likeliest layout: an id, then each side's x and y, with heights if there is room."""
    filled, cells = _filled(table), table.rows[0][1]
    numbers = sum(is_number(cell) for cell in cells[1:])
    has_id = len(sides) == 1 or not is_number(cells[0]) or numbers % 2 == 0
    gap = ["-"] * (numbers + (not has_id) >= 6)
    words = ["id"] * has_id + [word for side in sides for word in (f"{side}_x", f"{side}_y", *gap)]
    return Layout(tuple(_spread(words[: len(words) - len(gap)], filled)), "a guess", "open")
