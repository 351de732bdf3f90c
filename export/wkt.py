"""One frame of a model as a WKT2 CRS that is derived from the other's."""

from __future__ import annotations

import json
from typing import Any

import numpy as np
from osgeo import osr

from ..core.control.frame import Frame
from ..core.errors import ShiftFitError
from ..core.geometry.local_plane import LocalPlane
from .crs import horizontal_crs
from .job import NO_HULL, Exported, Job
from .run_proj import inverted, pipeline, run_between
from .steps import affine, between_planes, steps_of

Json = dict[str, Any]  # A part of a CRS in PROJJSON.

_EAST_NORTH = {
    "subtype": "Cartesian",
    "axis": [
        {"name": "Easting", "abbreviation": "E", "direction": "east", "unit": "metre"},
        {"name": "Northing", "abbreviation": "N", "direction": "north", "unit": "metre"},
    ],
}


def export_wkt(job: Job) -> Exported:
    """A CRS for the source, in which QGIS draws an unchanged layer in the right place.

    Where the source is in longitude and latitude, or only the source has a CRS, it is a CRS for the
    target: a site's, in which QGIS shows GNSS positions as site coordinates.
    """
    frames = job.model.frames
    source_plane, formula, target_plane = between_planes(job.model.mapping)
    is_site = bool(source_plane) or not frames.target.wkt
    if is_site:
        base, plane, derived, steps = frames.source, source_plane, frames.target, steps_of(formula)
    else:
        base, plane, derived = frames.target, target_plane, frames.source
        steps = inverted(steps_of(formula))
    text = None if source_plane and target_plane else _derived(job, base, plane, steps)
    if not text:
        raise ShiftFitError(
            "A WKT2 CRS describes plane coordinates, and needs a geographic or projected CRS on "
            f"the other side. The model's source CRS is {frames.source.label}, and its target CRS "
            f"is {frames.target.label}. Fit with a projected target CRS, or with SOURCE_CRS set, "
            "or export a PROJ pipeline or an NTv2 grid."
        )
    job.write(text + "\n")
    source, target = (base.wkt, text) if is_site else (text, base.wkt)
    found, returned = (
        run_between(source, target, job.probes),
        run_between(target, source, job.truth),
    )
    usage = "Add this as a custom CRS in QGIS, and assign it to the unchanged layer."
    if is_site:
        usage = (
            "Add this as a custom CRS in QGIS, and make it the project's CRS. QGIS and QField then "
            "show positions in the model's target coordinates."
        )
    caveats = [NO_HULL]
    if derived.unit not in ("", "m"):
        caveats.append(f"The CRS labels its coordinates metres, though they are {derived.unit}.")
    if job.heights:
        caveats.append("The CRS leaves heights unchanged. Export a GTX grid for them.")
    return Exported(job.accept(job.departure(found, returned)), usage, tuple(caveats))


def _derived(job: Job, base: Frame, plane: LocalPlane | None, steps: list[str]) -> str | None:
    """The CRS that `steps` lead to from `base`, or from its local plane if it has one.

    A base that is bound to WGS 84 stays bound.
    """
    if not base.wkt:
        return None
    whole = json.loads(horizontal_crs(base).ExportToPROJJSON())
    crs = whole.get("source_crs", whole)
    if plane:
        crs = _plane_crs(crs, plane)
    elif crs["type"] != "ProjectedCRS":
        return None
    elif {axis["direction"] for axis in crs["coordinate_system"]["axis"]} & {"west"}:
        raise ShiftFitError(
            f"No WKT2 CRS can be derived from {base.label}, whose axes do not point east and "
            "north. Export a PROJ pipeline."
        )
    elif base.unit_size not in (None, 1):
        steps = [affine(np.eye(2) / base.unit_size), *steps]
    # WKT writes a base CRS without its axes, and PROJ reads it as east and north in metres.
    projected = {key: crs[key] for key in ("type", "name", "base_crs", "conversion")}
    method = {"name": f"PROJ-based operation method: {pipeline(steps)}"}
    derived = {
        "type": "DerivedProjectedCRS",
        "name": " ".join(job.name.split()),
        "base_crs": {**projected, "coordinate_system": _EAST_NORTH},
        "conversion": {"name": job.model.name, "method": method},
        "coordinate_system": _EAST_NORTH,
    }
    reference = osr.SpatialReference()
    reference.SetFromUserInput(
        json.dumps({**whole, "source_crs": derived} if "source_crs" in whole else derived)
    )
    return str(reference.ExportToWkt(["FORMAT=WKT2_2019", "MULTILINE=NO"]))


def _plane_crs(geographic: Json, plane: LocalPlane) -> Json:
    """The local plane as a projected CRS, by EPSG's method and parameters."""
    parameters = [
        (8801, "Latitude of natural origin", plane.latitude, "degree"),
        (8802, "Longitude of natural origin", plane.longitude, "degree"),
        (8805, "Scale factor at natural origin", 1, "unity"),
        (8806, "False easting", 0, "metre"),
        (8807, "False northing", 0, "metre"),
    ]
    conversion = {
        "name": "Local plane",
        "method": {"name": "Oblique Stereographic", "id": {"authority": "EPSG", "code": 9809}},
        "parameters": [
            {"name": name, "value": value, "unit": unit, "id": {"authority": "EPSG", "code": code}}
            for code, name, value, unit in parameters
        ],
    }
    name = f"{geographic['name']} / local plane"
    return {"type": "ProjectedCRS", "name": name, "base_crs": geographic, "conversion": conversion}
