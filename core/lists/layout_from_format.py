"""The layout of a list without a header, from the known order of its format."""

from __future__ import annotations

import re
from dataclasses import replace

from ..errors import ShiftFitError
from .layout import PAIR, Layout, placed, spread
from .table import MOST_COLUMNS, Table
from .vocabulary import meaning, names_axes

_PHOTOGRAPH = re.compile(r".+\.(jpe?g|tiff?|png|dng)", re.IGNORECASE)


def from_signature(table: Table) -> Layout | None:
    """The layout of a program's file that says in its first lines what it is."""
    remarks = " ".join(" ".join(table.sheet.line(row).split()) for row in _preamble(table))

    def layout(words: str, origin: str) -> Layout:
        return Layout(spread(words.split(), table.filled), origin, PAIR)

    if "(1=ok" in remarks and len(table.filled) in (5, 7):
        heights = ("src_z", "dst_z") if len(table.filled) == 7 else ("", "")
        return layout("src_x src_y {} dst_x dst_y {} enable".format(*heights), "the GRASS format")
    if re.search(r"Base Image \(x,y\), ?Warp Image", remarks):
        raise ShiftFitError(
            f"{table.name} is an ENVI file that ties one image to another, so it holds no map "
            "coordinates. Save the points from ENVI as 'Image to Map'."
        )
    if found := re.search(r"Map \(x,y(,\w+)?\), ?Image \(x,y\)", remarks):
        return layout(f"dst_x dst_y {'-' if found[1] else ''} col row", "the ENVI format")
    photographs = set(table.sample(5)) if table.width > 5 and not table.header else set()
    if photographs and all(map(_PHOTOGRAPH.fullmatch, photographs)) and table.is_numeric(0):
        remedy = "Keep the lines of one photograph, and give" if len(photographs) > 1 else "Give"
        raise ShiftFitError(
            f"{table.name} is an OpenDroneMap GCP list (x, y, z, column, row, image), made to "
            "orient many photographs, which share no single transformation. "
            f"{remedy} COLUMNS=dst_x,dst_y,-,col,row to fit that photograph alone."
        )
    return None


def first_pixel(table: Table) -> int:
    """The column and row of the image's upper left corner. ENVI counts from 1."""
    return int(any(re.match(r"[; ]*ENVI\b", table.sheet.line(row)) for row in _preamble(table)))


def _preamble(table: Table) -> range:
    return range(min(table.rows[0], 30))


def from_format(table: Table, sides: tuple[str, ...]) -> Layout | None:
    """The layout of the format that a table without a header fits, if any."""
    filled = table.filled
    numeric = list(map(table.is_numeric, filled))
    while numeric and not numeric[-1]:
        numeric.pop()

    def layout(words: str, origin: str) -> Layout:
        return Layout(spread(words.split(), filled), origin)

    def by_area() -> Layout | None:
        found = guess(table, sides)
        return found and replace(found, origin="the CRS's area of use", doubt="")

    if len(sides) == 1:
        return by_area() if len(numeric) in (3, 4) and all(numeric[1:]) else None
    if table.is_cass:
        return Layout(("src_y", "src_x", "src_z", "dst_y", "dst_x", "dst_z"), "the CASS format")
    has_status = len(numeric) > 4 and all(numeric) and is_status(table.column(filled[4]).texts)
    if table.sheet.crs or table.name.lower().endswith(".points"):
        words = f"dst_x dst_y src_x src_y {'enable' if has_status else ''}"
        return layout(words, "the QGIS format") if len(numeric) >= 4 else None
    if len(numeric) == 5 and has_status:
        grass = layout("src_x src_y dst_x dst_y enable", "the GRASS format")
        return replace(grass, has_direction=table.name == "POINTS")
    if len(numeric) == 4 and all(numeric) and not _is_one_list(table):
        return replace(layout("src_x src_y dst_x dst_y", "the ArcGIS format"), has_direction=False)
    return by_area() if len(numeric) in (5, 7) and all(numeric[1:]) else None


def is_status(cells: list[str]) -> bool:
    """Whether a column switches points on and off."""
    values = {re.sub(r"[.,]0*$", "", cell) for cell in set(cells)} - {""}
    return {"1"} <= values <= {"0", "1"}


def _is_one_list(table: Table) -> bool:
    """Whether four columns look like id, two coordinates and height, rather than two pairs."""
    spans = []
    for cells in map(table.sample, table.filled[:4]):
        sizes = [float(found[0]) for cell in cells if (found := re.match("-?[0-9]{1,15}", cell))]
        spans.append(max(sizes, default=0) - min(sizes, default=0) + 1)
    across = min(spans[1:3])
    if across > min(10 * max(spans[0], spans[3]), 50 * spans[0]):
        return True
    first, second = table.filled[:2]
    return (
        table.is_whole(first) and not table.is_whole(second) and "-" not in table.sample(second)[0]
    )


def guess(table: Table, sides: tuple[str, ...]) -> Layout | None:
    """The likeliest layout that neither the header nor the cells contradict, if there is one."""
    names = (table.header or [])[:MOST_COLUMNS]
    meanings = {index: found for index, name in enumerate(names) if (found := meaning(name))}
    if not names_axes(names):  # A lone letter, as in a, b, c, d, e, names nothing.
        meanings = {index: found for index, found in meanings.items() if len(names[index]) > 1}
    what = {index: found.what for index, found in meanings.items()}
    numbers = list(filter(table.is_numeric, table.filled))
    axes = [i for i in numbers if what.get(i) in ("x", "y")]
    ids = [i for i in table.filled if what.get(i) == "id"]
    ids = ids or [i for i in table.filled[:1] if i not in numbers]
    words = {index: word for index, word in what.items() if word in ("role", "enable")}
    if len(axes) < 2 * len(sides):
        axes = [i for i in numbers if what.get(i) in (None, "x", "y", "col", "row")]
        if not ids and len(axes) > 2 and axes[0] not in what and (len(axes) % 2 or sides != PAIR):
            ids = [axes.pop(0)]
        # Whole numbers after the coordinates may be codes.
        if len(axes) == 3 * len(sides) and not all(map(table.is_whole, axes[2::3])):
            words.update(zip(axes[2::3], (f"{side}_z" for side in sides)))
        if len(axes) >= 3 * len(sides):
            axes = [index for place, index in enumerate(axes) if place % 3 < 2]
    if len(axes) < 2 * len(sides):
        return None
    words.update(dict.fromkeys(ids[:1], "id"))
    pairs, named = list(zip(axes[::2], axes[1::2]))[: len(sides)], []
    told = [{meanings[i].side for i in pair if i in meanings} for pair in pairs]
    if sides == PAIR and ("dst" in told[0] or "src" in told[1]):
        pairs.reverse()
    for side, (a, b) in zip(sides, pairs):
        if what.get(a) and what.get(a) == what.get(b):
            return None
        is_north_first = what.get(a) in ("y", "row") or what.get(b) in ("x", "col")
        words.update(zip((b, a) if is_north_first else (a, b), (f"{side}_x", f"{side}_y")))
        if any(meanings[i].is_sure for i in (a, b) if i in meanings):
            named.append(side)
    has_direction = sides != PAIR or any(map(any, told))
    doubt = "Its columns are not named in a known way"
    return Layout(placed(words), "a guess", tuple(named), "open", has_direction, doubt=doubt)
