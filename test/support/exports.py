"""Made-up models of every kind, and applying their exports with PROJ's own program."""

import io

import numpy as np
import pyproj

from shiftfit.core import BaseGrid, Frame, Frames, fit_site, fit_surface, fit_transformation
from shiftfit.core.geometry.polynomial import Polynomial

from .commands import call
from .layers import frames
from .truth import ORIGIN, bend, height, scattered

MARKS = scattered(30)
LOCAL = MARKS - ORIGIN


def cct(pipeline, points, *options, cwd=None):
    """(n, 2 or 3) points through a pipeline, as (n, 3)."""
    rows = np.c_[points, np.zeros((len(points), 4 - points.shape[1]))].tolist()
    lines = "".join(" ".join(map(repr, row)) + "\n" for row in rows)
    printed = call("cct", "-d", 13, *options, *pipeline.split(), input=lines, cwd=cwd).stdout
    assert printed.count("\n") == len(points), printed[:300]
    return np.loadtxt(io.StringIO(printed))[:, :3]


def probes(model, count):
    """Random points in a model's hull, which owe nothing to those that an export tries."""
    rng, corners = np.random.default_rng(7), model.hull.vertices.T
    chosen = corners[rng.integers(len(corners), size=(count, 4))]
    points = (chosen * rng.dirichlet(np.full(4, 0.7), count)[:, :, None]).sum(axis=1)
    if model.frames.source.geographic:
        points[:, 0] = (points[:, 0] + 180) % 360 - 180
    return points


def with_heights(points):
    return np.c_[points, np.linspace(-20, 900, len(points))]


def applied(model, points):
    """What a model makes of (n, 3) points."""
    if model.kind == "surface":
        return np.c_[points[:, :2], points[:, 2] + model.predict(points[:, :2])]
    if model.heights:
        return model.transform(points)
    return np.c_[model.transform(points[:, :2]), points[:, 2]]


def angles(longitude=11.5, latitude=48.1):
    """The marks in longitude and latitude."""
    plane = pyproj.Proj(proj="tmerc", lon_0=longitude, lat_0=latitude, ellps="GRS80")
    return np.transpose(plane(*LOCAL.T, inverse=True))


def conformal():
    z = (LOCAL @ [1, 1j] - 500 - 500j) / 1000
    bent = (0.3 + 0.1j) * z**2 + 0.5j * z**3
    target = MARKS + [-3_000_150, -2800] + np.c_[bent.real, bent.imag]
    return fit_transformation(MARKS, target, frames=frames(), kind="conformal").model


def projective():
    target = ORIGIN + LOCAL @ [[1, 0.2], [0.3, -0.9]] / (1 + LOCAL @ [[2e-5], [5e-5]])
    return fit_transformation(LOCAL, target, frames=frames(""), kind="projective").model


def between_datums(longitude, codes):
    source = angles(longitude)
    target = source + [1e-3, -4e-4] + (bend(MARKS) - MARKS + [3e6, 2800]) * 1e-6
    target[:, 0] = (target[:, 0] + 180) % 360 - 180
    return fit_transformation(source, target, frames=frames(*codes)).model


def geoid():
    placement = Polynomial.linear(np.array([[11.49], [48.09]]), np.eye(2) * 200, np.zeros((2, 1)))
    return BaseGrid("geoid", placement, np.random.default_rng(0).normal(-47, 0.01, (8, 8)))


def site(code="", feet=1, base_grid=None):
    plane = LOCAL @ [[0.8, 0.6], [-0.6, 0.8]] + [1000, 5000]
    source = with_heights(angles())
    if code:
        source[:, :2] = angles(-105, 39)
        plane = np.transpose(pyproj.Proj(code)(*source[:, :2].T)) + 3
    shift = height(MARKS) + (base_grid(source.T[:2])[0] if base_grid else -47)
    target = np.c_[plane, (source[:, 2] + shift) / feet]
    sides = frames("EPSG:4269" if code else "EPSG:4258", code)
    return fit_site(source, target, frames=sides, base_grid=base_grid).model


def on_geoid():
    sides = Frames(frames("EPSG:4258").source, Frame(unit="m"))
    values = geoid()(angles().T)[0] + height(MARKS)
    return fit_surface(angles(), values, frames=sides, base_grid=geoid()).model


MODELS = {
    "conformal": conformal,
    "projective": projective,
    "datums": lambda: between_datums(11.5, ("EPSG:4314", "EPSG:4258")),
    "antimeridian": lambda: between_datums(179.995, ("EPSG:4272", "EPSG:4167")),
    "scan": lambda: fit_transformation(LOCAL, angles(), frames=frames("", "EPSG:4326")).model,
    "site": site,
    "site in feet": lambda: site("EPSG:2232", 1200 / 3937),
    "geoid": on_geoid,
    "site on a geoid": lambda: site(base_grid=geoid()),
}
