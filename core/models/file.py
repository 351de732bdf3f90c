"""The model file: versioned JSON, described in docs/model-file.md. Loading it runs no code."""

from __future__ import annotations

import hashlib
import json
import os
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import Floats
from ..control.control import Control, Role
from ..control.frame import Frame, Frames
from ..errors import ShiftFitError
from ..files import write_text
from ..geometry.hull import Area, Hull, Interval
from ..geometry.polynomial import Basis, Polynomial, term_count
from ..kriging.covariance import SMOOTHNESS, Covariance
from ..options import MAX_DEGREE
from .correction import Correction
from .model import Accuracy, Model

FORMAT = "shiftfit-model"
VERSION = 1
MAX_BYTES = 100_000_000

_SHAPES = {"transformation": (2, 2), "surface": (2, 1), "curve": (1, 1)}
Json = dict[str, Any]


def save_model(model: Model, path: str | os.PathLike[str]) -> None:
    """Write a model file."""
    document = _encode(model)
    document["checksum"] = _checksum(document)
    lines = (f' "{key}": {json.dumps(value, allow_nan=False)}' for key, value in document.items())
    write_text(path, "{\n" + ",\n".join(lines) + "\n}\n")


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
        model = _decode(document)
        _require(document["checksum"] == _checksum(document), "its checksum does not match")
    except KeyError as error:
        raise ShiftFitError(damaged.replace("{}", f"the field {error} is missing")) from error
    except (TypeError, AttributeError) as error:
        raise ShiftFitError(damaged.replace("{}", "a field holds the wrong type")) from error
    except (ValueError, OverflowError) as error:
        raise ShiftFitError(damaged.replace("{}", str(error))) from error
    return model


def _checksum(document: Json) -> str:
    """SHA-256 of the numbers and CRSs that place points. Reformatting the JSON leaves it valid."""
    parts = [*map(document["normalisation"].get, ("centre", "scale")), document["hull"]]
    parts += [document[name]["coefficients"] for name in ("trend", "fallback")]
    if document["correction"]:
        parts += [value for _, value in sorted(document["correction"].items())]
    numbers = np.concatenate([np.ravel(np.array(part, dtype="<f8")) for part in parts]) + 0.0
    frames = [document[side] for side in ("source_frame", "target_frame")]
    crss = "\n".join(frame[key] for frame in frames for key in ("code", "wkt"))
    return hashlib.sha256(numbers.astype("<f8").tobytes() + crss.encode()).hexdigest()


def _listed(array: Floats) -> Any:
    return np.where(np.isfinite(array), array, None).tolist()  # type: ignore[call-overload]


def _encode(model: Model) -> Json:
    basis, correction = model.trend.basis, model.correction
    accuracy, control = model.accuracy, model.control
    return {
        "format": FORMAT,
        "version": VERSION,
        "kind": model.kind,
        "name": model.name,
        "degree": model.degree,
        "source_frame": asdict(model.frames.source),
        "target_frame": asdict(model.frames.target),
        "normalisation": {
            "centre": basis.centre[:, 0].tolist(),
            "scale": basis.scale[:, 0].tolist(),
        },
        **{
            name: {"degree": polynomial.degree, "coefficients": polynomial.coefficients.tolist()}
            for name, polynomial in (("trend", model.trend), ("fallback", model.fallback))
        },
        "hull": model.hull.vertices.T.tolist(),
        "correction": correction
        and {
            **asdict(correction.covariance),
            "aspect": correction.aspect,
            "tolerance": correction.tolerance,
            "positions": correction.positions.tolist(),
            "weights": correction.weights.tolist(),
            "coefficients": correction.coefficients.tolist(),
            "remainders": correction.remainders.tolist(),
        },
        "accuracy": {
            "fit_rmse": accuracy.fit_rmse,
            "validation_rmse": accuracy.validation_rmse,
            "points": accuracy.points,
            "freedom": accuracy.freedom,
            "cofactor_root": accuracy.cofactor_root.tolist(),
        },
        "control": {
            "complete": model.control_is_complete,
            "ids": [control.id(row) for row in range(control.size)],
            "roles": [Role(role).name for role in control.roles.tolist()],
            "source": control.source.tolist(),
            "target": control.target.tolist(),
            "sigma": None if control.sigma is None else _listed(control.sigma),
            "loo": _listed(accuracy.loo),
            "loo_cofactors": _listed(accuracy.loo_cofactors),
        },
    }


