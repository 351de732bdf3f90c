"""The layout of a list without a header, from the known order of its format."""

from __future__ import annotations

import re
from dataclasses import replace

from .layout import Layout, filled_columns, spread
from .numerals import is_number
from .table import Table


def from_format(table: Table, sides: tuple[str, ...]) -> Layout | None:
    """The layout of the format that a table without a header fits, if any."""
    filled = filled_columns(table)
    columns = [[cell for cell in table.column(index, 1000) if cell] or [""] for index in filled]
    numeric = [2 * sum(map(is_number, column)) > len(column) for column in columns]
    while numeric and not numeric[-1]:
        numeric.pop()

    def layout(words: str, origin: str, order: str = "usual") -> Layout:
        return Layout(tuple(spread(words.split(), filled)), origin, order)

    if len(sides) == 1:
        fits = len(numeric) in (3, 4) and all(numeric[1:])
        return (
            layout(f"id {sides[0]}_x {sides[0]}_y", "the CRS's area of use", "open")
            if fits
            else None
        )
    if table.is_cass:
        return layout("src_y src_x - dst_y dst_x", "the CASS format")
    is_switch = len(numeric) > 4 and all(numeric) and is_status(columns[4])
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
        return replace(guess(table, sides), origin="the CRS's area of use")
    return None


def is_status(cells: list[str]) -> bool:
    """Whether a column switches points on and off."""
    return {"1"} <= set(cells) <= {"0", "1"}


def _is_one_list(columns: list[list[str]]) -> bool:
    """Whether four columns look like id, two coordinates and height, rather than two pairs."""
    whole = [all(re.fullmatch("[0-9]+", cell) for cell in column) for column in columns[:2]]
    spans = []
    for column in columns[:4]:
        sizes = [float(found[0]) for cell in column if (found := re.match("-?[0-9]{1,15}", cell))]
        spans.append(max(sizes, default=0) - min(sizes, default=0) + 1)
    across = min(spans[1:3])
    return (whole[0] and not whole[1]) or across > min(10 * max(spans[0], spans[3]), 50 * spans[0])


def guess(table: Table, sides: tuple[str, ...]) -> Layout:
    """The likeliest layout: an id, then each side's x and y, with heights if there is room."""
    filled, cells = filled_columns(table), table.rows[0][1]
    numbers = sum(is_number(cell) for cell in cells[1:])
    has_id = len(sides) == 1 or not is_number(cells[0]) or numbers % 2 == 0
    gap = ["-"] * (numbers + (not has_id) >= 6)
    words = ["id"] * has_id + [word for side in sides for word in (f"{side}_x", f"{side}_y", *gap)]
    return Layout(tuple(spread(words[: len(words) - len(gap)], filled)), "a guess", "open")
