"""Control as the user gave it: every row, validated, with its role."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..arrays import Floats, Indices, by_axis
from ..errors import ShiftFitError
from ..wording import MOST_NAMED, listed
from .degrees import side_in_degrees
from .digits import last_digit
from .frame import UNKNOWN, Frame, Frames

MAX_POINTS = 1_000_000
_MAX_COORDINATE = 1e100  # Its square, summed over all points, is still finite.

Roles = NDArray[np.int8]


class Role(IntEnum):
    """The part that a row plays. Users give the first three, and the fit assigns the others."""

    control = 0
    check = 1
    off = 2
    excluded = 3
    incomplete = 4


# A residual layer can be fitted again as it is: what it shows as left out stays out.
_ROLE_WORDS = {role.name: min(role, Role.off) for role in Role} | {"": Role.control}


def require_within_limit(count: int) -> None:
    """Refuse more rows than `MAX_POINTS`."""
    if count > MAX_POINTS:
        raise ShiftFitError(
            f"The control has {count:,} points, and the limit is {MAX_POINTS:,}. "
            "Thin it: a sample of that size determines any polynomial."
        )


def read_role(word: object, point: str) -> Role:
    """The role that a user's word stands for. No word means control."""
    role = _ROLE_WORDS.get("" if word is None else str(word).strip().lower())
    if role is None:
        raise ShiftFitError(f"Point {point} has the role '{word}'. Use control, check or off.")
    return role


def kind_of(source: Floats, target: Floats) -> str:
    """The kind of model between (axes, n) points and (values, n) results."""
    if len(target) == 2:
        return "transformation"
    return "surface" if len(source) == 2 else "curve"


def _id_set(ids: Iterable[object]) -> set[str]:
    """Ids from a list, or from one text with commas."""
    return {str(each).strip() for each in (ids.split(",") if isinstance(ids, str) else ids)} - {""}


