"""A model's formula as a PostGIS function."""

from __future__ import annotations

import re
from functools import reduce
from typing import cast

import numpy as np

from ..core.control.frame import Frame
from ..core.errors import ShiftFitError
from ..core.geometry.hull import Hull
from ..core.geometry.polynomial import Polynomial, exponents
from .job import Exported, Job
from .pipeline import verified_steps
from .run_proj import number, pipeline, run_steps
from .steps import horner

_LONGEST_NAME = 63  # Bytes. PostgreSQL cuts a longer name short.

# Only numbers and the quoted name enter this text.
_FUNCTION = """\
-- Written by ShiftFit. Needs PostGIS 3.4 or later. x is the easting; M is kept.
CREATE OR REPLACE FUNCTION {name}(geom geometry) RETURNS geometry
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE COST 5000
SET search_path FROM CURRENT AS $shiftfit$
DECLARE
  u float8;
  v float8;
BEGIN
  IF {source_srid} <> 0 AND ST_SRID(geom) NOT IN (0, {source_srid}) THEN
    RAISE EXCEPTION 'The geometry has SRID %, but the model takes {source_srid}', ST_SRID(geom);
  END IF;
  IF ST_IsEmpty(geom) THEN
    RETURN ST_SetSRID(geom, {target_srid});
  END IF;
  -- A hull is convex, so it holds a geometry if it holds the vertices.
  IF {is_outside} THEN
    RAISE EXCEPTION 'The geometry at % reaches outside the hull of the control', Box2D(geom);
  END IF;
{moving}
END
$shiftfit$;
"""
_NEEDS_HEIGHTS = """\
  IF ST_Zmflag(geom) < 2 THEN
    RAISE EXCEPTION 'The model shifts heights, and the geometry at % has none', Box2D(geom);
  END IF;
"""
_POINT = """\
  -- Starting PROJ takes longer than all the rest, and a single point can do without it.
  IF GeometryType(geom) IN ('POINT', 'POINTM') THEN
    u := ST_X(geom) - {x};
    v := ST_Y(geom) - {y};
    RETURN ST_SetSRID(ST_Affine(geom, 0, 0, 0, 0, {first}, {second}), {srid});
  END IF;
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


def export_postgis(job: Job) -> Exported:
    """A function that transforms a geometry, and raises outside the hull."""
    name, frames = _identifier(job.name), job.model.frames
    srid = _srid(frames.target if job.positions else frames.source)
    tests = [_is_outside(job)]
    if job.model.heights and job.heights:
        tests.append(f"ST_Zmflag(geom) >= 2 AND {_is_outside(job.heights)}")
    moving, departure = _moving(job, srid)
    job.write(
        _FUNCTION.format(
            name=name,
            source_srid=_srid(frames.source),
            target_srid=srid,
            is_outside="\n    OR ".join(tests),
            moving=moving,
        )
    )
    usage = f"Run the file with psql; then call {name}(geom) in a query."
    if job.heights:
        usage += f" {job.z_note}"
    caveats = () if srid else ("The results have SRID 0, as their CRS has no EPSG code.",)
    return Exported(departure, usage, caveats)


def _is_outside(job: Job) -> str:
    hull, source = cast(Hull, job.model.hull), job.model.frames.source
    ring, vertices = Hull.around(hull.vertices, hull.tolerance).ring, "ST_Points(geom)"
    if source.geographic and ring[0].min() < 180 < ring[0].max() and source.turn == 360:
        vertices = f"ST_ShiftLongitude({vertices})"
    corners = ",".join(f"{x!r} {y!r}" for x, y in ring.T.tolist())
    return f"NOT ST_Covers('POLYGON(({corners}))'::geometry, ST_SetSRID({vertices}, 0))"


def _moving(job: Job, srid: int) -> tuple[str, float]:
    """The statements that return the result, and their departure from the model.

    PostGIS builds a pipeline anew for every geometry, at some 20 µs a step. So a plain polynomial
    takes one step, and an affine model or a single point none.
    """
    mapping, shortcut = job.model.mapping, ""
    if job.heights or not isinstance(mapping, Polynomial):
        steps, departure = verified_steps(job)
        moved = f"ST_TransformPipeline(geom, '{pipeline(steps)}')"
    elif mapping.is_affine:
        matrix = mapping.matrix
        offset = mapping.coefficients[:, :1] - matrix @ mapping.basis.centre
        departure = job.accept(job.departure(matrix @ job.probes + offset))
        moved = f"ST_Affine(geom, {', '.join(map(_sql, [*matrix.flat, *offset.flat]))})"
    else:
        powers = exponents(2, mapping.degree)
        unscaled = mapping.coefficients / np.prod(mapping.basis.scale.T**powers, axis=1)
        x, y = mapping.basis.centre.flat
        step = horner(unscaled, mapping.degree, f"+range=1e30 +fwd_origin={number(x)},{number(y)}")
        departure = job.accept(job.departure(run_steps([step], job.probes)[:2]))
        moved = f"ST_TransformPipeline(geom, '{step}')"
        first = _nested(dict(zip(powers, unscaled[0])), mapping.degree, "u", "v")
        second = _nested(
            {p[::-1]: c for p, c in zip(powers, unscaled[1])}, mapping.degree, "v", "u"
        )
        shortcut = _POINT.format(x=_sql(x), y=_sql(y), first=first, second=second, srid=srid)
    if not job.positions:
        shortcut = _NEEDS_HEIGHTS
    return f"{shortcut}  RETURN ST_SetSRID({moved}, {srid});", departure


def _nested(terms: dict[tuple[int, ...], float], degree: int, inner: str, outer: str) -> str:
    """Horner's rule in the order of PROJ's arithmetic, so that a point stays on a line's vertex."""

    def in_powers(name: str, factors: list[str]) -> str:
        return reduce(lambda higher, factor: f"({name} * {higher} + {factor})", reversed(factors))

    rows = ([_sql(terms[i, j]) for i in range(degree + 1 - j)] for j in range(degree + 1))
    return in_powers(outer, [in_powers(inner, row) for row in rows])


def _sql(value: float) -> str:
    return f"'{number(value)}'::float8"
