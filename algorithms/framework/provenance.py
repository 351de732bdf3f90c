"""What an auditor needs to redo a run."""

from __future__ import annotations

import configparser
import hashlib
import platform
from datetime import datetime, timezone
from pathlib import Path

import numpy as np
from osgeo import gdal
from qgis.core import Qgis

from ...adapters.control.from_layer import LayerControl
from .base import ROOT
from .command import command, is_reopenable
from .run import Run

_IMPORTED = "control.gpkg"  # What the commands call an import that was not saved as a file.


def provenance(run: Run, read: LayerControl) -> dict[str, str]:
    """The input and its checksums, the commands and the versions."""
    source, control = run.vector(), read.control
    lines = {"Input": f"{source.name} ({control.size:,} rows)"}
    if source.is_narrowed or source.is_modified:
        lines["Input"] += (
            ": a selection, a filter or unsaved edits; save them as a layer to redo the job"
        )
    lines.update(_files(run))
    numbers = [control.source, control.target, *([read.heights.target] if read.heights else [])]
    by_row = np.vstack(numbers).T.astype("<f8").tobytes()
    lines["Coordinates SHA-256"] = hashlib.sha256(by_row).hexdigest()
    lines.update({f"{label} from": origin for label, origin in read.origins.items()})
    lines.update(read.imported)
    follows_import = "Import command" in lines and not is_reopenable(source)
    return {**lines, **_closing_lines(run, {"INPUT": _IMPORTED} if follows_import else {})}


def run_lines(run: Run) -> dict[str, str]:
    """The files that any run read, with their checksums, the command and the versions."""
    return {**_files(run), **_closing_lines(run, {})}


def import_lines(run: Run) -> dict[str, str]:
    """The files that an import read, with their checksums, and the command that redoes it."""
    return {**_files(run), "Import command": command(run, {"OUTPUT": _IMPORTED})}


def _closing_lines(run: Run, replaced: dict[str, str]) -> dict[str, str]:
    return {
        "Command": command(run, replaced),
        "Versions": _versions(),
        "Written": datetime.now(timezone.utc).strftime("%Y-%m-%d %H:%M UTC"),
    }


def _files(run: Run) -> dict[str, str]:
    """The path and checksum of each file that the run reads, labelled after its parameter."""
    lines = {}
    for definition in run.algorithm.parameterDefinitions():
        location, name = run.place(definition.name()), definition.name().removesuffix("FILE")
        label = name.replace("_", " ").strip().capitalize() or "Control"
        if location and location.path.is_file():
            lines[f"{label} file"] = str(location.path.resolve())
            lines[f"{label} SHA-256"] = _file_checksum(location.path)
    return lines


def _file_checksum(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while chunk := file.read(2**20):
            digest.update(chunk)
    return digest.hexdigest()


def _versions() -> str:
    import shapely

    metadata = configparser.ConfigParser()
    metadata.read(ROOT / "metadata.txt", encoding="utf-8")
    return (
        f"ShiftFit {metadata['general']['version']}, QGIS {Qgis.QGIS_VERSION}, GDAL "
        f"{gdal.__version__}, Python {platform.python_version()}, numpy {np.__version__}, "
        f"shapely {shapely.__version__}"
    )
