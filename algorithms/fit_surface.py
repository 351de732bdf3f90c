"""shiftfit:fitsurface"""

from __future__ import annotations

from collections.abc import Iterator

from .framework import control_parameters as shared
from .framework import parameters as p
from .framework.base import Definition
from .framework.fit_base import FitAlgorithm


class FitSurface(FitAlgorithm):
    """Fits a surface to a height shift, or any one value, known at points.

    It screens for blunders and chooses the degree on points that the fit has not seen. Applied to
    a layer, the surface is added to Z or to an elevation raster, so give the new height minus the
    old one.
    """

    ID = "fitsurface"
    TITLE = "Fit surface"
    TAGS = "height,vertical datum,geoid,trend surface,polynomial,collocation,levelling"
    EXAMPLE = "INPUT=heights.csv VALUE_FIELD=shift X_FIELD=x Y_FIELD=y MODEL=heights.json"
    KIND = "surface"

    def inputs(self) -> Iterator[Definition]:
        yield p.layer("INPUT", "Control", "Points, or a table with coordinate fields.")
        yield p.field("VALUE_FIELD", "Value", "The shift: new minus old.", optional=False)
        yield from shared.position_fields()
        yield from p.advanced(
            p.crs("source"), p.text("UNIT", "Unit of the value", "Shown with errors, such as m.")
        )
