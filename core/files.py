"""Writing a file whole or not at all."""

from __future__ import annotations

import os
import tempfile
from pathlib import Path

from .errors import ShiftFitError


def write_text(path: str | os.PathLike[str], text: str) -> None:
    """Write UTF-8 beside `path`, then move it into place."""
    target = Path(path)
    try:
        with tempfile.TemporaryDirectory(prefix=".shiftfit-", dir=target.parent) as folder:
            staged = Path(folder, target.name)
            staged.write_bytes(text.encode("utf-8", "replace"))
            staged.replace(target)
    except OSError as error:
        raise ShiftFitError(
            f"Cannot write {target}: {error.strerror}. Choose a file in a folder that exists and "
            "that you may write to."
        ) from error
