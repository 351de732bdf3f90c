"""What a layer of pairs remembers: its frames, and the lists that it was made from.

Both are kept in plain text fields, which every format holds and 'Save as' copies.
"""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from pathlib import PurePath

import numpy as np

from ...core.arrays import Floats
from ...core.control.frame import Frame
from ...core.lists.pairs import PIXELS
from ..crs import read_frame

IMPORTED = "imported"
"""The field whose first value is the record of the import."""

_IMAGE = re.compile(rf"{PIXELS}(?: ([0-9]+) x ([0-9]+))?")
_CHECKSUM_DIGITS = 12


def frame_text(frame: Frame) -> str | None:
    """A frame as the fields src_crs and dst_crs hold it."""
    if frame.unit == PIXELS and frame.image_size:
        return "{} {} x {}".format(PIXELS, *frame.image_size)
    return frame.code or frame.wkt or (PIXELS if frame.unit == PIXELS else None)


def recorded_frame(text: str, origin: str) -> Frame:
    """The frame that `frame_text` wrote."""
    if image := _IMAGE.fullmatch(text):
        return Frame(unit=PIXELS, image_size=(int(image[1]), int(image[2])) if image[1] else None)
    return read_frame(text, origin)


def checksum(numbers: Sequence[Floats], roles: Sequence[str]) -> str:
    """A sign of whether the pairs have been edited."""
    values = np.nan_to_num(np.array(numbers), nan=np.inf) + 0.0  # One NaN, and one zero.
    digest = hashlib.sha256(values.astype("<f8").tobytes() + "".join(roles).encode())
    return digest.hexdigest()[:_CHECKSUM_DIGITS]


def record_text(lines: Mapping[str, str], pairs_checksum: str, limit: int | None) -> str:
    """The record of an import. Past a field's `limit`, only names and checksums are kept."""
    text = json.dumps([pairs_checksum, lines], ensure_ascii=False)
    if limit and len(text.encode()) > limit:
        files = (label.removesuffix(" file") for label in lines if label.endswith(" file"))
        brief = {f"{side} list": _brief(lines, side) for side in files}
        text = json.dumps([pairs_checksum, brief], ensure_ascii=False, separators=(",", ":"))
    return text


def _brief(lines: Mapping[str, str], side: str) -> str:
    name = PurePath(lines[f"{side} file"]).name.encode()[-26:].decode("utf-8", "ignore")
    return f"{name}, SHA-256 {lines[f'{side} SHA-256']}"


def recorded_lines(text: str, pairs_checksum: str) -> dict[str, str]:
    """The report's lines on an import; none if the text is not such a record."""
    try:
        original, lines = json.loads(text)
        lines = {str(label): str(line) for label, line in lines.items()}
    except (ValueError, TypeError, AttributeError):
        return {}
    if original != pairs_checksum:
        lines.pop("Import command", None)
        lines["Since the import"] = "The pairs have been edited, selected from or rounded."
    return lines
