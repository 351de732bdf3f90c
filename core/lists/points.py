"""Reading the points of a table whose layout is known."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from ..arrays import Floats
from ..control.control import read_role
from ..errors import ShiftFitError
from .layout import PAIR, Layout
from .layout_from_format import first_pixel
from .layout_from_header import require_sigma_in_unit
from .numerals import hemisphere_axes, is_number
from .pairs import PointList
from .table import Table
from .vocabulary import names_angle

_SEXAGESIMAL = re.compile(r"dms|mm\.?ss")
_UNSIGNED = re.compile(r"[(\[]\W*(deg\W*)?([sw]|south|west)\W*$")
_DEGREES = re.compile(r"-?[0-9]{1,3}([.,][0-9]*)?")
_ON, _OFF = re.compile(r"|1([.,]0*)?|true|yes"), re.compile(r"0([.,]0*)?|false|no")


def read_coordinates(table: Table, layout: Layout, *others: str) -> dict[str, Floats]:
    """Each x and y of a layout, and the numbers of some other words. Rows become minus y."""
    axes = {word: i for word, i in layout.places.items() if word[-2:] in ("_x", "_y")}
    table.require_aligned(len(layout.words), max(axes.values()))
    for index in axes.values():
        own, following = (list(filter(None, table.sample(i))) for i in (index, index + 1))
        name, next_name, *_ = [*(table.header or [])[index:], "", ""]
        if fault := angle_fault(name, own, next_name, following):
            raise ShiftFitError(f"In {table.name}, {table.first_line}: column {index + 1} {fault}")
    numbers = table.numbers(axes | {w: layout.places[w] for w in others if w in layout.places})
    if layout.is_in_pixels:
        if (numbers["src_y"] < 0).sum() > (numbers["src_y"] > 0).sum():
            raise ShiftFitError(
                f"In {table.name}, the rows are negative: {table.first_line}. If they are minus "
                "the row, as QGIS writes them, give COLUMNS with src_x and src_y."
            )
        corner = first_pixel(table)
        numbers["src_x"], numbers["src_y"] = numbers["src_x"] - corner, corner - numbers["src_y"]
    return numbers


def angle_fault(name: str, own: Sequence[str], next_name: str, following: Sequence[str]) -> str:
    """Why a column that reads as decimal degrees may be something else, and the remedy."""
    if not all(map(_DEGREES.fullmatch, own)):
        return ""
    is_named, letters = names_angle(name), set(following)
    is_split = not next_name and following and all(map(is_number, following))
    if (letters <= set("NSEW") and letters & set("SW")) or (
        is_named and _UNSIGNED.search(name.lower())
    ):
        fault = "has its hemisphere outside its cells"
    elif is_named and (_SEXAGESIMAL.search(name.lower()) or (is_split and "".join(own).isdigit())):
        fault = "may be decimal degrees, or degrees, minutes and seconds"
    else:
        return ""
    return f"{fault}. Write each angle in one cell, as -33.5125 or as 33°30'45\"S."


def with_hemispheres(table: Table, layout: Layout) -> Layout:
    """The layout with the axes that hemisphere letters show."""
    for side in PAIR:
        agrees = {
            shown == axis
            for axis in "xy"
            if (index := layout.places.get(f"{side}_{axis}")) is not None
            for shown in hemisphere_axes(table.column(index))
        }
        if len(agrees) > 1 or (False in agrees and side in layout.named):
            raise ShiftFitError(
                f"In {table.name}, N or S stands under the longitude, or E or W under the "
                f"latitude: {table.first_line}. Correct the letters, the header or COLUMNS."
            )
        if agrees:
            layout = layout if True in agrees else layout.swapped(side)
            layout = replace(layout, named=(*layout.named, side))
    return layout


def read_points(table: Table, layout: Layout) -> dict[str, PointList]:
    """The points of each side that a table holds."""
    places = layout.places
    if "sigma" in places and table.header and layout.origin != "COLUMNS":
        require_sigma_in_unit(table.header[places["sigma"]], table.name)
    optional = [word for word in ("src_z", "dst_z", "sigma") if word in places]
    numbers = read_coordinates(
        table, layout, *(word for word in optional if not table.column(places[word]).is_empty)
    )
    texts = {w: table.column(places[w]).texts for w in ("id", "role", "enable") if w in places}
    ids = list(map(str.strip, texts["id"]) if "id" in texts else map(str, range(1, len(table) + 1)))
    roles = read_roles(
        texts.get("role"),
        texts.get("enable"),
        ids.__getitem__,
        lambda point: f"In {table.name}, line {table.line(point)}",
    )
    return {
        side: PointList(
            table.name,
            ids,
            np.array([numbers[f"{side}_x"], numbers[f"{side}_y"]]),
            numbers.get("sigma"),
            roles,
            numbers.get(f"{side}_z"),
        )
        for side in PAIR
        if f"{side}_x" in places
    }


def read_roles(
    roles: Sequence[str] | None,
    switches: Sequence[str] | None,
    point: Callable[[int], str],
    where: Callable[[int], str],
) -> list[str] | None:
    """Each point's role: as given, or 'off' where `enable` says so. None if there is neither."""
    if roles is not None:
        known = {word: read_role(word, point(row)).name for word, row in _first_rows(roles)}
        roles = list(map(known.__getitem__, roles))
    if switches is None:
        return roles
    is_on = {}
    for word, row in _first_rows(switches):
        is_on[word] = bool(_ON.fullmatch(word.lower()))
        if not is_on[word] and not _OFF.fullmatch(word.lower()):
            raise ShiftFitError(f"{where(row)}, enable is '{word[:40]}'. Use 1 or 0.")
    given = roles or ["control"] * len(switches)
    return [role if is_on[word] else "off" for role, word in zip(given, switches)]


def _first_rows(words: Sequence[str]) -> Iterator[tuple[str, int]]:
    return ((word, words.index(word)) for word in dict.fromkeys(words))
