"""The files of one run: tested before the work, written aside, and put in place all or none."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Callable

from ...core.errors import ShiftFitError
from ...core.files import Scratch, require_replaceable, require_writable, write_errors
from ...core.locks import turn_in
from ...core.wording import listed
from ..file_location import FileLocation
from . import containers
from .containers import STYLES, is_database, tables_of
from .loaded import Changes
from .location import Staged
from .read_back import require_room_left

LayerNamer = Callable[[dict[str, str]], str]
"""Gives a layer's name from the tables that its container has, with their signatures."""


@dataclass
class _Output:
    """`target` is the destination with its links followed. A layer in a container has a `namer`."""

    staged: Staged
    target: Path
    scratch: Scratch
    namer: LayerNamer | None = None


@dataclass
class Staging:
    """Once the files are placed, `layers` has the final name of each staged layer in a container.

    `changed` has the files that were written, and `notes` what the log should say of them.
    """

    layers: dict[Path, str] = field(default_factory=dict)
    changed: Changes = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    _outputs: list[_Output] = field(default_factory=list)

    def add_folder(self, path: Path) -> Staged:
        """Stage a folder. Its files will join any that are there."""
        target = Path(os.path.realpath(path))
        if target.exists() and not target.is_dir():
            raise ShiftFitError(f"Cannot write the folder {path}: it is a file. Choose another.")
        with write_errors(path):
            staged = self._add(FileLocation(path), "", target, _nearest_folder(target))
            staged.path.mkdir(parents=True, exist_ok=True)
        return staged

    def add_file(
        self, place: FileLocation, signature: str, namer: LayerNamer | None = None
    ) -> Staged:
        """Stage a file or, with a `namer`, one layer of a container."""
        target = Path(os.path.realpath(place.path))
        with write_errors(place.path):
            in_new_folder = any(output.target in target.parents for output in self._outputs)
            home = _nearest_folder(target.parent) if in_new_folder else target.parent
            require_writable(target)
            staged = self._add(place, signature, target, home, namer)
            staged.path.parent.mkdir(parents=True, exist_ok=True)
            with turn_in(home):
                if is_database(target):
                    containers.require_unlocked(target)
                else:
                    for path in (target, *FileLocation(target).sidecars):
                        require_replaceable(path)
                if namer:
                    staged = replace(staged, place=replace(place, layer=namer(tables_of(target))))
        self._outputs[-1].staged = staged
        return staged

    def _add(
        self,
        place: FileLocation,
        signature: str,
        target: Path,
        home: Path,
        namer: LayerNamer | None = None,
    ) -> Staged:
        scratch = Scratch(home)
        staged = Staged(scratch.path_for(target), place, signature)
        self._outputs.append(_Output(staged, target, scratch, namer))
        return staged

    def require_written(self) -> None:
        """Refuse outputs that are missing, or that may have met a full disk."""
        for output in self._outputs:
            if not output.staged.path.exists():
                raise ShiftFitError(
                    f"{output.staged.place.path} was not written. Choose another format."
                )
            with write_errors(output.staged.place.path):
                for target in output.scratch.targets():
                    require_room_left(output.scratch.path_for(target))

    def require_apart_from(self, inputs: list[tuple[str, FileLocation]]) -> None:
        """Refuse the sidecars, and the files of a folder, that would overwrite an input."""
        paths = {Path(os.path.realpath(source.path)): what for what, source in inputs}
        for output in self._outputs:
            for target in {*output.scratch.targets()} & paths.keys() - {output.target}:
                raise ShiftFitError(
                    f"{output.staged.place.path} would overwrite {paths[target]}, {target}. Choose "
                    "another path."
                )

    @contextmanager
    def placed(self) -> Iterator[None]:
        """Put all in place, and undo it if the block fails.

        Renames can be undone and commits cannot, so the containers are committed last.
        """
        with ExitStack() as turns, ExitStack() as renames, ExitStack() as commits:
            for home in sorted({output.scratch.home for output in self._outputs}):
                turns.enter_context(write_errors(home))
                turns.enter_context(turn_in(home))
            for outputs in self._by_container().values():
                with write_errors(outputs[0].staged.place.path):
                    self._gather_layers(outputs, commits)
            for output in self._outputs:
                with write_errors(output.staged.place.path):
                    self._place(output, renames, commits)
            yield

    def close(self) -> None:
        """Remove all that is still aside."""
        for output in self._outputs:
            output.scratch.close()

    def _by_container(self) -> dict[Path, list[_Output]]:
        groups: dict[Path, list[_Output]] = {}
        for output in self._outputs:
            if output.namer:
                groups.setdefault(output.target, []).append(output)
        return groups

    def _gather_layers(self, outputs: list[_Output], commits: ExitStack) -> None:
        """Add layers to their container or, if they are all that it will hold, to one new file."""
        target, first = outputs[0].target, outputs[0].staged
        tables = tables_of(target)
        # Another run may have taken a name since this one began.
        names = [output.namer(tables) for output in outputs if output.namer]
        self.layers.update({output.staged.path: name for output, name in zip(outputs, names)})
        self.notes += [
            f"Replaced the layer '{name}' in {first.place.path}."
            for name in names
            if name.lower() in tables
        ]
        self.changed[target] = set(map(str.lower, names))
        if tables.keys() - self.changed[target] or names[0] != first.place.layer:
            require_writable(target)
            layers = {name: _withdrawn(output) for name, output in zip(names, outputs)}
            commits.enter_context(containers.layers_added(target, layers))
        elif len(outputs) > 1:
            layers = {name: _withdrawn(output) for name, output in zip(names[1:], outputs[1:])}
            with containers.layers_added(first.path, layers):
                pass

    def _place(self, output: _Output, renames: ExitStack, commits: ExitStack) -> None:
        scratch, obsolete = output.scratch, []
        for target in scratch.targets():
            if target in self.changed and not output.namer:
                raise ShiftFitError(f"Two outputs would both write {target}. Choose other names.")
            self.changed.setdefault(target, set())
            if not is_database(target):
                obsolete += FileLocation(target).sidecars
                continue
            require_writable(target)
            require_no_layer_lost(target, scratch.path_for(target))
            new = scratch.withdraw(target)
            commits.enter_context(containers.overwritten(target, new))
        renames.enter_context(scratch.placed(set(obsolete) - self.changed.keys()))


def require_no_layer_lost(target: Path, *new: Path) -> None:
    """Refuse to replace a container that has a table which the `new` files lack."""
    lost = tables_of(target).keys() - {STYLES}
    for path in new if lost else ():
        lost -= tables_of(path).keys()
    if lost:
        raise ShiftFitError(
            f"The output would replace the layers of {target}, and lose {listed(sorted(lost))}. "
            "Choose a new file."
        )


def _withdrawn(output: _Output) -> Staged:
    return replace(output.staged, path=output.scratch.withdraw(output.target))


def _nearest_folder(path: Path) -> Path:
    return next(folder for folder in (path, *path.parents) if folder.exists())
