"""Finding the separator of a text, and cutting all of it into cells at once."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import replace

import numpy as np

from ..arrays import Indices, Mask, expand
from ..control.control import MAX_POINTS
from ..errors import ShiftFitError
from ..progress import Progress, unwatched
from .angles import SPACED_PAIR
from .column import Bytes
from .numerals import is_number
from .sheet import IS_BLANK, QUOTE, Sheet, blanks_from
from .text import decode

CRS_LINE = re.compile(rb'(?:\A|(?<=[\r\n]))[ \t]*("?)#[ \t]*CRS:([^\r\n]*)', re.IGNORECASE)

_SEPARATORS = ("\t", ";", "|", " ", ",")  # A comma comes last, since it may mark decimals.
_MOST_LINES, _MOST_CELLS, _LONGEST_LINE = 3 * MAX_POINTS, 50 * MAX_POINTS, 100_000
_SNIFFED_LINES, _SNIFFED_BYTES = 100, 200_000
_ANGLES_SNIFFED, _SIGN_OF_ANGLES = 10_000, re.compile(r"[°º˚]|\b[NS] ?[0-9]|[0-9] ?[NS]\b")
_MAY_BE_POINT = re.compile(rb"(?![#;][ \t]|//)\D*\d")
_FEED, _RETURN = b"\n\r"


def read_sheet(
    name: str, data: bytes, encoding: str | None = None, progress: Progress = unwatched
) -> Sheet:
    """Decode a text file, and cut it into rows and cells."""
    decoded, stored_as = decode(name, data, encoding)
    text, crs = decoded.encode("utf-8", "replace"), ""
    progress(0.3)
    hidden = text
    if found := CRS_LINE.search(text, 0, _SNIFFED_BYTES):
        crs = found[2].decode("utf-8", "replace").strip(" ,;\t")
        crs = crs[:-1].replace('""', '"') if found[1] else crs
        hidden = text[: found.start()] + b" " * len(found[0]) + text[found.end() :]
    sheet = _split(name, hidden, _separator(hidden))
    progress(1)
    return replace(sheet, text=text, crs=crs, encoding=stored_as)


def _split(name: str, text: bytes, separator: str, is_whole: bool = True) -> Sheet:
    """Cut a text at its separators and line ends. Blank lines give no row."""
    ended = bytearray(text)
    ended.append(_FEED)
    data, stops = np.frombuffer(ended, np.uint8), np.flatnonzero(_among(ended, b"\r\n"))
    # A return and the feed after it end one line. The row between them is blank.
    breaks = stops[(data[stops] == _FEED) | (data.take(stops + 1, mode="clip") != _FEED)]
    is_cut = _among(ended, b"\r\n" + (b" \t" if separator == " " else separator.encode()))
    if separator == " ":
        is_cut[_inside_angles(text)] = False
    longest = np.diff(breaks, prepend=0).max()
    if is_whole and (len(breaks) > _MOST_LINES or longest > _LONGEST_LINE):
        raise _too_large(name)
    if QUOTE in text:
        is_by_line = separator == " " or not is_whole
        opens, closes = _quotations(data, is_cut, stops if is_by_line else stops[-1:])
        _require_closed(name, text, separator, opens, closes, breaks)
        is_cut &= ~_between(len(data), opens, closes)
    is_end = is_cut[1:] > is_cut[:-1] if separator == " " else is_cut
    if np.count_nonzero(is_end) > _MOST_CELLS:
        raise _too_large(name)
    if separator == " ":
        ends = np.flatnonzero(is_end) + 1
        starts = np.flatnonzero(np.less(is_cut[1:], is_cut[:-1], out=is_end)) + 1
        starts = starts if is_cut[0] else np.append(0, starts)
    else:
        ends = np.flatnonzero(is_cut)
        starts = np.append(0, ends[:-1] + 1)
    return Sheet(name, text, *_in_rows(data, starts, ends, stops[is_cut[stops]], breaks), separator)


def _among(text: bytearray, wanted: bytes) -> Mask:
    """Which bytes are one of some."""
    return np.frombuffer(text.translate(bytes(byte in wanted for byte in range(256))), bool)


def _in_rows(
    data: Bytes, starts: Indices, ends: Indices, row_ends: Indices, breaks: Indices
) -> tuple[Indices, Indices, Indices, Indices]:
    """The starts and ends of cells, each row's first cell, and each row's line."""
    firsts = np.append(0, np.searchsorted(ends, row_ends, "right"))
    widths = np.diff(firsts)
    alone = firsts[:-1][widths == 1]
    is_blank = widths == 0
    is_blank[widths == 1] = blanks_from(data, starts[alone], ends[alone], 1) == (
        ends[alone] - starts[alone]
    )
    if widths[is_blank].any():
        kept = np.repeat(~is_blank, widths)
        starts, ends = starts[kept], ends[kept]
    firsts = np.append(0, np.cumsum(widths[~is_blank]))
    return starts, ends, firsts, np.searchsorted(breaks, starts[firsts[:-1]]) + 1


def _quotations(data: Bytes, is_cut: Mask, stops: Indices) -> tuple[Indices, Indices]:
    """Where quoted cells open and close. One that is still open closes at the next of `stops`.

    An even run of quotation marks changes nothing. An odd one closes the quotation that is open;
    if none is, it opens one at the start of a cell, and is plain text elsewhere, as in 5'30".
    """
    quotes = np.flatnonzero(data == QUOTE)
    runs = np.flatnonzero(np.diff(quotes, prepend=-2) > 1)
    marks = quotes[runs[np.diff(runs, append=len(quotes)) % 2 == 1]]
    before = marks - 1
    is_padded = ~is_cut[before] & IS_BLANK[data[before]]
    while is_padded.any():
        before -= is_padded
        is_padded &= ~is_cut[before] & IS_BLANK[data[before]]
    may_open = is_cut[before]  # Before the first byte comes the last, which is a line end.
    order = np.argsort(np.append(marks, stops), kind="stable")
    marks, may_open = np.append(marks, stops)[order], np.append(may_open, stops < 0)[order]
    count = np.arange(len(marks))
    since_closed = count - np.maximum.accumulate(np.where(may_open, -1, count))
    opening = np.flatnonzero(since_closed % 2)
    return marks[opening], marks[opening + 1]


def _between(size: int, opens: Indices, closes: Indices) -> Mask:
    edges = np.column_stack([opens, closes]).ravel()
    return np.repeat(np.arange(len(edges) + 1) % 2 == 1, np.diff(edges, prepend=0, append=size))


def _require_closed(
    name: str, text: bytes, separator: str, opens: Indices, closes: Indices, breaks: Indices
) -> None:
    """Refuse a quotation that swallows a point. A note may well run over several lines."""
    first, last = np.searchsorted(breaks, opens), np.searchsorted(breaks, closes)
    for place in np.flatnonzero(first < last).tolist():
        for line in text[opens[place] : closes[place]].decode().splitlines():
            if _holds_numbers(line.split(separator)):
                raise ShiftFitError(
                    f"{name}, line {first[place] + 1}: a quotation mark is not closed. "
                    "Correct that line."
                )


def _inside_angles(text: bytes) -> Indices:
    """The bytes of angles such as 48° 05' 59.9" N, whose spaces part no cells."""
    head = text[:_ANGLES_SNIFFED].decode("utf-8", "ignore")
    if not _SIGN_OF_ANGLES.search(head) or not re.search(SPACED_PAIR, head):
        return np.empty(0, np.intp)
    pairs = re.finditer(SPACED_PAIR, text.decode())
    spans = [pair.span((pair.lastindex or 0) - back) for pair in pairs for back in (1, 0)]
    offsets = np.flatnonzero(np.frombuffer(text + b"\n", np.uint8) >> 6 != 0b10)  # Of characters.
    starts, ends = offsets[np.array(spans, np.intp).reshape(-1, 2).T]
    return expand(starts, ends - starts)


