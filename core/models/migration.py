"""Bringing a model file of format version 1 up to date."""

from __future__ import annotations

import hashlib

import numpy as np

from ..json_fields import Json, require
from .sections import checksum


def from_version_1(old: Json) -> Json:
    """The same model in version 2, in which the trend and the correction are one mapping."""
    require(old["checksum"] == _old_checksum(old), "its checksum does not match")
    mapping, fallback = (
        {**old["normalisation"], **old[name], "type": "polynomial"}
        for name in ("trend", "fallback")
    )
    if old["correction"] is not None:
        mapping = {"type": "sum", "parts": [mapping, {**old["correction"], "type": "correction"}]}
    left_out = {key: old["control"][key] for key in ("loo", "loo_cofactors")}
    new = {**old, "mapping": mapping, "fallback": fallback, "heights": None}
    new["accuracy"] = {**old["accuracy"], **left_out}
    for side in ("source_frame", "target_frame"):
        new[side] = {**old[side], "height_unit": "", "image_size": None}
    return {**new, "version": 2, "checksum": checksum(new)}


def _old_checksum(old: Json) -> str:
    """SHA-256 of the numbers that place points, as little-endian doubles, and of both CRSs."""
    parts = [*map(old["normalisation"].get, ("centre", "scale")), old["hull"]]
    parts += [old[name]["coefficients"] for name in ("trend", "fallback")]
    if old["correction"]:
        parts += [value for _, value in sorted(old["correction"].items())]
    numbers = np.concatenate([np.ravel(np.array(part, dtype="<f8")) for part in parts]) + 0.0
    frames = [old[side] for side in ("source_frame", "target_frame")]
    crss = "\n".join(frame[key] for frame in frames for key in ("code", "wkt"))
    return hashlib.sha256(numbers.astype("<f8").tobytes() + crss.encode()).hexdigest()
