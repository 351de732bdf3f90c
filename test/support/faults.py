"""Faults of the disk, and what a folder holds after them."""

import os
import resource
import signal
from contextlib import contextmanager
from unittest import mock


def contents(folder):
    """The bytes of every file in a tree."""
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


@contextmanager
def size_limit(size):
    """No file can grow past a size, as on a full disk."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)


@contextmanager
def held_open(path):
    """A file cannot be renamed or replaced, as on Windows while a program has it open."""
    rename = os.replace

    def refusing(source, target):
        if str(path) in (str(source), str(target)):
            raise PermissionError(13, "The file is being used by another process")
        rename(source, target)

    with mock.patch("os.replace", refusing):
        yield