@dataclass(frozen=True, eq=False)
class Control:
    """`source` is (axes, n) and `target` is (values, n). A missing number is NaN.

    `last_digit` is how finely it was written, in the unit of errors; 0 if it is not rounded.
    """

    source: Floats
    target: Floats
    roles: Roles
    ids: Sequence[str] | None = None
    sigma: Floats | None = None
    frames: Frames = UNKNOWN
    last_digit: float = 0.0

    @classmethod
    def validated(
        cls,
        source: Floats,
        target: Floats,
        ids: Iterable[object] | None = None,
        sigma: ArrayLike | None = None,
        roles: Iterable[object] | None = None,
        frames: Frames = UNKNOWN,
    ) -> Control:
        """Copy and check a caller's control."""
        size = source.shape[1]
        require_within_limit(size)
        names = None if ids is None else [str(name) for name in ids]
        words = None if roles is None else [None if r is None else str(r) for r in roles]
        sigmas = None if sigma is None else by_axis(sigma, 1, "sigma")[0].copy()
        if sigmas is not None and np.ndim(sigma) == 0:  # type: ignore[arg-type]
            sigmas = sigmas.repeat(size)
        columns = {"targets": target[0], "ids": names, "sigmas": sigmas, "roles": words}
        for name, column in columns.items():
            if column is not None and len(column) != size:
                raise ShiftFitError(
                    f"There are {size} source points but {len(column)} {name}. Give one a point."
                )
        parts = np.zeros(size, np.int8)
        control = cls(source.copy(order="C"), target.copy(order="C"), parts, names, sigmas, frames)
        if words is not None:
            known = {w: read_role(w, control.id(words.index(w))) for w in dict.fromkeys(words)}
            parts[:] = list(map(known.__getitem__, words))
        parts[np.isnan(control.source).any(axis=0)] = Role.incomplete
        parts[np.isnan(control.target).any(axis=0)] = Role.incomplete
        control._check_side("source", control.source, frames.source)
        control._check_side("target", control.target, frames.target)
        control._check_sigma()
        rows = control.rows(Role.control)
        return replace(control, last_digit=last_digit(source[:, rows], target[:, rows], frames))

    @property
    def size(self) -> int:
        """The number of rows."""
        return len(self.roles)

    @property
    def kind(self) -> str:
        """The kind of model that this control determines."""
        return kind_of(self.source, self.target)

    @property
    def side_in_degrees(self) -> str | None:
        """The side of a transformation, if any, that has no CRS and looks like degrees."""
        if self.kind != "transformation":
            return None
        rows = self.rows(Role.control)
        return side_in_degrees(self.source[:, rows], self.target[:, rows], self.frames)

    @property
    def looks_like_degrees(self) -> bool:
        """Whether errors may be in degrees, and so mean nothing against a tolerance."""
        return self.side_in_degrees == "target"

    def id(self, row: int | np.intp) -> str:
        """A row's id; without ids, its number from 1."""
        return str(row + 1) if self.ids is None else self.ids[int(row)]

    def listed(self, rows: Indices | Sequence[int]) -> str:
        """'7, 9 and 12'."""
        return listed([self.id(row) for row in rows[:MOST_NAMED]], len(rows))

    def named(self, rows: Indices | Sequence[int]) -> str:
        """'point 7' or 'points 7, 9 and 12'."""
        return f"{'points' if len(rows) > 1 else 'point'} {self.listed(rows)}"

    def part(self, rows: Indices, roles: Roles) -> Control:
        """Some rows, with their ids and the roles that a fit gave them."""
        if len(rows) == self.size:
            return replace(self, roles=roles)
        ids = list(map(self.id if self.ids is None else self.ids.__getitem__, rows.tolist()))
        sigma = None if self.sigma is None else self.sigma[rows]
        source, target = self.source[:, rows], self.target[:, rows]
        return replace(self, source=source, target=target, roles=roles[rows], ids=ids, sigma=sigma)

    def switched(self, off_ids: Iterable[object] = (), check_ids: Iterable[object] = ()) -> Control:
        """The same control with the rows of some ids switched off, or made check points."""
        off, check = _id_set(off_ids), _id_set(check_ids)
        if not off and not check:
            return self
        if off & check:
            raise ShiftFitError(
                f"OFF_IDS and CHECK_IDS both name {listed(sorted(off & check))}. "
                "Name each point in only one of them."
            )
        ids, roles = [self.id(row).strip() for row in range(self.size)], self.roles.copy()
        for parameter, names, role in (
            ("OFF_IDS", off, Role.off),
            ("CHECK_IDS", check, Role.check),
        ):
            if unknown := sorted(names.difference(ids)):
                raise ShiftFitError(
                    f"{parameter} names {listed(unknown)}, but the control has no such id. Its "
                    f"ids are {self.listed(range(self.size))}. Separate ids with commas."
                )
            roles[np.array([name in names for name in ids]) & (roles != Role.incomplete)] = role
        return replace(self, roles=roles)

    def rows(self, role: Role) -> Indices:
        """The rows that have a role."""
        return np.flatnonzero(self.roles == int(role))

    def incomplete(self) -> str | None:
        """The message that names the incomplete rows, if there are any."""
        rows = self.rows(Role.incomplete)
        if not len(rows):
            return None
        return f"Left out as incomplete, for an empty coordinate or value: {self.named(rows)}."

    def _check_side(self, side: str, points: Floats, frame: Frame) -> None:
        infinite = np.flatnonzero((np.abs(points) > _MAX_COORDINATE).any(axis=0))
        if len(infinite):
            raise ShiftFitError(
                f"The {side} of {self.named(infinite)} is infinite or absurdly large. "
                "Give a finite number, or leave it empty to skip the point."
            )
        if not frame.geographic or len(points) < 2:
            return
        degrees = points * math.degrees(frame.radians)
        off_globe = np.flatnonzero((np.abs(degrees) > [[360], [90]]).any(axis=0))
        if len(off_globe):
            raise ShiftFitError(
                f"The {side} CRS ({frame.label}) is in longitude and latitude, but the {side} of "
                f"{self.named(off_globe)} is not. Set the right {side} CRS, or check that x is "
                "the longitude. A GeoJSON file without a CRS is read as EPSG:4326."
            )

    def _check_sigma(self) -> None:
        if self.sigma is None:
            return
        rows = self.rows(Role.control)
        bad = rows[~((self.sigma[rows] > 1e-50) & (self.sigma[rows] < 1e50))]
        if len(bad):
            raise ShiftFitError(
                f"The sigma of {self.named(bad)} is zero, negative, infinite or missing. "
                "Give every control point a positive standard deviation."
            )
