"""Any transformation or surface as a triangulation for PROJ's tinshift."""

from __future__ import annotations

import json
import math
from dataclasses import replace
from typing import cast

import numpy as np

from ..core.errors import ShiftFitError
from ..core.geometry.hull import Hull, line_through
from ..core.models.folds import has_folds
from .job import Exported, Job
from .run_proj import copy_for_proj, inverted, run_steps
from .triangles import too_fine, triangulate

MAX_BYTES = 10 * 2**20

_TOLERANCE_SHARES = (1.0, 0.7, 0.4)  # Tried in turn, if PROJ finds a place that strays.
_ROUNDING = 1 / 50  # Of the tolerance. Shorter numbers leave room for more vertices.
_METRES_A_DEGREE = 1e5
_SLIVER = 1e-6  # Of a site's area: more than rounding gives to the hull of marks on a line.


def export_tinshift(job: Job) -> Exported:
    """A site's positions and heights share the triangles."""
    _require_clear_of_antimeridian(job)
    if job.z_ratio != 1:
        raise ShiftFitError(
            "The site's heights change their unit, which tinshift cannot do. Export a PROJ "
            "pipeline or a grid."
        )
    parts = _on_shared_hull(job)
    for share in _TOLERANCE_SHARES:
        text = _document(job, [replace(p, given_tolerance=share * p.tolerance) for p in parts])
        if len(text) > MAX_BYTES:
            raise too_fine(job)
        job.write(text)
        with copy_for_proj(job.path) as copy:
            departures = {part: _departure(part, f"+proj=tinshift +file={copy}") for part in parts}
        if all(departure <= part.tolerance for part, departure in departures.items()):
            break
    usage = (
        'Use it as +proj=tinshift +file="path". It takes and gives easting, northing, whatever '
        "the CRSs' official order, and refuses points outside the hull."
    )
    if job.heights:
        usage += f" {job.z_note}"
    caveats = []
    if job.positions and has_folds(job.model.mapping, cast(Hull, job.model.hull)):
        caveats.append(
            "The model folds over itself. There PROJ's inverse gives one of several sources."
        )
    worst = max(part.accept(departure) for part, departure in departures.items())
    return Exported(worst, usage, tuple(caveats))


def _require_clear_of_antimeridian(job: Job) -> None:
    frames = job.model.frames
    for frame, points in ((frames.source, job.probes), (frames.target, job.truth)):
        if frame.geographic and np.ptp(np.ceil(points[0] / frame.turn - 0.5)):
            raise ShiftFitError(
                "The model's area crosses the 180th meridian, where tinshift would lose the points "
                "on one side. Export a PROJ pipeline or a grid."
            )


def _on_shared_hull(job: Job) -> list[Job]:
    """The job's parts, on the area in which all of them hold."""
    if not (job.positions and job.heights):
        return [job]
    parts = [job.positions, job.heights]
    one, other = (line_through(part.model.hull.vertices).convex_hull for part in parts)
    shared = one.intersection(other)
    if shared.area <= _SLIVER * one.area:
        raise ShiftFitError(
            "The site's marks with positions and those with heights have no area in common, as "
            "when only one or two have a height. Export a PROJ pipeline or a grid."
        )
    hull = Hull.around(np.asarray(shared.exterior.coords).T)
    return [replace(part, model=replace(part.model, hull=hull)) for part in parts]


def _document(job: Job, parts: list[Job]) -> str:
    frames = job.model.frames
    vertices, triangles = triangulate(parts)
    components, columns, values = [], ["source_x", "source_y"], [vertices]
    for part in parts:
        results, step = part.model.formula(vertices), part.tolerance * _ROUNDING
        if part.positions:
            components.append("horizontal")
            columns += ["target_x", "target_y"]
            step /= _METRES_A_DEGREE if frames.target.geographic else 1
        else:
            components.append("vertical")
            columns.append("offset_z")
            results, step = results * part.z_scale, step * part.z_scale
        values.append(results.round(-math.floor(math.log10(step))))
    codes = {"input_crs": frames.source.code, "output_crs": frames.target.code}
    document = {
        "file_type": "triangulation_file",
        "format_version": "1.0",
        "name": job.name,
        "description": f"Written by ShiftFit from the model '{job.model.name}'",
        **{key: code for key, code in codes.items() if code},
        "transformed_components": components,
        "vertices_columns": columns,
        "triangles_columns": ["idx_vertex1", "idx_vertex2", "idx_vertex3"],
        "vertices": np.concatenate(values).T.tolist(),
        "triangles": triangles.tolist(),
    }
    return json.dumps(document, separators=(",", ":")) + "\n"


def _departure(job: Job, step: str) -> float:
    found = run_steps([step], job.probes)
    if not job.positions:
        return job.departure(found[2:] / job.z_scale)
    # Back from the triangles' own results: on the edge, the model's may miss them.
    returned = run_steps(inverted([step]), found[:2])[:2]
    missed = ~np.isfinite(returned).all(axis=0) & ~job.model.hull.surely_contains(job.probes)
    return job.departure(found[:2], np.where(missed, job.probes, returned))
