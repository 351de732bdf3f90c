"""What a CRS defines, apart from its names: read from GDAL's form of it, and from PROJJSON."""

from __future__ import annotations

import copy
import json
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from osgeo import osr

from ..core.errors import ShiftFitError
from .gdal_calls import gdal_errors_as, require_ok

# EPSG is moving national CRSs, under the same codes, from ETRS89 to its national realisations.
# It names those as in "ETRS89-NOR [EUREF89]", but for Finland's.
_ETRS89 = "europeanterrestrialreferencesystem1989"
_ETRS89_RENAMED = ("etrs89", "etrs1989", "eureffin")


def reference_of(text: str, code: str = "") -> osr.SpatialReference:
    """What today's registry says of an EPSG code that it knows, or else the WKT or PROJJSON."""
    reference = osr.SpatialReference()
    if re.fullmatch(r"EPSG:\d+", code):
        with suppress(ShiftFitError), gdal_errors_as(code):
            require_ok(reference.SetFromUserInput(code))
            return reference
    # GDAL would take other user input for a path or an address.
    read = reference.SetFromUserInput if text.startswith("{") else reference.ImportFromWkt
    with gdal_errors_as(f"Cannot read the CRS '{text[:60]}'"):
        require_ok(read(text))
    return reference


def wkt_of(reference: osr.SpatialReference) -> str:
    """A CRS as WKT2."""
    return str(reference.ExportToWkt(["FORMAT=WKT2"]))


def is_north_first(reference: osr.SpatialReference) -> bool:
    """Whether the official order of the axes puts the northing or latitude first."""
    reference = reference.Clone()
    reference.SetAxisMappingStrategy(osr.OAMS_TRADITIONAL_GIS_ORDER)
    return bool(reference.GetDataAxisToSRSAxisMapping()[0] == 2)


@dataclass(frozen=True)
class Definition:
    """A CRS in PROJJSON, with the easting first. `to_wgs84` are its datum's shifts, if stated."""

    crs: dict[str, Any]
    to_wgs84: list[Any]

    @classmethod
    def of(cls, reference: osr.SpatialReference) -> Definition:
        """The definition of a CRS."""
        whole = json.loads(reference.ExportToPROJJSON())
        crs = whole.get("source_crs", whole)
        if "coordinate_system" in crs and is_north_first(reference):
            axes = crs["coordinate_system"]["axis"]
            axes[:2] = axes[1::-1]
        parameters = whole.get("transformation", {}).get("parameters", ())
        return cls(crs, [each["value"] for each in parameters if each["value"]])

    @property
    def datum(self) -> dict[str, Any]:
        """The datum, or the ensemble of them."""
        base = _base(self.crs)
        return base.get("datum") or base["datum_ensemble"]

    @property
    def datum_name(self) -> str:
        """The datum's name, without what file formats and versions of PROJ add to it."""
        name = re.sub(r"^d_| ensemble$|[ _]using[ _].*", "", self.datum["name"].lower())
        return re.sub(r"[\W_]", "", name)

    @property
    def height_unit(self) -> str:
        """The unit of the axis that points up, if there is one."""
        for part in self.crs.get("components", [self.crs]):
            for axis in part.get("source_crs", part)["coordinate_system"]["axis"]:
                if axis["direction"] == "up":
                    unit = axis["unit"]
                    return str(unit if isinstance(unit, str) else unit["name"])
        return ""

    def shares_datum(self, other: Definition) -> bool:
        """Whether two CRSs are on one datum, under its old or its new name."""
        names = {self.datum_name, other.datum_name}
        if len(names) > 1:
            return _ETRS89 in names and any(name.startswith(_ETRS89_RENAMED) for name in names)
        # A datum from a PROJ string has no name of its own, only an ellipsoid and perhaps shifts.
        if not self.datum_name.startswith("unknown") or "ellipsoid" not in self.datum:
            return True
        if self.to_wgs84 and other.to_wgs84 and self.to_wgs84 != other.to_wgs84:
            return False
        return bool(self.on_common_datum().IsSameGeogCS(other.on_common_datum()))

    def component(self, index: int) -> osr.SpatialReference:
        """One part of a compound CRS."""
        return reference_of(json.dumps(self.crs["components"][index]))

    def on_common_datum(self) -> osr.SpatialReference:
        """This CRS on a datum of a fixed name, with its own ellipsoid and prime meridian."""
        crs = copy.deepcopy(self.crs)
        base = _base(crs)
        for node, key in ((crs, "id"), (base, "id"), (base, "datum_ensemble")):
            node.pop(key, None)
        kind = {"VerticalCRS": "VerticalReferenceFrame", "EngineeringCRS": "EngineeringDatum"}
        base["datum"] = {
            "type": kind.get(crs["type"], "GeodeticReferenceFrame"),
            "name": "Common datum",
            **{
                key: self.datum[key] for key in ("ellipsoid", "prime_meridian") if key in self.datum
            },
        }
        return reference_of(json.dumps(crs))


def _base(crs: dict[str, Any]) -> dict[str, Any]:
    return _base(crs["base_crs"]) if "base_crs" in crs else crs
