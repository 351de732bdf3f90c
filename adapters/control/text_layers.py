"""Layers that are text files, of which GDAL and QGIS would drop rows or cells without a word."""

from __future__ import annotations

import codecs

import numpy as np
from qgis.core import QgsVectorLayer
from qgis.PyQt.QtCore import QUrl, QUrlQuery

from ...core.apply.wkb import Geometries
from ...core.arrays import blocks
from ...core.errors import ShiftFitError
from ...core.lists import table as lists
from ...core.lists.find_table import NoTableError, find_table
from ...core.lists.numerals import is_number
from ...core.lists.sheet import Sheet
from ...core.lists.splitting import read_sheet
from ...core.lists.text import read_bytes
from ...core.wording import counted
from ..features import VectorSource
from ..feedback import Feedback
from ..lasting_thread import in_lasting_thread
from ..tables import shapes
from ..tables.batch import MOST_ROWS, Batch, Schema, Values
from ..tables.fields import Field, unused_name
from ..tables.table import Table


def read_text(source: VectorSource, feedback: Feedback) -> tuple[lists.Table | None, str]:
    """The list in a plain CSV file that has a header, and the separator of any text file."""
    if not source.location or not source.location.path.is_file():
        return None, ""
    path = source.location.path
    if source.provider == "delimitedtext":
        _require_no_hidden_rows(source, path.name)
    if "skipLines=" in source.uri or (source.storage != "CSV" and source.location.suffix != ".csv"):
        return None, ""
    sheet = read_sheet(
        path.name, read_bytes(path), _chosen(source.encoding), feedback.stage(0, 0.5)
    )
    is_plain = shapes.from_qgis(source.geometry_type) == shapes.NO_GEOMETRY and source.is_whole_file
    try:
        table = find_table(sheet, feedback.stage(0.5, 1)) if is_plain else None
    except NoTableError:
        table = None
    if not table or not table.header:
        _require_no_surplus(sheet)
        return None, sheet.separator
    table.require_aligned(0, 0)
    for warning in table.unread:
        feedback.warn(warning)
    return table, sheet.separator


def as_layer(name: str, table: lists.Table) -> Table:
    """A list's points, with a text field for each column."""
    names: list[str] = []
    for index, title in enumerate([*(table.header or ()), *[""] * table.width][: table.width], 1):
        names.append(unused_name(title or f"field_{index}", names, suffix="_1"))
    columns = [[text or None for text in table.column(i).texts] for i in range(table.width)]
    batches = [
        Batch(
            [Values(column[rows]) for column in columns],
            Geometries.absent(rows.stop - rows.start),
            np.arange(rows.start, rows.stop),
        )
        for rows in blocks(len(table), MOST_ROWS)
    ]
    return Table(name, Schema(list(map(Field, names))), batches)


def _chosen(encoding: str) -> str | None:
    """The code page that the user set for the layer, in place of QGIS's default."""
    try:
        return None if codecs.lookup(encoding).name == "utf-8" else encoding
    except LookupError:
        return None


def _require_no_surplus(sheet: Sheet) -> None:
    width = int(sheet.widths[0]) if len(sheet) and sheet.separator != " " else 0
    rows = np.flatnonzero(sheet.widths > width)
    if width > 1 and len(rows := rows[sheet.column(rows, width).where(is_number)]):
        raise ShiftFitError(
            f"{sheet.name}, line {sheet.lines[rows[0]]} has {sheet.widths[rows[0]]} cells under a "
            f"header of {width}. If commas mark decimals, save it with semicolons; with a title, "
            "use 'Import control'."
        )


def _require_no_hidden_rows(source: VectorSource, name: str) -> None:
    url = QUrl.fromEncoded(source.uri.encode())
    query = QUrlQuery(url)
    if not query.hasQueryItem("xField") or query.hasQueryItem("subset"):
        return
    for key in ("xField", "yField", "zField", "mField", "geomType"):
        query.removeAllQueryItems(key)
    query.addQueryItem("geomType", "none")
    url.setQuery(query)

    def count(uri: str) -> int:
        return int(QgsVectorLayer(uri, "", "delimitedtext").featureCount())

    every = in_lasting_thread(count, url.toEncoded().data().decode())
    if (lost := every - in_lasting_thread(count, source.uri)) > 0:
        raise ShiftFitError(
            f"QGIS left out {counted(lost, 'row')} of {name}, whose position is no number. "
            "Correct the file; 'Import control' names the line."
        )
