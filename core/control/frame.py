"""A reference frame: what is known of the coordinates on one side of a model."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats

# GRS 80. Every other ellipsoid in use changes the length of an error by under 0.1%.
_SEMI_MAJOR = 6378137.0
_ECCENTRICITY_SQUARED = 0.00669438002290


@dataclass(frozen=True)
class Frame:
    """A CRS and its unit. `Frame()` is a frame of which nothing is known.

    `unit_size` is the unit in metres or, for longitude and latitude, in radians.
    `north_first` is the CRS's official axis order; ShiftFit's x is the easting all the same.
    """

    wkt: str = ""
    code: str = ""
    name: str = ""
    unit: str = ""
    unit_size: float | None = None
    geographic: bool = False
    north_first: bool = False

    @property
    def label(self) -> str:
        """The CRS as a reader knows it."""
        return " ".join(filter(None, [self.code, self.name])) or "not stated"

    @property
    def radians(self) -> float:
        """The size of a geographic frame's unit."""
        return self.unit_size or math.radians(1)

    def ground_scale(self, points: Floats) -> Floats:
        """The metres in one unit of longitude and of latitude at each point, (2, n)."""
        latitude = points[1] * self.radians
        w = np.sqrt(1 - _ECCENTRICITY_SQUARED * np.sin(latitude) ** 2)
        radii = np.array([np.cos(latitude) / w, (1 - _ECCENTRICITY_SQUARED) / w**3])
        return radii * (_SEMI_MAJOR * self.radians)

    def on_ground(self, errors: Floats, points: Floats) -> Floats:
        """Errors at `points` as they are reported: in metres where the frame is geographic."""
        return errors * self.ground_scale(points) if self.geographic else errors


@dataclass(frozen=True)
class Frames:
    """The two frames that a model joins. The target of a surface or curve is its value."""

    source: Frame = Frame()
    target: Frame = Frame()

    @property
    def source_unit(self) -> str:
        """The unit of source coordinates, and of the buffer."""
        return self.source.unit or "source units"

    @property
    def error_unit(self) -> str:
        """The unit of residuals and accuracies."""
        return "m" if self.target.geographic else self.target.unit or "target units"

    @property
    def geographic(self) -> bool:
        """Whether either side is in longitude and latitude."""
        return self.source.geographic or self.target.geographic

    @property
    def unit_ratio(self) -> float:
        """The scale of a model that changes no length: 0.3048 from feet to metres."""
        source, target = self.source, self.target
        if source.unit_size and target.unit_size and source.geographic == target.geographic:
            return source.unit_size / target.unit_size
        return 1.0

    @property
    def sigma_ratio(self) -> float:
        """The unit of errors in one unit of a source's sigma, which is metres for degrees."""
        source, target = (1.0 if f.geographic else f.unit_size for f in (self.source, self.target))
        return source / target if source and target else 1.0


UNKNOWN = Frames()
