"""shiftfit:fitcurve"""

from __future__ import annotations

from collections.abc import Iterator

from .framework import fit_parameters as settings
from .framework import parameters as p
from .framework.base import Definition
from .framework.fit_base import FitAlgorithm


class FitCurve(FitAlgorithm):
    """Fits y as a polynomial in x, and chooses its degree.

    The report gives the coefficients in plain powers of x too. The curve holds over the range of
    the data.
    """

    ID = "fitcurve"
    TITLE = "Fit curve"
    TAGS = "regression,calibration,polynomial,order,least squares,trend"
    EXAMPLE = "INPUT=heights.csv X_FIELD=y Y_FIELD=shift REPORT=curve.html"
    KIND = "curve"

    def inputs(self) -> Iterator[Definition]:
        yield p.layer("INPUT", "Table", "A row for each observation.")
        yield p.field("X_FIELD", "X field", "The independent variable.", optional=False)
        yield p.field("Y_FIELD", "Y field", "The value to fit.", optional=False)
        yield p.switch(
            "RELATIVE",
            "Noise is proportional to y",
            "Weights each point by 1 / y², as a calibration over a wide range needs.",
        )
        yield p.text("UNIT", "Unit of y", "Shown with errors, such as mm.")
        yield from p.advanced(settings.correction())
