"""The PROJ steps of each kind of mapping, easting first on both sides."""

from __future__ import annotations

from typing import Any, Callable

import numpy as np

from ..core.arrays import Floats
from ..core.geometry.local_plane import LocalPlane
from ..core.geometry.mapping import Chain, Mapping
from ..core.geometry.polynomial import Basis, Polynomial, exponents
from ..core.geometry.projective import Projective
from .crs import to_radians
from .run_proj import inverted, number

# No limit of range: a site's one or two heights span next to nothing of the area that it serves.
_NORMALISED = "+range=1e30 +fwd_origin=0,0 +inv_tolerance=1e-14"


def steps_of(mapping: Mapping) -> list[str]:
    """The steps of a mapping that `has_steps`. A single value comes out as x."""
    return _STEPS[mapping.TYPE](mapping)


def has_steps(mapping: Mapping) -> bool:
    """Whether PROJ can compute a mapping from its formula alone."""
    return all(part.TYPE in _STEPS for part in (mapping, *mapping.parts()))


def height_steps(surface: Mapping, scale: float, z_ratio: float) -> list[str]:
    """Steps that make z into `z_ratio` z + `scale` surface, and leave the position as it is.

    The surface is computed into x, which is then restored. Backwards, PROJ takes the steps in
    reverse and inverts each, so they stand a second time, inverted, for that direction alone.
    """
    value = [f"{step} +omit_inv" for step in steps_of(surface)]
    added = f"+proj=affine +s31={number(scale)} +s33={number(z_ratio)}"
    return ["+proj=push +v_1 +v_2", *value, added, *inverted(value), "+proj=pop +v_1 +v_2"]


def affine(matrix: Floats, offset: Floats | None = None) -> str:
    """The step offset + matrix p, for 2 or 3 coordinates."""
    shifts = zip("xyz", np.zeros(len(matrix)) if offset is None else offset.ravel())
    return " ".join(
        [
            "+proj=affine",
            *(f"+{axis}off={number(shift)}" for axis, shift in shifts),
            *(f"+s{i + 1}{j + 1}={number(value)}" for (i, j), value in np.ndenumerate(matrix)),
        ]
    )


def _normalising(basis: Basis) -> str:
    return affine(np.diag(1 / basis.scale[:, 0]), -basis.centre / basis.scale)


def horner(coefficients: Floats, degree: int, options: str = _NORMALISED) -> str:
    """From (2, terms) coefficients. PROJ's run 1, u, u², ..., v, uv, ... and, for v, transposed."""
    by_powers = dict(zip(exponents(2, degree), coefficients.T))
    order = [(i, j) for j in range(degree + 1) for i in range(degree + 1 - j)]
    first = ",".join(number(by_powers[i, j][0]) for i, j in order)
    second = ",".join(number(by_powers[j, i][1]) for i, j in order)
    return f"+proj=horner +ellps=GRS80 +deg={degree} {options} +fwd_u={first} +fwd_v={second}"


def _polynomial(polynomial: Polynomial) -> list[str]:
    """Horner's step gets normalised coordinates and has the affine part taken out.

    It is then near the identity, and PROJ's iterative inverse keeps its precision.
    """
    basis, coefficients = polynomial.basis, polynomial.coefficients
    if len(coefficients) == 1:
        padded = np.zeros((2, max(coefficients.shape[1], 3)))
        padded[0, : coefficients.shape[1]], padded[1, 2] = coefficients[0], 1
        return [_normalising(basis), horner(padded, max(polynomial.degree, 1))]
    constant, linear = coefficients[:, :1], coefficients[:, 1:3]
    if polynomial.degree == 1:
        return [affine(polynomial.matrix, constant - polynomial.matrix @ basis.centre)]
    reduced = np.linalg.pinv(linear) @ coefficients
    reduced[:, :3] = [[0, 1, 0], [0, 0, 1]]
    return [_normalising(basis), horner(reduced, polynomial.degree), affine(linear, constant)]


def _projective(projective: Projective) -> list[str]:
    """PROJ has no projective step, but its gnomonic projection divides by w.

    Undone, it turns (u, v) into the direction (1, u, v) from the centre of a unit sphere. The
    matrix turns that into (w, p, q), which is projected to (p / w, q / w). Heights wait aside.
    """
    to_direction = ["+proj=set +v_3=0", "+inv +proj=gnom +R=1", "+proj=cart +R=1"]
    w_first = np.roll(projective.matrix / projective.matrix[2, 2], (1, 1), axis=(0, 1))
    return [
        _normalising(projective.source),
        "+proj=push +v_3",
        *to_direction,
        affine(w_first),
        *inverted(to_direction),
        "+proj=pop +v_3",
        affine(np.diag(projective.target.scale[:, 0]), projective.target.centre),
    ]


def _local_plane(plane: LocalPlane) -> list[str]:
    steps = [to_radians(plane.radians), plane.definition]
    return inverted(steps) if plane.reverse else steps


def _chain(chain: Chain) -> list[str]:
    return [step for mapping in chain.steps for step in steps_of(mapping)]


_STEPS: dict[str, Callable[[Any], list[str]]] = {
    Polynomial.TYPE: _polynomial,
    Projective.TYPE: _projective,
    LocalPlane.TYPE: _local_plane,
    Chain.TYPE: _chain,
}


def between_planes(mapping: Mapping) -> tuple[LocalPlane | None, Mapping, LocalPlane | None]:
    """A mapping that `has_steps`, as the source's local plane, the rest, and the target's plane."""
    parts = list(mapping.parts())
    first, last = (part if isinstance(part, LocalPlane) else None for part in (parts[0], parts[-1]))
    rest = tuple(part for part in parts if not isinstance(part, LocalPlane))
    return first, Chain(rest) if len(rest) > 1 else rest[0], last
