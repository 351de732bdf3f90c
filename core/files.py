"""Writing a file whole or not at all."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .errors import ShiftFitError


@contextmanager
def staged(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Where to write a file, which takes the place of `path` if the block succeeds."""
    target = Path(path)
    try:
        with tempfile.TemporaryDirectory(prefix=".shiftfit-", dir=target.parent) as folder:
            yield Path(folder, target.name)
            Path(folder, target.name).replace(target)
    except OSError as error:
        raise ShiftFitError(
            f"Cannot write {target}: {error.strerror}. Choose a file in a folder that exists and "
            "that you may write to."
        ) from error


def write_text(path: str | os.PathLike[str], text: str) -> None:
    """Write a file as UTF-8, whole or not at all."""
    with staged(path) as aside:
        aside.write_bytes(text.encode("utf-8", "replace"))
