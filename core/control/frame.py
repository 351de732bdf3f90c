"""A reference frame: what is known of the coordinates on one side of a model."""

from __future__ import annotations

import math
import re
from dataclasses import asdict, dataclass

import numpy as np

from ..arrays import Floats
from ..json_fields import Json, numbers, optional_number, require
from ..units import metres_in

_GRS80 = 6378137.0, 1 / 298.257222101
_NUMBER = r",\s*([-+.\deE]+)\s*"
_ELLIPSOID = re.compile(
    rf'(?:ELLIPSOID|SPHEROID)\["[^"]*"{_NUMBER}{_NUMBER}(?:,\s*LENGTHUNIT\["[^"]*"{_NUMBER})?'
)


@dataclass(frozen=True)
class Frame:
    """A CRS and its unit. `Frame()` is a frame of which nothing is known.

    `unit_size` is the unit in metres or, for longitude and latitude, in radians.
    `north_first` is the CRS's official axis order; ShiftFit's x is the easting all the same.
    `height_unit` is that of the CRS's vertical part, if it has one. `image_size` is the width and
    height of the image whose pixels the frame counts, where that is known.
    """

    wkt: str = ""
    code: str = ""
    name: str = ""
    unit: str = ""
    unit_size: float | None = None
    geographic: bool = False
    north_first: bool = False
    height_unit: str = ""
    image_size: tuple[int, int] | None = None

    @property
    def label(self) -> str:
        """The CRS as a reader knows it."""
        return " ".join(filter(None, [self.code, self.name])) or "not stated"

    @property
    def radians(self) -> float:
        """The size of a geographic frame's unit."""
        return self.unit_size or math.radians(1)

    @property
    def unit_of_heights(self) -> str:
        """The stated unit; else metres beside degrees, and the plane's unit beside lengths."""
        return self.height_unit or ("m" if self.geographic else self.unit)

    @property
    def ellipsoid(self) -> tuple[float, float]:
        """The semi-major axis in metres, and the flattening. GRS 80 where the WKT has none."""
        found = _ELLIPSOID.search(self.wkt)
        if not found:
            return _GRS80
        semi_major, inverse_flattening, unit = map(float, found.groups("1"))
        return semi_major * unit, 1 / (inverse_flattening or math.inf)

    @property
    def turn(self) -> float:
        """A full circle in a geographic frame's unit: 360 degrees or 400 gon."""
        return round(2 * math.pi / self.radians, 9)

    def ground_scale(self, points: Floats) -> Floats:
        """The metres in one unit of longitude and of latitude at each point, (2, n)."""
        semi_major, flattening = self.ellipsoid
        latitude, e2 = points[1] * self.radians, flattening * (2 - flattening)
        w = np.sqrt(1 - e2 * np.sin(latitude) ** 2)
        return np.array([np.cos(latitude) / w, (1 - e2) / w**3]) * (semi_major * self.radians)

    def on_ground(self, errors: Floats, points: Floats) -> Floats:
        """Errors at `points` as they are reported: in metres where the frame is geographic."""
        return self.near(errors, 0) * self.ground_scale(points) if self.geographic else errors

    def near(self, points: Floats, meridian: float) -> Floats:
        """Longitudes and latitudes, with each longitude within half a turn of a meridian."""
        offsets = points[0] - meridian
        if not (np.abs(offsets) > self.turn / 2).any():
            return points
        return np.array([points[0] - self.turn * np.round(offsets / self.turn), points[1]])

    @classmethod
    def from_json(cls, section: Json) -> Frame:
        """Read a frame's section of the model file."""
        given = {name: section[name] for name in asdict(cls())}
        for name, blank in asdict(cls()).items():
            is_typed = blank is None or type(given[name]) is type(blank)
            require(is_typed, f"'{name}' has the wrong type")
        given["unit_size"] = optional_number(section, "unit_size")
        if given["image_size"] is not None:
            given["image_size"] = tuple(map(int, numbers(section, "image_size", 2)))
        return cls(**given)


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
    def height_ratio(self) -> float:
        """A source height's unit in a target height's; 1 where either is not known."""
        source, target = (metres_in(f.unit_of_heights) for f in (self.source, self.target))
        return source / target if source and target else 1.0

    @property
    def sigma_ratio(self) -> float:
        """The unit of errors in one unit of a source's sigma, which is metres for degrees."""
        source, target = (1.0 if f.geographic else f.unit_size for f in (self.source, self.target))
        return source / target if source and target else 1.0


UNKNOWN = Frames()
