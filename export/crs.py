"""A frame's CRS in PROJ's terms."""

from __future__ import annotations

import math
from dataclasses import dataclass

from osgeo import osr

from ..core.control.frame import Frame
from .run_proj import inverted, number, quietly

# PROJ would act on these, and shift the datum inside a step that should only project.
_DATUM_PARAMETERS = ("+datum", "+towgs84", "+nadgrids", "+geoid", "+vunits", "+vto_meter")
_LABELS = ("+no_defs", "+type", "+wktext")
_ANGLE_UNITS = {360.0: "deg", 400.0: "grad"}  # By their number in a full circle.


def horizontal_crs(frame: Frame) -> osr.SpatialReference:
    """A frame's CRS without its heights."""
    reference = osr.SpatialReference(frame.wkt)
    reference.DemoteTo2D(None)
    return reference


@dataclass(frozen=True)
class Datum:
    """A frame's geodetic datum.

    `steps` take the frame's coordinates, easting first, to radians. Longitudes then count from
    Greenwich whatever the datum's prime meridian, as they do in every grid that PROJ reads.
    """

    name: str
    semi_major: float
    semi_minor: float
    steps: tuple[str, ...]
    geographic_wkt: str

    @classmethod
    def of(cls, frame: Frame) -> Datum | None:
        """None for a frame that is not tied to the Earth by a projection that PROJ has."""
        if not frame.wkt:
            return None
        with quietly():
            reference = horizontal_crs(frame)
            try:
                words = reference.ExportToProj4().split()
            except RuntimeError:
                return None
            if not words or not (reference.IsGeographic() or reference.IsProjected()):
                return None
            name, axes = reference.GetAttrValue("DATUM") or frame.name, _axes(reference)
            words = [word for word in words if not word.startswith(_DATUM_PARAMETERS + _LABELS)]
            if not any(word.startswith(("+ellps=", "+a=", "+R=")) for word in words):
                words += [f"+a={number(axes[0])}", f"+b={number(axes[1])}"]
            if not frame.geographic and frame.unit_size != 1:
                words.append("+vunits=m")  # Or PROJ would scale the heights as it does x and y.
            steps = inverted([" ".join(words)])
            if frame.geographic:
                steps.insert(0, to_radians(frame.radians))
            return cls(name, *axes, tuple(steps), _from_greenwich(reference, name))


def to_radians(unit_size: float) -> str:
    """The step that takes angles to radians."""
    unit = _ANGLE_UNITS.get(round(2 * math.pi / unit_size, 6), number(unit_size))
    return f"+proj=unitconvert +xy_in={unit} +xy_out=rad"


def _axes(reference: osr.SpatialReference) -> tuple[float, float]:
    return reference.GetSemiMajor(), reference.GetSemiMinor()


def _from_greenwich(reference: osr.SpatialReference, name: str) -> str:
    """The datum's geographic CRS, in degrees from Greenwich."""
    geographic = reference.CloneGeogCS()
    is_degrees = math.isclose(geographic.GetAngularUnits(), math.radians(1))
    if float(reference.GetAttrValue("PRIMEM", 1) or 0) or not is_degrees:
        geographic = osr.SpatialReference()
        ellipsoid = reference.GetAttrValue("SPHEROID")
        size = reference.GetSemiMajor(), reference.GetInvFlattening()
        geographic.SetGeogCS(f"{name} (Greenwich)", f"{name} (Greenwich)", ellipsoid, *size)
    return str(geographic.ExportToWkt(["FORMAT=WKT2"]))
