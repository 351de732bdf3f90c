"""The layout that a header gives, and the signs that it misleads."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from ..errors import ShiftFitError
from .layout import PAIR, Layout, needed_words
from .layout_from_format import from_format, is_status
from .numerals import is_number
from .table import MOST_COLUMNS, Table
from .vocabulary import Meaning, meaning, puts_target_first, side_named

_MAPWARPER = ["x", "y", "lon", "lat"]


def from_names(names: Sequence[str], sides: tuple[str, ...]) -> Layout | None:
    """The layout that names alone give. None unless they name every coordinate once."""
    meanings = _meanings(names)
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
        elif found.what == "id" or found.what not in ("x", "y", "z", *words):
            words[index] = found.what
    if not set(needed_words(sides)) <= set(words):
        return None
    _place_heights(words, meanings, sides)
    unsure = {words[index][:3] for index, found in axes.items() if not found.is_sure}
    if "enable" in words:  # As QGIS writes it.
        unsure = {s for s in unsure if words.index(f"{s}_y") < words.index(f"{s}_x")}
    layout = Layout(tuple(words), "the header", tuple(side for side in sides if side not in unsure))
    if any(map(layout.is_north_first, unsure)):
        layout = replace(layout, order="open")
    if _names_pixels(names):
        return layout.in_pixels() if "src" in sides else None
    numbers = [found.number for found in axes.values() if found.number]
    if len(spare) == 2 and numbers != sorted(numbers):
        return _target_first(layout)
    folded = [name.strip().lower() for name in names]
    source = folded[layout.places["src_x"]] if "src" in sides else ""
    is_image = bool(re.search(r"pixel|image|img|px", source)) and "mapx" not in folded
    has_direction = len(spare) < 2 or bool(numbers) or "dst" in layout.named
    may_count_down = is_image or folded == _MAPWARPER
    return replace(layout, has_direction=has_direction, may_count_down=may_count_down)


def _names_pixels(names: Sequence[str]) -> bool:
    return {"col", "row"} <= {found.what for name in names if (found := meaning(name))}


def _meanings(names: Sequence[str]) -> dict[int, Meaning]:
    """What each name says. A row or a line is a count, unless a column stands beside it."""
    meanings = {i: found for i, name in enumerate(names[:MOST_COLUMNS]) if (found := meaning(name))}
    as_axes = {"col": Meaning("x", "src"), "row": Meaning("y", "src")}
    if _names_pixels(names):
        return {index: as_axes.get(found.what, found) for index, found in meanings.items()}
    return {index: found for index, found in meanings.items() if found.what not in as_axes}


def _place_heights(words: list[str], meanings: dict[int, Meaning], sides: tuple[str, ...]) -> None:
    """Give each side its height, where it has just one: by its name, else the axes before it."""
    numbered = {m.number: words[i][:3] for i, m in meanings.items() if words[i][:3] in PAIR}
    heights = {index: found for index, found in meanings.items() if found.what == "z"}
    owners = {}
    for index, found in heights.items():
        before = [word[:3] for word in words[:index] if word[:3] in PAIR]
        by_place = before[-1] if before and len(heights) > 1 else ""
        told = found.side or (numbered.get(found.number) if found.number else "")
        owners[index] = sides[0] if len(sides) == 1 else told or by_place
    for side in sides:
        own = [index for index, owner in owners.items() if owner == side]
        own = [index for index in own if heights[index].side == side] or own
        if len(own) == 1:
            words[own[0]] = f"{side}_z"


def height_columns(table: Table) -> list[int]:
    """The columns that the header calls heights."""
    return [index for index, found in _meanings(table.header or []).items() if found.what == "z"]


def from_header(table: Table, sides: tuple[str, ...]) -> Layout | None:
    """The layout of the header, with a doubt if anything in the file speaks against it."""
    names = table.header or []
    if table.sheet.separator == " " and len(names) > table.sheet.widths[table.rows].max():
        # Names with spaces in them no longer stand over their columns, but may give another order.
        layout = from_format(table, sides)
        return layout and replace(layout, order="open")
    layout = from_names(names, sides)
    if layout is None:
        return None
    axes = {i: word[-1] for word, i in layout.places.items() if word in needed_words(sides)}
    words = [*layout.words, *["-"] * (table.width - len(names))]
    _settle_others(table, words, min(axes), is_one_side=len(sides) == 1)
    layout = replace(layout, words=tuple(words))
    return layout if layout.doubt else _with_doubts(table, layout, axes)


def _target_first(layout: Layout) -> Layout:
    return replace(layout.turned(), doubt="The target seems to come before the source")


def _with_doubts(table: Table, layout: Layout, axes: dict[int, str]) -> Layout:
    names, lines = table.header or [], table.remarks
    if len(axes) == 4 and not any(_meanings(names)[index].side for index in axes):
        second = min(layout.places[f"dst_{axis}"] for axis in "xy")
        above_source = [cell for cells in lines if len(cells) > second for cell in cells[:second]]
        if any(map(puts_target_first, lines)) or "dst" in map(side_named, above_source):
            return _target_first(layout)
    for cells in lines:
        others = (
            (i, meaning(cells[i].strip("()[]"))) for i in axes if i < len(cells) <= table.width
        )
        if sum(bool(m and {m.what, axes[i]} == {"x", "y"}) for i, m in others) > 1:
            return replace(layout, named=(), doubt="Two of its lines name the axes differently")
    # An id with a space in it splits in two, and row numbers may have no name.
    surplus = [] if "enable" in layout.words[len(names) :] else table.sample(len(names))
    is_split = table.sheet.separator == " " and min(axes) == 1 and _has_split_ids(table)
    if is_split or 2 * sum(map(is_number, surplus)) > len(surplus):
        is_shifted = _starts_alike(table) or "id" not in layout.words
        words = ("-", *layout.words) if is_shifted else layout.words
        return replace(layout, words=words, doubt="Its numbers may not stand under their names")
    return layout


def _starts_alike(table: Table) -> bool:
    """Whether the first cells repeat too often to be ids."""
    return 2 * len(set(table.column(0).texts)) <= len(table)


def _has_split_ids(table: Table) -> bool:
    """Whether the lines start as in 'BM 1 500.25': a word, a count, and only then a coordinate."""
    return table.is_whole(1) and not table.is_whole(2) and _starts_alike(table)


def _settle_others(table: Table, words: list[str], first_axis: int, is_one_side: bool) -> None:
    """Choose the id among the columns that may be it, and find a status that is 1 or 0."""
    names = [*(table.header or ()), *[""] * table.width]
    ids = [index for index, word in enumerate(words) if word == "id"]
    if len(ids) > 1:
        counter = [str(number + 1) for number in range(len(table))]
        words[:] = ["-" if word == "id" else word for word in words]
        ids = [index for index in ids if table.column(index).texts != counter] or ids[:1]
    elif not ids:
        unnamed = [i for i in range(first_axis) if words[i] == "-" and _may_be_ids(table, i)]
        ids = sorted(unnamed, key=lambda index: -len(set(table.column(index).texts)))
    if len(ids) == 1 or (ids and not is_one_side):
        words[ids[0]] = "id"
    is_grass = first_axis == 0 and table.width == 5
    for index, word in enumerate(words):
        may_switch = word == "-" and (names[index].lower() == "status" or (is_grass and index == 4))
        if may_switch and "enable" not in words and is_status(table.column(index).texts):
            words[index] = "enable"
        if word.endswith("_z") and not table.is_numeric(index):
            words[index] = "-"


def require_sigma_in_unit(name: str, origin: str) -> None:
    """Refuse a sigma whose name says millimetres or centimetres."""
    if re.search(r"[\W_][mc]m\b", name.lower()):
        raise ShiftFitError(
            f"In {origin}, '{name}' may not be in the unit of the coordinates. Convert it, or "
            "leave it out with COLUMNS."
        )


def _may_be_ids(table: Table, index: int) -> bool:
    column = table.column(index)
    return not column.is_empty and (
        len(set(column.texts)) == len(table)
        or not all(map(is_number, filter(None, column.shapes[0])))
    )
