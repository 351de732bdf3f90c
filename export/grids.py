"""NTv2, GeoTIFF and GTX grids: choose the lattice, write the file, and run it through PROJ."""

from __future__ import annotations

import math

from ..core.arrays import Floats
from ..core.errors import ShiftFitError
from ..core.progress import stage
from ..core.units import UNIT_CHOICES, is_foot, metres_in
from .grid_files import write_geotiff, write_gtx, write_ntv2
from .grid_lattice import Lattice
from .grid_shifts import HeightShift, PositionShift, shifts_of
from .grid_spacing import choose_lattice
from .job import Exported, Job
from .pipeline import in_axis_order
from .run_proj import copy_for_proj, inverted, number, pipeline, quoted

_RECTANGLE = (
    "A grid is a rectangle and cannot enforce the hull. Past the hull it is filled with the "
    "model's fallback, whose accuracy no control has checked."
)


def export_ntv2(job: Job) -> Exported:
    """The shift of positions, with the error to expect at each node."""
    positions = shifts_of(job)[0]
    if not positions:
        raise _unplaced(job)
    lattice = _lattice(job, positions, None)
    shifts = positions.tabulate(lattice, stage(job.progress, 0.2, 0.8))
    accuracies = positions.accuracies(lattice, stage(job.progress, 0.8, 0.9))
    datums = positions.source, positions.target
    write_ntv2(job.path, lattice, datums, shifts, accuracies, job.name)
    return _verified(job, lattice, positions, None)


def export_gtx(job: Job) -> Exported:
    """The shift of heights."""
    heights = shifts_of(job)[1]
    if not heights:
        raise _unplaced(job)
    lattice = _lattice(job, None, heights)
    write_gtx(job.path, lattice, heights.tabulate(lattice, stage(job.progress, 0.2, 0.9))[0])
    return _verified(job, lattice, None, heights)


def export_geotiff(job: Job) -> Exported:
    """The shift of positions, of heights, or of both."""
    positions, heights = shifts_of(job)
    first = positions or heights
    if not first:
        raise _unplaced(job)
    lattice = _lattice(job, positions, heights)
    bands: dict[str, Floats] = {}
    middle = 0.9 if not heights else 0.55 if positions else 0.2
    metadata = {
        "TYPE": "HORIZONTAL_OFFSET" if positions else "VERTICAL_OFFSET_GEOGRAPHIC_TO_VERTICAL",
        "TIFFTAG_IMAGEDESCRIPTION": f"Written by ShiftFit from the model '{job.model.name}'",
        "grid_name": job.name,
    }
    if positions:
        east, north = positions.tabulate(lattice, stage(job.progress, 0.2, middle))
        bands.update(latitude_offset=north, longitude_offset=east)
        metadata["target_crs_wkt"] = positions.target.geographic_wkt
    if heights:
        bands["geoid_undulation"] = heights.tabulate(lattice, stage(job.progress, middle, 0.9))[0]
    write_geotiff(job.path, lattice, first.source.geographic_wkt, bands, metadata)
    return _verified(job, lattice, positions, heights)


def _unplaced(job: Job) -> ShiftFitError:
    frames = job.model.frames
    known = f"The model's source CRS is {frames.source.label}"
    needed = "SOURCE_CRS"
    if job.positions:
        known += f", and its target CRS is {frames.target.label}"
        needed += " and TARGET_CRS"
    return ShiftFitError(
        f"A grid is placed by longitude and latitude, so it needs a geographic or projected CRS "
        f"for each position. {known}. Fit again with {needed} set, or export PROJ tinshift JSON "
        "or, for a local grid, a WKT2 CRS."
    )


def _lattice(job: Job, positions: PositionShift | None, heights: HeightShift | None) -> Lattice:
    if heights:
        _require_metres_known(heights.job)
    shifts = [shift for shift in (positions, heights) if shift]
    return choose_lattice(shifts, stage(job.progress, 0, 0.2))


def _require_metres_known(job: Job) -> None:
    """A surface without a unit is taken to be in metres, unless its positions are in feet."""
    frames = job.model.frames
    if not metres_in(frames.target.unit) and (frames.target.unit or is_foot(frames.source.unit)):
        raise ShiftFitError(
            f"A grid holds heights in metres, and the surface's are in {job.unit}. Fit it again "
            f"with a UNIT of {UNIT_CHOICES}."
        )


def _steps(
    job: Job, file: str, positions: PositionShift | None, heights: HeightShift | None
) -> list[str]:
    """The grid between the model's own CRSs and units of height, easting first."""
    shifting = []
    if heights:
        metres = heights.job.metres / heights.job.z_scale
        before, after = _scaling_z(metres * job.z_ratio), _scaling_z(1 / metres)
        shifting += [*before, f"+proj=vgridshift +grids={file}", *after]
    if positions:
        shifting.append(f"+proj=hgridshift +grids={file}")
        return [*positions.source.steps, *shifting, *inverted(positions.target.steps)]
    source = heights.source.steps if heights else ()
    return [*source, *shifting, *inverted(source)]


def _scaling_z(factor: float) -> list[str]:
    return [] if math.isclose(factor, 1) else [f"+proj=affine +s33={number(factor)}"]


def _verified(
    job: Job, lattice: Lattice, positions: PositionShift | None, heights: HeightShift | None
) -> Exported:
    departures = []
    with copy_for_proj(job.path) as copy:
        if positions:
            departures.append(job.verify_positions(_steps(job, copy, positions, None)))
        if heights:
            departures.append(heights.job.verify_heights(_steps(job, copy, None, heights)))
    frames = job.model.frames
    target = frames.target if positions else frames.source
    steps, order = in_axis_order(
        job, _steps(job, quoted(f"./{job.file_name}"), positions, heights), target
    )
    usage = (
        f'The grid has {lattice.columns:,} by {lattice.rows:,} nodes, {lattice.longitude_step:g}" '
        f'by {lattice.latitude_step:g}" apart, with longitudes from Greenwich. '
    )
    if heights:
        usage += "It holds source minus target height in metres, which PROJ subtracts. "
    usage += f"In its folder, this pipeline applies it; it {order}: {pipeline(steps)}"
    caveats = [_RECTANGLE]
    if heights and not heights.job.model.frames.target.unit:
        caveats.append("The model states no unit for its heights, so they were taken as metres.")
    if job.heights and not heights:
        caveats.append("The grid leaves heights unchanged. Export a GTX grid for them.")
    if job.positions and not positions:
        caveats.append("The grid leaves positions unchanged. Export a WKT2 CRS for them.")
    return Exported(max(departures), usage, tuple(caveats), pipeline(steps))
