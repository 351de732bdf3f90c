"""A model's formula as a PROJ pipeline."""

from __future__ import annotations

from ..core.control.frame import Frame
from .job import NO_HULL, Exported, Job
from .run_proj import pipeline
from .steps import height_steps, steps_of

_SWAP = "+proj=axisswap +order=2,1"


def export_pipeline(job: Job) -> Exported:
    """One pipeline for both directions."""
    frames = job.model.frames
    steps, departure = verified_steps(job)
    steps, order = in_axis_order(job, steps, frames.target if job.positions else frames.source)
    job.write(pipeline(steps) + "\n")
    usage = f"The pipeline {order}. Use it with cct (-I for the inverse), pyproj or "
    usage += "PDAL." if job.easting_first else "ogr2ogr -ct."
    if job.heights:
        usage += f" {job.z_note}"
    caveats = [NO_HULL]
    if _SWAP in steps:
        caveats.append(
            "PDAL and PostGIS put the easting first, and would misplace every point with this "
            "pipeline. Set EASTING_FIRST for them."
        )
    return Exported(departure, usage, tuple(caveats), pipeline(steps))


def verified_steps(job: Job) -> tuple[list[str], float]:
    """The steps of the heights and then of the positions, and their departure from the model."""
    heights = job.heights
    steps = height_steps(heights.model.mapping, heights.z_scale, job.z_ratio) if heights else []
    departures = []
    if job.positions:
        steps += steps_of(job.model.mapping)
        departures.append(job.verify_positions(steps))
    if heights:
        departures.append(heights.verify_heights(steps))
    return steps, max(departures)


def in_axis_order(job: Job, steps: list[str], target: Frame) -> tuple[list[str], str]:
    """Easting-first steps in the order that the job asks for, and that order in words.

    By default it is each CRS's official order, which GDAL expects.
    """
    ends, orders = [], []
    for frame in (job.model.frames.source, target):
        axes = ("longitude", "latitude") if frame.geographic else ("easting", "northing")
        is_swapped = frame.north_first and not job.easting_first
        ends.append([_SWAP] if is_swapped else [])
        orders.append(", ".join(reversed(axes) if is_swapped else axes))
    return [*ends[0], *steps, *ends[1]], f"takes {orders[0]} and gives {orders[1]}"
