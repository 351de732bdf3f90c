"""Locks between runs, in one process or in several. The system frees those of a killed run."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

if sys.platform == "win32":
    import msvcrt

    def _lock(file: BinaryIO) -> None:
        msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)

else:
    import fcntl

    def _lock(file: BinaryIO) -> None:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)


_RETRY_SECONDS = 0.02


def try_lock(file: BinaryIO) -> bool | None:
    """Lock a file until it is closed. False if another has it; None if its disk has no locks."""
    try:
        _lock(file)
    except (BlockingIOError, PermissionError):
        return False
    except OSError:
        return None
    return True


@contextmanager
def turn_in(folder: Path) -> Iterator[None]:
    """Keep other runs from changing the files of a folder during this block."""
    path = folder / ".shiftfit-turn"
    while True:
        # For reading, so that the file of another user's run can be locked too.
        file = os.fdopen(os.open(path, os.O_RDONLY | os.O_CREAT, 0o666), "rb")
        # The run before may have removed the file since it was opened.
        with suppress(FileNotFoundError):
            if try_lock(file) is not False and os.path.samestat(
                os.fstat(file.fileno()), path.stat()
            ):
                break
        file.close()
        time.sleep(_RETRY_SECONDS)
    try:
        yield
    finally:
        if sys.platform == "win32":  # It removes no open file.
            file.close()
        with file, suppress(OSError):
            path.unlink()
