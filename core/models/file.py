"""Opening a model file: versioned JSON, described in docs/model-file.md. It runs no code."""

from __future__ import annotations

import json
import os
from pathlib import Path

from ..errors import ShiftFitError
from ..json_fields import require
from .migration import from_version_1
from .model import Model
from .sections import FORMAT, VERSION, checksum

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
        model = Model.from_json(document)
        require(document["checksum"] == checksum(document), "its checksum does not match")
    except KeyError as error:
        raise ShiftFitError(damaged.replace("{}", f"the field {error} is missing")) from error
    except (TypeError, AttributeError) as error:
        raise ShiftFitError(damaged.replace("{}", "a field holds the wrong type")) from error
    except (ValueError, OverflowError, RecursionError) as error:
        raise ShiftFitError(damaged.replace("{}", str(error))) from error
    return model
