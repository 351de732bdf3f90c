"""The layout that a header gives, and the signs that it misleads."""

from __future__ import annotations

import re
from dataclasses import replace

from ..errors import ShiftFitError
from .layout import Layout, needed_words, question
from .layout_from_format import from_format, is_status
from .numerals import is_number
from .table import Table
from .vocabulary import Meaning, meaning, puts_target_first, side_named

_OTHER_SIDE = {"src": "dst", "dst": "src"}


def from_header(table: Table, sides: tuple[str, ...]) -> Layout | None:
    """None unless the header names every coordinate once."""
    names = table.header or []
    if table.sheet.separator == " " and len(names) > max(len(cells) for _, cells in table.rows):
        # Names with spaces in them no longer stand over their columns, but may give another order.
        layout = from_format(table, sides)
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
    if not set(needed_words(sides)) <= set(words):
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
    surplus = [] if "enable" in words[named:] else table.column(named, 1000)
    is_split = table.sheet.separator == " " and min(axes) == 1 and _has_split_ids(table)
    if is_split or 2 * sum(map(is_number, surplus)) > len(surplus):
        likely = Layout(("-",) * (_starts_alike(table) or "id" not in words) + words, "")
        raise question(table, [likely], "Its numbers may not stand under their names")


def _starts_alike(table: Table) -> bool:
    """Whether the first cells repeat too often to be ids."""
    return 2 * len(set(table.column(0))) <= len(table.rows)


def _has_split_ids(table: Table) -> bool:
    """Whether the lines start as in 'BM 1 500.25': a word, a count, and only then a coordinate."""
    whole = ["".join(table.column(index)).isdigit() for index in (1, 2)]
    return whole == [True, False] and _starts_alike(table)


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
    is_grass = first_axis == 0 and table.width == 5
    for index, word in enumerate(words):
        may_switch = names[index].lower() == "status" or (is_grass and index == 4)
        if word == "-" and may_switch and "enable" not in words and is_status(table.column(index)):
            words[index] = "enable"
        if word == "sigma" and re.search(r"[\W_][mc]m\b", names[index].lower()):
            raise ShiftFitError(
                f"In {table.sheet.name}, '{names[index]}' may not be in the unit of the "
                "coordinates. Convert it, or leave it out with COLUMNS."
            )


def _may_be_ids(table: Table, index: int) -> bool:
    cells = table.column(index)
    return any(cells) and (
        len(set(cells)) == len(cells) or not all(map(is_number, filter(None, cells)))
    )
