"""Any transformation or surface as a triangulation for PROJ's tinshift."""

from __future__ import annotations

import json
import math
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from .job import Draft, Job
from .run_proj import inverted, run_steps
from .triangles import too_fine, triangulate

MAX_BYTES = 10 * 2**20


def draft_tinshift(job: Job) -> Draft:
    """Refine, and refine further if PROJ finds a place between those tried that strays."""
    for share in (1.0, 0.7, 0.4):
        text = _document(replace(job, tolerance=share * job.tolerance))
        if len(text) > MAX_BYTES:
            raise too_fine(job)
        error = _departure(job, text)
        if error <= job.tolerance:
            break
    usage = (
        'Use it as +proj=tinshift +file="path". It takes and gives easting, northing, whatever '
        "the CRSs' official order, and refuses points outside the hull."
    )
    folds = job.model.kind == "transformation" and job.model.inverse(0).has_folds
    caveat = "The model folds over itself. There PROJ's inverse gives one of several sources."
    return Draft(text, error, usage, (caveat,) * folds)


def _document(job: Job) -> str:
    model, frames = job.model, job.model.frames
    vertices, triangles = triangulate(job)
    step = job.tolerance / 50 * (1e-5 if frames.target.geographic else 1)  # A degree is 1e5 m.
    values = model.formula(vertices).round(-math.floor(math.log10(step)))
    is_surface = model.kind == "surface"
    codes = {"input_crs": frames.source.code, "output_crs": frames.target.code}
    document = {
        "file_type": "triangulation_file",
        "format_version": "1.0",
        "name": job.name,
        "description": f"Written by ShiftFit from the model '{model.name}'",
        **{key: code for key, code in codes.items() if code},
        "transformed_components": ["vertical" if is_surface else "horizontal"],
        "vertices_columns": ["source_x", "source_y"]
        + (["offset_z"] if is_surface else ["target_x", "target_y"]),
        "triangles_columns": ["idx_vertex1", "idx_vertex2", "idx_vertex3"],
        "vertices": np.concatenate([vertices, values]).T.tolist(),
        "triangles": triangles.tolist(),
    }
    return json.dumps(document, separators=(",", ":")) + "\n"


def _departure(job: Job, text: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "tinshift.json")
        path.write_text(text, "ascii")
        steps = ['+proj=tinshift +file="{}"'.format(path.as_posix().replace('"', '""'))]
        found = run_steps(steps, job.probes)
        if job.model.kind == "surface":
            return job.departure(found[2:])
        # Back from the triangles' own results: on the edge, the model's may miss them.
        returned = run_steps(inverted(steps), found[:2])[:2]
        missed = ~np.isfinite(returned).all(axis=0) & ~job.model.hull.surely_contains(job.probes)
        return job.departure(found[:2], np.where(missed, job.probes, returned))
