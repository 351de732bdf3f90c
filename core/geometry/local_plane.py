"""The local plane in which longitude and latitude are fitted: PROJ's `sterea`, EPSG method 9809.

The ellipsoid is mapped conformally onto Gauss's sphere, and that stereographically onto the plane
that touches it at the origin. With ψ the isometric latitude, the sphere has ψ' = C ψ + K and
λ' = C (λ - λ₀). With χ₀ the origin's latitude on the sphere, and R the sphere's radius:

    E = 2 R sin λ' / D      N = 2 R (cos χ₀ sinh ψ' - sin χ₀ cos λ') / D
    D = cosh ψ' + sin χ₀ sinh ψ' + cos χ₀ cos λ'

The scale is 1 at the origin, and grows by 0.15 ppm at 5 km and by 0.6% at 1,000 km.
"""

from __future__ import annotations

import math
from dataclasses import asdict, dataclass, fields, replace
from functools import cached_property

import numpy as np

from ..arrays import Floats
from ..json_fields import Json, number, require
from .mapping import Decode, Mapping, Names

_LATITUDE_STEPS = 7  # Each gains a factor of e², about 150, so these reach the last bit.


@dataclass(frozen=True)
class LocalPlane(Mapping):
    """From longitude and latitude, in units of `radians`, to metres east and north of an origin.

    The origin is in degrees, from the frame's own prime meridian. `reverse` is the way back, on
    which longitudes run on past 180 degrees without a jump.
    """

    TYPE = "local_plane"
    longitude: float
    latitude: float
    semi_major: float
    flattening: float
    radians: float
    reverse: bool = False

    @property
    def shape(self) -> tuple[int, int]:
        return 2, 2

    def __call__(self, points: Floats) -> Floats:
        with np.errstate(all="ignore"):
            return self._to_angles(points) if self.reverse else self._to_plane(points)

    @cached_property
    def exact_inverse(self) -> LocalPlane:
        return replace(self, reverse=not self.reverse)

    @property
    def definition(self) -> str:
        """The projection as a PROJ string."""
        return (
            f"+proj=sterea +lat_0={self.latitude!r} +lon_0={self.longitude!r} "
            f"+a={self.semi_major!r} +f={self.flattening!r}"
        )

    def describe(self, inputs: Names, outputs: Names) -> str:
        given = ", ".join(inputs)
        meaning = f"{given} as longitude and latitude, projected by"
        if self.reverse:
            meaning = f"the longitude and latitude that are projected to {given} by"
        return f"{', '.join(outputs)} = {meaning}\n  {self.definition}"

    def to_json(self) -> Json:
        return asdict(self)

    @classmethod
    def from_json(cls, section: Json, decode: Decode) -> LocalPlane:
        figures = [number(section, field.name) for field in fields(cls)[:-1]]
        longitude, latitude, semi_major, flattening, radians = figures
        is_valid = abs(latitude) < 90 and min(semi_major, radians) > 0 and 0 <= flattening < 1
        require(is_valid, "a local plane is not valid")
        return cls(longitude, latitude, semi_major, flattening, radians, bool(section["reverse"]))

    @cached_property
    def _eccentricity(self) -> float:
        return math.sqrt(self.flattening * (2 - self.flattening))

    @cached_property
    def _sphere(self) -> tuple[float, float, float, float, float]:
        """C, K, R, sin χ₀ and cos χ₀."""
        origin, e2 = math.radians(self.latitude), self._eccentricity**2
        c = math.sqrt(1 + e2 * math.cos(origin) ** 4 / (1 - e2))
        radius = self.semi_major * math.sqrt(1 - e2) / (1 - e2 * math.sin(origin) ** 2)
        sine = math.sin(origin) / c
        k = math.atanh(sine) - c * self._isometric(np.array([origin])).item()
        return c, k, radius, sine, math.sqrt(1 - sine**2)

    def _isometric(self, latitude: Floats) -> Floats:
        e = self._eccentricity
        return np.arcsinh(np.tan(latitude)) - e * np.arctanh(e * np.sin(latitude))

    def _to_plane(self, points: Floats) -> Floats:
        c, k, radius, sine, cosine = self._sphere
        east = points[0] * self.radians - math.radians(self.longitude)
        east = c * (east - 2 * math.pi * np.round(east / (2 * math.pi)))
        latitude = points[1] * self.radians
        latitude[np.abs(latitude) > math.pi / 2 + 1e-12] = np.nan
        sinh = np.sinh(c * self._isometric(latitude.clip(-math.pi / 2, math.pi / 2)) + k)
        along = np.cos(east)
        factor = 2 * radius / (np.sqrt(1 + sinh * sinh) + sine * sinh + cosine * along)
        return np.array([np.sin(east), cosine * sinh - sine * along]) * factor

    def _to_angles(self, points: Floats) -> Floats:
        (c, k, radius, sine, cosine), e = self._sphere, self._eccentricity
        east, north = points[0] / radius, points[1] / radius
        up = 1 - (east * east + north * north) / 4
        along, polar = up * cosine - north * sine, up * sine + north * cosine
        isometric = (np.arcsinh(polar / np.sqrt(along * along + east * east)) - k) / c
        spherical = isometric
        for _ in range(_LATITUDE_STEPS):
            spherical = isometric + e * np.arctanh(e * np.tanh(spherical))
        longitude = np.arctan2(east, along) / c + math.radians(self.longitude)
        return np.array([longitude, np.arctan(np.sinh(spherical))]) / self.radians