def _require(condition: object, complaint: str) -> None:
    if not condition:
        raise ValueError(complaint)


def _numbers(section: Json, key: str, *shape: int, gaps: bool = False) -> Floats:
    """An array of this shape, in which -1 is any length. With `gaps` it may hold null."""
    array = np.array(section[key], dtype=float)
    fits = array.ndim == len(shape) and all(n in (-1, m) for n, m in zip(shape, array.shape))
    _require(fits and array.size, f"'{key}' has the wrong size")
    _require(gaps or np.isfinite(array).all(), f"'{key}' holds something that is not a number")
    return array


def _optional(section: Json, key: str) -> float | None:
    return None if section[key] is None else float(_numbers(section, key))


def _decode(document: Json) -> Model:
    _require(document["version"] == VERSION, "its version is not valid")
    _require(document["kind"] in _SHAPES, "its kind is not known")
    axes, values = _SHAPES[document["kind"]]
    basis = Basis(
        *(_numbers(document["normalisation"], k, axes)[:, None] for k in ("centre", "scale"))
    )
    _require((basis.scale > 0).all(), "a scale is not positive")
    trend, fallback = (_polynomial(document[k], basis, values) for k in ("trend", "fallback"))
    frames = Frames(_frame(document["source_frame"]), _frame(document["target_frame"]))
    control = _control(document["control"], axes, values, frames)
    stated = document["accuracy"]
    accuracy = Accuracy(
        _optional(stated, "fit_rmse"),
        _optional(stated, "validation_rmse"),
        int(stated["points"]),
        float(_numbers(stated, "freedom")),
        _numbers(stated, "cofactor_root", -1, trend.coefficients.shape[1]),
        _numbers(document["control"], "loo", control.size, gaps=True),
        _numbers(document["control"], "loo_cofactors", control.size, gaps=True),
    )
    correction = document["correction"]
    return Model(
        str(document["name"]),
        int(document["degree"]),
        trend,
        None if correction is None else _correction(correction, values),
        fallback,
        _area(np.ascontiguousarray(_numbers(document, "hull", -1, axes).T)),
        accuracy,
        control,
        bool(document["control"]["complete"]),
    )


def _polynomial(section: Json, basis: Basis, values: int) -> Polynomial:
    degree = section["degree"]
    _require(degree in range(values - 1, MAX_DEGREE + 1), "a degree is out of range")
    terms = term_count(basis.axes, int(degree))
    return Polynomial(basis, int(degree), _numbers(section, "coefficients", values, terms))


def _frame(section: Json) -> Frame:
    given = {field.name: section[field.name] for field in fields(Frame)}
    for name, blank in asdict(Frame()).items():
        _require(blank is None or type(given[name]) is type(blank), f"'{name}' has the wrong type")
    return Frame(**{**given, "unit_size": _optional(section, "unit_size")})


def _area(vertices: Floats) -> Area:
    _require(vertices.shape[1] > len(vertices), "the hull has too few vertices")
    return Hull(vertices) if len(vertices) == 2 else Interval(vertices)


def _control(section: Json, axes: int, values: int, frames: Frames) -> Control:
    ids = [str(name) for name in section["ids"]]
    known = len(section["roles"]) == len(ids) and set(section["roles"]) <= set(Role.__members__)
    _require(known, "the roles do not match the points")
    return Control(
        _numbers(section, "source", axes, len(ids)),
        _numbers(section, "target", values, len(ids)),
        np.array([Role[name] for name in section["roles"]], dtype=np.int8),
        ids,
        None if section["sigma"] is None else _numbers(section, "sigma", len(ids), gaps=True),
        frames,
    )


def _correction(section: Json, values: int) -> Correction:
    smoothness, length, noise, aspect, tolerance = (
        float(_numbers(section, key))
        for key in ("smoothness", "length", "noise", "aspect", "tolerance")
    )
    _require(
        smoothness in SMOOTHNESS and min(length, noise, aspect) > 0, "the covariance is not valid"
    )
    weights = _numbers(section, "weights", -1)
    return Correction(
        Covariance(smoothness, length, noise),
        aspect,
        _numbers(section, "positions", 2, len(weights)),
        weights,
        _numbers(section, "coefficients", values, len(weights)),
        _numbers(section, "remainders", values, len(weights)),
        tolerance,
    )
