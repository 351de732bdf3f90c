"""A polynomial transformation as a PROJ pipeline."""

from __future__ import annotations

import numpy as np

from ..core.arrays import Floats
from ..core.geometry.polynomial import Polynomial, exponents
from .job import NO_HULL, Draft, Job
from .run_proj import inverted, pipeline, run_steps

_SWAP = "+proj=axisswap +order=2,1"


def number(value: float) -> str:
    """At full precision, without the '+' of an exponent, which PROJ takes for a new parameter."""
    return repr(float(value)).replace("e+", "e")


def affine(matrix: Floats, offset: Floats | tuple[float, float] = (0, 0)) -> str:
    """The step offset + matrix p."""
    names = ("xoff", "yoff", "s11", "s12", "s21", "s22")
    values = [*np.ravel(offset), *np.ravel(matrix)]
    return " ".join(["+proj=affine", *(f"+{n}={number(v)}" for n, v in zip(names, values))])


def steps_of(trend: Polynomial) -> list[str]:
    """The steps of a polynomial, easting first on both sides.

    Horner's step gets normalised coordinates and has the affine part taken out. It is then near
    the identity, and PROJ's iterative inverse keeps its precision.
    """
    centre, scale = trend.basis.centre[:, 0], trend.basis.scale[:, 0]
    constant, linear = trend.coefficients[:, 0], trend.coefficients[:, 1:3]
    if trend.degree == 1:
        return [affine(trend.matrix, constant - trend.matrix @ centre)]
    reduced = np.linalg.pinv(linear) @ trend.coefficients
    reduced[:, :3] = [[0, 1, 0], [0, 0, 1]]
    by_powers = dict(zip(exponents(2, trend.degree), reduced.T))
    # fwd_u runs 1, u, u², ..., v, uv, ...; fwd_v is the same with u and v exchanged.
    order = [(i, j) for j in range(trend.degree + 1) for i in range(trend.degree + 1 - j)]
    first = ",".join(number(by_powers[i, j][0]) for i, j in order)
    second = ",".join(number(by_powers[j, i][1]) for i, j in order)
    horner = (
        f"+proj=horner +ellps=GRS80 +deg={trend.degree} +range=1000 +fwd_origin=0,0 "
        f"+inv_tolerance=1e-14 +fwd_u={first} +fwd_v={second}"
    )
    return [affine(np.diag(1 / scale), -centre / scale), horner, affine(linear, constant)]


def draft_pipeline(job: Job) -> Draft:
    """One pipeline for both directions, in the official axis order that GDAL expects."""
    frames = job.model.frames
    swaps = [frame.north_first for frame in (frames.source, frames.target)]
    steps = [_SWAP] * swaps[0] + steps_of(job.model.trend) + [_SWAP] * swaps[1]
    source, target = (slice(None, None, -1 if swap else 1) for swap in swaps)
    found = run_steps(steps, job.probes[source])[:2][target]
    returned = run_steps(inverted(steps), job.truth[target])[:2][source]
    orders = ["northing, easting" if swap else "easting, northing" for swap in swaps]
    usage = (
        f"The pipeline takes {orders[0]} and gives {orders[1]}: the CRSs' official order. "
        "Use it with cct (-I for the inverse), pyproj or ogr2ogr -ct."
    )
    return Draft(pipeline(steps) + "\n", job.departure(found, returned), usage, (NO_HULL,))
