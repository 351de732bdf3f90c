"""From a file's bytes to rows of cells."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from charset_normalizer import from_bytes

from ..control.control import MAX_POINTS
from ..errors import ShiftFitError
from ..progress import Progress
from .numerals import is_number

MAX_BYTES = 200_000_000

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "cp1252"]
_SEPARATORS = ("\t", ";", "|", " ", ",")  # A comma comes last, since it may mark decimals.
_MOST_LINES, _LONGEST_LINE = 3 * MAX_POINTS, 100_000
_SNIFFED = 300
_WORDS = re.compile(r'"([^"]*)"(?=[ \t]|$)|([^ \t]+)')
_CRS_LINE = re.compile(r'"?#\s*CRS:(.*)', re.IGNORECASE)

Row = tuple[int, list[str]]
"""A line's number and its cells."""


@dataclass(frozen=True)
class Sheet:
    """The rows of a file or spreadsheet that are not blank. `crs` is what a '#CRS:' line says."""

    name: str
    rows: list[Row]
    separator: str = ""
    crs: str = ""


def require_readable(path: Path) -> None:
    """Refuse a file that is missing or past the limit."""
    if not path.is_file():
        raise ShiftFitError(f"There is no file {path}. Check the path.")
    if path.stat().st_size > MAX_BYTES:
        raise ShiftFitError(
            f"{path.name} is over the limit of {MAX_BYTES // 10**6} MB. Thin or split it."
        )


def read_sheet(name: str, data: bytes, encoding: str | None, progress: Progress) -> Sheet:
    """Decode and split a text file."""
    # QGIS writes its CRS line in the system's code page, whatever the rest is in.
    data = re.sub(
        rb"\A#CRS:[^\r\n]*",
        lambda line: line[0].decode("utf-8", "replace").encode("ascii", "replace"),
        data,
    )
    match = from_bytes(
        data, cp_isolation=[encoding] if encoding else _ENCODINGS, threshold=1.0
    ).best()
    if match is None:
        raise ShiftFitError(
            f"{name} is not text in {encoding or 'UTF-8, UTF-16 or cp1252'}. "
            "Give a known code page as ENCODING, such as cp1251 or gbk."
        )
    text = str(match).replace("\r\n", "\n").replace("\r", "\n").strip("\ufeff\x1a\x00")
    lines = text.split("\n", _MOST_LINES)
    if len(lines) > _MOST_LINES or max(map(len, lines)) > _LONGEST_LINE or "\x00" in text:
        raise ShiftFitError(
            f"{name} is no list of at most {MAX_POINTS:,} points: it is binary, or its lines are "
            "too many or too long. Save it as text, or give its ENCODING."
        )
    crs = ""
    for number, line in enumerate(lines[:_SNIFFED]):
        if found := _CRS_LINE.match(line.strip()):
            crs, lines[number] = found[1].strip(" ,;\t"), ""
            if line.lstrip().startswith('"'):
                crs = crs[:-1].replace('""', '"')
    separator = _separator([line for line in lines[: 10 * _SNIFFED] if line.strip()][:_SNIFFED])
    rows = []
    for number, cells in _split(name, lines, separator):
        if not number % 20_000:
            progress(number / len(lines))
        if any(cells):
            rows.append((number, cells))
    return Sheet(name, rows, separator, crs)


def inspect_csv(path: Path, progress: Progress) -> str:
    """Refuse a CSV file from which GDAL would drop rows or cells unsaid. Returns its separator."""
    if not path.is_file():
        return ""
    with path.open("rb") as file:
        data = file.read(MAX_BYTES)
    if b'"' not in data:
        data = b"\n".join(data[: 2**16].split(b"\n")[:-1]) if len(data) > 2**16 else data
    sheet = (
        read_sheet(path.name, data, "latin_1", progress)
        if data.strip() and b"\0" not in data
        else None
    )
    if not sheet or sheet.separator == " " or not sheet.rows:
        return ""
    width = len(sheet.rows[0][1])
    for number, cells in sheet.rows:
        if 1 < width < len(cells) and is_number(cells[width]):
            raise ShiftFitError(
                f"{path.name}, line {number} has {len(cells)} cells under a header of {width}. If "
                "commas mark decimals, save it with semicolons; with a title, use 'Import control'."
            )
    return sheet.separator


def _split(name: str, lines: list[str], separator: str) -> Iterator[Row]:
    if separator == " ":
        for number, line in enumerate(lines, 1):
            yield number, [(quoted or plain).strip() for quoted, plain in _WORDS.findall(line)]
        return
    reader, last = csv.reader(lines, delimiter=separator, skipinitialspace=True), 0
    try:
        for cells in reader:
            if any(
                _holds_numbers(line.split(separator)[1:], 3)
                for line in lines[last + 1 : reader.line_num]
            ):
                raise csv.Error("a quotation mark is not closed")
            yield last + 1, [cell.strip() for cell in cells]
            last = reader.line_num
    except csv.Error as error:
        raise ShiftFitError(f"{name}, line {last + 1}: {error}. Correct that line.") from error


def _holds_numbers(cells: list[str], least: int = 2) -> bool:
    return sum(map(is_number, cells[:100])) >= least


def _separator(lines: list[str]) -> str:
    """The first separator under which about as many lines are rows of numbers as under any."""
    counts = []
    for separator in _SEPARATORS:
        rows = (next(_split("", [line[:2000]], separator))[1] for line in lines)
        widths = Counter(len(cells) for cells in rows if _is_clean(cells, separator))
        counts.append(max(widths.values(), default=0))
    return next(s for s, count in zip(_SEPARATORS, counts) if count >= 0.7 * max(counts))


def _is_clean(cells: list[str], separator: str) -> bool:
    """Whether cells hold two numbers, and no numbers that another separator would part."""
    others = [cell for cell in cells[:100] if not is_number(cell)]
    if separator == " ":
        unsplit = any(cell.endswith(",") and is_number(cell) for cell in cells) or any(
            re.search(r'[0-9"],["0-9-]', cell) and ":" not in cell for cell in others
        )
    else:
        unsplit = any(
            len(parts := cell.split()) > 1 and all(map(is_number, parts))
            for cell in others[1:] or others
        )
    return _holds_numbers(cells) and not unsplit
