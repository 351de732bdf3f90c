"""What an auditor needs to redo a run."""

from __future__ import annotations

import configparser
import hashlib
import platform
import shlex
from collections.abc import Iterator
from datetime import datetime, timezone
from pathlib import Path

import numpy as np
from osgeo import gdal
from qgis.core import Qgis, QgsProcessingFeatureSourceDefinition

from ..base import ROOT
from .control import LayerControl
from .run import Run


def provenance(run: Run, read: LayerControl) -> dict[str, str]:
    """The input and its checksums, the command and the versions."""
    control, layer = read.control, run.layer()
    lines = {"Input": f"{read.rows.name} ({control.size:,} rows)"}
    value = run.parameters["INPUT"]
    selected = (
        isinstance(value, QgsProcessingFeatureSourceDefinition) and value.selectedFeaturesOnly
    )
    if selected or (layer is not None and layer.isModified()):
        lines["Input"] += ": a selection or unsaved edits; save them as a layer to redo the job"
    for name in ("INPUT", "MODEL"):
        definition = run.algorithm.parameterDefinition(name)
        place = None if definition.isDestination() else run.place(name)
        if place and place.path.is_file():
            lines[f"{name.title()} file"] = str(place.path.resolve())
            lines[f"{name.title()} SHA-256"] = _file_checksum(place.path)
    numbers = np.concatenate([control.source, control.target]).T.astype("<f8")
    lines["Coordinates SHA-256"] = hashlib.sha256(numbers.tobytes()).hexdigest()
    lines.update({f"{label} from": origin for label, origin in read.origins.items()})
    lines["Command"] = shlex.join(
        ["qgis_process", "run", run.algorithm.id(), "--", *_arguments(run)]
    )
    lines["Versions"] = _versions()
    lines["Written"] = datetime.now(timezone.utc).strftime("%Y-%m-%d %H:%M UTC")
    return lines


def _file_checksum(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while chunk := file.read(2**20):
            digest.update(chunk)
    return digest.hexdigest()


def _arguments(run: Run) -> Iterator[str]:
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
            yield f"{name}={value}"


def _layer_argument(run: Run, name: str) -> str:
    """A file layer's source. That of a database may hold a password, so only its name is given."""
    layer, place = run.layer(name), run.place(name)
    if not place or not place.path.exists():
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
