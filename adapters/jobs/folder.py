"""Moving a tree of vector files and rasters, each by the code that moves it alone."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from qgis.core import QgsProcessingFeedback

from ...core.apply.transformer import Transformer
from ...core.errors import ShiftFitError
from ...core.progress import Progress
from ...core.report.handover import Handover, MovedLayer
from ...core.wording import listed
from ..feedback import Feedback
from ..storage.location import Staged
from .many_layers import all_or_refusals, require_any, require_inside, require_one_crs, shares
from .members import Member, is_dataset, plan_member

_STYLES = (".qml", ".sld", ".qmd")
_PLANNING = 0.05  # Its share of the progress bar.


def move_folder(
    source: Path, target: Staged, transformer: Transformer, values: str, feedback: Feedback
) -> Handover:
    """Fill the staged folder `target`. Every file is checked before any is moved.

    `values` says whether rasters that state no unit hold heights; see `is_elevation`.
    """
    plans = _plans(source, transformer, values, feedback.stage(0, _PLANNING))
    members = [plan for plan in plans.values() if isinstance(plan, Member)]
    frames = {name: frame for member in members for name, frame in member.frames.items()}
    require_any(frames, source, "vector file or raster", transformer)
    require_one_crs(frames, transformer)

    layers: list[MovedLayer] = []
    sizes = [member.path.stat().st_size + 1 for member in members]
    taken = {str(path).lower() for path in plans}
    for member, part in zip(members, shares(feedback.part(_PLANNING, 1), sizes)):
        place = target.path / _output_path(member, taken).relative_to(source)
        place.parent.mkdir(parents=True, exist_ok=True)
        feedback.info(f"Moving {member.path.relative_to(source)}")
        layers += member.write(place, part)
        for style in _styles(member):
            shutil.copyfile(style, place.with_suffix(style.suffix))
    require_inside(layers, transformer)

    carried = {path for member in members for path in (*member.files, *_styles(member))}
    not_moved = {
        path.relative_to(source).as_posix(): reason
        for path, reason in plans.items()
        if isinstance(reason, str) and path not in carried
    }
    kept = [name for member in members for name in member.kept]
    notes = [note for member in members for note in member.notes]
    flat = [name for member in members for name in member.flat]
    if earlier := _earlier_files(target):
        notes.append(
            f"The output folder also holds data that this run did not write: {listed(earlier)}."
        )
    return Handover(transformer, layers, kept, not_moved, notes, flat)


def _earlier_files(target: Staged) -> list[str]:
    """The datasets that will stay beside the new ones, and could be taken for this run's."""
    folder = target.place.path
    found = (path.relative_to(folder) for path in folder.rglob("*") if is_dataset(path))
    return sorted(
        path.as_posix()
        for path in found
        if not (path.parts[0].startswith(".") or (target.path / path).exists())
    )


def _plans(
    folder: Path, transformer: Transformer, values: str, progress: Progress
) -> dict[Path, Member | str]:
    """For each file, how it will be moved, or why it will not."""
    if not folder.is_dir():
        raise ShiftFitError(f"{folder} is not a folder. Choose the folder that holds the job.")
    paths = sorted(_files(folder))
    unlogged = Feedback(QgsProcessingFeedback())  # Moving a file logs all this again.

    def watched() -> Iterator[Path]:
        for done, path in enumerate(paths):
            progress(done / len(paths))
            yield path

    def plan(path: Path) -> Member | str:
        return plan_member(path, path.relative_to(folder).as_posix(), transformer, values, unlogged)

    return dict(zip(paths, all_or_refusals(plan, watched())))


def _files(folder: Path) -> Iterator[Path]:
    """Every file of a tree, and each link to a folder, which is not followed."""

    def refuse(error: OSError) -> None:
        raise ShiftFitError(f"Cannot read {error.filename}: {error.strerror}. Check its rights.")

    for parent, folders, names in os.walk(folder, onerror=refuse):
        yield from (Path(parent, name) for name in names)
        yield from (Path(parent, name) for name in folders if Path(parent, name).is_symlink())


def _output_path(member: Member, taken: set[str]) -> Path:
    """The input's path with the output's extension: map_jpg.tif, if there is a map.tif too."""
    path = member.path.with_suffix(member.extension)
    if member.extension != member.path.suffix.lower():
        while str(path).lower() in taken:
            path = path.with_name(f"{path.stem}_{member.path.suffix[1:]}{member.extension}")
        taken.add(str(path).lower())
    return path


def _styles(member: Member) -> list[Path]:
    return [path for path in map(member.path.with_suffix, _STYLES) if path.is_file()]
