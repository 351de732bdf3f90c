"""Bringing a model file of format version 1 up to date."""

from __future__ import annotations

import hashlib

import numpy as np

from ..geometry.polynomial import Polynomial
from ..json_fields import Json, numbers, require
from .sections import checksum


def from_version_1(old: Json) -> Json:
    """The same model in version 2, in which the trend and the correction are one mapping."""
    require(old["checksum"] == _old_checksum(old), "its checksum does not match")
    mapping, fallback = (
        {**old["normalisation"], **old[name], "type": "polynomial"}
        for name in ("trend", "fallback")
    )
    if old["correction"] is not None:
        mapping = {"type": "sum", "parts": [mapping, _correction(old["correction"])]}
    new = {**old, "mapping": mapping, "fallback": fallback, "heights": None}
    error = old["accuracy"]["validation_rmse"]
    new["accuracy"] = {**old["accuracy"], "expected_rmse": error, "expected_bound": error}
    for side in ("source_frame", "target_frame"):
        new[side] = {**old[side], "height_unit": "", "image_size": None}
    return {**new, "version": 2, "checksum": checksum(new)}


def _correction(old: Json) -> Json:
    """Version 1 measured distances in degrees after multiplying the longitude by `aspect`."""
    kept = ("smoothness", "length", "tolerance", "positions", "coefficients", "remainders")
    correction = {"type": "correction", **{key: old[key] for key in kept}}
    if old["aspect"] == 1:
        return correction
    positions = numbers(old, "positions", 2, -1)
    flatten = Polynomial.linear(positions[:, :1], np.diag([old["aspect"], 1.0]), np.zeros((2, 1)))
    correction["positions"] = flatten(positions).tolist()
    return {"type": "chain", "parts": [flatten.encoded(), correction]}


def _old_checksum(old: Json) -> str:
    """SHA-256 of the numbers that place points, as little-endian doubles, and of both CRSs."""
    parts = [*map(old["normalisation"].get, ("centre", "scale")), old["hull"]]
    parts += [old[name]["coefficients"] for name in ("trend", "fallback")]
    if old["correction"]:
        parts += [value for _, value in sorted(old["correction"].items())]
    values = np.concatenate([np.ravel(np.array(part, dtype="<f8")) for part in parts]) + 0.0
    frames = [old[side] for side in ("source_frame", "target_frame")]
    crss = "\n".join(frame[key] for frame in frames for key in ("code", "wkt"))
    return hashlib.sha256(values.astype("<f8").tobytes() + crss.encode()).hexdigest()
