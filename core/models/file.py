"""Opening a model file: versioned JSON, described in docs/model-file.md. It runs no code."""

from __future__ import annotations

import json
import os
from pathlib import Path

from ..control.frame import Frame, Frames
from ..errors import ShiftFitError
from ..json_fields import Json, require
from .accuracy import Accuracy
from .migration import from_version_1
from .model import Model
from .sections import FORMAT, SHAPES, VERSION, checksum, read_control, read_hull, read_mapping

MAX_BYTES = 100_000_000


def load_model(path: str | os.PathLike[str]) -> Model:
    """Read a model file. The error says whether it is missing, foreign, newer or damaged."""
    try:
        with Path(path).open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise ShiftFitError(
            f"Cannot read the model file {path}: {error.strerror}. Check the path."
        ) from error
    foreign = f"{path} is not a ShiftFit model file. Choose the JSON file that a fit wrote."
    damaged = f"The model file {path} is damaged: {{}}. Restore it from a copy, or fit again."
    try:
        document = json.loads(data)
    except (ValueError, RecursionError) as error:
        is_ours = FORMAT.encode() in data[:100] or not data.strip()
        raise ShiftFitError(
            damaged.replace("{}", "it is cut short or is not valid JSON") if is_ours else foreign
        ) from error
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ShiftFitError(foreign)
    version = document.get("version")
    if isinstance(version, int) and version > VERSION:
        raise ShiftFitError(
            f"The model file {path} is from a newer ShiftFit (format version {version}; this one "
            f"reads up to {VERSION}). Upgrade the plugin."
        )
    try:
        if version == 1:
            document = from_version_1(document)
        require(document["version"] == VERSION, "its version is not valid")
        model = _read_model(document)
        require(document["checksum"] == checksum(document), "its checksum does not match")
    except KeyError as error:
        raise ShiftFitError(damaged.replace("{}", f"the field {error} is missing")) from error
    except (TypeError, AttributeError) as error:
        raise ShiftFitError(damaged.replace("{}", "a field holds the wrong type")) from error
    except (ValueError, OverflowError, RecursionError) as error:
        raise ShiftFitError(damaged.replace("{}", str(error))) from error
    return model


def _read_model(document: Json) -> Model:
    require(document["kind"] in SHAPES, "its kind is not known")
    axes, values = shape = SHAPES[document["kind"]]
    mapping, fallback = (read_mapping(document[k]) for k in ("mapping", "fallback"))
    require(mapping.shape == fallback.shape == shape, "its mappings are not of its kind")
    frames = Frames(*(Frame.from_json(document[k]) for k in ("source_frame", "target_frame")))
    control = read_control(document["control"], axes, values, frames)
    return Model(
        name=str(document["name"]),
        degree=int(document["degree"]),
        mapping=mapping,
        fallback=fallback,
        hull=read_hull(document, axes),
        accuracy=Accuracy.from_json(document["accuracy"]),
        control=control,
        control_is_complete=bool(document["control"]["complete"]),
        heights=None if document["heights"] is None else _read_model(document["heights"]),
    )
