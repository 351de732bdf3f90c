"""shiftfit:fitsurface"""

from __future__ import annotations

from collections.abc import Iterator

from .framework import control_parameters as shared
from .framework import fit_parameters as settings
from .framework import parameters as p
from .framework.base import Definition
from .framework.fit_base import FitAlgorithm


class FitSurface(FitAlgorithm):
    """Fits a surface to a height shift, or any one value, known at points.

    It screens for blunders and chooses the degree on points that the fit has not seen. Applied to
    a layer, the surface is added to Z or to an elevation raster, so give the old and the new
    height, or else their difference, new minus old. With a geoid grid, it fits a local geoid.
    """

    ID = "fitsurface"
    TITLE = "Fit surface"
    TAGS = "height,vertical datum,geoid,local geoid,trend surface,polynomial,collocation,levelling"
    EXAMPLE = "INPUT=heights.csv VALUE_FIELD=shift X_FIELD=x Y_FIELD=y MODEL=heights.json"
    KIND = "surface"

    def inputs(self) -> Iterator[Definition]:
        yield p.layer("INPUT", "Control", "Points, or a table with coordinate fields.")
        yield from settings.value_fields()
        yield from shared.position_fields()
        yield settings.base_grid()
        yield p.text(
            "UNIT",
            "Unit of the value",
            "Such as m, mm or ft. It is shown with errors, and converted when the surface is "
            "added to heights in another unit.",
        )
        yield settings.correction()
        yield from p.advanced(p.crs("source"))
