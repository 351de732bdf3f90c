"""The sections of a model file that hold a mapping, a hull or control, and the file's checksum."""

from __future__ import annotations

import hashlib
import json

import numpy as np

from ..control.control import Control, Role
from ..control.frame import Frames
from ..geometry.hull import Area, Hull, Interval
from ..geometry.local_plane import LocalPlane
from ..geometry.mapping import Chain, Mapping, Sum
from ..geometry.polynomial import Polynomial
from ..geometry.projective import Projective
from ..json_fields import Json, numbers, require, with_nulls
from .base_grid import BaseGrid
from .correction import Correction

FORMAT = "shiftfit-model"
VERSION = 2
SHAPES = {"transformation": (2, 2), "surface": (2, 1), "curve": (1, 1)}

_MAPPINGS: tuple[type[Mapping], ...] = (
    Polynomial,
    Projective,
    Correction,
    LocalPlane,
    BaseGrid,
    Sum,
    Chain,
)
_PLACING = ("source_frame", "target_frame", "mapping", "fallback", "hull")


def checksum(document: Json) -> str:
    """SHA-256 of all that places points. Reformatting the JSON leaves it as it is."""
    models = filter(None, [document, document["heights"]])
    text = json.dumps([{key: model[key] for key in _PLACING} for model in models])
    plain = json.loads(text, parse_int=_plain_number, parse_float=_plain_number)
    return hashlib.sha256(json.dumps(plain, sort_keys=True).encode()).hexdigest()


def _plain_number(text: str) -> float:
    return float(text) + 0.0  # Adding zero takes the sign off -0.


def read_mapping(section: Json) -> Mapping:
    """A mapping of any type."""
    for kind in _MAPPINGS:
        if section["type"] == kind.TYPE:
            return kind.from_json(section, read_mapping)
    raise ValueError("the type of a mapping is not known")


def read_hull(document: Json, axes: int) -> Area:
    """A hull, or a curve's range."""
    vertices = np.ascontiguousarray(numbers(document, "hull", -1, axes).T)
    require(vertices.shape[1] > axes, "the hull has too few vertices")
    return Hull(vertices) if axes == 2 else Interval(vertices)


def control_section(control: Control) -> Json:
    """The record of the control."""
    names = [role.name for role in Role]
    return {
        "ids": [control.id(row) for row in range(control.size)],
        "roles": [names[role] for role in control.roles.tolist()],
        "source": control.source.tolist(),
        "target": control.target.tolist(),
        "sigma": None if control.sigma is None else with_nulls(control.sigma),
    }


def read_control(section: Json, axes: int, values: int, frames: Frames) -> Control:
    """Read that record."""
    ids = [str(name) for name in section["ids"]]
    known = len(section["roles"]) == len(ids) and set(section["roles"]) <= set(Role.__members__)
    require(known, "the roles do not match the points")
    source, target = (
        numbers(section, "source", axes, len(ids)),
        numbers(section, "target", values, len(ids)),
    )
    for frame, points in ((frames.source, source), (frames.target, target)):
        is_off_globe = frame.geographic and np.abs(points).max() > frame.turn
        require(len(points) < 2 or not is_off_globe, "its control is not in its frames")
    return Control(
        source,
        target,
        np.array([Role[name] for name in section["roles"]], dtype=np.int8),
        ids,
        None if section["sigma"] is None else numbers(section, "sigma", len(ids), gaps=True),
        frames,
    )
