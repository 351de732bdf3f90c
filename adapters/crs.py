"""Between QGIS's CRSs and the engine's frames, and what a frame's CRS defines."""

from __future__ import annotations

from functools import lru_cache
from typing import Callable

import numpy as np
from osgeo import osr
from qgis.core import QgsCoordinateReferenceSystem

from ..core.arrays import Floats
from ..core.control.frame import Frame
from ..core.errors import ShiftFitError
from .compat import without_exceptions
from .crs_definition import Definition, is_north_first, reference_of, wkt_of
from .gdal_calls import gdal_errors_as, require_ok
from .lasting_thread import in_lasting_thread

_UNITS = {"metre": "m", "meter": "m", "foot": "ft", "us survey foot": "US ft", "degree": "degrees"}
_WKT2 = QgsCoordinateReferenceSystem.WktVariant.WKT_PREFERRED
_SURE_MATCH = 70  # PROJ's confidence in a registered CRS that differs in its name alone.


def frame_of(crs: QgsCoordinateReferenceSystem) -> Frame:
    """The frame of a CRS; the unknown frame for an invalid or placeholder CRS."""
    if not crs.isValid():
        return Frame()
    return _frame("" if crs.authid().startswith("USER") else crs.authid(), crs.toWkt(_WKT2))


def crs_of(frame: Frame) -> QgsCoordinateReferenceSystem:
    """The CRS of a frame; invalid where it has none."""
    return in_lasting_thread(_built, frame.code, frame.wkt)


@lru_cache(maxsize=8)
def read_frame(definition: str, origin: str) -> Frame:
    """The frame of a code or WKT that `origin` records. No text means no CRS."""
    if definition.startswith(("COMPOUNDCRS", "COMPD_CS")):  # QGIS 3.22 would drop the heights.
        return frame_of_reference(reference_of(definition))
    crs = in_lasting_thread(_built, definition, definition)
    if definition and not crs.isValid():
        raise ShiftFitError(
            f"{origin} records a CRS that cannot be read ('{definition[:60]}'). "
            "Give it as SOURCE_CRS or TARGET_CRS."
        )
    return frame_of(crs)


def _built(text: str, wkt: str) -> QgsCoordinateReferenceSystem:
    crs = QgsCoordinateReferenceSystem(text)
    return crs if crs.isValid() else QgsCoordinateReferenceSystem.fromWkt(wkt)


@lru_cache(maxsize=64)
def _frame(code: str, wkt: str) -> Frame:
    if not wkt:
        return Frame()
    reference = reference_of(wkt, code)
    # A GeoPackage without a CRS holds one of two placeholders, both called Undefined.
    if reference.GetName().startswith("Undefined"):
        return Frame()
    geographic = bool(reference.IsGeographic())
    unit = reference.GetAngularUnitsName() if geographic else reference.GetLinearUnitsName()
    return Frame(
        # QGIS 3.22 gives a compound CRS's code with the WKT of its horizontal part.
        wkt=wkt_of(reference) if reference.IsCompound() else wkt,
        code=code,
        name=reference.GetName(),
        unit=_unit(unit),
        unit_size=reference.GetAngularUnits() if geographic else reference.GetLinearUnits(),
        geographic=geographic,
        north_first=is_north_first(reference),
        height_unit=_unit(Definition.of(reference).height_unit),
    )


def _unit(name: str) -> str:
    return _UNITS.get(name.lower(), name)


def frame_of_reference(reference: osr.SpatialReference) -> Frame:
    """The frame of a CRS in GDAL's form, with its EPSG code if the registry has it."""
    is_coded = reference.GetAuthorityCode(None)
    matches = [(reference, 100)] if is_coded else reference.FindMatches()
    for match, confidence in matches:
        if confidence >= _SURE_MATCH and match.GetAuthorityName(None) == "EPSG":
            return _frame(f"EPSG:{match.GetAuthorityCode(None)}", wkt_of(match))
    return _frame("", wkt_of(reference))


