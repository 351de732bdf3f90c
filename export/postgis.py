"""A transformation as a PostGIS function."""

from __future__ import annotations

import re
from typing import cast

from ..core.control.frame import Frame
from ..core.errors import ShiftFitError
from ..core.geometry.hull import Hull
from .job import Draft, Job
from .pipeline import steps_of
from .run_proj import pipeline, run_steps

_LONGEST_NAME = 63  # Bytes. PostgreSQL cuts a longer name short.

# Only numbers and the quoted name enter this text.
_FUNCTION = """\
-- Written by ShiftFit. Needs PostGIS 3.4 or later. x is the easting; Z and M are kept.
CREATE OR REPLACE FUNCTION {name}(geom geometry) RETURNS geometry
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE COST 5000
SET search_path FROM CURRENT AS $shiftfit$
BEGIN
  IF {source_srid} <> 0 AND ST_SRID(geom) NOT IN (0, {source_srid}) THEN
    RAISE EXCEPTION 'The geometry has SRID %, but the model takes {source_srid}', ST_SRID(geom);
  END IF;
  IF ST_IsEmpty(geom) THEN
    RETURN ST_SetSRID(geom, {target_srid});
  END IF;
  -- The hull is convex, so it holds a geometry if it holds the vertices.
  IF NOT ST_Covers('POLYGON(({hull}))'::geometry, ST_SetSRID(ST_Points(geom), 0)) THEN
    RAISE EXCEPTION 'The geometry at % reaches outside the hull of the control', Box2D(geom);
  END IF;
  RETURN ST_SetSRID({moved}, {target_srid});
END
$shiftfit$;
"""


def _identifier(name: str) -> str:
    if len(name.encode()) > _LONGEST_NAME or not name.isprintable():
        raise ShiftFitError(
            f"NAME must be printable and at most {_LONGEST_NAME} bytes long. Shorten it."
        )
    is_plain = re.fullmatch("shiftfit_[a-z0-9_]*", name)
    return name if is_plain else '"' + name.replace('"', '""') + '"'


def _srid(frame: Frame) -> int:
    found = re.fullmatch("EPSG:([0-9]{1,6})", frame.code)
    return int(found[1]) if found else 0


def draft_postgis(job: Job) -> Draft:
    """A function that transforms a geometry, and raises outside the hull."""
    model, name = job.model, _identifier(job.name)
    hull = cast(Hull, model.hull)
    ring = Hull.around(hull.vertices, hull.tolerance).ring
    steps = steps_of(model.trend)
    text = _FUNCTION.format(
        name=name,
        source_srid=_srid(model.frames.source),
        target_srid=_srid(model.frames.target),
        hull=",".join(f"{x!r} {y!r}" for x, y in ring.T.tolist()),
        moved=f"ST_TransformPipeline(geom, '{pipeline(steps)}')",
    )
    caveats = (
        ()
        if _srid(model.frames.target)
        else ("The target has no EPSG code, so results have SRID 0.",)
    )
    usage = f"Run the file with psql; then call {name}(geom) in a query."
    return Draft(text, job.departure(run_steps(steps, job.probes)[:2]), usage, caveats)
