"""PROJ pipelines, and running points through the real PROJ by way of GDAL."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Callable

import numpy as np
from osgeo import gdal, osr

from ..core.arrays import Floats

_OPPOSITES = {"+omit_fwd": "+omit_inv", "+omit_inv": "+omit_fwd"}


def number(value: float) -> str:
    """At full precision, without the '+' of an exponent, which PROJ takes for a new parameter."""
    return repr(float(value)).replace("e+", "e")


def quoted(text: str) -> str:
    """Text as one value of a step."""
    is_plain = all(character.isalnum() or character in "._-/" for character in text)
    return text if is_plain else '"' + text.replace('"', '""') + '"'


def pipeline(steps: Sequence[str]) -> str:
    """Join steps."""
    return " +step ".join(["+proj=pipeline", *steps])


def inverted(steps: Sequence[str]) -> list[str]:
    """The steps that undo these."""
    undone = []
    for step in reversed(steps):
        words = [_OPPOSITES.get(word, word) for word in step.split(" ")]
        undone.append(" ".join(words[1:] if words[0] == "+inv" else ["+inv", *words]))
    return undone


@contextmanager
def quietly() -> Iterator[None]:
    """Keep GDAL's messages in this block out of the log."""
    gdal.PushErrorHandler("CPLQuietErrorHandler")
    try:
        yield
    finally:
        gdal.PopErrorHandler()


@contextmanager
def copy_for_proj(path: Path) -> Iterator[str]:
    """A copy of a file under a new name, quoted for a step.

    PROJ remembers files by name, and keeps them open, so that Windows could not move the original.
    """
    folder = tempfile.mkdtemp(prefix="shiftfit-")
    try:
        yield quoted(shutil.copyfile(path, Path(folder, f"copy{path.suffix}")).as_posix())
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def run_steps(steps: Sequence[str], points: Floats) -> Floats:
    """(2, n) points through a pipeline, as (3, n) with z from 0. Infinite where PROJ fails."""

    def create() -> osr.CoordinateTransformation:
        options = osr.CoordinateTransformationOptions()
        options.SetOperation(pipeline(steps))
        return osr.CoordinateTransformation(None, None, options)

    return _run(create, points)


def run_between(source_wkt: str, target_wkt: str, points: Floats) -> Floats:
    """(2, n) points from one CRS to another, easting first, as QGIS would draw them."""

    def create() -> osr.CoordinateTransformation:
        references = [osr.SpatialReference(wkt) for wkt in (source_wkt, target_wkt)]
        for reference in references:
            reference.SetAxisMappingStrategy(osr.OAMS_TRADITIONAL_GIS_ORDER)
        return osr.CoordinateTransformation(*references)

    return _run(create, points)[:2]


def _run(create: Callable[[], osr.CoordinateTransformation], points: Floats) -> Floats:
    with quietly():
        try:
            results = create().TransformPoints(list(zip(*points.tolist())))
            return np.fromiter(chain.from_iterable(results), float).reshape(-1, 3).T
        except (RuntimeError, TypeError):  # GDAL raises one or the other, by a global switch.
            return np.full((3, points.shape[1]), np.inf)