def _too_large(name: str) -> ShiftFitError:
    return ShiftFitError(
        f"{name} is no list of at most {MAX_POINTS:,} points: its lines are too many or too long. "
        "Check that it is the right file, or split it."
    )


def _holds_numbers(cells: list[str]) -> bool:
    return sum(map(is_number, cells[:100])) >= 2


def _separator(text: bytes) -> str:
    """The first separator under which about as many lines are rows of numbers as under any."""
    lines = [
        line[:2000] for line in text[:_SNIFFED_BYTES].splitlines() if _MAY_BE_POINT.match(line)
    ]
    sample = b"\n".join(lines[:_SNIFFED_LINES]).decode("utf-8", "ignore").encode()
    counts = []
    for separator in _SEPARATORS:
        is_used = separator == " " or separator.encode() in sample
        rows = _split("", sample, separator, is_whole=False).rows(_SNIFFED_LINES) if is_used else ()
        widths = Counter(len(cells) for cells in rows if _is_clean(cells, separator))
        counts.append(max(widths.values(), default=0))
    return next(s for s, count in zip(_SEPARATORS, counts) if count >= 0.7 * max(counts))


def _is_clean(cells: list[str], separator: str) -> bool:
    """Whether cells hold two numbers, and no numbers that another separator would part."""
    others = [cell for cell in cells[:100] if not is_number(cell)]
    if separator == " ":
        unsplit = any(cell.endswith(",") and is_number(cell) for cell in cells) or any(
            re.search(r'[0-9"NSEW],["0-9NSEW-]', cell) and ":" not in cell for cell in others
        )
    else:
        unsplit = any(
            len(parts := cell.split()) > 1 and all(map(is_number, parts))
            for cell in others[1:] or others
        )
    return _holds_numbers(cells) and not unsplit


def split_at_colons(sheet: Sheet) -> Sheet:
    """The same with colons as separators too, as in CASS's 'N,E,H:N,E,H'."""
    split = _split(sheet.name, sheet.text.replace(b":", sheet.separator.encode()), sheet.separator)
    return replace(split, text=sheet.text, encoding=sheet.encoding)
