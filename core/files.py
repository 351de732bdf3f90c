"""Writing files whole or not at all.

Files are written in `new`, within a hidden scratch folder beside their destination. To put them in
place, the files that they replace are first kept in `old`. Then `ready` is marked, and each new
file is renamed. So a failure can be undone, and the next run can settle what a killed one left.
"""

from __future__ import annotations

import os
import re
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from .errors import ShiftFitError
from .locks import try_lock, turn_in

_SCRATCH = ".shiftfit-"
_ANY_WRITER = 0o222


@contextmanager
def write_errors(path: Path) -> Iterator[None]:
    """Report the system's refusals in this block as failures to write `path`."""
    try:
        yield
    except OSError as error:
        raise ShiftFitError(
            f"Cannot write {path}: {error.strerror or error}. Choose a folder that exists, that "
            "you may write to and that has room."
        ) from error


def without_scratch(message: str) -> str:
    """A message with the paths of staged files changed to those that the user gave."""
    return re.sub(rf"{re.escape(_SCRATCH)}\w+[/\\]+new[/\\]+", "", message)


def require_writable(path: Path) -> None:
    """Refuse to change what is read-only, or is no plain file."""
    if not path.exists():
        return
    if not path.is_file():
        what = "a folder" if path.is_dir() else "no plain file"
        raise ShiftFitError(f"Cannot write {path}: it is {what}. Choose a file.")
    if not path.stat().st_mode & _ANY_WRITER or not os.access(path, os.W_OK):
        raise ShiftFitError(f"{path} is read-only. Make it writable, or choose another file.")


def require_replaceable(path: Path) -> None:
    """Refuse also a file that another program holds open, which Windows does not let be renamed."""
    require_writable(path)
    if path.exists():
        with _held_open(path):
            path.replace(path)


@contextmanager
def _held_open(path: Path) -> Iterator[None]:
    try:
        yield
    except PermissionError as error:
        raise ShiftFitError(
            f"Cannot replace {path}: another program holds it open, or you may not change it. "
            "Close it there, or remove its layer from QGIS, or choose another file."
        ) from error


class Scratch:
    """Where the future files of the folder `home` are written. Close it in the end."""

    def __init__(self, home: Path) -> None:
        self.home = home
        # Not mkdtemp: on Windows its files would stay private to their owner after the rename.
        self._folder = home / f"{_SCRATCH}{uuid.uuid4().hex[:12]}"
        self._new, self._old = self._folder / "new", self._folder / "old"
        with turn_in(home):
            for lock in home.glob(f"{_SCRATCH}*/lock"):
                _settle_if_abandoned(lock.parent)
            self._folder.mkdir()
            try:
                self._new.mkdir()
                self._lock = (self._folder / "lock").open("wb")
            except OSError:
                shutil.rmtree(self._folder, ignore_errors=True)
                raise
            try_lock(self._lock)

    def path_for(self, target: Path) -> Path:
        """Where to write what becomes `target`."""
        return self._new / target.relative_to(self.home)

    def targets(self) -> list[Path]:
        """Where the files that have been written will go."""
        return [self.home / name for name in _files_in(self._new)]

    def withdraw(self, target: Path) -> Path:
        """Keep a written file from being put in place. Returns where it now is."""
        aside = self._folder / f"{uuid.uuid4().hex[:12]}{target.suffix}"
        return self.path_for(target).replace(aside)

    @contextmanager
    def placed(self, obsolete: Iterable[Path] = ()) -> Iterator[None]:
        """Put the files in place and remove the `obsolete`; undo both if the block fails.

        Call it during a turn in `home`.
        """
        targets = self.targets()
        obsolete = [path for path in {*obsolete} - {*targets} if path.exists()]
        for path in [*targets, *obsolete]:
            require_replaceable(path)
        folders = (path for path in sorted(self._new.rglob("*")) if path.is_dir())
        missing = [f for path in folders if not (f := self._target_of(path)).is_dir()]
        moved: list[Path] = []
        try:
            for path in filter(Path.exists, targets):
                _copy_permissions(path, self.path_for(path))
                self._keep(path)
            for path in obsolete:
                self._keep(path)
                with _held_open(path):
                    path.unlink(missing_ok=True)
            for folder in missing:
                folder.mkdir()
            (self._folder / "ready").touch()
            for path in targets:
                with _held_open(path):
                    self.path_for(path).replace(path)
                moved.append(path)
            yield
        except BaseException:
            self._undo(moved, missing)
            raise

    def close(self) -> None:
        """Remove the scratch folder, unless it holds files that could not be put back."""
        self._lock.close()
        with suppress(OSError):
            _settle(self._folder)

    def _target_of(self, path: Path) -> Path:
        return self.home / path.relative_to(self._new)

    def _keep(self, path: Path) -> None:
        """Keep a file in `old`. A hard link leaves it in its place until the new one takes that."""
        kept = self._old / path.relative_to(self.home)
        kept.parent.mkdir(parents=True, exist_ok=True)
        try:
            os.link(path, kept)
        except OSError:
            with _held_open(path):
                path.replace(kept)

    def _undo(self, moved: list[Path], made: list[Path]) -> None:
        for path in moved:
            path.replace(self.path_for(path))
        (self._folder / "ready").unlink(missing_ok=True)
        _restore(self._folder)
        for folder in reversed(made):
            with suppress(OSError):
                folder.rmdir()


def _files_in(folder: Path) -> list[Path]:
    return sorted(path.relative_to(folder) for path in folder.rglob("*") if not path.is_dir())


def _copy_permissions(old: Path, new: Path) -> None:
    status = old.stat()
    with suppress(OSError):  # Some disks have no modes, and only root may give a file away.
        shutil.copymode(old, new)
        if hasattr(os, "chown"):
            os.chown(new, -1, status.st_gid)
            os.chown(new, status.st_uid, -1)


def _restore(scratch: Path) -> None:
    """Put back the old files that are missing."""
    for name in _files_in(scratch / "old"):
        if not (scratch.parent / name).exists():
            (scratch / "old" / name).replace(scratch.parent / name)


def _settle(scratch: Path) -> None:
    """Finish a replacement that has begun, or else undo its preparations. Then remove `scratch`."""
    if (scratch / "ready").exists():
        for name in _files_in(scratch / "new"):
            target, old = scratch.parent / name, scratch / "old" / name
            if not target.exists() or (old.exists() and target.samefile(old)):
                (scratch / "new" / name).replace(target)
    else:
        _restore(scratch)
    for part in ("old", "new", "."):  # `ready` and `lock` go last, in case this is killed too.
        shutil.rmtree(scratch / part, ignore_errors=True)


def _settle_if_abandoned(scratch: Path) -> None:
    if any((scratch / part).is_symlink() for part in ("old", "new", ".")):
        return  # No run made it, and it leads to files that are not ours to move.
    with suppress(OSError):
        with (scratch / "lock").open("rb") as lock:
            is_abandoned = try_lock(lock)
        if is_abandoned:
            _settle(scratch)


@contextmanager
def staged(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Where to write a file, which takes the place of `path` if the block succeeds."""
    with write_errors(Path(path)):
        target = Path(os.path.realpath(path))
        require_replaceable(target)
        scratch = Scratch(target.parent)
        try:
            yield scratch.path_for(target)
            with turn_in(scratch.home), scratch.placed():
                pass
        finally:
            scratch.close()


def write_text(path: str | os.PathLike[str], text: str) -> None:
    """Write a file as UTF-8, whole or not at all."""
    with staged(path) as aside:
        aside.write_bytes(text.encode("utf-8", "replace"))
