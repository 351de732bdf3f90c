"""Moving a coordinate list in a file."""

from __future__ import annotations

import re
from pathlib import Path

from ...core.apply.transformer import Transformer
from ...core.errors import ShiftFitError
from ...core.lists.find_table import find_table
from ...core.lists.layout import Layout
from ...core.lists.moving.job import MovedList
from ...core.lists.moving.locating import as_columns, locate
from ...core.lists.splitting import read_sheet
from ...core.lists.table import Table
from ...core.lists.text import read_bytes
from ...core.lists.vocabulary import meaning
from ...core.units import metres_in
from ...core.wording import counted, listed
from ..applying import DataFacts, prepare
from ..crs import read_frame
from ..feedback import Feedback
from .spreadsheets import SPREADSHEETS


def move_list(
    path: Path,
    transformer: Transformer,
    columns: str | None = None,
    encoding: str | None = None,
    decimals: int | None = None,
    *,
    feedback: Feedback,
) -> tuple[MovedList, bytes]:
    """The moved points of a list, and the bytes of the new file."""
    if path.suffix.lower() in SPREADSHEETS:
        raise ShiftFitError(f"{path.name} is a spreadsheet. Save it as CSV, and move that.")
    sheet = read_sheet(path.name, read_bytes(path), encoding, feedback.stage(0, 0.2))
    table = find_table(sheet, feedback.stage(0.2, 0.5))
    layout = locate(table, columns, transformer)
    has_heights = "src_z" in layout.words
    if not has_heights and not transformer.moves_positions:
        raise ShiftFitError(
            f"The model is a surface, which shifts heights, but {path.name} shows none: "
            f"{table.first_line}. Name the height as z in COLUMNS, or choose a transformation."
        )
    frame = read_frame(sheet.crs, path.name)
    facts = DataFacts(path.name, frame, has_heights, _height_unit(table, layout))
    application = prepare(transformer, facts, feedback)
    moved = MovedList.of(table, layout, application.transformer, feedback.stage(0.5, 0.7))
    result = application.frame
    crs = None if not frame.wkt or result == frame else result.code or result.wkt
    written = moved.written(decimals, crs, feedback.stage(0.7, 1))
    _log(moved, feedback)
    if decimals is None and (coarse := moved.coarse_axes):
        feedback.warn(
            f"The list has few decimals in {listed(coarse)}, and the new numbers are rounded "
            "likewise. Give DECIMALS to keep more."
        )
    return moved, written


def _height_unit(table: Table, layout: Layout) -> str:
    """The unit that the header gives the heights, as in 'Elevation (ft)'."""
    names = (table.header or [])[layout.places.get("src_z", table.width) :][:1]
    units = re.findall(r"[(\[_]\s*([^()\[\]_]+?)\s*[)\]]?$", "".join(names))
    return next(filter(metres_in, units), "")


def _log(moved: MovedList, feedback: Feedback) -> None:
    table, layout, transformer = moved.table, moved.layout, moved.transformer
    feedback.info(f"{table.name}: columns {as_columns(layout)}, from {layout.origin}.")
    if not layout.named and layout.origin == "the header":
        feedback.info("x is taken as the easting. If it is the northing, give COLUMNS.")
    for line in table.unread:
        feedback.info(f"{line} They stay as they are.")
    names = enumerate(table.header or ())
    axes = [i for i, name in names if (found := meaning(name)) and found.what in ("x", "y")]
    if others := [f"{index + 1}" for index in axes if index not in layout.places.values()]:
        feedback.warn(f"Columns {listed(others)} hold coordinates too, and stay as they are.")
    if "src_z" in layout.words and not transformer.shifts_heights:
        feedback.info("The model moves positions only, so the heights stay as they are.")
    if moved.outside_count:
        fate = f"moved by {transformer.outside}" if transformer.keeps_outside else "left out"
        feedback.warn(f"{moved.outside_message} They are {fate}.")
    feedback.info(f"Moved {counted(moved.count, 'point')}.")
