"""Applying exports with PROJ's own program."""

import io

import numpy as np

from .commands import call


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
    return (chosen * rng.dirichlet(np.full(4, 0.7), count)[:, :, None]).sum(axis=1)
