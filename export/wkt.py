"""The source frame as a WKT2 CRS that is derived from the target's."""

from __future__ import annotations

import re

import numpy as np

from ..core.errors import ShiftFitError
from .job import NO_HULL, Draft, Job
from .pipeline import affine, steps_of
from .run_proj import inverted, pipeline, run_between

_TOKEN = re.compile(r'"(?:[^"]|"")*"|[\[\],]')


def _quoted(text: str) -> str:
    return '"' + " ".join(text.split()).replace('"', '""') + '"'


def _children(node: str) -> list[str]:
    """The parts between a WKT node's brackets."""
    parts, depth, start = [], 0, node.index("[") + 1
    for token in _TOKEN.finditer(node):
        depth += {"[": 1, "]": -1}.get(token[0], 0)
        if (token[0], depth) in ((",", 1), ("]", 0)):
            parts.append(node[start : token.start()].strip())
            start = token.end()
    return parts


def _derive(wkt: str, conversion: str, name: str) -> str | None:
    """Replace the projected CRS in `wkt`. One that is bound to WGS 84 stays bound."""
    keyword, parts = wkt.split("[")[0].strip(), _children(wkt) if "[" in wkt else []
    if keyword == "COMPOUNDCRS":
        return _derive(parts[1], conversion, name)
    if keyword == "BOUNDCRS":
        inner = _derive(_children(parts[0])[0], conversion, name)
        return inner and f"BOUNDCRS[SOURCECRS[{inner}],{','.join(parts[1:])}]"
    if keyword != "PROJCRS":
        return None
    axes = ",".join(
        f'AXIS["{axis}",{direction},ORDER[{order}],LENGTHUNIT["metre",1]]'
        for order, (axis, direction) in enumerate((("(E)", "east"), ("(N)", "north")), 1)
    )
    base = f"BASEPROJCRS[{','.join(parts[:3])}]"
    return f"DERIVEDPROJCRS[{_quoted(name)},{base},{conversion},CS[Cartesian,2],{axes}]"


def draft_wkt(job: Job) -> Draft:
    """A CRS to assign to an unchanged layer, which QGIS then draws in the right place."""
    frames = job.model.frames
    steps = steps_of(job.model.trend)
    # A base CRS is written without axes, so PROJ takes it as easting and northing in metres.
    if frames.target.unit_size not in (None, 1):
        steps.append(affine(np.eye(2) * frames.target.unit_size))
    method = _quoted(f"PROJ-based operation method: {pipeline(inverted(steps))}")
    conversion = f"DERIVINGCONVERSION[{_quoted(job.model.name)},METHOD[{method}]]"
    text = _derive(frames.target.wkt, conversion, job.name)
    if not text:
        raise ShiftFitError(
            f"A WKT2 CRS needs a projected target CRS, and the model's is {frames.target.label}. "
            "Fit with TARGET_CRS set, or export a PROJ pipeline."
        )
    found = run_between(text, frames.target.wkt, job.probes)
    returned = run_between(frames.target.wkt, text, job.truth)
    departure = job.departure(found, returned)
    if departure > job.tolerance and re.search(r'",(west|south)\b', frames.target.wkt):
        raise ShiftFitError(
            f"No WKT2 CRS can be derived from {frames.target.label}, whose axes do not point east "
            "and north. Export a PROJ pipeline."
        )
    usage = "Add this as a custom CRS in QGIS, and assign it to the unchanged layer."
    caveats = [NO_HULL]
    if frames.source.unit not in ("", "m"):
        caveats.append(
            f"The CRS labels its coordinates metres, though they are {frames.source.unit}."
        )
    return Draft(text + "\n", departure, usage, tuple(caveats))
