"""The qgis_process command that redoes a run, for the shell of this platform."""

from __future__ import annotations

import os
import re
import shlex
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from qgis.core import QgsApplication

from ...adapters.features import VectorSource
from .run import Run


def command(run: Run, replaced: Mapping[str, str]) -> str:
    """The command with every parameter that has a value; some are `replaced`."""
    given = {d.name(): _argument(run, d) for d in run.algorithm.parameterDefinitions()}
    arguments = [f"{k}={v}" for k, v in {**given, **replaced}.items() if v is not None]
    words = ["run", run.algorithm.id(), "--", *arguments]
    if os.name != "nt":
        return shlex.join(["qgis_process", *words])
    # OSGeo4W names the program after the package: qgis, qgis-ltr and so on.
    program = shutil.which(f"qgis_process-{Path(QgsApplication.prefixPath()).name}.bat")
    return join_for_cmd([program or "qgis_process", *words])


def join_for_cmd(words: Sequence[str]) -> str:
    """Quote words for cmd.exe, which knows only double quotes.

    A program takes a backslash literally unless a quotation mark follows, so those are doubled.
    """

    def quoted(word: str) -> str:
        escaped = re.sub(r'\\+(?="|\Z)', r"\g<0>\g<0>", word).replace('"', '\\"')
        return f'"{escaped}"'

    return " ".join(word if re.fullmatch(r"[\w:=./\\-]+", word) else quoted(word) for word in words)


def is_reopenable(source: VectorSource) -> bool:
    """Whether a command can name a source: it is all of a layer in a file."""
    return bool(source.location and source.location.path.exists() and not source.is_narrowed)


def _argument(run: Run, definition: Any) -> object:
    name, kind = definition.name(), definition.type()
    if definition.isDestination():
        staged = run.outputs.staged(name) if run.is_given(name) else None
        if staged is None:
            return None
        return f"{name.lower()}{staged.place.suffix}" if kind == "sink" else staged.place.path.name
    if kind == "source":
        return _layer_argument(run.vector(name))
    if kind == "raster":
        return run.raster(name).uri if run.is_given(name) else None
    if kind == "crs":
        frame = run.frame(name)
        return frame and (frame.code or f"WKT:{frame.wkt}")
    value = run.value(name)
    if kind == "enum":
        return definition.options().index(value)
    return str(value).lower() if kind == "boolean" else value


def _layer_argument(source: VectorSource) -> str:
    """A file layer's source. That of a database may hold a password, so only its name is given."""
    if not is_reopenable(source):
        return f"<{source.name}>"
    return source.uri if source.provider == "ogr" else f"{source.provider}://{source.uri}"