def puts_northing_first(reference: osr.SpatialReference) -> bool:
    """Whether the data that a dataset labels with this CRS gives the northing first."""
    is_swapped = reference.GetDataAxisToSRSAxisMapping()[0] == 2
    return bool(is_swapped != is_north_first(reference))


def _reference(frame: Frame) -> osr.SpatialReference:
    return reference_of(frame.wkt, frame.code)


def _definition(frame: Frame) -> Definition:
    return Definition.of(_reference(horizontal_part(frame)))


@lru_cache(maxsize=64)
def horizontal_part(frame: Frame) -> Frame:
    """A frame without heights: the first part of a compound CRS, or the 2D form of a 3D one."""
    if not frame.wkt:
        return frame
    reference = _reference(frame)
    if reference.GetAxesCount() < 3 or reference.IsGeocentric():
        return frame
    reference.DemoteTo2D(None)
    return frame_of_reference(reference)


@lru_cache(maxsize=64)
def vertical_part(frame: Frame) -> Frame | None:
    """The vertical CRS of a compound one. A 3D CRS, whose heights are ellipsoidal, has none."""
    if not frame.wkt or not (reference := _reference(frame)).IsVertical():
        return None
    return (
        frame_of_reference(Definition.of(reference).component(1))
        if reference.IsCompound()
        else frame
    )


@lru_cache(maxsize=64)
def compound(horizontal: Frame, vertical: Frame | None) -> Frame:
    """The horizontal part of one frame, with the heights of a vertical CRS if both are known."""
    horizontal = horizontal_part(horizontal)
    if not (horizontal.wkt and vertical and vertical.wkt):
        return horizontal
    reference, name = osr.SpatialReference(), f"{horizontal.name} + {vertical.name}"
    with gdal_errors_as(f"Cannot form the CRS {name}"):
        require_ok(reference.SetCompoundCS(name, _reference(horizontal), _reference(vertical)))
    return frame_of_reference(reference)


@lru_cache(maxsize=64)
def is_same_datum(one: Frame, other: Frame) -> bool:
    """Whether the horizontal parts of two known frames, or two vertical CRSs, share a datum."""
    return _definition(one).shares_datum(_definition(other))


@lru_cache(maxsize=64)
def is_same_crs(one: Frame, other: Frame) -> bool:
    """Whether two known frames define the same positions, or two vertical CRSs the same heights.

    The names, the order of the axes and the heights of a 3D or compound CRS do not count.
    """
    one, other = horizontal_part(one), horizontal_part(other)
    if one.code and one.code == other.code:
        return True
    a, b = _definition(one), _definition(other)
    return a.shares_datum(b) and bool(a.on_common_datum().IsSame(b.on_common_datum()))


def conversion(source: Frame, target: Frame) -> Callable[[Floats], Floats]:
    """What takes (2, n) points, easting first, between two CRSs of one datum, in any thread."""
    if not is_same_datum(source, target):
        raise ShiftFitError(f"{source.label} and {target.label} are on different datums.")
    ends = [wkt_of(_definition(frame).on_common_datum()) for frame in (source, target)]

    def convert(points: Floats) -> Floats:
        result, known = np.full(points.shape, np.nan), np.isfinite(points).all(axis=0)
        with gdal_errors_as(f"Cannot convert from {source.label} to {target.label}"):
            operation = osr.CoordinateTransformation(*map(reference_of, ends))
            with without_exceptions():  # A point outside the projection becomes infinite.
                converted = operation.TransformPoints(points[:, known].T.tolist())
        result[:, known] = np.reshape(converted, (-1, 3))[:, :2].T
        return result

    return convert


def require_same_crs(own: Frame, expected: Frame, subject: str, side: str) -> None:
    """Refuse data in another known CRS than the model's `side`."""
    if own.wkt and expected.wkt and not is_same_crs(own, expected):
        raise ShiftFitError(
            f"{subject} is in {own.label}, but the model's {side} CRS is {expected.label}. "
            "Check that the model has not been applied already and that INVERSE is right; "
            "otherwise reproject the data, or assign the right CRS."
        )
