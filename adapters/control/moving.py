"""Moving a coordinate list in a file."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from ...core.apply.transformer import Transformer
from ...core.errors import ShiftFitError
from ...core.lists.find_table import find_table
from ...core.lists.layout import as_columns
from ...core.lists.moving.decimals import changes_kind, gives_degrees
from ...core.lists.moving.heights import height_unit
from ...core.lists.moving.job import MovedList
from ...core.lists.moving.locating import locate
from ...core.lists.splitting import read_sheet
from ...core.lists.text import read_bytes
from ...core.lists.vocabulary import meaning, names_angle
from ...core.units import is_foot, metres_in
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
    frame, unit = read_frame(sheet.crs, path.name), height_unit(table, layout)
    application = prepare(transformer, DataFacts(path.name, frame, has_heights, unit), feedback)
    moved = MovedList.of(table, layout, application.transformer, feedback.stage(0.5, 0.7))
    result = application.frame
    crs = None if not frame.wkt or result == frame else result.code or result.wkt
    new_unit = _other_unit(unit, application.height_unit)
    written = moved.written(decimals, crs, feedback.stage(0.7, 1), new_unit)
    _log(moved, feedback)
    if decimals is None and (coarse := moved.coarse_axes):
        feedback.warn(
            f"The list has few decimals in {listed(coarse)}, and the new numbers are rounded "
            "likewise. Give DECIMALS to keep more."
        )
    return moved, written


def _other_unit(old: str, new: str) -> str | None:
    """The new unit of the heights, if the header's would be untrue."""
    is_same = metres_in(old) == metres_in(new) or (is_foot(old) and is_foot(new))
    return new if old and not is_same else None


def _log(moved: MovedList, feedback: Feedback) -> None:
    table, layout, transformer = moved.table, moved.layout, moved.transformer
    feedback.info(f"{table.name}: columns {as_columns(layout)}, from {layout.origin}.")
    if not layout.named and layout.origin == "the header":
        feedback.info("x is taken as the easting. If it is the northing, give COLUMNS.")
    for line in table.unread:
        feedback.info(f"{line} They stay as they are.")
    if "src_z" in layout.words and not transformer.shifts_heights:
        feedback.info("The model moves positions only, so the heights stay as they are.")
    for warning in _warnings(moved):
        feedback.warn(warning)
    feedback.info(f"Moved {counted(moved.count, 'point')}.")


def _warnings(moved: MovedList) -> Iterator[str]:
    """What the new list still says of the old frame, and what it lacks."""
    layout, transformer, names = moved.layout, moved.transformer, moved.table.header or []
    own = [layout.places["src_x"], layout.places["src_y"]]
    axes = [i for i, name in enumerate(names) if (m := meaning(name)) and m.what in ("x", "y")]
    if transformer.moves_positions:
        if others := [f"'{names[index]}'" for index in axes if index not in own]:
            yield f"Other coordinates stay as they are: {listed(others)}."
        elif moved.has_other_positions:
            yield "Other columns or lines seem to hold coordinates too, and stay as they are."
    if changes_kind(transformer) and set(own) <= set(axes):
        x, y = (names[index] for index in own)
        new = "longitude and latitude" if gives_degrees(transformer) else "easting and northing"
        if names_angle(x) != gives_degrees(transformer):
            yield f"The header is kept, but '{x}' and '{y}' now hold the {new}. Rename them."
    if moved.placeholders:
        count = counted(moved.placeholders, "point")
        yield f"At {count}, a height such as 0 or -9999 is taken as none, and stays."
    if "src_z" not in layout.words and transformer.shifts_heights:
        yield "No heights are shifted. If the list has some, name them as z in COLUMNS."
    if moved.outside_count:
        fate = f"moved by {transformer.outside}" if transformer.keeps_outside else "left out"
        yield f"{moved.outside_message} They are {fate}."
