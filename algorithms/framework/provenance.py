"""What an auditor needs to redo a run."""

from __future__ import annotations

import configparser
import hashlib
import json
import platform
import shlex
from collections.abc import Iterator, Sequence
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

import numpy as np
from osgeo import gdal
from qgis.core import Qgis

from ...adapters.control.from_layer import LayerControl
from ...core.arrays import Floats
from ...core.lists.pairs import Pairs
from .base import ROOT
from .run import Run

IMPORT_RECORD = "shiftfit/import"
"""The custom property in which a memory layer of control remembers its files."""
_IMPORTED = "control.gpkg"


def provenance(run: Run, read: LayerControl) -> dict[str, str]:
    """The input and its checksums, the commands and the versions."""
    control, layer = read.control, run.layer()
    lines = {"Input": f"{read.rows.name} ({control.size:,} rows)"}
    imported = _import_lines(layer, read)
    if run.is_narrowed() or (layer is not None and layer.isModified()):
        lines["Input"] += (
            ": a selection, a filter or unsaved edits; save them as a layer to redo the job"
        )
    lines.update(_files(run))
    lines["Coordinates SHA-256"] = _checksum(control.source, control.target)
    lines.update({f"{label} from": origin for label, origin in read.origins.items()})
    lines.update(imported)
    lines["Command"] = _command(run, {"INPUT": _IMPORTED} if imported else {})
    lines["Versions"] = _versions()
    lines["Written"] = datetime.now(timezone.utc).strftime("%Y-%m-%d %H:%M UTC")
    return lines


def import_lines(run: Run) -> dict[str, str]:
    """The files that an import read, with their checksums, and the command that redoes it."""
    return {**_files(run), "Import command": _command(run, {"OUTPUT": _IMPORTED})}


def import_record(run: Run, pairs: Pairs, roles: Sequence[str]) -> str:
    """How a run made a layer of pairs, and a checksum that shows whether it was edited since."""
    lines = import_lines(run)
    return json.dumps([_checksum(pairs.source, pairs.target, pairs.sigma, roles), lines])


def _import_lines(layer: Any, read: LayerControl) -> dict[str, str]:
    record, role = layer is not None and layer.customProperty(IMPORT_RECORD), read.rows.find("role")
    if not record or role is None:
        return {}
    (checksum, lines), control = json.loads(record), read.control
    now = _checksum(control.source, control.target, control.sigma, read.rows.texts(role))
    return dict(lines) if now == checksum else {}


def _files(run: Run) -> dict[str, str]:
    lines = {}
    for definition in run.algorithm.parameterDefinitions():
        place, label = run.place(definition.name()), definition.name().removesuffix("FILE")
        label = label.strip("_").title() or "Control"
        if place and place.path.is_file():
            lines[f"{label} file"] = str(place.path.resolve())
            lines[f"{label} SHA-256"] = _file_checksum(place.path)
    return lines


def _command(run: Run, replaced: dict[str, str]) -> str:
    arguments = (f"{name}={value}" for name, value in {**dict(_arguments(run)), **replaced}.items())
    return shlex.join(["qgis_process", "run", run.algorithm.id(), "--", *arguments])


def _checksum(
    source: Floats, target: Floats, sigma: Floats | None = None, roles: Sequence[str] = ()
) -> str:
    numbers = np.vstack([source, target, *([] if sigma is None else [sigma])]).T.astype("<f8")
    return hashlib.sha256(numbers.tobytes() + "".join(roles).encode()).hexdigest()


def _file_checksum(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while chunk := file.read(2**20):
            digest.update(chunk)
    return digest.hexdigest()


def _arguments(run: Run) -> Iterator[tuple[str, object]]:
    for definition in run.algorithm.parameterDefinitions():
        name, kind = definition.name(), definition.type()
        value: object
        if definition.isDestination():
            staged = run.outputs.staged(name) if run.is_given(name) else None
            value = staged and (
                staged.place.path.name if kind != "sink" else f"{name.lower()}{staged.place.suffix}"
            )
        elif kind == "source":
            value = _layer_argument(run, name)
        elif kind == "crs":
            frame = run.frame(name)
            value = frame and (frame.code or f"WKT:{frame.wkt}")
        else:
            value = run.value(name)
            value = definition.options().index(value) if kind == "enum" else value
        if value is not None:
            yield name, value


def _layer_argument(run: Run, name: str) -> str:
    """A file layer's source. That of a database may hold a password, so only its name is given."""
    layer, place = run.layer(name), run.place(name)
    if not place or not place.path.exists() or run.is_narrowed(name):
        return f"<{run.source(name).sourceName()}>"
    provider = layer.providerType()
    return str(layer.source() if provider == "ogr" else f"{provider}://{layer.source()}")


def _versions() -> str:
    import shapely

    metadata = configparser.ConfigParser()
    metadata.read(ROOT / "metadata.txt", encoding="utf-8")
    return (
        f"ShiftFit {metadata['general']['version']}, QGIS {Qgis.QGIS_VERSION}, GDAL "
        f"{gdal.__version__}, Python {platform.python_version()}, numpy {np.__version__}, "
        f"shapely {shapely.__version__}"
    )
