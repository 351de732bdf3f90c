"""The one sheet of a workbook that holds numbers, with its cells as they were typed."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from osgeo import gdal, ogr

from ...core.control.control import require_within_limit
from ...core.errors import ShiftFitError
from ...core.lists.numerals import is_number
from ...core.lists.sheet import Sheet
from ...core.lists.table import SNIFFED
from ...core.lists.text import require_readable
from ...core.progress import Progress
from ...core.wording import listed
from ..gdal_calls import configured, gdal_errors_as, require_result

SPREADSHEETS = (".xlsx", ".xlsm", ".ods", ".xls")

_AS_TYPED = {
    f"OGR_{driver}_{option}": value
    for driver in ("XLSX", "ODS", "XLS")
    for option, value in (("HEADERS", "DISABLE"), ("FIELD_TYPES", "STRING"))
}
_STORED_DOUBLE = re.compile(r"-?[0-9]+\.[0-9]{10,}")
_ODS_DURATION = re.compile(r"(-?)PT([0-9]+)H([0-9]+)M([0-9.]+)S")
_XLS_TIME = re.compile(r"[0-9]{2}:[0-9]{2}:[0-9]{2}")
_BUILT_IN_TIMES = {b"18", b"19", b"20", b"21", b"45", b"46", b"47"}
_XLSX_CELL = re.compile(
    rb"<(?:\w+:)?c ([^>]*)>(?:<(?:\w+:)?f[ >/][^<]*(?:</[^>]*>)?)?<(?:\w+:)?v>([^<]*)"
)

Durations = set[tuple[int, str]]
"""The column and the stored text of each cell that is formatted as a time."""


def read_spreadsheet(path: Path, progress: Progress) -> Sheet:
    """The rows of the sheet with the numbers."""
    require_readable(path)
    with gdal_errors_as(f"Cannot read the spreadsheet {path.name}"), configured(_AS_TYPED):
        dataset = require_result(gdal.OpenEx(str(path), gdal.OF_VECTOR))
        durations, pages = _durations(path), {}
        for layer in map(dataset.GetLayer, range(dataset.GetLayerCount())):
            rows = list(_rows(layer, path.suffix.lower(), durations, progress))
            if sum(sum(map(is_number, cells)) > 1 for _, cells in rows[:SNIFFED]) > 1:
                pages[layer.GetName()] = rows
    if len(pages) > 1:
        raise ShiftFitError(
            f"{path.name} has numbers on several sheets ({listed(list(pages))}). "
            "Save the sheet with the control as a file of its own."
        )
    return Sheet.of_rows(path.name, next(iter(pages.values()), []))


def _rows(
    layer: ogr.Layer, suffix: str, durations: Durations, progress: Progress
) -> Iterator[tuple[int, list[str]]]:
    columns, count = range(layer.GetLayerDefn().GetFieldCount()), layer.GetFeatureCount()
    require_within_limit(count - SNIFFED)
    for number, row in enumerate(layer):
        if not number % SNIFFED:
            progress(number / count)
        cells = [row.GetFieldAsString(index).strip() for index in columns]
        if any(cells):
            yield (
                row.GetFID(),
                [_as_typed(cell, suffix, (i, cell) in durations) for i, cell in enumerate(cells)],
            )


def _as_typed(cell: str, suffix: str, is_duration: bool) -> str:
    """People type an angle as a time, 48:05:59.9, which a spreadsheet stores as days."""
    if is_duration:
        return repr(24 * float(cell))
    if found := _ODS_DURATION.fullmatch(cell):
        return f"{found[1]}{int(found[2])}:{found[3]}:{found[4]}"
    if suffix == ".xls" and _XLS_TIME.fullmatch(cell):
        return f"the time {cell}"  # GDAL has dropped its days and its decimals.
    # Excel stores 1.1 as 1.1000000000000001, which as an id would find no partner.
    return repr(float(cell)) if _STORED_DOUBLE.fullmatch(cell) else cell


def _durations(path: Path) -> Durations:
    """The times in an XLSX file, of whose formats GDAL tells nothing."""
    found: Durations = set()
    try:
        with ZipFile(path) as book:
            styles = _time_styles(book.read("xl/styles.xml"))
            pages = [name for name in book.namelist() if re.match(r"xl/worksheets/\w+\.xml", name)]
            for page in pages if styles else ():
                for attributes, text in _XLSX_CELL.findall(book.read(page)):
                    is_numeric = _attribute(attributes, b"t") in (b"", b"n")
                    if is_numeric and text and _attribute(attributes, b"s") in styles:
                        found.add((_column_of(_attribute(attributes, b"r")), text.decode()))
    except (BadZipFile, KeyError):
        pass  # Another format, or a workbook without styles.
    return found


def _time_styles(styles: bytes) -> set[bytes]:
    """The numbers of the styles that show hours and minutes, but no date."""
    times = set(_BUILT_IN_TIMES)
    for attributes in re.findall(rb"<(?:\w+:)?numFmt ([^>]*)>", styles):
        code = re.sub(
            rb"&quot;.*?&quot;|\\.|\[[^h]\S*?\]", b"", _attribute(attributes, b"formatCode")
        )
        if re.search(rb"h.*m", code, re.IGNORECASE) and not re.search(
            rb"[dy]", code, re.IGNORECASE
        ):
            times.add(_attribute(attributes, b"numFmtId"))
    of_cells = re.findall(rb"<(?:\w+:)?xf\b([^>]*)>", styles.partition(b"cellXfs")[2])
    return {b"%d" % n for n, xf in enumerate(of_cells) if _attribute(xf, b"numFmtId") in times}


def _attribute(attributes: bytes, name: bytes) -> bytes:
    found = re.search(rb'\b%b="([^"]*)"' % name, attributes)
    return found[1] if found else b""


def _column_of(reference: bytes) -> int:
    """0 for 'A1', and 26 for 'AA1'."""
    letters = reference.rstrip(b"0123456789")[::-1]
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(letters)) - 1
