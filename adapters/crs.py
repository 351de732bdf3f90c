"""Between QGIS's CRSs and the engine's frames."""

from __future__ import annotations

from functools import lru_cache

from osgeo import osr
from qgis.core import QgsCoordinateReferenceSystem

from ..core.control.frame import Frame
from ..core.errors import ShiftFitError
from .gdal_calls import gdal_errors_as

_UNITS = {"metre": "m", "meter": "m", "foot": "ft", "us survey foot": "US ft", "degree": "degrees"}
_WKT2 = QgsCoordinateReferenceSystem.WktVariant.WKT_PREFERRED


def frame_of(crs: QgsCoordinateReferenceSystem) -> Frame:
    """The frame of a CRS; the unknown frame for an invalid or placeholder CRS."""
    wkt = crs.toWkt(_WKT2) if crs.isValid() else ""
    reference = osr.SpatialReference()
    # A GeoPackage without a CRS holds one of two placeholders, both called Undefined.
    if not wkt or reference.ImportFromWkt(wkt) or reference.GetName().startswith("Undefined"):
        return Frame()
    geographic = bool(reference.IsGeographic())
    unit = reference.GetAngularUnitsName() if geographic else reference.GetLinearUnitsName()
    return Frame(
        wkt=wkt,
        code="" if crs.authid().startswith("USER") else crs.authid(),
        name=reference.GetName(),
        unit=_UNITS.get(unit.lower(), unit),
        unit_size=reference.GetAngularUnits() if geographic else reference.GetLinearUnits(),
        geographic=geographic,
        north_first=_is_north_first(reference),
    )


def _is_north_first(reference: osr.SpatialReference) -> bool:
    reference.SetAxisMappingStrategy(osr.OAMS_TRADITIONAL_GIS_ORDER)
    return bool(reference.GetDataAxisToSRSAxisMapping()[0] == 2)


def puts_northing_first(reference: osr.SpatialReference) -> bool:
    """Whether the data that a dataset labels with this CRS gives the northing first."""
    is_swapped = reference.GetDataAxisToSRSAxisMapping()[0] == 2
    return bool(is_swapped != _is_north_first(reference.Clone()))


def crs_of(frame: Frame) -> QgsCoordinateReferenceSystem:
    """The CRS of a frame; invalid where it has none."""
    crs = QgsCoordinateReferenceSystem(frame.code)
    return crs if crs.isValid() else QgsCoordinateReferenceSystem.fromWkt(frame.wkt)


@lru_cache(maxsize=8)
def read_frame(definition: str, origin: str) -> Frame:
    """The frame of a code or WKT that `origin` records. No text means no CRS."""
    crs = QgsCoordinateReferenceSystem(definition)
    if not crs.isValid():
        crs = QgsCoordinateReferenceSystem.fromWkt(definition)
    if definition and not crs.isValid():
        raise ShiftFitError(
            f"{origin} records a CRS that cannot be read ('{definition[:60]}'). "
            "Give it as SOURCE_CRS or TARGET_CRS."
        )
    return frame_of(crs)


def _is_compound(frame: Frame) -> bool:
    return bool(frame.wkt and osr.SpatialReference(frame.wkt).IsCompound())


def without_heights(frame: Frame) -> Frame:
    """A frame less its vertical part, which shifted heights no longer belong to."""
    # QGIS 3.22 gives a compound CRS's code with the WKT of its horizontal part.
    coded = osr.SpatialReference()
    if frame.code.startswith("EPSG:"):
        coded.SetFromUserInput(frame.code)
    if not _is_compound(frame) and not coded.IsCompound():
        return frame
    wkt = _horizontal(frame).ExportToWkt(["FORMAT=WKT2"])
    return frame_of(QgsCoordinateReferenceSystem.fromWkt(wkt))


def _horizontal(frame: Frame) -> osr.SpatialReference:
    reference = osr.SpatialReference(frame.wkt)
    if reference.IsCompound():
        reference.StripVertical()
    return reference


def is_same_crs(one: Frame, other: Frame) -> bool:
    """Whether two known frames agree, heights aside."""
    if one.code and one.code == other.code:
        return True
    options = [
        "IGNORE_DATA_AXIS_TO_SRS_AXIS_MAPPING=YES",
        "CRITERION=EQUIVALENT_EXCEPT_AXIS_ORDER_GEOGCRS",
    ]
    a, b = _horizontal(one), _horizontal(other)
    if a.IsSame(b, options):
        return True
    with gdal_errors_as("Cannot compare the CRSs"):
        if bool(one.code) != bool(other.code) and _is_compound(one if other.code else other):
            # A shapefile keeps neither the code nor the axis order of a compound CRS.
            a, b = (osr.SpatialReference(r.ExportToWkt(["FORMAT=WKT1_ESRI"])) for r in (a, b))
            return bool(a.IsSame(b, options))
        # Files rename the parts of a custom CRS, which leaves only its parameters to compare.
        is_custom = not one.code and not other.code and bool(a.IsProjected() and b.IsProjected())
        return is_custom and a.ExportToProj4() == b.ExportToProj4()


def require_same_crs(own: Frame, expected: Frame, subject: str, side: str) -> None:
    """Refuse data in another known CRS than the model's `side`."""
    if own.wkt and expected.wkt and not is_same_crs(own, expected):
        raise ShiftFitError(
            f"{subject} is in {own.label}, but the model's {side} CRS is {expected.label}. "
            "Check that the model has not been applied already and that INVERSE is right; "
            "otherwise reproject the data, or assign the right CRS."
        )
