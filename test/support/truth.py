"""Made-up control whose truth is known."""

import numpy as np

from shiftfit.core import fit_surface, fit_transformation

ORIGIN = np.array([3_400_000.0, 6_700_000.0])
SIDE = 1000.0
SQUARE = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])


def bend(points, degree=2):
    """The true targets of a transformation of some degree."""
    u, v = ((np.asarray(points, float) - ORIGIN) / SIDE - 0.5).T
    terms = [
        [0.5 * u + 0.9 * v, -0.3 * u + 0.2 * v],
        [0.9 * u * u - 0.7 * u * v, 0.8 * v * v + 0.5 * u * v],
        [2.5 * u**3 + 2 * u * v * v, -2.2 * v**3 + 1.8 * u * u * v],
    ]
    return points + np.array([-3_000_000.0, -2800.0]) + np.sum(terms[:degree], axis=0).T


def ripple(points):
    """Local distortion that no low degree follows."""
    u, v = ((points - ORIGIN) / SIDE).T
    return 0.1 * np.array([np.sin(13 * u) * np.cos(9 * v), np.cos(11 * u + 10 * v)]).T


def height(points):
    u, v = ((np.asarray(points, float) - ORIGIN) / SIDE).T
    return 0.25 + 0.1 * u - 0.2 * v + 0.3 * u * v


def scattered(count, seed=0):
    """Sources whose hull is the whole square."""
    rng = np.random.default_rng(seed)
    return ORIGIN + SIDE * np.vstack([SQUARE, rng.random((count - 4, 2))])


def inside(count, seed=99):
    return ORIGIN + SIDE * np.random.default_rng(seed).uniform(0.02, 0.98, (count, 2))


def noise(shape, sd=0.01, seed=0):
    return np.random.default_rng(seed + 1000).normal(0, sd, shape)


def control(count=50, degree=2, sd=0.01, seed=0):
    source = scattered(count, seed)
    return source, bend(source, degree) + noise(source.shape, sd, seed)


def rippled(count=150, seed=0):
    source, target = control(count, sd=0.003, seed=seed)
    return source, target + ripple(source)


def exact_model(degree=2, **keywords):
    return fit_transformation(*control(degree=degree, sd=0), **keywords).model


def height_model(**keywords):
    return fit_surface(scattered(40), height(scattered(40)), **keywords).model


def rmse(errors):
    return np.sqrt((np.reshape(errors, (len(errors), -1)) ** 2).sum(axis=1).mean())


def design(points, degree):
    """A design matrix that owes nothing to the engine."""
    u, v = ((points - ORIGIN) / SIDE - 0.5).T
    return np.array([u**i * v**j for i in range(degree + 1) for j in range(degree + 1 - i)]).T


def findings(fit):
    return {finding.code: finding.message for finding in fit.findings}


def load(path):
    table = np.loadtxt(path, delimiter=",", skiprows=1)
    return table[:, 1:3], table[:, 3:].squeeze()
