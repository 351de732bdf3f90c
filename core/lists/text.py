"""A list's bytes as text, and back."""

from __future__ import annotations

import codecs
from dataclasses import dataclass
from pathlib import Path

from charset_normalizer import from_bytes

from ..errors import ShiftFitError

MAX_BYTES = 200_000_000

_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF8: "utf_8",
    codecs.BOM_UTF32_LE: "utf_32_le",
    codecs.BOM_UTF32_BE: "utf_32_be",
    codecs.BOM_UTF16_LE: "utf_16_le",
    codecs.BOM_UTF16_BE: "utf_16_be",
}


@dataclass(frozen=True)
class Encoding:
    """How a file stores its text. `tail` is what DOS programs and data loggers end it with."""

    codec: str = "utf_8"
    byte_order_mark: bytes = b""
    tail: str = ""

    def encode(self, text: str) -> bytes:
        """Text as that file would hold it."""
        return self.byte_order_mark + (text + self.tail).encode(self.codec, "replace")


def read_bytes(path: Path) -> bytes:
    """The content of a file that is within the limit."""
    require_readable(path)
    return path.read_bytes()


def require_readable(path: Path) -> None:
    """Refuse a file that is missing or past the limit."""
    if not path.is_file():
        raise ShiftFitError(f"There is no file {path}. Check the path.")
    if path.stat().st_size > MAX_BYTES:
        raise ShiftFitError(
            f"{path.name} is over the limit of {MAX_BYTES // 10**6} MB. Thin or split it."
        )


def decode(name: str, data: bytes, encoding: str | None) -> tuple[str, Encoding]:
    """The text of a file, in the stated encoding or else the first usual one that reads it."""
    try:
        if encoding:
            text = data.decode(encoding)
        else:
            usual = ["utf_8", "utf_16", "cp1252"]
            matches = from_bytes(
                data, cp_isolation=usual, threshold=float("inf"), steps=1, chunk_size=1
            )
            text, encoding = str(matches[0]), matches[0].encoding
    except (ValueError, LookupError) as error:
        raise ShiftFitError(
            f"{name} is not text in {encoding or 'UTF-8, UTF-16 or cp1252'}. "
            "Give its code page, such as cp1251 or gbk, as ENCODING or as the layer's encoding."
        ) from error
    text = text.removeprefix("\ufeff")
    body = text.rstrip("\x1a\0")
    if "\0" in body:
        line = body.count("\n", 0, body.index("\0")) + 1
        raise ShiftFitError(
            f"{name} has a zero byte in line {line}: it is damaged, binary, or UTF-16 without a "
            "byte order mark. Save it as text, or give ENCODING=utf-16-le."
        )
    is_unicode = codecs.lookup(encoding).name.startswith("utf")
    mark = next((m for m in _BYTE_ORDER_MARKS if is_unicode and data.startswith(m)), b"")
    return body, Encoding(_BYTE_ORDER_MARKS.get(mark, encoding), mark, text[len(body) :])
